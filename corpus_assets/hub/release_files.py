"""A release's files, compared with its manifest and with a repository."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from corpus_assets.errors import UserError
from corpus_assets.inputs.address import Blob
from corpus_assets.inputs.hashing import difference, hash_file
from corpus_assets.progress import Advance
from corpus_assets.workspace.files import read_json, sha256

MANIFEST = "manifest.json"


class _Entry(msgspec.Struct):
    sha256: str
    size: int


class _Manifest(msgspec.Struct):
    files: dict[str, _Entry]


class ReleaseFiles:
    """The manifest and the files that it lists. Anything else in the folder is left alone."""

    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / MANIFEST
        manifest = read_json(path, _Manifest)
        if manifest is None:
            raise UserError(f"{path} is missing or damaged. Build again.")
        self._entries = manifest.files | {MANIFEST: _Entry(sha256(path), path.stat().st_size)}
        self.names = sorted(self._entries)

    def sha256(self, name: str) -> str:
        return self._entries[name].sha256

    def bytes_of(self, names: Iterable[str]) -> int:
        return sum(self._entries[name].size for name in names)

    def differs(
        self, name: str, blobs: dict[str, Blob], advance: Advance = lambda amount: None
    ) -> bool:
        """Whether the repository lacks this file as the manifest has it.

        If so, the file here is sure to be the manifest's, so that no other bytes get uploaded.
        """
        entry, blob, path = self._entries[name], blobs.get(name), self.folder / name
        if blob and blob.size == entry.size and blob.hashes.get("sha256") == entry.sha256:
            advance(entry.size)
            return False
        theirs = blob.hashes if blob else {}
        ours = hash_file(path, theirs, advance).hashes if path.is_file() else {}
        if ours.get("sha256") != entry.sha256:
            raise UserError(f"{path} is not the file that the manifest lists. Build again.")
        if blob is None or blob.size != entry.size:
            return True
        if blob.xet_hash:
            import hf_xet

            return hf_xet.hash_files([str(path)])[0].hash != blob.xet_hash
        return difference(ours, theirs) is not None

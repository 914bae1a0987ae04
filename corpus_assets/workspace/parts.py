"""Parts: the files of an output, each named after the inputs that decide its content."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from corpus_assets.workspace.files import (
    Stamp,
    digest,
    read_json,
    replacing,
    sha256,
    stamp,
    write_json,
)


class Part(msgspec.Struct, frozen=True):
    """A finished file, with the figures that its writer noted."""

    path: str
    """Relative to the workspace, which can therefore be moved."""
    sha256: str
    stamp: Stamp
    facts: dict[str, Any] = {}

    @property
    def size(self) -> int:
        return self.stamp[0]


def receipt_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.receipt")


def describe(root: Path, path: Path, checksum: str, facts: dict[str, Any]) -> Part:
    written = stamp(path)
    if written is None:
        raise FileNotFoundError(path)
    # Through JSON, so that a new part and one read back are alike.
    facts = msgspec.json.decode(msgspec.json.encode(facts))
    return Part(path.relative_to(root).as_posix(), checksum, written, facts)


@dataclass(frozen=True)
class Slot:
    """The place of one part. A receipt beside the file lets a later run reuse it."""

    root: Path
    path: Path

    def finished(self) -> Part | None:
        """The part, if an earlier run wrote it and it is still as written."""
        part, found = read_json(receipt_of(self.path), Part), stamp(self.path)
        if part is None or found is None:
            return None
        if found == part.stamp:
            return part
        # A copied workspace has new inodes and the same content.
        if found[0] == part.size and sha256(self.path) == part.sha256:
            return self._certify(part.sha256, part.facts)
        return None

    def write(self, content: Any, facts: dict[str, Any], *, reusable: bool = True) -> Part:
        """Store a buffer. Content that fails a check is not `reusable`: it is made again."""
        receipt_of(self.path).unlink(missing_ok=True)
        with replacing(self.path) as temporary:
            temporary.write_bytes(content)
        checksum = hashlib.sha256(content).hexdigest()
        if not reusable:
            return describe(self.root, self.path, checksum, facts)
        return self._certify(checksum, facts)

    def adopt(self, file: Path, facts: dict[str, Any]) -> Part:
        """Move in a file that was too large to build in memory."""
        receipt_of(self.path).unlink(missing_ok=True)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file.replace(self.path)
        return self._certify(sha256(self.path), facts)

    def _certify(self, checksum: str, facts: dict[str, Any]) -> Part:
        part = describe(self.root, self.path, checksum, facts)
        write_json(receipt_of(self.path), part)
        return part


@dataclass(frozen=True)
class Slots:
    """The places of one output's parts."""

    root: Path
    folder: Path
    version: int

    def __call__(self, suffix: str, *key: Any) -> Slot:
        """The place for the part that these values decide."""
        return Slot(self.root, self.folder / f"{digest(self.version, *key)}{suffix}")

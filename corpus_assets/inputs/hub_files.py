"""Files on the Hub: a commit for each branch, and what each commit holds."""

import glob
import threading
from collections import defaultdict
from itertools import takewhile
from pathlib import Path, PurePosixPath

from corpus_assets.errors import UserError
from corpus_assets.inputs.address import Blob, HubAddress, Repository, is_commit
from corpus_assets.inputs.file import Match, NotFetchedError, Remote
from corpus_assets.inputs.globbing import expand, what_is_there
from corpus_assets.progress import Progress
from corpus_assets.workspace.files import digest, read_json, write_json


class HubFiles:
    """Pins belong to a recipe; listings and downloads never change, so recipes share them."""

    def __init__(self, state: Path, downloads: Path, progress: Progress) -> None:
        self._pins, self._downloads, self._progress = state / "pins", downloads, progress
        self._lock = threading.Lock()
        self._resolved: set[Path] = set()

    def match(self, pattern: str, *, online: bool, refresh: bool) -> list[Match]:
        """The files that an address names, sorted by name."""
        address = HubAddress.parse(pattern)
        repository, parts = address.repository, PurePosixPath(address.path).parts
        fixed = "/".join(takewhile(lambda part: not glob.has_magic(part), parts[:-1]))
        with self._lock:
            commit = self._commit(address, online, refresh)
            blobs = self._blobs(repository, commit, fixed, online)
            if fixed and not blobs:
                fixed, blobs = "", self._blobs(repository, commit, "", online)
        folders = _folders(blobs)
        names = sorted(set(expand(parts, folders.__getitem__)))
        if not names:
            there = what_is_there(folders[f"{fixed}/" if fixed else ""])
            place = f"at commit {commit[:8]}, {fixed or 'the repository'}"
            raise UserError(f"No file matches {pattern}: {place} {there}.")
        return [self._match(HubAddress(repository, commit, name), blobs[name]) for name in names]

    def _match(self, address: HubAddress, blob: Blob) -> Match:
        # Stored by content, so a new commit costs only its changed files; linked by path, so
        # that a model's files lie together.
        store = self._downloads / "files" / digest(blob) / PurePosixPath(address.path).name
        link = f"{self._downloads}/hub/{address.repository}/{address.revision}/{address.path}"
        remote = Remote(str(address), store, blob.size, blob.hashes)
        return Match(address.path, link, remote)

    def _commit(self, address: HubAddress, online: bool, refresh: bool) -> str:
        if is_commit(address.revision):
            return address.revision
        pin = self._pins / f"{digest(str(address.repository).lower(), address.revision)}.json"
        commit = read_json(pin, str)
        # A branch is asked for once at most, however many sources are refreshed.
        if commit and (not refresh or pin in self._resolved):
            return commit
        if not online:
            raise NotFetchedError
        from corpus_assets.inputs import hub_client

        commit = hub_client.resolve(address.repository, address.revision, self._progress)
        if not is_commit(commit):
            raise UserError(f"The Hub named no commit for {address}. Try again later.")
        write_json(pin, commit)
        self._resolved.add(pin)
        return commit

    def _blobs(
        self, repository: Repository, commit: str, folder: str, online: bool
    ) -> dict[str, Blob]:
        listing = self._downloads / "listings" / f"{digest(repository, commit, folder)}.json"
        if (blobs := read_json(listing, dict[str, Blob])) is not None:
            return blobs
        if not online:
            raise NotFetchedError
        from corpus_assets.inputs import hub_client, network

        # This fails fast without a network, where a listing would keep trying.
        hub_client.resolve(repository, commit, self._progress)
        blobs = hub_client.list_blobs(repository, commit, folder)
        for path, blob in blobs.items():
            if {"", ".", ".."} & set(path.split("/")):
                raise UserError(f"{repository} lists the unsafe path {path!r}; it can't be used.")
            if "*" in blob.hashes.get("sha256", ""):
                # The Hub masks hashes from those without access. Such a listing must not be kept.
                raise network.gated(str(repository))
        write_json(listing, blobs)
        return blobs


def _folders(blobs: dict[str, Blob]) -> dict[str, dict[str, bool]]:
    folders: dict[str, dict[str, bool]] = defaultdict(dict)
    for path in blobs:
        *above, name = path.split("/")
        folder = ""
        for part in above:
            folders[folder][part] = True
            folder += f"{part}/"
        folders[folder][name] = False
    return folders

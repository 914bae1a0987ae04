"""From a recipe's locations to verified files."""

import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from rich.filesize import decimal

from corpus_assets.errors import UserError
from corpus_assets.inputs.address import HubAddress, Repository, is_hub
from corpus_assets.inputs.file import (
    InputFile,
    Keep,
    Match,
    NotFetchedError,
    Remote,
    UnreachableError,
)
from corpus_assets.inputs.hashing import Checksums, Hashes, Seen, difference, hash_file
from corpus_assets.inputs.hub_files import HubFiles
from corpus_assets.inputs.local import match_local
from corpus_assets.inputs.store import bytes_to_download, obtain
from corpus_assets.inputs.web_files import WebFiles, web_name
from corpus_assets.progress import Advance, Progress
from corpus_assets.recipe.location import Location, is_web, without_secrets
from corpus_assets.workspace.files import digest, read_json, write_json

FILES_AT_ONCE = 4
SMALLEST_FOR_A_THREAD = 1 << 20


class _Record(msgspec.Struct):
    """What the last fetches of one location found."""

    seen: dict[str, Seen] = {}
    local_names: list[str] = []
    checksum_lists: list[str] = []


class _Selection(NamedTuple):
    matches: list[Match]
    local_names: list[str]
    """Of all the local files matched, before `keep`."""


class _StoppedError(Exception):
    """Ends a thread's work after an interrupt or another thread's failure."""


class Inputs:
    """Finds, downloads, verifies and remembers a recipe's files. Any thread may call.

    `base` is the recipe's folder, `state` a folder of its workspace, and `downloads` a folder
    that recipes share. One instance serves one build: it resolves a branch once at most.
    """

    def __init__(self, base: Path, state: Path, downloads: Path, progress: Progress) -> None:
        self._base, self._state = base.absolute(), state.resolve()
        self._downloads, self._progress = downloads.resolve(), progress
        self._hub = HubFiles(self._state, self._downloads, progress)
        self._web = WebFiles(self._state, self._downloads, progress)
        self._locks: dict[Path, threading.Lock] = {}
        workspace = (p for p in self._state.parents if p.parent == self._downloads.parent)
        self._outputs = {str(folder) for folder in (self._state, self._downloads, *workspace)}

    def known(
        self, location: Location, keep: Keep = None, *, first_only: bool = False
    ) -> list[InputFile] | None:
        """The files as last fetched, or None if they never were or anything differs.

        It uses no network, hashes nothing and writes nothing.
        """
        record = read_json(self._record_path(location), _Record)
        if record is None:
            return None
        if location.checksums:
            lists = self.known(Location(files=(location.checksums,)))
            if lists is None or [file.sha256 for file in lists] != record.checksum_lists:
                return None
        try:
            matches, local_names = self._select(location, keep, first_only, online=False)
            if [*filter(keep, local_names)] != [*filter(keep, record.local_names)]:
                return None
            seen = record.seen
            if all(m.path in seen and seen[m.path].holds(m.path, {}) for m in matches):
                return [_input_file(match, seen[match.path], self._state) for match in matches]
        except (NotFetchedError, UserError, OSError):
            pass
        return None

    def fetch(
        self,
        location: Location,
        keep: Keep = None,
        *,
        refresh: bool = False,
        first_only: bool = False,
    ) -> list[InputFile]:
        """Hash what changed, download what is missing, verify it all and remember it.

        `refresh` moves a branch to its present commit and hashes every file again.
        `first_only` leaves out all remote files but the first.
        """
        lists = self._checksum_lists(location, refresh)
        path = self._record_path(location)
        with self._locks.setdefault(path, threading.Lock()), _file_errors():
            matches, local_names = self._select(location, keep, first_only, refresh=refresh)
            given = _given_hashes(location, matches, lists)
            old = read_json(path, _Record) or _Record()
            record = _Record({}, local_names, [file.sha256 for file in lists])
            if not refresh and old.checksum_lists == record.checksum_lists:
                record.seen = dict(old.seen)
            earlier = {} if refresh else old.seen or self._seen_anywhere()
            todo = []
            for match in matches:
                seen = earlier.get(match.path)
                if seen and seen.holds(match.path, given[match.path]):
                    record.seen[match.path] = seen
                else:
                    record.seen.pop(match.path, None)
                    todo.append(match)
            try:
                self._bring(todo, given, refresh, record.seen)
            finally:
                write_json(path, record)
        return [_input_file(match, record.seen[match.path], self._state) for match in matches]

    def preflight(
        self,
        wanted: Sequence[tuple[str, Location, Keep]],
        *,
        refresh: Collection[str] = (),
        first_only: bool = False,
    ) -> None:
        """Raise one error that names every location that can't be had, and a lack of disk.

        `refresh` holds the labels that will be fetched afresh. Their branches move now, so that
        every source of a repository sees the same commit.
        """
        labels: dict[str, list[str]] = defaultdict(list)
        unreachable: dict[frozenset[str], str] = {}
        missing: dict[Path, Remote] = {}
        accessible: set[Repository] = set()
        for label, location, keep in sorted(wanted, key=lambda one: one[0] not in refresh):
            hosts, afresh = frozenset(_hosts(location)), label in refresh
            if not afresh and self.known(location, keep, first_only=first_only) is not None:
                continue
            if hosts in unreachable:
                labels[unreachable[hosts]].append(label)
                continue
            try:
                for remote in self._missing(location, keep, first_only, afresh):
                    missing[remote.store] = remote
                    self._require_access(remote, accessible)
            except UserError as error:
                labels[str(error)].append(label)
                if isinstance(error, UnreachableError):
                    unreachable[hosts] = str(error)
        problems = [f"{', '.join(names)}: {problem}" for problem, names in labels.items()]
        problems += self._lack_of_disk(sum(map(bytes_to_download, missing.values())))
        if problems:
            raise UserError("\n".join(problems))

    def total_size(self, location: Location, keep: Keep = None) -> int:
        """The bytes of all the files, fetched or not, as far as their servers state them."""
        with _file_errors():
            return sum(map(_size, self._select(location, keep, first_only=False).matches))

    def _record_path(self, location: Location) -> Path:
        return self._state / f"{digest(location.files, location.checksums, location.sha256)}.json"

    def _checksum_lists(self, location: Location, refresh: bool) -> list[InputFile]:
        if not location.checksums:
            return []
        return self.fetch(Location(files=(location.checksums,)), refresh=refresh)

    def _seen_anywhere(self) -> dict[str, Seen]:
        """Hashes from other locations, so that editing a pattern doesn't hash everything again."""
        records = (read_json(path, _Record) for path in self._state.glob("*.json"))
        return {path: seen for record in records if record for path, seen in record.seen.items()}

    def _select(
        self,
        location: Location,
        keep: Keep,
        first_only: bool,
        *,
        online: bool = True,
        refresh: bool = False,
    ) -> _Selection:
        matches: dict[str, Match] = {}
        names: set[str] = set()
        local_names = []
        has_remote = False
        for number, pattern in enumerate(location.files, start=1):
            if first_only and has_remote and (is_hub(pattern) or is_web(pattern)):
                continue
            if is_hub(pattern):
                found = self._hub.match(pattern, online=online, refresh=refresh)
            elif is_web(pattern):
                name = web_name(pattern)
                if keep and not keep(name):
                    continue
                found = [self._web.match(pattern, online=online, refresh=refresh)]
            else:
                found = match_local(pattern, self._base, self._outputs, location.download_from)
                local_names += [match.name for match in found]
            for match in found:
                if match.path in matches or (keep and not keep(match.name)):
                    continue
                # Names make ids, so two files from different places must not share one.
                while match.name in names:
                    match = match._replace(name=f"{number}/{match.name}")
                names.add(match.name)
                matches[match.path] = match
                has_remote = has_remote or match.remote is not None
                if first_only and match.remote:
                    break
        if location.sha256 and len(matches) > 1:
            raise UserError(
                f"`sha256` is for one file, but {len(matches):,} match; use `checksums` instead."
            )
        return _Selection(list(matches.values()), local_names)

    def _bring(
        self, matches: list[Match], given: dict[str, Hashes], refresh: bool, seen: dict[str, Seen]
    ) -> None:
        """Download or hash these files, adding each to `seen` once it is verified."""
        if not matches:
            return
        sizes = [_size(match) for match in matches]
        verb = "Downloading" if any(match.remote for match in matches) else "Hashing"
        more = f" and {len(matches) - 1:,} more" if len(matches) > 1 else ""
        stop = threading.Event()
        with (
            self._progress.task(f"{verb} {matches[0].name}{more}", sum(sizes)) as report,
            ThreadPoolExecutor(FILES_AT_ONCE) as pool,
        ):

            def advance(amount: int) -> None:
                if stop.is_set():
                    raise _StoppedError
                report(amount)

            def bring(match: Match) -> None:
                advance(0)
                seen[match.path] = self._verified(match, given[match.path], refresh, advance)

            try:
                futures = []
                for match, size in zip(matches, sizes, strict=True):
                    if match.remote or size >= SMALLEST_FOR_A_THREAD:
                        futures.append(pool.submit(bring, match))
                    else:
                        bring(match)
                for future in as_completed(futures):
                    future.result()
            finally:
                stop.set()

    def _verified(self, match: Match, given: Hashes, refresh: bool, advance: Advance) -> Seen:
        if match.remote:
            return obtain(match.remote, Path(match.path), given, refresh, self._progress, advance)
        seen = hash_file(match.path, given, advance)
        if wrong := difference(seen.hashes, given):
            raise UserError(f"{match.path} {wrong}. Get the file again, or correct the checksum.")
        return seen

    def _missing(
        self, location: Location, keep: Keep, first_only: bool, refresh: bool
    ) -> Iterator[Remote]:
        with _file_errors():
            matches = self._select(location, keep, first_only, refresh=refresh).matches
            _given_hashes(location, matches, self._checksum_lists(location, refresh))
            for match in matches:
                if match.remote is None and not os.access(match.path, os.R_OK):
                    raise UserError(f"Can't read {match.path}: it is a broken link or forbidden.")
                if match.remote and not match.remote.store.exists():
                    yield match.remote

    def _require_access(self, remote: Remote, accessible: set[Repository]) -> None:
        """Try one file of each repository. A web file was tried when its size was asked for."""
        if remote.on_hub and (address := HubAddress.parse(remote.origin))[0] not in accessible:
            from corpus_assets.inputs.hub_client import require_access

            require_access(*address, self._progress)
            accessible.add(address.repository)

    def _lack_of_disk(self, needed: int) -> list[str]:
        existing = next(p for p in (self._downloads, *self._downloads.parents) if p.exists())
        free = shutil.disk_usage(existing).free
        if needed <= free:
            return []
        return [
            f"The downloads need {decimal(needed)}, but {self._downloads} has {decimal(free)} "
            "free. Make room, or name a larger disk with --data."
        ]


def _given_hashes(
    location: Location, matches: list[Match], lists: list[InputFile]
) -> dict[str, Hashes]:
    """What the recipe says that each file's hashes are, by path."""
    pinned = {"sha256": location.sha256} if location.sha256 else {}
    if not lists:
        return {match.path: pinned for match in matches}
    checksums = Checksums(lists)
    return {
        m.path: checksums.of(unquote(m.remote.origin) if m.remote else m.path) | pinned
        for m in matches
    }


def _hosts(location: Location) -> Iterator[str]:
    for pattern in (*location.files, location.checksums or ""):
        if is_hub(pattern):
            yield "the Hub"
        elif is_web(pattern):
            yield without_secrets(pattern).split("/")[2]


def _size(match: Match) -> int:
    if match.remote and match.remote.size is not None:
        return match.remote.size
    path = Path(match.path)
    return 0 if match.remote and not path.exists() else path.stat().st_size


def _input_file(match: Match, seen: Seen, scratch: Path) -> InputFile:
    origin = match.remote.origin if match.remote else None
    size, sha256 = seen.stamp[0], seen.hashes["sha256"]
    return InputFile(match.name, Path(match.path), size, sha256, origin, scratch)


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = error.filename or "Reading or downloading an input"
        raise UserError(f"{place}: {error.strerror}. Put that right and build again.") from None

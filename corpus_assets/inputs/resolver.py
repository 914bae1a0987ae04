"""From a recipe's locations to verified files."""

import os
from collections.abc import Sequence
from pathlib import Path

from corpus_assets.errors import UserError
from corpus_assets.inputs.file import InputFile, Keep, Match
from corpus_assets.inputs.local import match_local
from corpus_assets.progress import Progress
from corpus_assets.recipe.location import Location
from corpus_assets.workspace.files import digest, read_json, sha256, write_json

Record = dict[str, tuple[tuple[int, int, int, int], str]]


def _stamp(path: str) -> tuple[int, int, int, int]:
    status = os.stat(path)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class Inputs:
    """Finds, hashes and remembers a recipe's files."""

    def __init__(self, base: Path, state: Path, downloads: Path, progress: Progress) -> None:
        self._base, self._state = base.absolute(), state

    def known(
        self, location: Location, keep: Keep = None, *, first_only: bool = False
    ) -> list[InputFile] | None:
        """The files as last fetched, or None if they never were or anything differs."""
        record = read_json(self._record(location), Record)
        try:
            matches = self._matches(location, keep)
        except UserError:
            return None
        if record is None or {m.path: _stamp(m.path) for m in matches} != {
            path: seen[0] for path, seen in record.items()
        }:
            return None
        return [
            InputFile(m.name, Path(m.path), record[m.path][0][0], record[m.path][1])
            for m in matches
        ]

    def fetch(
        self,
        location: Location,
        keep: Keep = None,
        *,
        refresh: bool = False,
        first_only: bool = False,
    ) -> list[InputFile]:
        """Hash what changed, and remember."""
        old = {} if refresh else read_json(self._record(location), Record) or {}
        record: Record = {}
        files = []
        for match in self._matches(location, keep):
            now, path = _stamp(match.path), Path(match.path)
            seen = old.get(match.path)
            record[match.path] = seen if seen and seen[0] == now else (now, sha256(path))
            files.append(InputFile(match.name, path, now[0], record[match.path][1]))
            if location.sha256 not in (None, files[-1].sha256):
                raise UserError(f"{match.name} does not have the SHA-256 that the recipe gives.")
        write_json(self._record(location), record)
        return files

    def preflight(self, wanted: Sequence[tuple[str, Location, Keep]]) -> None:
        """Raise one error that names every location that can't be fetched."""
        problems = []
        for label, location, keep in wanted:
            try:
                self._matches(location, keep)
            except UserError as error:
                problems.append(f"{label}: {error}")
        if problems:
            raise UserError("\n".join(problems))

    def total_size(self, location: Location, keep: Keep = None) -> int:
        """The bytes of all the files."""
        return sum(_stamp(match.path)[0] for match in self._matches(location, keep))

    def _record(self, location: Location) -> Path:
        return self._state / f"{digest(location.files, location.sha256)}.json"

    def _matches(self, location: Location, keep: Keep) -> list[Match]:
        matches: dict[str, Match] = {}
        for pattern in location.files:
            found = match_local(pattern, self._base)
            if not found:
                raise UserError(f"No file matches {pattern} in {self._base}.")
            matches |= {m.path: m for m in found if keep is None or keep(m.name)}
        return list(matches.values())

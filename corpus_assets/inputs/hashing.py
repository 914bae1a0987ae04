"""Hashing a file once, and reading lists of published checksums."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import msgspec

from corpus_assets.errors import UserError
from corpus_assets.inputs.file import InputFile
from corpus_assets.progress import Advance

Hashes = dict[str, str]
"""Hexadecimal digests by algorithm: hashlib's names, or git-sha1 and git-sha256 for blob ids."""

BLOCK_BYTES = 1 << 20
ALGORITHM_BY_DIGITS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
LARGEST_CHECKSUM_LIST = 256 << 20


def input_stamp(path: str | Path) -> tuple[int, int, int, int]:
    """Unlike an output's stamp it has the change time, since `cp -p` and rsync restore the rest."""
    status = os.stat(path)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class Seen(msgspec.Struct, array_like=True, gc=False):
    """A file's hashes, good for as long as its stamp stays."""

    stamp: tuple[int, int, int, int]
    hashes: Hashes

    def holds(self, path: str | Path, expected: Hashes) -> bool:
        """Whether the file is as it was seen, and was seen to have these hashes."""
        try:
            return input_stamp(path) == self.stamp and expected.items() <= self.hashes.items()
        except FileNotFoundError:
            return False


class Hasher:
    """SHA-256 and any other algorithms, in one pass. Git's need the size beforehand."""

    def __init__(self, algorithms: Iterable[str], size: int | None) -> None:
        self._states = {
            name: hashlib.new(name.removeprefix("git-"), usedforsecurity=False)
            for name in {"sha256", *algorithms}
        }
        for name, state in self._states.items():
            if name.startswith("git-"):
                state.update(f"blob {size}\0".encode())

    def update(self, block: bytes) -> None:
        for state in self._states.values():
            state.update(block)

    def update_from(self, path: str | Path, advance: Advance) -> None:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            while block := file.read(BLOCK_BYTES):
                self.update(block)
                advance(len(block))

    @property
    def hashes(self) -> Hashes:
        return {name: state.hexdigest() for name, state in self._states.items()}


def hash_file(path: str | Path, algorithms: Iterable[str], advance: Advance) -> Seen:
    # Stamped first, so that an edit during the reading shows next time.
    stamp = input_stamp(path)
    hasher = Hasher(algorithms, stamp[0])
    hasher.update_from(path, advance)
    return Seen(stamp, hasher.hashes)


def difference(found: Hashes, expected: Hashes) -> str | None:
    """Words for the first hash that is not as expected."""
    for name, value in expected.items():
        if found.get(name, value) != value:
            return f"has the {name} {found[name]}, not the expected {value}"
    return None


class Checksums:
    """Lists as md5sum, sha1sum, sha256sum and sha512sum print them."""

    def __init__(self, lists: list[InputFile]) -> None:
        self._names = ", ".join(file.name for file in lists)
        self._by_last_part: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for file in lists:
            if file.size > LARGEST_CHECKSUM_LIST:
                raise UserError(f"{file.name} is over 256 MiB, too large for a list of checksums.")
            text = file.path.read_text(encoding="utf-8-sig", errors="replace")
            for value, path in re.findall(r"^([0-9a-fA-F]+)[ \t]+\*?(.+)$", text, re.MULTILINE):
                if len(value) in ALGORITHM_BY_DIGITS:
                    parts = path.split("/")[::-1]
                    self._by_last_part[parts[0]].append((parts, value.lower()))

    def of(self, address: str) -> Hashes:
        """The checksum on the line whose path ends most like this address."""
        parts = address.split("/")[::-1]
        lines = self._by_last_part.get(parts[0])
        if not lines:
            raise UserError(f"{self._names} has no line of the form 'CHECKSUM  {parts[0]}'.")
        _, value = max(lines, key=lambda line: (_shared(line[0], parts), -len(line[0])))
        return {ALGORITHM_BY_DIGITS[len(value)]: value}


def _shared(first: list[str], second: list[str]) -> int:
    """How many leading parts two paths have in common."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))

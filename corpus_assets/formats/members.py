"""The data files within input files, once compression and archives are undone."""

import hashlib
import math
import re
import tarfile
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO

from corpus_assets.errors import UserError
from corpus_assets.formats import limits, naming
from corpus_assets.formats.streams import blocks_of, joined, reporting_damage, unpacked
from corpus_assets.recipe.reading import Reading

if TYPE_CHECKING:
    from corpus_assets.inputs import InputFile

_HIDDEN = re.compile(r"(^|/)\.[^./]")
# A tar has no index, so listing it means unpacking it.
_LISTED_BYTES = 200_000_000


@dataclass(frozen=True)
class Member:
    """A file to read once, from its start. It has a path if its bytes lie on disk as they are."""

    name: str
    stream: BinaryIO
    reading: Reading
    allowance: limits.Allowance
    scratch: Path
    path: Path | None = None
    sha256: str = ""

    @property
    def kind(self) -> str:
        return naming.kind_of(self.name, self.reading)

    def on_disk(self) -> tuple[Path, str]:
        """A path and a hash, for formats that need to seek."""
        if self.path:
            return self.path, self.sha256
        # An archive's own names never become paths, so nothing lands outside the folder.
        path, hashed = self.scratch / uuid.uuid4().hex, hashlib.sha256()
        self.scratch.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for block in blocks_of(self.stream):
                file.write(block)
                hashed.update(block)
        return path, hashed.hexdigest()


def data_files(files: Sequence["InputFile"], reading: Reading) -> list["InputFile"]:
    """Leave out what merely accompanies the data, and refuse files of unknown formats."""
    data = [file for file in files if not naming.is_clutter(file.name, reading)] or list(files)
    if {naming.kind_of(f.name, reading) for f in data if not naming.is_note(f.name)} - {"text"}:
        return [file for file in data if not naming.is_note(file.name)]
    return data


def members(member: Member, depth: int = 0) -> Iterator[Member]:
    member = _decompressed(member)
    if member.kind not in ("tar", "zip"):
        yield member
        return
    if depth == limits.DEEPEST_ARCHIVE:
        raise UserError(f"{member.name} lies within {depth} archives, the limit. Unpack them.")
    notes: list[Member] = []
    kinds = set()
    with reporting_damage(member.name):
        for name, stream in _tar(member) if member.kind == "tar" else _zip(member):
            # Tar keeps undecodable names as surrogates, which Arrow can't store.
            printable = name.encode(errors="backslashreplace").decode().removeprefix("./")
            inner = replace(
                member,
                name=f"{member.name}/{printable}",
                stream=unpacked(stream, None, member.allowance),
                path=None,
            )
            if naming.is_note(name):
                note = inner.stream.read(limits.LARGEST_RECORD + 1)
                notes.append(replace(inner, stream=joined([note])))
            else:
                kinds.add(inner.kind)
                yield from members(inner, depth + 1)
    if kinds <= {"text"}:
        yield from notes


def member_names(file: "InputFile") -> list[str]:
    """The names in an archive, without the clutter; of a large tar, those at its start."""
    allowance = limits.Allowance(file.name, file.size)
    with file.path.open("rb") as stream, reporting_damage(file.name):
        archive = _decompressed(Member(file.name, stream, Reading(), allowance, Path(), file.path))
        if archive.kind == "zip":
            return [name for name, _ in _zip(archive)] if archive.path else []
        return [name for name, _ in _tar(archive, _LISTED_BYTES)]


def _decompressed(member: Member) -> Member:
    if codec := naming.layers(member.name)[0]:
        return replace(member, stream=unpacked(member.stream, codec, member.allowance), path=None)
    return member


def _is_wanted(name: str, reading: Reading) -> bool:
    if naming.is_clutter(name, reading):
        return False
    name = name.removeprefix("./")
    # As in a folder on disk, hidden folders such as .git count only if a glob names one.
    if _HIDDEN.search(name) and not any(map(_HIDDEN.search, reading.members)):
        return False
    return not reading.members or any(fnmatch(name, glob) for glob in reading.members)


class _StrictHeader(tarfile.TarInfo):
    """Left to itself, tarfile takes a missing or damaged header for the archive's end."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


def _tar(member: Member, most_bytes: float = math.inf) -> Iterator[tuple[str, IO[bytes] | None]]:
    with tarfile.open(
        fileobj=member.stream, mode="r|", bufsize=1 << 16, tarinfo=_StrictHeader
    ) as archive:
        while entry := archive.next():
            if entry.isfile() and _is_wanted(entry.name, member.reading):
                yield entry.name, archive.extractfile(entry)
            if archive.offset > most_bytes:
                return
            archive.members.clear()  # type: ignore[attr-defined]
    # A codec's checksum comes after the archive's end.
    for _ in blocks_of(member.stream):
        pass


def _zip(member: Member) -> Iterator[tuple[str, IO[bytes] | None]]:
    with zipfile.ZipFile(member.stream if member.path else member.on_disk()[0]) as archive:
        for entry in sorted(archive.infolist(), key=lambda entry: entry.header_offset):
            if entry.is_dir() or not _is_wanted(entry.filename, member.reading):
                continue
            try:
                stream = archive.open(entry)
            except RuntimeError:
                raise UserError(
                    f"{member.name} has a password or an unusual compression method. "
                    "Unpack it yourself and name the result in `files`."
                ) from None
            with stream:
                yield entry.filename, stream

"""Cutting input files into chunks, the serial part of reading."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from corpus_assets.formats.limits import Allowance
from corpus_assets.formats.members import Member, data_files, members
from corpus_assets.formats.pieces import Chunk, Piece
from corpus_assets.formats.readers import READERS
from corpus_assets.formats.streams import reporting_damage
from corpus_assets.recipe.reading import Reading
from corpus_assets.workspace.files import digest

if TYPE_CHECKING:
    from corpus_assets.inputs import InputFile

MOST_PIECES = 8192


def split(
    files: Sequence["InputFile"], reading: Reading, chunk_bytes: int, scratch: Path
) -> Iterator[Chunk]:
    """Chunks of about `chunk_bytes` of uncompressed data, lazily and in input order."""
    bundle: list[Piece] = []
    size = given = reached = passed = 0
    for file in data_files(files, reading):
        for piece, position in pieces(file, reading, chunk_bytes, scratch):
            if bundle and _ends_before(piece, bundle, size, chunk_bytes):
                yield _chunk(bundle, reached - given)
                bundle, size, given = [], 0, reached
            bundle.append(piece)
            size += piece.size
            reached = max(reached, passed + min(position, file.size))
        passed += file.size
    left = sum(file.size for file in files) - given
    if bundle or left:
        yield _chunk(bundle, left)


def pieces(
    file: "InputFile", reading: Reading, size: int, scratch: Path
) -> Iterator[tuple[Piece, int]]:
    """One file's pieces, each with how much of the file has been read by then."""
    allowance = Allowance(file.name, file.size)
    with file.path.open("rb") as stream, reporting_damage(file.name):
        whole = Member(file.name, stream, reading, allowance, scratch, file.path, file.sha256)
        for member in members(whole):
            with reporting_damage(member.name):
                for piece in READERS[member.kind].cut(member, size):
                    position = file.size if stream.closed else stream.tell()
                    yield piece, piece.stored_end or position


def _ends_before(piece: Piece, bundle: list[Piece], size: int, chunk_bytes: int) -> bool:
    last = bundle[-1]
    if size + piece.size > chunk_bytes or len(bundle) == MOST_PIECES:
        return True
    if piece.file == last.file:
        return False
    # Were bundles only filled up, one edit would shift them all. Ending them also after a long
    # file, and after names drawn by their hash, brings the boundaries back into step.
    draw = xxhash.xxh3_64_intdigest(last.file.encode()) / 2**64
    return bundle[0].first_row > 1 or draw < max(last.size / chunk_bytes, 1 / MOST_PIECES)


def _chunk(bundle: list[Piece], stored: int) -> Chunk:
    identities = [piece.identity for piece in bundle]
    return Chunk(digest(identities), sum(piece.size for piece in bundle), stored, tuple(bundle))

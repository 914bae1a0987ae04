"""The formats, each with a way to cut a file into pieces and a way to parse them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from corpus_assets.formats import csv_files, json_files, parquet_files, text_files
from corpus_assets.formats.members import Member
from corpus_assets.formats.pieces import Piece
from corpus_assets.formats.rows import Batch
from corpus_assets.recipe.reading import Reading


class Reader(NamedTuple):
    cut: Callable[[Member, int], Iterator[Piece]]
    parse: Callable[[Sequence[Piece], Reading, Collection[str]], Batch]
    has_header: bool


READERS = {
    "json": Reader(json_files.cut, json_files.parse, has_header=False),
    "text": Reader(text_files.cut, text_files.parse, has_header=False),
    "csv": Reader(csv_files.cut, csv_files.parse, has_header=True),
    "parquet": Reader(parquet_files.cut, parquet_files.parse, has_header=True),
}


def batches(
    pieces: Iterable[Piece], reading: Reading, unused: Collection[str] = ()
) -> Iterator[Batch]:
    """Parse neighbours together where they can be, so that small files cost little.

    A format may leave out the `unused` fields, whose names are folded.
    """
    for (kind, _), run in groupby(pieces, lambda piece: (piece.kind, piece.layout)):
        yield READERS[kind].parse(list(run), reading, unused)

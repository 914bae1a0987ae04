"""Parquet. Workers read ordinary row groups themselves; huge ones are streamed to them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from corpus_assets.formats.arrow_values import rows_of_table
from corpus_assets.formats.dotted import folded
from corpus_assets.formats.limits import check_record_size
from corpus_assets.formats.members import Member
from corpus_assets.formats.pieces import Piece
from corpus_assets.formats.rows import Batch
from corpus_assets.formats.streams import BLOCK, reporting_damage
from corpus_assets.recipe.reading import Reading

# Batches are cut by the average row, so small ones keep a run of long rows in bounds.
_BATCHES_IN_A_CHUNK = 16
_FEW_VALUES = 1024
_INDEX_BYTES = 32


class RowGroup(NamedTuple):
    path: Path
    number: int


def cut(member: Member, size: int) -> Iterator[Piece]:
    path, sha256 = member.on_disk()
    with pq.ParquetFile(path, buffer_size=BLOCK, pre_buffer=False) as file:
        metadata = file.metadata
        stored = path.stat().st_size if member.path else 0
        schema = xxhash.xxh3_128_hexdigest(file.schema_arrow.remove_metadata().serialize())
        row = 1
        for number in range(metadata.num_row_groups):
            for content, rows, length in _parts(file, path, number, size, member):
                end = stored * (row - 1 + rows) // metadata.num_rows
                yield Piece(
                    "parquet",
                    member.name,
                    sha256,
                    length,
                    content,
                    rows,
                    row,
                    layout=schema,
                    stored_end=end,
                )
                row += rows


def _parts(
    file: pq.ParquetFile, path: Path, number: int, size: int, member: Member
) -> Iterator[tuple[Any, int, int]]:
    """A row group, whole or in batches, as content, rows and bytes."""
    rows = file.metadata.row_group(number).num_rows
    if not rows:
        return
    length = _decoded_size(path, file, number)
    member.allowance.spend(length)
    check_record_size(length // rows, f"A row of {member.name}")
    if length <= 2 * size or rows == 1:
        yield RowGroup(path, number), rows, length
        return
    batch_rows = max(1, rows * size // length // _BATCHES_IN_A_CHUNK)
    for batch in file.iter_batches(batch_rows, row_groups=[number], use_threads=False):
        yield batch, batch.num_rows, batch.nbytes


def _decoded_size(path: Path, file: pq.ParquetFile, number: int) -> int:
    """A row group's size in memory. The footer understates it where a dictionary hides repeats."""
    group = file.metadata.row_group(number)
    size, coded = 0, []
    for column in map(group.column, range(group.num_columns)):
        size += max(column.total_uncompressed_size, 8 * column.num_values)
        if column.physical_type == "BYTE_ARRAY" and column.has_dictionary_page:
            dictionary = column.data_page_offset - column.dictionary_page_offset
            indexes = column.total_compressed_size - dictionary
            is_top_level = column.path_in_schema in file.schema_arrow.names
            many = column.num_values > _FEW_VALUES or column.total_uncompressed_size < BLOCK
            if is_top_level and many and indexes < _INDEX_BYTES * column.num_values:
                coded.append((column.path_in_schema, column.total_uncompressed_size))
    if coded:
        names = [name for name, _ in coded]
        with pq.ParquetFile(path, metadata=file.metadata, read_dictionary=names) as again:
            table = again.read_row_group(number, names, use_threads=False)
        for name, counted in coded:
            parts = table.column(table.column_names.index(name)).chunks
            size += max(0, sum(map(_expanded_size, parts)) - counted)
    return size


def _expanded_size(values: pa.Array) -> int:
    if not pa.types.is_dictionary(values.type):
        return values.nbytes
    return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0


def parse(pieces: Sequence[Piece], reading: Reading, unused: Collection[str]) -> Batch:
    tables: list[pa.Table] = []
    for name, of_file in groupby(pieces, lambda piece: piece.file):
        with reporting_damage(name):
            tables += _tables(of_file, unused)
    return Batch(pieces, *rows_of_table(pa.concat_tables(tables), reading))


def _tables(pieces: Iterable[Piece], unused: Collection[str]) -> Iterator[pa.Table]:
    with ExitStack() as stack:
        opened = cache(lambda path: stack.enter_context(pq.ParquetFile(path, pre_buffer=False)))
        for content in (piece.content for piece in pieces):
            if isinstance(content, RowGroup):
                file = opened(content.path)
                names = _used(file.schema_arrow, unused)
                yield file.read_row_group(content.number, names, use_threads=False)
            else:
                table = pa.Table.from_batches([content])
                yield table.select(_used(table.schema, unused) or range(table.num_columns))


def _used(schema: pa.Schema, unused: Collection[str]) -> list[str] | None:
    """The columns to read; None is all of them, which also works when names repeat."""
    names = [name for name in schema.names if folded(name) not in unused]
    return names if len(set(names)) == len(names) < len(schema) else None

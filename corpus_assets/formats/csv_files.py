"""CSV and TSV. A scan finds where records end and which are whole; Arrow parses those."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from corpus_assets.errors import UserError
from corpus_assets.formats import json_values as jv
from corpus_assets.formats import limits
from corpus_assets.formats.csv_layout import HEAD, Layout, find_layout
from corpus_assets.formats.members import Member
from corpus_assets.formats.pieces import Piece, Span, content_hash
from corpus_assets.formats.rows import NOT_UTF8, Batch, Rows
from corpus_assets.formats.streams import as_utf8, is_utf8, joined, whole_records
from corpus_assets.recipe.reading import Reading
from corpus_assets.text.buffers import Bytes, Offsets, kernel

QUOTE, NEWLINE, RETURN, SPACE, TAB = b'"\n\r \t'
STRAY_QUOTE, OPEN_QUOTE = -1, -2
START, END, CELLS, LINE = range(4)
_NO_QUOTING = "if quotes are ordinary characters in this file, set quoting = false"


def cut(member: Member, size: int) -> Iterator[Piece]:
    stream = as_utf8(member.stream, member.reading.encoding, member.name)
    head = stream.read(HEAD)
    found = find_layout(head, member.name, member.reading)
    if found is None:
        return
    layout, start = found
    path = member.path if is_utf8(member.reading.encoding) else None
    row, line, lines = 1, len(head[:start].splitlines()) + 1, 0
    doubts_quotes, merged_line = layout.doubts_quotes, 0

    def place() -> str:
        return f"{member.name}, line {line:,}"

    def scan(data: Bytes, is_last: bool) -> tuple[int, int]:
        nonlocal lines, doubts_quotes, merged_line
        records, end, lines = _records(data, layout, is_last)
        limits.check_record_size((records[:, END] - records[:, START]).max(initial=0), place())
        if len(records) and records[-1, CELLS] == OPEN_QUOTE:
            raise UserError(
                f"{member.name}, line {line + records[-1, LINE]:,}: a quote is never closed, so "
                f"the file may be cut short. Mend it; {_NO_QUOTING}."
            )
        if doubts_quotes:
            doubts_quotes, merged = _merged_rows(data, records, len(layout.names))
            merged_line = merged_line or (merged >= 0 and line + records[merged, LINE])
        return end, len(records)

    for data, rows in whole_records(joined([head[start:]], stream), size, scan, place):
        if rows:
            content = Span(path, start) if path and len(data) > HEAD else data
            hashed = content_hash(data)
            yield Piece("csv", member.name, hashed, len(data), content, rows, row, line, layout)
        row, line, start = row + rows, line + lines, start + len(data)
    if doubts_quotes and merged_line:
        raise UserError(
            f"{member.name}, line {merged_line:,}: quotes join lines that would each be a whole "
            f"row. Set quoting = true if they should; {_NO_QUOTING}."
        )


def _records(data: Bytes, layout: Layout, is_last: bool = True) -> tuple[Offsets, int, int]:
    data = data.view()
    data.flags.writeable = False
    quote = QUOTE if layout.quoting else -1
    records = np.empty((np.count_nonzero(data <= RETURN) + 1, 4), np.int64)
    count, end, lines = _scan(data, ord(layout.delimiter), quote, layout.padded, is_last, records)
    return records[:count], end, lines


@kernel
def _scan(
    data: Bytes, delimiter: int, quote: int, padded: bool, is_last: bool, records: Offsets
) -> tuple[int, int, int]:
    """Note each whole record's start, end, cells and line, leaving out those with empty cells only.

    A quote opens a cell only as its first byte. Returns the records, bytes and lines covered.
    """
    size = len(data)
    count = start = first_line = line = at = 0
    cells, filled, fault = 1, False, 0
    while start < size:
        while padded and at < size and data[at] == SPACE:
            at += 1
        quoted = at < size and data[at] == quote
        if quoted:
            at += 1
            while True:
                opened = at
                while at < size and data[np.uint64(at)] != quote:
                    line += data[np.uint64(at)] == NEWLINE
                    at += 1
                filled |= at > opened
                if at + 1 >= size or data[at + 1] != quote:
                    break
                at, filled = at + 2, True
            fault = OPEN_QUOTE if at == size else fault
            at = min(at + 1, size)
        while at < size:
            byte = data[np.uint64(at)]
            if byte == delimiter or (byte <= RETURN and byte in (NEWLINE, RETURN)):
                break
            if byte != SPACE:
                filled, fault = True, STRAY_QUOTE if quoted else fault
            at += 1
        if at < size and data[at] == delimiter:
            cells, at = cells + 1, at + 1
            continue
        if not is_last and (at == size or (at + 1 == size and data[at] == RETURN)):
            break
        at += 2 if at + 1 < size and data[at] == RETURN and data[at + 1] == NEWLINE else 1
        at, line = min(at, size), line + 1
        if filled or fault:
            records[count, START], records[count, END] = start, at
            records[count, CELLS], records[count, LINE] = fault or cells, first_line
            count += 1
        start, first_line, cells, filled, fault = at, line, 1, False, 0
    return count, start, first_line


@kernel
def _merged_rows(data: Bytes, records: Offsets, width: int) -> tuple[bool, int]:
    """Whether every filled line has a row's tabs, and the first record that has several."""
    merged = -1
    for record in range(len(records)):
        start, end = records[record, START], records[record, END]
        lines, tabs, filled = 0, 0, False
        for at in range(start, end if records[record, CELLS] == width else start):
            tabs += data[at] == TAB
            filled |= data[at] > SPACE
            if data[at] == NEWLINE or at == end - 1:
                if filled and tabs != width - 1:
                    return False, -1
                lines, tabs, filled = lines + filled, 0, False
        merged = record if lines > 1 and merged < 0 else merged
    return True, merged


def parse(pieces: Sequence[Piece], reading: Reading, unused: Collection[str]) -> Batch:
    layout: Layout = pieces[0].layout
    width = len(layout.names)
    problems: dict[int, str] = {}
    tables, count = [], 0
    for piece in pieces:
        data = piece.data()
        records = _records(data, layout)[0]
        for index in np.flatnonzero(records[:, CELLS] != width).tolist():
            problems[count + index] = _explain(records[index, CELLS], layout)
        tables.append(_table(data, records, layout))
        count += len(records)
    columns = []
    for index, values in enumerate(pa.concat_tables(tables).columns):
        strings, invalid = jv.as_strings(pl.Series(values))
        problems |= dict.fromkeys(invalid.tolist(), NOT_UTF8)
        columns.append((layout.names[index] or f"column {index + 1}", strings, True))
    rows = Rows.of_columns(count, columns)
    # Spreadsheets save unused columns too.
    unnamed = np.array([not name for name in layout.names])[rows.key]
    rows = rows.keep(~(unnamed & (rows.values == "").fill_null(False).to_numpy()))
    return Batch(pieces, rows, problems, _line_of)


def _table(data: Bytes, records: Offsets, layout: Layout) -> pa.Table:
    """One row for each record; that of a bad one is empty."""
    width = len(layout.names)
    content = data.data
    is_good = records[:, CELLS] == width
    if (records[:, END] - records[:, START])[is_good].sum() != len(data):
        empty = (layout.delimiter * (width - 1) or " ").encode() + b"\n"
        spans = records[:, :LINE].tolist()
        parts = [content[start:end] if cells == width else empty for start, end, cells in spans]
        content = memoryview(b"".join(parts))
    if layout.padded:
        content = memoryview(_unpadded(content, layout))
    names = [str(index) for index in range(width)]
    return pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(content)),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter, quote_char=layout.quoting and '"', newlines_in_values=True
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_binary())),
    )


def _unpadded(content: memoryview, layout: Layout) -> bytes:
    """Arrow has no setting for spaces before a cell, so they are taken out first."""
    ends = re.escape(layout.delimiter) + r"\r\n"
    quoted = r'(?:"(?:[^"]++|"")*+")?' if layout.quoting else ""
    return re.sub(f" *+({quoted}[^{ends}]*+)".encode(), rb"\1", bytes(content))


def _explain(cells: int, layout: Layout) -> str:
    if cells == STRAY_QUOTE:
        return f"a cell goes on after its closing quote; {_NO_QUOTING}"
    return (
        f"it has {cells} cell{'s' * int(cells > 1)} and the header has {len(layout.names)}; "
        f"a cell that holds {layout.delimiter!r} or a line break needs quotes"
    )


def _line_of(piece: Piece, nth: int) -> int:
    return (piece.first_line or 1) + int(_records(piece.data(), piece.layout)[0][nth, LINE])

"""JSON Lines, and JSON that can be rewritten as such."""

import codecs
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, BinaryIO

import msgspec
import numpy as np
import polars as pl

from corpus_assets.errors import UserError
from corpus_assets.formats import dotted, limits
from corpus_assets.formats.json_arrays import as_lines
from corpus_assets.formats.json_escapes import with_fewer_escapes
from corpus_assets.formats.json_values import INVALID, OBJECT, Indexes, leniently
from corpus_assets.formats.members import Member
from corpus_assets.formats.pieces import Piece, Span, content_hash
from corpus_assets.formats.rows import NOT_UTF8, Batch, Rows
from corpus_assets.formats.streams import BLOCK, as_utf8, is_utf8, joined, whole_records
from corpus_assets.recipe.reading import Reading
from corpus_assets.text.buffers import Bytes
from corpus_assets.text.search import positions_of

NOT_AN_OBJECT = "it is not a JSON object"
_HEAD = 1 << 16
# A list of objects, an object that goes on over indented lines, or lines that end in CR alone.
_NOT_LINES = re.compile(
    rb'\s*(\[\s*(\{|\]\s*\Z)|\{\s*\n\s*"|\{[^\n]*[,\[{][ \r]*\n[ \t]*["\]}]|\{[^\n]*\[\s*\n\s+\{'
    rb"|\{[^\n\r]*\}\r+\{)"
)
_BLANK = re.compile(rb"[ \t\r\n]*")


def cut(member: Member, size: int) -> Iterator[Piece]:
    stream = as_utf8(member.stream, member.reading.encoding, member.name)
    head = stream.read(_HEAD)
    start = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    stream = joined([head[start:]], stream)
    in_lines = not member.reading.records and not _NOT_LINES.match(head, start)
    if member.reading.records:
        stream = _wrapped_list(stream, member.reading.records, member.name)
    if not in_lines:
        stream = joined(as_lines(stream, member.name))
    path = member.path if in_lines and is_utf8(member.reading.encoding) else None
    row = line = 1
    lines = 0

    def place() -> str:
        return f"{member.name}, line {line:,}" if in_lines else f"{member.name}, row {row:,}"

    def scan(data: Bytes, is_last: bool) -> tuple[int, int]:
        nonlocal lines
        bounds, filled = _lines(data, is_last)
        lines = len(bounds) - 1
        limits.check_record_size(np.diff(bounds).max(initial=0), place())
        return int(bounds[-1]), len(filled)

    for data, rows in whole_records(stream, size, scan, place):
        if rows:
            content = Span(path, start) if path and len(data) > _HEAD else data
            first_line = line if in_lines else None
            hashed = content_hash(data)
            yield Piece("json", member.name, hashed, len(data), content, rows, row, first_line)
        row, line, start = row + rows, line + lines, start + len(data)


def _wrapped_list(stream: BinaryIO, path: str, name: str) -> BinaryIO:
    whole = stream.read(limits.LARGEST_RECORD + 1)
    limits.check_record_size(len(whole), f"The object around the records of {name}")
    records = dotted.pick(whole, path.split("."))
    if records is None or memoryview(records)[:1] != b"[":
        raise UserError(f"{name} is not a JSON object with a list at {path!r}. Correct `records`.")
    return joined([records])


def _lines(data: Bytes, is_last: bool = True) -> tuple[Indexes, Indexes]:
    """The bounds of the whole lines, and the indexes of those that are not blank."""
    ends = [positions_of(data[i : i + BLOCK], 10) + (i + 1) for i in range(0, len(data), BLOCK)]
    unended = [len(data)] if is_last and len(data) and data[-1] != 10 else []
    bounds = np.concatenate([[0], *ends, np.array(unended, np.int64)])
    first = data[bounds[:-1]]
    filled = first != 10
    for index in np.flatnonzero(filled & (first <= 32)).tolist():
        filled[index] = not _BLANK.fullmatch(data.data, bounds[index], bounds[index + 1])
    return bounds, np.flatnonzero(filled)


def parse(pieces: Sequence[Piece], reading: Reading, unused: Collection[str]) -> Batch:
    problems: dict[int, str] = {}
    objects: list[dict[str, Any]] = []
    for piece in pieces:
        data = piece.data()
        try:
            found = OBJECT.decode_lines(with_fewer_escapes(data).data)
        except INVALID:
            found = []
        if len(found) != piece.rows:
            found = _line_by_line(data, problems, len(objects))
        objects += found
    try:
        rows = Rows.of_objects(objects, unused)
    except pl.exceptions.PolarsError:
        # The decoder skips over values without checking their UTF-8.
        for index, record in enumerate(objects):
            used = (value for name, value in record.items() if dotted.folded(name) not in unused)
            if not _is_utf8(b"".join(used)):
                objects[index], problems[index] = {}, NOT_UTF8
        rows = Rows.of_objects(objects, unused)
    return Batch(pieces, rows, problems, _line_of)


def _line_by_line(data: Bytes, problems: dict[int, str], first: int) -> list[dict[str, Any]]:
    bounds, filled = _lines(data)
    objects = []
    for start, end in zip(bounds[filled].tolist(), bounds[filled + 1].tolist(), strict=True):
        line = data.data[start:end]
        try:
            objects.append(leniently(OBJECT, line))
        except INVALID as error:
            problems[first + len(objects)] = _explain(line, error)
            objects.append({})
    return objects


def _explain(line: memoryview, error: Exception) -> str:
    if not _is_utf8(line) or 0 in line[:2]:
        return NOT_UTF8
    if isinstance(error, msgspec.ValidationError):
        return NOT_AN_OBJECT
    return f"it is not valid JSON ({str(error).removeprefix('JSON is malformed: ')})"


def _is_utf8(data: Any) -> bool:
    try:
        str(data, "utf-8")
    except UnicodeDecodeError:
        return False
    return True


def _line_of(piece: Piece, nth: int) -> int:
    return (piece.first_line or 1) + int(_lines(piece.data())[1][nth])

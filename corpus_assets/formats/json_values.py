"""Columns of JSON texts. Numbers are never parsed, so they keep every digit."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow as pa

from corpus_assets.formats.json_escapes import unquote

Indexes = npt.NDArray[np.int64]
Flags = npt.NDArray[np.bool_]

_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = f'{_STRING}|[^"]+'
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
INVALID = (ValueError, RecursionError)
"""What decoding raises; msgspec's errors and Unicode's are both ValueErrors."""


def leniently(decoder: msgspec.json.Decoder, data: Any) -> Any:
    """Decode, also with Python's NaN, the BOM of a joined file, or the comma left from a list."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        try:
            text = data if isinstance(data, str) else str(data, "utf-8-sig")
            value = json.loads(
                text.rstrip().removesuffix(","),
                parse_constant=lambda _: None,
                parse_float=lambda digits: msgspec.Raw(digits.encode()),
            )
            return decoder.decode(msgspec.json.encode(value))
        except INVALID:
            raise error from None


def where(flags: pl.Series) -> Indexes:
    if not flags.any():
        return np.empty(0, np.int64)
    return np.flatnonzero((flags.fill_null(False) if flags.has_nulls() else flags).to_numpy())


def nulls(count: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(count)


def is_absent(values: pl.Series) -> bool:
    """Every Polars call has its overhead, which small files would pay for fields they lack."""
    return values.null_count() == len(values)


def is_nested(values: pl.Series) -> pl.Series:
    return values.str.starts_with("[") | values.str.starts_with("{")


def replaced(values: pl.Series, at: Indexes, new: pl.Series) -> pl.Series:
    """Values with some of them exchanged, and none copied."""
    if len(at) == len(values):
        return new
    if not len(at):
        return values
    order = np.arange(len(values))
    order[at] = np.arange(len(values), len(values) + len(at))
    return pl.concat([values, new]).gather(order)


def changed(
    values: pl.Series, flags: pl.Series, change: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Apply a function to the flagged values only."""
    at = where(flags)
    if len(at) == len(values) > 0:
        return change(values)
    return replaced(values, at, change(values.gather(at))) if len(at) else values


def nulled(values: pl.Series, flags: pl.Series) -> pl.Series:
    return changed(values, flags, lambda found: nulls(len(found)))


def from_buffers(buffers: Sequence[Any]) -> pl.Series:
    """Strings from UTF-8 buffers, without a Python str for any of them."""
    offsets = np.zeros(len(buffers) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, buffers), np.int64, len(buffers)), out=offsets[1:])
    parts = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(buffers))]
    return pl.Series(pa.Array.from_buffers(pa.large_binary(), len(buffers), parts))


def as_strings(binary: pl.Series) -> tuple[pl.Series, Indexes]:
    """Binary values as strings, and the indexes of those that are not UTF-8 and so null."""
    try:
        return binary.cast(pl.String), np.empty(0, np.int64)
    except pl.exceptions.PolarsError:
        strings = pl.Series([decoded(value) for value in binary], dtype=pl.String)
        return strings, where(strings.is_null() & binary.is_not_null())


def decoded(value: bytes | None) -> str | None:
    try:
        return None if value is None else value.decode()
    except UnicodeDecodeError:
        return None


def encode(values: pl.Series) -> pl.Series:
    """Each value's JSON text."""
    objects = values.alias("v").to_frame().to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"v":').str.strip_suffix("}")


def as_text(values: pl.Series) -> pl.Series:
    """A JSON string's content, null for null, and the JSON text of anything else."""
    values = nulled(values, values == "null")
    is_string = values.str.starts_with('"')
    values = changed(values, ~is_string, canonical)
    return changed(values, is_string, unquote)


def join_runs(parts: pl.Series, counts: Indexes, separator: str) -> pl.Series:
    """Join the first counts[0] parts, then the next counts[1], and so on."""
    offsets = pa.array(np.concatenate([[0], np.cumsum(counts)]), pa.int64())
    lists = pa.LargeListArray.from_arrays(offsets, parts.rechunk().to_arrow())
    return pl.Series(lists).list.join(separator)


def tokens_of(values: pl.Series) -> tuple[pl.Series, Indexes]:
    """The strings in valid JSON texts and what lies between them, and their number in each."""
    tokens = values.str.extract_all(_TOKEN)
    return tokens.explode(empty_as_null=False), tokens.list.len().to_numpy().astype(np.int64)


def canonical(values: pl.Series) -> pl.Series:
    """The same values with no optional space or escape."""
    nested = is_nested(values)
    values = changed(values, nested, _compact)
    escaped = values.str.contains(r"\\[u/]")
    values = changed(values, escaped & ~nested, _unescaped)
    return changed(values, escaped & nested, _unescaped_within)


def _compact(values: pl.Series) -> pl.Series:
    array = ("[" + values.str.join(",") + "]").cast(pl.Binary).item()
    try:
        return from_buffers(_ELEMENTS.decode(msgspec.json.format(array, indent=-1))).cast(pl.String)
    except RecursionError:
        # Nested just short of what the decoder refuses. A pattern is slower but has no stack.
        return values.str.replace_all(rf"({_STRING})|\s+", "$1")


def _unescaped(strings: pl.Series) -> pl.Series:
    return encode(unquote(strings))


def _unescaped_within(values: pl.Series) -> pl.Series:
    tokens, counts = tokens_of(values)
    return join_runs(changed(tokens, tokens.str.contains(r"\\[u/]"), _unescaped), counts, "")

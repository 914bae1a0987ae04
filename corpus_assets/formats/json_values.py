"""Columns of JSON texts. Numbers are never parsed, so they keep every digit."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow as pa

Indexes = npt.NDArray[np.int64]
Flags = npt.NDArray[np.bool_]

_TOKEN = r'"(?:[^"\\]|\\.)*"|[^"]+'
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
INVALID = (ValueError, RecursionError)
"""What decoding raises; msgspec's errors and Unicode's are both ValueErrors."""


def where(flags: pl.Series) -> Indexes:
    return flags.arg_true().to_numpy().astype(np.int64)


def nulls(count: int) -> pl.Series:
    return pl.Series(dtype=pl.String).extend_constant(None, count)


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
    return replaced(values, at, change(values.gather(at))) if len(at) else values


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


def unquote(strings: pl.Series) -> pl.Series:
    return strings.str.json_decode(pl.String)


def as_text(values: pl.Series) -> pl.Series:
    """A JSON string's content, null for null, and the JSON text of anything else."""
    values = changed(values, values == "null", lambda found: nulls(len(found)))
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
    is_nested = values.str.starts_with("[") | values.str.starts_with("{")
    values = changed(values, is_nested, _compact)
    escaped = values.str.contains(r"\\[u/]")
    values = changed(values, escaped & ~is_nested, _unescaped)
    return changed(values, escaped & is_nested, _unescaped_within)


def _compact(values: pl.Series) -> pl.Series:
    array = ("[" + values.str.join(",") + "]").cast(pl.Binary).item()
    return from_buffers(_ELEMENTS.decode(msgspec.json.format(array, indent=-1))).cast(pl.String)


def _unescaped(strings: pl.Series) -> pl.Series:
    return encode(unquote(strings))


def _unescaped_within(values: pl.Series) -> pl.Series:
    tokens, counts = tokens_of(values)
    return join_runs(changed(tokens, tokens.str.contains(r"\\[u/]"), _unescaped), counts, "")

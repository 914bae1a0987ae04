"""Arrow columns of any type as strings or JSON texts."""

import base64
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa
from pyarrow import types

from corpus_assets.formats import json_values as jv
from corpus_assets.formats.dotted import folded
from corpus_assets.formats.masked import mask_strings
from corpus_assets.formats.rows import Rows
from corpus_assets.recipe.reading import Reading

_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())


def rows_of_table(table: pa.Table, reading: Reading) -> tuple[Rows, dict[int, str]]:
    """A table's rows, and the problems of those that have any."""
    columns = []
    problems: dict[int, str] = {}
    for name, values in zip(table.column_names, table.columns, strict=True):
        if types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        is_text = folded(name) == folded(reading.text_field)
        plain = values.type in _STRINGS or (is_text and values.type in _BINARIES)
        binary = pl.Series(values.cast(pa.large_binary())) if plain else _json(values)
        strings, invalid = jv.as_strings(binary)
        problems |= dict.fromkeys(invalid.tolist(), f"its {name!r} is not valid UTF-8")
        columns.append((name, strings, plain))
    return Rows.of_columns(table.num_rows, columns), problems


def _json(values: pa.ChunkedArray) -> pl.Series:
    """Each value's JSON text, as bytes that have yet to be checked."""
    spelled = _spelled(values.type)
    values = values if spelled == values.type else values.cast(spelled)
    if _polars_can_encode(spelled):
        return jv.encode(pl.Series(values)).cast(pl.Binary)
    encoded = [msgspec.json.encode(_builtin(value), enc_hook=str) for value in _python(values)]
    return jv.from_buffers(encoded)


def _python(values: pa.ChunkedArray) -> list[Any]:
    try:
        return values.to_pylist(maps_as_pydicts="strict")
    except (KeyError, TypeError):
        return values.to_pylist()


def _is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def _spelled(kind: pa.DataType) -> pa.DataType:
    """The same type with strings for times and decimals, which would lose digits otherwise."""
    if types.is_dictionary(kind):
        return _spelled(kind.value_type)
    if types.is_duration(kind):
        return pa.int64()
    if types.is_temporal(kind) or types.is_decimal(kind):
        return pa.large_string()
    if types.is_float16(kind):
        return pa.float32()
    if types.is_map(kind):
        return pa.map_(_spelled(kind.key_type), _spelled(kind.item_type))
    if _is_list(kind):
        return pa.large_list(_spelled(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([field.with_type(_spelled(field.type)) for field in kind])
    return kind


def _polars_can_encode(kind: pa.DataType) -> bool:
    if _is_list(kind) or types.is_struct(kind):
        return all(_polars_can_encode(kind.field(i).type) for i in range(kind.num_fields))
    return kind in _STRINGS or types.is_primitive(kind)


def _builtin(value: Any) -> Any:
    """Bytes become the text that they hold, which can then be masked, or else Base64."""
    if isinstance(value, dict):
        return {str(_builtin(key)): _builtin(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_builtin(inner) for inner in value]
    if isinstance(value, bytes):
        return jv.decoded(value) or _not_utf8(value)
    return value


def _not_utf8(value: bytes) -> str:
    """Base64 would carry an address past the masking, as in a page saved in an old encoding."""
    escaped = pl.Series([value.decode(errors="backslashreplace")])
    if mask_strings(escaped, ip_exemptions=False).equals(escaped):
        return base64.b64encode(value).decode()
    return escaped.item()

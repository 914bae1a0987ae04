"""Scores that the sources bring with them."""

from collections.abc import Sequence

import polars as pl
import pyarrow.parquet as pq

from corpus_assets.formats import json_values, typed
from corpus_assets.formats.dotted import folded
from corpus_assets.formats.rows import Rows
from corpus_assets.sources.documents import StoredChunk

_METADATA = "source_metadata_json"


def read_fields(chunk: StoredChunk, fields: Sequence[str]) -> list[pl.Series]:
    """Each field as numbers, from the column of its name or else from the metadata."""
    columns = {folded(name): name for name in pq.read_schema(chunk.path).names}
    rows = None
    numbers = []
    for field in fields:
        if column := columns.get(folded(field)):
            values = pl.Series(chunk.read([column])[column])
        else:
            rows = rows or _metadata(chunk)
            values = rows.text(field)
        numbers.append(typed.convert(values, "float64") if values.dtype == pl.String else values)
    return numbers


def _metadata(chunk: StoredChunk) -> Rows:
    objects = pl.Series(chunk.read([_METADATA])[_METADATA]).fill_null("{}").cast(pl.Binary)
    return Rows.of_objects([json_values.OBJECT.decode(value) for value in objects.to_list()])

"""A record's other fields, as one JSON object."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from corpus_assets.formats import dotted
from corpus_assets.formats import json_values as jv
from corpus_assets.formats.rows import Rows

MERGED_FIELD = "source_metadata_json"


def merge_earlier_metadata(rows: Rows) -> Rows:
    """Lift the fields of a source_metadata_json to the top, so that rereading doesn't nest them."""
    found = rows.find(MERGED_FIELD)
    if found.max(initial=-1) < 0:
        return rows
    objects = [_object(value) for value in rows.text(MERGED_FIELD).cast(pl.Binary)]
    inner = Rows.of_objects([fields or {} for fields in objects])
    outer = rows.without(found[[fields is not None for fields in objects]])
    # Where a row has a name both outside and inside, the inner one keeps its path as its name.
    index_of = {name: index for index, name in enumerate(outer.names)}
    twin = np.array([index_of.get(name, -1) for name in inner.names], np.int64)[inner.key]
    width = len(outer.names)
    clashes = (twin >= 0) & np.isin(inner.row * width + twin, outer.row * width + outer.key)
    merged = Rows(
        rows.count,
        [*outer.names, *inner.names, *(f"{MERGED_FIELD}.{name}" for name in inner.names)],
        np.concatenate([outer.plain, inner.plain, inner.plain]),
        np.concatenate([outer.row, inner.row]),
        np.concatenate([outer.key, width + inner.key + clashes * len(inner.names)]),
        pl.concat([outer.values, inner.values]),
    )
    return merged.keep(np.argsort(merged.row, kind="stable"))


def _object(value: bytes | None) -> dict[str, Any] | None:
    try:
        return jv.leniently(jv.OBJECT, value or b"{}")
    except jv.INVALID:
        return None


def metadata_objects(rows: Rows, dropped: Sequence[str]) -> pl.Series:
    """Each row's fields as a JSON object, less those at the dropped paths."""
    rows = rows.keep(~rows.named(*dropped))
    objects = rows.objects()
    for path in (name.split(".") for name in dropped if "." in name):
        at = np.unique(rows.row[rows.named(path[0])])
        edited = [dotted.edit(value, path) for value in objects.gather(at).cast(pl.Binary)]
        objects = jv.replaced(objects, at, jv.from_buffers(edited).cast(pl.String))
    return objects

"""The columns of a document, as stored and as released."""

from collections.abc import Mapping

import pyarrow as pa

from corpus_assets.recipe.reading import ColumnType

STRING = pa.large_string()

DOCUMENT_FIELDS = {
    "source_doc_id": STRING,
    "text": STRING,
    "title": STRING,
    "author": STRING,
    "source_metadata_json": STRING,
    "greek_badness_score": pa.float64(),
    "mojibake_badness_score": pa.float64(),
    "len_greek": pa.int64(),
    "polytonic_ratio": pa.float64(),
    "table_ratio": pa.float64(),
    "cleaner_chars_before": pa.int64(),
    "cleaner_chars_after": pa.int64(),
}

BOOKKEEPING_FIELDS = {"text_bytes": pa.int64(), "reason": STRING}
"""Stored with a chunk and not released. `reason` is null unless reading removed the document."""

RESERVED_COLUMNS = {"source_dataset", *DOCUMENT_FIELDS, *BOOKKEEPING_FIELDS}

REASONS = (
    "empty",
    "bad_record",
    "excluded",
    "machine_translated",
    "greek_badness",
    "exact",
    "normalized",
    "near",
    "contaminated",
    "quality",
)

_TYPES = {"string": STRING, "int64": pa.int64(), "float64": pa.float64(), "bool": pa.bool_()}


def document_fields(columns: Mapping[str, ColumnType]) -> dict[str, pa.DataType]:
    return DOCUMENT_FIELDS | {name: _TYPES[kind] for name, kind in columns.items()}


def chunk_schema(columns: Mapping[str, ColumnType]) -> pa.Schema:
    return pa.schema(document_fields(columns) | BOOKKEEPING_FIELDS)

"""Excerpts that are safe to show."""

from collections.abc import Container
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from corpus_assets.text.masking import mask_text

PREVIEW_ROWS = 3


def excerpt(text: str | None, length: int = 300) -> str:
    """The start of a text. Masking comes first: a cut could leave half an address unrecognized."""
    masked = mask_text(text or "", ip_exemptions=False)
    return masked if len(masked) <= length else masked[:length] + "…"


def preview(path: Path, removed: Container[int] = ()) -> list[dict[str, Any]]:
    """A file's first few documents. Even their ids are masked, as this goes to Dagster."""
    with pq.ParquetFile(path, memory_map=True) as file:
        batches = file.iter_batches(4 * PREVIEW_ROWS, columns=["source_doc_id", "title", "text"])
        first = next(batches, None)
        rows = [row for row in range(len(first or ())) if row not in removed][:PREVIEW_ROWS]
        shown = first.take(rows).to_pylist() if first and rows else []
    return [{name: excerpt(value) for name, value in row.items()} for row in shown]

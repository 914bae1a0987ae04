"""The release's record of every document that it leaves out."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import polars as pl
import pyarrow as pa

from corpus_assets.recipe import Source
from corpus_assets.release.shards import shard_name, shards
from corpus_assets.sources.documents import (
    REMOVING_STAGES,
    SourceDocuments,
    StoredChunk,
    removals,
    removed_upstream,
)
from corpus_assets.sources.ids import ID
from corpus_assets.stage import Step
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Node
from corpus_assets.workspace.parts import Part, Slot
from corpus_assets.workspace.tables import frame_bytes

_DUPLICATE_COLUMNS = ("kept_source_dataset", "kept_source_doc_id", "jaccard", "kept_reason")
_CONTAMINATION_COLUMNS = ("benchmark", "benchmark_item")


def removed_files(step: Step) -> dict[str, Part]:
    """By file name: one beside each shard that lost a document, or a single empty one."""
    duplicates_of = _Duplicates(step)
    names: list[str] = []

    def tasks() -> Iterator[Task]:
        for source in step.recipe.sources:
            for name, task in _tasks(step, source, duplicates_of(source)):
                names.append(name)
                yield task

    sources = step.recipe.sources
    total = sum(
        sum(step.output("anonymized_release", s).summary["removed"].values()) for s in sources
    )
    parts = list(step.map(tasks(), total, doing="removed", unit="documents"))
    files = dict(zip(names, parts, strict=True))
    return {name: part for name, part in files.items() if part.facts["rows"]} or {
        names[0]: parts[0]
    }


class _Duplicates:
    """A source's duplicates, each with the reason why its kept document went later, if it did."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._removed_later = cache(self._read_removed_later)

    def _read_removed_later(self, name: str) -> pl.DataFrame:
        step, source = self._step, self._step.recipe.source(name)
        later = [s for s in REMOVING_STAGES[1:] if Node(s, source.slug) in step.upstream]
        return removals(step.workspace, source, later)

    def __call__(self, source: Source) -> pl.DataFrame:
        part = self._step.output("dedup_clusters", source).parts["removed"][0]
        table = self._step.workspace.scan(part).collect()
        pieces = [table.clear().with_columns(kept_reason=pl.lit(None, pl.String))]
        for (name,), rows in table.group_by("kept_source_dataset"):
            later = self._removed_later(name).select(kept_position="position", kept_reason="reason")
            joined = rows.join(later, on="kept_position", how="left")
            pieces.append(joined.cast({"kept_reason": pl.String}))
        return pl.concat(pieces).select("position", *_DUPLICATE_COLUMNS).sort("position")


def _between(frame: pl.DataFrame, start: int, end: int) -> pl.DataFrame:
    first, last = frame["position"].search_sorted(pl.Series([start, end]), side="left")
    return frame[first:last]


def _tasks(step: Step, source: Source, duplicates: pl.DataFrame) -> Iterator[tuple[str, Task]]:
    removed, details = removed_upstream(step, source), [duplicates]
    if step.recipe.decontaminate:
        part = step.output("decontaminated", source).parts["removed"][0]
        details.append(
            step.workspace.scan(part).select("position", *_CONTAMINATION_COLUMNS).collect()
        )
    groups = shards(SourceDocuments.of(step, source).chunks, step.recipe.chunk_bytes)
    for number, chunks in enumerate(groups):
        span = chunks[0].start, chunks[-1].start + chunks[-1].rows
        rows = _between(removed, *span).cast({"reason": pl.String})
        if rows.is_empty() and (number or source != step.recipe.sources[0]):
            continue
        for detail in details:
            rows = rows.join(_between(detail, *span), "position", "left", maintain_order="left")
        # As Parquet, the rows are small to send and have one spelling to make a key of.
        packed = np.frombuffer(frame_bytes(rows), np.uint8)
        slot = step.slot(".parquet", source.name, span, [chunk.key for chunk in chunks], packed)
        task = Task(_write_removed, (source.name, chunks, packed.tobytes()), rows.height, slot)
        yield shard_name(source.slug, number), task


def _write_removed(slot: Slot, source_name: str, chunks: list[StoredChunk], packed: bytes) -> Part:
    rows = pl.read_parquet(packed)
    ids = pl.Series(pa.concat_tables([chunk.read([ID]) for chunk in chunks])[ID])
    table = rows.select(
        pl.repeat(source_name, pl.len(), dtype=pl.String).alias("source_dataset"),
        ids[rows["position"] - chunks[0].start].alias(ID),
        pl.exclude("position"),
    )
    return slot.write(frame_bytes(table), {"rows": table.height})

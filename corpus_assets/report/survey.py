"""One pass over every document's small columns: their distributions, and who is near a limit."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow.parquet as pq

from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.quality import Quality
from corpus_assets.sources.documents import Positions, SourceDocuments, removed_upstream
from corpus_assets.sources.schema import REASONS
from corpus_assets.stage import Step
from corpus_assets.workers import Task

GREEK, MOJIBAKE, LENGTH = "greek_badness_score", "mojibake_badness_score", "cleaner_chars_after"
FATES = (*REASONS, "released")
NEAREST_KEPT = 2

_RELEASED = FATES.index("released")
_CHUNKS_IN_TASK = 64

Edges = dict[str, list[float]]
"""By column. A bar holds the values above its edge, up to and including the next edge."""
Mask = npt.NDArray[np.bool_]


class Side(NamedTuple):
    """One side of a threshold. `score` names a quality score, and is None for Greek badness."""

    score: str | None
    kept: bool


class Candidate(NamedTuple):
    distance: float
    source: str
    position: int
    value: float


@dataclass
class Survey:
    counts: dict[str, npt.NDArray[np.int64]]
    """By column, the documents in each bar that met each of FATES."""
    nearest: dict[Side, list[Candidate]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def empty(cls, edges: Edges) -> "Survey":
        return cls({name: np.zeros((len(at), len(FATES)), np.int64) for name, at in edges.items()})

    def offer(self, side: Side, candidates: list[Candidate]) -> None:
        self.nearest[side] = sorted(self.nearest[side] + candidates)[:NEAREST_KEPT]


class _Chunk(NamedTuple):
    path: Path
    quality: Path | None
    start: int
    removed: Positions
    reasons: npt.NDArray[np.uint8]


class _Rules(NamedTuple):
    edges: Edges
    source: str
    badness_limit: float | None
    """None if the source gives no examples of badness."""
    quality: Quality | None


def badness_limits(recipe: Recipe) -> list[float]:
    limits = {source.max_greek_badness for source in recipe.sources}
    return sorted(limit for limit in limits if limit is not None)


def bar_edges(recipe: Recipe) -> Edges:
    badness = {0, 1, 2, 3, 5, 10, 15, 20, 30, 40, 60, 80, 100, 200, *badness_limits(recipe)}
    return {
        GREEK: sorted(badness),
        MOJIBAKE: [0, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3],
        LENGTH: [0, *(step * 10**power for power in range(1, 8) for step in (1, 2, 5))],
    }


def survey(step: Step) -> Survey:
    edges = bar_edges(step.recipe)
    tasks = (task for source in step.recipe.sources for task in _tasks(step, source, edges))
    read = sum(step.output("documents", s).summary["documents_in"] for s in step.recipe.sources)
    whole = Survey.empty(edges)
    for part in step.map(tasks, read, doing="report", unit="documents"):
        for column, counts in part.counts.items():
            whole.counts[column] += counts
        for side, candidates in part.nearest.items():
            whole.offer(side, candidates)
    return whole


def _tasks(step: Step, source: Source, edges: Edges) -> Iterator[Task]:
    recipe, removed = step.recipe, removed_upstream(step, source)
    positions = removed["position"].to_numpy()
    reasons = removed["reason"].cast(pl.Enum(REASONS)).to_physical().to_numpy()
    # Where no source has a limit, the worst documents are the ones nearest to any that is set.
    limit = source.max_greek_badness if badness_limits(recipe) else np.inf
    rules = _Rules(edges, source.name, limit, recipe.quality)
    stored = SourceDocuments.of(step, source).chunks
    scores = step.output("quality_selection", source).parts["columns"] if recipe.quality else []
    for first in range(0, len(stored), _CHUNKS_IN_TASK):
        group, chunks = stored[first : first + _CHUNKS_IN_TASK], []
        for index, chunk in enumerate(group, first):
            rows = chunk.rows_among(positions)
            own = reasons[np.searchsorted(positions, chunk.start) :][: len(rows)]
            quality = step.workspace.path(scores[index]) if scores else None
            chunks.append(_Chunk(chunk.path, quality, chunk.start, rows, own))
        yield Task(_survey_chunks, (chunks, rules), sum(chunk.rows for chunk in group))


def _read(path: Path, names: list[str]) -> dict[str, npt.NDArray[Any]]:
    """With NaN for null."""
    with pq.ParquetFile(path) as file:
        table = file.read(names, use_threads=False)
    return {name: table[name].to_numpy() for name in names}


def _survey_chunks(chunks: list[_Chunk], rules: _Rules) -> Survey:
    found = Survey.empty(rules.edges)
    for chunk in chunks:
        columns = _read(chunk.path, list(rules.edges))
        fates = np.full(len(columns[LENGTH]), _RELEASED)
        fates[chunk.removed] = chunk.reasons
        for name, values in columns.items():
            measured = (columns[LENGTH] > 0) & ~np.isnan(values)
            bars = np.searchsorted(rules.edges[name][1:], values[measured])
            np.add.at(found.counts[name], (bars, fates[measured]), 1)
        for side, among, values, distances in _sides(chunk, rules, columns[GREEK], fates):
            rows = np.flatnonzero(among)
            rows = rows[np.argsort(distances[rows], stable=True)[:NEAREST_KEPT]].tolist()
            nearest = [
                Candidate(float(distances[r]), rules.source, chunk.start + r, float(values[r]))
                for r in rows
            ]
            found.offer(side, nearest)
    return found


def _sides(
    chunk: _Chunk, rules: _Rules, badness: Any, fates: Any
) -> Iterator[tuple[Side, Mask, Any, Any]]:
    """The rows on each side, their values, and numbers that are least next to the threshold.

    The final reasons decide, so a document on a takedown list is never an example.
    """
    released = fates == _RELEASED
    if (limit := rules.badness_limit) is not None:
        below = limit - badness if np.isfinite(limit) else -badness
        yield Side(None, True), released & ~np.isnan(badness), badness, below
        yield Side(None, False), fates == FATES.index("greek_badness"), badness, -below
    if rules.quality and chunk.quality:
        columns = _read(chunk.quality, rules.quality.columns)
        rejected, least = fates == FATES.index("quality"), rules.quality.min_bucket
        for score in rules.quality.scores:
            values, buckets = columns[score.name], columns[score.bucket_column]
            merit = -values if score.invert else values
            yield Side(score.name, True), released & (buckets >= least), values, merit
            yield Side(score.name, False), rejected & (buckets < least), values, -merit

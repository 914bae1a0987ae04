"""The page's figures on duplicates."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from corpus_assets.release.figures import Figures
from corpus_assets.report.charts import Bar, Histogram, compact
from corpus_assets.report.examples import Examples, Pair
from corpus_assets.report.survey import NEAREST_KEPT
from corpus_assets.stage import Step

_BARS = 15


class Overlap(NamedTuple):
    source: str
    kept_source: str
    documents: int
    share: float
    """Of the documents read from `source`."""


class Duplicates(NamedTuple):
    overlaps: list[Overlap]
    similarity: Histogram
    removed: list[Pair]
    spared: list[Pair]


def duplicates(step: Step, figures: Figures, examples: Examples) -> Duplicates:
    matches = step.output("duplicate_matches")
    read = {tally.name: tally.read for tally in figures.sources}
    overlaps = [Overlap(a, b, n, n / read[a]) for a, b, n in matches.summary["overlap"]]
    overlaps.sort(key=lambda overlap: -overlap.documents)

    edges = np.unique(np.linspace(step.recipe.dedup.threshold, 1, _BARS + 1).round(9))
    near = np.zeros(len(edges), np.int64)
    closest = []
    for tally in (tally for tally in figures.sources if tally.removed["near"]):
        table = step.workspace.scan(matches.parts[f"of {tally.source.slug}"][0])
        pairs = table.filter(pl.col("reason") == "near")
        scores = pairs.select("jaccard").collect(engine="streaming").to_series().to_numpy()
        near += np.bincount(np.searchsorted(edges[1:], scores, "right"), minlength=len(edges))
        # One pair of each similarity, or the copies of one document would fill every place.
        lowest = pl.col("jaccard").is_in(np.unique(scores)[:NEAREST_KEPT].tolist())
        chosen = pairs.filter(lowest).unique("jaccard", keep="first").collect().to_dicts()
        closest += [pair | {"source_dataset": tally.name} for pair in chosen]
    closest.sort(key=lambda pair: pair["jaccard"])
    misses = step.workspace.scan(matches.parts["near misses"][0]).head(NEAREST_KEPT).collect()
    return Duplicates(
        overlaps,
        _similarity(edges.tolist(), near.tolist(), figures.total.removed),
        [examples.pair(pair) for pair in closest[:NEAREST_KEPT]],
        [examples.pair(pair) for pair in misses.to_dicts()],
    )


def _similarity(edges: list[float], near: list[int], removed: Counter[str]) -> Histogram:
    """The last bar is for a similarity of exactly 1."""
    labels = [compact(edge) for edge in edges]
    spans = [*(f"{low} to below {high}" for low, high in pairwise(labels)), "exactly 1"]
    counts = [Counter(near=count) for count in near]
    counts[-1].update(exact=removed["exact"], normalized=removed["normalized"])
    return Histogram([*map(Bar, labels, spans, (+bar for bar in counts))], [])

"""Histograms, as the page draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from corpus_assets.report.survey import FATES

_SUFFIXES = ("", "k", "M", "B", "T")


class Bar(NamedTuple):
    edge: str
    """The label of its left edge."""
    span: str
    counts: dict[str, int]
    """By fate, which decides the colour."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True)
class Histogram:
    bars: list[Bar]
    marks: list[tuple[float, str]]
    """Thresholds: how far along the axis each is, from 0 to 1, and its label."""
    end: str = ""
    """The label of the last bar's right edge."""

    @property
    def tallest(self) -> int:
        return max((bar.total for bar in self.bars), default=0)

    @property
    def fates(self) -> list[str]:
        present = {fate for bar in self.bars for fate in bar.counts}
        return [fate for fate in (FATES[-1], *FATES[:-1]) if fate in present]


def compact(value: float) -> str:
    """Three significant digits at most, as in 27.6M."""
    for suffix in _SUFFIXES:
        if abs(value) < 999.5 or suffix == _SUFFIXES[-1]:
            break
        value /= 1000
    return np.format_float_positional(value, 3, fractional=False, trim="-") + suffix


def by_fate(edges: Sequence[float], counts: Any, limits: Sequence[float] = ()) -> Histogram:
    """A survey's counts, less the empty bars at either end that no limit needs."""
    needed = [*np.flatnonzero(counts.sum(axis=1)), *(edges.index(limit) for limit in limits)]
    if not counts.any():
        return Histogram([], [])
    first, last = min(needed), max(needed)
    labels = [compact(edge) for edge in edges]
    spans = [*(f"{low} to {high}" for low, high in pairwise(labels)), f"above {labels[-1]}"]
    bars = [
        Bar(label, span, {fate: count for fate, count in zip(FATES, row, strict=True) if count})
        for label, span, row in zip(labels, spans, counts.tolist(), strict=True)
    ][first : last + 1]
    marks = [((edges.index(limit) - first) / len(bars), f"limit {limit:g}") for limit in limits]
    return Histogram(bars, marks, [*labels, ""][last + 1])


def of_score(edges: list[float], counts: list[int], threshold: float | None) -> Histogram:
    """A quality score's even bars, with a label on every eighth."""
    if not any(counts):
        return Histogram([], [])
    decimals = max(0, 2 - math.floor(math.log10(edges[-1] - edges[0]) + 0.5))
    labels = [f"{edge:z.{decimals}f}" for edge in edges]
    bars = [
        Bar("" if index % 8 else labels[index], f"{low:.4g} to {high:.4g}", {"scored": count})
        for index, ((low, high), count) in enumerate(zip(pairwise(edges), counts, strict=True))
    ]
    marks = []
    if threshold is not None:
        marks = [((threshold - edges[0]) / (edges[-1] - edges[0]), f"threshold {threshold:.4g}")]
    return Histogram(bars, marks, labels[-1])

"""CDF binning: a score's bucket is floor(20 × the share of the weight that scores lower).

The cuts are exact, yet nothing is sorted or held: a float32 has 32 bits, so one pass that weighs
the upper 16 and one that weighs the lower 16 find each cut. A third describes the buckets.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from corpus_assets.recipe.quality import BUCKETS

Scores = npt.NDArray[np.float32]
Counts = npt.NDArray[np.int64]
Ranks = npt.NDArray[np.uint32]
Blocks = Callable[[], Iterable[tuple[Scores, Counts]]]
"""Starts a pass over finite scores and their positive weights."""

HISTOGRAM_BARS = 40
_HALF = 16
_SIGN = np.uint32(1 << 31)


def _ranks(scores: Scores, invert: bool) -> Ranks:
    """Integers that rise with quality."""
    # Adding zero makes -0.0 equal to 0.0.
    bits = ((-scores if invert else scores) + np.float32(0)).view(np.uint32)
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


def _score(rank: int, invert: bool) -> float:
    bits = np.uint32(rank)
    value = float((bits ^ _SIGN if bits & _SIGN else ~bits).view(np.float32))
    return 0.0 - value if invert else value


def buckets(scores: Scores, cuts: list[int], invert: bool) -> Counts:
    """A score's bucket is the number of cuts that it is better than."""
    return np.searchsorted(np.array(cuts, np.uint32), _ranks(scores, invert))


def find_cuts(blocks: Blocks, invert: bool) -> list[int]:
    """For each k, the lowest rank that has k twentieths of the weight at or below it."""
    coarse = np.zeros(1 << _HALF, np.int64)
    for scores, weights in blocks():
        np.add.at(coarse, _ranks(scores, invert) >> _HALF, weights)
    running = np.cumsum(coarse)
    if not running[-1]:
        return []
    targets = -(-np.arange(1, BUCKETS) * running[-1] // BUCKETS)
    uppers = np.searchsorted(running, targets)

    row_of = np.full(1 << _HALF, -1)
    row_of[uppers] = np.arange(len(uppers))
    fine = np.zeros((len(uppers), 1 << _HALF), np.int64)
    for scores, weights in blocks():
        ranks = _ranks(scores, invert)
        rows = row_of[ranks >> _HALF]
        near = rows >= 0
        np.add.at(fine, (rows[near], ranks[near].astype(np.uint16)), weights[near])
    lacking = targets - (running - coarse)[uppers]
    return [
        int(upper) << _HALF | int(np.searchsorted(np.cumsum(fine[row_of[upper]]), rest))
        for upper, rest in zip(uppers, lacking, strict=True)
    ]


def distribution(blocks: Blocks, invert: bool, lowest: float, highest: float) -> dict[str, Any]:
    """The cuts of a score whose values span this range, and what they make of the corpus."""
    cuts = find_cuts(blocks, invert)
    best = lowest if invert else highest
    # A constant score still gets bars of some width.
    margin = 0 if lowest < highest else max(0.5, abs(best) / 2)
    edges = np.linspace(lowest - margin, highest + margin, HISTOGRAM_BARS + 1)
    bars = np.zeros(HISTOGRAM_BARS, np.int64)
    worst = np.full(BUCKETS, np.iinfo(np.uint32).max, np.uint32)
    documents, weight = np.zeros((2, BUCKETS), np.int64)
    tied_documents = tied_weight = 0
    for scores, weights in blocks():
        found = buckets(scores, cuts, invert)
        np.minimum.at(worst, found, _ranks(scores, invert))
        np.add.at(weight, found, weights)
        documents += np.bincount(found, minlength=BUCKETS)
        bars += np.histogram(scores, edges)[0]
        tied = weights[scores == best]
        tied_documents, tied_weight = tied_documents + len(tied), tied_weight + int(tied.sum())
    return {
        "cuts": cuts,
        "thresholds": [
            _score(worst[k], invert) if documents[k] else None for k in range(1, BUCKETS)
        ],
        "histogram": {"edges": edges.tolist(), "counts": bars.tolist()},
        "bucket_documents": documents.tolist(),
        "bucket_weights": weight.tolist(),
        "lowest": lowest if cuts else None,
        "highest": highest if cuts else None,
        "at_best": {"documents": tied_documents, "weight": tied_weight},
    }

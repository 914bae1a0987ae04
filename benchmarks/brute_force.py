"""The method's deduplication by comparing all pairs. It shares no code with the product."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

THRESHOLD = Fraction(85, 100)
SHINGLE = 5
_ROWS_AT_ONCE = 500

Matches = list[set[int]]
"""For each document, the others that it matches."""


class Score(NamedTuple):
    removed: int
    missed: int
    """Kept documents that must still go, in input order, for no two kept ones to match."""
    unjustified: int
    """Removed documents that match no kept one."""


@cache
def _separators() -> dict[int, int]:
    """A table that maps all but letters, marks and numbers to a space."""
    return {
        point: point if unicodedata.category(chr(point))[0] in "LMN" and point != 0x2BC else 0x20
        for point in range(0x110000)
    }


def words(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().translate(_separators()).split()


def matches(texts: Sequence[str]) -> Matches:
    """Equal texts, equal words, or shingle sets that reach the threshold."""
    equal: dict[tuple[bool, str], list[int]] = defaultdict(list)
    numbers: dict[str, int] = {}
    columns: list[int] = []
    ends = [0]
    for row, text in enumerate(texts):
        found = words(text)
        equal[bool(found), " ".join(found) or text].append(row)
        shingles = {" ".join(found[at : at + SHINGLE]) for at in range(len(found) - SHINGLE + 1)}
        columns += [numbers.setdefault(shingle, len(numbers)) for shingle in shingles]
        ends.append(len(columns))
    result: Matches = [set() for _ in texts]
    for rows in equal.values():
        for row in rows:
            result[row].update(rows)
    shape, sizes = (len(texts), len(numbers) + 1), np.diff(ends)
    has = sparse.csr_array((np.ones(len(columns), np.int64), columns, ends), shape)
    transposed = has.T.tocsr()
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        shared = (has[start : start + _ROWS_AT_ONCE] @ transposed).tocoo()
        left, right = shared.row + start, shared.col
        union = sizes[left] + sizes[right] - shared.data
        near = shared.data * THRESHOLD.denominator >= union * THRESHOLD.numerator
        for row, other in zip(left[near].tolist(), right[near].tolist(), strict=True):
            result[row].add(other)
    return [others - {row} for row, others in enumerate(result)]


def survivors(matching: Matches, order: Iterable[int]) -> set[int]:
    """Take documents in this order, and keep each one that matches none kept before it."""
    kept: set[int] = set()
    for row in order:
        if matching[row].isdisjoint(kept):
            kept.add(row)
    return kept


def score(matching: Matches, kept: set[int]) -> Score:
    """Judge a tool's choice, whichever of two duplicates it prefers."""
    removed = [row for row in range(len(matching)) if row not in kept]
    missed = len(kept) - len(survivors(matching, sorted(kept)))
    return Score(len(removed), missed, sum(matching[row].isdisjoint(kept) for row in removed))

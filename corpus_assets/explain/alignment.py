"""Where two long sequences of word hashes differ, in about the time that it takes to sort them.

difflib takes minutes on two long laws. Here shingles that both have equally often are anchors, as
in a patience diff, and only the gaps between anchors are looked at again.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpus_assets.text.buffers import Hashes, Offsets
from corpus_assets.text.shingles import hash_shingles

# Changes with fewer equal words between them read better as one.
ANCHOR_WORDS = 4
_DEEPEST = 4


class Change(NamedTuple):
    """old[old_start:old_end] gives way to new[new_start:new_end]."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    @property
    def size(self) -> int:
        return self.old_end - self.old_start + self.new_end - self.new_start


class _Run(NamedTuple):
    old: int
    new: int
    length: int


def changes(old: Hashes, new: Hashes) -> list[Change]:
    """In order. All that lies between them is equal."""
    return list(_refined(old, new, Change(0, len(old), 0, len(new)), _DEEPEST))


def _refined(old: Hashes, new: Hashes, gap: Change, depth: int) -> Iterator[Change]:
    old_start, old_end, new_start, new_end = gap
    head = _equal_start(old[old_start:old_end], new[new_start:new_end])
    old_start, new_start = old_start + head, new_start + head
    tail = _equal_start(old[old_start:old_end][::-1], new[new_start:new_end][::-1])
    old_end, new_end = old_end - tail, new_end - tail

    runs: list[_Run] = []
    if depth and min(old_end - old_start, new_end - new_start) >= ANCHOR_WORDS:
        runs = _heaviest_chain(_runs(old[old_start:old_end], new[new_start:new_end]))
    if not runs:
        if old_end > old_start or new_end > new_start:
            yield Change(old_start, old_end, new_start, new_end)
        return
    old_at, new_at = old_start, new_start
    for run in runs:
        old_run, new_run = old_start + run.old, new_start + run.new
        overlap = max(0, old_at - old_run, new_at - new_run)
        if overlap < run.length:
            before = Change(old_at, old_run + overlap, new_at, new_run + overlap)
            yield from _refined(old, new, before, depth - 1)
            old_at, new_at = old_run + run.length, new_run + run.length
    yield from _refined(old, new, Change(old_at, old_end, new_at, new_end), depth - 1)


def _equal_start(one: Hashes, other: Hashes) -> int:
    shorter = min(len(one), len(other))
    differing = one[:shorter] != other[:shorter]
    return int(differing.argmax()) if differing.any() else shorter


def _sorted_shingles(words: Hashes) -> tuple[Hashes, Offsets]:
    """The shingles in ascending order, and where each starts."""
    shingles = np.empty(len(words), np.uint64)
    shingles = shingles[: hash_shingles(words, ANCHOR_WORDS, shingles)]
    starts = np.argsort(shingles, stable=True)
    return shingles[starts], starts


def _runs(old: Hashes, new: Hashes) -> list[_Run]:
    """Equal stretches, from pairing a shingle's nth use in one with its nth use in the other."""
    (ours, our_starts), (theirs, their_starts) = _sorted_shingles(old), _sorted_shingles(new)
    our_first, their_first = ours.searchsorted(ours), theirs.searchsorted(ours)
    their_uses = theirs.searchsorted(ours, "right") - their_first
    nth = np.arange(len(ours)) - our_first
    paired = ours.searchsorted(ours, "right") - our_first == their_uses
    shared = nth < their_uses
    if 2 * paired.sum() < shared.sum():
        # One text repeats most of what the other says once, so equal counts would find little.
        paired = shared
    partners = np.full(len(ours), -1)
    partners[our_starts[paired]] = their_starts[(their_first + nth)[paired]]
    at = np.flatnonzero(partners >= 0)
    if not len(at):
        return []
    to = partners[at]
    firsts = np.flatnonzero(np.append(True, (np.diff(at) != 1) | (np.diff(to) != 1)))
    lengths = np.diff(firsts, append=len(at)) + ANCHOR_WORDS - 1
    return list(map(_Run, at[firsts].tolist(), to[firsts].tolist(), lengths.tolist()))


def _heaviest_chain(runs: list[_Run]) -> list[_Run]:
    """The runs, given in one text's order, that are in the other's too and cover the most."""
    # The best chains so far: one that ends later is kept only if it is heavier.
    ends, weights, lasts = [-1], [0], [-1]
    previous = []
    for index, run in enumerate(runs):
        place = bisect_left(ends, run.new)
        weight = weights[place - 1] + run.length - ANCHOR_WORDS + 1
        previous.append(lasts[place - 1])
        beaten = slice(place, bisect_right(weights, weight))
        ends[beaten], weights[beaten], lasts[beaten] = [run.new], [weight], [index]
    chain, index = [], lasts[-1]
    while index >= 0:
        chain.append(runs[index])
        index = previous[index]
    return chain[::-1]

"""The exact rule: in rank order, a document goes if it matches one that is already kept.

Pairs are found by prefix filtering. With every set ordered rarest shingle first, a matching pair's
first common shingle lies in the short prefix of the smaller set and the long prefix of the larger.
Templates put their common shingles last, so they meet in neither, and only kept documents are
indexed, so a flood of copies meets one entry.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from corpus_assets.dedup.buckets import agreement
from corpus_assets.dedup.fingerprints import Sketches
from corpus_assets.text.buffers import Hashes, Offsets, inlined, kernel
from corpus_assets.text.machine import bit_count
from corpus_assets.text.shingles import ShingleSets

Allocate = Callable[[int, Any], npt.NDArray[Any]]
"""Returns that many zeros of a type."""

# Shingles that share a counter only look more common: any fixed order keeps the result exact.
_MOST_COUNTER_BITS = 26
_RARITY_CLASSES = 130
_NEXT, _TURN, _REMAINING, _TAG = range(4)
# Bounds give way by this much, so that rounding never rejects a pair exactly at the threshold.
_SLACK = 1e-6


class Joined(NamedTuple):
    """For each set, indexes of other sets, or -1."""

    match: Offsets
    """The best-ranked kept set that it matches."""
    jaccard: npt.NDArray[np.float64]


@kernel
def _classify(shingles: Hashes, shift: Any, counters: Any) -> None:
    """Leave each shingle's class in its counter: 0 if it stands once, else 4 × log2(count)."""
    for shingle in shingles:
        counters[shingle >> shift] += 1
    for at in range(len(counters)):
        counters[at] = int(4 * math.log2(counters[at])) if counters[at] > 1 else 0


@inlined
def _prefix_length(size: Any, share: float) -> Any:
    """How many shingles hold one of any `share` of the set."""
    return min(size, size - math.ceil(share * size - _SLACK) + 1)


@kernel
def _rarest_first(shingles: Hashes, shift: Any, classes: Any, starts: Offsets, out: Hashes) -> int:
    """Order a set by class, then by hash, and return how many shingles no other set has."""
    starts[:] = 0
    for shingle in shingles:
        starts[classes[shingle >> shift] + 1] += 1
    unshared = starts[1]
    for kind in range(1, len(starts)):
        starts[kind] += starts[kind - 1]
    for shingle in shingles:
        kind = classes[shingle >> shift]
        out[starts[kind]] = shingle
        starts[kind] += 1
    return unshared


@kernel
def _parities(shingles: Hashes, offsets: Offsets) -> Hashes:
    """For each set, whether it has an odd number of shingles in each of 512 bins."""
    bits = np.zeros((len(offsets) - 1, 8), np.uint64)
    for row in range(len(bits)):
        for shingle in shingles[offsets[row] : offsets[row + 1]]:
            bit = np.uint64(1) << (shingle & np.uint64(63))
            bits[row, shingle >> np.uint64(6) & np.uint64(7)] ^= bit
    return bits


@inlined
def _least_difference(parities: Hashes, one: Any, other: Any) -> Any:
    """Each bin whose parity differs holds a shingle that only one of the two sets has."""
    differing = 0
    for word in range(8):
        differing += bit_count(parities[one, word] ^ parities[other, word])
    return differing


@kernel
def jaccard(one: Hashes, other: Hashes, least_common: int) -> float:
    """The index of two sorted sets, or 0 as soon as they can't have `least_common` in common."""
    i, j, common = 0, 0, 0
    while i < len(one) and j < len(other):
        if common + min(len(one) - i, len(other) - j) < least_common:
            return 0.0
        a, b = one[np.uint64(i)], other[np.uint64(j)]
        common += a == b
        i += a <= b
        j += b <= a
    return common / (len(one) + len(other) - common)


@kernel
def _keep_first(
    shingles: Hashes,
    offsets: Offsets,
    order: Offsets,
    sketches: Sketches,
    least_agreement: int,
    threshold: float,
    shift: Any,
    classes: Any,
    heads: Any,
    postings: Any,
) -> tuple[Offsets, npt.NDArray[np.float64]]:
    match = np.full(len(order), -1)
    scores, tried_by = np.zeros(len(order)), np.full(len(order), -1)
    sizes = offsets[1:] - offsets[:-1]
    ordered, starts = np.empty(sizes.max(), np.uint64), np.empty(_RARITY_CLASSES, np.int64)
    overlap_share, head_mask = threshold / (1 + threshold), np.uint64(len(heads) - 1)
    parities, posted = _parities(shingles, offsets), 0
    for turn in range(len(order)):
        this = order[turn]
        own, size = shingles[offsets[this] : offsets[this + 1]], sizes[this]
        unshared = _rarest_first(own, shift, classes, starts, ordered)
        short, long = _prefix_length(size, 2 * overlap_share), _prefix_length(size, threshold)
        best_turn = turn
        for place in range(unshared, long):
            shingle = ordered[place]
            # List 0 has the kept sets' short prefixes, list 1 the rest of their long ones.
            for tier in range(2 if place < short else 1):
                entry = heads[shingle & head_mask, tier]
                while entry:
                    posting, entry = entry, postings[entry, _NEXT]
                    earlier = int(postings[posting, _TURN])
                    if postings[posting, _TAG] != np.uint32(shingle >> np.uint64(32)):
                        continue
                    if earlier >= best_turn or tried_by[earlier] == turn:
                        continue
                    kept = order[earlier]
                    needed = math.ceil(overlap_share * (size + sizes[kept]) - _SLACK)
                    if min(size - place, np.int64(postings[posting, _REMAINING])) < needed:
                        continue
                    tried_by[earlier] = turn
                    if _least_difference(parities, this, kept) > size + sizes[kept] - 2 * needed:
                        continue
                    if agreement(sketches, this, kept) < least_agreement:
                        continue
                    score = jaccard(own, shingles[offsets[kept] : offsets[kept + 1]], needed)
                    if score >= threshold:
                        best_turn, match[this], scores[this] = earlier, kept, score
        if best_turn == turn:
            for place in range(unshared, long):
                shingle, tier = ordered[place], int(place >= short)
                posted += 1
                postings[posted, _NEXT] = heads[shingle & head_mask, tier]
                postings[posted, _TURN], postings[posted, _REMAINING] = turn, size - place
                postings[posted, _TAG] = np.uint32(shingle >> np.uint64(32))
                heads[shingle & head_mask, tier] = posted
    return match, scores


def keep_first(
    sets: ShingleSets,
    order: Offsets,
    sketches: Sketches,
    least_agreement: int,
    threshold: float,
    allocate: Allocate = np.zeros,
) -> Joined:
    """Take the sets, none of them empty, in `order`."""
    counter_bits = min(_MOST_COUNTER_BITS, len(sets.hashes).bit_length())
    shift, classes = np.uint64(64 - counter_bits), np.zeros(1 << counter_bits, np.uint32)
    _classify(sets.hashes, shift, classes)
    most_posted = int(len(sets.hashes) * (1 - threshold)) + 2 * len(order) + 1
    entry_type = np.uint32 if most_posted < 1 << 32 else np.int64
    heads = allocate(1 << most_posted.bit_length(), entry_type).reshape(-1, 2)
    postings = allocate(4 * most_posted, entry_type).reshape(-1, 4)
    arguments: Any = (order, sketches, least_agreement, threshold, shift, classes, heads, postings)
    return Joined(*_keep_first(sets.hashes, sets.offsets, *arguments))

"""The exact rule: in rank order, a document goes if it matches one that is already kept.

Pairs are found by prefix filtering. With every set ordered rarest shingle first, a matching pair's
first common shingle lies in the short prefix of the smaller set and the long prefix of the larger.
Templates put their common shingles last, so they meet in neither, and only kept documents are
indexed, so a flood of copies meets one entry.

Pages that crowd the threshold do meet, many times over. When the lists prove that long, the set is
compared with every kept one instead, by a short summary that bounds their difference.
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
_NEXT, _NUMBER, _REMAINING, _TAG = range(4)
# Bounds give way by this much, so that rounding never rejects a pair exactly at the threshold.
_SLACK = 1e-6
_BLOCK_WORDS = 8
# A step is following one posting, which takes about as long as either of these.
_BLOCKS_SCANNED_IN_A_STEP = 8
_SHINGLES_VERIFIED_IN_A_STEP = 4


class _Rule(NamedTuple):
    threshold: float
    sketches: Sketches
    least_agreement: int


class _Kept(NamedTuple):
    """By number, in the order of keeping. The set at hand takes the next number for now."""

    sets: Offsets
    parities: Hashes
    """Of the shingles that other sets have too."""
    leeways: npt.NDArray[np.float64]
    """A set's share of the shingles in which a match may differ, less those that it alone has."""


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
def _write_parities(shingles: Hashes, parities: Hashes) -> None:
    """A bit for each bin of hashes: whether the set has an odd number there."""
    parities[:] = 0
    last = np.uint64(len(parities) - 1)
    for shingle in shingles:
        parities[shingle >> np.uint64(6) & last] ^= np.uint64(1) << (shingle & np.uint64(63))


@inlined
def _may_match(kept: _Kept, one: Any, other: Any) -> Any:
    """Each bin whose parity differs holds a shingle that only one of the two sets has."""
    parities, one, other, differing = kept.parities, np.uint64(one), np.uint64(other), 0
    for block in range(parities.shape[1]):
        for word in range(_BLOCK_WORDS):
            differing += bit_count(parities[one, block, word] ^ parities[other, block, word])
    return differing <= kept.leeways[one] + kept.leeways[other]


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


@inlined
def _least_common(one_size: Any, other_size: Any, threshold: float) -> int:
    return math.ceil(threshold / (1 + threshold) * (one_size + other_size) - _SLACK)


@kernel
def _verified(sets: ShingleSets, one: int, other: int, rule: _Rule) -> float:
    """Two sets' Jaccard index if they match, and else 0."""
    if agreement(rule.sketches, one, other) < rule.least_agreement:
        return 0.0
    ones = sets.hashes[sets.offsets[one] : sets.offsets[one + 1]]
    others = sets.hashes[sets.offsets[other] : sets.offsets[other + 1]]
    score = jaccard(ones, others, _least_common(len(ones), len(others), rule.threshold))
    return score if score >= rule.threshold else 0.0


@kernel
def _first_match(
    sets: ShingleSets, kept: _Kept, own: int, end: int, rule: _Rule
) -> tuple[int, float]:
    """The number of the first kept set before `end` that matches, and their index; or 0 twice."""
    for earlier in range(end):
        if _may_match(kept, own, earlier):
            score = _verified(sets, kept.sets[own], kept.sets[earlier], rule)
            if score:
                return earlier, score
    return 0, 0.0


@kernel
def _keep_first(
    sets: ShingleSets,
    order: Offsets,
    rule: _Rule,
    shift: Any,
    classes: Any,
    heads: Any,
    postings: Any,
    parities: Hashes,
) -> tuple[Offsets, npt.NDArray[np.float64]]:
    shingles, offsets = sets
    threshold, count = rule.threshold, len(order)
    match, scores = np.full(count, -1), np.zeros(count)
    kept = _Kept(np.empty(count, np.int64), parities, np.empty(count))
    sizes, tried_by = np.empty(count, np.int64), np.full(count, -1)
    differing_share = (1 - threshold) / (1 + threshold)
    ordered = np.empty((offsets[1:] - offsets[:-1]).max(), np.uint64)
    starts, head_mask = np.empty(_RARITY_CLASSES, np.int64), np.uint64(len(heads) - 1)
    number = posted = 0
    for this in order:
        own = shingles[offsets[this] : offsets[this + 1]]
        unshared = _rarest_first(own, shift, classes, starts, ordered)
        kept.sets[number], sizes[number] = this, len(own)
        kept.leeways[number] = differing_share * len(own) - unshared + _SLACK
        _write_parities(ordered[unshared : len(own)], parities[number].reshape(-1))
        short = _prefix_length(len(own), 1 - differing_share)
        long = _prefix_length(len(own), threshold)
        best = number
        steps_left: int = number * parities.shape[1] // _BLOCKS_SCANNED_IN_A_STEP
        for place in range(unshared, long):
            shingle = ordered[place]
            # List 0 has the kept sets' short prefixes, list 1 the rest of their long ones.
            for tier in range(2 if place < short else 1):
                entry = heads[shingle & head_mask, tier]
                while entry and steps_left >= 0:
                    posting, entry, steps_left = entry, postings[entry, _NEXT], steps_left - 1
                    earlier = int(postings[posting, _NUMBER])
                    if postings[posting, _TAG] != np.uint32(shingle >> np.uint64(32)):
                        continue
                    if earlier >= best or tried_by[earlier] == this:
                        continue
                    needed = _least_common(len(own), sizes[earlier], threshold)
                    if min(len(own) - place, int(postings[posting, _REMAINING])) < needed:
                        continue
                    tried_by[earlier] = this
                    if not _may_match(kept, number, earlier):
                        continue
                    steps_left -= len(own) // _SHINGLES_VERIFIED_IN_A_STEP
                    score = _verified(sets, this, kept.sets[earlier], rule)
                    if score:
                        best, scores[this] = earlier, score
        if steps_left < 0:
            first, score = _first_match(sets, kept, number, best, rule)
            if score:
                best, scores[this] = first, score
        if best < number:
            match[this] = kept.sets[best]
            continue
        for place in range(unshared, long):
            shingle, tier = ordered[place], int(place >= short)
            posted += 1
            postings[posted, _NEXT] = heads[shingle & head_mask, tier]
            postings[posted, _NUMBER], postings[posted, _REMAINING] = number, len(own) - place
            postings[posted, _TAG] = np.uint32(shingle >> np.uint64(32))
            heads[shingle & head_mask, tier] = posted
        number += 1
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
    # With fewer bins than shingles, too many of two sets' differences would cancel out.
    bins = 1 << (2 * len(sets.hashes) // len(order)).bit_length()
    shape = (len(order), max(1, bins // (64 * _BLOCK_WORDS)), _BLOCK_WORDS)
    parities = allocate(math.prod(shape), np.uint64).reshape(shape)
    rule = _Rule(float(threshold), sketches, least_agreement)
    return Joined(*_keep_first(sets, order, rule, shift, classes, heads, postings, parities))

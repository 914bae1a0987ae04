"""Kernels that find documents with equal keys, and link those that may match."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from corpus_assets.dedup.fingerprints import Sketches
from corpus_assets.text.buffers import Hashes, inlined, kernel
from corpus_assets.text.words import mix

Numbers = npt.NDArray[np.uint32]

# In a larger bucket, comparing all pairs of sketches costs more than verifying all its members.
LARGEST_COMPARED_BUCKET = 512
# With the bands' own, the chance of missing a pair at the threshold stays near one in 10^10.
_MOST_MISSED_BY_SKETCHES = 5e-11


class Buckets(NamedTuple):
    """Bucket i has the documents members[offsets[i]:offsets[i + 1]], two or more."""

    members: Numbers
    offsets: Numbers


@cache
def least_agreement(threshold: float, permutations: int) -> int:
    """How many MinHash values a matching pair is all but certain to share: a binomial tail."""
    if threshold == 1:
        return permutations
    missed = 0.0
    for shared in range(permutations):
        missed += math.exp(
            math.log(math.comb(permutations, shared))
            + shared * math.log(threshold)
            + (permutations - shared) * math.log1p(-threshold)
        )
        if missed > _MOST_MISSED_BY_SKETCHES:
            return shared
    return permutations


@kernel
def pack_keys(values: Any, first: int, eligible: Any, number_bits: int, packed: Hashes) -> int:
    """For each eligible row, write a hash of its values above its document's number.

    Sorting these in place groups the documents with no second array. The hash is short, so a few
    unequal rows meet; verification parts them.
    """
    count = 0
    for row in range(len(values)):
        if eligible[first + row]:
            key = np.uint64(0)
            for column in range(values.shape[1]):
                key = (key ^ np.uint64(values[row, column])) * np.uint64(0x9E3779B97F4A7C15)
            key = mix(key) >> np.uint64(number_bits) << np.uint64(number_bits)
            packed[count] = key | np.uint64(first + row)
            count += 1
    return count


@kernel
def runs_of(packed: Hashes, number_bits: int) -> tuple[Numbers, Numbers]:
    """The runs of two or more equal hashes in sorted keys."""
    shift = np.uint64(number_bits)
    members, offsets = np.empty(len(packed), np.uint32), np.empty(len(packed) // 2 + 1, np.uint32)
    offsets[0] = 0
    count, buckets, start = 0, 0, 0
    for end in range(1, len(packed) + 1):
        if end == len(packed) or packed[end] >> shift != packed[start] >> shift:
            if end - start > 1:
                for at in range(start, end):
                    members[count] = packed[at] - (packed[at] >> shift << shift)
                    count += 1
                buckets += 1
                offsets[buckets] = count
            start = end
    return members[:count], offsets[: buckets + 1]


@inlined
def agreement(sketches: Sketches, one: Any, other: Any) -> Any:
    """The number of places in which two documents' sketches are equal."""
    equal = np.int16(0)
    for place in range(sketches.shape[1]):
        equal = np.int16(equal + np.int16(sketches[one, place] == sketches[other, place]))
    return equal


@inlined
def _root(parents: Numbers, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inlined
def _unite(parents: Numbers, one: Any, other: Any) -> None:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel
def link_buckets(
    members: Numbers, offsets: Numbers, sketches: Sketches, least: int, parents: Numbers
) -> None:
    """Unite the pairs of a bucket whose sketches agree enough, and the whole of a large bucket.

    `sketches` has a row for each member of a bucket that is not large.
    """
    row = 0
    for bucket in range(len(offsets) - 1):
        inside = members[offsets[bucket] : offsets[bucket + 1]]
        if len(inside) > LARGEST_COMPARED_BUCKET:
            for member in inside:
                _unite(parents, inside[0], member)
            continue
        for later in range(1, len(inside)):
            for earlier in range(later):
                if agreement(sketches, row + earlier, row + later) >= least:
                    _unite(parents, inside[earlier], inside[later])
        row += len(inside)


@kernel
def link_pairs(ones: Numbers, others: Numbers, parents: Numbers) -> None:
    for pair in range(len(ones)):
        _unite(parents, ones[pair], others[pair])


@kernel
def flatten(parents: Numbers) -> None:
    """Point every node at its root. A parent is always the lower number, so one pass does it."""
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]

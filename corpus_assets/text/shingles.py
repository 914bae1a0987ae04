"""Shingles: 64-bit hashes of runs of consecutive words."""

from typing import Any, NamedTuple

import numpy as np

from corpus_assets.text.buffers import Hashes, Offsets, inlined, kernel
from corpus_assets.text.words import Words, mix

_BASE = np.uint64(0xD1342543DE82EF95)


class ShingleSets(NamedTuple):
    """Text i has the distinct shingles hashes[offsets[i]:offsets[i + 1]], in ascending order."""

    hashes: Hashes
    offsets: Offsets


@kernel
def hash_shingles(words: Hashes, size: int, shingles: Hashes) -> int:
    """Write the hash of each run of `size` words to `shingles`, and return how many there are."""
    count = max(0, len(words) - size + 1)
    # A pass for each place in the shingle, because those loops vectorize.
    for start in range(count):
        shingles[start] = words[start]
    for place in range(1, size):
        later = words[place:]
        for start in range(count):
            shingles[start] = shingles[start] * _BASE + later[start]
    for start in range(count):
        shingles[start] = mix(shingles[start])
    return count


@inlined
def bits_for(count: Any) -> int:
    """The exponent of the first power of two, from 2 on, that is at least `count`."""
    bits = 1
    while 1 << bits < count:
        bits += 1
    return bits


@kernel
def _sort_distinct(values: Hashes, starts: Offsets, spread: Hashes, result: Hashes) -> int:
    """Sort and drop repeats in linear time, as the values are uniform hashes."""
    bits = bits_for(len(values))
    shift = np.uint64(64 - bits)
    starts[: (1 << bits) + 1] = 0
    for value in values:
        starts[(value >> shift) + np.uint64(1)] += 1
    for bucket in range(1 << bits):
        starts[bucket + 1] += starts[bucket]
    for value in values:
        spread[starts[value >> shift]] = value
        starts[value >> shift] += 1
    count = 0
    for value in spread[: len(values)]:
        place = count
        while place and result[place - 1] > value:
            place -= 1
        if place == 0 or result[place - 1] != value:
            for later in range(count, place, -1):
                result[later] = result[later - 1]
            result[place] = value
            count += 1
    return count


@kernel
def _shingle_sets(words: Hashes, offsets: Offsets, size: int, most: int) -> tuple[Hashes, Offsets]:
    shingles, spread = np.empty(most, np.uint64), np.empty(most, np.uint64)
    starts = np.empty((1 << bits_for(most)) + 1, np.int64)
    sets, ends = np.empty(len(words), np.uint64), np.zeros(len(offsets), np.int64)
    for text in range(len(offsets) - 1):
        count = hash_shingles(words[offsets[text] : offsets[text + 1]], size, shingles)
        distinct = _sort_distinct(shingles[:count], starts, spread, sets[ends[text] :])
        ends[text + 1] = ends[text] + distinct
    return sets[: ends[-1]], ends


def most_words(words: Words) -> int:
    return int(np.diff(words.offsets).max(initial=0))


def shingle_sets(words: Words, size: int) -> ShingleSets:
    return ShingleSets(*_shingle_sets(*words, size, most_words(words)))

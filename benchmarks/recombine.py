"""New documents from real text, in any quantity.

A document is a chain of runs of 3 to 12 real words. Each run goes on from another place where
the last run's last word occurs, so neighbouring words are real neighbours while no passage is
long. Some runs start with a coined word, so the vocabulary never stops growing. A document
depends only on the seed and its number, so a duplicate can copy any earlier one.
"""

import math
import random
from typing import Any, NamedTuple

import numba
import numpy as np
import polars as pl
import pyarrow as pa

ORIGINAL, EXACT, NORMALIZED, NEAR = range(4)
_LEAST_SIMILARITY = 0.7
_SHORTEST_RUN, _LONGEST_RUN = 3, 12
_COINED_SHARE_OF_RUNS = 0.08
_RUNS_PER_SNIPPET = 300
_KEYS = 1 << 23
_LONGEST_WORD = 200
# Room for the last word, and the stem or snippet before it, past a document's length.
_OVERRUN = 3 * _LONGEST_WORD

_compiled = numba.njit(cache=True, nogil=True)


class Pool(NamedTuple):
    """Word i, with the whitespace after it, is data[starts[i]:starts[i + 1]]."""

    data: Any
    starts: Any
    keys: Any
    """A short hash of each word."""
    places: Any
    """The words with key k are places[first_place[k]:first_place[k + 1]]."""
    first_place: Any
    snippets: Any
    snippet_starts: Any


class Mix(NamedTuple):
    """Lengths are log-normal. Of the duplicates, a quarter are exact and an eighth normalized."""

    mean_bytes: float
    sigma: float
    duplicates: float
    seed: int


def pool_of(texts: pl.Series) -> Pool:
    data = np.frombuffer(texts.str.join("\n\n").item().encode(), np.uint8)
    starts, keys = _split(data)
    if len(keys) <= 2 * _LONGEST_RUN:
        raise ValueError("Too few words to recombine.")
    snippets = _snippets()
    ends = np.cumsum([0, *map(len, snippets)])
    return Pool(data, starts, keys, *_index(keys), np.frombuffer(b"".join(snippets), "u1"), ends)


def documents(pool: Pool, mix: Mix, first: int, count: int) -> tuple[pl.Series, Any, Any]:
    """The texts with these numbers, the kind of each, and the number of its original."""
    mix = Mix(float(mix.mean_bytes), float(mix.sigma), float(mix.duplicates), mix.seed)
    data, offsets, kinds, originals = _documents(pool, mix, first, count)
    texts = pa.LargeStringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(data))
    return pl.Series("text", texts), kinds, originals


def _snippets() -> list[bytes]:
    """Made-up addresses, and what HTML extraction leaves behind."""
    rng, snippets = random.Random(0), []
    for number in range(1000):
        account = f"{rng.randrange(10**23):023}"
        snippets += [
            f"contact{number}@mail{rng.randrange(99)}.example.org ",
            rng.choice(
                [
                    f"203.0.113.{rng.randrange(256)} ",
                    f"2001:db8:{rng.randrange(65536):x}::{number} ",
                    f"GR{98 - int(account + '162700') % 97:02}{account} ",
                ]
            ),
            rng.choice(["<br> ", "</p>\n<p>", '<div class="post"> ', "&amp; ", "&nbsp;"]),
            f'<a href="https://example.org/{number}">{number}</a> ',
        ]
    return [snippet.encode() for snippet in snippets]


@_compiled
def _split(data: Any) -> tuple[Any, Any]:
    """Cut before each word, and inside one that is too long."""
    starts, keys = np.zeros(len(data) // 2 + 2, np.int64), np.zeros(len(data) // 2 + 2, np.int32)
    count, key = 0, 0
    for at in range(len(data)):
        begins = at > 0 and data[at] > 32 and data[at - 1] <= 32
        if begins or (at - starts[count] >= _LONGEST_WORD and data[at] & 0xC0 != 0x80):
            keys[count], key = key, 0
            count += 1
            starts[count] = at
        key = (key * 1000003 + data[at]) % _KEYS
    return starts[: count + 1], keys[:count]


@_compiled
def _index(keys: Any) -> tuple[Any, Any]:
    first_place = np.zeros(_KEYS + 2, np.int32)
    for key in keys:
        first_place[key + 2] += 1
    for key in range(_KEYS + 1):
        first_place[key + 1] += first_place[key]
    places = np.empty(len(keys), np.int32)
    for word, key in enumerate(keys):
        places[first_place[key + 1]] = word
        first_place[key + 1] += 1
    return places, first_place


@_compiled
def _draw(seed: int, number: int, draw: int) -> float:
    """One of a document's uniform numbers in [0, 1): SplitMix64's finalizer on a counter."""
    value = np.uint64(seed) * np.uint64(0xD1342543DE82EF95) + np.uint64(draw)
    value += np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((value ^ (value >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@_compiled
def _kind(mix: Mix, number: int) -> int:
    drawn = _draw(mix.seed, number, 0)
    if number == 0 or drawn >= mix.duplicates:
        return ORIGINAL
    share = drawn / mix.duplicates
    return EXACT if share < 0.25 else NORMALIZED if share < 0.375 else NEAR


@_compiled
def _length(mix: Mix, number: int) -> int:
    radius = math.sqrt(-2 * math.log(1 - _draw(mix.seed, number, 1)))
    normal = radius * math.cos(2 * math.pi * _draw(mix.seed, number, 2))
    return int(mix.mean_bytes * math.exp(mix.sigma * normal - mix.sigma**2 / 2)) + 1


@_compiled
def _copy(source: Any, start: int, end: int, out: Any, at: int) -> int:
    piece, target = source[start:end], out[at:]
    for offset in range(len(piece)):
        target[offset] = piece[offset]
    return at + len(piece)


@_compiled
def _write_original(pool: Pool, mix: Mix, number: int, out: Any, at: int) -> int:
    data, starts, keys, places, first_place, snippets, snippet_starts = pool
    seed, usable, end = mix.seed, len(keys) - _LONGEST_RUN, at + _length(mix, number)
    word, draw = int(_draw(seed, number, 3) * usable), 4
    while at < end:
        extra, which = _draw(seed, number, draw), _draw(seed, number, draw + 1)
        if extra < 1 / _RUNS_PER_SNIPPET:
            snippet = int(which * (len(snippet_starts) - 1))
            at = _copy(snippets, snippet_starts[snippet], snippet_starts[snippet + 1], out, at)
        elif extra > 1 - _COINED_SHARE_OF_RUNS:
            stem = int(which * usable)
            middle = (starts[stem] + starts[stem + 1]) // 2
            while data[middle] & 0xC0 == 0x80:
                middle -= 1
            at = _copy(data, starts[stem], middle, out, at)
        spread = _LONGEST_RUN - _SHORTEST_RUN + 1
        after = word + _SHORTEST_RUN + int(_draw(seed, number, draw + 2) * spread)
        while after > word + 1 and at + starts[after - 1] - starts[word] >= end:
            after -= 1
        at = _copy(data, starts[word], starts[after], out, at)
        low, high = first_place[keys[after - 1]], first_place[keys[after - 1] + 1]
        word = (places[low + int(_draw(seed, number, draw + 3) * (high - low))] + 1) % usable
        draw += 4
    return at


@_compiled
def _replace_words(mix: Mix, number: int, text: Any) -> None:
    """Overwrite words with digits, aiming at a Jaccard index of 5-word shingles from 0.7 to 1."""
    similarity = _LEAST_SIMILARITY + (1 - _LEAST_SIMILARITY) * _draw(mix.seed, number, 1)
    rate, replacing = 1 - (2 * similarity / (1 + similarity)) ** 0.2, False
    for at in range(len(text)):
        if text[at] <= 32:
            replacing = _draw(mix.seed, number, at + 2) < rate
        elif replacing:
            text[at] = 48 + int(_draw(mix.seed, number, at + 2) * 10)


@_compiled
def _documents(pool: Pool, mix: Mix, first: int, count: int) -> tuple[Any, Any, Any, Any]:
    kinds, originals = np.empty(count, np.int8), np.arange(first, first + count)
    room = 0
    for row in range(count):
        kinds[row] = _kind(mix, first + row)
        while _kind(mix, originals[row]) != ORIGINAL:
            attempt = originals[row]
            originals[row] = int(_draw(mix.seed + 1, first + row, attempt) * attempt)
        room += _length(mix, originals[row]) + _OVERRUN
    out, offsets = np.empty(room, np.uint8), np.zeros(count + 1, np.int64)
    for row in range(count):
        at = _write_original(pool, mix, originals[row], out, offsets[row])
        if kinds[row] == NORMALIZED:
            out[at] = ord("!")
            at += 1
        elif kinds[row] == NEAR:
            _replace_words(mix, first + row, out[offsets[row] : at])
        offsets[row + 1] = at
    return out[: offsets[count]], offsets, kinds, originals

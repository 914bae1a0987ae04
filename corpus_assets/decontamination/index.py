"""The runs of words that give a benchmark item away, and the search for them in texts.

A run is `longest` consecutive words of an item, or the whole of a shorter item.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from corpus_assets.text.buffers import Hashes, Offsets, inlined, kernel
from corpus_assets.text.shingles import ShingleSets, hash_shingles, shingle_sets
from corpus_assets.text.words import Words

# A filter then passes under 1% of what it doesn't hold. That costs time, never a wrong match.
_HASHES_IN_FILTER_CELL = 4
# Few enough for their shingles to stay in the processor's first cache.
_STARTS_AT_ONCE = 1024


class Index(NamedTuple):
    """Every array is of 64-bit unsigned integers, so that one file holds them end to end."""

    lengths: Hashes
    """The lengths that runs have, in words, longest first."""
    openings: Hashes
    """A Bloom filter of the items' shingles of the shortest length. One starts every run."""
    likely: Hashes
    """A Bloom filter of the runs."""
    runs: Hashes
    """In ascending order."""
    items: Hashes
    """The item that has each. A run that several have is there once for each, in their order."""

    def items_with(self, place: int) -> Hashes:
        """Every item that has the run at this first place of it."""
        return self.items[place : self.runs.searchsorted(self.runs[place], "right")]


@dataclass(frozen=True)
class IndexFile:
    path: Path
    sizes: tuple[int, ...]

    def open(self) -> Index:
        """Mapped, so that a machine's workers share one copy."""
        values = np.asarray(np.memmap(self.path, np.uint64, "r"))
        return Index(*np.split(values, np.cumsum(self.sizes[:-1])))


def build_index(words: Words, longest: int, shortest: int) -> Index:
    counts = np.diff(words.offsets)
    run_lengths = np.where(counts >= shortest, np.minimum(counts, longest), 0)
    lengths = np.setdiff1d(run_lengths, [0])[::-1]
    hashes, owners = [np.empty(0, np.uint64)], [np.empty(0, np.uint32)]
    for length in lengths.tolist():
        chosen = run_lengths == length
        sets = _shingles_of(words, chosen, length)
        hashes.append(sets.hashes)
        owners.append(np.repeat(np.flatnonzero(chosen).astype(np.uint32), np.diff(sets.offsets)))
    runs = np.concatenate(hashes)
    order = np.argsort(runs)
    runs, items = runs[order], np.concatenate(owners)[order]
    # Few runs are shared, so this is far faster than a stable sort of them all.
    repeats = np.flatnonzero(runs[1:] == runs[:-1])
    shared = np.union1d(repeats, repeats + 1)
    items[shared] = items[shared][np.lexsort((items[shared], runs[shared]))]
    openings = _shingles_of(words, run_lengths > 0, int(lengths.min(initial=longest))).hashes
    arrays = lengths, _filter(openings), _filter(runs), runs, items
    return Index(*(array.astype(np.uint64, copy=False) for array in arrays))


def _shingles_of(words: Words, chosen: Any, size: int) -> ShingleSets:
    counts = np.diff(words.offsets)
    offsets = np.concatenate([np.zeros(1, np.int64), np.cumsum(counts[chosen])])
    return shingle_sets(Words(words.hashes[np.repeat(chosen, counts)], offsets), size)


@inlined
def _cell_and_bits(cells: Hashes, value: Any) -> tuple[Any, Any]:
    """A hash sets three bits of one cell, so that a look-up reads memory once."""
    one, low = np.uint64(1), np.uint64(63)
    bits = one << (value & low) | one << (value >> np.uint64(6) & low)
    bits |= one << (value >> np.uint64(12) & low)
    return (value >> np.uint64(32)) * np.uint64(len(cells)) >> np.uint64(32), bits


@inlined
def _may_hold(cells: Hashes, value: Any) -> Any:
    cell, bits = _cell_and_bits(cells, value)
    return cells[cell] & bits == bits


@kernel
def _filter(values: Hashes) -> Hashes:
    cells = np.zeros(len(values) // _HASHES_IN_FILTER_CELL + 1, np.uint64)
    for value in values:
        cell, bits = _cell_and_bits(cells, value)
        cells[cell] |= bits
    return cells


@kernel
def _run_at_start(words: Hashes, lengths: Hashes, likely: Hashes, runs: Hashes, out: Hashes) -> int:
    """The longest run that the words begin with, or -1."""
    for unsigned in lengths:
        length = np.int64(unsigned)
        if hash_shingles(words[:length], int(length), out) and _may_hold(likely, out[0]):
            low, high = 0, len(runs) - 1
            while low < high:
                middle = (low + high) // 2
                if runs[middle] < out[0]:
                    low = middle + 1
                else:
                    high = middle
            if runs[low] == out[0]:
                return low
    return -1


@kernel
def _first_runs(
    words: Hashes, offsets: Offsets, lengths: Hashes, openings: Hashes, likely: Hashes, runs: Hashes
) -> Offsets:
    found = np.empty(len(offsets) - 1, np.int64)
    size = int(np.int64(lengths[-1]))
    shingles, spare = np.empty(_STARTS_AT_ONCE, np.uint64), np.empty(1, np.uint64)
    passing = np.empty(_STARTS_AT_ONCE, np.int64)
    for text in range(len(found)):
        at, end, run = offsets[text], offsets[text + 1], -1
        while at < end and run < 0:
            block = words[at : min(end, at + _STARTS_AT_ONCE + size - 1)]
            # With no branch in this loop, its reads of memory overlap.
            count = 0
            for start in range(hash_shingles(block, size, shingles)):
                passing[count] = at + start
                count += _may_hold(openings, shingles[start])
            for place in range(count):
                run = _run_at_start(words[passing[place] : end], lengths, likely, runs, spare)
                if run >= 0:
                    break
            at += _STARTS_AT_ONCE
        found[text] = run
    return found


def first_runs(words: Words, index: Index) -> Offsets:
    """For each text, the first place in `index.runs` of the earliest run that it holds, or -1."""
    if not len(index.runs):
        return np.full(len(words.offsets) - 1, -1)
    return _first_runs(*words, index.lengths, index.openings, index.likely, index.runs)

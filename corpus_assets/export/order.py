"""The shuffled order of the documents, and where it is cut into shards.

Each document draws a key, and the export holds the documents by ascending key. A run is one file
of the release, sorted by key, so a shard is the merge of one stretch of every run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
import xxhash

from corpus_assets.release.token_counts import COUNT_TYPE
from corpus_assets.sources.ids import ID
from corpus_assets.text.buffers import Hashes, Offsets
from corpus_assets.workspace.parts import Part, Slot

SPLITS = ("train", "validation")
# A key is its split's number, followed by this many random bits.
_KEY_BITS = 61
_DOCUMENTS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Run:
    """A file of keys, then each document's first token in the run and their total, then rows."""

    path: Path
    documents: int

    def _read(self, first: int, count: int) -> Offsets:
        return np.fromfile(self.path, np.int64, count, offset=8 * first)

    def keys(self, first: int, end: int) -> Offsets:
        return self._read(first, end - first)

    def offsets(self, first: int, end: int) -> Offsets:
        return self._read(self.documents + first, end - first + 1)

    def rows(self) -> Offsets:
        """Where each document stands in the release's file."""
        return self._read(2 * self.documents + 1, self.documents)


class Stretch(NamedTuple):
    """Of run i, the documents from firsts[i] up to ends[i]."""

    firsts: Offsets
    ends: Offsets

    def spans(self) -> Iterator[tuple[int, int, int]]:
        """The number of each run that it takes anything from, with its first and end."""
        for run in np.flatnonzero(self.ends > self.firsts).tolist():
            yield run, int(self.firsts[run]), int(self.ends[run])


class Shard(NamedTuple):
    name: str
    split: str
    stretch: Stretch
    tokens: int


def _draws(ids: list[str], purpose: str) -> Hashes:
    seed, hash_of = xxhash.xxh3_64_intdigest(purpose.encode()), xxhash.xxh3_64_intdigest
    return np.array([hash_of(name.encode(), seed) for name in ids], np.uint64)


def shuffle_keys(source: str, ids: list[str], seed: int, validation: float) -> Offsets:
    """The split follows from source and id alone, and a larger share only adds to it."""
    held_out = _draws(ids, f"split {source}") < int(validation * 2**64)
    keys = _draws(ids, f"order {seed} {source}") >> np.uint64(64 - _KEY_BITS)
    return keys.astype(np.int64) | held_out.astype(np.int64) << _KEY_BITS


def write_run(
    slot: Slot, released: Path, counts: Path, source: str, seed: int, validation: float
) -> Part:
    ids = pq.ParquetFile(released).read([ID], use_threads=False)[ID].to_pylist()
    keys = shuffle_keys(source, ids, seed, validation)
    rows = np.argsort(keys, kind="stable")
    ends = np.cumsum(np.fromfile(counts, COUNT_TYPE)[rows], dtype=np.int64)
    return slot.write(np.concatenate([keys[rows], [0], ends, rows]).data, {"documents": len(ids)})


def merge(runs: Sequence[Run], stretch: Stretch) -> tuple[Offsets, Offsets]:
    """The lengths of a stretch's documents, run after run, and the indices that shuffle them."""
    spans = [(runs[run], first, end) for run, first, end in stretch.spans()]
    keys = np.concatenate([run.keys(first, end) for run, first, end in spans])
    lengths = np.concatenate([np.diff(run.offsets(first, end)) for run, first, end in spans])
    return lengths, np.argsort(keys, kind="stable")


def lay_out(runs: Sequence[Run], shard_tokens: int) -> Iterator[Shard]:
    """Fill each shard with as many whole documents as fit. A longer one is a shard by itself."""
    for number, split in enumerate(SPLITS):
        for place, (stretch, tokens) in enumerate(_cut(runs, _windows(runs, number), shard_tokens)):
            yield Shard(f"{split}-{place:05}", split, stretch, tokens)


def _windows(runs: Sequence[Run], split: int) -> list[Stretch]:
    """A split in equal ranges of keys, each with few enough documents to sort in memory."""
    count = sum(run.documents for run in runs) // _DOCUMENTS_AT_ONCE + 1
    edges = [((split * count + edge) << _KEY_BITS) // count for edge in range(count + 1)]
    places = np.array([np.searchsorted(run.keys(0, run.documents), edges) for run in runs]).T
    return [Stretch(firsts, ends) for firsts, ends in pairwise(places) if (ends > firsts).any()]


def _cut(runs: Sequence[Run], windows: list[Stretch], limit: int) -> Iterator[tuple[Stretch, int]]:
    if not windows:
        return
    firsts = ends = windows[0].firsts
    filled = 0
    for window in windows:
        lengths, order = merge(runs, window)
        owners = np.repeat(np.arange(len(runs)), window.ends - window.firsts)[order]
        offsets, at = np.append(0, np.cumsum(lengths[order])), 0
        while at < len(order):
            fitting = int(np.searchsorted(offsets, offsets[at] + limit - filled, "right")) - 1
            if fitting <= at and filled:
                yield Stretch(firsts, ends), filled
                firsts, filled = ends, 0
                continue
            until = max(fitting, at + 1)
            ends = ends + np.bincount(owners[at:until], minlength=len(runs))
            filled, at = filled + int(offsets[until] - offsets[at]), until
    yield Stretch(firsts, ends), filled

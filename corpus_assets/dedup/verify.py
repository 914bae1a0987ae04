"""Verifying the suspects on their shingles, in batches of whole components."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl

from corpus_assets.dedup.buckets import Numbers, least_agreement
from corpus_assets.dedup.candidates import Suspects
from corpus_assets.dedup.corpus import Corpus
from corpus_assets.dedup.fingerprints import Sketches
from corpus_assets.dedup.join import jaccard, keep_first
from corpus_assets.dedup.sketches import SketchFile
from corpus_assets.sources.documents import Positions, StoredChunk
from corpus_assets.stage import Step
from corpus_assets.text.buffers import Offsets
from corpus_assets.text.shingles import ShingleSets, shingle_sets
from corpus_assets.text.words import word_hashes
from corpus_assets.workers import Task

# Small batches keep the counters in the processor's cache; large corpora need fewer, larger ones.
SMALLEST_BATCH, LARGEST_BATCH = 1_000_000, 16_000_000
# A component too large for this is worked on in files, which the system pages as it must.
LARGEST_ARRAY_IN_MEMORY = 256_000_000
NEAR_MISSES_SHOWN = 5
_SEARCHED_FOR_NEAR_MISSES = 1000

PAIRS = {"number": pl.Int64, "kept": pl.Int64, "jaccard": pl.Float64}


class Stretch(NamedTuple):
    """Consecutive sets in a chunk's file of shingles."""

    path: Path
    start: int
    length: int


@dataclass(frozen=True)
class Batch:
    numbers: Positions
    sizes: Offsets
    ranks: Positions
    sketch_rows: Numbers
    stretches: list[Stretch]


def near_duplicates(
    step: Step, corpus: Corpus, suspects: Suspects, scratch: Path
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pairs that remove a document, and a few that fell just short."""
    details = corpus.ranked(suspects.numbers, "words")
    ranks, words = details["rank"].to_numpy(), details["words"].to_numpy().view(np.int64)
    batch_of = _batches(suspects.components, words)
    sizes, stretches = _spill(step, corpus, suspects.numbers, batch_of, scratch)
    by_batch = np.argsort(batch_of, kind="stable")
    members = np.split(by_batch, np.flatnonzero(np.diff(batch_of[by_batch])) + 1)
    batches = (
        Batch(
            suspects.numbers[inside],
            sizes[inside],
            ranks[inside],
            suspects.sketch_rows[inside],
            stretches[batch_of[inside[0]]],
        )
        for inside in members
        if len(inside)
    )
    how = (suspects.sketches, step.recipe.dedup.threshold, scratch)
    tasks = (Task(_join, (batch, *how), int(batch.sizes.sum())) for batch in batches)
    results = list(step.map(tasks, int(sizes.sum()), doing="verifying", unit="shingles"))
    matches, misses = (
        pl.concat([pl.DataFrame(schema=PAIRS), *(result[i] for result in results)]) for i in (0, 1)
    )
    return matches, misses.sort("jaccard", "number", descending=True).head(NEAR_MISSES_SHOWN)


def _batches(components: Numbers, words: Offsets) -> Offsets:
    """A batch number for each suspect, the same throughout a component."""
    weights = np.bincount(components, words).astype(np.int64)
    target = np.clip(words.sum() // 256, SMALLEST_BATCH, LARGEST_BATCH)
    return ((np.cumsum(weights) - weights) // target)[components]


def _spill(
    step: Step, corpus: Corpus, numbers: Positions, batch_of: Offsets, scratch: Path
) -> tuple[Offsets, dict[int, list[Stretch]]]:
    """Write each chunk's suspects' sets, batch by batch, so that a batch reads a chunk once."""
    jobs = [
        (
            chunk,
            scratch / f"{chunk.first}.shingles",
            part.start + np.argsort(batch_of[part], stable=True),
        )
        for chunk, part in corpus.holding(numbers)
    ]
    shingle = step.recipe.dedup.shingle
    tasks = (
        Task(_write_sets, (c.stored, numbers[inside] - c.first, shingle, path), c.stored.text_bytes)
        for c, path, inside in jobs
    )
    total = sum(chunk.stored.text_bytes for chunk, _, _ in jobs)
    sizes = np.zeros(len(numbers), np.int64)
    stretches: dict[int, list[Stretch]] = defaultdict(list)
    written = step.map(tasks, total, doing="shingles")
    for offsets, (_, path, inside) in zip(written, jobs, strict=True):
        sizes[inside] = np.diff(offsets)
        batches, firsts = np.unique(batch_of[inside], return_index=True)
        bounds = [*offsets[firsts].tolist(), int(offsets[-1])]
        for batch, start, end in zip(batches.tolist(), bounds, bounds[1:], strict=False):
            stretches[batch].append(Stretch(path, start, end - start))
    return sizes, stretches


def _write_sets(chunk: StoredChunk, rows: Positions, shingle: int, path: Path) -> Offsets:
    sets = shingle_sets(word_hashes(chunk.read(["text"])["text"].take(rows)), shingle)
    path.write_bytes(sets.hashes.data)
    return sets.offsets


def _join(
    batch: Batch, sketches: SketchFile, threshold: float, scratch: Path
) -> tuple[pl.DataFrame, pl.DataFrame]:
    def allocate(count: int, kind: Any) -> npt.NDArray[Any]:
        size = count * np.dtype(kind).itemsize
        if size <= LARGEST_ARRAY_IN_MEMORY:
            return np.zeros(count, kind)
        with tempfile.TemporaryFile(dir=scratch) as file:
            # Written out, so that a full disk is an error here and not a crash later.
            for start in range(0, size, 1 << 24):
                file.write(bytes(min(1 << 24, size - start)))
            file.flush()
            return np.asarray(np.memmap(file, kind, "r+", shape=count))

    offsets = np.concatenate([[0], np.cumsum(batch.sizes)])
    sets, filled = ShingleSets(allocate(int(offsets[-1]), np.uint64), offsets), 0
    for path, start, count in batch.stretches:
        sets.hashes[filled : filled + count] = np.fromfile(path, np.uint64, count, offset=8 * start)
        filled += count
    own = sketches.take(batch.sketch_rows)
    least = least_agreement(threshold, sketches.width)
    order = np.argsort(batch.ranks)
    joined = keep_first(sets, order, own, least, threshold, allocate)

    def pairs(ones: Positions, others: Positions, scores: Any) -> pl.DataFrame:
        return pl.DataFrame(
            [batch.numbers[ones], batch.numbers[others], scores], PAIRS, orient="col"
        )

    def set_of(index: int) -> Any:
        return sets.hashes[offsets[index] : offsets[index + 1]]

    removed = np.flatnonzero(joined.match >= 0)
    kept = order[joined.match[order] < 0][:_SEARCHED_FOR_NEAR_MISSES]
    better, worse = kept[_likest_pairs(own[kept], least)]
    scores = [jaccard(set_of(a), set_of(b), 0) for a, b in zip(worse, better, strict=True)]
    return (
        pairs(removed, joined.match[removed], joined.jaccard[removed]),
        pairs(worse, better, scores),
    )


def _likest_pairs(sketches: Sketches, least: int) -> Positions:
    """A few pairs of rows that agree most, as two rows of indexes, the lower index first.

    The join can't tell: its filters drop nearly every pair below the threshold unverified.
    """
    found = [np.empty(0, np.int64)]
    for first in range(0, min(48, sketches.shape[1]), 3):
        order = np.lexsort(sketches[:, first : first + 3].T)
        meet = (np.diff(sketches[order, first : first + 3], axis=0) == 0).all(axis=1)
        found.append((order[:-1] * len(order) + order[1:])[meet])
    pairs = np.array(np.divmod(np.unique(np.concatenate(found)), max(1, len(sketches))))
    agreeing = (sketches[pairs[0]] == sketches[pairs[1]]).sum(axis=1)
    best = np.argsort(-agreeing, stable=True)[: 4 * NEAR_MISSES_SHOWN]
    return pairs[:, best[agreeing[best] >= least]]

"""Finding the documents that may have a duplicate, a band at a time from disk."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from corpus_assets.dedup.buckets import (
    LARGEST_COMPARED_BUCKET,
    Buckets,
    Numbers,
    flatten,
    least_agreement,
    link_buckets,
    link_pairs,
    pack_keys,
    runs_of,
)
from corpus_assets.dedup.corpus import Corpus
from corpus_assets.dedup.fingerprints import FingerprintFile
from corpus_assets.dedup.sketches import SketchFile
from corpus_assets.sources.documents import Positions
from corpus_assets.stage import Step
from corpus_assets.text.buffers import batches
from corpus_assets.workers import Task

Mask = npt.NDArray[np.bool_]
Located = list[tuple[int, FingerprintFile]]

# Small corpora take several bands in a task, to spare the overhead of many tasks.
_KEYS_IN_TASK = 4_000_000
SKETCH_BYTES_AT_ONCE = 320_000_000


class Suspects(NamedTuple):
    """Documents that may match another, in ascending order. Matches stay within a component."""

    numbers: Positions
    components: Numbers
    sketch_rows: Numbers
    sketches: SketchFile


def possible_copies(step: Step, corpus: Corpus, usable: Mask, scratch: Path) -> Positions:
    """Every document whose identity another has too, and a few more, in ascending order."""
    np.save(scratch / "usable.npy", usable)
    task = Task(_same_identity, (_located(corpus), scratch / "usable.npy"), corpus.count)
    (members,) = step.map([task], corpus.count, doing="copies", unit="documents")
    return np.sort(members).astype(np.int64)


def suspects(step: Step, corpus: Corpus, eligible: Mask, scratch: Path) -> Suspects:
    dedup = step.recipe.dedup
    bands, band_rows = dedup.banding
    at_once = max(1, min(bands // 4, _KEYS_IN_TASK // max(1, corpus.count)))
    groups = [range(first, min(bands, first + at_once)) for first in range(0, bands, at_once)]

    def over_bands(doing: str, function: Any, *arguments: Any) -> Any:
        tasks = (
            Task(function, (group, scratch, *arguments), corpus.count, progress=len(group))
            for group in groups
        )
        return step.map(tasks, bands, doing=doing, unit="bands")

    np.save(scratch / "eligible.npy", eligible)
    in_bucket = np.zeros(corpus.count, np.bool_)
    for found in over_bands("buckets", _write_buckets, _located(corpus), dedup.shingle):
        in_bucket |= np.unpackbits(found, count=corpus.count).view(np.bool_)
    bucketed = np.flatnonzero(in_bucket)
    sketches = SketchFile(scratch / "sketches.bin", len(bucketed), bands * band_rows)
    parents = np.arange(len(bucketed), dtype=np.uint32)
    if len(bucketed):
        np.save(scratch / "sketch_rows.npy", np.cumsum(in_bucket, dtype=np.uint32) - np.uint32(1))
        with sketches.path.open("wb") as file:
            for piece in corpus.sketches(bucketed):
                file.write(piece.data)
        least = least_agreement(dedup.threshold, sketches.width)
        for ones, others in over_bands("pairs", _link, sketches, least):
            link_pairs(ones, others, parents)
        flatten(parents)
    is_linked = parents != np.arange(len(parents), dtype=np.uint32)
    is_linked[parents[is_linked]] = True
    linked = np.flatnonzero(is_linked)
    return Suspects(bucketed[linked], parents[linked], linked.astype(np.uint32), sketches)


def _located(corpus: Corpus) -> Located:
    return [(chunk.first, chunk.fingerprints) for chunk in corpus.chunks]


def _buckets(files: Located, eligible: Mask, values_of: Any) -> Buckets:
    number_bits = len(eligible).bit_length()
    packed, count = np.empty(np.count_nonzero(eligible), np.uint64), 0
    for first, file in files:
        count += pack_keys(values_of(file), first, eligible, number_bits, packed[count:])
    packed.sort()
    return Buckets(*runs_of(packed, number_bits))


def _same_identity(files: Located, usable: Path) -> Numbers:
    def identity(file: FingerprintFile) -> Any:
        return file.field("identity").view(np.uint16).reshape(-1, 4)

    return _buckets(files, np.load(usable), identity).members


def _write_buckets(bands: range, scratch: Path, files: Located, shingle: int) -> Any:
    """Store each band's buckets, and return a bit for each document that is in one."""
    eligible = np.load(scratch / "eligible.npy")
    for first, file in files:
        eligible[first : first + file.rows] &= file.field("words") >= shingle
    in_bucket = np.zeros(len(eligible), np.bool_)
    for band in bands:
        found = _buckets(files, eligible, lambda file, band=band: file.band(band))
        np.savez(scratch / f"band-{band}.npz", *found)
        in_bucket[found.members] = True
    return np.packbits(in_bucket)


def _link(bands: range, scratch: Path, sketches: SketchFile, least: int) -> tuple[Numbers, Numbers]:
    """Pairs of sketch rows that span the components of these bands."""
    sketch_rows = np.load(scratch / "sketch_rows.npy", mmap_mode="r")
    parents = np.arange(sketches.rows, dtype=np.uint32)
    for band in bands:
        with np.load(scratch / f"band-{band}.npz") as stored:
            members, offsets = stored.values()
        members = np.asarray(sketch_rows[members])
        for first, last in batches(offsets, SKETCH_BYTES_AT_ONCE // sketches.width):
            bounds = offsets[first : last + 1]
            sizes = np.diff(bounds)
            compared = np.repeat(sizes <= LARGEST_COMPARED_BUCKET, sizes)
            taken = sketches.take(members[bounds[0] : bounds[-1]][compared])
            link_buckets(members, bounds, taken, least, parents)
            del taken
    linked = np.flatnonzero(parents != np.arange(sketches.rows, dtype=np.uint32))
    return linked.astype(np.uint32), parents[linked]

"""`floods`: inputs that take a careless method quadratic time."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from benchmarks import ours
from benchmarks.accuracy import expected
from benchmarks.bench import Bench, Row
from benchmarks.generator import MB, Corpus, numbered, stored
from benchmarks.kernels import cpu_seconds
from benchmarks.measure import Failed
from corpus_assets.text.cleaning import clean
from corpus_assets.text.masking import mask

FLOODS = ("shared-opening", "own-last-word", "templates", "forms", "text")
_PATTERNS = ("a.", "1.", "a:", "a@", "GR16 ", "<a ")
_PAGE_WORDS = 200
_MOST_CHANGES = 5
_VALUES_A_FIELD = 4
_DOCUMENTS_A_BATCH = 10_000
# Every pair of a flood shares shingles, so brute force takes quadratic time.
_MOST_FOR_BRUTE_FORCE = 5000


def floods(
    bench: Bench,
    only: Sequence[str],
    documents: Sequence[int],
    templates: Sequence[int],
    megabytes: Sequence[float],
) -> None:
    """Huge buckets for deduplication, and repeated patterns for masking and cleaning."""
    rows: list[Row] = []
    for name in only:
        if name != "text":
            rows += _growth(bench, name, templates if name in ("templates", "forms") else documents)
    if rows:
        bench.report("Deduplication floods", rows)
    if "text" in only:
        bench.report("Masking and cleaning floods, CPU milliseconds", _text_floods(megabytes))
    if any(row.get("Right") is False for row in rows):
        raise Failed("A flood gave a wrong result.")


def flood(name: str, count: int) -> Iterator[pl.DataFrame]:
    """Documents of numbered words, which follow one page except where the flood says."""
    rng = np.random.default_rng(1)
    width = 100 if name == "shared-opening" else _PAGE_WORDS
    for first in range(0, count, _DOCUMENTS_A_BATCH):
        rows = np.arange(first, min(count, first + _DOCUMENTS_A_BATCH))[:, None]
        places = np.arange(width)
        if name == "shared-opening":
            changed = places >= 80
        elif name == "own-last-word":
            changed = places == width - 1
        else:
            # Two pages match if they differ in three words or fewer, or in a few neighbours.
            changed = np.zeros((len(rows), width), bool)
            chosen = rng.integers(width, size=(len(rows), _MOST_CHANGES))
            wanted = np.arange(_MOST_CHANGES) <= rng.integers(_MOST_CHANGES, size=rows.shape)
            changed[rows - first, np.where(wanted, chosen, chosen[:, :1])] = True
        # In forms, many documents have the same change, so no shingle is rare.
        values = rng.integers(_VALUES_A_FIELD, size=changed.shape) if name == "forms" else rows
        numbers = pl.Series(np.where(changed, (values + 1) * width + places, places))
        texts = "w" + numbers.cast(pl.Array(pl.String, width)).arr.join(" w")
        yield numbered(texts, first)


def _growth(bench: Bench, name: str, counts: Sequence[int]) -> Iterator[Row]:
    before = None
    for count in sorted(counts):
        files = {"part-00000": flood(name, count)}
        identity = [count, next(flood(name, 10))["text"].to_list()]
        corpus = stored(bench.work, name, identity, partial(dict, files))
        row: Row = {"Flood": name, "Documents": count}
        try:
            with ours.built(bench, name, [ours.source(corpus.files)], None) as (made, usage):
                kept, seconds = set(made.kept_ids().cast(pl.Int64)), made.dedup_seconds()
        except Failed as problem:
            yield row | {"Problem": str(problem)}
            return
        yield row | {
            "Kept": len(kept),
            "Right": _is_right(name, corpus, kept),
            "Build s": usage.seconds,
            "Dedup s": seconds,
            "Growth exponent": before and np.log(seconds / before[1]) / np.log(count / before[0]),
            "Memory MB": usage.memory // MB,
            "Largest process MB": usage.largest_process // MB,
        }
        before = count, seconds


def _is_right(name: str, corpus: Corpus, kept: set[int]) -> bool | None:
    if name == "shared-opening":
        return len(kept) == corpus.documents
    if name == "own-last-word":
        return len(kept) == 1
    return kept == expected(corpus)[1] if corpus.documents <= _MOST_FOR_BRUTE_FORCE else None


def _text_floods(megabytes: Sequence[float]) -> list[Row]:
    rows = []
    for pattern in _PATTERNS:
        row: Row = {"Repeated": f"`{pattern}`"}
        for kernel in (mask, clean):
            for size in megabytes:
                text = [pa.array([pattern * int(size * MB / len(pattern))], pa.large_string())]
                # The first of the three may compile.
                best = min(cpu_seconds(kernel, text) for _ in range(3))
                row[f"{kernel.__name__} {size:g} MB"] = 1000 * best
        rows.append(row)
    return rows

"""The models' scores for a source's chunks: from the store, once it has them all."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from corpus_assets.errors import UserError
from corpus_assets.quality import store
from corpus_assets.quality.models import Scoring
from corpus_assets.quality.scoring import Job, score_jobs, store_folders
from corpus_assets.sources.documents import Positions, StoredChunk
from corpus_assets.stage import Step
from corpus_assets.workers import Task
from corpus_assets.workspace.parts import Part, Slot

STORE = "scores"
"""A folder beside `work`, where nothing is cleared away."""
_DOCUMENTS_IN_SEARCH = 8_000_000

# Scoring takes every core or the GPU, and the store has one keeper, so sources take turns.
turn = threading.Lock()


class Request(NamedTuple):
    """A chunk that needs scores, the rows that need none, and the file of its texts' keys."""

    chunk: StoredChunk
    removed: Positions
    keys: Path


def key_parts(step: Step, chunks: Sequence[StoredChunk]) -> list[Part]:
    """Stored, so that looking scores up doesn't read the text again."""
    tasks = (
        Task(_write_keys, (chunk,), chunk.text_bytes, step.slot(".keys", chunk.content))
        for chunk in chunks
    )
    return list(step.map(tasks, sum(chunk.text_bytes for chunk in chunks), doing="hashing"))


def _write_keys(slot: Slot, chunk: StoredChunk) -> Part:
    return slot.write(store.text_keys(chunk.read(["text"])["text"]).tobytes(), {})


def model_scores(step: Step, scoring: Scoring, requests: list[Request]) -> Iterator[pl.DataFrame]:
    """For each request, a column for each model with a row for each of the chunk's.

    The caller holds `turn` until it has taken them all.
    """
    root = step.workspace.home / STORE
    lacking = [_lacking(*pair) for pair in _search(root, scoring, requests)]
    if total := sum(int(np.count_nonzero(bits.any(axis=1))) for bits in lacking):
        score_jobs(step, root, scoring, _jobs(scoring, requests, lacking), total)
    return (_complete(root, *pair) for pair in _search(root, scoring, requests))


def _search(
    root: Path, scoring: Scoring, requests: list[Request]
) -> Iterator[tuple[Request, pl.DataFrame]]:
    for window in _windows(requests):
        search = store.Search(np.concatenate([np.fromfile(r.keys, store.KEY) for r in window]))
        found = pl.DataFrame(
            {m.name: search.scores(store_folders(root, scoring, m.key)) for m in scoring.models}
        )
        start = 0
        for request in window:
            yield request, found.slice(start, request.chunk.rows)
            start += request.chunk.rows


def _windows(requests: list[Request]) -> Iterator[list[Request]]:
    first = rows = 0
    for end, request in enumerate(requests, start=1):
        rows += request.chunk.rows
        if rows >= _DOCUMENTS_IN_SEARCH or end == len(requests):
            yield requests[first:end]
            first, rows = end, 0


def _lacking(request: Request, found: pl.DataFrame) -> np.ndarray:
    """For each row, a bit for each model that has yet to score it."""
    absent = np.stack([column.is_null().to_numpy() for column in found], axis=1)
    absent[request.removed] = False
    return np.packbits(absent, axis=1)


def _jobs(scoring: Scoring, requests: list[Request], lacking: list[np.ndarray]) -> Iterator[Job]:
    for request, bits in zip(requests, lacking, strict=True):
        for pattern in np.unique(bits[bits.any(axis=1)], axis=0):
            models = {scoring.models[n].key for n in np.flatnonzero(np.unpackbits(pattern))}
            rows = np.flatnonzero((bits == pattern).all(axis=1))
            yield Job(request.chunk, rows, tuple(sorted(models)))


def _complete(root: Path, request: Request, found: pl.DataFrame) -> pl.DataFrame:
    if _lacking(request, found).any():
        raise UserError(f"Scores vanished from {root} during the run. Build again.")
    return found

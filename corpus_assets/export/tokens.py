"""The tasks that write tokens: each run's in its own order, then each shard's merged from those."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from corpus_assets.export.megatron import index_bytes
from corpus_assets.export.order import Run, Stretch, merge
from corpus_assets.export.vocabulary import Vocabulary
from corpus_assets.release.token_counts import shard_texts
from corpus_assets.text.buffers import Offsets, kernel
from corpus_assets.tokenizer import TokenizerFile
from corpus_assets.workspace.files import temporary_beside
from corpus_assets.workspace.parts import Part, Slot

Tokens = npt.NDArray[Any]

# Each window of a shard costs a read from every run, so it can't be much smaller.
_TOKENS_AT_ONCE = 32_000_000


@kernel
def _scatter(tokens: Tokens, offsets: Offsets, target: Tokens, places: Offsets) -> None:
    """Copy document i, tokens[offsets[i]:offsets[i + 1]], to target[places[i]:]."""
    for document in range(len(places)):
        source, room = tokens[offsets[document] : offsets[document + 1]], target[places[document] :]
        for at in range(len(source)):
            room[at] = source[at]


def tokenize_run(
    slot: Slot, released: Path, run: Run, tokenizer: TokenizerFile, vocabulary: Vocabulary
) -> Part:
    """`miscounted` documents are not as long as the run has them, and spoil the file."""
    offsets, ranks = run.offsets(0, run.documents), np.argsort(run.rows())
    places, lengths = offsets[ranks], np.diff(offsets)[ranks]
    tokens = np.full(offsets[-1], vocabulary.end_id, vocabulary.dtype)
    row = miscounted = 0
    for texts in shard_texts(released):
        ids, bounds = tokenizer.encode(texts)
        rows, row = slice(row, row + len(texts)), row + len(texts)
        miscounted += int(np.count_nonzero(np.diff(bounds) + 1 != lengths[rows]))
        if not miscounted:
            _scatter(ids.astype(tokens.dtype), bounds.astype(np.int64), tokens, places[rows])
    return slot.write(tokens.data, {"miscounted": miscounted}, reusable=not miscounted)


def write_index(slot: Slot, runs: Sequence[Run], stretch: Stretch, dtype: str) -> Part:
    lengths, order = merge(runs, stretch)
    facts = {"documents": len(lengths), "tokens": int(lengths.sum())}
    return slot.write(index_bytes(lengths[order], dtype), facts)


def write_tokens(
    slot: Slot, runs: Sequence[Run], stretch: Stretch, files: Sequence[Path], vocabulary: Vocabulary
) -> Part:
    temporary, end_tokens = temporary_beside(slot.path), 0
    try:
        with temporary.open("wb") as file:
            for window in _merged_tokens(runs, stretch, files, np.dtype(vocabulary.dtype)):
                end_tokens += int(np.count_nonzero(window == vocabulary.end_id))
                file.write(window.data)
        return slot.adopt(temporary, {"end_tokens": end_tokens})
    finally:
        temporary.unlink(missing_ok=True)


def _merged_tokens(
    runs: Sequence[Run], stretch: Stretch, files: Sequence[Path], dtype: np.dtype[Any]
) -> Iterator[Tokens]:
    """A shard's tokens in windows of whole documents. Each is valid until the next is drawn."""
    lengths, order = merge(runs, stretch)
    starts = np.append(0, np.cumsum(lengths[order]))
    places = np.empty_like(lengths)
    places[order] = starts[:-1]
    spans = list(stretch.spans())
    places_by_run = np.split(places, np.cumsum([end - first for _, first, end in spans[:-1]]))
    offsets_by_run = [runs[run].offsets(first, end) for run, first, end in spans]
    marks = np.append(np.arange(0, starts[-1], _TOKENS_AT_ONCE), starts[-1])
    edges = np.unique(starts[np.searchsorted(starts, marks)])
    buffer = np.empty(np.diff(edges).max(), dtype)
    for start, stop in pairwise(edges.tolist()):
        for (run, _, _), own, offsets in zip(spans, places_by_run, offsets_by_run, strict=True):
            first, end = own.searchsorted((start, stop))
            if first < end:
                bounds = offsets[first : end + 1] - offsets[first]
                skipped = offsets[first] * dtype.itemsize
                tokens = np.fromfile(files[run], dtype, bounds[-1], offset=skipped)
                if len(tokens) != bounds[-1]:
                    raise EOFError(f"{files[run]} was cut short during the export")
                _scatter(tokens, bounds, buffer, own[first:end] - start)
        yield buffer[: stop - start]

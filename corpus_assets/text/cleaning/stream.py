"""A batch of documents as one run of bytes, and the form that every cleaning rule takes.

A stream is END, then each document followed by END, then padding. END cannot occur in UTF-8 and
every scan stops at it, so no rule needs offsets or crosses from one document into the next.

A rule is two kernels. The first marks the bytes where the rule might apply; it has no branches,
so that LLVM vectorizes it. The second visits only those hits and copies what lies between them.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corpus_assets.text.buffers import (
    Bytes,
    Offsets,
    batches,
    copy,
    inlined,
    kernel,
    string_buffers,
)
from corpus_assets.text.search import positions_of

Flags = npt.NDArray[np.bool_]

END = 0xFF
# Stands for a fenced block of code while the rules for prose run. It stops scans as END does.
FENCE = 0xFE
# How far past a byte a marking kernel may look.
LOOKAHEAD = 3
# A batch and its copies stay in the processor's cache from one rule to the next.
BATCH_BYTES = 256 * 1024
# No rule more than doubles a text: the worst is the two bytes of `½` becoming ` 1/2`.
MAX_GROWTH = 2


def streams(texts: pa.Array | pa.ChunkedArray) -> Iterator[Bytes]:
    """The texts in order, in batches of whole documents. A null is an empty document."""
    data, offsets = string_buffers(texts)
    for first, last in batches(offsets, BATCH_BYTES):
        size = offsets[last] - offsets[first] + last - first + 1
        stream = np.empty(size + LOOKAHEAD, np.uint8)
        _join(data, offsets[first : last + 1], stream)
        yield stream


def find(text: Bytes, mark: Callable[[Bytes, Flags], None]) -> Offsets:
    """The positions that a marking kernel picks."""
    marks = np.empty(len(text) - LOOKAHEAD, np.bool_)
    mark(text, marks)
    return positions_of(marks.view(np.uint8), 1)


def rewrite(
    text: Bytes,
    mark: Callable[[Bytes, Flags], None],
    edit: Callable[..., int],
    tables: Callable[[], tuple[Any, ...]] = tuple,
) -> Bytes:
    """Apply a rule. With no hit, the stream itself comes back and the tables are not built."""
    hits = find(text, mark)
    if not len(hits):
        return text
    out = np.empty(MAX_GROWTH * len(text), np.uint8)
    return out[: edit(text, hits, out, *tables())]


def boundaries(text: Bytes) -> Offsets:
    """Document i lies strictly between positions i and i + 1 of the result."""
    return positions_of(text[:-LOOKAHEAD], END)


@inlined
def window(text: Bytes, at: int) -> tuple[Any, Any, Any, Any]:
    """A byte and the three after it."""
    return (
        text[np.uint64(at)],
        text[np.uint64(at + 1)],
        text[np.uint64(at + 2)],
        text[np.uint64(at + 3)],
    )


@kernel
def _join(data: Bytes, offsets: Offsets, out: Bytes) -> None:
    written = 0
    for document in range(len(offsets) - 1):
        out[written] = END
        written = copy(data, offsets[document], offsets[document + 1], out, written + 1)
    for at in range(written, len(out)):
        out[at] = END

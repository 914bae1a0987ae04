"""Markdown code fences, which are taken out of a stream while the rules for prose run."""

import numpy as np

from corpus_assets.text.buffers import Bytes, Offsets, copy, kernel
from corpus_assets.text.cleaning.scanning import (
    BLANKS,
    IN_LINE,
    LF,
    none_of,
    opens_block,
    repeat_end,
    skip,
    skip_back,
)
from corpus_assets.text.cleaning.stream import END, FENCE, LOOKAHEAD, Flags, find, window

BACKTICK, TILDE = b"`~"
SHORTEST_FENCE = 3
_INFO_STRING = none_of("`\n")


def split_fences(text: Bytes) -> tuple[Bytes, Bytes | None]:
    """The prose, with FENCE for each block, and the blocks, each ended by FENCE, if any."""
    hits = find(text, _mark_fences)
    if not len(hits):
        return text, None
    prose = np.empty(len(text), np.uint8)
    code = np.empty(len(text) + len(hits), np.uint8)
    prose_size, code_size = _split(text, hits, prose, code)
    code[code_size : code_size + LOOKAHEAD] = END
    return prose[:prose_size], code[: code_size + LOOKAHEAD] if code_size else None


def restore_fences(prose: Bytes, code: Bytes | None) -> Bytes:
    """Put each block back in its place."""
    if code is None:
        return prose
    out = np.empty(len(prose) + len(code), np.uint8)
    places, ends = np.flatnonzero(prose == FENCE), np.flatnonzero(code == FENCE)
    return out[: _restore(prose, places, code, ends, out)]


@kernel
def _mark_fences(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, c, _ = window(text, at)
        marks[at] = ((a == BACKTICK) | (a == TILDE)) & (b == a) & (c == a)


@kernel
def _block_end(text: Bytes, at: int, length: int) -> tuple[int, bool]:
    """The end of the line that closes the fence opened here, or else of the document."""
    end = skip(text, at, IN_LINE)
    while text[end] == LF:
        first = skip(text, end + 1, BLANKS)
        end = skip(text, first, IN_LINE)
        if text[first] == text[at] and opens_block(text, first):
            last = repeat_end(text, first)
            if last - first >= length and skip(text, last, BLANKS) == end:
                return end, True
    return end, False


@kernel
def _split(text: Bytes, hits: Offsets, prose: Bytes, code: Bytes) -> tuple[int, int]:
    """A fence of backticks that is never closed runs to the end of its document.

    Books draw rulers with tildes, so those make a fence only if they are three and are closed.
    """
    done = prose_size = code_size = no_tildes_until = 0
    for at in hits:
        if at < done or not opens_block(text, at):
            continue
        length = repeat_end(text, at) - at
        if text[at] == BACKTICK and text[skip(text, at + length, _INFO_STRING)] == BACKTICK:
            continue
        if text[at] == TILDE and (length > SHORTEST_FENCE or at < no_tildes_until):
            continue
        end, closed = _block_end(text, at, length)
        if text[at] == TILDE and not closed:
            no_tildes_until = end
            continue
        start = skip_back(text, at, BLANKS)
        prose_size = copy(text, done, start, prose, prose_size) + 1
        code_size = copy(text, start, end, code, code_size) + 1
        prose[prose_size - 1] = code[code_size - 1] = FENCE
        done = end
    return copy(text, done, len(text), prose, prose_size), code_size


@kernel
def _restore(prose: Bytes, places: Offsets, code: Bytes, ends: Offsets, out: Bytes) -> int:
    done = code_done = written = 0
    for block in range(len(places)):
        written = copy(prose, done, places[block], out, written)
        written = copy(code, code_done, ends[block], out, written)
        done, code_done = places[block] + 1, ends[block] + 1
    return copy(prose, done, len(prose), out, written)

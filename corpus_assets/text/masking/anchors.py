"""The fast scan for anchors: bytes that every address has, and that prose seldom has."""

from typing import Any

import numpy as np
import numpy.typing as npt

from corpus_assets.text.buffers import Bytes, Offsets, copy, inlined, kernel, with_room
from corpus_assets.text.masking.characters import AT, COLON, DOT, HYPHEN, SPACE, WALL

_BLOCK = 4096
_VECTOR = 128
# Walls before a document. After it there are enough for the scan to end on a whole vector.
MARGIN = 16
_TRAILING_WALLS = _VECTOR + MARGIN


@kernel
def work_buffers(offsets: Offsets) -> tuple[Bytes, Bytes]:
    """Room for any one of the documents between its walls, and for one block's flags."""
    longest = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    return np.empty(MARGIN + longest + _TRAILING_WALLS, np.uint8), np.empty(_BLOCK, np.uint8)


@kernel
def build_wall(text: Bytes, start: int, end: int) -> None:
    for i in range(end - start):
        text[np.uint64(start + i)] = WALL


@inlined
def _within(byte: int, first: int, count: int) -> Any:
    return np.uint8(byte - first) < np.uint8(count)


@kernel
def _flag_anchors(window: Bytes, size: int, flags: Bytes) -> bool:
    """Flag the anchors among the first `size` bytes, without branches so that it vectorizes.

    They are an `@`, the first dot of an IPv4 shape, a colon with another close behind, and the
    second letter of an IBAN: a letter, then at most one separator of 1 to 3 bytes, then a digit.
    """
    found = np.uint8(0)
    for i in range(size):
        b0, b1, b2, b3, b4 = window[i], window[i + 1], window[i + 2], window[i + 3], window[i + 4]
        b5, b6, b7, b8 = window[i + 5], window[i + 6], window[i + 7], window[i + 8]
        digit_follows = _within(b1, 0x30, 10)
        two_more_dots = (
            (b2 == DOT) & ((b4 == DOT) | (b5 == DOT) | (b6 == DOT))
            | (b3 == DOT) & ((b5 == DOT) | (b6 == DOT) | (b7 == DOT))
            | (b4 == DOT) & ((b6 == DOT) | (b7 == DOT) | (b8 == DOT))
        )
        colon_follows = (
            (b1 == COLON) | (b2 == COLON) | (b3 == COLON) | (b4 == COLON) | (b5 == COLON)
        )
        separated_digit_follows = (
            ((b1 <= SPACE) | (b1 == HYPHEN)) & _within(b2, 0x30, 10)
            | ((b1 == 0xC2) | (b1 == 0x0D)) & _within(b3, 0x30, 10)
            | _within(b1, 0xE1, 3) & _within(b4, 0x30, 10)
        )
        flag = np.uint8(
            (b0 == AT)
            | (b0 == DOT) & digit_follows & two_more_dots
            | (b0 == COLON) & colon_follows
            | _within(b0 | 0x20, 0x61, 26) & (digit_follows | separated_digit_follows)
        )
        flags[i] = flag
        found = np.uint8(found | flag)
    return bool(found)


@kernel
def load_document(data: Bytes, start: int, end: int, text: Bytes, flags: Bytes) -> Offsets:
    """Copy data[start:end] between walls in `text`, and return where its anchors are there."""
    stop = MARGIN + end - start
    build_wall(text, 0, MARGIN)
    copy(data, start, end, text, MARGIN)
    build_wall(text, stop, stop + _TRAILING_WALLS)
    anchors = np.empty(0, np.int64)
    count = 0
    eight_flags = flags.view(np.uint64)
    for block in range(MARGIN, stop, _BLOCK):
        size = min(_BLOCK, (stop - block + _VECTOR - 1) // _VECTOR * _VECTOR)
        if not _flag_anchors(text[block:], size, flags):
            continue
        anchors = with_room(anchors, count, size + 1)
        for word in range(size // 8):
            if eight_flags[word]:
                for i in range(8 * word, 8 * word + 8):
                    anchors[count] = block + i
                    count += flags[i]
    return anchors[:count]


@kernel
def hold_anchors(data: Bytes, offsets: Offsets) -> npt.NDArray[np.bool_]:
    """For each document, whether it has an anchor."""
    text, flags = work_buffers(offsets)
    holds = np.empty(len(offsets) - 1, np.bool_)
    for row in range(len(holds)):
        holds[row] = len(load_document(data, offsets[row], offsets[row + 1], text, flags)) > 0
    return holds

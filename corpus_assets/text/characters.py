"""Looking up every character of a text, a short segment at a time.

Stepping by each character's width makes every step wait for the last. So the first bytes are
found 64 at once, and most characters are looked up by their first two bytes, undecoded.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

from corpus_assets.text.buffers import Bytes, copy, inlined
from corpus_assets.text.machine import eight_bytes, places_with

SEGMENT_BYTES = 2000
PADDING = 64
_CONTINUATION = 0x80


def by_first_bytes(table: npt.NDArray[Any], wide: Any) -> npt.NDArray[Any]:
    """A table of code points as one of two bytes, with `wide` for a character that has more."""
    second, lead = np.divmod(np.arange(1 << 16), 256)
    points = np.where(lead < 0x80, lead, (lead & 0x1F) << 6 | second & 0x3F)
    return np.where(lead < 0xE0, table[points], wide).astype(table.dtype)


@inlined
def segment_end(data: Bytes, start: int, end: int) -> int:
    """A place to cut some way on, before a space, a tab or a line feed."""
    at = min(start + SEGMENT_BYTES, end)
    while at < end and not (data[at] == 0x20 or 0x09 <= data[at] <= 0x0A):
        at += 1
    return at


@inlined
def padded(segment: Bytes, room: Bytes) -> Bytes:
    """A copy that the functions below may read past. `room` has PADDING bytes to spare."""
    copy(segment, 0, len(segment), room, 0)
    room[len(segment) : len(segment) + PADDING] = _CONTINUATION
    return room[: len(segment)]


@inlined
def character_starts(text: Bytes, at: int) -> Any:
    """A bit for each of the 64 bytes from there that starts a character."""
    return ~places_with(text, at, np.uint8(0x80)) | places_with(text, at, np.uint8(0x40))


@inlined
def first_bytes(text: Bytes, at: int) -> Any:
    return eight_bytes(text, at) & np.uint64(0xFFFF)

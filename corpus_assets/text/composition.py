"""A quick step towards NFC, which is the whole way for most decomposed European text."""

import unicodedata
from functools import cache

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corpus_assets.text.buffers import (
    Bytes,
    Offsets,
    decode,
    encode,
    kernel,
    string_buffers,
    strings_from,
)

_FIRST_MARK, _MARKS = 0x0300, 0x70
_LETTERS = 0x2000


def with_accents_joined(texts: pa.Array) -> pa.LargeStringArray:
    """Canonically equivalent texts, in which an accent right after its letter is part of it."""
    return strings_from(*_join(*string_buffers(texts), _composites()))


@cache
def _composites() -> npt.NDArray[np.uint16]:
    """By mark and letter; 0 where the two don't make one character."""
    table = np.zeros((_MARKS, _LETTERS), np.uint16)
    for composite in range(_LETTERS):
        parts = unicodedata.decomposition(chr(composite)).split()
        if len(parts) == 2 and not parts[0].startswith("<"):
            letter, mark = (int(part, 16) for part in parts)
            if 0 <= mark - _FIRST_MARK < _MARKS:
                table[mark - _FIRST_MARK, letter] = composite
    return table


@kernel
def _join(
    data: Bytes, offsets: Offsets, composites: npt.NDArray[np.uint16]
) -> tuple[Bytes, Offsets]:
    # A composite has at most three bytes, and a letter and a mark have at least as many.
    joined, ends = np.empty(offsets[-1] - offsets[0], np.uint8), np.zeros(len(offsets), np.int64)
    size = 0
    for text in range(len(offsets) - 1):
        at, end = offsets[text], offsets[text + 1]
        while at < end:
            byte = data[np.uint64(at)]
            if 0xCC <= byte <= 0xCD and size > ends[text]:
                start = size - 1
                while joined[start] & 0xC0 == 0x80:
                    start -= 1
                letter, mark = decode(joined, start)[0], decode(data, at)[0] - _FIRST_MARK
                if mark < _MARKS and letter < _LETTERS and composites[mark, letter]:
                    at, size = (
                        at + 2,
                        int(np.int64(encode(composites[mark, letter], joined, start))),
                    )
                    continue
            joined[np.uint64(size)] = byte
            at, size = at + 1, size + 1
        ends[text + 1] = size
    return joined[:size], ends

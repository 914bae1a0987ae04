"""Shortcuts for the escapes in JSON strings, on which the decoders spend most of their time."""

from typing import Any

import numpy as np
import polars as pl

from corpus_assets.text.buffers import (
    Bytes,
    Offsets,
    encode,
    inlined,
    kernel,
    string_buffers,
    strings_from,
)
from corpus_assets.text.machine import lowest_bit, places_of

BACKSLASH, LETTER_U = b"\\u"
_SAMPLE = 1 << 16
_WORTH_IT = 1000
# A byte that is no hex digit puts the code point out of range, wherever it stands.
_HEX = np.full(256, 0x10000, np.int32)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_MEANING = np.arange(256, dtype=np.uint8)
_MEANING[list(b"bfnrt")] = list(b"\b\f\n\r\t")


def with_fewer_escapes(data: Bytes) -> Bytes:
    r"""JSON with the same meaning and faults, if every letter is a \u escape, as from Python."""
    if data[:_SAMPLE].tobytes().count(b"\\u") < _WORTH_IT:
        return data
    return unescape(data)


def unescape(data: Bytes) -> Bytes:
    source, target = data.view(), np.empty(len(data), np.uint8)
    source.flags.writeable = False
    return target[: _unescape(source, target)]


@inlined
def _escaped_code(data: Bytes, backslash: Any) -> Any:
    code = 0
    for digit in range(2, 6):
        code = code << 4 | _HEX[data[np.uint64(backslash) + np.uint64(digit)]]
    return code


@kernel
def _unescape(data: Bytes, target: Bytes) -> int:
    """Write U+0080 to U+D7FF as UTF-8, and copy all else, surrogates included."""
    # Unsigned indexes spare Numba its check for negative ones.
    one, five, six = np.uint64(1), np.uint64(5), np.uint64(6)
    at, size, end = np.uint64(0), np.uint64(0), np.uint64(len(data))
    while at < end:
        byte = data[at]
        if byte == BACKSLASH and at + five < end:
            code = _escaped_code(data, at)
            if data[at + one] == LETTER_U and 0x80 <= code < 0xD800:
                at, size = at + six, encode(code, target, size)
                continue
            target[size] = byte
            at, size = at + one, size + one
        target[size] = data[at]
        at, size = at + one, size + one
    return int(size)


def unquote(strings: pl.Series) -> pl.Series:
    """The content of valid JSON strings."""
    data, offsets = string_buffers(strings.to_arrow(compat_level=pl.CompatLevel.oldest()))
    return pl.Series(strings_from(*_unquote(data, offsets)))


@kernel
def _unquote(data: Bytes, offsets: Offsets) -> tuple[Bytes, Offsets]:
    target, ends = np.empty(offsets[-1] - offsets[0], np.uint8), np.zeros(len(offsets), np.int64)
    size = 0
    for string in range(len(offsets) - 1):
        at, end = offsets[string] + 1, offsets[string + 1] - 1
        while at < end:
            plain = int(data[np.uint64(at)] != BACKSLASH)
            target[np.uint64(size)] = data[np.uint64(at)]
            if at + 64 <= end:
                # Copy a whole block, and count as much of it as precedes a backslash.
                plain = lowest_bit(places_of(data, at, np.uint8(BACKSLASH)))
                for step in range(64):
                    target[np.uint64(size + step)] = data[np.uint64(at + step)]
            at, size = at + plain, size + plain
            if at < end and data[np.uint64(at)] == BACKSLASH:
                letter = data[np.uint64(at + 1)]
                code = _escaped_code(data, at) if letter == LETTER_U else _MEANING[letter]
                at += 6 if letter == LETTER_U else 2
                if 0xD800 <= code < 0xE000:
                    low = _escaped_code(data, at) if at + 6 <= end else 0
                    if code >= 0xDC00 or not 0xDC00 <= low < 0xE000:
                        raise ValueError("the decoder let a lone surrogate pass")
                    code, at = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), at + 6
                size = int(np.int64(encode(code, target, size)))
        ends[string + 1] = size
    return target[:size], ends

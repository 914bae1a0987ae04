r"""A shortcut for JSON in which every letter is a \u escape, as Python writes it by default.

The decoders are slow on escapes and each would pay for them, so one pass undoes the plain ones.
"""

import numpy as np

from corpus_assets.text.buffers import Bytes, kernel

BACKSLASH, LETTER_U = b"\\u"
_SAMPLE = 1 << 16
_WORTH_IT = 1000
# A byte that is no hex digit puts the code point out of range, wherever it stands.
_HEX = np.full(256, 0x10000, np.int32)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


def with_fewer_escapes(data: Bytes) -> Bytes:
    """JSON with the same meaning, or with the same faults."""
    if data[:_SAMPLE].tobytes().count(b"\\u") < _WORTH_IT:
        return data
    return unescape(data)


def unescape(data: Bytes) -> Bytes:
    source, target = data.view(), np.empty(len(data), np.uint8)
    source.flags.writeable = False
    return target[: _unescape(source, target)]


@kernel
def _unescape(data: Bytes, target: Bytes) -> int:
    """Write U+0080 to U+D7FF as UTF-8, and copy all else, surrogates included."""
    # Unsigned indexes spare Numba its check for negative ones.
    one, two, three, four, five, six = [np.uint64(n) for n in range(1, 7)]
    at, size, end = np.uint64(0), np.uint64(0), np.uint64(len(data))
    while at < end:
        byte = data[at]
        if byte == BACKSLASH and at + five < end:
            high = _HEX[data[at + two]] << 4 | _HEX[data[at + three]]
            code = high << 8 | _HEX[data[at + four]] << 4 | _HEX[data[at + five]]
            if data[at + one] == LETTER_U and 0x80 <= code < 0xD800:
                if code < 0x800:
                    target[size] = 0xC0 | code >> 6
                else:
                    target[size] = 0xE0 | code >> 12
                    size += one
                    target[size] = 0x80 | code >> 6 & 0x3F
                target[size + one] = 0x80 | code & 0x3F
                at, size = at + six, size + two
                continue
            target[size] = byte
            at, size = at + one, size + one
        target[size] = data[at]
        at, size = at + one, size + one
    return int(size)

"""Rule 3: HTML's character references."""

from functools import cache
from html.entities import html5

import numpy as np

from corpus_assets.text.buffers import Bytes, Offsets, copy, kernel
from corpus_assets.text.cleaning.characters import WINDOWS_1252, packed
from corpus_assets.text.cleaning.names import find_name, name_rows
from corpus_assets.text.cleaning.scanning import (
    ALPHANUMERIC,
    DIGITS,
    HEX_DIGITS,
    LOWER,
    SPACE,
    skip,
)
from corpus_assets.text.cleaning.stream import Flags, rewrite, window

AMPERSAND, HASH, SEMICOLON, _ZERO, _SMALL_A, _SMALL_X = b"&#;0ax"
_PAST_UNICODE = 0x110000
_REPLACEMENT = 0xFFFD
_FROM_C1 = np.array([ord(character) for character in WINDOWS_1252.values()])


def decode_entities(text: Bytes) -> Bytes:
    """Rule 3: `&name;`, `&#123;` and `&#x7B;` become their characters, once."""
    return rewrite(text, _mark_entities, _decode, _entities)


@cache
def _entities() -> tuple[Bytes, Bytes, Offsets]:
    names = sorted(name[:-1] for name in html5 if name.endswith(";"))
    return name_rows(names), *packed(html5[f"{name};"] for name in names)


@kernel
def _mark_entities(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, _, _ = window(text, at)
        marks[at] = (a == AMPERSAND) & (b > SPACE) & (b < 0x80)


@kernel
def _numbered(text: Bytes, at: int) -> tuple[int, int]:
    """Where the number after `&#` ends, and the code point that HTML reads in it, or -1."""
    is_hex = text[at] | LOWER == _SMALL_X
    start = at + is_hex
    end = skip(text, start, HEX_DIGITS if is_hex else DIGITS)
    code = 0
    for place in range(start, end):
        byte = int(text[place])
        digit = byte - _ZERO if DIGITS[byte] else (byte | LOWER) - _SMALL_A + 10
        code = min(code * (16 if is_hex else 10) + digit, _PAST_UNICODE)
    if end == start:
        return end, -1
    if code == _PAST_UNICODE or 0xD800 <= code <= 0xDFFF:
        return end, _REPLACEMENT
    return end, _FROM_C1[code - 0x80] if 0x80 <= code < 0xA0 else code


@kernel
def _encode(code: int, out: Bytes, written: int) -> int:
    """Append a code point as UTF-8."""
    trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[written] = (0x00, 0xC0, 0xE0, 0xF0)[trailing] | code >> 6 * trailing
    for step in range(1, trailing + 1):
        out[written + step] = 0x80 | (code >> 6 * (trailing - step)) & 0x3F
    return written + trailing + 1


@kernel
def _decode(
    text: Bytes, hits: Offsets, out: Bytes, names: Bytes, values: Bytes, ends: Offsets
) -> int:
    done = written = 0
    for at in hits:
        if text[at + 1] == HASH:
            end, code = _numbered(text, at + 2)
            if code >= 0 and text[end] == SEMICOLON:
                written = _encode(code, out, copy(text, done, at, out, written))
                done = end + 1
            continue
        end = skip(text, at + 1, ALPHANUMERIC)
        row = find_name(names, text, at + 1, end, False) if text[end] == SEMICOLON else -1
        if row >= 0:
            written = copy(text, done, at, out, written)
            written = copy(values, ends[row], ends[row + 1], out, written)
            done = end + 1
    return copy(text, done, len(text), out, written)

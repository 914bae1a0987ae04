"""What the matchers know of characters and words.

A matcher reads a copy of one document that has WALL bytes on both sides and over whatever is
already masked. No pattern crosses a wall, so no matcher checks bounds.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt

from corpus_assets.text.buffers import Bytes, Hashes, decode, inlined, kernel

Folded = npt.NDArray[np.uint16]

# A placeholder starts and ends with an angle bracket, so a wall reads as a placeholder does.
WALL = ord("<")
AT, COLON, DOT, HYPHEN, SPACE = b"@:.- "
NO_BREAK_SPACE = 0xA0
NO_MATCH = (0, 0)

_PLANE = 0x10000
_CASED_ALPHABETS_END = 0x590
# Typed on the wrong keyboard layout, or misread by OCR.
_LOOK_ALIKES = str.maketrans("аеікмортсухαεικμνορτυ", "aeikmoptcyxaeikmnoptu")


@cache
def folded_characters() -> Folded:
    """Each letter, mark and number without case or accent, and 0 for any other character."""
    categories = np.array(list(map(unicodedata.category, map(chr, range(_PLANE)))), "U1")
    folded = np.where(np.isin(categories, list("LMN")), np.arange(_PLANE), 0).astype(np.uint16)
    for code in np.flatnonzero(folded[:_CASED_ALPHABETS_END]).tolist():
        bare = unicodedata.normalize("NFD", chr(code).casefold())[0]
        folded[code] = ord(bare.translate(_LOOK_ALIKES))
    return folded


def word_keys(words: Iterable[str]) -> Hashes:
    """A list of words, in the form that `is_listed` searches."""
    encoded = (np.frombuffer(word.encode(), np.uint8).copy() for word in words)
    keys = [_word_key(word, 0, len(word), folded_characters()) for word in encoded]
    return np.sort(np.array(keys, np.uint64))


@kernel
def _word_key(text: Bytes, start: int, end: int, folded: Folded) -> np.uint64:
    """A hash of the folded word. Look-alikes pass for ASCII only beside a real ASCII character."""
    key = np.uint64(0)
    has_ascii = False
    while start < end:
        code, width = decode(text, start)
        key = (key + np.uint64(folded[code] or code)) * np.uint64(0x9E3779B97F4A7C15)
        has_ascii |= width == 1
        start += width
    return key + np.uint64(has_ascii)


@kernel
def is_listed(text: Bytes, start: int, end: int, folded: Folded, keys: Hashes) -> bool:
    """Whether text[start:end] is one of the words, whatever its case and accents."""
    key = _word_key(text, start, end, folded)
    low, high = 0, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return keys[low] == key


@kernel
def character_at(text: Bytes, at: int) -> tuple[Any, int]:
    """`decode`, compiled once rather than into each matcher."""
    return decode(text, at)


@kernel
def character_before(text: Bytes, end: int) -> tuple[Any, int]:
    """The code point that ends at a byte, and its width."""
    start = end - 1
    while text[start] & 0xC0 == 0x80:
        start -= 1
    return character_at(text, start)


@inlined
def is_word_character(code: int, folded: Folded) -> bool:
    return code < _PLANE and folded[code] != 0


@kernel
def is_digit(code: int) -> Any:
    return np.uint32(code - 0x30) < 10


@kernel
def is_letter(code: int) -> Any:
    """ASCII only, like `is_digit` and `is_alphanumeric`."""
    return np.uint32((code | 0x20) - 0x61) < 26


@kernel
def is_alphanumeric(code: int) -> Any:
    return is_digit(code) | is_letter(code)

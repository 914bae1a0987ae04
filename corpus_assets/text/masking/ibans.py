"""Match an IBAN at the second letter of its country code."""

import re
from functools import cache
from itertools import product
from string import ascii_uppercase

import numpy as np
from stdnum import numdb

from corpus_assets.text.buffers import Bytes, kernel
from corpus_assets.text.masking.characters import (
    NO_MATCH,
    character_at,
    character_before,
    is_alphanumeric,
    is_digit,
    is_letter,
)

_MAX_ACCOUNT_LENGTH = 30
_DIGIT = ord("n")
_CR, _LF = b"\r\n"
_IBAN_BACKWARDS = tuple(b"nabi")
_SEPARATORS = [
    code for code in range(0x3001) if chr(code).isspace() or chr(code) in "-\u2010\u2011"
]
_IS_SEPARATOR = np.isin(np.arange(max(_SEPARATORS) + 1), _SEPARATORS)


@cache
def account_layouts() -> Bytes:
    """For two letters, the registry's type (n, a or c) of each character after the check digits.

    Zeros follow, so a country that is not in the registry has only zeros.
    """
    layouts = np.zeros((26, 26, _MAX_ACCOUNT_LENGTH + 1), np.uint8)
    registry = numdb.get("iban")
    for (row, first), (column, second) in product(enumerate(ascii_uppercase), repeat=2):
        fields = re.findall(r"(\d+)!(\w)", registry.info(first + second)[0][1].get("bban", ""))
        layout = "".join(kind * int(length) for length, kind in fields)
        layouts[row, column, : len(layout)] = list(layout.encode())
    return layouts


@kernel
def _is_separator(code: int) -> bool:
    return code < len(_IS_SEPARATOR) and _IS_SEPARATOR[code]


@kernel
def _next_character(text: Bytes, at: int) -> int:
    """Where the character after the one at `at` is, past one separator. CR LF is one."""
    if text[at + 1] == _CR and text[at + 2] == _LF:
        return at + 3
    code, width = character_at(text, at + 1)
    return at + 1 + width if _is_separator(code) else at + 1


@kernel
def _may_start(text: Bytes, start: int) -> bool:
    """Whether no ASCII letter or digit comes before, other than the word IBAN."""
    for back, letter in enumerate(_IBAN_BACKWARDS):
        if text[start - 1 - back] | 0x20 != letter:
            return not is_alphanumeric(text[start - 1])
    return True


@kernel
def _append(number: int, byte: int) -> int:
    """Append a digit, or a letter as 10-35, modulo 97."""
    if is_digit(byte):
        return (10 * number + byte - 0x30) % 97
    return (100 * number + (byte | 0x20) - 0x61 + 10) % 97


@kernel
def match_iban(text: Bytes, anchor: int, layouts: Bytes) -> tuple[int, int]:
    """The start and end of the IBAN whose second letter is at `anchor`."""
    code, width = character_before(text, anchor)
    start = anchor - 1
    if _is_separator(code):
        start -= 2 if code == _LF and text[anchor - 2] == _CR else width
    if not is_letter(text[start]):
        return NO_MATCH
    row, column = (text[start] | 0x20) - 0x61, (text[anchor] | 0x20) - 0x61
    if not (layouts[row, column, 0] and _may_start(text, start)):
        return NO_MATCH
    first_check = _next_character(text, anchor)
    second_check = at = _next_character(text, first_check)
    if not (is_digit(text[first_check]) and is_digit(text[second_check])):
        return NO_MATCH

    remainder = index = 0
    is_uneven = has_words = False
    while layouts[row, column, index]:
        previous, at = at, _next_character(text, at)
        if not is_alphanumeric(text[at]):
            return NO_MATCH
        remainder = _append(remainder, text[at])
        is_uneven |= at > previous + 1 and index % 4 != 0
        has_words |= text[at] >= 0x61 and layouts[row, column, index] == _DIGIT
        index += 1
    # One in 97 phrases like "at 10 in the morning of a" passes the check.
    if is_uneven and has_words:
        return NO_MATCH
    for moved in (start, anchor, first_check, second_check):
        remainder = _append(remainder, text[moved])
    return (start, at + 1) if remainder == 1 else NO_MATCH

"""Rule 5: tokens in the rare Latin letters that text in a wrongly mapped font comes out as."""

import sys
from functools import cache

import numpy as np

from corpus_assets.text.buffers import Bytes, Offsets, copy, decode, kernel
from corpus_assets.text.cleaning.scanning import (
    IN_LINE,
    LF,
    skip,
    skip_back,
    skip_characters,
    skip_characters_back,
    within,
)
from corpus_assets.text.cleaning.stream import Flags, rewrite

RESIDUE = (0x0180, 0x02AF)
ROMANIAN = (0x0218, 0x021B)
# A token goes if it has this many in a row, or is longer than LONG_TOKEN and has above this share.
IN_A_ROW = 4
LONG_TOKEN = 20
TOKEN_PERCENT = 10
# Unicode has no letter beyond its first four planes.
_LETTERS_END = 0x40000


def remove_font_residue(text: Bytes) -> Bytes:
    """Rule 5: such tokens go, and so does a line that has fewer letters left than it lost."""
    return rewrite(text, _mark_residue, _remove, _letters)


@cache
def _letters() -> tuple[Flags]:
    letters = np.zeros(sys.maxunicode + 1, np.bool_)
    letters[:_LETTERS_END] = np.strings.isalpha(np.arange(_LETTERS_END, dtype=np.uint32).view("U1"))
    return (letters,)


@kernel
def _mark_residue(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        marks[at] = within(text[at], 0xC6, 0xCA)


@kernel
def _is_residue(text: Bytes, at: int, end: int) -> bool:
    length = count = run = 0
    while at < end and run < IN_A_ROW:
        code, width = decode(text, at)
        residue = RESIDUE[0] <= code <= RESIDUE[1] and not ROMANIAN[0] <= code <= ROMANIAN[1]
        run = run + 1 if residue else 0
        count += residue
        length += 1
        at += width
    return run == IN_A_ROW or (length > LONG_TOKEN and 100 * count > TOKEN_PERCENT * length)


@kernel
def _count_letters(text: Bytes, at: int, end: int, letters: Flags) -> int:
    count = 0
    while at < end:
        code, width = decode(text, at)
        count += letters[code]
        at += width
    return count


@kernel
def _remove(text: Bytes, hits: Offsets, out: Bytes, letters: Flags) -> int:
    done = written = hit = token_end = 0
    while hit < len(hits):
        start, end = skip_back(text, hits[hit], IN_LINE), skip(text, hits[hit], IN_LINE)
        written = before_line = copy(text, done, start, out, written)
        done, lost = start, 0
        while hit < len(hits) and hits[hit] < end:
            at = hits[hit]
            hit += 1
            if at < token_end:
                continue
            token_start = skip_characters_back(text, at, False)
            token_end = skip_characters(text, at, False)
            if _is_residue(text, token_start, token_end):
                written = copy(text, done, token_start, out, written)
                done = token_end
                lost += _count_letters(text, token_start, token_end, letters)
        if lost and _count_letters(text, start, end, letters) - lost < lost:
            written, done = before_line, end + (text[end] == LF)
    return copy(text, done, len(text), out, written)

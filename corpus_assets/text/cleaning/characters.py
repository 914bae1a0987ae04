"""Rules 1, 6 and 7: characters that are replaced or deleted one by one."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np
import numpy.typing as npt

from corpus_assets.text.buffers import Bytes, Offsets, copy, decode, kernel
from corpus_assets.text.cleaning.scanning import CR, DIGITS, LF, SPACE, TAB, within
from corpus_assets.text.cleaning.stream import FENCE, Flags, rewrite, window

# Code point c becomes replacements[ends[index[c] - 1]:ends[index[c]]], or stays if index[c] is 0.
Index = npt.NDArray[np.uint16]
Table = tuple[Index, Bytes, Offsets]
Ranges = Iterable[tuple[int, int]]

# Five of these bytes mean nothing in Windows-1252: they stay controls, for rule 7 to delete.
WINDOWS_1252 = {
    code: bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(0x80, 0xA0)
}
LINE_BREAKS = "\r\v\f"

LIGATURES = [(0xFB00, 0xFB06)]
MICRO_SIGN = [(0xB5, 0xB5)]
SPACES = [(0xA0, 0xA0), (0x2000, 0x200A), (0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000)]
FRACTIONS = ((0xBC, 0xBE), (0x2150, 0x215E), (0x2189, 0x2189))
CIRCLED_NUMBERS = [(0x2460, 0x2469)]
MATHEMATICAL = [(0x1D400, 0x1D7FF)]
# Adobe's Symbol encoding from 0x20 to 0x7A. Its 0x60, a piece of a root sign, is private use too.
SYMBOL_FONT = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?"
    "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    "\uf8e5αβχδεφγηιϕκλμνοπθρστυϖωξψζ"
)
SYMBOL_BULLET = {0xF0B7: "•"}

CONTROLS = [(0x00, 0x08), (0x0B, 0x1F), (0x7F, 0x9F)]
INVISIBLE = [0x00AD, 0x03A2, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF, 0xFFFD]
PRIVATE_USE = [(0xE000, 0xF8FF), (0xF0000, 0xFFFFD), (0x100000, 0x10FFFD)]


def repair_controls(text: Bytes) -> Bytes:
    """Rule 1: every line break becomes LF, and C1 controls are read as Windows-1252."""
    return rewrite(text, _mark_repairs, _translate, _repairs)


def fold(text: Bytes) -> Bytes:
    """Rule 6: typographic variants become the plain characters that they stand for."""
    return rewrite(text, _mark_folds, _translate, _folds)


def delete_invisible(text: Bytes) -> Bytes:
    """Rule 7: controls, invisible characters and private use go."""
    return rewrite(text, _mark_deletions, _translate, _deletions)


def packed(replacements: Iterable[str]) -> tuple[Bytes, Offsets]:
    """Strings as their bytes and the offsets between them."""
    encoded = [replacement.encode() for replacement in replacements]
    return np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)])


def _table(replacements: dict[int, str], deleted: Ranges = ()) -> Table:
    index = np.zeros(sys.maxunicode + 1, np.uint16)
    for first, last in deleted:
        index[first : last + 1] = 1
    index[list(replacements)] = np.arange(2, len(replacements) + 2)
    return index, *packed(["", *replacements.values()])


@cache
def _repairs() -> Table:
    return _table(WINDOWS_1252 | dict.fromkeys(map(ord, LINE_BREAKS), "\n"))


@cache
def _folds() -> Table:
    compatible = [*LIGATURES, *MICRO_SIGN, *SPACES, *FRACTIONS, *CIRCLED_NUMBERS, *MATHEMATICAL]
    plain = {
        code: unicodedata.normalize("NFKC", chr(code)).replace("\N{FRACTION SLASH}", "/")
        for first, last in compatible
        for code in range(first, last + 1)
    }
    return _table(plain | dict(enumerate(SYMBOL_FONT, 0xF020)) | SYMBOL_BULLET)


@cache
def _deletions() -> Table:
    return _table(dict.fromkeys(INVISIBLE, ""), CONTROLS + PRIVATE_USE)


# Each of these marks the first UTF-8 byte of all that its table holds, and of little else.
@kernel
def _mark_repairs(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, _, _ = window(text, at)
        marks[at] = within(a, 0x0B, CR) | (a == 0xC2) & (b < 0xA0)


@kernel
def _mark_folds(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, c, _ = window(text, at)
        latin = (a == 0xC2) & ((b == 0xA0) | (b == 0xB5) | within(b, 0xBC, 0xBE))
        dash_or_quote = (b == 0x80) & within(c, 0x90, 0xA6)
        symbol = within(a, 0xE2, 0xE3) & (b <= 0x91) & ~dash_or_quote
        marks[at] = latin | symbol | (a == 0xEF) | (a == 0xF0) & (b == 0x9D)


@kernel
def _mark_deletions(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, c, _ = window(text, at)
        control = (a < SPACE) & (a != TAB) & (a != LF) | (a == 0x7F)
        two_bytes = (a == 0xC2) & ((b < 0xA0) | (b == 0xAD)) | (a == 0xCE) & (b == 0xA2)
        zero_width = (a == 0xE2) & ((b == 0x80) & (c < 0x90) | (b == 0x81))
        marks[at] = control | two_bytes | zero_width | within(a, 0xEE, FENCE - 1)


@kernel
def _translate(
    text: Bytes, hits: Offsets, out: Bytes, index: Index, replacements: Bytes, ends: Offsets
) -> int:
    """Replace characters by a table. CR LF is one break; a space parts a digit from a fraction."""
    done = written = 0
    for at in hits:
        code, width = decode(text, at)
        entry = index[code]
        if not entry:
            continue
        written = copy(text, done, at, out, written)
        done = at + width
        if code == CR and text[done] == LF:
            continue
        for first, last in FRACTIONS:
            if first <= code <= last and DIGITS[out[written - 1]]:
                out[written] = SPACE
                written += 1
        written = copy(replacements, ends[entry - 1], ends[entry], out, written)
    return copy(text, done, len(text), out, written)

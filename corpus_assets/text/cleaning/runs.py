"""Rules 8 and 9: runs of spaces, of punctuation and of blank lines."""

import numpy as np

from corpus_assets.text.buffers import Bytes, Offsets, copy, decode, inlined, kernel
from corpus_assets.text.cleaning.scanning import (
    BLANKS,
    IN_LINE,
    LF,
    SPACE,
    TAB,
    WHITESPACE,
    holds,
    literal,
    opens_block,
    repeat_end,
    skip,
    skip_back,
    token_at,
    within,
)
from corpus_assets.text.cleaning.stream import Flags, rewrite, window

REPEATED = "-‐‑‒–—―|_*=#~/\\!%@^"
# A run becomes as long as the highest rung that it reaches.
LADDER = (1, 3, 5, 20)
DEEPEST_HEADING = 6

DOT, HASH, _ZERO, _NINE = b".#09"
_ELLIPSIS = literal("…")
_IS_REPEATED = np.bincount([ord(character) for character in REPEATED]) > 0


def shorten_runs(text: Bytes) -> Bytes:
    """Rule 8: outside URLs, runs step down the ladder. Indentation and headings stay."""
    return rewrite(text, _mark_runs, _shorten)


def collapse_blank_lines(text: Bytes) -> Bytes:
    """Rule 9: two or more blank lines become one."""
    return rewrite(text, _mark_blank_lines, _collapse)


@inlined
def _is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@kernel
def _mark_runs(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, c, d = window(text, at)
        four = (a == b) & (a == c) & (a == d) & (a < 0x80) & ~within(a, _ZERO, _NINE)
        dots = (a == DOT) & ((b == DOT) | (b == 0xE2))
        # U+2026, or one of U+2010-2015 before another character of its kind.
        wide = (a == 0xE2) & (b == 0x80) & ((c == 0xA6) | within(c, 0x90, 0x95) & (d == 0xE2))
        marks[at] = _is_blank(a) & _is_blank(b) | four | dots | wide


@kernel
def _rung(length: int) -> int:
    reached = 1
    for rung in LADDER:
        reached = rung if length >= rung else reached
    return reached


@kernel
def _dots_end(text: Bytes, at: int) -> int:
    while text[at] == DOT or holds(text, at, _ELLIPSIS):
        at += 1 if text[at] == DOT else len(_ELLIPSIS)
    return at


@kernel
def _run(text: Bytes, at: int) -> tuple[int, int]:
    """Where the run that starts here ends, and how many bytes replace it: 0 if it stays."""
    if BLANKS[text[at]]:
        end = skip(text, at, BLANKS)
        return end, _rung(end - at) if IN_LINE[text[at - 1]] else 0
    # An ellipsis is three bytes long, just as it counts for three dots.
    end = _dots_end(text, at)
    if end > at:
        return end, _rung(end - at) if end - at > 2 else 0
    code, width = decode(text, at)
    end = repeat_end(text, at)
    length = (end - at) // width
    if length <= 2 or code >= len(_IS_REPEATED) or not _IS_REPEATED[code]:
        return end, 0
    ends_word = BLANKS[text[end]] or not IN_LINE[text[end]]
    if code == HASH and length <= DEEPEST_HEADING and ends_word and opens_block(text, at):
        return end, 0
    return end, _rung(length) * width


@kernel
def _shorten(text: Bytes, hits: Offsets, out: Bytes) -> int:
    done = written = end = token_end = 0
    in_url = False
    for at in hits:
        if at < end:
            continue
        end, size = _run(text, at)
        blank = BLANKS[text[at]]
        if size and not blank and at >= token_end:
            token_end, in_url = token_at(text, at)
        if not size or (in_url and not blank):
            continue
        written = copy(text, done, at, out, written)
        filler = SPACE if blank else DOT if _dots_end(text, at) > at else 0
        for step in range(size):
            out[written + step] = filler or text[at + step]
        done, written = end, written + size
    return copy(text, done, len(text), out, written)


@kernel
def _mark_blank_lines(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, c, _ = window(text, at)
        marks[at] = (a == LF) & (b <= SPACE) & (c <= SPACE)


@kernel
def _collapse(text: Bytes, hits: Offsets, out: Bytes) -> int:
    done = written = end = 0
    for at in hits:
        if at < end:
            continue
        end = skip_back(text, skip(text, at, WHITESPACE), BLANKS)
        # A second line break that is not the last one means two blank lines or more.
        if skip(text, at + 1, BLANKS) < end - 1:
            written = copy(text, done, at + 1, out, written)
            done = end - 1
    return copy(text, done, len(text), out, written)

"""What the rules share to read a stream: sets of bytes, lines, tokens and URLs."""

import string

import numpy as np

from corpus_assets.text.buffers import Bytes, decode, inlined, kernel
from corpus_assets.text.cleaning.stream import FENCE, Flags

TAB, LF, CR, SPACE = b"\t\n\r "
# Setting this bit turns an ASCII capital into its small letter.
LOWER = 0x20


def literal(word: str) -> Bytes:
    """A word as a constant that a kernel can compare with."""
    return np.frombuffer(word.encode(), np.uint8)


def any_of(members: str) -> Flags:
    """A set of ASCII bytes."""
    members_at = np.zeros(256, np.bool_)
    members_at[literal(members)] = True
    return members_at


def none_of(excluded: str) -> Flags:
    """Every byte of a document's text but these."""
    return ~any_of(excluded) & (np.arange(256) < FENCE)


BLANKS = any_of(" \t")
WHITESPACE = any_of(" \t\n")
DIGITS = any_of(string.digits)
HEX_DIGITS = any_of(string.hexdigits)
ALPHANUMERIC = any_of(string.ascii_letters + string.digits)
IN_LINE = none_of("\n")

_SCHEME_END = literal("://")
_WWW = literal("www.")


@inlined
def within(value: int, low: int, high: int) -> bool:
    """A range check without a branch."""
    return (value >= low) & (value <= high)


@inlined
def starts_character(byte: int) -> bool:
    return (byte & 0xC0) != 0x80


@kernel
def skip(text: Bytes, at: int, members: Flags) -> int:
    """The end of the run of a set's bytes that starts here."""
    while members[text[np.uint64(at)]]:
        at += 1
    return at


@kernel
def skip_back(text: Bytes, at: int, members: Flags) -> int:
    """The start of the run of a set's bytes that ends here."""
    while members[text[np.uint64(at - 1)]]:
        at -= 1
    return at


@kernel
def holds(text: Bytes, at: int, word: Bytes) -> bool:
    """Whether a word starts here."""
    step = 0
    while step < len(word) and text[at + step] == word[step]:
        step += 1
    return step == len(word)


@inlined
def lower(byte: int) -> int:
    return byte | LOWER * within(byte, 0x41, 0x5A)


@kernel
def holds_any_case(text: Bytes, at: int, word: Bytes) -> bool:
    """Whether a word, given in small letters, starts here in any case."""
    step = 0
    while step < len(word) and lower(text[at + step]) == word[step]:
        step += 1
    return step == len(word)


@kernel
def repeat_end(text: Bytes, at: int) -> int:
    """The end of the repeats of the character that starts here."""
    width = decode(text, at)[1]
    end = at + width
    while text[end] == text[end - width]:
        end += 1
    return end - (end - at) % width


@kernel
def opens_block(text: Bytes, at: int) -> bool:
    """Whether at most three spaces precede on the line, as Markdown asks of a fence or heading."""
    start = at
    while at - start < 3 and text[start - 1] == SPACE:
        start -= 1
    return not IN_LINE[text[start - 1]]


@inlined
def is_space(code: int) -> bool:
    """Unicode's White_Space, less U+0085, which is read as an ellipsis."""
    if code < 0x1680:
        return (code == SPACE) | within(code, TAB, CR) | (code == 0xA0)
    return within(code, 0x2000, 0x200A) | (code in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000))


@kernel
def skip_characters(text: Bytes, at: int, spaces: bool) -> int:
    """The end of the run of whitespace, or else of the token, that starts here."""
    while text[at] < FENCE:
        code, width = decode(text, at)
        if is_space(code) != spaces:
            break
        at += width
    return at


@kernel
def skip_characters_back(text: Bytes, at: int, spaces: bool) -> int:
    """The start of the run of whitespace, or else of the token, that ends here."""
    while text[at - 1] < FENCE:
        before = at - 1
        while not starts_character(text[before]):
            before -= 1
        if is_space(decode(text, before)[0]) != spaces:
            break
        at = before
    return at


@kernel
def token_at(text: Bytes, at: int) -> tuple[int, bool]:
    """Where the token around a position ends, and whether it is a URL."""
    start, end = skip_characters_back(text, at, False), skip_characters(text, at, False)
    for inside in range(start, end):
        if text[inside] == _SCHEME_END[0] and holds(text, inside, _SCHEME_END):
            return end, True
    return end, holds_any_case(text, start, _WWW)

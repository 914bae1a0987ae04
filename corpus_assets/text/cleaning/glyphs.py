"""Rule 4: the names that PDF extractors print for glyphs that they cannot read."""

import string

from corpus_assets.text.buffers import Bytes, Offsets, copy, decode, kernel
from corpus_assets.text.cleaning.scanning import (
    DIGITS,
    HEX_DIGITS,
    IN_LINE,
    LF,
    LOWER,
    any_of,
    holds,
    holds_any_case,
    is_space,
    literal,
    none_of,
    skip,
    skip_back,
    starts_character,
    token_at,
    within,
)
from corpus_assets.text.cleaning.stream import Flags, rewrite, window

MAX_BRACKETED = 200
# A line is dropped if it has this many matches, and this many per 100 non-space characters.
LINE_MATCHES = 10
LINE_PERCENT = 9

LESS, GREATER, OPEN, CLOSE, SLASH, PLUS, HYPHEN = b"<>()/+-"
_BRACKETS = (tuple(b"<>"), tuple(b"()"), tuple(b"[]"))
_C, _G, _H, _L, _U, _Y, _CAPITAL_A, _CAPITAL_Z = b"cghluyAZ"

_CAPITALS = any_of(string.ascii_uppercase)
_IDENTIFIER = any_of(string.ascii_letters + string.digits + "_")
_FONT_NAME = _IDENTIFIER | any_of("-")
_BRACKETED_FONT_NAME = none_of("<> \t\n")
_GLYPH, _CAPITAL_GLYPH = literal("glyph"), literal("GLYPH")
_CODE, _FONT = literal("<c="), literal(",font=/")
_CID, _UNI, _GID = literal("(cid:"), literal("/uni"), literal("/gid")
_HYPHENMINUS = literal("/hyphenminus")


def remove_glyph_debris(text: Bytes) -> Bytes:
    """Rule 4: glyph names outside URLs go, and so does a line that is thick with them."""
    return rewrite(text, _mark_debris, _remove)


@kernel
def _mark_debris(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, c, _ = window(text, at)
        glyph = (a | LOWER == _G) & (b | LOWER == _L) & (c | LOWER == _Y)
        name = (b == _G) | (b == _H) | (b == _U) | within(b, _CAPITAL_A, _CAPITAL_Z)
        marks[at] = glyph | (a == SLASH) & name | ((a == LESS) | (a == OPEN)) & (b == _C)


@kernel
def _bracket_end(text: Bytes, at: int, closer: int) -> int:
    """The end of a short bracketed text on one line, or 0."""
    characters = 0
    while characters <= MAX_BRACKETED and IN_LINE[text[at]]:
        if text[at] == closer:
            return at + 1
        characters += starts_character(text[at])
        at += 1
    return 0


@kernel
def _glyph_end(text: Bytes, at: int) -> int:
    """The end of `glyph<...>`, `GLYPH(...)`, `GLYPH[...]` or a lone `GLYPH`, or 0."""
    if not holds_any_case(text, at, _GLYPH):
        return 0
    after = at + len(_GLYPH)
    opener, capitals = text[after], holds(text, at, _CAPITAL_GLYPH)
    for left, right in _BRACKETS:
        if opener == left and (capitals or opener == LESS):
            end = _bracket_end(text, after + 1, right)
            if end:
                return end
    in_word = _IDENTIFIER[text[at - 1]] | _IDENTIFIER[opener]
    return after if capitals and not in_word else 0


@kernel
def _run_end(text: Bytes, at: int, members: Flags) -> int:
    """The end of one or more of a set's bytes, or 0."""
    return skip(text, at, members) if members[text[at]] else 0


@kernel
def _name_end(text: Bytes, at: int) -> int:
    """The end of `/hyphenminus`, `/uni03B1`, `/g12`, `/gid12` or `/ABCDEF+Font`, or 0."""
    if holds(text, at, _HYPHENMINUS):
        return at + len(_HYPHENMINUS)
    if holds(text, at, _UNI):
        start = at + len(_UNI)
        digits = skip(text, start, HEX_DIGITS) - start
        return start + min(digits, 6) if digits >= 4 else 0
    if text[at + 1] == _G:
        return _run_end(text, at + (len(_GID) if holds(text, at, _GID) else 2), DIGITS)
    end = skip(text, at + 1, _CAPITALS)
    return _run_end(text, end + 1, _FONT_NAME) if end == at + 7 and text[end] == PLUS else 0


@kernel
def _debris_end(text: Bytes, at: int) -> int:
    """The end of the debris that starts here, or 0."""
    if text[at] == SLASH:
        return _name_end(text, at)
    if holds(text, at, _CID):
        end = _run_end(text, at + len(_CID), DIGITS)
        return end + 1 if end and text[end] == CLOSE else 0
    if holds(text, at, _CODE):
        end = _run_end(text, at + len(_CODE), DIGITS)
        if not (end and holds(text, end, _FONT)):
            return 0
        end = _run_end(text, end + len(_FONT), _BRACKETED_FONT_NAME)
        return end + 1 if end and text[end] == GREATER else 0
    return _glyph_end(text, at)


@kernel
def _non_spaces(text: Bytes, at: int, end: int) -> int:
    count = 0
    while at < end:
        code, width = decode(text, at)
        count += not is_space(code)
        at += width
    return count


@kernel
def _remove(text: Bytes, hits: Offsets, out: Bytes) -> int:
    done = written = hit = token_end = 0
    in_url = False
    while hit < len(hits):
        start, end = skip_back(text, hits[hit], IN_LINE), skip(text, hits[hit], IN_LINE)
        written = before_line = copy(text, done, start, out, written)
        done, matches = start, 0
        while hit < len(hits) and hits[hit] < end:
            at = hits[hit]
            hit += 1
            if at >= token_end:
                token_end, in_url = token_at(text, at)
            debris_end = 0 if at < done or in_url else _debris_end(text, at)
            if debris_end:
                written = copy(text, done, at, out, written)
                done, matches = debris_end, matches + 1
                if holds(text, at, _HYPHENMINUS):
                    out[written] = HYPHEN
                    written += 1
        many = matches >= LINE_MATCHES
        if many and 100 * matches >= LINE_PERCENT * _non_spaces(text, start, end):
            written, done = before_line, end + (text[end] == LF)
    return copy(text, done, len(text), out, written)

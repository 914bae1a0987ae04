"""Rule 2: inline images, HTML tags, scripts, styles and comments."""

import string
from functools import cache

import numpy as np

from corpus_assets.text.buffers import Bytes, Offsets, copy, kernel
from corpus_assets.text.cleaning.names import find_name, name_rows
from corpus_assets.text.cleaning.scanning import (
    ALPHANUMERIC,
    BLANKS,
    IN_LINE,
    LOWER,
    SPACE,
    WHITESPACE,
    any_of,
    holds,
    holds_any_case,
    literal,
    none_of,
    skip,
    skip_back,
    within,
)
from corpus_assets.text.cleaning.stream import FENCE, Flags, rewrite, window

# HTML's elements, obsolete ones included. Those of the first list keep two words apart.
SEPARATING_ELEMENTS = """
    address article aside blockquote body br caption center col colgroup dd details dialog dir div
    dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup
    hr html legend li main menu nav noframes ol optgroup option p pre search section summary table
    tbody td tfoot th thead title tr ul
"""
INLINE_ELEMENTS = """
    a abbr acronym applet area audio b base basefont bdi bdo big blink button canvas cite code data
    datalist del dfn em embed font i iframe img input ins kbd label link map mark marquee meta meter
    nobr noscript object output param picture progress q rb rp rt rtc ruby s samp select slot small
    source span strike strong sub sup template textarea time track tt u var video wbr
"""
INLINE, SEPARATING, SCRIPT, STYLE, COMMENT = range(5)

LESS, GREATER, SLASH, EQUALS, BANG, QUOTE, APOSTROPHE, BRACKET, OPEN, CLOSE = b"<>/=!\"'[()"
_SMALL_A, _SMALL_Z = b"az"
# Stands for a separating tag until its neighbours are known. It cannot occur in UTF-8.
_SEPARATOR = 0xFD

_ATTRIBUTE_NAME = any_of(string.ascii_letters + string.digits + "_:.-")
_IN_QUOTES = none_of('"')
_IN_APOSTROPHES = none_of("'")
_BARE_VALUE = none_of(" \t\n\"'<>")
_ALT_TEXT = none_of("[]\n")
_TARGET = none_of("()\n")
_GAP = BLANKS | (np.arange(256) == _SEPARATOR)
_DATA_TARGET = literal("](data:")
_COMMENT_START, _COMMENT_END = literal("<!--"), literal("-->")
_SCRIPT_END, _STYLE_END = literal("</script"), literal("</style")


def remove_markup(text: Bytes) -> Bytes:
    """Rule 2: `data:` images and HTML go; a run of separating tags between words leaves a space."""
    stripped = rewrite(text, _mark_markup, _remove, _elements)
    return text if stripped is text else rewrite(stripped, _mark_separators, _separate)


@cache
def _elements() -> tuple[Bytes, Offsets]:
    kinds = dict.fromkeys(INLINE_ELEMENTS.split(), INLINE) | {"script": SCRIPT, "style": STYLE}
    kinds |= dict.fromkeys(SEPARATING_ELEMENTS.split(), SEPARATING)
    return name_rows(sorted(kinds)), np.array([kinds[name] for name in sorted(kinds)])


@kernel
def _mark_markup(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, b, _, _ = window(text, at)
        tag = (a == LESS) & (within(b | LOWER, _SMALL_A, _SMALL_Z) | (b == SLASH) | (b == BANG))
        marks[at] = tag | (a == BANG) & (b == BRACKET)


@kernel
def _image_end(text: Bytes, at: int) -> int:
    """The end of `![alt](data:...)`, or 0. The target may hold unnested pairs of parentheses."""
    at = skip(text, at + 2, _ALT_TEXT)
    if not holds_any_case(text, at, _DATA_TARGET):
        return 0
    at = skip(text, at + len(_DATA_TARGET), _TARGET)
    while text[at] == OPEN:
        at = skip(text, at + 1, _TARGET)
        if text[at] != CLOSE:
            return 0
        at = skip(text, at + 1, _TARGET)
    return at + 1 if text[at] == CLOSE else 0


@kernel
def _attribute_end(text: Bytes, at: int) -> int:
    """The end of `name=value`, or 0."""
    name_end = skip(text, at, _ATTRIBUTE_NAME)
    equals = skip(text, name_end, WHITESPACE)
    if name_end == at or text[equals] != EQUALS:
        return 0
    value = skip(text, equals + 1, WHITESPACE)
    if text[value] == QUOTE or text[value] == APOSTROPHE:
        end = skip(text, value + 1, _IN_QUOTES if text[value] == QUOTE else _IN_APOSTROPHES)
        return end + 1 if text[end] == text[value] else 0
    end = skip(text, value, _BARE_VALUE)
    return end if end > value else 0


@kernel
def _tag(text: Bytes, at: int, names: Bytes, kinds: Offsets) -> tuple[int, int]:
    """The end of the tag that starts here, or 0, and its kind."""
    closing = text[at + 1] == SLASH
    start = at + 1 + closing
    end = skip(text, start, ALPHANUMERIC)
    row = find_name(names, text, start, end, True)
    while row >= 0 and end:
        following = skip(text, end, WHITESPACE)
        empty = text[following] == SLASH
        if text[following + empty] == GREATER:
            no_content = kinds[row] >= SCRIPT and (closing or empty)
            return following + empty + 1, INLINE if no_content else kinds[row]
        end = _attribute_end(text, following) if following > end else 0
    return 0, INLINE


@kernel
def _content_end(text: Bytes, at: int, kind: int) -> tuple[int, bool]:
    """Where a comment, script or style is closed, or else where the search for that stopped."""
    closer = _COMMENT_END if kind == COMMENT else _SCRIPT_END if kind == SCRIPT else _STYLE_END
    while text[at] < FENCE:
        if text[at] == closer[0] and holds_any_case(text, at, closer):
            if kind == COMMENT:
                return at + len(closer), True
            end = skip(text, at + len(closer), WHITESPACE)
            if text[end] == GREATER:
                return end + 1, True
        at += 1
    return at, False


@kernel
def _remove(text: Bytes, hits: Offsets, out: Bytes, names: Bytes, kinds: Offsets) -> int:
    """What is never closed keeps its content, so one stray `<script>` costs no text."""
    done = written = 0
    # Remembering a failed search keeps the time linear.
    unclosed_until = [0] * (COMMENT + 1)
    for at in hits:
        if at < done:
            continue
        if text[at] == BANG:
            end, kind = _image_end(text, at), INLINE
        elif holds(text, at, _COMMENT_START):
            end, kind = 0, COMMENT
        else:
            end, kind = _tag(text, at, names, kinds)
        if kind >= SCRIPT and at >= unclosed_until[kind]:
            # From the opener's own dashes, since HTML reads `<!-->` as a whole comment.
            stop, closed = _content_end(text, max(end, at + 2), kind)
            if closed:
                end = stop
            else:
                unclosed_until[kind] = stop
        if end:
            written = copy(text, done, at, out, written)
            done = end
            if kind == SEPARATING:
                out[written] = _SEPARATOR
                written += 1
    return copy(text, done, len(text), out, written)


@kernel
def _mark_separators(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        marks[at] = text[at] == _SEPARATOR


@kernel
def _separate(text: Bytes, hits: Offsets, out: Bytes) -> int:
    """Separators and the blanks around them become one space; at a line's edge they just go."""
    done = written = gap_end = 0
    for at in hits:
        if at < done:
            continue
        if at >= gap_end:
            gap_start, gap_end = skip_back(text, at, BLANKS), skip(text, at, _GAP)
            if IN_LINE[text[gap_start - 1]] and IN_LINE[text[gap_end]]:
                written = copy(text, done, gap_start, out, written) + 1
                out[written - 1] = SPACE
                done = gap_end
                continue
        written = copy(text, done, at, out, written)
        done = at + 1
    return copy(text, done, len(text), out, written)

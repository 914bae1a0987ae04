"""How noisy a text's Greek is; docs/scores.md defines each score."""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corpus_assets.text.buffers import Bytes, Offsets, decode, inlined, kernel, string_buffers
from corpus_assets.text.characters import (
    PADDING,
    by_first_bytes,
    character_starts,
    first_bytes,
    padded,
    segment_end,
)
from corpus_assets.text.machine import bit_count, lowest_bit, places_of, places_with

_GREEK_BLOCKS = ((0x0370, 0x03FF), (0x1F00, 0x1FFF))
_MARK_BLOCKS = ((0x0300, 0x036F), (0x1DC0, 0x1DFF), (0x20D0, 0x20FF))
_VOWELS = "αεηιουωάέήίόύώϊϋΰΑΕΗΙΟΥΩΆΈΉΊΌΎΏ"
_MAY_DOUBLE = "γκλμνπρστ"
_BAD_PAIRS = ("κξ", "γξ", "χξ", "πψ", "βψ", "φψ", "ρλ", "μρ", "γβ", "δτ", "τδ", "βπ", "πβ")
_LONGEST_RUN, _LONGEST_WORD, _MOST_EXCESS = 3, 20, 380
_USUAL_SHORT_WORD_RATE = 26

# A character's traits: these flags, a bit for each letter that would close a bad pair after it,
# the same bit for itself if it is such a letter, and its number among the Greek characters.
_VOWEL, _CONSONANT, _POLYTONIC, _MARK, _SPACE, _SINGLE, _SIGMA = (1 << bit for bit in range(7))
_GREEK = _VOWEL | _CONSONANT
_CLOSERS = sorted({pair[1] for pair in _BAD_PAIRS})
_OPENS_AT, _CLOSES_AT, _NUMBER_AT = 7, 7 + len(_CLOSERS), 7 + 2 * len(_CLOSERS)
_OPENS_PAIR = (1 << _CLOSES_AT) - (1 << _OPENS_AT)
# No character from here on has a trait.
_PLAIN = 0x3001
_LF, _BAR = b"\n|"

# In a byte of flags, where the first five traits stand too.
_ENDS_LONG_RUN, _ENDS_WORD = 1 << 5, 1 << 6
# Spaces stand round a segment, so that no rule has to mind its ends.
_MARGIN = 64
# Of 64 flags in a row, a window answers for this many. The rest show how their words began.
_WINDOW = 64 - _LONGEST_WORD
_HALF_POINTS, _LETTERS, _SHORT_WORDS, _GREEK_TOKENS, _POLYTONIC_TOKENS = range(5)

Traits = npt.NDArray[np.uint32]


def _traits() -> Traits:
    traits = np.zeros(_PLAIN + 1, np.uint32)
    greek = [code for first, last in _GREEK_BLOCKS for code in range(first, last + 1)]
    traits[greek] = np.arange(len(greek)) << _NUMBER_AT | _CONSONANT | _SINGLE
    traits[0x1F00:0x2000] |= _POLYTONIC
    for first, last in _MARK_BLOCKS:
        traits[first : last + 1] = _MARK | _POLYTONIC
    # Unicode's White_Space, which is Python's without the four separator controls.
    traits[[code for code in range(_PLAIN) if chr(code).isspace()]] = _SPACE
    traits[0x1C:0x20] = 0
    traits[list(map(ord, _VOWELS))] ^= _CONSONANT | _VOWEL
    traits[list(map(ord, _MAY_DOUBLE))] ^= _SINGLE
    traits[ord("σ")] |= _SIGMA
    for pair in _BAD_PAIRS:
        for letter, shift in zip(pair, (_OPENS_AT, _CLOSES_AT), strict=True):
            traits[[ord(letter), ord(letter.upper())]] |= 1 << shift + _CLOSERS.index(pair[1])
    return traits


_TRAITS = _traits()
# Marks and wide characters both take the slower way.
_SHORT_TRAITS = by_first_bytes(_TRAITS, _MARK)


class GreekScores(NamedTuple):
    """One value of each for every text."""

    badness: npt.NDArray[np.float64]
    len_greek: npt.NDArray[np.int64]
    polytonic_ratio: npt.NDArray[np.float64]
    table_ratio: npt.NDArray[np.float64]


def greek_scores(texts: pa.Array | pa.ChunkedArray) -> GreekScores:
    """Score each text. A null scores as an empty text."""
    data, offsets = string_buffers(texts)
    longest = int(np.diff(offsets).max(initial=0))
    tallies, lines = _tally_texts(data, offsets, longest, _SHORT_TRAITS)
    half_points, letters, short_words, greek_tokens, polytonic_tokens = tallies.T
    per_letter = np.maximum(letters, 1)
    excess_of_short_words = 1000 * short_words / per_letter - _USUAL_SHORT_WORD_RATE
    return GreekScores(
        500 * half_points / per_letter + np.maximum(0.0, excess_of_short_words),
        letters.copy(),
        polytonic_tokens / np.maximum(greek_tokens, 1),
        lines[:, 1] / np.maximum(lines.sum(axis=1), 1),
    )


@inlined
def _traits_of(code: Any) -> Any:
    return _TRAITS[np.uint64(min(code, _PLAIN))]


@kernel
def _look_up(text: Bytes, short_traits: Traits, traits: Traits) -> int:
    """Write each character's traits after the margin, and return where they end.

    A mark only makes the character before it polytonic, unless that is a space.
    """
    one, end = np.uint64(1), np.uint64(_MARGIN)
    for block in range(0, len(text), 64):
        starts = character_starts(text, block)
        while starts:
            at = block + lowest_bit(starts)
            starts &= starts - one
            found = short_traits[first_bytes(text, at)]
            if found & _MARK:
                found = _traits_of(decode(text, at)[0])
                if found & _MARK and not traits[end - one] & _SPACE:
                    traits[end - one] |= _POLYTONIC
                    continue
            traits[end] = found
            end += one
    traits[end] = _SPACE
    return int(np.int64(end))


@inlined
def _same(one: Any, other: Any) -> Any:
    return np.uint32((one ^ other) & ~_POLYTONIC) == 0


@inlined
def _has(traits: Any, wanted: Any) -> Any:
    return np.uint32(traits & wanted) != 0


@kernel
def _tally_neighbours(traits: Traits, flags: Bytes, tallies: Offsets) -> None:
    """The rules that see three characters back and one ahead. With no branch, this vectorizes."""
    half_points = letters = short_words = np.int32(0)
    for at in range(len(traits) - 4):
        a, b, c, this, after = (
            traits[at],
            traits[at + 1],
            traits[at + 2],
            traits[at + 3],
            traits[at + 4],
        )
        ends_word = _has(this, _GREEK) & ~_has(after, _GREEK)
        bad_pair = _has(c & _OPENS_PAIR, this >> _CLOSES_AT - _OPENS_AT)
        double = _has(this, _SINGLE) & _same(c, this) & ~_same(b, this) & ~_same(after, this)
        final_sigma = ends_word & _has(this, _SIGMA)
        is_short = ends_word & ~(_has(b, _GREEK) & _has(c, _GREEK))
        run = a & b & c & this & _GREEK
        ends_long_run = _has(run, _GREEK) & _has(after, _GREEK) & ~_has(after, run)
        half_points = np.int32(half_points + 4 * bad_pair + 4 * double + 5 * final_sigma)
        letters = np.int32(letters + _has(this, _GREEK))
        short_words = np.int32(short_words + is_short)
        flags[at] = this & 0x1F | ends_long_run * _ENDS_LONG_RUN | ends_word * _ENDS_WORD
    tallies[_HALF_POINTS] += half_points
    tallies[_LETTERS] += letters
    tallies[_SHORT_WORDS] += short_words


@inlined
def _run_length(flags: Bytes, last: int, kind: Any) -> int:
    at = last
    while flags[np.uint64(at)] & kind:
        at -= 1
    return last - at


@inlined
def _run_half_points(flags: Bytes, last: int) -> int:
    kind = flags[last] & _GREEK
    return max(0, _run_length(flags, last, kind) - _LONGEST_RUN) * (2 if kind == _VOWEL else 3)


@kernel
def _tally_spans(flags: Bytes, end: int, tallies: Offsets) -> None:
    """The rules for whole runs, words and tokens, on a bit for each character."""
    one, own = np.uint64(1), np.uint64((1 << _WINDOW) - 1)
    greek_carry = polytonic_carry = np.uint64(0)
    for at in range(_MARGIN, end + 1, _WINDOW):
        run_ends = places_with(flags, at, np.uint8(_ENDS_LONG_RUN)) & own
        while run_ends:
            tallies[_HALF_POINTS] += _run_half_points(flags, at + lowest_bit(run_ends))
            run_ends &= run_ends - one

        # Each step keeps the bits that start a longer row: of 2, 4, 8, 16 and 21.
        rows = places_with(flags, at - _LONGEST_WORD, np.uint8(_GREEK))
        for step in (1, 2, 4, 8, _LONGEST_WORD - 15):
            rows &= rows >> np.uint64(step)
        long_word_ends = rows & places_with(flags, at, np.uint8(_ENDS_WORD))
        while long_word_ends:
            length = _run_length(flags, at + lowest_bit(long_word_ends), _GREEK)
            tallies[_HALF_POINTS] += 2 * min(length - _LONGEST_WORD, _MOST_EXCESS)
            long_word_ends &= long_word_ends - one

        # Adding any bits to a token's row of ones carries into the space after it.
        spaces = places_with(flags, at, np.uint8(_SPACE)) & own
        greek = (own ^ spaces) + (places_with(flags, at, np.uint8(_GREEK)) & own) + greek_carry
        marked = places_with(flags, at, np.uint8(_POLYTONIC)) & own
        polytonic = (own ^ spaces) + marked + polytonic_carry
        greek_carry, polytonic_carry = greek >> np.uint64(_WINDOW), polytonic >> np.uint64(_WINDOW)
        tallies[_GREEK_TOKENS] += bit_count(greek & spaces)
        tallies[_POLYTONIC_TOKENS] += bit_count(greek & polytonic & spaces)


@kernel
def _line_end(text: Bytes, at: int) -> int:
    while at + 64 <= len(text):
        feeds = places_of(text, at, np.uint8(_LF))
        if feeds:
            return at + lowest_bit(feeds)
        at += 64
    while at < len(text) and text[at] != _LF:
        at += 1
    return at


@inlined
def _skip_spaces(text: Bytes, at: int, end: int) -> int:
    while at < end:
        code, width = decode(text, at)
        if not _traits_of(code) & _SPACE:
            break
        at += width
    return at


@kernel
def _next_table_line(text: Bytes, at: int, lines: Offsets) -> tuple[int, int]:
    """Its start and end, or the text's end twice. Counts the lines of prose and of tables."""
    while at < len(text):
        at = _skip_spaces(text, at, len(text))
        end = last_bar = _line_end(text, at)
        if at < end and text[at] == _BAR:
            last_bar -= 1
            while text[last_bar] != _BAR:
                last_bar -= 1
            if _skip_spaces(text, last_bar + 1, end) == end:
                lines[1] += 1
                return at, end
        lines[0] += at < end
        at = end
    return len(text), len(text)


@kernel
def _tally_texts(
    data: Bytes, offsets: Offsets, longest: int, short_traits: Traits
) -> tuple[Offsets, Offsets]:
    rows = len(offsets) - 1
    tallies, lines = np.zeros((rows, 5), np.int64), np.zeros((rows, 2), np.int64)
    # Only a text with no space fills these, and untouched pages cost nothing.
    room = np.empty(longest + PADDING, np.uint8)
    traits = np.empty(_MARGIN + longest + 1, np.uint32)
    flags = np.empty(longest + 3 * _MARGIN, np.uint8)
    traits[:_MARGIN], flags[:_MARGIN] = _SPACE, _SPACE
    for row in range(rows):
        text, at, own = data[offsets[row] : offsets[row + 1]], 0, tallies[row]
        while at < len(text):
            prose_end, table_end = _next_table_line(text, at, lines[row])
            while at < prose_end:
                start, at = at, segment_end(text, at, prose_end)
                end = _look_up(padded(text[start:at], room), short_traits, traits)
                _tally_neighbours(traits[_MARGIN - 3 : end + 1], flags[_MARGIN:], own)
                flags[end : end + _MARGIN] = _SPACE
                _tally_spans(flags, end, own)
                if at == len(text):
                    own[_HALF_POINTS] += _run_half_points(flags, end - 1)
            at = table_end
    return tallies, lines

"""How noisy a text's Greek is; docs/scores.md defines each score."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corpus_assets.text.buffers import Bytes, Offsets, decode, inlined, kernel, string_buffers

_GREEK_BLOCKS = ((0x0370, 0x03FF), (0x1F00, 0x1FFF))
_MARK_BLOCKS = ((0x0300, 0x036F), (0x1DC0, 0x1DFF), (0x20D0, 0x20FF))
_VOWELS = "αεηιουωάέήίόύώϊϋΰΑΕΗΙΟΥΩΆΈΉΊΌΎΏ"
_MAY_DOUBLE = "γκλμνπρστ"
_BAD_PAIRS = ("κξ", "γξ", "χξ", "πψ", "βψ", "φψ", "ρλ", "μρ", "γβ", "δτ", "τδ", "βπ", "πβ")
_LONGEST_RUN, _LONGEST_WORD, _MOST_EXCESS = 3, 20, 380
_USUAL_SHORT_WORD_RATE = 26

# A character's traits. Bits 8 to 20 say which bad pairs it opens, and the next 13 which it closes.
_VOWEL, _CONSONANT, _POLYTONIC, _MARK, _SPACE, _SINGLE, _SIGMA = (1 << bit for bit in range(7))
_GREEK = _VOWEL | _CONSONANT
_FIRST_PAIR_BIT = 8
_PAIRS = len(_BAD_PAIRS)
_OPENS_PAIR = (1 << _PAIRS) - 1 << _FIRST_PAIR_BIT
# No character from here on has a trait.
_PLAIN = 0x3001
_LF, _BAR = b"\n|"


def _traits() -> npt.NDArray[np.int64]:
    traits = np.zeros(_PLAIN + 1, np.int64)
    for first, last in _GREEK_BLOCKS:
        traits[first : last + 1] = _CONSONANT | _SINGLE
    traits[0x1F00:0x2000] |= _POLYTONIC
    for first, last in _MARK_BLOCKS:
        traits[first : last + 1] = _MARK | _POLYTONIC
    # Unicode's White_Space, which is Python's without the four separator controls.
    traits[[code for code in range(_PLAIN) if chr(code).isspace()]] = _SPACE
    traits[0x1C:0x20] = 0
    traits[list(map(ord, _VOWELS))] ^= _CONSONANT | _VOWEL
    traits[list(map(ord, _MAY_DOUBLE))] ^= _SINGLE
    traits[ord("σ")] |= _SIGMA
    for bit, pair in enumerate(_BAD_PAIRS, _FIRST_PAIR_BIT):
        for letter, shift in zip(pair, (bit, bit + _PAIRS), strict=True):
            traits[[ord(letter), ord(letter.upper())]] |= 1 << shift
    return traits


_TRAITS = _traits()


class GreekScores(NamedTuple):
    """One value of each for every text."""

    badness: npt.NDArray[np.float64]
    len_greek: npt.NDArray[np.int64]
    polytonic_ratio: npt.NDArray[np.float64]
    table_ratio: npt.NDArray[np.float64]


def greek_scores(texts: pa.Array | pa.ChunkedArray) -> GreekScores:
    """Score each text. A null scores as an empty text."""
    rows = len(texts)
    scores = GreekScores(np.empty(rows), np.empty(rows, np.int64), np.empty(rows), np.empty(rows))
    _score_texts(*string_buffers(texts), tuple(scores))
    return scores


@inlined
def _traits_of(code: int) -> int:
    return _TRAITS[np.uint64(min(code, _PLAIN))]


@kernel
def _skip_tables(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """From a line's start, where the next line of prose starts and how many table lines came."""
    tables = 0
    while at < end:
        code, width = decode(data, at)
        if _traits_of(code) & _SPACE:
            at += width
            continue
        if code != _BAR:
            break
        line_end = last_bar = at
        while line_end < end and data[np.uint64(line_end)] != _LF:
            last_bar = line_end if data[np.uint64(line_end)] == _BAR else last_bar
            line_end += 1
        rest = last_bar + 1
        while rest < line_end:
            code, width = decode(data, rest)
            if not _traits_of(code) & _SPACE:
                return at, tables
            rest += width
        at = line_end
        tables += 1
    return at, tables


@inlined
def _run_penalty(run: int, traits: int) -> float:
    return (run - _LONGEST_RUN) * (1.0 if traits & _VOWEL else 1.5)


@kernel
def _score_text(data: Bytes, at: int, end: int) -> tuple[float, int, float, float]:
    """One text's row of `GreekScores`.

    It is one flat loop because a loop for each word, or a pass for each rule, measured slower.
    """
    letters = short_words = greek_tokens = polytonic_tokens = prose_lines = table_lines = 0
    word = run = repeats = token = previous = previous_code = 0
    penalty = 0.0
    while at < end:
        at, tables = _skip_tables(data, at, end)
        table_lines += tables
        prose_lines += at < end
        code = 0
        while code != _LF:
            # A line feed past the text's end closes the last word.
            code, width = decode(data, at) if at < end else (_LF, 1)
            at += width
            traits = _traits_of(code)
            token |= traits
            if traits & _GREEK:
                word += 1
                if previous & _OPENS_PAIR & traits >> _PAIRS:
                    penalty += 2
                if code == previous_code:
                    repeats += 1
                    if traits & _SINGLE and repeats <= 2:
                        penalty += 2 if repeats == 1 else -2  # Three in a row are no double.
                else:
                    repeats = 0
                run_goes_on = (traits & previous & _GREEK) != 0
                if run > _LONGEST_RUN and not run_goes_on:
                    penalty += _run_penalty(run, previous)
                run = run * run_goes_on + 1
            elif traits & _MARK:
                continue
            else:
                if run > _LONGEST_RUN and at > end:
                    penalty += _run_penalty(run, previous)
                if previous & _SIGMA:
                    penalty += 2.5
                if word > _LONGEST_WORD:
                    penalty += min(word - _LONGEST_WORD, _MOST_EXCESS)
                letters += word
                short_words += (word == 1) | (word == 2)
                word = run = 0
                ends_token = (traits & _SPACE) != 0
                ends_greek_token = ends_token & ((token & _GREEK) != 0)
                greek_tokens += ends_greek_token
                polytonic_tokens += ends_greek_token & ((token & _POLYTONIC) != 0)
                token *= not ends_token
            previous, previous_code = traits, code
    short_word_rate = 1000 * short_words / max(letters, 1)
    return (
        1000 * penalty / max(letters, 1) + max(0.0, short_word_rate - _USUAL_SHORT_WORD_RATE),
        letters,
        polytonic_tokens / max(greek_tokens, 1),
        table_lines / max(table_lines + prose_lines, 1),
    )


@kernel
def _score_texts(data: Bytes, offsets: Offsets, scores: tuple[np.ndarray, ...]) -> None:
    badness, len_greek, polytonic_ratio, table_ratio = scores
    for row in range(len(offsets) - 1):
        badness[row], len_greek[row], polytonic_ratio[row], table_ratio[row] = _score_text(
            data, offsets[row], offsets[row + 1]
        )

"""Words, as deduplication and decontamination compare them.

A word is a maximal run of letters, marks and numbers, after NFC and full case folding.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow as pa

from corpus_assets.text.buffers import (
    Bytes,
    Hashes,
    Offsets,
    decode,
    inlined,
    kernel,
    string_buffers,
    strings_from,
    with_room,
)
from corpus_assets.text.characters import (
    PADDING,
    SEGMENT_BYTES,
    by_first_bytes,
    character_starts,
    first_bytes,
    padded,
    segment_end,
)
from corpus_assets.text.composition import with_accents_joined
from corpus_assets.text.machine import lowest_bit

MODIFIER_APOSTROPHE = "\u02bc"

# An entry of the fold table holds up to three folded code points, 0 standing for a separator.
_BITS = np.uint64(20)
_ONE_POINT = np.uint64((1 << 20) - 1)
_MAY_COMPOSE = np.uint64(1 << 62)
_EXPANDS = np.uint64(1 << 61)
_LAST_PLANE_WITH_CASE = 0x20000
_ODD = np.uint64(0x9E3779B97F4A7C15)
_NOTHING = np.uint64(0)


class Words(NamedTuple):
    """Text i has the words hashes[offsets[i]:offsets[i + 1]]."""

    hashes: Hashes
    offsets: Offsets


def _word_characters(points: npt.NDArray[np.uint32]) -> npt.NDArray[np.bool_]:
    categories = "".join(map(unicodedata.category, _as_text(points)))
    return np.isin(np.frombuffer(categories.encode(), "S1")[::2], (b"L", b"M", b"N"))


def _as_text(points: npt.NDArray[np.uint32]) -> str:
    return points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def fold_table() -> Hashes:
    """What each code point adds to a word, and whether NFC may join it to its neighbour."""
    table = np.zeros(0x110000, np.uint64)
    # Past these, Unicode has only private use and unassigned code points.
    points = np.concatenate([np.arange(0x34000), np.arange(0xE0000, 0xE0200)]).astype(np.uint32)
    table[points] = np.where(_word_characters(points), points, 0)
    table[ord(MODIFIER_APOSTROPHE)] = 0
    plain = table.copy()
    composing: set[int] = set()
    for start in (*range(0, _LAST_PLANE_WITH_CASE, 64), *range(0x2F800, 0x2FA40, 64)):
        block = _as_text(np.arange(start, start + 64, dtype=np.uint32))
        composing.update(start + i for i, c in enumerate(map(unicodedata.combining, block)) if c)
        if block.casefold() == block and unicodedata.is_normalized("NFD", block):
            continue
        for character in block:
            composed = unicodedata.normalize("NFC", character)
            decomposed = unicodedata.normalize("NFD", character)
            if len(composed) > 1 or unicodedata.combining(decomposed[0]):
                composing.add(ord(character))
            composing.update(map(ord, decomposed[1:]))
            folded = [int(plain[ord(point)]) for point in composed.casefold()[:3]]
            entry = sum(point << 20 * place for place, point in enumerate(folded))
            table[ord(character)] = entry | (int(_EXPANDS) if len(folded) > 1 else 0)
    table[sorted(composing)] |= _MAY_COMPOSE
    return table


@cache
def _tables() -> tuple[Hashes, Hashes]:
    return fold_table(), by_first_bytes(fold_table(), _EXPANDS)


@inlined
def mix(value: Any) -> Any:
    """MurmurHash3's 64-bit finalizer."""
    value = (value ^ (value >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    value = (value ^ (value >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return value ^ (value >> np.uint64(33))


@inlined
def _take(point: Any, state: Any, inside: Any, count: Any, hashes: Hashes) -> tuple[Any, Any, Any]:
    """Add a code point to the word, or end the word at a 0, with no branch to mispredict."""
    hashes[count] = state
    goes_on = np.uint64(point != 0)
    state = (state ^ point) * (_ODD * goes_on)
    state = state << np.uint64(29) | state >> np.uint64(35)
    return state, goes_on, count + (inside & ~goes_on)


@kernel
def _hash_words(
    data: Bytes, offsets: Offsets, tables: tuple[Hashes, Hashes]
) -> tuple[Hashes, Offsets, npt.NDArray[np.bool_]]:
    """Hash each text's folded words, and flag the texts that NFC may change."""
    table, short_table = tables
    may_compose = np.zeros(len(offsets) - 1, np.bool_)
    size, ends = offsets[-1] - offsets[0], np.zeros(len(offsets), np.int64)
    # Room for the most words that could be would be too large for the allocator to reuse.
    room, hashes = np.empty(size + PADDING, np.uint8), np.empty(size // 5, np.uint64)
    count = np.uint64(0)
    for text in range(len(offsets) - 1):
        own = padded(data[offsets[text] : offsets[text + 1]], room)
        # A word and its separator take two bytes at least.
        hashes = with_room(hashes, ends[text], len(own) // 2 + 2)
        state, inside, flags = _NOTHING, _NOTHING, _NOTHING
        for block in range(0, len(own), 64):
            starts = character_starts(own, block)
            while starts:
                at = block + lowest_bit(starts)
                starts &= starts - np.uint64(1)
                entry = short_table[first_bytes(own, at)]
                if entry > _ONE_POINT:
                    entry = table[np.uint64(decode(own, at)[0])]
                    flags |= entry
                    # All but the last of the folded code points; the common path takes that one.
                    entry &= _EXPANDS - np.uint64(1)
                    while entry > _ONE_POINT:
                        point = entry & _ONE_POINT
                        state, inside, count = _take(point, state, inside, count, hashes)
                        entry >>= _BITS
                state, inside, count = _take(entry, state, inside, count, hashes)
        hashes[count] = state
        count += inside
        ends[text + 1] = count
        may_compose[text] = flags & _MAY_COMPOSE != 0
    for word in range(np.int64(count)):
        hashes[word] = mix(hashes[word])
    return hashes[: ends[-1]], ends, may_compose


@kernel
def _splice(
    hashes: Hashes, offsets: Offsets, redone: Any, new_hashes: Hashes, new_offsets: Offsets
) -> tuple[Hashes, Offsets]:
    """Replace the words of the flagged texts."""
    merged = np.empty(len(hashes) + len(new_hashes), np.uint64)
    ends = np.zeros(len(offsets), np.int64)
    replaced = 0
    for text in range(len(redone)):
        if redone[text]:
            words = new_hashes[new_offsets[replaced] : new_offsets[replaced + 1]]
            replaced += 1
        else:
            words = hashes[offsets[text] : offsets[text + 1]]
        for word in range(len(words)):
            merged[ends[text] + word] = words[word]
        ends[text + 1] = ends[text] + len(words)
    return merged[: ends[-1]], ends


@kernel
def _segments(data: Bytes, offsets: Offsets) -> tuple[Offsets, Offsets]:
    """Cut the texts before a space every so often, and say where each text's segments begin."""
    cuts = np.empty((offsets[-1] - offsets[0]) // SEGMENT_BYTES + len(offsets), np.int64)
    firsts, count = np.empty(len(offsets), np.int64), 0
    for text in range(len(offsets) - 1):
        firsts[text], at, end = count, offsets[text], offsets[text + 1]
        while at < end:
            cuts[count] = at
            count += 1
            at = segment_end(data, at, end)
    firsts[-1], cuts[count] = count, offsets[-1]
    return cuts[: count + 1], firsts


def _nfc(texts: pa.Array) -> pa.Array:
    return pl.Series(texts).str.normalize("NFC").to_arrow(compat_level=pl.CompatLevel.oldest())


def _words_after(texts: pa.Array, steps: Sequence[Callable[[pa.Array], pa.Array]]) -> Words:
    """Each step towards NFC is taken only by the texts that may still need it."""
    hashes, ends, may_compose = _hash_words(*string_buffers(texts), _tables())
    if not steps or not may_compose.any():
        return Words(hashes, ends)
    again = _words_after(steps[0](texts.filter(may_compose)), steps[1:])
    return Words(*_splice(hashes, ends, may_compose, *again))


def word_hashes(texts: pa.Array | pa.ChunkedArray) -> Words:
    """A 64-bit hash of every word. A null has no words."""
    data, offsets = string_buffers(texts)
    # NFC is slow, so it is run only on the segments that it may change: none crosses a space.
    cuts, firsts = _segments(data, offsets)
    words = _words_after(strings_from(data, cuts), (with_accents_joined, _nfc))
    return Words(words.hashes, words.offsets[firsts])


def words_of(text: str) -> list[str]:
    """The words of one text as strings, for showing to people."""
    folded = unicodedata.normalize("NFC", text).casefold()
    points = np.frombuffer(folded.encode("utf-32-le"), "<u4")
    inside = fold_table()[points] & _ONE_POINT != 0
    return [word for word in _as_text(np.where(inside, points, 0x20)).split(" ") if word]

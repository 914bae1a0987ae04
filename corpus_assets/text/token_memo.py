"""Counting tokens by remembering how many each space-led piece of text has.

The pre-tokenizers of byte-level BPE never join what precedes a space to what follows it, unless
that is white space too. So a text's count is the sum of its pieces' counts, most of which have
been met before, and only new pieces need the tokenizer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_assets.text.buffers import (
    Bytes,
    Hashes,
    Offsets,
    batches,
    inlined,
    kernel,
    string_buffers,
    strings_from,
)
from corpus_assets.text.machine import eight_bytes, folded_product, lowest_bit, places_of

# An entry is a 56-bit tag above a count; a new piece takes the place of an old one. The place
# comes from a second hash, so a new piece is mistaken for another once in 2^56.
_TABLE_BITS = 22
# The count of an empty entry, and of a piece with too many tokens for 8 bits.
_UNKNOWN = 255
# New pieces are learnt between batches: a larger one meets more twice, a smaller makes more calls.
_BATCH_BYTES = 4_000_000
_PIECES_AT_ONCE = 1024
_KEYS = np.random.default_rng(0).integers(0, 2**64, (2, 5), np.uint64)


@inlined
def _starts_piece(data: Bytes, space: int) -> Any:
    """Whether a space certainly follows no white space."""
    last, before = data[np.uint64(space - 1)], data[np.uint64(max(0, space - 2))]
    # Beyond ASCII, every white space character has one of these as its last byte but one.
    doubtful = (before == 0xC2) | (before == 0x80) | (before == 0x81) | (before == 0x9A)
    return (last > 0x20) & ~(doubtful & (last >= 0x80))


@kernel
def _cut(data: Bytes, start: int, end: int, cuts: Offsets) -> int:
    """List where the pieces from `start` on begin, and where the last ends; return how many."""
    cuts[0], count, at = start, 1, start + 1
    while at < end and count + 64 < len(cuts):
        if at + 64 <= end:
            spaces = places_of(data, at, np.uint8(0x20))
        else:
            spaces = np.uint64(0)
            for step in range(end - at):
                spaces |= np.uint64(data[at + step] == 0x20) << np.uint64(step)
        while spaces:
            cuts[np.uint64(count)] = space = at + lowest_bit(spaces)
            count += _starts_piece(data, space)
            spaces &= spaces - np.uint64(1)
        at += 64
    if at < end:
        return count - 1
    cuts[count] = end
    return count


@inlined
def _stir(state: Any, keys: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    early = folded_product(a ^ keys[0], b ^ keys[1])
    return folded_product(state ^ early, keys[4]) + folded_product(c ^ keys[2], d ^ keys[3])


@kernel
def _hash(data: Bytes, cuts: Offsets, pieces: int, places: Hashes, tags: Hashes) -> None:
    """Hash 32 bytes a step, in reads that overlap so that most pieces take no branch."""
    for piece in range(pieces):
        start, end = cuts[piece], cuts[piece + 1]
        # A short piece is read with the bytes before it, which are then shifted out.
        last, excess = end - 8, np.uint64(8 * max(0, 8 - (end - start)))
        place = tag = np.uint64(end - start)
        while start < end:
            a = eight_bytes(data, min(start, last)) >> excess
            b = eight_bytes(data, min(start + 8, last)) >> excess
            c = eight_bytes(data, min(start + 16, last)) >> excess
            d = eight_bytes(data, min(start + 24, last)) >> excess
            place, tag = _stir(place, _KEYS[0], a, b, c, d), _stir(tag, _KEYS[1], a, b, c, d)
            start += 32
        places[piece], tags[piece] = place >> np.uint64(64 - _TABLE_BITS), tag << np.uint64(8)


@kernel
def _recall(
    data: Bytes, offsets: Offsets, table: Hashes, totals: Offsets
) -> tuple[Bytes, Offsets, Offsets, Hashes]:
    """Add up the remembered pieces of each text.

    Returns the other pieces as strings, the text that each is from, and its place and tag.
    """
    size = offsets[-1] - offsets[0]
    most = size // 2 + len(offsets)
    unknown, ends = np.empty(size, np.uint8), np.empty(most + 1, np.int64)
    owners, keys = np.empty(most, np.int64), np.empty((most, 2), np.uint64)
    cuts = np.empty(_PIECES_AT_ONCE + 1, np.int64)
    places, tags, found = np.empty((3, _PIECES_AT_ONCE), np.uint64)
    misses, ends[0] = 0, 0
    for text in range(len(offsets) - 1):
        start, end = offsets[text], offsets[text + 1]
        while start < end:
            pieces = _cut(data, start, end, cuts)
            _hash(data, cuts, pieces, places, tags)
            # A loop of nothing but the reads lets many of them wait for memory at once.
            for piece in range(pieces):
                found[piece] = table[places[piece]] ^ tags[piece]
            for piece in range(pieces):
                if found[piece] < _UNKNOWN:
                    totals[text] += np.int64(found[piece])
                    continue
                first, length = cuts[piece], cuts[piece + 1] - cuts[piece]
                for step in range(length):
                    unknown[np.uint64(ends[misses] + step)] = data[np.uint64(first + step)]
                owners[misses], keys[misses, 0], keys[misses, 1] = text, places[piece], tags[piece]
                ends[misses + 1] = ends[misses] + length
                misses += 1
            start = cuts[pieces]
    return unknown[: ends[misses]], ends[: misses + 1], owners[:misses], keys[:misses]


@kernel
def _learn(counts: Offsets, owners: Offsets, keys: Hashes, table: Hashes, totals: Offsets) -> None:
    for piece in range(len(counts)):
        totals[owners[piece]] += counts[piece]
        table[keys[piece, 0]] = keys[piece, 1] | np.uint64(min(counts[piece], _UNKNOWN))


@kernel
def joined_pieces(data: Bytes, offsets: Offsets) -> Offsets:
    """Offsets of fewer, longer texts that have the same tokens, as they fall into these pieces."""
    joined, count = offsets.copy(), 1
    for piece in range(1, len(offsets) - 1):
        joined[count] = start = offsets[piece]
        # A piece of one byte doesn't show whether it is white space.
        is_long = start - offsets[piece - 1] > 1
        count += not (is_long and data[start] == 0x20 and _starts_piece(data, start))
    joined[count] = offsets[-1]
    return joined[: count + 1]


@kernel
def counts_by_length(ids: Any, token_bytes: Offsets, offsets: Offsets, counts: Offsets) -> bool:
    """Share tokens out among consecutive pieces, and say whether they fit them exactly."""
    piece, at, first = np.uint64(0), offsets[0], 0
    for token in range(len(ids)):
        if piece == len(counts):
            return False
        at += token_bytes[ids[token]]
        counts[piece] = token + 1 - first
        ends = at == offsets[piece + np.uint64(1)]
        piece, first = piece + np.uint64(ends), token + 1 if ends else first
    return piece == len(counts)


class TokenMemo:
    """Wraps a function that counts the tokens of each text, and gives the same counts."""

    def __init__(self, count: Callable[[pa.Array], Offsets]) -> None:
        self._count = count
        self._table = np.full(1 << _TABLE_BITS, _UNKNOWN, np.uint64)

    def __call__(self, texts: pa.Array) -> Offsets:
        data, offsets = string_buffers(texts)
        totals = np.zeros(len(texts), np.int64)
        for first, last in batches(offsets, _BATCH_BYTES):
            source, bounds, own = data, offsets[first : last + 1], totals[first:last]
            if bounds[0] < 8:
                # `_hash` reads up to eight bytes before a piece.
                source = np.concatenate([np.zeros(8, np.uint8), data[: bounds[-1]]])
                bounds = bounds + 8
                source.flags.writeable = bounds.flags.writeable = False
            unknown, ends, owners, keys = _recall(source, bounds, self._table, own)
            if len(owners):
                _learn(self._count(strings_from(unknown, ends)), owners, keys, self._table, own)
        return totals

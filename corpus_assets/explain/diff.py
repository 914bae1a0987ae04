"""A word diff of two documents, masked, with the equal stretches left out."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from corpus_assets.explain.alignment import Change, changes
from corpus_assets.explain.showing import counted, printable
from corpus_assets.text.masking import mask_text

CONTEXT_WORDS = 6
_WORDS_AT_EACH_END = 14
_LONGEST_WORD = 60

Kind = Literal["same", "only_kept", "only_own", "elided"]


class Piece(NamedTuple):
    kind: Kind
    text: str


class Diff(NamedTuple):
    passages: list[list[Piece]]
    """The largest changes in the order of the text, each with the words around it."""
    changes: int
    shown: int
    only_kept: int
    """How many words, in all the changes."""
    only_own: int


class _Text:
    """A masked text, split at white space, with a hash of each word to compare."""

    def __init__(self, text: str, *, literal: bool) -> None:
        masked = pa.array([mask_text(text, ip_exemptions=False).strip()], pa.large_string())
        self._words = pc.utf8_split_whitespace(masked).flatten()
        encoded = self._words.dictionary_encode()
        forms, uses = pl.Series(encoded.dictionary), encoded.indices.to_numpy()
        forms = forms if literal else _folded(forms)
        compared = np.flatnonzero((forms != "").to_numpy()[uses])
        self.hashes = forms.hash().to_numpy()[uses[compared]]
        # Punctuation that stands alone is shown with the word before it.
        self._starts = np.append(compared, len(self._words))

    def pieces(self, kind: Kind, start: int, end: int) -> Iterator[Piece]:
        """These words, less the middle if they are many."""
        middle = end - start - 2 * _WORDS_AT_EACH_END
        if middle > _WORDS_AT_EACH_END:
            yield from self.pieces(kind, start, start + _WORDS_AT_EACH_END)
            yield Piece("elided", f"({counted(middle, 'more word')})")
            yield from self.pieces(kind, end - _WORDS_AT_EACH_END, end)
        elif end > start:
            words = self._words[self._starts[start] : self._starts[end]]
            text = " ".join(words[: 6 * _WORDS_AT_EACH_END].to_pylist())
            shortened = (_shortened(word) for word in text.split())
            more = " …" if len(words) > 6 * _WORDS_AT_EACH_END else ""
            yield Piece(kind, printable(" ".join(shortened)) + more)


def _folded(words: pl.Series) -> pl.Series:
    """Near enough to deduplication's folding, whose table takes longer to build than a diff."""
    letters = words.str.normalize("NFC").str.replace_all(r"[^\p{L}\p{M}\p{N}]+", "")
    return letters.str.to_uppercase()


def _shortened(word: str) -> str:
    return word if len(word) <= _LONGEST_WORD else word[:_LONGEST_WORD] + "…"


def word_diff(kept_text: str, own_text: str, most: int, *, literal: bool = False) -> Diff:
    """Show the `most` largest changes. Case and punctuation count only if `literal`."""
    kept, own = _Text(kept_text, literal=literal), _Text(own_text, literal=literal)
    found = changes(kept.hashes, own.hashes)
    largest = sorted(sorted(range(len(found)), key=lambda index: -found[index].size)[:most])
    # Context stops at the next change, shown or not, so that it is always in both texts.
    equal_from = [0, *(change.new_end for change in found)]
    equal_to = [*(change.new_start for change in found), len(own.hashes)]

    groups: list[list[int]] = []
    for index in largest:
        is_close = equal_to[index] - equal_from[index] <= 2 * CONTEXT_WORDS
        if groups and groups[-1][-1] == index - 1 and is_close:
            groups[-1].append(index)
        else:
            groups.append([index])

    def passage(group: list[int]) -> Iterator[Piece]:
        at = max(equal_from[group[0]], equal_to[group[0]] - CONTEXT_WORDS)
        if at:
            yield Piece("elided", "…")
        for index in group:
            yield from own.pieces("same", at, equal_to[index])
            yield from _both_sides(kept, own, found[index])
            at = found[index].new_end
        end = min(at + CONTEXT_WORDS, equal_to[group[-1] + 1])
        yield from own.pieces("same", at, end)
        if end < len(own.hashes):
            yield Piece("elided", "…")

    return Diff(
        [list(passage(group)) for group in groups],
        len(found),
        len(largest),
        sum(change.old_end - change.old_start for change in found),
        sum(change.new_end - change.new_start for change in found),
    )


def _both_sides(kept: _Text, own: _Text, change: Change) -> Iterator[Piece]:
    yield from kept.pieces("only_kept", change.old_start, change.old_end)
    yield from own.pieces("only_own", change.new_start, change.new_end)

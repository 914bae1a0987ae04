"""The mojibake score: how much of a text is the debris of a bad extraction or decoding."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corpus_assets.text.buffers import Bytes, Offsets, copy, kernel
from corpus_assets.text.cleaning.characters import delete_invisible
from corpus_assets.text.cleaning.fences import restore_fences
from corpus_assets.text.cleaning.stream import Flags, boundaries, rewrite, window
from corpus_assets.text.cleaning.wave4 import Draft, clean, drafts
from corpus_assets.text.lengths import count_characters

Scores = npt.NDArray[np.float64]

# Greek read as Latin-1 comes out as U+00C0-00FF: in UTF-8, this byte and one more.
LATIN_1_LEAD = 0xC3
LATIN_1_RUN = 4


def mojibake_badness(texts: pa.Array | pa.ChunkedArray) -> Scores:
    """The share of characters that cleaning rules 4, 5 and 7 delete, or that are in Latin-1 runs.

    A null or empty text scores 0.
    """
    return np.concatenate([np.zeros(0), *map(_scores, drafts(texts))])


def clean_and_score(texts: pa.Array | pa.ChunkedArray) -> tuple[pa.LargeStringArray, Scores]:
    """`clean` and `mojibake_badness` together, running the rules that they share once."""
    scores = [np.zeros(0)]
    cleaned = clean(texts, lambda draft: scores.append(_scores(draft)))
    return cleaned, np.concatenate(scores)


def _scores(draft: Draft) -> Scores:
    text, prose, without_debris, folded, code = draft
    # Folding comes first so that the private use which it rescues doesn't count.
    folded = restore_fences(folded, code)
    sound = delete_invisible(rewrite(folded, _mark_latin_1, _delete_latin_1_runs))
    ends = boundaries(text)
    lost = np.zeros(len(ends) - 1)
    for before, after in ((prose, without_debris), (folded, sound)):
        if len(after) < len(before):
            lost += _lengths(before) - _lengths(after)
    return lost / np.maximum(count_characters(text, ends) - 1, 1) if lost.any() else lost


def _lengths(text: Bytes) -> Offsets:
    """Each document's length in characters, less the END byte that its slice starts with."""
    return count_characters(text, boundaries(text)) - 1


@kernel
def _mark_latin_1(text: Bytes, marks: Flags) -> None:
    for at in range(len(marks)):
        a, _, c, _ = window(text, at)
        marks[at] = (a == LATIN_1_LEAD) & (c == LATIN_1_LEAD)


@kernel
def _delete_latin_1_runs(text: Bytes, hits: Offsets, out: Bytes) -> int:
    done = written = end = 0
    for at in hits:
        if at < end:
            continue
        end = at
        while text[end] == LATIN_1_LEAD:
            end += 2
        if end - at >= 2 * LATIN_1_RUN:
            written = copy(text, done, at, out, written)
            done = end
    return copy(text, done, len(text), out, written)

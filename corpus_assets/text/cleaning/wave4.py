"""The nine rules in their order."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_assets.text.buffers import Bytes, Offsets, copy, kernel, large_strings, strings_from
from corpus_assets.text.cleaning.characters import delete_invisible, fold, repair_controls
from corpus_assets.text.cleaning.entities import decode_entities
from corpus_assets.text.cleaning.fences import restore_fences, split_fences
from corpus_assets.text.cleaning.glyphs import remove_glyph_debris
from corpus_assets.text.cleaning.markup import remove_markup
from corpus_assets.text.cleaning.residue import remove_font_residue
from corpus_assets.text.cleaning.runs import collapse_blank_lines, shorten_runs
from corpus_assets.text.cleaning.scanning import skip_characters, skip_characters_back
from corpus_assets.text.cleaning.stream import boundaries, streams


class Draft(NamedTuple):
    """A stream on its way through rules 1 to 6, which the mojibake score is measured on too."""

    text: Bytes
    prose: Bytes
    """After rules 1 to 3."""
    without_debris: Bytes
    folded: Bytes
    code: Bytes | None


def drafts(texts: pa.Array | pa.ChunkedArray) -> Iterator[Draft]:
    for text in streams(texts):
        prose, code = split_fences(repair_controls(text))
        prose = decode_entities(remove_markup(prose))
        without_debris = remove_font_residue(remove_glyph_debris(prose))
        yield Draft(text, prose, without_debris, fold(without_debris), code)


def clean(
    texts: pa.Array | pa.ChunkedArray, watch: Callable[[Draft], object] = lambda draft: None
) -> pa.LargeStringArray:
    """Each text, cleaned. A null stays null, and a text with nothing left becomes empty."""
    texts = large_strings(texts)
    if not len(texts):
        return texts
    batches = []
    for draft in drafts(texts):
        watch(draft)
        batches.append(_trimmed(_finish(draft)))
    cleaned = pa.concat_arrays(batches)
    return pc.if_else(texts.is_valid(), cleaned, None) if texts.null_count else cleaned


def _finish(draft: Draft) -> Bytes:
    prose = collapse_blank_lines(shorten_runs(delete_invisible(draft.folded)))
    return restore_fences(prose, None if draft.code is None else delete_invisible(draft.code))


def _trimmed(text: Bytes) -> pa.LargeStringArray:
    ends = boundaries(text)
    # These pile up until the last batch, and Arrow's pool reuses memory that malloc would return.
    data = np.frombuffer(pa.allocate_buffer(len(text)), np.uint8)
    offsets = np.zeros(len(ends), np.int64)
    _trim(text, ends, data, offsets)
    return strings_from(data, offsets)


@kernel
def _trim(text: Bytes, ends: Offsets, out: Bytes, offsets: Offsets) -> None:
    """Copy each document without the whitespace at either end."""
    for document in range(len(ends) - 1):
        start = skip_characters(text, ends[document] + 1, True)
        end = max(start, skip_characters_back(text, ends[document + 1], True))
        offsets[document + 1] = copy(text, start, end, out, offsets[document])

"""The passage that a document shares with a benchmark item, for showing to people."""

import numpy as np
import polars as pl
import pyarrow as pa

from corpus_assets.decontamination.benchmarks import BenchmarkIndex, rules_of
from corpus_assets.recipe import Recipe
from corpus_assets.sources.preview import excerpt
from corpus_assets.text.buffers import Hashes
from corpus_assets.text.masking import mask_text
from corpus_assets.text.shingles import hash_shingles
from corpus_assets.text.words import word_hashes
from corpus_assets.workspace.outputs import Node
from corpus_assets.workspace.store import Workspace

_LONGEST_PASSAGE = 1000
_WORD_AND_GAP = r"[\p{L}\p{M}\p{N}]+[^\p{L}\p{M}\p{N}]*"


def shared_passage(
    workspace: Workspace, recipe: Recipe, text: str, benchmark: str, item_id: str
) -> str:
    """The first stretch of the text that the item has too, masked; "" if the item is gone."""
    indexed = workspace.output(Node(BenchmarkIndex.name))
    if indexed is None or recipe.decontaminate is None:
        return ""
    items = workspace.scan(indexed.parts["items"][0])
    item = items.filter(benchmark=benchmark, benchmark_item=item_id).collect()["text"].drop_nulls()
    return common_passage(text, item[0], rules_of(recipe).words) if len(item) else ""


def common_passage(text: str, item: str, run: int) -> str:
    """Both are masked before they are compared, so no cut can leave half an address."""
    text, item = (mask_text(whole, ip_exemptions=False) for whole in (text, item))
    pieces = pl.Series([text]).str.extract_all(_WORD_AND_GAP)[0]
    words, wanted = word_hashes(pieces.to_arrow()), word_hashes(pa.array([item])).hashes
    # Masking can shorten what they share, as when one of them has only part of an address.
    for size in range(min(run, len(wanted)), 0, -1):
        shared = _shingles(words.hashes, size).is_in(_shingles(wanted, size).implode()).to_numpy()
        if shared.any():
            first = int(shared.argmax())
            last = first + int(np.append(shared[first:], False).argmin()) + size - 2
            start, end = np.searchsorted(words.offsets, [first, last], "right").tolist()
            return excerpt("".join(pieces[start - 1 : end]).strip(), _LONGEST_PASSAGE)
    return ""


def _shingles(words: Hashes, size: int) -> pl.Series:
    shingles = np.empty(len(words), np.uint64)
    return pl.Series(shingles[: hash_shingles(words, size, shingles)])

"""The documents that the page quotes. Everything taken from one is masked, its id too."""

from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa

from corpus_assets.explain.diff import Diff, word_diff
from corpus_assets.explain.lookup import place_of
from corpus_assets.explain.showing import quoted
from corpus_assets.report.survey import Candidate
from corpus_assets.sources.documents import SourceDocuments
from corpus_assets.sources.ids import ID
from corpus_assets.stage import Step
from corpus_assets.text.greek import greek_scores
from corpus_assets.text.masking import mask_text

_EXCERPT_LENGTH = 420
_STRETCHES_SCORED = 500
_ID_LENGTH = 200
_CHANGES_SHOWN = 3


class Example(NamedTuple):
    source: str
    name: str
    value: float
    text: str


class Pair(NamedTuple):
    source: str
    name: str
    kept_source: str
    kept_name: str
    jaccard: float
    diff: Diff


class Examples:
    def __init__(self, step: Step) -> None:
        self._documents = cache(lambda name: SourceDocuments.of(step, step.recipe.source(name)))
        self._read = cache(self._read_document)

    def _read_document(self, source: str, position: int) -> tuple[str, str]:
        document = place_of(self._documents(source), position).read([ID, "text"])
        return quoted(document[ID], _ID_LENGTH), document["text"]

    def start_of(self, candidate: Candidate) -> Example:
        name, text = self._read(candidate.source, candidate.position)
        return Example(candidate.source, name, candidate.value, quoted(text, _EXCERPT_LENGTH))

    def worst_of(self, candidate: Candidate) -> Example:
        """The stretch with the most Greek badness, since a long document often starts well."""
        name, text = self._read(candidate.source, candidate.position)
        masked = mask_text(text, ip_exemptions=False)
        stride = max(_EXCERPT_LENGTH, len(masked) // _STRETCHES_SCORED)
        starts = range(0, max(1, len(masked) - _EXCERPT_LENGTH), stride)
        stretches = [masked[start : start + _EXCERPT_LENGTH] for start in starts]
        start = starts[greek_scores(pa.array(stretches)).badness.argmax()]
        shown = quoted(masked[start : start + 2 * _EXCERPT_LENGTH], _EXCERPT_LENGTH)
        return Example(candidate.source, name, candidate.value, f"…{shown}" if start else shown)

    def pair(self, match: dict[str, Any]) -> Pair:
        source, kept_source = match["source_dataset"], match["kept_source_dataset"]
        name, text = self._read(source, match["position"])
        kept_name, kept_text = self._read(kept_source, match["kept_position"])
        diff = word_diff(kept_text, text, _CHANGES_SHOWN)
        return Pair(source, name, kept_source, kept_name, match["jaccard"], diff)

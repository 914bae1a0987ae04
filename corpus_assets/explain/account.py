"""The answer to "what became of this document?", in words."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from corpus_assets.decontamination.passage import shared_passage
from corpus_assets.errors import UserError
from corpus_assets.explain.diff import Diff, word_diff
from corpus_assets.explain.fate import Fate, History, Kept, Removed, Undecided, duplicates_of
from corpus_assets.explain.lookup import Place, find, place_of, places_named, stored_documents
from corpus_assets.explain.showing import MEANINGS, counted, quoted, similarity
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.quality import MAX_BUCKET
from corpus_assets.sources.ids import ID
from corpus_assets.workspace.outputs import Node
from corpus_assets.workspace.store import Workspace

CHANGES_SHOWN = 8
DUPLICATES_SHOWN = 5

Fact = tuple[str, str]
"""A label, which is empty if it goes on from the line before, and a text."""


@dataclass
class Account:
    """What it quotes of a document is masked. Ids are as in the release."""

    name: str
    outcome: str
    facts: list[Fact] = field(default_factory=list)
    diff: Diff | None = None


class Explainer:
    """`planned` is the outputs that the recipe calls for."""

    def __init__(self, recipe: Recipe, workspace: Workspace, planned: Collection[Node]) -> None:
        self._recipe, self._workspace, self._planned = recipe, workspace, planned

    def _history(self, source: Source) -> History:
        return History(self._workspace, source, self._planned)

    def account(self, source: Source, wanted: str) -> Account:
        documents = stored_documents(self._workspace, source)
        if documents is None:
            raise UserError(
                f"{source.name} has not been read into {self._workspace.root}. "
                "Run `corpus-assets build`, or pass the --data that it was built with."
            )
        place, history = find(documents, source, wanted), self._history(source)
        document, fate = place.read(), history.fate(place.position)
        account = Account(document[ID], _outcome(fate))
        if isinstance(fate, Kept):
            file = self._workspace.release / fate.file
            if fate.is_released:
                account.facts.append(("Shard", f"{file}, row {fate.row:,} (from 0)"))
            if fate.tokens is not None:
                account.facts.append(("Tokens", f"{fate.tokens:,}, with the end of document"))
        elif isinstance(fate, Removed) and fate.stage == "dedup_clusters":
            self._add_twin(account, fate.record, document["text"])
        elif isinstance(fate, Removed) and fate.stage == "decontaminated":
            account.facts += self._contamination(fate.record, document["text"])
        account.facts += _scores(source, document)
        if not isinstance(fate, Removed) or fate.stage == "quality_selection":
            account.facts += self._quality(history.quality(place))
        if not isinstance(fate, Removed) or fate.stage not in ("documents", "dedup_clusters"):
            account.facts += self._duplicates(source, document[ID])
        account.facts += _description(document)
        return account

    def _add_twin(self, account: Account, record: dict[str, Any], text: str) -> None:
        name, kept_id = record["kept_source_dataset"], record[f"kept_{ID}"]
        threshold = self._recipe.dedup.threshold
        measure = f" (Jaccard index of shingles; the recipe's threshold is {threshold:g})"
        is_near = record["reason"] == "near"
        account.facts += [
            ("Kept twin", f"{name} {kept_id}"),
            ("Similarity", similarity(record["jaccard"]) + measure if is_near else "1"),
        ]
        source = next((s for s in self._recipe.sources if s.name == name), None)
        place = self._twin_place(source, record) if source else None
        if source is None or place is None:
            account.facts.append(("Since then", "The twin has left the corpus."))
            return
        later = self._history(source).fate(place.position)
        if isinstance(later, Removed):
            reason = later.record["reason"]
            note = f"{reason}: the twin was removed later, and its duplicates don't come back."
            account.facts.append(("kept_reason", note))
        if record["reason"] != "exact":
            account.diff = word_diff(
                place.read(["text"])["text"] or "", text, CHANGES_SHOWN, literal=not is_near
            )

    def _twin_place(self, source: Source, record: dict[str, Any]) -> Place | None:
        documents = stored_documents(self._workspace, source)
        if documents is None:
            return None
        position, name = record["kept_position"], record[f"kept_{ID}"]
        if position < documents.count:
            place = place_of(documents, position)
            if place.read([ID])[ID] == name:
                return place
        # Its source was read again after deduplication ran.
        return places_named(documents, name, bare=False).get(name)

    def _duplicates(self, source: Source, name: str) -> Iterator[Fact]:
        duplicates = duplicates_of(self._workspace, self._recipe, source, name)
        if duplicates.height:
            yield "Duplicates", f"{counted(duplicates.height, 'document')} removed in its favour:"
        for other, other_id, reason, jaccard in duplicates.head(DUPLICATES_SHOWN).rows():
            how = f"near, {similarity(jaccard)}" if reason == "near" else reason
            yield "", f"{other} {other_id} ({how})"
        if duplicates.height > DUPLICATES_SHOWN:
            yield "", f"and {duplicates.height - DUPLICATES_SHOWN:,} more, in removed/*.parquet"

    def _contamination(self, record: dict[str, Any], text: str) -> Iterator[Fact]:
        yield "Benchmark", f"{record['benchmark']}, item {record['benchmark_item']}"
        item = record["benchmark"], record["benchmark_item"]
        if passage := shared_passage(self._workspace, self._recipe, text, *item):
            yield "Passage", " ".join(passage.split())

    def _quality(self, columns: dict[str, Any]) -> Iterator[Fact]:
        quality = self._recipe.quality
        if quality is None or not columns:
            return
        highest = columns[MAX_BUCKET]
        reached = "It has no score" if highest is None else f"Its highest bucket is {highest}"
        yield "Quality", f"{reached}; the recipe's min_bucket is {quality.min_bucket}."
        for score in (score for score in quality.scores if score.name in columns):
            value, bucket = columns[score.name], columns[score.bucket_column]
            found = "missing" if bucket is None else f"{value:.4g}, bucket {bucket}"
            if score.floor is not None and (bucket is None or bucket < score.floor):
                found += f", below its floor of {score.floor}"
            yield "", f"{score.name}: {found}"


def _outcome(fate: Fate) -> str:
    if isinstance(fate, Removed):
        return f"Removed as {fate.record['reason']}. {MEANINGS[fate.record['reason']]}"
    if isinstance(fate, Undecided):
        return f"Undecided. Nothing has removed it so far, but {fate.stage} has yet to run on it."
    if fate.is_released:
        return "Released."
    return "Kept by every stage. The release has yet to be made from it."


def _scores(source: Source, document: dict[str, Any]) -> Iterator[Fact]:
    if (badness := document["greek_badness_score"]) is not None:
        limit = source.max_greek_badness
        against = "" if limit is None else f" (the recipe's limit is {limit:g})"
        yield "Greek badness", f"{round(badness, 3):g}{against}"
    if document["text"] is not None:
        yield "Mojibake", f"{round(document['mojibake_badness_score'], 3):g}"
        before, after = document["cleaner_chars_before"], document["cleaner_chars_after"]
        cleaning = "" if before == after else f", {before:,} before cleaning"
        yield "Length", counted(after, "character") + cleaning


def _description(document: dict[str, Any]) -> Iterator[Fact]:
    for column in ("title", "author", "text"):
        if shown := quoted(document[column]):
            yield column.capitalize(), shown

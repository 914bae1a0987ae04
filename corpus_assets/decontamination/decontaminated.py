"""The stage that finds the documents of one source that quote a benchmark."""

from typing import Any

import numpy as np
import polars as pl

from corpus_assets.decontamination.benchmarks import BenchmarkIndex, rules_of
from corpus_assets.decontamination.index import Index, IndexFile, first_runs
from corpus_assets.recipe import Recipe, Source
from corpus_assets.sources.documents import (
    SourceDocuments,
    StoredChunk,
    reason_counts,
    removed_upstream,
)
from corpus_assets.sources.preview import excerpt
from corpus_assets.stage import Check, Stage, Step
from corpus_assets.text.words import word_hashes
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result, Verdict
from corpus_assets.workspace.parts import Part, Slot
from corpus_assets.workspace.tables import column_types, to_arrow

WITHIN_SHARE = Check(
    "contaminated_share", "Decontamination removes no more of the source than max_share."
)
_ITEMS_NAMED = 5
_SHARERS_NAMED = 50
_MATCH = np.dtype([("row", "<i8"), ("item", "<i8"), ("run", "<i8")])


class Decontaminated(Stage):
    """This source's documents that quote a benchmark, each with the first item that it quotes."""

    name = "decontaminated"
    group = "decontamination"
    version = 2

    def applies(self, recipe: Recipe, source: Source | None) -> bool:
        return recipe.decontaminate is not None

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("documents", "dedup_clusters", BenchmarkIndex.name)

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return (WITHIN_SHARE,)

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        return {"max_share": rules_of(recipe).max_share, "name": source.name}

    def run(self, step: Step) -> Result:
        documents, indexed = SourceDocuments.of(step, step.source), step.output(BenchmarkIndex.name)
        (part,) = indexed.parts["index"]
        index = IndexFile(step.workspace.path(part), tuple(part.facts["sizes"]))
        # Duplicates are searched too, so that a change in deduplication reads no text again.
        tasks = (
            Task(_search, (c, index), c.text_bytes, step.slot(".bin", c.content, part.sha256))
            for c in documents.chunks
        )
        searched: list[Part] = list(step.map(tasks, documents.text_bytes))

        gone = removed_upstream(step, step.source)["position"]
        found = _matches(step, documents, searched).filter(~pl.col("row").is_in(gone.implode()))
        items = step.workspace.scan(indexed.parts["items"][0]).drop("text").collect()
        found = found.hstack(items[found["item"]]).with_columns(reason=pl.lit("contaminated"))
        removed = found.select(pl.col("row").alias("position"), "reason", *items.columns)

        entering, culprits = documents.count - len(gone), _culprits(found, items, index.open())
        counts = dict(removed["benchmark"].value_counts().iter_rows())
        names = [benchmark.name for benchmark in rules_of(step.recipe).benchmarks]
        return Result(
            parts={"removed": [step.write_table(removed)], "matches": searched},
            summary={
                "documents_in": entering,
                "documents_out": entering - removed.height,
                "removed": reason_counts(removed),
                "by_benchmark": {name: counts.get(name, 0) for name in names},
                "text_bytes": documents.text_bytes,
                # The card shows the index's figures, so the release has to follow it.
                "index": indexed.version,
            },
            verdicts=[_judge(step, removed.height, entering, culprits)],
            preview=culprits,
            columns=column_types(to_arrow(removed.clear()).schema),
        )


def _search(slot: Slot, chunk: StoredChunk, file: IndexFile) -> Part:
    index = file.open()
    runs = first_runs(word_hashes(chunk.read(["text"])["text"]), index)
    rows = np.flatnonzero(runs >= 0)
    matches = np.empty(len(rows), _MATCH)
    matches["row"] = rows
    matches["item"], matches["run"] = index.items[runs[rows]], runs[rows]
    return slot.write(matches.tobytes(), {})


def _matches(step: Step, documents: SourceDocuments, searched: list[Part]) -> pl.DataFrame:
    """With rows counted from the start of the source."""
    pieces = [np.empty(0, _MATCH)]
    for chunk, part in zip(documents.chunks, searched, strict=True):
        pieces.append(np.fromfile(step.workspace.path(part), _MATCH))
        pieces[-1]["row"] += chunk.start
    return pl.DataFrame(np.concatenate(pieces))


def _culprits(found: pl.DataFrame, items: pl.DataFrame, index: Index) -> list[dict[str, Any]]:
    """The items that removed most, each with those that would match in its place if it were
    ignored. Their ids are masked, as this goes to Dagster."""
    worst = (
        found.group_by("item")
        .agg(pl.col("run").unique(), documents=pl.len())
        .sort("documents", "item", descending=[True, False])
        .head(_ITEMS_NAMED)
    )
    culprits = []
    for item, runs, documents in worst.rows():
        others = np.unique(np.concatenate([*map(index.items_with, runs)]))[1:]
        benchmark, item_id = items.row(item)
        culprits.append(
            {
                "benchmark": benchmark,
                "benchmark_item": excerpt(item_id),
                "documents": documents,
                "also_in": _listed(items[others]),
            }
        )
    return culprits


def _listed(items: pl.DataFrame) -> str:
    groups = items.head(_SHARERS_NAMED).group_by("benchmark", maintain_order=True).all().rows()
    named = [f"{', '.join(repr(excerpt(one)) for one in ids)} of {name!r}" for name, ids in groups]
    more = items.height - _SHARERS_NAMED
    return " and ".join([*named, f"{more:,} more items"] if more > 0 else named)


def _judge(step: Step, removed: int, entering: int, culprits: list[dict[str, Any]]) -> Verdict:
    limit, share = rules_of(step.recipe).max_share, removed / max(1, entering)
    message = (
        f"{removed:,} of {entering:,} documents of {step.source.name} ({share:.1%}) quote a "
        f"benchmark; max_share allows {limit * 100:g}%."
    )
    if share > limit:
        message += (
            f" The items that removed most: {', '.join(map(_named, culprits))}. List one that is "
            "a stock phrase in its benchmark's `ignore`, or raise [decontaminate] max_share."
        )
    # A trial's first few documents are no fair sample, so there it only warns.
    return Verdict(WITHIN_SHARE.name, share <= limit, step.limit is None, message)


def _named(culprit: dict[str, Any]) -> str:
    others = culprit["also_in"]
    shared = f", by words that are also in {others}" if others else ""
    item = f"{culprit['benchmark_item']!r} of {culprit['benchmark']!r}"
    return f"{item} ({culprit['documents']:,}{shared})"

"""The stage that holds one source's duplicates, and checks each against its kept document."""

from typing import Any

import numpy as np
import polars as pl

from corpus_assets.dedup.buckets import least_agreement
from corpus_assets.dedup.corpus import Corpus
from corpus_assets.recipe import Recipe, Source
from corpus_assets.sources.documents import Positions, reason_counts, removals
from corpus_assets.sources.preview import PREVIEW_ROWS, excerpt
from corpus_assets.stage import Check, Stage, Step
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.tables import column_types, to_arrow

KEPT_EXISTS = Check("twins_are_kept", "Every duplicate names a document that deduplication kept.")
KEPT_MATCHES = Check(
    "twins_match",
    "Every duplicate matches the document that it names: their hashes are equal, or their "
    "Jaccard index reaches the threshold and their signatures bear that out.",
)
_PAIRS_AT_ONCE = 500_000


class DedupClusters(Stage):
    """This source's duplicates, each with the document that was kept in its place."""

    name = "dedup_clusters"
    group = "deduplication"

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("documents", "duplicate_matches")

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return KEPT_EXISTS, KEPT_MATCHES

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        return {"threshold": recipe.dedup.threshold}

    def run(self, step: Step) -> Result:
        table = _slice(step, step.source).collect()
        entering = step.output("documents", step.source).summary["documents_out"]
        not_kept = _count_not_kept(step, table)
        unlike = 0
        if table.height and not not_kept:
            corpus = Corpus(step)
            unlike = sum(_count_unlike(step, corpus, s) for s in table.iter_slices(_PAIRS_AT_ONCE))
        shown = table.drop("position", "kept_position").head(PREVIEW_ROWS)
        of_all = f"of {table.height:,} duplicates"
        return Result(
            parts={"removed": [step.write_table(table)]},
            summary={
                "documents_in": entering,
                "documents_out": entering - table.height,
                "removed": reason_counts(table),
            },
            verdicts=[
                KEPT_EXISTS.verdict(not not_kept, f"{not_kept:,} {of_all} name no kept document."),
                KEPT_MATCHES.verdict(not unlike, f"{unlike:,} {of_all} are unlike their twin."),
            ],
            preview=[{k: excerpt(str(v)) for k, v in row.items()} for row in shown.to_dicts()],
            columns=column_types(to_arrow(shown).schema),
        )


def _slice(step: Step, source: Source) -> pl.LazyFrame:
    return step.workspace.scan(step.output("duplicate_matches").parts[f"of {source.slug}"][0])


def _count_not_kept(step: Step, table: pl.DataFrame) -> int:
    count = 0
    for (name,), rows in table.group_by("kept_source_dataset"):
        source, kept = step.recipe.source(name), rows["kept_position"]
        gone = pl.concat(
            [
                removals(step.workspace, source, ["documents"])["position"],
                _slice(step, source).select("position").collect().to_series(),
            ]
        )
        read = step.output("documents", source).summary["documents_in"]
        count += int((kept.is_in(gone.implode()) | ~kept.is_between(0, read - 1)).sum())
    return count


def _count_unlike(step: Step, corpus: Corpus, pairs: pl.DataFrame) -> int:
    starts = {s.name: int(start) for s, start in zip(corpus.sources, corpus.starts, strict=False)}
    own: Positions = pairs["position"].to_numpy() + starts[step.source.name]
    kept = (pairs["kept_source_dataset"].replace_strict(starts) + pairs["kept_position"]).to_numpy()
    numbers, order = np.unique(np.concatenate([own, kept]), return_inverse=True)
    fields = corpus.fields(numbers, "identity", "identity_rest", "text").to_numpy()
    same = np.equal(*np.split(fields[order], 2))
    same_words, same_text = same[:, 0] & same[:, 1], same[:, 2]
    reasons = pairs["reason"]
    right = (reasons == "exact").to_numpy() & same_words & same_text
    right |= (reasons == "normalized").to_numpy() & same_words & ~same_text

    threshold = step.recipe.dedup.threshold
    near = ((reasons == "near") & (pairs["jaccard"] >= threshold)).to_numpy()
    if near.any():
        numbers, order = np.unique(np.concatenate([own[near], kept[near]]), return_inverse=True)
        sketches = np.concatenate(list(corpus.sketches(numbers)))
        agreeing = np.equal(*np.split(sketches[order], 2)).sum(axis=1)
        right[near] = agreeing >= least_agreement(threshold, sketches.shape[1])
    return int((~right).sum())

"""The corpus-wide stage that decides which duplicates go."""

from typing import Any

import numpy as np
import polars as pl

from corpus_assets.dedup import candidates
from corpus_assets.dedup.corpus import Corpus
from corpus_assets.dedup.verify import near_duplicates
from corpus_assets.recipe import Recipe
from corpus_assets.sources.documents import Positions, reason_counts
from corpus_assets.stage import Stage, Step
from corpus_assets.workspace.outputs import Result


class DuplicateMatches(Stage):
    """Every document that matches a better-ranked one that is kept: by its text, by its words, or
    by the verified Jaccard index of its shingles."""

    name = "duplicate_matches"
    group = "deduplication"
    per_source = False

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("documents", "fingerprints")

    def settings(self, recipe: Recipe, source: None) -> dict[str, Any]:
        return {
            "threshold": recipe.dedup.threshold,
            "priority": {source.name: source.priority for source in recipe.sources},
        }

    def run(self, step: Step) -> Result:
        corpus = Corpus(step)
        eligible = corpus.usable()
        entering = int(eligible.sum())
        with step.scratch() as scratch:
            copies = _copies(corpus, candidates.possible_copies(step, corpus, eligible, scratch))
            eligible[copies["number"].to_numpy()] = False
            suspects = candidates.suspects(step, corpus, eligible, scratch)
            near, misses = near_duplicates(step, corpus, suspects, scratch)
        removed = _combined(copies, near)

        table = _named(corpus, removed)
        by_source = table.partition_by("source_dataset", as_dict=True, include_key=False)
        empty = table.clear().drop("source_dataset")
        parts = {
            source.slug: step.write_table(by_source.get((source.name,), empty))
            for source in corpus.sources
        }
        overlap = table.group_by("source_dataset", "kept_source_dataset").len()
        return Result(
            parts={f"of {slug}": [part] for slug, part in parts.items()}
            | {"near misses": [step.write_table(_named(corpus, misses))]},
            slices={slug: part.sha256 for slug, part in parts.items()},
            summary={
                "documents_in": entering,
                "documents_out": entering - removed.height,
                "removed": reason_counts(removed),
                "clusters": removed["kept"].n_unique(),
                "documents_verified": len(suspects.numbers),
                "overlap": sorted(overlap.rows()),
            },
        )


def _copies(corpus: Corpus, numbers: Positions) -> pl.DataFrame:
    """Each document with the words of a better-ranked one, beside the best of those."""
    identity = ("identity", "identity_rest")
    same_text = pl.col("text") == pl.col("text").first().over(identity)
    return (
        corpus.ranked(numbers, *identity, "text")
        .sort("rank")
        .select(
            "number",
            kept=pl.col("number").first().over(identity),
            reason=pl.when(same_text).then(pl.lit("exact")).otherwise(pl.lit("normalized")),
        )
        .filter(pl.col("number") != pl.col("kept"))
    )


def _combined(copies: pl.DataFrame, near: pl.DataFrame) -> pl.DataFrame:
    """Copies have their leader's shingles, so if the leader goes, they go for the same document."""
    near = near.select("number", "kept", reason=pl.lit("near"), jaccard="jaccard")
    followers = copies.join(near, left_on="kept", right_on="number", how="left").select(
        "number",
        kept=pl.coalesce("kept_right", "kept"),
        reason=pl.coalesce("reason_right", "reason"),
        jaccard=pl.col("jaccard").fill_null(1.0),
    )
    return pl.concat([near, followers]).sort("number")


def _named(corpus: Corpus, pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs, with a source, a position and an id in place of each number."""
    names = corpus.names(np.concatenate([pairs["number"].to_numpy(), pairs["kept"].to_numpy()]))
    kept = names.slice(pairs.height).rename(lambda column: f"kept_{column}")
    return names.head(pairs.height).hstack(kept).hstack(pairs.drop("number", "kept"))

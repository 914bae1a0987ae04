"""The stage that keeps the documents that some score puts in a high enough bucket."""

import operator
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from corpus_assets.quality.base import EARLIER_REMOVALS, QualityStage, quality_of
from corpus_assets.quality.binning import buckets
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.quality import FORMULA, MAX_BUCKET, MEDIAN, Quality, Score
from corpus_assets.sources.documents import Positions, reason_counts, removed_upstream
from corpus_assets.stage import Check, Step
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.parts import Part, Slot
from corpus_assets.workspace.tables import column_types, frame_bytes

SHARE_KEPT = Check(
    "share_kept", "Selection keeps some of the source; the message gives the share.", blocking=False
)


class QualitySelection(QualityStage):
    """This source's buckets, and the documents that are removed because no score puts them high
    enough or because they are below a floor."""

    name = "quality_selection"

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return (*EARLIER_REMOVALS, "quality_scores", "quality_thresholds")

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return (SHARE_KEPT,)

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        quality = quality_of(recipe)
        return {
            "name": source.name,
            "min_bucket": quality.min_bucket,
            "floor": [score.floor for score in quality.scores],
            "formula": [score.formula for score in quality.scores],
        }

    def run(self, step: Step) -> Result:
        quality, source = quality_of(step.recipe), step.source
        read = step.output("documents", source).summary["documents_in"]
        parts = _columns(step)
        paths = [step.workspace.path(part) for part in parts]
        passing, figures = _judge(paths, quality)
        earlier = removed_upstream(step, source)["position"].to_numpy()
        failing = np.ones(read, np.bool_)
        failing[passing] = failing[earlier] = False
        removed = pl.DataFrame({"position": np.flatnonzero(failing)})
        removed = removed.with_columns(reason=pl.lit("quality"))
        entering = read - len(earlier)
        kept = entering - removed.height
        share = kept / max(1, entering)
        return Result(
            parts={"removed": [step.write_table(removed)], "columns": parts},
            summary={
                "documents_in": entering,
                "documents_out": kept,
                "share_kept": share,
                "removed": reason_counts(removed),
                **figures,
            },
            verdicts=[
                SHARE_KEPT.verdict(
                    kept > 0 or not entering,
                    f"{source.name} keeps {kept:,} of {entering:,} documents ({share:.1%}).",
                )
            ],
            columns=column_types(pq.read_schema(paths[0])) if paths else {},
        )


def _columns(step: Step) -> list[Part]:
    quality = quality_of(step.recipe)
    cuts = [score["cuts"] for score in step.output("quality_thresholds").summary["scores"]]
    rules = [(score.invert, score.formula) for score in quality.scores]
    parts = step.output("quality_scores", step.source).parts["scores"]
    tasks = (
        Task(
            _write_columns,
            (step.workspace.path(part), quality, cuts),
            part.size,
            step.slot(".parquet", part.sha256, cuts, rules),
        )
        for part in parts
    )
    return list(step.map(tasks, sum(part.size for part in parts)))


def _write_columns(slot: Slot, scores: Path, quality: Quality, cuts: list[list[int]]) -> Part:
    frame = pl.read_parquet(scores, glob=False)
    for score, own_cuts in zip(quality.scores, cuts, strict=True):
        found = pl.Series(buckets(frame[score.name].to_numpy(), own_cuts, score.invert))
        scored = pl.col(score.name).is_not_null()
        frame = frame.with_columns(pl.when(scored).then(found).alias(score.bucket_column))
    highest = pl.max_horizontal(score.bucket_column for score in quality.scores)
    frame = frame.with_columns(highest.alias(MAX_BUCKET), *_formulas(frame, quality.scores))
    return slot.write(frame_bytes(frame.select(quality.columns)), {})


def _formulas(frame: pl.DataFrame, scores: tuple[Score, ...]) -> list[pl.Series]:
    """The median, and its product with the factors. Either is null if a term is, or it has none."""
    terms, factors = (
        [frame[s.name].cast(pl.Float64).to_numpy() for s in scores if s.formula == role]
        for role in ("median", "product")
    )
    median = product = np.full(frame.height, np.nan)
    if terms:
        median = np.median(terms, axis=0)
        factors.insert(0, median)
    if factors:
        product = reduce(operator.mul, factors)
    return [
        pl.Series(MEDIAN, median, nan_to_null=True),
        pl.Series(FORMULA, product, nan_to_null=True),
    ]


def _judge(paths: list[Path], quality: Quality) -> tuple[Positions, dict[str, Any]]:
    """The positions that are kept, and which scores admit them."""
    scores = quality.scores
    schema = {score.bucket_column: pl.Int64 for score in scores}
    table = pl.scan_parquet(paths, glob=False) if paths else pl.LazyFrame(schema=schema)

    def reaches(score: Score, bucket: int) -> pl.Expr:
        return (pl.col(score.bucket_column) >= bucket).fill_null(False)

    admits = [reaches(score, quality.min_bucket).alias(score.name) for score in scores]
    floors = [reaches(score, score.floor) for score in scores if score.floor is not None]
    # No score can have these two names.
    admitted = (
        table.select(*admits, pl.all_horizontal(True, *floors).alias(":above_floors"))
        .with_row_index(":position")
        .filter(pl.any_horizontal(score.name for score in scores))
        .collect(engine="streaming")
    )
    kept = admitted.filter(":above_floors")
    by = kept.select(score.name for score in scores)
    return kept[":position"].cast(pl.Int64).to_numpy(), {
        "admitted_by": by.sum().row(0, named=True),
        "admitted_alone": by.filter(by.sum_horizontal() == 1).sum().row(0, named=True),
        "below_floor": admitted.height - kept.height,
    }

"""The stage that cuts each score into buckets over the whole corpus."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from corpus_assets.quality.base import QualityStage, quality_of
from corpus_assets.quality.binning import Counts, Scores, distribution
from corpus_assets.quality.scores import WEIGHT
from corpus_assets.recipe import Recipe
from corpus_assets.recipe.quality import BUCKETS, Score
from corpus_assets.stage import Check, Step
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result, Verdict
from corpus_assets.workspace.parts import Part

SCORES_VARY = Check("scores_vary", "No score is constant.", blocking=False)
NOT_SATURATED = Check(
    "scores_not_saturated",
    "No score gives its best value to so many documents that its top bucket is empty.",
    blocking=False,
)
NONE_MISSING = Check("scores_present", "Every document has every score.", blocking=False)
# Binning a document takes as long as other stages spend on this much text.
_BYTES_A_DOCUMENT = 20


class QualityThresholds(QualityStage):
    """Where each score's 20 buckets begin. Each holds a twentieth of the deduplicated corpus,
    except that equal scores share a bucket."""

    name = "quality_thresholds"
    per_source = False

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("quality_scores",)

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return SCORES_VARY, NOT_SATURATED, NONE_MISSING

    def settings(self, recipe: Recipe, source: None) -> dict[str, Any]:
        quality = quality_of(recipe)
        return {"weight": quality.weight, "invert": [score.invert for score in quality.scores]}

    def run(self, step: Step) -> Result:
        quality = quality_of(step.recipe)
        outputs = [step.output("quality_scores", source) for source in step.recipe.sources]
        parts = [part for output in outputs for part in output.parts["scores"]]
        documents = sum(output.summary["documents_in"] for output in outputs)
        tasks = [_task(step, score, parts, documents) for score in quality.scores]
        scores = list(step.map(tasks, len(tasks), unit="scores"))
        for score, setting in zip(scores, quality.scores, strict=True):
            score["missing"] = documents - sum(score["bucket_documents"])
            if setting.column and documents and score["missing"] == documents:
                # Said at once: warnings come with a release, which may now be empty and refused.
                step.progress.note(
                    f"No document has a number in the field {setting.column!r}. "
                    f"Check the `column` of {setting.name}."
                )
        return Result(
            summary={"documents_in": documents, "weight": quality.weight, "scores": scores},
            verdicts=_verdicts(scores, documents),
        )


def _task(step: Step, score: Score, parts: list[Part], documents: int) -> Task:
    parts = [part for part in parts if part.facts["present"][score.name]]
    lowest = min((part.facts["lowest"][score.name] for part in parts), default=0.0)
    highest = max((part.facts["highest"][score.name] for part in parts), default=0.0)
    paths = [step.workspace.path(part) for part in parts]
    arguments = (paths, score, quality_of(step.recipe).weight == "bytes", lowest, highest)
    return Task(bin_score, arguments, documents * _BYTES_A_DOCUMENT, progress=1)


def bin_score(
    paths: list[Path], score: Score, by_bytes: bool, lowest: float, highest: float
) -> dict[str, Any]:
    def blocks() -> Iterator[tuple[Scores, Counts]]:
        for path in paths:
            with pq.ParquetFile(path) as file:
                table = file.read([score.name, WEIGHT], use_threads=False).drop_null()
            weights = table[WEIGHT].to_numpy() if by_bytes else np.ones(len(table), np.int64)
            yield table[score.name].to_numpy(), weights

    found = distribution(blocks, score.invert, lowest, highest)
    return {"name": score.name, "invert": score.invert, **found}


def _verdicts(scores: list[dict[str, Any]], documents: int) -> list[Verdict]:
    constant, saturated, missing = [], [], []
    for score in scores:
        name, best, weight = score["name"], score["at_best"], sum(score["bucket_weights"])
        if weight and best["weight"] == weight:
            constant.append(f"{name} is constant, so all its documents are in bucket 0.")
        elif best["documents"] > 1 and best["weight"] * BUCKETS > weight:
            top = np.flatnonzero(score["bucket_documents"])[-1]
            saturated.append(
                f"{name} is saturated: {best['weight'] / weight:.1%} of the weight shares its "
                f"best value, so no document is above bucket {top}."
            )
        if count := score["missing"]:
            missing.append(
                f"{name} is missing for {count:,} of {documents:,} documents "
                f"({count / documents:.1%}), which it can't select."
            )
    found = {SCORES_VARY: constant, NOT_SATURATED: saturated, NONE_MISSING: missing}
    return [
        check.verdict(not faults, " ".join(faults) or check.description)
        for check, faults in found.items()
    ]

"""The stage that gives each remaining document its scores."""

from contextlib import nullcontext
from typing import Any

import polars as pl

from corpus_assets.errors import UserError
from corpus_assets.quality.base import EARLIER_REMOVALS, QualityStage, quality_of
from corpus_assets.quality.fields import read_fields
from corpus_assets.quality.model_scores import Request, key_parts, model_scores, turn
from corpus_assets.quality.models import Scoring, wanted_models
from corpus_assets.quality.scoring import ensemble
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.quality import Score
from corpus_assets.sources.documents import (
    Positions,
    SourceDocuments,
    StoredChunk,
    removed_upstream,
)
from corpus_assets.sources.schema import RESERVED_COLUMNS
from corpus_assets.stage import Check, Files, Step, Wanted
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.parts import Part, Slot
from corpus_assets.workspace.tables import frame_bytes

ALL_COUNTED = Check(
    "scores_accounted_for", "Every document has every score, or is counted as lacking it."
)
WEIGHT = "text_bytes"
"""Stored beside the scores. It is null for a document that an earlier stage removed."""


class QualityScores(QualityStage):
    """The quality scores of the documents that this source still has, from classifiers or from
    its own fields. A model never scores the same text twice."""

    name = "quality_scores"
    version = 3

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return EARLIER_REMOVALS

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return (ALL_COUNTED,)

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        quality = quality_of(recipe)
        return {
            "score": [(score.name, score.column, score.label) for score in quality.scores],
            "precision": quality.precision,
        }

    def wanted(self, recipe: Recipe, source: Source) -> dict[str, Wanted]:
        return wanted_models(recipe)

    def validate(self, recipe: Recipe, source: Source, files: Files) -> None:
        taken = {name.casefold() for name in (*RESERVED_COLUMNS, *recipe.columns)}
        for name in quality_of(recipe).columns:
            if name.casefold() in taken:
                raise UserError(
                    f"[quality] would add the column {name!r}, which documents already have. "
                    "Rename the score, or the entry in [columns]."
                )
        scoring = Scoring.of(recipe, files)
        if scoring.models:
            ensemble(scoring)

    def run(self, step: Step) -> Result:
        scores = quality_of(step.recipe).scores
        documents = SourceDocuments.of(step, step.source)
        removed = removed_upstream(step, step.source)["position"].to_numpy()
        scoring = Scoring.of(step.recipe, step.files)
        keys = key_parts(step, documents.chunks) if scoring.models else []
        parts = _score_parts(step, scoring, documents.chunks, removed, keys)
        entering = documents.count - len(removed)
        present, missing = (
            {score.name: sum(part.facts[kind][score.name] for part in parts) for score in scores}
            for kind in ("present", "missing")
        )
        lacking = ", ".join(f"{count:,} lack {name}" for name, count in missing.items() if count)
        return Result(
            parts={"scores": parts, "keys": keys},
            summary={
                "documents_in": entering,
                "missing": missing,
                "models": {model.name: model.origin for model in scoring.models},
            },
            verdicts=[
                ALL_COUNTED.verdict(
                    all(present[name] + missing[name] == entering for name in present),
                    f"Of {entering:,} documents, {lacking or 'none lacks a score'}.",
                )
            ],
            columns={score.name: "float" for score in scores},
        )


def _score_parts(
    step: Step, scoring: Scoring, chunks: list[StoredChunk], removed: Positions, keys: list[Part]
) -> list[Part]:
    scores = quality_of(step.recipe).scores
    origins = [
        [(score.name, score.column) for score in scores],
        [(model.key, scoring.precision) for model in scoring.models],
    ]
    gone = [chunk.rows_among(removed) for chunk in chunks]
    slots = [
        step.slot(".parquet", chunk.key, rows, origins)
        for chunk, rows in zip(chunks, gone, strict=True)
    ]
    requests = {
        number: Request(chunks[number], gone[number], step.workspace.path(part))
        for number, part in enumerate(keys)
        if not slots[number].finished()
    }
    with turn if requests else nullcontext():
        found = model_scores(step, scoring, [*requests.values()])
        tasks = (
            Task(
                _write_scores,
                (
                    chunk,
                    gone[number],
                    scores,
                    next(found) if number in requests else pl.DataFrame(),
                ),
                chunk.text_bytes,
                slots[number],
            )
            for number, chunk in enumerate(chunks)
        )
        return list(step.map(tasks, sum(chunk.text_bytes for chunk in chunks)))


def _write_scores(
    slot: Slot,
    chunk: StoredChunk,
    removed: Positions,
    scores: tuple[Score, ...],
    from_models: pl.DataFrame,
) -> Part:
    fields = {score.name: score.column for score in scores if score.column}
    found = from_models.to_dict()
    found |= dict(zip(fields, read_fields(chunk, [*fields.values()]), strict=True))
    entering = pl.Series(chunk.without(removed))
    values = [pl.Series(score.name, found[score.name]).cast(pl.Float32) for score in scores]
    weights = pl.Series(WEIGHT, chunk.read([WEIGHT])[WEIGHT])
    frame = pl.DataFrame([*values, weights]).select(
        pl.when(entering & pl.all().is_finite()).then(pl.all())
    )
    absent = frame.filter(entering).drop(WEIGHT).null_count()
    facts = {
        "present": frame.drop(WEIGHT).count().row(0, named=True),
        "missing": absent.row(0, named=True),
        "lowest": frame.drop(WEIGHT).min().row(0, named=True),
        "highest": frame.drop(WEIGHT).max().row(0, named=True),
    }
    return slot.write(frame_bytes(frame), facts)

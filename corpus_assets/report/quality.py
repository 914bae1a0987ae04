"""The page's figures on quality selection."""

from typing import NamedTuple

from corpus_assets.recipe import Recipe
from corpus_assets.recipe.quality import Score
from corpus_assets.release.figures import Figures
from corpus_assets.report.charts import Histogram, of_score
from corpus_assets.report.examples import Example, Examples
from corpus_assets.report.survey import Side, Survey


class ScoreFigures(NamedTuple):
    score: Score
    threshold: float | None
    """The worst value that reaches `min_bucket`; None if no document does, or every one."""
    missing: int
    admits: int
    admits_alone: int
    histogram: Histogram
    kept: list[Example]
    removed: list[Example]


def score_figures(
    recipe: Recipe, figures: Figures, survey: Survey, examples: Examples
) -> list[ScoreFigures]:
    if recipe.quality is None:
        return []
    least = recipe.quality.min_bucket
    selections = [figures.summary("quality_selection", source) for source in recipe.sources]
    binned = figures.summary("quality_thresholds")["scores"]
    found = []
    for score, bins in zip(recipe.quality.scores, binned, strict=True):
        # Equal scores share a bucket, which can leave the ones above it empty.
        starts = [start for start in bins["thresholds"][least - 1 :] if start is not None]
        threshold = starts[0] if least and starts else None
        kept, removed = (
            [examples.start_of(nearest) for nearest in survey.nearest[Side(score.name, side)][:1]]
            for side in (True, False)
        )
        found.append(
            ScoreFigures(
                score,
                threshold,
                bins["missing"],
                sum(selection["admitted_by"][score.name] for selection in selections),
                sum(selection["admitted_alone"][score.name] for selection in selections),
                of_score(**bins["histogram"], threshold=threshold),
                kept,
                removed,
            )
        )
    return found

"""What the three stages have in common."""

from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.quality import Quality
from corpus_assets.stage import Stage

EARLIER_REMOVALS = ("documents", "dedup_clusters", "decontaminated")


def quality_of(recipe: Recipe) -> Quality:
    assert recipe.quality is not None
    return recipe.quality


class QualityStage(Stage):
    group = "quality"

    def applies(self, recipe: Recipe, source: Source | None) -> bool:
        return recipe.quality is not None

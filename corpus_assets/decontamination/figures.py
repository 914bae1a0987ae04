"""What each benchmark came to, for the card and the report."""

from typing import NamedTuple

from corpus_assets.decontamination.benchmarks import BenchmarkIndex
from corpus_assets.decontamination.decontaminated import Decontaminated
from corpus_assets.recipe import Recipe
from corpus_assets.release.figures import Figures


class BenchmarkFigures(NamedTuple):
    name: str
    items: int
    too_short: int
    """Of those items."""
    removed: int
    """Documents. One that quotes several benchmarks counts for the first."""


def benchmark_figures(figures: Figures, recipe: Recipe) -> list[BenchmarkFigures]:
    """In the recipe's order; none if it doesn't decontaminate."""
    if recipe.decontaminate is None:
        return []
    removed = [figures.summary(Decontaminated.name, s)["by_benchmark"] for s in recipe.sources]
    return [
        BenchmarkFigures(**counts, removed=sum(source[counts["name"]] for source in removed))
        for counts in figures.summary(BenchmarkIndex.name)["benchmarks"]
    ]

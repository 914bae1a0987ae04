"""Settings of the steps between a corpus and a trainer."""

from typing import Literal

from pydantic import Field

from corpus_assets.recipe.base import Settings
from corpus_assets.recipe.location import Location
from corpus_assets.recipe.reading import Reading


class Benchmark(Location, Reading):
    """Test items that must stay out of the corpus."""

    name: str


class Decontaminate(Settings):
    """The benchmarks, and how much of an item counts as a match."""

    benchmarks: tuple[Benchmark, ...] = Field(min_length=1)


class Export(Settings):
    """Token files for a trainer."""

    format: Literal["megatron"] = "megatron"
    validation: float = Field(0.001, ge=0, lt=1)

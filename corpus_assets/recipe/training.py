"""Settings of the steps between a corpus and a trainer."""

from typing import Literal

from pydantic import Field, model_validator

from corpus_assets.recipe.base import Settings, Strings
from corpus_assets.recipe.location import Location
from corpus_assets.recipe.reading import Reading


class Benchmark(Location, Reading):
    """Test items that must stay out of the corpus."""

    name: str = Field(min_length=1)
    ignore: Strings = ()


class Decontaminate(Settings):
    """The benchmarks, and how much of an item counts as a match."""

    benchmarks: tuple[Benchmark, ...] = Field(min_length=1)
    words: int = Field(13, ge=1, le=100)
    min_words: int = Field(8, ge=1)
    max_share: float = Field(0.1, ge=0, le=1)

    @property
    def shortest(self) -> int:
        """The words in the shortest item that can be matched."""
        return min(self.words, self.min_words)

    @model_validator(mode="after")
    def _is_consistent(self) -> "Decontaminate":
        names = [benchmark.name for benchmark in self.benchmarks]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two benchmarks are named {name!r}; rename one")
        if "min_words" in self.model_fields_set and self.min_words > self.words:
            raise ValueError(f"min_words can't be above words, which is {self.words}")
        return self


class Export(Settings):
    """Token files for a trainer."""

    format: Literal["megatron"] = "megatron"
    validation: float = Field(0.001, ge=0, lt=1)
    seed: int = 0
    shard_tokens: int = Field(1_000_000_000, ge=1, le=100_000_000_000)
    end_token: str | None = None

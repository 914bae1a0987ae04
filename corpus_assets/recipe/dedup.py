"""Settings of deduplication, and the bands that follow from them."""

from functools import cached_property

from pydantic import Field, model_validator

from corpus_assets.recipe.base import Settings

MOST_MISSED = 1e-9
MOST_PERMUTATIONS = 1024


def miss_probability(threshold: float, bands: int, rows: int) -> float:
    """The chance that a pair exactly at the threshold shares no band."""
    return (1 - threshold**rows) ** bands


class Dedup(Settings):
    """When two documents match, and the MinHash bands that propose pairs."""

    threshold: float = Field(0.85, ge=0.1, le=1)
    shingle: int = Field(5, ge=1, le=64)
    bands: int | None = Field(None, ge=1)
    rows: int | None = Field(None, ge=1)

    @cached_property
    def banding(self) -> tuple[int, int]:
        """Bands and rows: as given, or else the most selective safe ones near 128 permutations."""
        if self.bands and self.rows:
            return self.bands, self.rows
        sizes = range(128, MOST_PERMUTATIONS + 1, 32)
        if self.bands:
            options = [(self.bands, rows) for rows in (4, 3, 2, 1)]
        elif self.rows:
            options = [(max(1, size // self.rows), self.rows) for size in sizes]
        else:
            # Shorter bands propose far more pairs, so spend permutations before shortening them.
            options = [(s // rows, rows) for rows in (4, 3, 2, 1) for s in sizes if s <= 512]
        safe = (o for o in options if miss_probability(self.threshold, *o) <= MOST_MISSED / 2)
        return next(safe, options[-1])

    @model_validator(mode="after")
    def _refuse_unsafe_bands(self) -> "Dedup":
        bands, rows = self.banding
        if bands * rows > MOST_PERMUTATIONS:
            raise ValueError(f"bands × rows is above the limit of {MOST_PERMUTATIONS:,}")
        missed = miss_probability(self.threshold, bands, rows)
        if missed > MOST_MISSED:
            raise ValueError(
                f"{bands} bands of {rows} rows miss a match at {self.threshold} with probability "
                f"{missed:.1g}, above 1e-09; leave out bands and rows to have them chosen"
            )
        return self

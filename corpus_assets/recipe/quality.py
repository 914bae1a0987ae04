"""Settings of quality selection."""

from typing import Literal

from pydantic import Field

from corpus_assets.recipe.base import Settings


class Score(Settings):
    """One measure of quality, from a model or from a field of the sources."""

    name: str
    model: str | None = None
    column: str | None = None
    formula: Literal["median", "product"] | None = None
    floor: int | None = Field(None, ge=0, le=19)
    invert: bool = False


class Quality(Settings):
    """The scores, and the bucket that a document must reach in one of them."""

    min_bucket: int = Field(19, ge=0, le=19)
    weight: Literal["bytes", "documents"] = "bytes"
    scores: tuple[Score, ...] = Field(alias="score", min_length=1)

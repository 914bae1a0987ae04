"""Settings of quality selection."""

import re
from collections import Counter
from typing import Literal

from pydantic import Field, field_validator, model_validator

from corpus_assets.recipe.base import Settings

BUCKETS = 20
MEDIAN, FORMULA, MAX_BUCKET = "median-score", "formula-score", "max-score-int"

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]


class Score(Settings):
    """One measure of quality, from a model or from a field of the sources."""

    name: str
    model: str | None = Field(None, min_length=1)
    revision: str | None = Field(None, min_length=1)
    label: str | None = None
    column: str | None = Field(None, min_length=1)
    formula: Literal["median", "product"] | None = None
    floor: int | None = Field(None, ge=0, lt=BUCKETS)
    invert: bool = False

    @property
    def bucket_column(self) -> str:
        return f"{self.name}-int"

    @field_validator("name")
    @classmethod
    def _name_is_a_column_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w ./-]{0,99}", name):
            raise ValueError("it names a column: use 1 to 100 letters, digits, spaces and _ - . /")
        return name

    @model_validator(mode="after")
    def _has_one_origin(self) -> "Score":
        if (self.model is None) == (self.column is None):
            raise ValueError("give either `model` or `column`")
        if self.column and (self.revision or self.label):
            raise ValueError("`revision` and `label` belong to a `model`, not to a `column`")
        return self


class Quality(Settings):
    """The scores, and the bucket that a document must reach in one of them."""

    min_bucket: int = Field(BUCKETS - 1, ge=0, lt=BUCKETS)
    weight: Literal["bytes", "documents"] = "bytes"
    device: Device = "auto"
    precision: Precision = "auto"
    scores: tuple[Score, ...] = Field(alias="score", min_length=1)

    @property
    def columns(self) -> list[str]:
        """What a release gains, in the order of the Lapa corpus."""
        buckets = [score.bucket_column for score in self.scores]
        return [*(score.name for score in self.scores), MEDIAN, FORMULA, *buckets, MAX_BUCKET]

    @model_validator(mode="after")
    def _columns_differ(self) -> "Quality":
        # SQL engines read column names in any case.
        [(name, count)] = Counter(map(str.casefold, self.columns)).most_common(1)
        if count > 1:
            raise ValueError(f"the release would have two columns named {name!r}; rename a score")
        return self

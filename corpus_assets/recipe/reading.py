"""Settings that say how records become documents."""

from typing import Literal

from pydantic import Field, field_validator

from corpus_assets.recipe.base import Settings, Strings

ColumnType = Literal["string", "int64", "float64", "bool"]
Format = Literal["parquet", "json", "csv", "text"]
Scalar = str | int | float | bool


class JoinedId(Settings):
    """An id made of several fields."""

    join: Strings = Field(min_length=1)
    separator: str = "|"


class Reading(Settings):
    """Which fields hold what, and which rows count."""

    text: str | None = None
    id: Strings | JoinedId | None = None
    title: str | None = None
    author: str | None = None
    where: dict[str, Scalar | tuple[Scalar, ...]] = {}
    drop: Strings = ()
    verbatim: Strings = ()
    encoding: str = "utf-8"
    on_bad_record: Literal["stop", "set-aside"] = "stop"
    format: Format | None = None
    members: Strings = ()
    records: str | None = None
    delimiter: str | None = Field(None, pattern=r"^[\t !#-~]$")
    quoting: bool | None = None

    @field_validator("encoding")
    @classmethod
    def _encoding_is_known(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(
                f"{encoding!r} is not an encoding; some are utf-8, utf-16, cp1253 and cp1251"
            ) from None
        return encoding

    @property
    def text_field(self) -> str:
        return self.text or "text"

    @property
    def id_fields(self) -> tuple[str, ...]:
        return self.id.join if isinstance(self.id, JoinedId) else self.id or ("id",)

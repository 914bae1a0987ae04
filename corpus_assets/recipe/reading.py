"""Settings that say how records become documents."""

from typing import Literal

from corpus_assets.recipe.base import Settings, Strings

ColumnType = Literal["string", "int64", "float64", "bool"]
Scalar = str | int | float | bool


class JoinedId(Settings):
    """An id made of several fields."""

    join: Strings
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

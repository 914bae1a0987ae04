"""What all the tables of a recipe have in common."""

import difflib
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Strings = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
"""One string or a list of them."""


class UnknownKey(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        nearest = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0)[0]
        super().__init__(f"unknown key {key!r}; the nearest known key is {nearest!r}")
        self.key = key


class Settings(BaseModel):
    """An immutable table that refuses keys it doesn't know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_nearest_key(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                raise UnknownKey(key, known)
        return table

"""Takedown lists."""

import polars as pl

from corpus_assets.errors import UserError
from corpus_assets.inputs import InputFile


def read_exclusions(files: list[InputFile]) -> pl.Series:
    """The distinct ids, one a line. Blank lines and the spaces around an id don't count."""
    ids: set[str] = set()
    for file in files:
        try:
            lines = file.path.read_text("utf-8-sig").split("\n")
        except UnicodeDecodeError:
            raise UserError(f"The takedown list {file.name} is not UTF-8. Save it so.") from None
        ids.update(line.strip() for line in lines)
    return pl.Series(sorted(ids - {""}), dtype=pl.String)

"""Field values as numbers and truth values, the same whichever format spelled them."""

import polars as pl

from corpus_assets.recipe.reading import ColumnType, Scalar

DTYPES: dict[ColumnType, type[pl.DataType]] = {
    "string": pl.String,
    "int64": pl.Int64,
    "float64": pl.Float64,
    "bool": pl.Boolean,
}
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def is_filled(values: pl.Series) -> pl.Series:
    return values.str.contains(r"\S").fill_null(False)


def convert(values: pl.Series, kind: ColumnType) -> pl.Series:
    """Strings as a type, and null where they are not of it."""
    if kind == "string":
        return values
    values = values.str.strip_chars()
    if kind == "bool":
        lower = values.str.to_lowercase()
        return lower.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    if kind == "int64":
        # Pandas writes whole numbers as 3.0 once their column has a gap.
        values = values.str.replace(r"\.0+$", "")
    return values.cast(DTYPES[kind], strict=False)


def equals_any(values: pl.Series, wanted: Scalar | tuple[Scalar, ...]) -> pl.Series:
    kinds: dict[type, ColumnType] = {str: "string", int: "int64", float: "float64", bool: "bool"}
    options = wanted if isinstance(wanted, tuple) else (wanted,)
    found = pl.repeat(False, len(values), eager=True)
    for kind in {type(option) for option in options}:
        of_kind = [option for option in options if type(option) is kind]
        found |= convert(values, kinds[kind]).is_in(of_kind).fill_null(False)
    return found

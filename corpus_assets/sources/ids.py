"""Making a source's ids unique."""

import numpy as np
import polars as pl

ID = "source_doc_id"


def repeated(ids: pl.LazyFrame) -> pl.DataFrame:
    """The rows whose id stands earlier too, with `number` counting its uses from 2.

    Only 8 bytes a document are held at once, and the ids themselves only where hashes repeat.
    """
    hashes = ids.select(pl.col(ID).hash()).collect(engine="streaming").to_series().to_numpy()
    hashes = np.sort(hashes)
    suspects = pl.Series(hashes[1:][hashes[1:] == hashes[:-1]]).unique()
    if suspects.is_empty():
        ids = ids.clear()
    return (
        ids.filter(pl.col(ID).hash().is_in(suspects.implode()))
        .collect(engine="streaming")
        .with_columns(number=pl.int_range(1, pl.len() + 1).over(ID))
        .filter(pl.col("number") > 1)
    )


def renamed(ids: pl.LazyFrame, repeats: pl.DataFrame) -> pl.DataFrame:
    """New ids for the repeats: `#2`, `#3` and on, passing over any that the source itself has."""
    if repeats.is_empty():
        return repeats.select("position", ID)
    proposed = repeats.select("position", pl.format("{}#{}", ID, "number").alias(ID))
    numbered = ids.filter(pl.col(ID).str.contains(r"#\d+$")).collect(engine="streaming")[ID]
    if not proposed[ID].is_in(numbered.implode()).any():
        return proposed
    taken = set(numbered)
    last: dict[str, int] = {}
    names = []
    for base in repeats[ID]:
        number = last.get(base, 1) + 1
        while f"{base}#{number}" in taken:
            number += 1
        last[base] = number
        names.append(f"{base}#{number}")
    return proposed.with_columns(pl.Series(ID, names))

"""What is particular to raw HPLT shards."""

import re
from pathlib import PurePosixPath

import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow as pa

from corpus_assets.errors import UserError

REGISTER_FIELD = "web-register"
SECOND_RENDERING = "xml"
# In alphabetical order, since a tie goes to the first.
MAIN_REGISTERS = ("HI", "ID", "IN", "IP", "LY", "MT", "NA", "OP", "SP")


def quality_bin(file_name: str) -> int | None:
    found = re.match(r"(\d+)_", PurePosixPath(file_name).name)
    return int(found[1]) if found else None


def is_read(min_bin: int, file_name: str) -> bool:
    """A file with no bin passes here, so that it gets an error and is not silently skipped."""
    found = quality_bin(file_name)
    return found is None or found >= min_bin


def document_ids(files: pa.Array, ids: pa.Array) -> pa.Array:
    names = pl.Series(files).str.split("/").list.last()
    joined = "hplt::" + names + "::" + pl.Series(ids)
    return joined.to_arrow(compat_level=pl.CompatLevel.oldest())


def is_machine_translated(registers: pa.Array, file_name: str) -> npt.NDArray[np.bool_]:
    """Whether MT is the likeliest main label in each JSON object of probabilities."""
    labels = pl.Struct(dict.fromkeys(MAIN_REGISTERS, pl.Float64))
    try:
        probabilities = pl.Series(registers).str.json_decode(labels).struct.unnest()
    except pl.exceptions.PolarsError:
        raise UserError(
            f"In {file_name}, a {REGISTER_FIELD} is not a map from labels to numbers. "
            "If this is not a raw HPLT shard, take `hplt` out of its source."
        ) from None
    return probabilities.fill_null(0).to_numpy().argmax(axis=1) == MAIN_REGISTERS.index("MT")

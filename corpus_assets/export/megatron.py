"""Megatron's indexed dataset: a .bin file of ids end to end, and an .idx file of where they lie."""

import struct

import numpy as np

from corpus_assets.text.buffers import Offsets

_MAGIC, _VERSION = b"MMIDIDX\0\0", 1
_TYPE_CODES = {"uint16": 8, "int32": 4}


def token_type(largest_id: int) -> str:
    """Megatron has no unsigned type above 16 bits."""
    return "uint16" if largest_id <= np.iinfo(np.uint16).max else "int32"


def index_bytes(lengths: Offsets, dtype: str) -> bytes:
    """The .idx file of documents that are one sequence each."""
    count = len(lengths)
    header = struct.pack("<9sQBQQ", _MAGIC, _VERSION, _TYPE_CODES[dtype], count, count + 1)
    pointers = (np.cumsum(lengths) - lengths) * np.dtype(dtype).itemsize
    arrays = lengths.astype("<i4"), pointers.astype("<i8"), np.arange(count + 1, dtype="<i8")
    return b"".join([header, *(array.data for array in arrays)])

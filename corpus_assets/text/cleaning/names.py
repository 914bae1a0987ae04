"""Looking a name up in a sorted list, from a kernel."""

from collections.abc import Iterable

import numpy as np

from corpus_assets.text.buffers import Bytes, kernel
from corpus_assets.text.cleaning.scanning import lower


def name_rows(names: Iterable[str]) -> Bytes:
    """Sorted ASCII names as the rows of a matrix, each ended by at least one zero."""
    encoded = [name.encode() + b"\0" for name in names]
    return np.array(encoded).view(np.uint8).reshape(len(encoded), -1)


@kernel
def find_name(rows: Bytes, text: Bytes, start: int, end: int, any_case: bool) -> int:
    """The row that equals the letters and digits of text[start:end], or -1."""
    low, high = 0, len(rows)
    while low < high:
        row = (low + high) >> 1
        for step in range(end - start + 1):
            byte = text[start + step] if start + step < end else 0
            order = np.int64(lower(byte) if any_case else byte) - np.int64(rows[row, step])
            if order:
                break
        if not order:
            return row
        low, high = (row + 1, high) if order > 0 else (low, row)
    return -1

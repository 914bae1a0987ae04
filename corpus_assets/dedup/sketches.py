"""The sketches of the documents that are in any bucket, in one file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from corpus_assets.dedup.buckets import Numbers
from corpus_assets.dedup.fingerprints import Sketches
from corpus_assets.text.buffers import kernel

WINDOW_BYTES = 256_000_000


class SketchFile(NamedTuple):
    path: Path
    rows: int
    width: int

    def take(self, rows: Numbers) -> Sketches:
        """These rows. The file may be gigabytes, so it is read once, a window at a time."""
        taken, step = np.empty((len(rows), self.width), np.uint8), WINDOW_BYTES // self.width
        for first in range(0, self.rows, step):
            shape = (min(step, self.rows - first), self.width)
            window = np.memmap(self.path, np.uint8, "r", first * self.width, shape)
            _copy_rows(np.asarray(window), first, rows, taken)
        return taken


@kernel
def _copy_rows(window: Sketches, first: int, rows: Numbers, taken: Sketches) -> None:
    for index in range(len(rows)):
        row = np.uint64(rows[index] - first)
        if row < np.uint64(len(window)):
            for place in range(window.shape[1]):
                taken[index, place] = window[row, place]

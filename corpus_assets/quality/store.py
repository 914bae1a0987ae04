"""Every score that a model has given, by text.

A model has a folder of files that never change, each named after its checksum. Any process may
add one, so a killed run loses only the batch at hand. The parent merges small files.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow as pa
import xxhash

from corpus_assets.quality.binning import Scores
from corpus_assets.text.buffers import string_buffers
from corpus_assets.workspace.files import replacing

KEY = np.dtype([("high", "<u8"), ("low", "<u8")])
Keys = npt.NDArray[np.void]
"""A 128-bit hash of each text."""

_RECORD = np.dtype([*KEY.descr, ("score", "<f4")])
_FILES_IN_MERGE = 32
# Files of this many scores or more stay as they are, so a merge reads 160 MB at most.
_SETTLED = 250_000


def text_keys(texts: pa.Array | pa.ChunkedArray) -> Keys:
    data, offsets = string_buffers(texts)
    spans = zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    view = data.data
    return np.frombuffer(b"".join([xxhash.xxh3_128_digest(view[a:b]) for a, b in spans]), KEY)


def save(folder: Path, keys: Keys, scores: Scores) -> None:
    records = np.empty(len(keys), _RECORD)
    records["high"], records["low"], records["score"] = keys["high"], keys["low"], scores
    _write(folder, records)


def merge_small_files(folder: Path) -> None:
    """Merge files of like size, so that a score is rewritten four times at most."""
    by_size = defaultdict(list)
    for path in _files(folder):
        if (count := path.stat().st_size // _RECORD.itemsize) < _SETTLED:
            by_size[len(np.base_repr(count, _FILES_IN_MERGE))].append(path)
    for paths in by_size.values():
        while len(paths) >= _FILES_IN_MERGE:
            merging, paths = paths[:_FILES_IN_MERGE], paths[_FILES_IN_MERGE:]
            merged = _write(folder, np.concatenate([np.empty(0, _RECORD), *_read(merging)]))
            for path in set(merging) - {merged}:
                path.unlink(missing_ok=True)


class Search:
    """Finds the scores of some millions of texts in one pass over a model's files."""

    def __init__(self, keys: Keys) -> None:
        self._keys = _frame(keys)
        self._sorted = np.sort(keys["high"])

    def scores(self, folders: Iterable[Path]) -> pl.Series:
        """From the first folder that has each; null where none has. A NaN is a stored score."""
        found = [np.empty(0, _RECORD)]
        paths = [path for folder in folders for path in _files(folder)]
        for records in _read(paths if len(self._sorted) else []):
            high = np.ascontiguousarray(records["high"])
            nearest = self._sorted.take(np.searchsorted(self._sorted, high), mode="clip")
            found.append(records[nearest == high])
        on = ["high", "low"]
        known = _frame(np.concatenate(found)).unique(on, keep="first")
        return self._keys.join(known, on, how="left", maintain_order="left")["score"]


def _frame(records: npt.NDArray[np.void]) -> pl.DataFrame:
    names = records.dtype.names or ()
    return pl.DataFrame({name: np.ascontiguousarray(records[name]) for name in names})


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.scores"))


def _write(folder: Path, records: npt.NDArray[np.void]) -> Path:
    # In order, they are searched for several times as fast.
    content = records[np.argsort(records["high"])].view(np.uint8).data
    path = folder / f"{xxhash.xxh3_128_hexdigest(content)}.scores"
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def _read(paths: Iterable[Path]) -> Iterator[npt.NDArray[np.void]]:
    """A damaged file is deleted, so its texts are scored again."""
    for path in paths:
        content = path.read_bytes()
        if xxhash.xxh3_128_hexdigest(content) == path.stem:
            yield np.frombuffer(content, _RECORD)
        else:
            path.unlink()

"""All sources' documents under one numbering."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl

from corpus_assets.dedup.fingerprints import FIELDS, FingerprintFile, Sketches
from corpus_assets.sources.documents import Positions, SourceDocuments, StoredChunk, removals
from corpus_assets.stage import Step
from corpus_assets.workers import Task

# A task's worth of small reads; a task for each would cost more than the reading.
_FILES_IN_TASK = 16


class NumberedChunk(NamedTuple):
    first: int
    stored: StoredChunk
    fingerprints: FingerprintFile


class Corpus:
    """Numbers run by source name, then by position, which is how ties in rank are broken."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self.sources = sorted(step.recipe.sources, key=lambda source: source.name)
        self.documents = [SourceDocuments.of(step, source) for source in self.sources]
        self.starts = np.cumsum([0, *(documents.count for documents in self.documents)])
        self.count = int(self.starts[-1])
        banding = step.recipe.dedup.banding
        self.chunks = [
            NumberedChunk(
                int(start) + chunk.start,
                chunk,
                FingerprintFile(step.workspace.path(part), chunk.rows, *banding),
            )
            for source, documents, start in zip(
                self.sources, self.documents, self.starts, strict=False
            )
            for chunk, part in zip(
                documents.chunks, step.output("fingerprints", source).parts["chunks"], strict=True
            )
        ]

    def usable(self) -> npt.NDArray[np.bool_]:
        """Which documents reading did not remove."""
        usable = np.ones(self.count, np.bool_)
        for source, start in zip(self.sources, self.starts, strict=False):
            removed = removals(self._step.workspace, source, ["documents"])
            usable[start + removed["position"].to_numpy()] = False
        return usable

    def source_of(self, numbers: Positions) -> Positions:
        return np.searchsorted(self.starts, numbers, side="right") - 1

    def holding(self, numbers: Positions) -> Iterator[tuple[NumberedChunk, slice]]:
        """The chunks that hold any of these ascending numbers, each with its stretch of them."""
        bounds = np.searchsorted(numbers, [*(chunk.first for chunk in self.chunks), self.count])
        for chunk, first, last in zip(self.chunks, bounds, bounds[1:], strict=False):
            if last > first:
                yield chunk, slice(first, last)

    def fields(self, numbers: Positions, *names: str) -> pl.DataFrame:
        """Some fingerprint fields of these ascending numbers."""
        columns, filled = {name: np.empty(len(numbers), np.uint64) for name in names}, 0
        for piece in self._gather(FingerprintFile.fields, numbers):
            for name, column in columns.items():
                column[filled : filled + len(piece)] = piece[:, FIELDS.index(name)]
            filled += len(piece)
        return pl.DataFrame(columns)

    def ranked(self, numbers: Positions, *names: str) -> pl.DataFrame:
        """Those fields, with each `number` and its `rank` among them, from 0 for the best."""
        fields = self.fields(numbers, "badness", "loss", "characters", *names)
        priorities = np.array([source.priority for source in self.sources])[self.source_of(numbers)]
        # The sort is stable, so the number breaks ties. The last key counts first.
        keys: Any = [
            ~fields["characters"].to_numpy(),
            fields["loss"],
            fields["badness"],
            ~priorities,
        ]
        ranks = np.empty(len(numbers), np.int64)
        ranks[np.lexsort(keys)] = np.arange(len(numbers))
        return fields.select(*names).with_columns(number=numbers, rank=ranks)

    def sketches(self, numbers: Positions) -> Iterator[Sketches]:
        """The sketches of these ascending numbers, in pieces."""
        return self._gather(FingerprintFile.sketches, numbers)

    def names(self, numbers: Positions) -> pl.DataFrame:
        """The source's name, the position and the id of each of these numbers, in any order."""
        distinct, order = np.unique(numbers, return_inverse=True)
        owners = self.source_of(distinct)
        positions = distinct - self.starts[owners]
        ids = [documents.ids(positions[owners == i]) for i, documents in enumerate(self.documents)]
        names = pl.Series([source.name for source in self.sources])
        return pl.DataFrame(
            {
                "source_dataset": names[owners],
                "position": positions,
                "source_doc_id": pl.concat(ids),
            }
        )[order]

    def _gather(self, read: Callable[..., Any], numbers: Positions) -> Iterator[Any]:
        wanted = [(c.fingerprints, numbers[part] - c.first) for c, part in self.holding(numbers)]
        groups = [wanted[at : at + _FILES_IN_TASK] for at in range(0, len(wanted), _FILES_IN_TASK)]
        tasks = (
            Task(_read_each, (read, group), sum(len(rows) for _, rows in group)) for group in groups
        )
        return self._step.map(tasks, len(numbers), doing="gathering", unit="documents")


def _read_each(read: Callable[..., Any], wanted: list[tuple[FingerprintFile, Positions]]) -> Any:
    return np.concatenate([read(file, rows) for file, rows in wanted])

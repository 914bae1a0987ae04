"""A source's documents, as the later stages read them.

A document's position is its number among all that its source gave, removed ones included.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from corpus_assets.recipe import Source
from corpus_assets.sources.ids import ID
from corpus_assets.sources.schema import STRING
from corpus_assets.stage import Step
from corpus_assets.workspace.files import digest
from corpus_assets.workspace.outputs import Node, Result
from corpus_assets.workspace.store import Workspace

Positions = npt.NDArray[np.int64]


@dataclass(frozen=True)
class StoredChunk:
    """All that a worker needs to read one chunk."""

    path: Path
    start: int
    rows: int
    text_bytes: int
    file_bytes: int
    key: str
    """Changes with any value in the chunk."""
    content: str
    """Changes only with its texts, their scores, and which of them reading removed."""
    new_ids: dict[int, str]

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.path, memory_map=True) as file:
            table = file.read(columns, use_threads=False)
        if self.new_ids and ID in table.column_names:
            ids = pl.Series(table[ID]).scatter(list(self.new_ids), list(self.new_ids.values()))
            table = table.set_column(table.column_names.index(ID), ID, ids.to_arrow().cast(STRING))
        return table

    def rows_among(self, positions: Positions) -> Positions:
        """Which of its rows are among these ascending positions."""
        first, last = np.searchsorted(positions, [self.start, self.start + self.rows])
        return positions[first:last] - self.start

    def without(self, rows: Positions) -> npt.NDArray[np.bool_]:
        """A mask of its other rows."""
        kept = np.ones(self.rows, np.bool_)
        kept[rows] = False
        return kept


class SourceDocuments:
    """The output of the `documents` stage for one source."""

    def __init__(self, workspace: Workspace, output: Result) -> None:
        renames = workspace.scan(output.parts["renames"][0]).collect()
        positions = renames["position"].to_numpy()
        self.chunks: list[StoredChunk] = []
        self.count = 0
        for part in output.parts["chunks"]:
            start, self.count = self.count, self.count + part.facts["rows"]
            first, last = np.searchsorted(positions, [start, self.count])
            rows = (positions[first:last] - start).tolist()
            new_ids = dict(zip(rows, renames[ID][int(first) : int(last)], strict=True))
            self.chunks.append(
                StoredChunk(
                    workspace.path(part),
                    start,
                    part.facts["rows"],
                    part.facts["text_bytes"],
                    part.size,
                    digest(part.sha256, list(new_ids.items())),
                    part.facts["content"],
                    new_ids,
                )
            )

    @classmethod
    def of(cls, step: Step, source: Source) -> "SourceDocuments":
        return cls(step.workspace, step.output("documents", source))

    @property
    def text_bytes(self) -> int:
        return sum(chunk.text_bytes for chunk in self.chunks)

    def holding(self, positions: Positions) -> Iterator[tuple[StoredChunk, Positions]]:
        """The chunks that hold any of these ascending positions, each with its rows among them."""
        for chunk in self.chunks:
            rows = chunk.rows_among(positions)
            if len(rows):
                yield chunk, rows

    def ids(self, positions: Positions) -> pl.Series:
        """The ids at these ascending positions."""
        pieces = [chunk.read([ID])[ID].take(rows) for chunk, rows in self.holding(positions)]
        arrays = [array for piece in pieces for array in piece.chunks]
        return pl.Series(ID, pa.chunked_array(arrays, STRING))


REMOVING_STAGES = ("documents", "dedup_clusters", "decontaminated", "quality_selection")
"""In order. Each stores a part named "removed", with ascending `position`, and `reason`."""


def removals(workspace: Workspace, source: Source, stages: Sequence[str]) -> pl.DataFrame:
    """The position and the reason of each document that these stages removed, by position."""
    frames = []
    for stage in stages:
        output = workspace.output(Node(stage, source.slug))
        assert output is not None
        reason = pl.col("reason").cast(pl.Categorical)
        frames.append(workspace.scan(output.parts["removed"][0]).select("position", reason))
    return pl.concat(frames).sort("position").collect()


def removed_upstream(step: Step, source: Source) -> pl.DataFrame:
    """`removals` by every stage before this step. Its stage must list them in `reads`."""
    stages = [stage for stage in REMOVING_STAGES if Node(stage, source.slug) in step.upstream]
    return removals(step.workspace, source, stages)


def reason_counts(removed: pl.DataFrame) -> dict[str, int]:
    return dict(sorted(removed["reason"].value_counts().iter_rows()))

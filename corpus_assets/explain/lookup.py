"""Finding one document among a source's chunks, and reading it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from corpus_assets.errors import UserError
from corpus_assets.explain.showing import printable, quoted
from corpus_assets.recipe import Source
from corpus_assets.sources.documents import SourceDocuments, StoredChunk
from corpus_assets.sources.ids import ID
from corpus_assets.workspace.outputs import Node
from corpus_assets.workspace.store import Workspace

_BATCHES_IN_CHUNK = 16
_IDS_LISTED = 5
_MOST_MATCHES = 1000
# Beyond this many documents, a second scan would keep the user waiting for an error.
_MOST_SEARCHED_LOOSELY = 1_000_000


class Place(NamedTuple):
    """Where a document is stored."""

    chunk: StoredChunk
    row: int

    @property
    def position(self) -> int:
        return self.chunk.start + self.row

    def read(self, columns: Sequence[str] | None = None) -> dict[str, Any]:
        values = read_row(self.chunk.path, self.row, columns)
        if ID in values:
            values[ID] = self.chunk.new_ids.get(self.row, values[ID])
        return values


def read_row(path: Path, row: int, columns: Sequence[str] | None = None) -> dict[str, Any]:
    """One row of a Parquet file. What comes after it is not decompressed."""
    with pq.ParquetFile(path, memory_map=True) as file:
        size = 1 + file.metadata.num_rows // _BATCHES_IN_CHUNK
        for batch in file.iter_batches(size, columns=columns, use_threads=False):
            if row < batch.num_rows:
                return batch.slice(row, 1).to_pylist()[0]
            row -= batch.num_rows
    raise IndexError(f"{path} has too few rows")


def place_of(documents: SourceDocuments, position: int) -> Place:
    index = np.searchsorted([chunk.start for chunk in documents.chunks], position, "right") - 1
    chunk = documents.chunks[index]
    return Place(chunk, position - chunk.start)


def stored_documents(workspace: Workspace, source: Source) -> SourceDocuments | None:
    output = workspace.output(Node("documents", source.slug))
    return SourceDocuments(workspace, output) if output else None


def places_named(documents: SourceDocuments, wanted: str, *, bare: bool) -> dict[str, Place]:
    """The document with this id or, if it is `bare`, a few whose HPLT id ends in it."""
    if not documents.chunks or not _is_utf8(wanted):
        return {}
    matches = pl.col(ID).str.ends_with(f"::{wanted}") if bare else pl.col(ID) == wanted
    # A renamed repeat is stored under the id that it was read with, so the scan can't see it.
    renaming = [
        chunk
        for chunk in documents.chunks
        if "#" in wanted and any(name.endswith(wanted) for name in chunk.new_ids.values())
    ]
    found = _places_in(renaming, matches)
    if bare or not found:
        found |= _scan(documents, matches, _MOST_MATCHES if bare else 1)
    return found


def _scan(documents: SourceDocuments, matches: pl.Expr, most: int) -> dict[str, Place]:
    """All that match in the chunks that hold the first `most` matches."""
    by_path = {str(chunk.path): chunk for chunk in reversed(documents.chunks)}
    paths = [chunk.path for chunk in documents.chunks]
    scan = pl.scan_parquet(paths, glob=False, include_file_paths="stored in")
    holders = scan.filter(matches).select("stored in").head(most).collect(engine="streaming")
    return _places_in(
        [by_path[p] for p in holders.to_series().unique(maintain_order=True)], matches
    )


def _is_utf8(argument: str) -> bool:
    return argument.encode(errors="replace").decode() == argument


def _places_in(chunks: list[StoredChunk], matches: pl.Expr) -> dict[str, Place]:
    return {
        name: Place(chunk, row)
        for chunk in chunks
        for row, name in pl.DataFrame(chunk.read([ID])).with_row_index().filter(matches).rows()
    }


def find(documents: SourceDocuments, source: Source, wanted: str) -> Place:
    """The document that a user names. The last part of an HPLT id will do if only one has it."""
    bare = source.hplt is not None and not wanted.startswith("hplt::")
    found = places_named(documents, wanted, bare=bare)
    if len(found) == 1:
        return next(iter(found.values()))
    if found:
        raise UserError(
            f"Several ids of {source.name} end in {wanted!r}. Name one: {_listed(found)}."
        )
    hints = []
    if 0 < documents.count <= _MOST_SEARCHED_LOOSELY and _is_utf8(wanted):
        holds = pl.col(ID).str.to_lowercase().str.contains(wanted.lower(), literal=True)
        if alike := _scan(documents, holds, _IDS_LISTED):
            hints.append(f"Some ids like it: {_listed(alike)}.")
    if documents.count and not hints:
        hints.append(f"Its first id is '{quoted(place_of(documents, 0).read([ID])[ID], 200)}'.")
    if source.hplt:
        hints.append(f"Files of bins below {source.hplt.min_bin} are not read.")
    if source.where:
        hints.append("Records that its `where` leaves out are not read.")
    raise UserError(
        f"None of the {documents.count:,} documents read from {source.name} has the id "
        f"{wanted!r}.\n{' '.join(hints)}".strip()
    )


def _listed(found: dict[str, Place]) -> str:
    return ", ".join(printable(name) for name in list(found)[:_IDS_LISTED])

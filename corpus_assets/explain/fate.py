"""What the stored outputs say of one document, however far the stages have got."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from corpus_assets.explain.lookup import Place, read_row
from corpus_assets.recipe import Recipe, Source
from corpus_assets.release.shards import shard_name
from corpus_assets.release.token_counts import COUNT_TYPE
from corpus_assets.sources.documents import REMOVING_STAGES
from corpus_assets.sources.ids import ID
from corpus_assets.workspace.outputs import Node, Output
from corpus_assets.workspace.store import Workspace


class Removed(NamedTuple):
    stage: str
    record: dict[str, Any]
    """The stage's row for it: `reason`, and what that stage notes."""


class Undecided(NamedTuple):
    stage: str
    """The first that has not run on the documents as they were last read."""


class Kept(NamedTuple):
    file: str
    row: int
    tokens: int | None
    is_released: bool
    """False until a release has been made of this very shard."""


Fate = Removed | Undecided | Kept


class History:
    """One source's stored outputs. They may be stale, but those that it uses fit each other."""

    def __init__(self, workspace: Workspace, source: Source, planned: Collection[Node]) -> None:
        self._workspace, self._source, self._planned = workspace, source, planned

    def _node(self, stage: str) -> Node:
        return Node(stage, self._source.slug)

    def output(self, stage: str) -> Output | None:
        """None if it was made from other documents, as its positions would then name those."""
        output = self._workspace.output(self._node(stage))
        for earlier in (*REMOVING_STAGES, "anonymized_release") if output else ():
            if output and (version := output.inputs.get(str(self._node(earlier)))):
                parent = self.output(earlier)
                if parent is None or parent.version != version:
                    return None
        return output

    def _removed(self, output: Output) -> pl.LazyFrame:
        return self._workspace.scan(output.parts["removed"][0])

    def fate(self, position: int) -> Fate:
        shards = self.output("anonymized_release")
        # Finished shards tell which stages there were, though the recipe may have changed since.
        ran = shards.inputs if shards else {str(node) for node in self._planned}
        removed_before = 0
        for stage in (stage for stage in REMOVING_STAGES if str(self._node(stage)) in ran):
            output = self.output(stage)
            if output is None:
                return Undecided(stage)
            removed = self._removed(output)
            if records := removed.filter(pl.col("position") == position).collect().to_dicts():
                return Removed(stage, records[0])
            earlier = removed.filter(pl.col("position") < position)
            removed_before += earlier.select(pl.len()).collect().item()
        if shards is None:
            return Undecided("anonymized_release")
        return self._kept(shards, position - removed_before)

    def _kept(self, shards: Output, rank: int) -> Kept:
        starts = np.cumsum([0, *(part.facts["rows"] for part in shards.parts["shards"])])
        number = int(np.searchsorted(starts, rank, "right")) - 1
        row, tokens = rank - int(starts[number]), None
        if counts := self.output("token_counts"):
            path = self._workspace.path(counts.parts["counts"][number])
            tokens = int(np.fromfile(path, COUNT_TYPE, 1, offset=row * COUNT_TYPE.itemsize)[0])
        file = f"data/{shard_name(self._source.slug, number)}"
        release = self._workspace.output(Node("release"))
        wanted = (f"release/{file}", shards.parts["shards"][number].sha256)
        released = release.parts.get("release", []) if release else []
        return Kept(file, row, tokens, any((p.path, p.sha256) == wanted for p in released))

    def quality(self, place: Place) -> dict[str, Any]:
        """The document's quality columns, if it has any."""
        selection, documents = self.output("quality_selection"), self.output("documents")
        if selection is None or documents is None:
            return {}
        starts = np.cumsum([0, *(part.facts["rows"] for part in documents.parts["chunks"])])
        part = selection.parts["columns"][np.searchsorted(starts, place.position, "right") - 1]
        return read_row(self._workspace.path(part), place.row)


def duplicates_of(workspace: Workspace, recipe: Recipe, source: Source, name: str) -> pl.DataFrame:
    """The source, id, reason and Jaccard index of each document that was removed for this one."""
    is_twin = (pl.col("kept_source_dataset") == source.name) & (pl.col(f"kept_{ID}") == name)
    frames = [
        workspace.scan(output.parts["removed"][0])
        .filter(is_twin)
        .select(pl.lit(other.name).alias("source_dataset"), ID, "reason", "jaccard")
        for other in recipe.sources
        if (output := workspace.output(Node("dedup_clusters", other.slug)))
    ]
    return pl.concat(frames).collect() if frames else pl.DataFrame()

"""The figures of a release, as the card, the report and the terminal show them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from corpus_assets.recipe import Recipe, Source
from corpus_assets.sources.schema import REASONS
from corpus_assets.workspace.outputs import Node
from corpus_assets.workspace.store import Workspace


@dataclass(frozen=True)
class Tally:
    """Of one source, or of several together."""

    name: str
    sources: list[Source]
    read: int
    released: int
    tokens: int
    text_bytes: int
    removed: Counter[str]
    masked: Counter[str]

    @classmethod
    def of(cls, name: str, tallies: list["Tally"]) -> "Tally":
        return cls(
            name,
            [source for tally in tallies for source in tally.sources],
            sum(tally.read for tally in tallies),
            sum(tally.released for tally in tallies),
            sum(tally.tokens for tally in tallies),
            sum(tally.text_bytes for tally in tallies),
            sum((tally.removed for tally in tallies), Counter()),
            sum((tally.masked for tally in tallies), Counter()),
        )

    @property
    def source(self) -> Source:
        return self.sources[0]

    @property
    def reasons(self) -> list[str]:
        """Those that removed anything, in the order of the stages."""
        return [reason for reason in REASONS if self.removed[reason]]


class Figures:
    """Read from a workspace whose outputs up to `token_counts` are current."""

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        self._workspace = workspace
        self.sources = [self._tally(source) for source in recipe.sources]
        names = dict.fromkeys(source.category for source in recipe.sources)
        self.categories = [
            Tally.of(name, [tally for tally in self.sources if tally.source.category == name])
            for name in names
        ]
        self.total = Tally.of("Total", self.sources)

    def summary(self, stage: str, source: Source | None = None) -> dict[str, Any]:
        output = self._workspace.output(Node(stage, source.slug if source else None))
        assert output is not None
        return output.summary

    def _tally(self, source: Source) -> Tally:
        summary = self.summary("anonymized_release", source)
        return Tally(
            source.name,
            [source],
            summary["documents_in"],
            summary["documents_out"],
            self.summary("token_counts", source)["tokens"],
            summary["text_bytes"],
            Counter(summary["removed"]),
            Counter(summary["masked"]),
        )

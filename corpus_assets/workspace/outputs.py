"""Outputs: what a stage made for one source or for the corpus, and from what."""

from typing import Any, NamedTuple

import msgspec

from corpus_assets.workspace.files import digest
from corpus_assets.workspace.parts import Part


class Node(NamedTuple):
    """One output's name: a stage, and a source's slug unless the stage is corpus-wide."""

    stage: str
    source: str | None = None

    def __str__(self) -> str:
        if self.stage == "source":
            return f"source/{self.source}"
        return f"{self.stage}[{self.source}]" if self.source else self.stage


class Verdict(msgspec.Struct, frozen=True):
    """The result of one check on one output."""

    check: str
    passed: bool
    blocking: bool
    message: str


class Pin(msgspec.Struct, frozen=True):
    """An input file, as the release's manifest records it."""

    name: str
    size: int
    sha256: str
    origin: str | None


class Result(msgspec.Struct, kw_only=True):
    """What a stage's work returns. All of it but `preview` follows from the stage's inputs."""

    parts: dict[str, list[Part]] = {}
    summary: dict[str, Any] = {}
    """Figures for later stages; the top-level numbers and strings also show in the UI."""
    verdicts: list[Verdict] = []
    slices: dict[str, str] = {}
    """For a corpus-wide stage, a fingerprint of all that each source takes from it."""
    preview: list[dict[str, Any]] = []
    """A few masked rows for the UI."""
    columns: dict[str, str] = {}
    """The names and types of the stored columns, for the UI."""

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.blocking and not verdict.passed]

    def all_parts(self) -> list[Part]:
        return [part for group in self.parts.values() for part in group]

    def fingerprint(self) -> str:
        content = {name: [part.sha256 for part in group] for name, group in self.parts.items()}
        return digest(content, self.summary, self.verdicts)


class Output(Result, kw_only=True):
    """A stored result."""

    inputs: dict[str, str]
    """A fingerprint of each thing it was made from, under a name that explains a change."""
    pins: dict[str, list[Pin]]
    version: str
    seconds: float
    task_seconds: float
    tasks_run: int
    tasks_reused: int

    @property
    def warnings(self) -> list[Verdict]:
        return [v for v in self.verdicts if not v.blocking and not v.passed]

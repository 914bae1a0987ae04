"""What a stage declares, and what it is given to do its work."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import polars as pl

from corpus_assets.inputs import InputFile
from corpus_assets.progress import Progress
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.location import Location
from corpus_assets.workers import Rider, Task, Workers
from corpus_assets.workspace.outputs import Node, Output, Result, Verdict
from corpus_assets.workspace.parts import Part, Slots
from corpus_assets.workspace.store import Workspace
from corpus_assets.workspace.tables import frame_bytes

Files = dict[str, list[InputFile]]


@dataclass(frozen=True)
class Check:
    """Something that must hold of an output. Failing a blocking one stops the release."""

    name: str
    description: str
    blocking: bool = True

    def verdict(self, passed: bool, message: str) -> Verdict:
        return Verdict(self.name, bool(passed), self.blocking, message)


class Wanted(NamedTuple):
    """Outside files that a stage reads, with an optional filter on their names."""

    location: Location
    keep: Callable[[str], bool] | None = None


@dataclass
class Step:
    """One run of a stage, for one source or for the corpus."""

    node: Node
    recipe: Recipe
    workspace: Workspace
    workers: Workers
    progress: Progress
    files: Files
    version: int
    upstream: list[Node]
    """Every output that this one follows from, nearest last."""
    limit: int | None = None
    afresh: bool = False
    riders: tuple[Rider, ...] = ()
    task_seconds: list[float | None] = field(default_factory=list)
    borrowed_seconds: float = 0

    @property
    def source(self) -> Source:
        return self.recipe.source(self.node.source or "")

    def output(self, stage: str, source: Source | None = None) -> Output:
        """An upstream output, which is current. Leave out the source for a corpus-wide stage."""
        output = self.workspace.output(Node(stage, source.slug if source else None))
        assert output is not None
        return output

    @property
    def slot(self) -> Slots:
        return Slots(self.workspace.root, self.workspace.folder(self.node), self.version)

    def write_table(self, frame: pl.DataFrame) -> Part:
        """Store a small table under its content, so that a killed run spoils no earlier one."""
        content = frame_bytes(frame)
        slot = self.slot(".parquet", hashlib.sha256(content).hexdigest())
        return slot.finished() or slot.write(content, {"rows": frame.height})

    def map(
        self, tasks: Iterable[Task], total: int, *, doing: str = "", unit: str = "bytes"
    ) -> Iterator[Any]:
        """Run tasks on the workers with a progress bar, and yield their values in order."""
        self.workers.foresee(total if unit == "bytes" else 0)
        tasks = (replace(task, riders=self.riders) for task in tasks)
        with self.progress.task(f"{self.node} {doing}".strip(), total, unit) as advance:
            for outcome in self.workers.map(tasks, reuse=not self.afresh):
                self.task_seconds.append(outcome.seconds)
                self.borrowed_seconds += outcome.borrowed / self.workers.cores()
                advance(outcome.share, outcome.size)
                yield outcome.value

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder that workers can reach, deleted afterwards."""
        folder = self.workspace.folder(self.node) / "scratch"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


class Stage:
    """A subclass's docstring is its asset's description.

    Its output is made again when its version, its settings, its outside files or the content of
    the outputs that it reads have changed, so `run` may depend on nothing else.
    """

    name: ClassVar[str]
    group: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it with any change that alters the stage's output."""
    per_source: ClassVar[bool] = True
    reads_source: ClassVar[bool] = False
    """Whether `build --source` runs it afresh."""
    rides_on: ClassVar[tuple[str, ...]] = ()
    """The stages whose tasks take its `rider` along, when one run makes both."""

    def applies(self, recipe: Recipe, source: Source | None) -> bool:
        return True

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        """The stages whose outputs it uses. Those that don't apply are passed over."""
        return ()

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return ()

    def settings(self, recipe: Recipe, source: Any) -> dict[str, Any]:
        """The settings that it uses, by name. The source is None for a corpus-wide stage."""
        return {}

    def wanted(self, recipe: Recipe, source: Any) -> dict[str, Wanted]:
        """The outside files that it uses, by a label such as "tokenizer"."""
        return {}

    def validate(self, recipe: Recipe, source: Any, files: Files) -> None:
        """Raise a UserError for what is wrong with those files, before any long work."""

    def damage(self, workspace: Workspace, output: Output) -> str | None:
        return workspace.damage(output)

    def rider(self, step: Step) -> Rider:
        """It is asked for before the outputs that the stage reads are made."""
        raise NotImplementedError

    def run(self, step: Step) -> Result:
        raise NotImplementedError

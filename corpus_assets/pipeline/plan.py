"""The outputs that a recipe calls for, and whether each is current."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from corpus_assets.errors import UserError
from corpus_assets.inputs import Inputs
from corpus_assets.pipeline.stages import STAGES
from corpus_assets.progress import Progress
from corpus_assets.recipe import Recipe, Source
from corpus_assets.stage import Files, Stage, Wanted
from corpus_assets.workspace.files import digest
from corpus_assets.workspace.outputs import Node, Pin
from corpus_assets.workspace.store import Workspace

RELEASE = Node("release")


class State(NamedTuple):
    """`waiting` is an output that may yet prove current, once those before it are."""

    kind: Literal["current", "missing", "stale", "failed", "waiting"]
    reason: str = ""

    @property
    def is_current(self) -> bool:
        return self.kind == "current"


class Graph:
    """A recipe's outputs, in an order that they can be made in."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.stages: dict[Node, Stage] = {}
        self.sources: dict[Node, Source | None] = {}
        self.parents: dict[Node, list[Node]] = {}
        for stage in STAGES:
            reads = stage.reads(recipe)
            earlier = [node for node in self.stages if node.stage in reads]
            for source in recipe.sources if stage.per_source else (None,):
                if stage.applies(recipe, source):
                    node = Node(stage.name, source.slug if source else None)
                    self.stages[node], self.sources[node] = stage, source
                    self.parents[node] = [
                        parent
                        for parent in earlier
                        if source is None or parent.source in (None, node.source)
                    ]

    @property
    def nodes(self) -> list[Node]:
        return list(self.stages)

    def upstream(self, *nodes: Node) -> list[Node]:
        found = {parent for node in nodes for parent in self.parents[node]}
        for other in reversed(self.stages):
            if other in found:
                found.update(self.parents[other])
        return [other for other in self.stages if other in found]

    def wanted(self, node: Node) -> dict[str, Wanted]:
        return self.stages[node].wanted(self.recipe, self.sources[node])


class Plan(Graph):
    """The graph beside what a workspace holds. It reads, and never writes."""

    def __init__(
        self, recipe: Recipe, data: Path, progress: Progress | None = None, limit: int | None = None
    ) -> None:
        super().__init__(recipe)
        self.limit = limit
        self.progress = progress or Progress()
        self.workspace = Workspace(data, recipe.name, trial=limit is not None)
        self.inputs = Inputs(
            recipe.folder, self.workspace.pins, self.workspace.downloads, self.progress
        )

    def first_only(self, node: Node) -> bool:
        """A trial downloads just the first file of each source."""
        return self.limit is not None and node.stage == "source"

    def known_files(self, node: Node) -> Files | str:
        """The node's outside files as last fetched, or the label of those that have changed."""
        files = {}
        for label, (location, keep) in self.wanted(node).items():
            known = self.inputs.known(location, keep, first_only=self.first_only(node))
            if known is None:
                return label
            files[label] = known
        return files

    def own_inputs(self, node: Node, files: Files) -> dict[str, str]:
        stage = self.stages[node]
        settings = stage.settings(self.recipe, self.sources[node])
        if (stage.reads_source or node == RELEASE) and self.limit is not None:
            settings["limit"] = self.limit
        return {
            "the algorithm": str(stage.version),
            **{f"the setting {name}": digest(value) for name, value in settings.items()},
            **{f"the {label}": digest(pins) for label, pins in pinned(files).items()},
        }

    def all_inputs(self, node: Node, files: Files) -> dict[str, str]:
        inputs = self.own_inputs(node, files)
        for parent in self.parents[node]:
            if output := self.workspace.output(parent):
                inputs[str(parent)] = output.slices.get(node.source or "", output.version)
        if node == RELEASE:
            # The card and the manifest name every outside file, even one whose edit had no effect.
            outputs = map(self.workspace.output, self.upstream(node))
            inputs["the pinned inputs"] = digest([output and output.pins for output in outputs])
        return inputs

    def state(self, node: Node, *, parents_current: bool = True) -> State:
        """Compare one output with what it would be made from now."""
        output = self.workspace.output(node)
        if output is None:
            return State("missing", "never built")
        files = self.known_files(node)
        if isinstance(files, str):
            return State("stale", f"the {files} changed")
        if parents_current:
            inputs = self.all_inputs(node, files)
            names = [*inputs, *(name for name in output.inputs if name not in inputs)]
        else:
            inputs = self.own_inputs(node, files)
            names = list(inputs)
        if changed := [name for name in names if inputs.get(name) != output.inputs.get(name)]:
            return State("stale", f"{listing(changed, 3)} changed")
        if damage := self.stages[node].damage(self.workspace, output):
            return State("stale", damage)
        if output.failures:
            return State("failed", f"{output.failures[0].check}: {output.failures[0].message}")
        return State("current" if parents_current else "waiting")

    def states(self, nodes: Iterable[Node] | None = None) -> dict[Node, State]:
        """The state of every output, or of a list that includes everything upstream of it."""
        states: dict[Node, State] = {}
        for node in self.stages if nodes is None else nodes:
            ready = all(states[parent].is_current for parent in self.parents[node])
            states[node] = self.state(node, parents_current=ready)
        return states

    def is_current(self) -> bool:
        left_over = not self.recipe.export and (self.workspace.root / "export").is_symlink()
        return not left_over and all(state.is_current for state in self.states().values())

    def require_current(self, nodes: Iterable[Node], refusal: str) -> None:
        """The gate: refuse, naming what to rebuild, unless all these outputs are current."""
        behind = {
            node: state
            for node, state in self.states(nodes).items()
            if state.kind not in ("current", "waiting")
        }
        # An output that was never built says nothing new if one before it is named.
        first = [
            f"{node} ({state.reason})"
            for node, state in behind.items()
            if state.kind != "missing" or not any(p in behind for p in self.parents[node])
        ]
        if first:
            raise UserError(
                f"{refusal} Rebuild these and what follows them: {listing(first, 40)}.\n"
                "The job update_release, or `corpus-assets build`, does all of that."
            )


def pinned(files: Files) -> dict[str, list[Pin]]:
    return {
        label: [Pin(file.name, file.size, file.sha256, file.origin) for file in group]
        for label, group in files.items()
    }


def listing(names: list[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


@contextmanager
def current_release(recipe: Recipe, data: Path) -> Iterator[Path]:
    """Hold the workspace still, and yield a release that is current and passed its checks."""
    plan = Plan(recipe, data)
    with plan.workspace.locked():
        plan.require_current([*plan.upstream(RELEASE), RELEASE], "The release is not current.")
        yield plan.workspace.release

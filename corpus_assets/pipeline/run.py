"""Making the outputs that are not current."""

import errno
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from corpus_assets.errors import UserError
from corpus_assets.pipeline.plan import RELEASE, Plan, pinned
from corpus_assets.progress import Progress
from corpus_assets.recipe import Recipe
from corpus_assets.stage import Files, Step, Wanted
from corpus_assets.workers import Workers
from corpus_assets.workspace.outputs import Node, Output

# Enough to keep the workers fed between one source's last chunk and the next one's first.
_STEPS_AT_ONCE = 3
_CHANGED = "Something changed during the build."


@dataclass(frozen=True)
class RunOptions:
    """How to run. None of it but `limit` and a moved branch affects the result."""

    workers: int | None = None
    scheduler: str | None = None
    limit: int | None = None
    afresh: tuple[str, ...] = ()
    """Slugs of the only sources to read, whether or not they are current."""


class Finished(NamedTuple):
    node: Node
    output: Output
    made: bool
    """False if the output was found to be current."""


class CheckFailed(UserError):
    def __init__(self, node: Node, output: Output) -> None:
        failure = output.failures[0]
        super().__init__(
            f"The check {failure.check} failed for {node}, so nothing new is released.\n"
            f"{failure.message}"
        )


class Run:
    """One visit to a workspace, with its lock and its workers."""

    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        progress: Progress,
        options: RunOptions,
        workers: Workers | None = None,
    ) -> None:
        self.plan = Plan(recipe, data, progress, options.limit)
        self._afresh = options.afresh
        self._workers = workers or Workers(
            options.workers, options.scheduler, timing=bool(options.limit)
        )
        self._files: dict[Node, Files] = {}
        self._fetching = threading.Lock()

    def update(self) -> Generator[Finished]:
        """Bring everything up to date. An output that fails a check is yielded, then raised."""
        plan = self.plan
        with self._session():
            plan.workspace.keep_only(plan.nodes)
            states = plan.states()
            nodes = self._within_reach({node for node in states if states[node].is_current})
            self._fetch([n for n in nodes if states[n].kind != "waiting"])
            yield from self._in_order(nodes)
            if not plan.recipe.export:
                plan.workspace.withdraw("export")
            refusal = "The release also needs the other sources." if self._afresh else _CHANGED
            plan.require_current(plan.nodes, refusal)
            # A killed run may have left parts beside an output that is current again.
            for node in plan.nodes:
                plan.workspace.sweep(node)

    def make(self, node: Node) -> Generator[Finished]:
        """Make one output, refusing unless everything before it is current."""
        plan = self.plan
        with self._session():
            plan.require_current(plan.upstream(node), f"{node} can't be built yet.")
            if not plan.state(node).is_current or self._is_afresh(node):
                self._fetch([node])
            yield from self._in_order([node])
            if node.stage == "release":
                plan.workspace.keep_only(plan.nodes)

    @contextmanager
    def _session(self) -> Iterator[None]:
        workspace, progress = self.plan.workspace, self.plan.progress
        with (
            disk_errors(workspace.data),
            workspace.locked(lambda: progress.note(f"Waiting for a run in {workspace.data}.")),
        ):
            try:
                yield
            finally:
                self._workers.stop()

    def _is_afresh(self, node: Node) -> bool:
        return node.source in self._afresh and self.plan.stages[node].reads_source

    def _within_reach(self, current: set[Node]) -> list[Node]:
        """The outputs that may need making, less those that would read a source not asked for."""
        plan = self.plan
        nodes: dict[Node, None] = {}
        out_of_reach: set[Node] = set()
        for node, stage in plan.stages.items():
            unasked = self._afresh and stage.reads_source and not self._is_afresh(node)
            if (unasked and node not in current) or out_of_reach.intersection(plan.parents[node]):
                out_of_reach.add(node)
            elif (
                node not in current
                or self._is_afresh(node)
                or any(parent in nodes for parent in plan.parents[node])
            ):
                nodes[node] = None
        return list(nodes)

    def _fetch(self, nodes: list[Node]) -> None:
        """Get and look at the outside files, so that their faults show before the long work."""
        plan = self.plan
        wanted: dict[tuple[str, str], Wanted] = {}
        for node in nodes:
            source = plan.sources[node] if node.stage == "source" else None
            for label, place in plan.wanted(node).items():
                wanted[source.name if source else label, repr(place.location)] = place
        plan.inputs.preflight(
            [(label, location, keep) for (label, _), (location, keep) in wanted.items()],
            refresh={plan.recipe.source(slug).name for slug in self._afresh},
            first_only=plan.limit is not None,
        )
        # The sources are last because they are the long downloads.
        for node in sorted(nodes, key=lambda node: node.stage == "source"):
            plan.stages[node].validate(plan.recipe, plan.sources[node], self._files_of(node))

    def _files_of(self, node: Node) -> Files:
        plan = self.plan
        with self._fetching:
            if node not in self._files:
                self._files[node] = {
                    label: plan.inputs.fetch(
                        location,
                        keep,
                        refresh=self._is_afresh(node),
                        first_only=plan.first_only(node),
                    )
                    for label, (location, keep) in plan.wanted(node).items()
                }
            return self._files[node]

    def _in_order(self, nodes: list[Node]) -> Iterator[Finished]:
        """Make each output as soon as those that it reads are made, a few at a time."""
        unfinished, unstarted = set(nodes), list(nodes)
        running: set[Future[Finished]] = set()
        with ThreadPoolExecutor(_STEPS_AT_ONCE) as threads:
            try:
                while unfinished:
                    ready = [n for n in unstarted if unfinished.isdisjoint(self.plan.parents[n])]
                    for node in ready:
                        unstarted.remove(node)
                        riding = [later for later in unstarted if self._rides(later, node)]
                        running.add(threads.submit(self._make_if_stale, node, riding))
                    done, running = wait(running, 0.5, FIRST_COMPLETED)
                    for future in done:
                        finished = future.result()
                        yield finished
                        if finished.output.failures:
                            raise CheckFailed(finished.node, finished.output)
                        unfinished.remove(finished.node)
            finally:
                self._workers.stop()
                threads.shutdown(cancel_futures=True)

    def _rides(self, later: Node, node: Node) -> bool:
        """A trial takes no riders, as it times each function after a first call."""
        rides_on = self.plan.stages[later].rides_on
        return later.source == node.source and node.stage in rides_on and self.plan.limit is None

    def _make_if_stale(self, node: Node, riding: list[Node]) -> Finished:
        plan, stage = self.plan, self.plan.stages[node]
        stored = plan.workspace.output(node)
        if stored and not self._is_afresh(node) and plan.state(node).is_current:
            return Finished(node, stored, made=False)
        if node == RELEASE:
            plan.require_current(plan.upstream(node), _CHANGED)
        started = time.perf_counter()
        files, step = self._files_of(node), self._step(node)
        step.riders = tuple(plan.stages[n].rider(self._step(n)) for n in riding)
        result = stage.run(step)
        judged = {verdict.check for verdict in result.verdicts}
        assert judged == {check.name for check in stage.checks(plan.recipe)}, node
        spent = [seconds for seconds in step.task_seconds if seconds is not None]
        output = Output(
            **msgspec.structs.asdict(result),
            inputs=plan.all_inputs(node, files),
            pins=pinned(files),
            version=result.fingerprint(),
            seconds=max(time.perf_counter() - started + step.borrowed_seconds, 0.001),
            task_seconds=sum(spent),
            tasks_run=len(spent),
            tasks_reused=len(step.task_seconds) - len(spent),
        )
        self._require_unchanged(node)
        plan.workspace.save(node, output)
        if output.seconds >= 1:
            plan.progress.note(_accomplished(node, output))
        return Finished(node, output, made=True)

    def _step(self, node: Node) -> Step:
        plan = self.plan
        return Step(
            node,
            plan.recipe,
            plan.workspace,
            self._workers,
            plan.progress,
            self._files_of(node) | self._source_files(node),
            plan.stages[node].version,
            plan.upstream(node),
            plan.limit,
            self._is_afresh(node),
        )

    def _source_files(self, node: Node) -> Files:
        if self.plan.stages[node].reads_source:
            return self._files_of(Node("source", node.source))
        return {}

    def _require_unchanged(self, node: Node) -> None:
        """A file edited while it was read leaves parts that don't match their keys."""
        plan, source = self.plan, Node("source", node.source)
        if not plan.stages[node].reads_source or not isinstance(plan.known_files(source), str):
            return
        now = plan.inputs.fetch(*plan.wanted(source)["files"], first_only=plan.first_only(source))
        if not set(self._files_of(source)["files"]) <= set(now):
            plan.workspace.discard(node)
            raise UserError(f"The files of {source} changed while being read. Build again.")


def _accomplished(node: Node, output: Output) -> str:
    line = f"{node} took {output.seconds:,.1f} s"
    if output.summary.get("text_bytes", 0) >= 10_000_000 and not output.tasks_reused:
        return f"{line}, {output.summary['text_bytes'] / 1e6 / output.seconds:,.0f} MB/s"
    return f"{line}, reusing {output.tasks_reused:,} parts" if output.tasks_reused else line


@contextmanager
def disk_errors(data: Path) -> Iterator[None]:
    """Turn the system's refusals to write into advice."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise UserError(
                f"There is no room left in {data}. Free some, or pass another --data, and build "
                "again: the last release is whole and finished chunks are kept."
            ) from None
        if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST):
            raise UserError(
                f"{error.filename or data}: {error.strerror}. Fix that path or pass another --data."
            ) from None
        raise

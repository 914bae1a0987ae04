"""Tasks, and the queue that keeps a bounded number of them in flight."""

import pickle
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, wait
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from corpus_assets.errors import UserError
from corpus_assets.workers.cluster import ClusterPool
from corpus_assets.workers.pools import Pool, ProcessPool, available_cores
from corpus_assets.workers.riders import Rider, Written, carry
from corpus_assets.workspace.files import temporary_beside
from corpus_assets.workspace.parts import Slot

# Tasks through this much text take about as long as starting workers does.
_BYTES_WORTH_WORKERS = 120_000_000
_BYTES_WORTH_WORKERS_ASKED_FOR = 8_000_000
# How often a build goes through its text, and how much text a byte of input may be.
_PASSES, _EXPANSION = 3, 5
_ATTEMPTS = 3


class Stopped(Exception):
    """The run is ending, because of an interruption or an error elsewhere."""


class Done(NamedTuple):
    value: Any
    seconds: float | None
    """Less the riders'. None if a part from an earlier run was reused."""
    carried: Mapping[Slot, float] = {}
    was_carried: bool = False


@dataclass(frozen=True)
class Task:
    """A call of a module-level function with picklable arguments.

    A task with a slot gets it as its first argument and returns the part that it wrote there.
    It is skipped if that part is already finished.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    size: int
    """About how many bytes it works through, or as many as would take as long."""
    slot: Slot | None = None
    progress: int | None = None
    """Its share of the progress bar, if that is not its size."""
    spool: Path | None = None
    """A folder through which to send bulky arguments: a file is far faster than a pipe."""
    riders: tuple[Rider, ...] = ()

    @property
    def share(self) -> int:
        return self.size if self.progress is None else self.progress

    def __call__(self) -> Done:
        started = time.perf_counter()
        value = self.function(*([self.slot] if self.slot else []), *self.arguments)
        seconds = time.perf_counter() - started
        if isinstance(value, Written):
            return Done(value.part, seconds, carry(self.riders, value))
        return Done(value, seconds)


def _run_spooled(path: Path) -> Done:
    with path.open("rb") as file:
        return pickle.load(file)()


class Outcome(NamedTuple):
    value: Any
    share: int
    size: int
    seconds: float | None
    """None if a finished part was reused."""
    borrowed: float
    """Its seconds that passed in an earlier stage, less those that it spent for later ones."""


@dataclass
class _Flight:
    future: Future[Done]
    share: int
    size: int
    unfinished: list[Task] = field(default_factory=list)
    """The task, until it succeeds: it may hold a chunk's bytes."""
    pool: Pool | None = None


class Workers:
    """Shared by all the stages of a run, from any thread. Nothing starts until it is needed."""

    def __init__(
        self, count: int | None = None, scheduler: str | None = None, *, timing: bool = False
    ) -> None:
        self.count = count or available_cores()
        self.scheduler = scheduler
        self._worth_workers = _BYTES_WORTH_WORKERS_ASKED_FOR if count else _BYTES_WORTH_WORKERS
        self._timing = timing
        self._warm: set[Callable[..., Any]] = set()
        self._inline = Pool()
        self._pool: Pool | None = None
        self._bytes_seen = 0
        self._in_flight = 0
        self._spare_files: dict[Path, list[Path]] = defaultdict(list)
        self._carried: dict[Slot, float] = {}
        self._stopped = False
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def expect(self, size: int) -> None:
        """Count coming work, and start the workers once it is worth it."""
        with self._changed:
            self._bytes_seen += size
            if self._pool or self._stopped:
                return
            if self.scheduler:
                self._pool = ClusterPool(self.scheduler)
            elif self._bytes_seen >= self._worth_workers and not self._timing:
                self._pool = ProcessPool(self.count)

    def foresee(self, text_bytes: int) -> None:
        """Start the workers now if a build of this much text would come to need them."""
        if _PASSES * text_bytes >= self._worth_workers:
            self.expect(self._worth_workers)

    def warm_up(self, size: int, load: Callable[[], object]) -> None:
        """If this much input is worth local workers, have each call `load` while we get ready."""
        if not self.scheduler:
            self.foresee(_EXPANSION * size)
            for _ in range(self.count if self._pool else 0):
                self._launch(Task(load, (), 0))

    def cores(self) -> int:
        return self._pool.cores() if self._pool else self.count

    def map(self, tasks: Iterable[Task], *, reuse: bool = True) -> Iterator[Outcome]:
        """Run the tasks, drawing them only as there is room, and yield outcomes in order."""
        flights: deque[_Flight] = deque()
        by_slot: dict[Slot, _Flight] = {}
        try:
            for task in tasks:
                self.raise_if_stopped()
                # Equal chunks have one slot, which must be written only once.
                flight = by_slot.get(task.slot) if task.slot else None
                flight = flight or (self._reused(task) if reuse else self._launch(task))
                flights.append(flight)
                if task.slot:
                    by_slot[task.slot] = flight
                while flights and flights[0].future.done():
                    yield self._land(flights.popleft())
            while flights:
                yield self._land(flights.popleft())
        finally:
            for flight in flights:
                flight.future.cancel()

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise Stopped

    def stop(self) -> None:
        """End the workers now. Every write is atomic, so nothing is left half done."""
        with self._changed:
            self._stopped = True
            pool, self._pool = self._pool, None
            self._changed.notify_all()
        if pool:
            pool.close()
        self._inline.close()

    def _reused(self, task: Task) -> _Flight:
        part = task.slot.finished() if task.slot else None
        if part is None or task.slot is None:
            return self._launch(task)
        future: Future[Done] = Future()
        seconds = self._carried.pop(task.slot, None)
        future.set_result(Done(part, seconds, was_carried=seconds is not None))
        return _Flight(future, task.share, task.size)

    def _launch(self, task: Task) -> _Flight:
        self.expect(task.size)
        if self._timing and task.function not in self._warm:
            # A first call loads code and tables, which a trial must not scale up.
            self._warm.add(task.function)
            self._inline.executor.submit(task).result()
        call: Callable[[], Done] = task
        spooled = self._spool(task, task.spool) if task.spool and self._pool else None
        if spooled:
            call = partial(_run_spooled, spooled)
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._in_flight < 2 * self.cores())
            self.raise_if_stopped()
            pool = self._pool or self._inline
            future: Future[Done]
            try:
                future = pool.executor.submit(call)
            except BrokenExecutor as error:
                future = Future()
                future.set_exception(error)
            self._in_flight += 1
        # The callback must not refer to the flight: that cycle would keep every result alive.
        unfinished = [task]
        future.add_done_callback(partial(self._make_room, unfinished, spooled))
        return _Flight(future, task.share, task.size, unfinished, pool)

    def _spool(self, task: Task, folder: Path) -> Path:
        """Write over a finished task's file if there is one, since its pages are in memory."""
        spare = self._spare_files[folder]
        path = spare.pop() if spare else temporary_beside(folder / "task")
        with path.open("r+b" if path.exists() else "wb") as file:
            pickle.dump(task, file, protocol=5)
        return path

    def _make_room(self, unfinished: list[Task], spooled: Path | None, done: Future[Any]) -> None:
        if spooled:
            self._spare_files[spooled.parent].append(spooled)
        if not done.cancelled() and done.exception() is None:
            unfinished.clear()
        with self._changed:
            self._in_flight -= 1
            self._changed.notify_all()

    def _land(self, flight: _Flight) -> Outcome:
        for attempt in range(1, _ATTEMPTS + 1):
            while not wait([flight.future], timeout=0.2).done:
                self.raise_if_stopped()
            self.raise_if_stopped()
            if not isinstance(flight.future.exception(), BrokenExecutor):
                value, seconds, carried, was_carried = flight.future.result()
                self._carried.update(carried)
                borrowed = was_carried * (seconds or 0) - sum(carried.values())
                return Outcome(value, flight.share, flight.size, seconds, borrowed)
            if attempt < _ATTEMPTS and flight.pool:
                self._discard(flight.pool)
                again = self._launch(flight.unfinished[0])
                flight.future, flight.pool = again.future, again.pool
                flight.unfinished = again.unfinished
        raise UserError(
            f"A worker died {_ATTEMPTS} times on the same chunk, most likely for lack of memory. "
            "Run again with fewer --workers; finished chunks are kept."
        )

    def _discard(self, broken: Pool) -> None:
        with self._changed:
            if self._pool is not broken:
                return
            self._pool = None
        broken.close()

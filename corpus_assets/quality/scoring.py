"""Scoring the texts that the store lacks, in this process or on a cluster's workers."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta
from functools import lru_cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from corpus_assets.errors import UserError
from corpus_assets.quality import store
from corpus_assets.quality.models import Scoring
from corpus_assets.sources.documents import Positions, StoredChunk
from corpus_assets.stage import Step
from corpus_assets.text.buffers import large_strings
from corpus_assets.workers import Task

if TYPE_CHECKING:
    from corpus_assets.quality.inference import Ensemble

# The first task is small, for an early estimate. Later ones take about as long as a kill may lose.
_FIRST_DOCUMENTS = 4
_MOST_DOCUMENTS = 4096
_TASK_SECONDS = 15
_TASKS_BETWEEN_MERGES = 64
# One runs on the GPU while the others read and tokenize.
_THREADS_FOR_GPU = 3
_ON_GPU = "auto"

_loading = threading.Lock()


class Job(NamedTuple):
    """Rows of a chunk, and the keys of the models that have yet to score them."""

    chunk: StoredChunk
    rows: Positions
    models: tuple[str, ...]


class Done(NamedTuple):
    documents: int
    seconds: float
    how: str


def ensemble(scoring: Scoring) -> "Ensemble":
    """The loaded models, which all the threads of a process share."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise UserError(
            'A `model` needs the quality extra: pip install ".[quality]" in the checkout.'
        )
    with _loading:
        return _load(scoring)


@lru_cache(maxsize=1)
def _load(scoring: Scoring) -> "Ensemble":
    from corpus_assets.quality.inference import Ensemble

    return Ensemble(scoring)


def store_folders(root: Path, scoring: Scoring, model: str) -> list[Path]:
    """Where a model's scores may be. "auto" takes those of the CPU and those of a GPU alike, so
    that moving a workspace to another machine rescores nothing."""
    precisions = ("float32", _ON_GPU) if scoring.precision == "auto" else (scoring.precision,)
    return [root / f"{model}-{precision}" for precision in precisions]


def _score(root: Path, scoring: Scoring, job: Job, between: Callable[[], None] | None) -> Done:
    loaded = ensemble(scoring)
    loaded.prepare()
    started = time.perf_counter()
    texts = large_strings(job.chunk.read(["text"])["text"].take(job.rows))
    keys = store.text_keys(texts)
    for model, scores in loaded.score(texts, job.models, between or (lambda: None)).items():
        folders = store_folders(root, scoring, model)
        store.save(folders[-1 if loaded.device == "cuda" else 0], keys, scores)
    how = f"{loaded.device}, {loaded.precision}"
    return Done(len(texts), time.perf_counter() - started, how)


class _Pace:
    """Cuts jobs into tasks by the speed so far. Scores don't depend on how they are cut."""

    def __init__(self, documents: int, lanes: Callable[[], int]) -> None:
        self._left, self._lanes, self._size = documents, lanes, _FIRST_DOCUMENTS

    def cut(self, jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            rows = job.rows
            while len(rows):
                # Smaller towards the end, so that all finish together.
                size = min(self._size, max(_FIRST_DOCUMENTS, self._left // self._lanes()))
                taken, rows = rows[:size], rows[size:]
                self._left -= len(taken)
                yield job._replace(rows=taken)

    def learn(self, done: Done) -> None:
        fitting = int(_TASK_SECONDS * done.documents / done.seconds)
        self._size = max(1, min(fitting, 4 * self._size, _MOST_DOCUMENTS))


def score_jobs(step: Step, root: Path, scoring: Scoring, jobs: Iterable[Job], total: int) -> None:
    """Put the scores of these jobs, which have `total` rows, in the store."""
    if step.workers.scheduler:
        step.workers.expect(0)
        lanes = step.workers.cores
        pace = _Pace(total, lanes)
        results = _on_cluster(step, root, scoring, pace.cut(jobs), total)
    else:
        on_gpu = ensemble(scoring).device == "cuda"
        threads = min(step.workers.count, _THREADS_FOR_GPU) if on_gpu else step.workers.count
        lanes = lambda: threads  # noqa: E731
        pace = _Pace(total, lanes)
        results = _on_threads(step, root, scoring, pace.cut(jobs), total, threads)
    estimated = False
    for number, done in enumerate(results):
        pace.learn(done)
        # A GPU's first tasks are too small to tell its speed.
        if not estimated and (done.seconds >= 1 or done.documents >= min(total // 8, 1000)):
            estimated = True
            step.progress.note(_estimate(step, total, done, lanes()))
        if number % _TASKS_BETWEEN_MERGES == 0:
            for model in scoring.models:
                for folder in store_folders(root, scoring, model.key):
                    store.merge_small_files(folder)


def _estimate(step: Step, total: int, done: Done, lanes: int) -> str:
    def duration(documents: int) -> timedelta:
        return timedelta(seconds=round(documents * done.seconds / done.documents / lanes))

    line = f"{step.node}: scoring {total:,} documents ({done.how}) takes about {duration(total)}."
    if len(step.recipe.sources) == 1:
        return line
    corpus = step.output("duplicate_matches").summary["documents_out"]
    return f"{line} At that rate the corpus's {corpus:,} take {duration(corpus)}."


def _on_cluster(
    step: Step, root: Path, scoring: Scoring, jobs: Iterable[Job], total: int
) -> Iterator[Done]:
    tasks = (Task(_score, (root, scoring, job, None), 0, progress=len(job.rows)) for job in jobs)
    return step.map(tasks, total, doing="scoring", unit="documents")


def _on_threads(
    step: Step, root: Path, scoring: Scoring, jobs: Iterator[Job], total: int, threads: int
) -> Iterator[Done]:
    """PyTorch frees the interpreter's lock, so threads use the cores as well as processes would,
    and they share one copy of the models, and one context on a GPU."""
    running: set[Future[Done]] = set()
    check = step.workers.raise_if_stopped
    with (
        step.progress.task(f"{step.node} scoring", total, "documents") as advance,
        ThreadPoolExecutor(threads) as pool,
    ):
        while True:
            for job in islice(jobs, threads - len(running)):
                running.add(pool.submit(_score, root, scoring, job, check))
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for done in (future.result() for future in finished):
                # An estimate of a full run divides this by the number of workers.
                step.task_seconds.append(done.seconds * step.workers.count / threads)
                advance(done.documents)
                yield done

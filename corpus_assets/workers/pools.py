"""The executors behind `Workers`. A worker imports this first, so it imports nothing heavy."""

import ctypes
import gc
import multiprocessing
import os
import platform
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import Any

_THREAD_VARIABLES = (
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def tune_process() -> None:
    """For a process of our own, before it imports anything heavy."""
    # Imports and chunks make many objects and few cycles.
    gc.set_threshold(200_000)
    # NumPy's and SciPy's idle threads would spin for a fifth of a second after loading.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Keep chunk-sized blocks for reuse: touching fresh pages costs more than most kernels.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_ARENA_MAX, 1)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


class Pool:
    """One thread of this process, for work too small to repay starting workers."""

    def __init__(self) -> None:
        self.executor: Executor = ThreadPoolExecutor(1)

    def cores(self) -> int:
        return 1

    def close(self) -> None:
        self.executor.shutdown(cancel_futures=True)


class _Spawner(ProcessPoolExecutor):
    def submit(self, call: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        """A worker that this starts inherits the mask, so Ctrl-C can't interrupt its imports."""
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().submit(call, *arguments, **options)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class ProcessPool(Pool):
    """Single-threaded processes that end as soon as this one closes them or dies."""

    def __init__(self, size: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._size = size
        self._watched, self._lifeline = context.Pipe(duplex=False)
        self.executor = _Spawner(size, context, _start_worker, (self._watched,))

    def cores(self) -> int:
        return self._size

    def close(self) -> None:
        self._lifeline.close()
        self.executor.shutdown()
        self._watched.close()


class _AsIfNotInstalled:
    """Numba and Arrow spend half a second loading these if they can, and no task needs them."""

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("scipy", "pandas"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _start_worker(lifeline: Connection) -> None:
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    # Ctrl-C reaches the whole process group; the parent alone decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_process()
    sys.meta_path.insert(0, _AsIfNotInstalled())

    def end_with_parent() -> None:
        wait([lifeline])
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()

"""Time, memory and disk of a command with all its descendants."""

import os
import resource
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

Command = Sequence[str | Path | int]

_MEMORY_INTERVAL = 0.05
_SAMPLES_BETWEEN_SEARCHES = 5
# A walk of the folder is followed by a rest this many times as long, to leave the cores alone.
_REST_AFTER_WALK = 50


class Failed(Exception):
    """A measured command failed or ran out of time."""


@dataclass
class Usage:
    """Sizes are peaks, in bytes."""

    seconds: float = 0
    cpu_seconds: float = 0
    memory: int = 0
    """Each process's own pages, plus the mapped files of the one that maps most."""
    largest_process: int = 0
    disk: int = 0


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def disk_used(folder: Path) -> int:
    """Bytes allocated to the files under a folder, hard links counted once."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                found = os.lstat(f"{parent}/{name}")
                sizes[found.st_ino] = found.st_blocks * 512
    return sum(sizes.values())


class _Tree:
    """Samples a process and its descendants."""

    def __init__(self, pid: int, usage: Usage) -> None:
        self._root, self._usage = psutil.Process(pid), usage
        self.members = [self._root]
        self._cpu: dict[int, float] = {}

    def search(self) -> None:
        with suppress(psutil.Error):
            self.members = [self._root, *self._root.children(recursive=True)]

    def sample(self) -> float:
        """Raise the peaks, and return the CPU seconds of every member seen so far."""
        own = mapped = 0
        for member in self.members:
            with suppress(psutil.Error):
                memory, cpu = member.memory_info(), member.cpu_times()
                shared = getattr(memory, "shared", 0)
                own, mapped = own + memory.rss - shared, max(mapped, shared)
                self._usage.largest_process = max(self._usage.largest_process, memory.rss)
                self._cpu[member.pid] = cpu.user + cpu.system
        self._usage.memory = max(self._usage.memory, own + mapped)
        return sum(self._cpu.values())


@contextmanager
def watching(pid: int, folder: Path | None = None) -> Iterator[Usage]:
    """Measure a running process tree for as long as the block lasts."""
    usage, over = Usage(), threading.Event()
    tree = _Tree(pid, usage)
    started = time.perf_counter()
    tree.search()
    cpu_before = tree.sample()

    def sample() -> None:
        samples, next_walk = 0, 0.0
        while not over.wait(_MEMORY_INTERVAL):
            samples += 1
            if samples % _SAMPLES_BETWEEN_SEARCHES == 0:
                tree.search()
            usage.cpu_seconds = tree.sample() - cpu_before
            if folder and time.perf_counter() > next_walk:
                before = time.thread_time()
                usage.disk = max(usage.disk, disk_used(folder))
                next_walk = time.perf_counter() + _REST_AFTER_WALK * (time.thread_time() - before)

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - started
        over.set()
        sampler.join()
        if folder:
            usage.disk = max(usage.disk, disk_used(folder))


@contextmanager
def running(
    command: Command, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command in a process group of its own, and end that group with the block."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
        _kill_group(process)
        process.wait()


def measure(
    command: Command,
    log: Path,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Usage:
    """Run a command to its end, with its output in `log` and the size of `folder` watched."""
    cpu_before = _children_cpu()
    with running(command, log, env) as process:
        # Popen's own timeout polls, which would round short times up.
        timer = threading.Timer(timeout or threading.TIMEOUT_MAX, _kill_group, [process])
        timer.start()
        try:
            with watching(process.pid, folder) as usage:
                process.wait()
        finally:
            timer.cancel()
    if timeout and usage.seconds >= timeout:
        raise Failed(f"stopped after {timeout:,.0f} s")
    if process.returncode:
        last = log.read_text(errors="replace").strip().rpartition("\n")[2][-200:]
        raise Failed(f"exit status {process.returncode}: {last} (see {log})")
    # Sampling misses short-lived processes, and the system's count misses orphaned ones.
    usage.cpu_seconds = max(usage.cpu_seconds, _children_cpu() - cpu_before)
    return usage


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime

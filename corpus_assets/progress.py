"""How long work tells its watcher where it stands."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Protocol

Advance = Callable[[int], None]


class Ticker(Protocol):
    def __call__(self, amount: int, unpacked: int | None = None) -> None:
        """Count work done. For compressed input, `unpacked` bytes give the speed to show."""


class Progress:
    """A watcher that shows nothing. Any thread may call it."""

    @contextmanager
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Ticker]:
        """Yield a function to call with each amount done."""
        yield lambda amount, unpacked=None: None

    def note(self, message: str) -> None:
        """Say one line, which holds no document text."""


class Meter:
    """The rate and the time left of one task."""

    def __init__(self, total: int, unit: str) -> None:
        self.total, self.unit, self.done, self._unpacked = total, unit, 0, 0
        self._started = time.monotonic()

    def advance(self, amount: int, unpacked: int | None = None) -> None:
        self.done += amount
        self._unpacked += amount if unpacked is None else unpacked

    def __str__(self) -> str:
        if not self.done:
            return "starting"
        rate = self.done / max(1e-6, time.monotonic() - self._started)
        megabytes = rate * self._unpacked / self.done / 1e6
        speed = f"{megabytes:,.1f} MB/s" if self.unit == "bytes" else f"{rate:,.1f} {self.unit}/s"
        left = timedelta(seconds=round(max(0, self.total - self.done) / rate))
        return f"{min(1, self.done / max(1, self.total)):.0%}, {speed}, {left} left"


class LoggedProgress(Progress):
    """Writes a line now and then for each task that takes long enough to wonder about."""

    def __init__(self, write: Callable[[str], object], seconds_apart: float = 5) -> None:
        self._write, self._seconds_apart = write, seconds_apart

    @contextmanager
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Ticker]:
        meter, started = Meter(total, unit), time.monotonic()
        due = started + self._seconds_apart

        def advance(amount: int, unpacked: int | None = None) -> None:
            nonlocal due
            meter.advance(amount, unpacked)
            if (now := time.monotonic()) >= due:
                # Less often as the task goes on, or a night's log would be unreadable.
                due = now + max(self._seconds_apart, (now - started) / 20)
                self._write(f"{label}: {meter}")

        yield advance

    def note(self, message: str) -> None:
        self._write(message)


class SharedProgress(Progress):
    """Tells several watchers."""

    def __init__(self, *watchers: Progress) -> None:
        self._watchers = watchers

    @contextmanager
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Ticker]:
        with ExitStack() as stack:
            each = [stack.enter_context(w.task(label, total, unit)) for w in self._watchers]

            def advance(amount: int, unpacked: int | None = None) -> None:
                for one in each:
                    one(amount, unpacked)

            yield advance

    def note(self, message: str) -> None:
        for watcher in self._watchers:
            watcher.note(message)

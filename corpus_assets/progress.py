"""How long work tells its watcher where it stands."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

Advance = Callable[[int], None]


class Progress:
    """A watcher that shows nothing. Any thread may call it."""

    @contextmanager
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Advance]:
        """Yield a function to call with each amount done."""
        yield lambda amount: None

    def note(self, message: str) -> None:
        """Say one line, which holds no document text."""


class Meter:
    """The rate and the time left of one task."""

    def __init__(self, total: int, unit: str) -> None:
        self.total, self.unit, self.done = total, unit, 0
        self._started = time.monotonic()

    def __str__(self) -> str:
        if not self.done:
            return "starting"
        rate = self.done / max(1e-6, time.monotonic() - self._started)
        speed = f"{rate / 1e6:,.1f} MB/s" if self.unit == "bytes" else f"{rate:,.1f} {self.unit}/s"
        left = timedelta(seconds=round(max(0, self.total - self.done) / rate))
        return f"{min(1, self.done / max(1, self.total)):.0%}, {speed}, {left} left"


class LoggedProgress(Progress):
    """Writes a line now and then for each task that takes long enough to wonder about."""

    def __init__(self, write: Callable[[str], object], seconds_apart: float = 5) -> None:
        self._write, self._seconds_apart = write, seconds_apart

    @contextmanager
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Advance]:
        meter, started = Meter(total, unit), time.monotonic()
        due = started + self._seconds_apart

        def advance(amount: int) -> None:
            nonlocal due
            meter.done += amount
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
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Advance]:
        with ExitStack() as stack:
            each = [stack.enter_context(w.task(label, total, unit)) for w in self._watchers]

            def advance(amount: int) -> None:
                for one in each:
                    one(amount)

            yield advance

    def note(self, message: str) -> None:
        for watcher in self._watchers:
            watcher.note(message)

"""How long work tells its watcher where it stands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


class Progress:
    """A watcher that shows nothing; the terminal and Dagster have their own. Any thread may call."""

    @contextmanager
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Advance]:
        """Yield a function to call with each amount done."""
        yield lambda amount: None

    def note(self, message: str) -> None:
        """Say one line, which holds no document text."""

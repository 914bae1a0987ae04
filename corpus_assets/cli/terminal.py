"""Progress bars and tables."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import rich.box
import rich.progress
from rich.console import Console
from rich.table import Table

from corpus_assets.progress import LoggedProgress, Meter, Progress, Ticker


def console(*, stderr: bool = False) -> Console:
    """Names and documents are printed as they are, never read as Rich's markup."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 200
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def table(*headings: str, left: int = 1) -> Table:
    """The first `left` columns hold words, the rest numbers."""
    result = Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        words = index < left
        result.add_column(
            heading, justify="left" if words else "right", overflow="fold", no_wrap=not words
        )
    return result


class _Bars(Progress):
    def __init__(self, bars: rich.progress.Progress) -> None:
        self._bars = bars

    @contextmanager
    def task(self, label: str, total: int, unit: str = "bytes") -> Iterator[Ticker]:
        meter = Meter(total, unit)
        bar = self._bars.add_task(label, total=total, meter=meter)

        def advance(amount: int, unpacked: int | None = None) -> None:
            meter.advance(amount, unpacked)
            self._bars.advance(bar, amount)

        try:
            yield advance
        finally:
            self._bars.remove_task(bar)

    def note(self, message: str) -> None:
        self._bars.console.print(message, soft_wrap=True)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """Bars on a terminal, and lines where the output is a file."""
    errors = console(stderr=True)
    if not errors.is_terminal:
        yield LoggedProgress(lambda line: print(line, file=sys.stderr, flush=True))
        return
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(bar_width=20),
        rich.progress.TextColumn("{task.fields[meter]}", markup=False),
    )
    with rich.progress.Progress(
        *columns, console=errors, transient=True, refresh_per_second=4
    ) as b:
        yield _Bars(b)

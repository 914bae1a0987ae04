"""Work for a later stage, done while a task still has the text in memory."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from corpus_assets.workspace.parts import Part, Slot


class Written(NamedTuple):
    """What a task that can take riders returns: its part, and the Arrow tables that are in it."""

    part: Part
    tables: Sequence[Any]


class Rider(Protocol):
    """Writes the very part that its stage would make of another, so that the stage finds it."""

    def slot(self, part: Part, /) -> Slot: ...

    def write(self, slot: Slot, tables: Sequence[Any]) -> Part: ...


def carry(riders: Sequence[Rider], written: Written) -> dict[Slot, float]:
    """Write the riders' parts that are missing, and return the seconds that each took."""
    seconds = {}
    for rider in riders:
        slot, started = rider.slot(written.part), time.perf_counter()
        if not slot.finished():
            rider.write(slot, written.tables)
            seconds[slot] = time.perf_counter() - started
    return seconds

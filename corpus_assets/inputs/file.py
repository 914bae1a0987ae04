"""An input file, before and after it is fetched."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Keep = Callable[[str], bool] | None
"""A filter on file names, applied before anything is hashed or downloaded."""


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file on this machine, with what identifies it. Its name holds no absolute path."""

    name: str
    path: Path
    size: int
    sha256: str
    origin: str | None = None


@dataclass(frozen=True, slots=True)
class Match:
    """A file that a pattern names, and where it lies or will lie."""

    name: str
    path: str

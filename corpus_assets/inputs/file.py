"""An input file, before and after it is fetched."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from corpus_assets.errors import UserError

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
    scratch: Path | None = field(default=None, compare=False)
    """A folder with room to unpack it for a first look, which the system's may not have."""


@dataclass(frozen=True, slots=True)
class Remote:
    """What is known of a file on a server before it is downloaded."""

    origin: str
    store: Path
    size: int | None
    hashes: dict[str, str]
    validator: str | None = None
    """The ETag or date by which a web server tells one version from another."""
    url: str = field(default="", repr=False)
    """A web file's whole address. It may hold credentials, so `origin` is what to show."""

    @property
    def on_hub(self) -> bool:
        return not self.url


class Match(NamedTuple):
    """A file that a pattern names, and where it lies or will lie."""

    name: str
    path: str
    remote: Remote | None = None


class NotFetchedError(Exception):
    """Only the network could answer."""


class UnreachableError(UserError):
    """A host gives no answer, whichever file is asked of it."""

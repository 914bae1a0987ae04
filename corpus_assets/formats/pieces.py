"""The units of work: a chunk is a run of pieces, and a piece is some whole records of one file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from corpus_assets.errors import UserError
from corpus_assets.text.buffers import Bytes


@dataclass(frozen=True)
class Span:
    """Bytes that a worker reads for itself."""

    path: Path
    start: int


@dataclass(frozen=True)
class Piece:
    kind: str
    file: str
    content_hash: str
    size: int
    content: Any = field(repr=False)
    rows: int = 1
    first_row: int = 1
    first_line: int | None = None
    layout: Any = None
    """A table's header, or whatever else tells which pieces can be parsed together."""
    stored_end: int = 0
    """How far into the input file it ends, where the file's own position doesn't tell."""

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.kind, self.file, self.content_hash, self.first_row, self.rows, self.layout

    def data(self) -> Bytes:
        if not isinstance(self.content, Span):
            return self.content
        data = np.empty(self.size, np.uint8)
        with self.content.path.open("rb") as file:
            file.seek(self.content.start)
            size = file.readinto(data.data)
        if content_hash(data[:size]) != self.content_hash:
            raise UserError(f"{self.file} changed while it was being read. Build again.")
        return data


def content_hash(data: Bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data.data)


@dataclass(frozen=True)
class Chunk:
    """What one worker reads at a time."""

    digest: str
    """Equal only for chunks that give the same records under the same settings."""
    size: int
    """Uncompressed bytes, roughly."""
    stored: int
    """Its share of the input files' bytes on disk."""
    pieces: tuple[Piece, ...] = field(repr=False)

"""Parsed records in one shape for every format."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from corpus_assets.errors import UserError
from corpus_assets.formats import dotted
from corpus_assets.formats import json_values as jv
from corpus_assets.formats.json_values import Flags, Indexes
from corpus_assets.formats.pieces import Piece
from corpus_assets.formats.streams import ENCODING_REMEDY

NOT_UTF8 = f"it is not valid UTF-8; if that goes for the whole file, {ENCODING_REMEDY}"


@dataclass(frozen=True)
class Rows:
    """Records as one list of entries: a row, a field's name, a value.

    Unlike columns, entries need no schema, and cost nothing for fields that a row lacks.
    """

    count: int
    names: list[str]
    plain: Flags
    """For each name, whether its values are strings as they stand and not JSON texts."""
    row: Indexes
    key: Indexes
    values: pl.Series

    @classmethod
    def of_objects(cls, objects: Sequence[dict[str, Any]], unused: Collection[str] = ()) -> "Rows":
        """From dicts of JSON buffers. Raises a Polars error if they are not UTF-8."""
        keys = pa.array(list(chain.from_iterable(objects)), pa.large_string()).dictionary_encode()
        names, key = keys.dictionary.to_pylist(), keys.indices.to_numpy().astype(np.int64)
        counts = np.fromiter(map(len, objects), np.int64, len(objects))
        row = np.repeat(np.arange(len(objects)), counts)
        values: Iterable[Any] = chain.from_iterable(map(dict.values, objects))
        if unused:
            used = np.array([dotted.folded(name) not in unused for name in names], bool)[key]
            row, key, values = row[used], key[used], compress(values, used.tolist())
        strings = jv.from_buffers(list(values)).cast(pl.String)
        return cls(len(objects), names, np.zeros(len(names), bool), row, key, strings)

    @classmethod
    def of_columns(cls, count: int, columns: Sequence[tuple[str, pl.Series, bool]]) -> "Rows":
        """From each column's name, values, and whether those are plain strings."""
        row = np.repeat(np.arange(count), len(columns))
        key = np.tile(np.arange(len(columns)), count)
        stacked = pl.concat([jv.nulls(0), *(values for _, values, _ in columns)])
        plain = np.array([plain for _, _, plain in columns], bool)
        names = distinct(name for name, _, _ in columns)
        return cls(count, names, plain, row, key, stacked.gather(key * count + row))

    def keep(self, entries: Flags | Indexes) -> "Rows":
        if entries.dtype == bool and entries.all():
            return self
        at = np.arange(len(self.row))[entries]
        return replace(self, row=self.row[at], key=self.key[at], values=self.values.gather(at))

    def named(self, *names: str) -> Flags:
        """The entries that have one of these names, in any case."""
        wanted = set(map(dotted.folded, names))
        return np.array([dotted.folded(name) in wanted for name in self.names], bool)[self.key]

    def find(self, name: str) -> Indexes:
        """Each row's entry of this name, or -1. The exact spelling wins, and else the first."""
        found = np.full(self.count, -1)
        entries = np.flatnonzero(self.named(name))[::-1]
        exact = np.array([other == name for other in self.names], bool)[self.key[entries]]
        found[self.row[entries]] = entries
        found[self.row[entries[exact]]] = entries[exact]
        return found

    def without(self, entries: Indexes) -> "Rows":
        kept = np.ones(len(self.row), bool)
        kept[entries[entries >= 0]] = False
        return self.keep(kept)

    def json(self, path: str) -> pl.Series:
        """Each row's JSON text at a path; null where there is no such field."""
        return self._lookup(path, self.json_at, lambda nested: nested)

    def text(self, path: str) -> pl.Series:
        return self._lookup(path, self._text_at, jv.as_text)

    def is_nested(self, path: str) -> pl.Series:
        """Whether each row has a list or an object at a path."""
        values = self._lookup(path, self._structured_at, lambda nested: nested)
        return jv.is_nested(values).fill_null(False)

    def json_at(self, entries: Indexes) -> pl.Series:
        plain = pl.Series(self.plain[self.key[entries]])
        return jv.changed(self.values.gather(entries), plain, jv.encode)

    def _structured_at(self, entries: Indexes) -> pl.Series:
        return jv.nulled(self.values.gather(entries), pl.Series(self.plain[self.key[entries]]))

    def _text_at(self, entries: Indexes) -> pl.Series:
        plain = pl.Series(self.plain[self.key[entries]])
        return jv.changed(self.values.gather(entries), ~plain, jv.as_text)

    def _lookup(
        self,
        path: str,
        top_level: Callable[[Indexes], pl.Series],
        nested: Callable[[pl.Series], pl.Series],
    ) -> pl.Series:
        found = self.find(path)
        at = np.flatnonzero(found >= 0)
        result = jv.nulls(self.count)
        if len(at):
            result = jv.replaced(result, at, top_level(found[at]))
        head, *rest = path.split(".")
        if rest:
            heads = self.find(head)
            at = np.flatnonzero((found < 0) & (heads >= 0))
            outer = self.json_at(heads[at]).cast(pl.Binary)
            inner = jv.from_buffers([dotted.pick(value, rest) or b"" for value in outer])
            result = jv.replaced(result, at, nested(inner.cast(pl.String).replace("", None)))
        return result

    def objects(self) -> pl.Series:
        """Each row as a JSON object, or null if it has no entry."""
        if not len(self.row):
            return jv.nulls(self.count)
        keys = (jv.encode(pl.Series(self.names, dtype=pl.String)) + ":").gather(self.key)
        values = jv.canonical(self.json_at(np.arange(len(self.row))))
        counts = np.bincount(self.row, minlength=self.count)
        objects = "{" + jv.join_runs(keys + values, counts, ",") + "}"
        return jv.nulled(objects, pl.Series(counts == 0))


def distinct(names: Iterable[str]) -> list[str]:
    """A repeated name becomes name#2, name#3."""
    taken: dict[str, int] = {}
    for name in names:
        free = name
        while free in taken:
            taken[name] += 1
            free = f"{name}#{taken[name]}"
        taken[free] = 1
    return list(taken)


@dataclass(frozen=True)
class Batch:
    """The rows of some pieces, bad ones included."""

    pieces: Sequence[Piece]
    rows: Rows
    problems: dict[int, str]
    """What is wrong with each bad row."""
    line_of: Callable[[Piece, int], int] | None = None
    """The line in its file of a piece's nth record."""

    def origins(self) -> tuple[Indexes, Indexes]:
        """Each row's piece, and its number within that piece, from 0."""
        counts = np.array([piece.rows for piece in self.pieces])
        piece = np.repeat(np.arange(len(counts)), counts)
        return piece, np.arange(len(piece)) - (np.cumsum(counts) - counts)[piece]

    def place(self, row: int) -> str:
        index, nth = (int(values[row]) for values in self.origins())
        piece = self.pieces[index]
        if self.line_of and piece.first_line:
            return f"{piece.file}, line {self.line_of(piece, nth):,}"
        return (
            piece.file if piece.kind == "text" else f"{piece.file}, row {piece.first_row + nth:,}"
        )

    def error(self, row: int, problem: str) -> UserError:
        return UserError(
            f"{self.place(row)}: {problem}.\n"
            'Mend it, or set on_bad_record = "set-aside" to count such records and go on.'
        )

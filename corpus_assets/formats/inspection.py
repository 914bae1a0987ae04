"""A quick look at a source's files, so that a wrong setting is reported before the long work."""

import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from corpus_assets.errors import UserError
from corpus_assets.formats import dotted
from corpus_assets.formats.masked import mask_strings
from corpus_assets.formats.members import data_files
from corpus_assets.formats.readers import READERS, batches
from corpus_assets.formats.rows import Batch, Rows
from corpus_assets.formats.splitting import pieces
from corpus_assets.recipe.reading import Reading

if TYPE_CHECKING:
    from corpus_assets.inputs import InputFile

SAMPLE_BYTES = 1 << 18
# A JSON field can first appear anywhere; this is how far one is looked for.
SEARCHED_BATCHES = 320
SAMPLED_FILES = 64
_LISTED_FIELDS = 40


def inspect(files: Sequence["InputFile"], reading: Reading) -> None:
    """Refuse unknown formats, and fields that the recipe names but the files don't have."""
    files = data_files(files, reading)
    search = _Search(reading, _named_fields(reading))
    step = -(-len(files) // SAMPLED_FILES) or 1
    for file in files[::step]:
        search.look_at(file)
    for index, file in enumerate(files):
        if index % step and search.missing and search.batches_left > 0:
            search.look_at(file)
    if search.unreadable and not search.seen:
        raise UserError(f"{search.unreadable}\nNo other record at its start is readable either.")
    if search.missing and search.seen:
        raise _no_such_field(files[0].name, *next(iter(search.missing.items())), search.seen)


@dataclass
class _Search:
    reading: Reading
    missing: dict[str, str]
    seen: dict[str, None] = field(default_factory=dict)
    unreadable: str | None = None
    batches_left: int = SEARCHED_BATCHES

    def look_at(self, file: "InputFile") -> None:
        """Read a file's start, and go on while a missing field may still turn up."""
        text = self.reading.text_field
        paths: dict[str, None] = {}
        has_text, readable = False, 0
        with closing(samples(file, self.reading)) as sampled:
            for batch in sampled:
                self._check(batch)
                rows = batch.rows
                readable += rows.count - len(batch.problems)
                has_text = has_text or has_field(rows, text)
                paths |= dict.fromkeys(field_paths(rows, self.missing))
                self.missing = {p: key for p, key in self.missing.items() if not has_field(rows, p)}
                self.batches_left -= 1
                heads = [path.partition(".")[0] for path in self.missing]
                may_follow = (
                    not READERS[batch.pieces[0].kind].has_header or rows.named(*heads).any()
                )
                if self.batches_left <= 0 or (has_text and not (heads and may_follow)):
                    break
        # One record may lack its text, but a whole file that does has other field names.
        if readable > 1 and not has_text:
            raise _no_such_field(file.name, text, "text", paths)
        self.seen |= paths if readable else {}

    def _check(self, batch: Batch) -> None:
        require_text_column(batch, self.reading)
        if batch.problems:
            row, problem = min(batch.problems.items())
            if self.reading.on_bad_record == "stop":
                raise batch.error(row, problem)
            self.unreadable = self.unreadable or f"{batch.place(row)}: {problem}."


def samples(file: "InputFile", reading: Reading) -> Generator[Batch, None, None]:
    """A file's records in small batches."""
    if file.scratch:
        file.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.scratch) as scratch:
        for piece, _ in pieces(file, reading, SAMPLE_BYTES, Path(scratch)):
            yield from batches([piece], reading)


def require_text_column(batch: Batch, reading: Reading) -> None:
    """Without this, a table with other column names would pass as so many empty documents."""
    piece, text = batch.pieces[0], reading.text_field
    wanted = {dotted.folded(text), dotted.folded(text.partition(".")[0])}
    if READERS[piece.kind].has_header and wanted.isdisjoint(map(dotted.folded, batch.rows.names)):
        raise _no_such_field(piece.file, text, "text", batch.rows.names)


def field_paths(rows: Rows, wanted: Iterable[str]) -> list[str]:
    """The top-level names, and the paths within those at which a wanted path starts."""
    paths = list(rows.names)
    for head in {path.partition(".")[0] for path in wanted if "." in path}:
        for value in rows.json(head).drop_nulls().head(10):
            paths += [f"{head}.{key}" for key in dotted.keys(value)]
    return paths


def _named_fields(reading: Reading) -> dict[str, str]:
    """The paths that have to exist, each with the key that names it."""
    named = {reading.text_field: "text", reading.title: "title", reading.author: "author"}
    named |= dict.fromkeys(reading.id_fields if reading.id else (), "id")
    named |= dict.fromkeys(reading.where, "where")
    return {path: key for path, key in named.items() if path}


def has_field(rows: Rows, path: str) -> bool:
    return bool(rows.named(path).any()) or rows.json(path).null_count() < rows.count


def _no_such_field(file: str, path: str, key: str, names: Iterable[str]) -> UserError:
    names = list(names)
    # In a table with no header these are a document's cells, which a message must not quote.
    shown = [name if len(name) <= 40 else "…" for name in names[:_LISTED_FIELDS]]
    listed = ", ".join(mask_strings(pl.Series(shown, dtype=pl.String), True))
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    hint = " If one of them holds the list of records, name it in `records`."
    return UserError(
        f"{file} has no field {path!r}. Set `{key}` to one of its fields: "
        f"{' '.join(listed.split())}{more}.{hint if key == 'text' and '.json' in file else ''}"
    )

"""A quick look at a source's files, so that a wrong setting is reported before the long work."""

import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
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
SEARCH_BYTES = 64_000_000
SAMPLED_FILES = 16
_LISTED_FIELDS = 40


def inspect(files: Sequence["InputFile"], reading: Reading) -> None:
    """Refuse unknown formats, and fields that the recipe names but the files don't have."""
    files = data_files(files, reading)
    missing = _named_fields(reading)
    seen: dict[str, None] = {}
    unreadable: UserError | None = None
    searched = 0
    step = -(-len(files) // SAMPLED_FILES) or 1
    # Files spread over the whole source come first; the others are opened only to find a field.
    for index in sorted(range(len(files)), key=lambda index: index % step > 0):
        if index % step and (not missing or searched > SEARCH_BYTES):
            break
        with closing(samples(files[index], reading)) as sampled:
            for batch in sampled:
                require_text_column(batch, reading)
                if batch.problems:
                    error = batch.error(*min(batch.problems.items()))
                    if reading.on_bad_record == "stop":
                        raise error
                    unreadable = unreadable or error
                if len(batch.problems) < batch.rows.count:
                    seen |= dict.fromkeys(field_paths(batch.rows, missing))
                    missing = {p: key for p, key in missing.items() if not _has(batch.rows, p)}
                searched += max(batch.pieces[0].size, SAMPLE_BYTES // 16)
                has_header = READERS[batch.pieces[0].kind].has_header
                if not missing or searched > SEARCH_BYTES or (has_header and seen):
                    break
    if unreadable and not seen:
        raise UserError(f"{str(unreadable).splitlines()[0]}\nNo record near it is readable either.")
    if missing and seen:
        path, key = next(iter(missing.items()))
        raise _no_such_field(files[0].name, path, key, seen)


def samples(file: "InputFile", reading: Reading) -> Generator[Batch, None, None]:
    """A file's records in small batches."""
    with tempfile.TemporaryDirectory() as scratch:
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


def _has(rows: Rows, path: str) -> bool:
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

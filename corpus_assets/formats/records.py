"""From a chunk to its table of records: the work of one worker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import polars as pl
import pyarrow as pa

from corpus_assets.formats import json_values as jv
from corpus_assets.formats import limits, typed
from corpus_assets.formats.dotted import folded
from corpus_assets.formats.inspection import require_text_column
from corpus_assets.formats.masked import mask_objects, mask_strings
from corpus_assets.formats.metadata import merge_earlier_metadata, metadata_objects
from corpus_assets.formats.pieces import Chunk
from corpus_assets.formats.readers import batches
from corpus_assets.formats.rows import Batch, Rows
from corpus_assets.recipe.reading import ColumnType, JoinedId, Reading

_STRING_COLUMNS = ("id", "text", "title", "author", "metadata", "file")


@dataclass(frozen=True)
class Records:
    table: pa.Table
    """One row for each record, in input order."""
    unselected: int
    """Rows that `where` left out."""


@dataclass(frozen=True)
class _Request:
    reading: Reading
    columns: Mapping[str, ColumnType]
    raw: Sequence[str]
    omit: Sequence[str]
    ip_exemptions: bool

    @property
    def schema(self) -> pl.Schema:
        kinds: dict[str, ColumnType] = dict.fromkeys(_STRING_COLUMNS, "string")
        kinds["bad"] = "bool"
        kinds |= {f"column:{name}": kind for name, kind in self.columns.items()}
        kinds |= {f"raw:{name}": "string" for name in self.raw}
        return pl.Schema({name: typed.DTYPES[kind] for name, kind in kinds.items()})

    @property
    def labels(self) -> dict[str, str]:
        return {"title": self.reading.title or "title", "author": self.reading.author or "author"}

    @property
    def unused(self) -> set[str]:
        """The dropped fields that nothing else needs, which a parser may skip."""
        reading = self.reading
        paths = [reading.text_field, *reading.id_fields, *self.labels.values(), *reading.where]
        paths += [*self.columns, *self.raw]
        needed = {folded(name) for path in paths for name in (path, path.partition(".")[0])}
        return set(map(folded, (*self.omit, *reading.drop))) - needed

    def masked(self, values: pl.Series, path: str) -> pl.Series:
        """A field's values, masked unless it is, or lies within, the id or a verbatim field."""
        id_fields = self.reading.id_fields
        exempt = (*self.reading.verbatim, *(id_fields if len(id_fields) == 1 else ()))
        if any(f"{folded(path)}.".startswith(f"{folded(name)}.") for name in exempt):
            return values
        return mask_strings(values, self.ip_exemptions)


def read(
    chunk: Chunk,
    reading: Reading,
    *,
    columns: Mapping[str, ColumnType] = MappingProxyType({}),
    raw: Sequence[str] = (),
    omit: Sequence[str] = (),
    ip_exemptions: bool = True,
) -> Records:
    """The columns id, text, title, author, metadata, file and bad, and those asked for.

    Each of `columns` gives a typed "column:" + name, and each of `raw` its JSON text as
    "raw:" + name. Fields in `omit` stay out of the metadata.
    A bad record has only an id and a file.
    """
    request = _Request(reading, columns, raw, omit, ip_exemptions)
    frames = [_frame(batch, request) for batch in batches(chunk.pieces, reading, request.unused)]
    table = pl.concat([request.schema.to_frame(), *frames]).rechunk().to_arrow()
    return Records(table, sum(piece.rows for piece in chunk.pieces) - table.num_rows)


def _frame(batch: Batch, request: _Request) -> pl.DataFrame:
    reading, rows = request.reading, batch.rows
    require_text_column(batch, reading)
    selected = np.ones(rows.count, bool)
    for path, wanted in reading.where.items():
        selected &= typed.equals_any(rows.text(path), wanted).to_numpy()
    if not selected.all():
        rows = rows.keep(selected[rows.row])
    selected[list(batch.problems)] = True

    fields, problems = _fields(rows, request)
    problems |= batch.problems
    if problems and reading.on_bad_record == "stop":
        raise batch.error(min(problems), problems[min(problems)])
    sizes = fields["text"].str.len_bytes().fill_null(0).to_numpy()
    if sizes.max() > limits.LARGEST_RECORD:
        limits.check_record_size(sizes.max(), batch.place(int(sizes.argmax())))

    bad = np.zeros(rows.count, bool)
    bad[list(problems)] = True
    frame = pl.DataFrame(fields)
    if problems:
        frame = frame.select(pl.when(pl.Series(~bad)).then(pl.all()).name.keep())
    piece, nth = batch.origins()
    files = pl.Series([piece.file for piece in batch.pieces], dtype=pl.String).gather(piece)
    numbers = np.array([piece.first_row for piece in batch.pieces])[piece] + nth
    at = jv.where(frame["id"].is_null())
    ids = jv.replaced(frame["id"], at, files.gather(at) + ":" + pl.Series(numbers[at]).cast(str))
    frame = frame.with_columns(id=ids, file=files, bad=pl.Series(bad))
    return frame.select(request.schema.names()).filter(pl.Series(selected))


def _fields(rows: Rows, request: _Request) -> tuple[dict[str, pl.Series], dict[int, str]]:
    """The columns that come from the records' own fields, and what is wrong with any row."""
    reading = request.reading
    text, labels = reading.text_field, request.labels
    fields = {"id": _ids(rows, reading), "text": rows.text(text)}
    nested = jv.where(rows.is_nested(text)).tolist()
    problems = dict.fromkeys(nested, f"its {text!r} is a list or an object, not a string")
    for label, path in labels.items():
        fields[label] = request.masked(_blank_as_null(rows.text(path)), path)

    # Of several id fields none can be told from the id, so they stay in the metadata.
    used = [text, *labels.values(), *(reading.id_fields if len(reading.id_fields) == 1 else ())]
    others = merge_earlier_metadata(rows.without(np.concatenate([rows.find(p) for p in used])))
    for name, kind in request.columns.items():
        values = rows.text(name)
        values = values.zip_with(values.is_not_null(), others.text(name))
        column = request.masked(values, name) if kind == "string" else typed.convert(values, kind)
        wrong = jv.where(column.is_null() & typed.is_filled(values)).tolist()
        problems |= dict.fromkeys(wrong, f"its {name!r} is not of the column's type, {kind}")
        fields[f"column:{name}"] = column
        others = others.without(others.find(name))
    for name in request.raw:
        values = rows.json(name)
        fields[f"raw:{name}"] = jv.nulled(values, values == "null")

    moved = [path for path in (text, *request.columns) if "." in path]
    objects = metadata_objects(others, [*request.omit, *reading.drop, *moved])
    fields["metadata"] = mask_objects(objects, reading.verbatim, request.ip_exemptions)
    return fields, problems


def _blank_as_null(values: pl.Series) -> pl.Series:
    return values if jv.is_absent(values) else jv.nulled(values, ~typed.is_filled(values))


def _ids(rows: Rows, reading: Reading) -> pl.Series:
    """Each row's id, or null if all its id fields are blank."""
    parts = [_blank_as_null(rows.text(path)) for path in reading.id_fields]
    if len(parts) == 1:
        return parts[0]
    ids = pl.coalesce(pl.all())
    if isinstance(reading.id, JoinedId):
        joined = pl.concat_str(pl.all().fill_null(""), separator=reading.id.separator)
        ids = pl.when(ids.is_not_null()).then(joined)
    return (
        pl.DataFrame({str(index): part for index, part in enumerate(parts)}).select(ids).to_series()
    )

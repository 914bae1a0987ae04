"""Guessing from a file's first records how it should be read."""

import re
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from corpus_assets.errors import UserError
from corpus_assets.formats.dotted import folded
from corpus_assets.formats.inspection import field_paths, has_field, samples
from corpus_assets.formats.json_files import NOT_AN_OBJECT
from corpus_assets.formats.rows import Batch, Rows
from corpus_assets.inputs import InputFile
from corpus_assets.recipe.reading import Reading

# The names that a field is known by, its default first.
USUAL_NAMES = {
    "id": ("id", "source_doc_id", "doc_id", "document_id", "_id", "uuid"),
    "title": ("title", "headline", "subject"),
    "author": ("author", "authors", "creator"),
}
_USUAL_TEXTS = ("text", "content", "body", "article", "markdown", "full_text")
# A column's name has few words, unless it is a form's question.
_PROSE = r"(?s)(\S+\s+){4}.*[^?;:]"
_MOST_FIELDS = 200


@dataclass(frozen=True)
class Guess:
    settings: dict[str, Any]
    """The keys of a source that differ from their defaults."""
    fields: list[str]
    is_greek: bool


class NoDocumentsError(Exception):
    """A file is readable, but holds something else: settings, figures, an index."""


def guess(file: InputFile, **settings: Any) -> Guess | None:
    """How to read a file, or None if it has no record."""
    batch = _first_batch(file, settings)
    if batch is None:
        return None
    rows, kind = batch.rows, batch.pieces[0].kind
    if len(batch.problems) == rows.count:
        if batch.problems[0] == NOT_AN_OBJECT:
            raise NoDocumentsError("holds no JSON objects")
        raise UserError(f"{batch.place(0)}: {batch.problems[0]}.")
    names = rows.names[:_MOST_FIELDS]
    paths = list(dict.fromkeys(field_paths(rows, [f"{name}." for name in names])))
    paths = paths[: 2 * _MOST_FIELDS]
    # One JSON object is a document if a field's name says so, and may else wrap the documents.
    may_wrap = kind == "json" and rows.count == 1 and "records" not in settings
    may_wrap = may_wrap and all(rows.is_nested(name).all() for name in _usual_texts(names))
    if may_wrap and (records := _list_of_records(rows, paths)):
        return guess(file, **settings, records=records)

    text = _text_field(rows, paths)
    if may_wrap and _is_one_of_many(rows, text, paths):
        raise NoDocumentsError("is one JSON object, not a list of records")
    if kind == "csv" and re.fullmatch(_PROSE, text):
        raise NoDocumentsError("seems to have no header row")
    if folded(text) != "text":
        settings["text"] = text
    by_name = {folded(name): name for name in names if name != text}
    for key, usual in USUAL_NAMES.items():
        found = next((name for name in usual if name in by_name), key)
        if found != key:
            settings[key] = by_name[found]
    texts = rows.text(text).str.head(2000)
    greek, letters = (texts.str.count_matches(kind).sum() for kind in (r"\p{Greek}", r"\p{L}"))
    return Guess(settings, names, 2 * greek > letters)


def has_text(file: InputFile, found: Guess) -> bool:
    """Whether another file's guess suits this one."""
    reading = Reading(**found.settings)
    try:
        batch = _first_batch(file, found.settings)
    except UserError:
        return False
    return batch is None or has_field(batch.rows, reading.text_field)


def _first_batch(file: InputFile, settings: dict[str, Any]) -> Batch | None:
    with closing(samples(file, Reading(**settings))) as sampled:
        return next(sampled, None)


def _usual_texts(names: list[str]) -> list[str]:
    return [name for name in names if folded(name) in _USUAL_TEXTS]


def _list_of_records(rows: Rows, paths: list[str]) -> str | None:
    """The path of a list of objects that makes up most of the only record."""
    values = {path: rows.json(path).item() or "" for path in paths}
    longest = max(map(len, values.values()), default=0)
    lists = (path for path, value in values.items() if re.match(r"\[\s*\{", value))
    return next((path for path in lists if 2 * len(values[path]) > longest), None)


def _is_one_of_many(rows: Rows, text: str, paths: list[str]) -> bool:
    """Whether the only record is really many, keyed by their ids or, as by pandas, by number."""
    key = text.rpartition(".")[2]
    siblings = sum(path.endswith(f".{key}") for path in paths)
    if key.isdecimal() or (siblings > 1 and folded(key) in _USUAL_TEXTS):
        return True
    return 3 * _words(rows, text) <= sum(_words(rows, path) for path in paths)


def _words(rows: Rows, path: str) -> int:
    """The words of a field's values that have several, and so are no numbers, codes or labels."""
    values = rows.text(path)
    is_json = values.str.contains(r'^\s*(\{\s*"|\[\s*[\["{])') | rows.is_nested(path)
    is_prose = ~is_json & values.str.contains(r"\p{L}\S*\s+\S*\p{L}")
    return int(values.filter(is_prose).str.count_matches(r"\S+").sum())


def _text_field(rows: Rows, paths: list[str]) -> str:
    """The field named text, or else the one with the most words, up to one level down."""
    if rows.named("text").any() and not rows.is_nested("text").all():
        return "text"
    words = {path: _words(rows, path) for path in paths}
    best = max(words, key=words.__getitem__, default=None)
    if best is None or not words[best]:
        raise NoDocumentsError("has no field that holds a text as a string")
    return best


def url_fields(fields: list[str]) -> list[str]:
    return [name for name in fields if re.fullmatch(r"u|(.*_)?(url|link)", folded(name))]

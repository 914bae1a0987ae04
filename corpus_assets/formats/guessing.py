"""Guessing from a file's first records how it should be read."""

import re
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from corpus_assets.errors import UserError
from corpus_assets.formats import typed
from corpus_assets.formats.dotted import folded
from corpus_assets.formats.inspection import field_paths, samples
from corpus_assets.formats.rows import Rows
from corpus_assets.inputs import InputFile
from corpus_assets.recipe.reading import Reading

# The names that a field is known by, its default first.
USUAL_NAMES = {
    "id": ("id", "source_doc_id", "doc_id", "document_id", "_id", "uuid"),
    "title": ("title", "headline", "subject"),
    "author": ("author", "authors", "creator"),
}
_MOST_FIELDS = 200


@dataclass(frozen=True)
class Guess:
    settings: dict[str, Any]
    """The keys of a source that differ from their defaults."""
    fields: list[str]
    is_greek: bool


def guess(file: InputFile, **settings: Any) -> Guess | None:
    """How to read a file, or None if it has no record."""
    with closing(samples(file, Reading(**settings))) as sampled:
        batch = next(sampled, None)
    if batch is None:
        return None
    rows = batch.rows
    if len(batch.problems) == rows.count:
        raise UserError(f"{batch.place(0)}: {batch.problems[0]}.")
    names = rows.names[:_MOST_FIELDS]
    if rows.count == 1 and not rows.named("text").any() and "records" not in settings:
        lists = [name for name in names if rows.json(name).str.contains(r"^\[\s*\{").any()]
        longest = max(names, key=lambda name: len(rows.json(name).item() or ""), default=None)
        if longest in lists and batch.pieces[0].kind == "json":
            return guess(file, **settings, records=longest)

    text = _text_field(rows, names, file.name)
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


def _text_field(rows: Rows, names: list[str], file: str) -> str:
    """The field named text, or else the one with the most words, up to one level down."""
    if rows.named("text").any():
        return "text"

    def wordiness(path: str) -> tuple[float, float]:
        values = rows.text(path)
        is_json = values.str.contains(r'^\s*(\{\s*"|\[\s*[\["{])') | rows.is_nested(path)
        values = values.filter(typed.is_filled(values) & ~is_json)
        return float(values.str.count_matches(r"\s").sum()), float(values.str.len_bytes().sum())

    paths = dict.fromkeys(field_paths(rows, [f"{name}." for name in names]))
    ranked = {path: wordiness(path) for path in islice(paths, 2 * _MOST_FIELDS)}
    best = max(ranked, key=ranked.__getitem__, default=None)
    if best is None or not ranked[best][1]:
        raise UserError(f"{file} has no field that holds text. Name other files.")
    return best


def url_fields(fields: list[str]) -> list[str]:
    return [name for name in fields if re.fullmatch(r"u|(.*_)?(url|link)", folded(name))]

"""Finding a table's delimiter and header."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import islice

from corpus_assets.errors import UserError
from corpus_assets.formats.dotted import folded
from corpus_assets.formats.naming import layers
from corpus_assets.formats.streams import ENCODING_REMEDY
from corpus_assets.recipe.reading import Reading

# Under the csv module's limit on a field, which is global and so not ours to raise.
HEAD = 120_000
_SAMPLE_ROWS = 50
_EXCEL_HINT = re.compile(rb'"?sep=([ -~\t])"?\r?\n', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    quoting: bool
    doubts_quotes: bool
    """Tab-separated files are often written with no quoting, and this one's isn't stated."""
    names: tuple[str, ...]
    padded: bool
    """Whether a space follows each delimiter, as people type it, and is no part of the cell."""


def find_layout(head: bytes, name: str, reading: Reading) -> tuple[Layout, int] | None:
    """A table's layout and where its records start, or None if it has no row.

    The header is the row that names the text field, so that a title above it does no harm.
    """
    start = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
    delimiters = ",;\t|" if layers(name)[1] == ".csv" else "\t,;|"
    if hint := _EXCEL_HINT.match(head, start):
        delimiters, start = hint[1].decode(), hint.end()
    lines = list(io.StringIO(head[start:].decode(errors="surrogateescape"), newline=""))
    options = [_header(lines, d, reading) for d in reading.delimiter or delimiters]
    found = max(filter(None, options), key=lambda option: option[0], default=None)
    if found is None:
        return None
    _, layout, line = found
    above = "".join(lines[:line])
    if re.search("[\0\udc80-\udcff]", above):
        raise UserError(f"{name} is not valid {reading.encoding}: {ENCODING_REMEDY}.")
    return layout, start + len(above.encode())


def _header(
    lines: list[str], delimiter: str, reading: Reading
) -> tuple[tuple[bool, bool, float, int], Layout, int] | None:
    """How well a delimiter fits, the layout that it gives, and the lines that the header ends."""
    quoting = reading.quoting is not False
    quote = '"' if quoting else None
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    filled = ((cells, reader.line_num) for cells in reader if any(map(str.strip, cells)))
    rows = list(islice(filled, _SAMPLE_ROWS))
    if not rows:
        return None
    wanted = {folded(reading.text_field), folded(reading.text_field.partition(".")[0])}
    widths = Counter(len(cells) for cells, _ in rows)
    usual = max(widths, key=lambda width: (widths[width], width))

    @cache
    def rank(index: int) -> tuple[bool, bool, bool]:
        cells = rows[index][0]
        several = sum(map(bool, cells)) > 1
        return not wanted.isdisjoint(map(folded, cells)), several and usual > 1, len(cells) >= usual

    naming_rows = [index for index in range(len(rows)) if rank(index)[0]]
    # A cell further down that happens to hold the field's name must not pass for the header.
    first_full = max(range(len(rows)), key=lambda index: rank(index)[1:])
    index = max(naming_rows, key=lambda i: rank(i)[1], default=first_full)
    if index > first_full and sum(map(bool, rows[index][0])) <= sum(map(bool, rows[first_full][0])):
        index = first_full
    cells, line = rows[index]
    fit = sum(len(other) == len(cells) for other, _ in rows[index:]) / len(rows[index:])
    padded = lines[line - 1].count(f"{delimiter} ") >= len(cells) - 1 > 0
    doubts_quotes = reading.quoting is None and delimiter == "\t" and len(cells) > 1
    layout = Layout(delimiter, quoting, doubts_quotes, tuple(map(str.strip, cells)), padded)
    return (rank(index)[0], len(cells) > 1, fit, len(cells)), layout, line

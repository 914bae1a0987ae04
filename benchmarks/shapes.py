"""`shapes`: the commands on inputs that nobody tuned for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import Skipped, ours
from benchmarks.bench import Bench, Row, figures
from benchmarks.generator import MB, WEB, Corpus, Shape
from benchmarks.measure import Failed
from benchmarks.ui_run import ui_run

TWEETS = Shape(mean_bytes=160, sigma=0.5)
SHAPES = {
    "tweets": TWEETS,
    "web": WEB,
    "ui": WEB,
    "books": Shape(mean_bytes=500_000, sigma=0.8),
    "polytonic": Shape(variety="polytonic"),
    "nfd": Shape(variety="nfd"),
    "ukrainian": Shape(variety="ukrainian"),
    "english": Shape(variety="docstrings"),
    "small-files": WEB,
    "one-file": Shape(files=1),
    "hplt": Shape(hplt=True),
    "37-sources": Shape(files=37),
}
_LANGUAGES = {"ukrainian": "uk", "english": "en"}
_LONG_BOOK_MB = 50
_SMALL_FILE_BYTES = 32_000


def shapes(bench: Bench, sizes: Sequence[float], only: Sequence[str], english: Path | None) -> None:
    """`build`, a second `build`, `status`, `why` and a UI run on inputs of many shapes."""
    for size in sizes:
        rows: list[Row] = []
        stages: list[Row] = []
        for name in only:
            try:
                row, seconds = _measure(bench, name, *_input(bench, name, size, english))
                stages.append({"Shape": name, **seconds})
            except (Failed, Skipped) as problem:
                row = {"Problem": str(problem)}
            rows.append({"Shape": name, **row})
        bench.report(f"Shapes at {size:,g} MB", rows)
        if stages:
            bench.report(f"Seconds in each stage at {size:,g} MB, summed over sources", stages)


def _input(bench: Bench, name: str, size: float, english: Path | None) -> tuple[Corpus, list[Row]]:
    shape = SHAPES[name]
    if name == "english" and english:
        corpus = replace(bench, text=english).generate(size)
    elif name == "small-files":
        corpus = bench.generate(size, Shape(files=round(size * MB / _SMALL_FILE_BYTES)))
    elif name == "books" and size >= 2 * _LONG_BOOK_MB:
        rest = bench.generate(size - _LONG_BOOK_MB, shape)
        book = bench.generate(_LONG_BOOK_MB, Shape(_LONG_BOOK_MB * MB, sigma=0, seed=2))
        corpus = Corpus(
            rest.files + book.files, rest.documents + 1, rest.text_bytes + book.text_bytes
        )
        return corpus, ours.cleaned(rest) + ours.cleaned(book, name="long-book")
    else:
        corpus = bench.generate(size, shape)
    if name == "37-sources":
        return corpus, [ours.source([path], path.stem, clean="wave4") for path in corpus.files]
    settings = {"hplt": {"min_bin": 8}, "max_greek_badness": 60} if shape.hplt else {}
    return corpus, ours.cleaned(corpus, **settings)


def _measure(bench: Bench, name: str, corpus: Corpus, sources: list[Row]) -> tuple[Row, Row]:
    row: Row = {"Text MB": corpus.text_bytes / MB, "Documents": corpus.documents}
    if name == "ui":
        with ours.project(bench, name, sources) as made:
            start_seconds, usage = ui_run(made)
            row |= {"Removed": made.reasons().total(), **figures(usage, corpus)}
            return row | {"UI start s": start_seconds}, made.stage_seconds()
    with ours.built(bench, name, sources, _LANGUAGES.get(name, "el")) as (made, usage):
        row |= {"Removed": made.reasons().total(), **figures(usage, corpus)}
        seconds = made.stage_seconds()
        # The last one, since a scan in input order finds it last.
        table = made.release("removed" if row["Removed"] else "data")
        document = table.select("source_dataset", "source_doc_id").tail(1).collect().row(0)
        commands = {"No-op build s": ["build"], "status s": ["status"], "why s": ["why", *document]}
        for column, command in commands.items():
            try:
                row[column] = made.run(*command).seconds
            except Failed as problem:
                row[column] = str(problem)
        return row, seconds

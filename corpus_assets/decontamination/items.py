"""Reading a benchmark's items."""

from contextlib import closing

import polars as pl

from corpus_assets import formats
from corpus_assets.errors import UserError
from corpus_assets.formats.inspection import samples
from corpus_assets.formats.members import data_files
from corpus_assets.inputs import InputFile
from corpus_assets.recipe.training import Benchmark
from corpus_assets.sources import ids
from corpus_assets.sources.ids import ID
from corpus_assets.stage import Step
from corpus_assets.workers import Task

MOST_TEXT_BYTES = 1_000_000_000
"""Of all the benchmarks together. The index is built in memory."""


def require_items(benchmark: Benchmark, files: list[InputFile]) -> None:
    """A benchmark that came out empty would pass for proof that the corpus is clean."""
    for file in data_files(files, benchmark):
        with closing(samples(file, benchmark)) as batches:
            if not file.size or not any(batch.rows.count for batch in batches):
                raise UserError(
                    f"The benchmark {benchmark.name!r} has an empty file, {file.name}. "
                    "Get the file again, or take it out of the recipe."
                )
    formats.inspect(files, benchmark)


def read_items(step: Step, benchmark: Benchmark, files: list[InputFile], room: int) -> pl.DataFrame:
    """The columns benchmark, benchmark_item and text, in input order, less the ignored items."""
    frames = [pl.DataFrame(schema={ID: pl.String, "text": pl.String})]
    with step.scratch() as scratch:
        chunks = formats.split(files, benchmark, step.recipe.chunk_bytes, scratch)
        tasks = (Task(_read, (c, benchmark), c.size, progress=c.stored) for c in chunks)
        for frame in step.map(tasks, sum(file.size for file in files), doing="reading"):
            frames.append(frame)
            room -= text_bytes(frame)
            if room < 0:
                raise UserError(
                    f"With {benchmark.name!r}, the benchmarks have over {MOST_TEXT_BYTES:,} bytes "
                    "of text. Name only their test splits."
                )
    items = pl.concat(frames).with_row_index("position")
    if not items["text"].str.contains(r"\S").any():
        raise UserError(
            f"The benchmark {benchmark.name!r} is empty: no item has any text. "
            "Check its `files`, `text` and `where`, or take it out of the recipe."
        )
    as_read = items.lazy().select("position", ID)
    renames = ids.renamed(as_read, ids.repeated(as_read))
    items = items.update(renames, on="position", maintain_order="left")
    if unknown := set(benchmark.ignore).difference(items[ID]):
        raise UserError(
            f"The benchmark {benchmark.name!r} has no item {min(unknown)!r}. "
            "Take it out of `ignore`."
        )
    return items.filter(~pl.col(ID).is_in(benchmark.ignore)).select(
        benchmark=pl.repeat(benchmark.name, pl.len(), dtype=pl.String),
        benchmark_item=ID,
        text="text",
    )


def text_bytes(items: pl.DataFrame) -> int:
    return int(items["text"].str.len_bytes().cast(pl.Int64).sum())


def _read(chunk: formats.Chunk, benchmark: Benchmark) -> pl.DataFrame:
    """A record that was set aside is an item without words, and is counted as too short."""
    records = formats.read(chunk, benchmark).table
    return pl.DataFrame({ID: records["id"], "text": records["text"]})

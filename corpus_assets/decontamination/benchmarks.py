"""The stage that reads and indexes the benchmarks, once for all sources."""

import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from corpus_assets import formats
from corpus_assets.decontamination.index import build_index
from corpus_assets.decontamination.items import (
    MOST_TEXT_BYTES,
    read_items,
    require_items,
    text_bytes,
)
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.training import Benchmark, Decontaminate
from corpus_assets.stage import Check, Files, Stage, Step, Wanted
from corpus_assets.text.words import word_hashes
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.parts import Part, Slot

CAN_MATCH = Check("can_match", "Every benchmark has an item long enough to match.", blocking=False)


def rules_of(recipe: Recipe) -> Decontaminate:
    assert recipe.decontaminate is not None
    return recipe.decontaminate


def _label(benchmark: Benchmark) -> str:
    return f"benchmark {benchmark.name}"


class BenchmarkIndex(Stage):
    """The benchmarks' items, and a hash of each run of words that gives one away."""

    name = "benchmark_index"
    group = "decontamination"
    version = 2
    per_source = False

    def applies(self, recipe: Recipe, source: Source | None) -> bool:
        return recipe.decontaminate is not None

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return (CAN_MATCH,)

    def settings(self, recipe: Recipe, source: None) -> dict[str, Any]:
        rules = rules_of(recipe)
        return {
            "benchmarks": rules.benchmarks,
            "words": rules.words,
            "min_words": rules.shortest,
            "rules": formats.FORMAT_RULES,
            "Unicode version": unicodedata.unidata_version,
        }

    def wanted(self, recipe: Recipe, source: None) -> dict[str, Wanted]:
        return {_label(benchmark): Wanted(benchmark) for benchmark in rules_of(recipe).benchmarks}

    def validate(self, recipe: Recipe, source: None, files: Files) -> None:
        for benchmark in rules_of(recipe).benchmarks:
            require_items(benchmark, files[_label(benchmark)])

    def run(self, step: Step) -> Result:
        rules, frames, size = rules_of(step.recipe), [], 0
        for benchmark in rules.benchmarks:
            files = step.files[_label(benchmark)]
            frames.append(read_items(step, benchmark, files, MOST_TEXT_BYTES - size))
            size += text_bytes(frames[-1])
        items = step.write_table(pl.concat(frames))
        how = ([frame.height for frame in frames], rules.words, rules.shortest)
        slot = step.slot(".bin", items.sha256, how, unicodedata.unidata_version)
        task = Task(_write_index, (step.workspace.path(items), *how), size, slot)
        (index,) = step.map([task], size)
        counts = [
            {"name": benchmark.name, "items": frame.height, "too_short": short}
            for benchmark, frame, short in zip(
                rules.benchmarks, frames, index.facts["too_short"], strict=True
            )
        ]
        total, too_short = items.facts["rows"], sum(index.facts["too_short"])
        useless = [repr(count["name"]) for count in counts if count["items"] == count["too_short"]]
        message = f"{too_short:,} of {total:,} items have under {rules.shortest} words."
        if useless:
            message += f" Nothing of {', '.join(useless)} is looked for; check its `text`."
        return Result(
            parts={"items": [items], "index": [index]},
            summary={
                "items": total,
                "too_short": too_short,
                "benchmarks": counts,
            },
            verdicts=[CAN_MATCH.verdict(not useless, message)],
        )


def _write_index(slot: Slot, items: Path, counts: list[int], longest: int, shortest: int) -> Part:
    words = word_hashes(pq.ParquetFile(items).read(["text"], use_threads=False)["text"])
    index = build_index(words, longest, shortest)
    short = np.split(np.diff(words.offsets) < shortest, np.cumsum(counts[:-1], dtype=np.int64))
    facts = {"sizes": [*map(len, index)], "too_short": [int(flags.sum()) for flags in short]}
    return slot.write(np.concatenate(index).data, facts)

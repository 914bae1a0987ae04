"""corpus-assets, run as a user runs it."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import tomli_w

import corpus_assets
from benchmarks.bench import Bench, Row
from benchmarks.generator import Corpus
from benchmarks.measure import Command, Usage, measure

NAME = "benchmark"
DEDUP_STAGES = ("fingerprints", "duplicate_matches", "dedup_clusters")
_LONGEST_RUN_REPEATED = 300


@dataclass(frozen=True)
class Project:
    """A recipe and its data folder."""

    bench: Bench
    folder: Path

    @property
    def recipe(self) -> Path:
        return self.folder / "recipe.toml"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def command(self, name: str, *arguments: str | int) -> Command:
        program = [sys.executable, "-m", "corpus_assets"]
        return [*program, name, self.recipe, *arguments, "--data", self.data]

    def run(self, name: str, *arguments: str) -> Usage:
        log = self.bench.log(f"{self.folder.name}-{name}")
        return measure(self.command(name, *arguments), log, self.data, timeout=self.bench.timeout)

    def stage_seconds(self, field: str = "seconds") -> dict[str, float]:
        """Each stage's total over the sources, in the order in which the stages ended."""
        outputs = (self.data / NAME / "work").glob("*/*/output.json")
        seconds: dict[str, float] = {}
        for path in sorted(outputs, key=lambda path: path.stat().st_mtime_ns):
            stage = path.parent.parent.name
            seconds[stage] = seconds.get(stage, 0.0) + json.loads(path.read_bytes())[field]
        return seconds

    def dedup_seconds(self) -> float:
        seconds = self.stage_seconds()
        return sum(seconds[stage] for stage in DEDUP_STAGES)

    def release(self, table: str) -> pl.LazyFrame:
        """The release's `data` or `removed`."""
        files = sorted((self.data / NAME / "release" / table).glob("*.parquet"))
        return pl.scan_parquet(files, glob=False)

    def reasons(self) -> Counter[str]:
        counts = self.release("removed").group_by("reason").len().collect()
        return Counter(dict(counts.iter_rows()))

    def kept_ids(self) -> pl.Series:
        return self.release("data").select("source_doc_id").collect().to_series()


def source(files: Sequence[Path], name: str = "pages", **settings: Any) -> Row:
    return {"name": name, "files": [str(path) for path in files], **settings}


def cleaned(corpus: Corpus, **settings: Any) -> list[Row]:
    """A recipe's one source: the corpus's whole folder, cleaned."""
    return [source([corpus.files[0].parent], clean="wave4", **settings)]


@contextmanager
def project(
    bench: Bench, name: str, sources: Sequence[Row], language: str | None = "el"
) -> Iterator[Project]:
    """A project that has not been built yet."""
    recipe = {"name": NAME, "tokens": {"tokenizer": str(bench.tokenizer)}, "source": sources}
    _compile_kernels(bench)
    with bench.scratch(name) as folder:
        made = Project(bench, folder)
        text = tomli_w.dumps(recipe | ({"language": language} if language else {}))
        made.recipe.write_text(text, "utf-8")
        yield made


@contextmanager
def built(
    bench: Bench, name: str, sources: Sequence[Row], language: str | None = "el"
) -> Iterator[tuple[Project, Usage]]:
    """A project built in a fresh data folder. A short build that compiled is done again."""
    for may_repeat in (True, False):
        with project(bench, name, sources, language) as made:
            before = _last_compilation()
            usage = made.run("build")
            if _last_compilation() != before:
                if may_repeat and usage.seconds < _LONGEST_RUN_REPEATED:
                    continue
                print(f"Kernels were compiled during the timed run {name}.", file=sys.stderr)
            yield made, usage
            return


def stage_rows(made: Project, usage: Usage) -> list[Row]:
    seconds, in_tasks = made.stage_seconds(), made.stage_seconds("task_seconds")
    rows: list[Row] = [
        {"Stage": stage, "Seconds": seconds[stage], "Task seconds": in_tasks[stage]}
        for stage in seconds
    ]
    return [*rows, {"Stage": "outside stages", "Seconds": usage.seconds - sum(seconds.values())}]


@cache
def _compile_kernels(bench: Bench) -> None:
    with bench.scratch("demo") as folder:
        command = [sys.executable, "-m", "corpus_assets", "build", "demo", "--data", str(folder)]
        measure(command, bench.log("demo"))


def _last_compilation() -> int:
    compiled = Path(corpus_assets.__file__).parent.rglob("*.nbi")
    return max((path.stat().st_mtime_ns for path in compiled), default=0)

"""What every benchmark is given, and how it reports."""

import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from benchmarks import Skipped
from benchmarks.generator import MB, WEB, Corpus, Shape, generate
from benchmarks.measure import Usage, cores

Row = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    work: Path
    text: Path | None = None
    tokenizer_file: Path | None = None
    keep: bool = False
    timeout: float | None = None

    @property
    def tokenizer(self) -> Path:
        path = self.tokenizer_file or (self.text and self.text / "tokenizer.json")
        if not path or not path.is_file():
            raise Skipped("Tokens are counted. Name a tokenizer.json with --tokenizer.")
        return path

    def generate(self, megabytes: float, shape: Shape = WEB) -> Corpus:
        return generate(self.work, self.text, megabytes, shape)

    def log(self, name: str) -> Path:
        return self.work / "logs" / f"{name}.log"

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        """An empty folder for one run."""
        folder = self.work / "runs" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            if not self.keep:
                shutil.rmtree(folder)

    def report(self, title: str, rows: Sequence[Row], **details: Any) -> None:
        """Print a table, and add it to results.jsonl with the circumstances."""
        print(f"\n### {title}\n\n{markdown(rows)}", flush=True)
        record = {"title": title, "rows": rows, **details, **_circumstances()}
        self.work.mkdir(parents=True, exist_ok=True)
        with (self.work / "results.jsonl").open("a", encoding="utf-8") as results:
            results.write(json.dumps(record, ensure_ascii=False) + "\n")


def describe(corpus: Corpus) -> str:
    return (
        f"{corpus.text_bytes / MB:,.0f} MB of text, {corpus.documents:,} documents, "
        f"{len(corpus.files):,} files of {corpus.stored_bytes / MB:,.1f} MB in all"
    )


def figures(usage: Usage, corpus: Corpus) -> Row:
    return {
        "Seconds": usage.seconds,
        "MB/s": corpus.text_bytes / MB / usage.seconds,
        "Cores busy %": round(100 * usage.cpu_seconds / usage.seconds / cores()),
        "Memory MB": usage.memory // MB,
        "Largest process MB": usage.largest_process // MB,
        "Disk MB": usage.disk // MB,
        "Disk / input": usage.disk / corpus.stored_bytes,
    }


def markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    words = {name for row in rows for name, value in row.items() if isinstance(value, str)}
    lines = [columns, ["---" if name in words else "--:" for name in columns]]
    lines += [[_cell(row.get(name)) for name in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "NO"
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value).replace("|", r"\|")


def _circumstances() -> Row:
    commit, processor = None, platform.processor()
    if shutil.which("git"):
        command = ["git", "-C", str(Path(__file__).parent), "describe", "--always", "--dirty"]
        commit = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    if (info := Path("/proc/cpuinfo")).exists():
        processor = info.read_text().partition("model name")[2].split("\n")[0].strip("\t: ")
    return {
        "command": sys.argv[1:],
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": commit,
        "python": platform.python_version(),
        "processor": processor,
        "cores": cores(),
        "memory": psutil.virtual_memory().total,
        "load": os.getloadavg(),
    }

"""`accuracy`: what each tool keeps, judged by brute force."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from benchmarks import Skipped, brute_force
from benchmarks.bench import Bench, Row, describe
from benchmarks.generator import Corpus, numbered, stored
from benchmarks.measure import Failed, cores
from benchmarks.texts import read_texts
from benchmarks.tools import OURS, run_tool
from corpus_assets.text.mojibake import mojibake_badness


def accuracy(bench: Bench, size: float, real: Sequence[Path], tools: Sequence[str]) -> None:
    """Missed duplicates and unjustified removals."""
    for path in real:
        _judge(bench, path.name, _renumbered(bench, path), tools)
    if size:
        _judge(bench, "generated documents", bench.generate(size), tools)


def expected(corpus: Corpus) -> tuple[brute_force.Matches, set[int]]:
    """All matches, and the documents that an uncleaned source with no language should keep."""
    texts = pl.concat(map(read_texts, corpus.files))
    matching = brute_force.matches(texts.to_list())
    # The product's score is an input here: it only decides which of two duplicates stays.
    badness, lengths = mojibake_badness(texts.to_arrow()), texts.str.len_chars().to_list()
    order = sorted(range(len(texts)), key=lambda row: (badness[row], -lengths[row], row))
    return matching, brute_force.survivors(matching, order)


def _judge(bench: Bench, name: str, corpus: Corpus, tools: Sequence[str]) -> None:
    matching, right = expected(corpus)
    rows: list[Row] = [{"Tool": "brute force", "Removed": corpus.documents - len(right)}]
    for tool in tools:
        try:
            kept = set(map(int, run_tool(bench, tool, corpus, dedup_only=True).kept_ids))
        except (Failed, Skipped) as problem:
            rows.append({"Tool": tool, "Problem": str(problem)})
            continue
        score = brute_force.score(matching, kept)
        rows.append(
            {
                "Tool": tool,
                "Removed": score.removed,
                "Missed duplicates": score.missed,
                "Unjustified removals": score.unjustified,
                "Same survivors as brute force": kept == right if tool == OURS else None,
            }
        )
    bench.report(f"Accuracy on {name}: {describe(corpus)}", rows)


def _renumbered(bench: Bench, path: Path) -> Corpus:
    """A real file's texts, but for blank ones, in the form of a generated corpus."""
    texts = read_texts(path)
    frame = numbered(texts.filter(texts.str.contains(r"\S")))
    pieces = frame.iter_slices(-(-frame.height // cores()))
    files = {f"part-{number:05}": [piece] for number, piece in enumerate(pieces)}
    identity = [path, path.stat().st_size, path.stat().st_mtime_ns, cores()]
    return stored(bench.work, "real", identity, lambda: dict(files))

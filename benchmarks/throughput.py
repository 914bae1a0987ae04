"""`peers`: every tool on the same web-sized documents and cores."""

from collections.abc import Sequence

from benchmarks import Skipped
from benchmarks.bench import Bench, Row, describe, figures
from benchmarks.generator import MB
from benchmarks.measure import Failed, cores
from benchmarks.tools import OURS, Outcome, run_tool


def peers(bench: Bench, size: float, tools: Sequence[str], repeats: int) -> None:
    """Speed, memory and disk beside datatrove and text-dedup."""
    corpus = bench.generate(size)
    runs: dict[str, list[Outcome]] = {tool: [] for tool in tools}
    problems: dict[str, str] = {}
    # In turns, so that a slow spell of the machine does not fall on one tool alone.
    for tool in [tool for _ in range(repeats) for tool in tools]:
        if tool not in problems:
            try:
                runs[tool].append(run_tool(bench, tool, corpus))
            except (Failed, Skipped) as problem:
                problems[tool] = str(problem)
    medians = {
        tool: sorted(outcomes, key=lambda run: run.usage.seconds)[len(outcomes) // 2]
        for tool, outcomes in runs.items()
        if outcomes
    }
    rows: list[Row] = []
    for tool, run in medians.items():
        row = {"Tool": tool, **figures(run.usage, corpus)}
        row["Dedup MB/s"] = corpus.text_bytes / MB / run.dedup_seconds
        row["Removed"] = corpus.documents - len(run.kept_ids)
        if OURS in medians:
            row["Times our time"] = run.usage.seconds / medians[OURS].usage.seconds
            row["Times our dedup time"] = run.dedup_seconds / medians[OURS].dedup_seconds
        if repeats > 1:
            row["All runs, seconds"] = ", ".join(f"{r.usage.seconds:.1f}" for r in runs[tool])
        rows.append(row)
    rows += [{"Tool": tool, "Problem": problem} for tool, problem in problems.items()]
    versions = {tool: run.versions for tool, run in medians.items()}
    bench.report(f"Peers on {cores()} cores: {describe(corpus)}", rows, versions=versions)
    stages = [{"Tool": tool, **row} for tool, run in medians.items() for row in run.stages]
    if stages:
        bench.report("Stages", stages)

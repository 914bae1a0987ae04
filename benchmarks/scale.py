"""`scale` and `growth`: very many documents, and ten times the text."""

import shutil
import sys

from benchmarks import Skipped, ours
from benchmarks.bench import Bench, Row, describe, figures
from benchmarks.generator import MB
from benchmarks.measure import disk_used
from benchmarks.shapes import TWEETS

# Measured on a small run and rounded up: the compressed input and the workspace at its peak.
_DISK_BYTES_A_SHORT_DOCUMENT = 600
_DISK_BYTES_A_WEB_BYTE = 1.3
_GROWTH = 10


def scale(bench: Bench, documents: int) -> None:
    """`build` on millions of short documents."""
    free = _free_disk(bench)
    count = min(documents, free // _DISK_BYTES_A_SHORT_DOCUMENT)
    note = ""
    if count < documents:
        note = f" ({documents:,} would not fit in the {free / 1e9:,.1f} GB of free disk)"
        print(f"Running {count:,} documents{note}", file=sys.stderr)
    corpus = bench.generate(count * TWEETS.mean_bytes / MB, TWEETS)
    with ours.built(bench, "scale", ours.cleaned(corpus)) as (made, usage):
        row = {"Documents": corpus.documents, **made.reasons(), **figures(usage, corpus)}
        bench.report(f"Scale: {describe(corpus)}{note}", [row])
        bench.report("Stages", ours.stage_rows(made, usage))


def growth(bench: Bench, size: float) -> None:
    """`build` on web-sized documents, and on ten times as many."""
    needed, free = (_GROWTH + 1) * size * MB * _DISK_BYTES_A_WEB_BYTE, _free_disk(bench)
    if needed > free:
        raise Skipped(
            f"It needs {needed / 1e9:,.1f} GB of disk and {free / 1e9:,.1f} GB are free, with "
            f"{disk_used(bench.work / 'inputs') / 1e9:,.1f} GB in generated inputs. Lower --size."
        )
    rows: list[Row] = []
    stages: list[Row] = []
    for corpus in (bench.generate(size), bench.generate(_GROWTH * size)):
        with ours.built(bench, "growth", ours.cleaned(corpus)) as (made, usage):
            label = {"Text MB": corpus.text_bytes / MB}
            rows.append(label | figures(usage, corpus))
            rows[-1]["Times the first"] = usage.seconds / rows[0]["Seconds"]
            stages.append(label | made.stage_seconds())
    bench.report("Growth", rows)
    bench.report("Seconds in each stage", stages)


def _free_disk(bench: Bench) -> int:
    bench.work.mkdir(parents=True, exist_ok=True)
    return shutil.disk_usage(bench.work).free

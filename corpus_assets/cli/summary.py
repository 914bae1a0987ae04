"""What `build` prints at its end."""

from datetime import timedelta

from rich.filesize import decimal

from corpus_assets.cli.terminal import console, table
from corpus_assets.pipeline import Plan
from corpus_assets.pipeline.estimate import estimate_full_run
from corpus_assets.release.figures import Figures, Tally

_KINDS = {
    "Filtered": ("empty", "bad_record", "excluded", "machine_translated", "greek_badness"),
    "Duplicates": ("exact", "normalized", "near"),
    "Contaminated": ("contaminated",),
    "Quality": ("quality",),
}


def print_release(plan: Plan, seconds: float | None) -> None:
    """`seconds` is None if there was nothing to do."""
    workspace, out = plan.workspace, console()
    figures = Figures(plan.recipe, workspace)

    def removed(tally: Tally, kind: str) -> int:
        return sum(tally.removed[reason] for reason in _KINDS[kind])

    kinds = [kind for kind in _KINDS if removed(figures.total, kind)]
    by_source = table("Source", "Read", *kinds, "Released", "Tokens")
    for tally in (*figures.sources, figures.total):
        counts = (tally.read, *(removed(tally, k) for k in kinds), tally.released, tally.tokens)
        last = tally is figures.sources[-1]
        by_source.add_row(tally.name, *(f"{count:,}" for count in counts), end_section=last)
    out.print(by_source, "")

    outputs = {node: output for node in plan.nodes if (output := workspace.output(node))}
    warnings = [(node, verdict) for node, output in outputs.items() for verdict in output.warnings]
    for node, verdict in warnings:
        out.print(f"Warning from {verdict.check} on {node}: {verdict.message}", soft_wrap=True)
    total = sum(len(output.verdicts) for output in outputs.values())
    checks = f"{total - len(warnings):,} of {total:,}" if warnings else f"All {total:,}"
    outcome = "Already up to date" if seconds is None else f"Built in {seconds:,.1f} s"
    out.print(f"{outcome}: {decimal(figures.total.text_bytes)} of text. {checks} checks passed.")
    out.print(
        f"{'Trial release' if plan.limit else 'Release'}: {workspace.release}", soft_wrap=True
    )
    out.print(f"Report: {workspace.report}", soft_wrap=True)
    if plan.recipe.export:
        out.print(f"Token files: {workspace.root / 'export'}", soft_wrap=True)


def print_estimate(plan: Plan, workers: int | None) -> None:
    estimate = estimate_full_run(plan, workers)
    duration = timedelta(seconds=round(estimate.seconds))
    console().print(
        f"Scaled up from this trial, the full run reads about {estimate.documents:,} documents, "
        f"takes about {duration} on {estimate.workers} workers, downloads aside, and needs "
        f"{decimal(estimate.disk)} of disk beside its {decimal(estimate.input_bytes)} of input.",
        soft_wrap=True,
    )

"""The stage that puts the release together and switches to it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import polars as pl

from corpus_assets import __version__
from corpus_assets.recipe import Recipe
from corpus_assets.release.card import render_card
from corpus_assets.release.figures import Figures, Tally
from corpus_assets.release.manifest import published_settings, render_manifest
from corpus_assets.release.removed import removed_files
from corpus_assets.release.shards import shard_name
from corpus_assets.report.page import render_report
from corpus_assets.sources.documents import REMOVING_STAGES
from corpus_assets.stage import Check, Stage, Step
from corpus_assets.tokenizer import tokenizer_among
from corpus_assets.workspace.files import link, replacing
from corpus_assets.workspace.outputs import Output, Result, Verdict
from corpus_assets.workspace.parts import Part, describe
from corpus_assets.workspace.store import Workspace

NOT_EMPTY = Check("not_empty", "The release has at least one document.")
REMOVALS_RECORDED = Check("removals_recorded", "Every document that is left out has its row.")


class Release(Stage):
    """The Hugging Face dataset: documents, a reason for each one removed, token counts, the card
    and the manifest. It is made only if every output before it is complete, current and passed
    its checks, and it appears whole or not at all."""

    name = "release"
    group = "release"
    per_source = False

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        corpus_wide = ("duplicate_matches", "quality_thresholds")
        by_source = ("source", "hplt_filtered", "quality_scores", "anonymized_release")
        return (*corpus_wide, *by_source, *REMOVING_STAGES, "token_counts")

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return NOT_EMPTY, REMOVALS_RECORDED

    def settings(self, recipe: Recipe, source: None) -> dict[str, Any]:
        # As text, since the manifest keeps the order of their keys.
        return {"of the recipe": json.dumps(published_settings(recipe)), "version": __version__}

    def damage(self, workspace: Workspace, output: Output) -> str | None:
        own = {workspace.path(part) for part in output.all_parts()}
        for path in workspace.release.rglob("*") if "release" in output.parts else ():
            if path not in own and not path.is_dir() and not path.name.startswith("."):
                return f"{path.relative_to(workspace.root)} was added"
        return workspace.damage(output)

    def run(self, step: Step) -> Result:
        workspace, figures = step.workspace, Figures(step.recipe, step.workspace)
        total, removed = figures.total, removed_files(step)
        recorded, left_out = (
            sum(p.facts["rows"] for p in removed.values()),
            total.read - total.released,
        )
        result = Result(
            parts={"removed": list(removed.values())},
            summary={
                "documents_in": total.read,
                "documents_out": total.released,
                "removed": dict(total.removed),
                "tokens": total.tokens,
                "sources": len(figures.sources),
            },
            verdicts=[
                _judge_size(total, trial=step.limit is not None),
                REMOVALS_RECORDED.verdict(
                    recorded == left_out, f"{recorded:,} rows for {left_out:,} documents."
                ),
            ],
        )
        if result.failures:
            return result

        table = _token_table(figures)
        files = _shards(step) | {f"removed/{name}": part for name, part in removed.items()}
        files["token_counts.parquet"] = step.write_table(table)
        counted = step.output("token_counts", step.recipe.sources[0])
        tokenizer = tokenizer_among(counted.pins["tokenizer"])
        files["README.md"] = _write_text(step, render_card(step.recipe, figures, tokenizer))
        files["manifest.json"] = _write_text(step, render_manifest(step, files, result.verdicts))
        report = render_report(step, figures, result.verdicts).encode()

        def fill(folder: Path) -> None:
            for name, part in files.items():
                link(workspace.path(part), folder / name)

        with replacing(workspace.report) as temporary:
            temporary.write_bytes(report)
            workspace.switch("release", fill)
        checksum = hashlib.sha256(report).hexdigest()
        result.parts["report"] = [describe(workspace.root, workspace.report, checksum, {})]
        result.parts["release"] = [
            describe(workspace.root, workspace.release / name, part.sha256, {})
            for name, part in files.items()
        ]
        result.preview = table.to_dicts()
        return result


def _judge_size(total: Tally, *, trial: bool) -> Verdict:
    """A trial only warns: a few documents may well have none in the top bucket."""
    message = f"{total.released:,} of {total.read:,} remain."
    if not total.released:
        reasons = ", ".join(f"{total.removed[reason]:,} as {reason}" for reason in total.reasons)
        advice = "Try a larger --limit." if trial else "`corpus-assets why` explains each."
        message += f" Removed: {reasons}. {advice}"
    return Verdict(NOT_EMPTY.name, total.released > 0, not trial, message)


def _shards(step: Step) -> dict[str, Part]:
    return {
        f"data/{shard_name(source.slug, number)}": part
        for source in step.recipe.sources
        for number, part in enumerate(step.output("anonymized_release", source).parts["shards"])
        if part.facts["rows"]
    }


def _token_table(figures: Figures) -> pl.DataFrame:
    rows = [(t.name, t.source.category, t.released, t.tokens) for t in figures.sources]
    return pl.DataFrame(rows, ["source_dataset", "category", "documents", "tokens"], orient="row")


def _write_text(step: Step, text: str) -> Part:
    content = text.encode()
    return step.slot(".txt", hashlib.sha256(content).hexdigest()).write(content, {})

"""The page. It has no time or path in it, so the same inputs give the same bytes anywhere."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from rich.filesize import decimal

from corpus_assets import __version__
from corpus_assets.decontamination.figures import benchmark_figures
from corpus_assets.explain.showing import MEANINGS, counted, printable, similarity
from corpus_assets.release.figures import Figures
from corpus_assets.report import charts
from corpus_assets.report.duplicates import duplicates
from corpus_assets.report.examples import Example, Examples
from corpus_assets.report.quality import score_figures
from corpus_assets.report.survey import (
    GREEK,
    LENGTH,
    MOJIBAKE,
    Side,
    badness_limits,
    bar_edges,
    survey,
)
from corpus_assets.stage import Step
from corpus_assets.text.masking import mask_text
from corpus_assets.workspace.outputs import Verdict


def render_report(step: Step, figures: Figures, own_verdicts: list[Verdict]) -> str:
    """`step` is the release's."""
    recipe, examples, found = step.recipe, Examples(step), survey(step)
    edges, limits = bar_edges(recipe), badness_limits(recipe)
    outputs = {node: step.workspace.output(node) for node in step.upstream}
    verdicts = [(node, v) for node, output in outputs.items() if output for v in output.verdicts]
    verdicts += [(step.node, verdict) for verdict in own_verdicts]

    def badness_examples(kept: bool) -> list[Example]:
        return [examples.worst_of(candidate) for candidate in found.nearest[Side(None, kept)]]

    return _template().render(
        recipe=recipe,
        trial=step.limit,
        version=__version__,
        figures=figures,
        total=figures.total,
        meanings=MEANINGS,
        checks=len(verdicts),
        warnings=[(node, verdict) for node, verdict in verdicts if not verdict.passed],
        duplicates=duplicates(step, figures, examples),
        limits=limits,
        greek=charts.by_fate(edges[GREEK], found.counts[GREEK], limits),
        mojibake=charts.by_fate(edges[MOJIBAKE], found.counts[MOJIBAKE]),
        length=charts.by_fate(edges[LENGTH], found.counts[LENGTH]),
        within_limit=badness_examples(kept=True),
        past_limit=badness_examples(kept=False),
        benchmarks=benchmark_figures(figures, recipe),
        scores=score_figures(recipe, figures, found, examples),
    )


def _shown(value: Any) -> Any:
    """Every value passes here before it is escaped, so a recipe's own words are masked too."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.4g}"
    return printable(re.sub(r"\s+", " ", mask_text(str(value))))


def _share(part: float, whole: float = 1) -> str:
    """Only nothing is 0%, and only everything is 100%."""
    if part in (0, whole):
        return "100%" if part else "0%"
    shown = f"{part / whole:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(shown, shown)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=jinja2.pass_context(lambda _, value: _shown(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "share": _share,
        "compact": charts.compact,
        "counted": counted,
        "size": decimal,
        "similarity": similarity,
    }
    return environment.get_template("report.html.j2")

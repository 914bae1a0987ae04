"""The dataset card."""

import re
from pathlib import Path
from typing import Any

import jinja2

from corpus_assets import __version__
from corpus_assets.decontamination.figures import benchmark_figures
from corpus_assets.recipe import Recipe
from corpus_assets.release.figures import Figures
from corpus_assets.text.masking import mask_text
from corpus_assets.workspace.outputs import Pin

# The Hub refuses a card whose licence is not on its list; these are the ones that corpora have.
_HUB_LICENSE = re.compile(
    r"cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|cc-by(-nc)?(-sa)?-3\.0|mit|apache-2\.0|odc-by|odbl|pddl"
)


class _Markdown(str):
    """Text that is already safe."""


def _escape(value: Any) -> str:
    """Every value in the card passes here, so that a name can't become markup or end a cell."""
    if isinstance(value, _Markdown):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:g}"
    text = " ".join(mask_text(str(value)).split())
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|$~#]|^[-+]", r"\\\g<0>", text)


def _code(value: Any) -> str:
    text = " ".join(str(value).split())
    if re.search(r"[`|<>\\]", text):
        return _Markdown(_escape(text))
    return _Markdown(f"`{text}`")


def _front_matter(recipe: Recipe, figures: Figures) -> str:
    from huggingface_hub.repocard_data import DatasetCardData

    licenses = {(source.license or "").lower() for source in recipe.sources}
    shared = licenses.pop() if len(licenses) == 1 else ""
    language = re.match(r"[a-z]{2,3}\b", recipe.language or "")
    configs = [{"config_name": "default", "data_files": "data/*.parquet"}]
    if figures.total.removed:
        configs.append({"config_name": "removed", "data_files": "removed/*.parquet"})
    data = DatasetCardData(
        pretty_name=" ".join(mask_text(recipe.title or recipe.name).split()),
        license=shared if _HUB_LICENSE.fullmatch(shared) else "other",
        language=[language[0]] if language else None,
        task_categories=["text-generation"],
        configs=configs,
    )
    return _Markdown(data.to_yaml())


def render_card(recipe: Recipe, figures: Figures, tokenizer: Pin) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        finalize=_escape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["code"] = _code
    return environment.get_template("card.md.j2").render(
        front_matter=_front_matter(recipe, figures),
        recipe=recipe,
        figures=figures,
        total=figures.total,
        benchmarks=benchmark_figures(figures, recipe),
        tokenizer=tokenizer,
        version=__version__,
    )

"""A recipe's classifiers as files. Nothing here needs PyTorch."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from corpus_assets.errors import UserError
from corpus_assets.inputs import InputFile
from corpus_assets.inputs.address import REPOSITORY_ID
from corpus_assets.quality.base import quality_of
from corpus_assets.recipe import Recipe
from corpus_assets.recipe.location import Location
from corpus_assets.recipe.quality import Device, Precision, Score
from corpus_assets.stage import Files, Wanted
from corpus_assets.workspace.files import digest

_SCORING_VERSION = 2
"""Raise it with any change that alters a model's scores: it sets the stored ones aside."""

_VOCABULARY = r"tokenizer\.json|vocab\.(txt|json)|(sentencepiece\.bpe|spm|spiece|tokenizer)\.model"
_TOKENIZER = rf"{_VOCABULARY}|(tokenizer_config|special_tokens_map|added_tokens)\.json|merges\.txt"
_WEIGHTS = r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"
_REQUIRED = {
    r"config\.json": "config.json",
    _WEIGHTS: "model.safetensors (pickled weights are not loaded, since they can run code)",
    _VOCABULARY: "tokenizer",
}
_HUB_ID = re.compile(rf"(?:hf://)?(?P<id>{REPOSITORY_ID})(?:@(?P<revision>[^/]+))?/?")


@dataclass(frozen=True)
class Model:
    """The classifier behind one score."""

    name: str
    folder: Path
    label: str | None
    key: str
    """Of all that decides its scores, and not of its name or its place."""
    tokenizer_key: str
    origin: str | None
    """A Hub id and commit."""


@dataclass(frozen=True)
class Scoring:
    """A recipe's classifiers, and how they are run."""

    models: tuple[Model, ...]
    device: Device
    precision: Precision

    @classmethod
    def of(cls, recipe: Recipe, files: Files) -> "Scoring":
        quality = quality_of(recipe)
        models = tuple(_model(s, files[_label(s)]) for s in quality.scores if s.model)
        return cls(models, quality.device, quality.precision)


def wanted_models(recipe: Recipe) -> dict[str, Wanted]:
    return {
        _label(score): Wanted(Location(files=(f"{_place(recipe, score)}/*.*",)), _is_needed)
        for score in quality_of(recipe).scores
        if score.model
    }


def _label(score: Score) -> str:
    return f"model of {score.name}"


def _place(recipe: Recipe, score: Score) -> str:
    """`owner/name` is on the Hub unless the recipe has such a folder beside it."""
    assert score.model
    on_hub = _HUB_ID.fullmatch(score.model)
    if not on_hub or (not score.revision and (recipe.folder / score.model).is_dir()):
        if score.revision:
            raise UserError(f"{score.name} has a `revision`, so its `model` must be a Hub id.")
        return score.model.rstrip("/")
    if score.revision and on_hub["revision"]:
        raise UserError(f"{score.name} has a revision twice; remove the one after the @.")
    revision = on_hub["revision"] or quote(score.revision or "main", safe="")
    return f"hf://{on_hub['id']}@{revision}"


def _is_needed(name: str) -> bool:
    return bool(re.fullmatch(rf"config\.json|{_WEIGHTS}|{_TOKENIZER}", PurePosixPath(name).name))


def _model(score: Score, files: list[InputFile]) -> Model:
    depth = min((file.name.count("/") for file in files), default=0)
    own = {PurePosixPath(f.name).name: f for f in files if f.name.count("/") == depth}
    for pattern, what in _REQUIRED.items():
        if not any(re.fullmatch(pattern, name) for name in own):
            raise UserError(
                f"The {_label(score)}, {score.model}, has no {what}. "
                "Save the model and its tokenizer there with save_pretrained."
            )
    hashes = {name: file.sha256 for name, file in own.items()}
    config = own["config.json"]
    return Model(
        score.name,
        config.path.parent,
        score.label,
        digest(_SCORING_VERSION, hashes, score.label),
        digest({name: sha for name, sha in hashes.items() if re.fullmatch(_TOKENIZER, name)}),
        config.origin and config.origin.removeprefix("hf://").removesuffix("/config.json"),
    )

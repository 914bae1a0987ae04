"""manifest.json: what a release was made from, and what it holds."""

import json
from typing import Any

import msgspec

from corpus_assets import __version__
from corpus_assets.recipe import Recipe
from corpus_assets.stage import Step
from corpus_assets.text.masking import mask_text
from corpus_assets.workspace.outputs import Verdict
from corpus_assets.workspace.parts import Part

FORMAT_VERSION = 1

# Places can hold a home folder or a signed address. The pinned inputs say what was there.
_PLACES = {"files", "checksums", "exclude", "tokenizer", "model", "download_from"}
_USERS_OWN_KEYS = {"where", "columns"}


def published_settings(recipe: Recipe) -> Any:
    def scrubbed(value: Any, keys_are_settings: bool = True) -> Any:
        if isinstance(value, dict):
            return {
                key: scrubbed(inner, key not in _USERS_OWN_KEYS)
                for key, inner in value.items()
                if not (keys_are_settings and key in _PLACES)
            }
        if isinstance(value, list):
            return [scrubbed(inner) for inner in value]
        return mask_text(value) if isinstance(value, str) else value

    settings = recipe.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"export"})
    settings["dedup"]["bands"], settings["dedup"]["rows"] = recipe.dedup.banding
    return scrubbed(settings)


def render_manifest(step: Step, files: dict[str, Part], own_verdicts: list[Verdict]) -> str:
    """It has no time or path in it, so the same inputs give the same bytes anywhere."""
    inputs: dict[str, Any] = {}
    checks: dict[str, list[Verdict]] = {}
    for node in step.upstream:
        output = step.workspace.output(node)
        assert output is not None
        for label, pins in output.pins.items():
            if node.stage == "source":
                inputs[str(node)] = pins
            else:
                inputs[f"{label} of {node.source}" if node.stage == "documents" else label] = pins
        if output.verdicts:
            checks[str(node)] = output.verdicts
    manifest = {
        "format_version": FORMAT_VERSION,
        "built_with": f"corpus-assets {__version__}",
        "trial_limit": step.limit,
        "settings": published_settings(step.recipe),
        "inputs": inputs,
        "checks": checks | {"release": own_verdicts},
        "files": {name: {"sha256": p.sha256, "size": p.size} for name, p in sorted(files.items())},
    }
    return json.dumps(msgspec.to_builtins(manifest), ensure_ascii=False, indent=1) + "\n"

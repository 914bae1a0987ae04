"""Which sources may stand in a public release."""

import re

from corpus_assets.recipe import Recipe, Source

# A release is cleaned and masked, so it is a derivative. Whatever is not listed counts as unknown.
ALLOW_DERIVATIVES = (
    r"cc0|cc-pdm|cc-pddc|public-domain|pddl|unlicense",
    r"cc-by(-nc)?(-sa)?",
    r"odc-by|odbl|cdla-(permissive|sharing)|c-uda|etalab|ogl(-uk)?",
    r"mit|isc|apache|bsd(-[234]-clause)?|mpl|eupl|gfdl|[al]?gpl",
)
_VERSION = r"(-v?\d+(\.\d+)*)?(-only|-or-later)?"


def objection(source: Source) -> str | None:
    """Why the source may not be made public, if there is a reason."""
    name = re.sub(r"[\s_]+", "-", (source.license or "").strip().lower())
    if source.cleared or any(
        re.fullmatch(f"({kind}){_VERSION}", name) for kind in ALLOW_DERIVATIVES
    ):
        return None
    return "no derivatives" if "nd" in name.split("-") else "unknown licence"


def objections(recipe: Recipe) -> list[str]:
    """Each source that may not be made public, with the reason."""
    return [f"{source.name} ({why})" for source in recipe.sources if (why := objection(source))]

"""`corpus-assets recipe`."""

import re
from typing import Annotated

import typer

from corpus_assets.errors import UserError


def recipe(name: Annotated[str, typer.Argument(help="demo, glossapi-v2 or lapa-hq.")]) -> None:
    """Print a built-in recipe, to copy and edit."""
    from corpus_assets.recipe.loading import built_in_recipes

    built_in = built_in_recipes()
    if name not in built_in:
        raise UserError(f"There is no built-in recipe {name!r}. There are: {', '.join(built_in)}.")
    path = built_in[name]
    # Files that come with a recipe must be found from wherever the copy is saved.
    own_folder = path.with_suffix("").as_posix()
    print(re.sub(f'"{name}/', lambda _: f'"{own_folder}/', path.read_text("utf-8")), end="")

"""The `init` command."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files or folders of documents.")
    ],
    encoding: Annotated[
        str, typer.Option(help="The encoding of the files that aren't Parquet.")
    ] = "utf-8",
) -> None:
    """Look at files and print a recipe for them: corpus-assets init texts > recipe.toml"""
    from corpus_assets.formats.drafting import draft_recipe

    # TOML is UTF-8, whatever the terminal's encoding is.
    typer.echo(draft_recipe(paths, encoding).encode(), nl=False)

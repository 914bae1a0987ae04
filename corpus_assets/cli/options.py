"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

RecipeArgument = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE", help="A TOML file, or a built-in name: demo, glossapi-v2, lapa-hq."
    ),
]
DataOption = Annotated[
    Path, typer.Option("--data", metavar="DIR", help="The folder for workspaces and releases.")
]
DEFAULT_DATA = Path("data")

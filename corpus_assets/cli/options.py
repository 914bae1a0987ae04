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
WorkersOption = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        envvar="CORPUS_ASSETS_WORKERS",
        help="Worker processes; by default, one a core.",
    ),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        envvar="CORPUS_ASSETS_SCHEDULER",
        help="A Dask scheduler whose workers share this file system.",
    ),
]

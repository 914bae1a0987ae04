"""`corpus-assets ui`."""

import os
import socket
import sys
from typing import Annotated

import typer

from corpus_assets.cli.options import (
    DEFAULT_DATA,
    DataOption,
    RecipeArgument,
    SchedulerOption,
    WorkersOption,
)
from corpus_assets.errors import UserError

LOOPBACK = "127.0.0.1"


def ui(
    recipe: RecipeArgument = "demo",
    data: DataOption = DEFAULT_DATA,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535)] = 3000,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Open the asset graph in the Dagster UI, on this machine only."""
    from corpus_assets.assets.instance import SETTINGS, dagster_home, open_instance
    from corpus_assets.pipeline.run import disk_errors
    from corpus_assets.recipe.loading import load_recipe, recipe_path

    name = load_recipe(recipe).name
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise UserError(
            f"Port {port} can't be used ({error.strerror}). Pass another --port."
        ) from None
    with disk_errors(data):
        open_instance(data).dispose()
    settings = {
        "DAGSTER_HOME": dagster_home(data),
        "CORPUS_ASSETS_RECIPE": recipe_path(recipe),
        "CORPUS_ASSETS_DATA": data.expanduser().absolute(),
        "CORPUS_ASSETS_WORKERS": workers,
        "CORPUS_ASSETS_SCHEDULER": scheduler,
        "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
    }
    os.environ.update({key: str(value) for key, value in settings.items() if value})
    print(f"The UI for {name} will be at http://{LOOPBACK}:{port}. Ctrl-C stops it.", flush=True)
    command = [sys.executable, "-m", "dagster", "dev", "--host", LOOPBACK, "--port", str(port)]
    workspace = str(SETTINGS.with_name("workspace.yaml"))
    os.execv(sys.executable, [*command, "--workspace", workspace, "--log-level", "warning"])

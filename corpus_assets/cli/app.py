"""The commands. Each imports what is slow to load only when it runs."""

import sys
from typing import Annotated

import typer

from corpus_assets import __version__
from corpus_assets.cli.audit import audit
from corpus_assets.cli.build import build
from corpus_assets.cli.init import init
from corpus_assets.cli.publish import publish
from corpus_assets.cli.recipe import recipe
from corpus_assets.cli.status import status
from corpus_assets.cli.ui import ui
from corpus_assets.cli.why import why
from corpus_assets.errors import UserError

# A traceback's local variables could hold documents or a token.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (build, ui, status, why, init, recipe, audit, publish):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"corpus-assets {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Build a filtered, deduplicated, anonymized, token-counted pretraining corpus."""


def run() -> None:
    try:
        app(prog_name="corpus-assets")
    except UserError as error:
        sys.exit(f"Error: {error}")

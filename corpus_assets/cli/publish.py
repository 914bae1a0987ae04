"""The `publish` command."""

from typing import Annotated

import typer

from corpus_assets.cli.options import DEFAULT_DATA, DataOption, RecipeArgument


def publish(
    recipe: RecipeArgument,
    repository: Annotated[
        str,
        typer.Argument(metavar="OWNER/REPO", help="A dataset repository; a new one is private."),
    ],
    data: DataOption = DEFAULT_DATA,
) -> None:
    """Upload the current release to the Hugging Face Hub, and verify it there."""
    from corpus_assets.cli.terminal import terminal_progress
    from corpus_assets.hub import publish as hub
    from corpus_assets.hub.licenses import objections
    from corpus_assets.pipeline import current_release
    from corpus_assets.recipe import load_recipe

    settings = load_recipe(recipe)
    with current_release(settings, data) as folder, terminal_progress() as progress:
        done = hub.publish(settings, folder, repository, progress)
    print(f"Published {done.url} ({'private' if done.private else 'public'}) at {done.commit}.")
    print(f"Files: {done.uploaded:,} uploaded, {done.deleted:,} deleted, {done.files:,} verified.")
    if blocked := objections(settings):
        print(f"Keep it private until these sources are cleared: {', '.join(blocked)}.")

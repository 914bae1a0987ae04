"""`corpus-assets build`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpus_assets.cli.options import (
    DEFAULT_DATA,
    DataOption,
    RecipeArgument,
    SchedulerOption,
    WorkersOption,
)

if TYPE_CHECKING:
    from corpus_assets.pipeline import RunOptions
    from corpus_assets.recipe import Recipe
    from corpus_assets.workers import Workers


def build(
    recipe: RecipeArgument = "demo",
    data: DataOption = DEFAULT_DATA,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Read just this source, afresh, and update what depends on it."
        ),
    ] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="A trial on each source's first N documents, apart from the real release.",
        ),
    ] = None,
) -> None:
    """Build the release, skipping what is current."""
    started = time.monotonic()
    from corpus_assets.head_start import load_kernels, unread_bytes
    from corpus_assets.recipe import load_recipe
    from corpus_assets.workers import Workers

    loaded = load_recipe(recipe)
    afresh = tuple(loaded.source(name).slug for name in source or ())
    with Workers(workers, scheduler, timing=bool(limit)) as starting:
        starting.warm_up(unread_bytes(loaded, data), load_kernels)
        from corpus_assets.cli.summary import print_estimate, print_release
        from corpus_assets.pipeline import Plan, RunOptions
        from corpus_assets.pipeline.run import disk_errors

        plan = Plan(loaded, data, limit=limit)
        with disk_errors(data):
            nothing_to_do = not afresh and plan.is_current()
            if not nothing_to_do:
                _update(loaded, data, RunOptions(workers, scheduler, limit, afresh), starting)
                plan = Plan(loaded, data, limit=limit)
    print_release(plan, None if nothing_to_do else time.monotonic() - started)
    if limit:
        print_estimate(plan, workers)


def _update(recipe: "Recipe", data: Path, options: "RunOptions", workers: "Workers") -> None:
    """Through Dagster, unless it is a trial."""
    from corpus_assets.cli.terminal import terminal_progress
    from corpus_assets.pipeline import Run

    with terminal_progress() as progress:
        if options.limit:
            for _ in Run(recipe, data, progress, options, workers).update():
                pass
        else:
            from corpus_assets.assets.instance import run_update
            from corpus_assets.assets.running import Project

            run_update(Project(recipe, data, options, progress, workers))

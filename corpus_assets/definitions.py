"""The Dagster code location. Environment variables pick the recipe and how it runs."""

import os
from pathlib import Path

import dagster as dg

from corpus_assets.assets.graph import build_assets
from corpus_assets.assets.running import Project
from corpus_assets.assets.update import update_release_job
from corpus_assets.pipeline import RunOptions
from corpus_assets.recipe import load_recipe


def definitions_of(project: Project) -> dg.Definitions:
    return dg.Definitions(
        assets=build_assets(project),
        jobs=[update_release_job(project)],
        # Work is spread by chunk inside each step; a process for each step would only add seconds.
        executor=dg.in_process_executor,
    )


@dg.definitions
def defs() -> dg.Definitions:
    workers = os.environ.get("CORPUS_ASSETS_WORKERS")
    return definitions_of(
        Project(
            load_recipe(os.environ.get("CORPUS_ASSETS_RECIPE", "demo")),
            Path(os.environ.get("CORPUS_ASSETS_DATA", "data")),
            RunOptions(
                int(workers) if workers else None, os.environ.get("CORPUS_ASSETS_SCHEDULER")
            ),
        )
    )

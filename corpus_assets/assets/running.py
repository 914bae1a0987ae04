"""What every Dagster step that runs stages has in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import dagster as dg

from corpus_assets.errors import UserError
from corpus_assets.pipeline import Run, RunOptions
from corpus_assets.progress import LoggedProgress, Progress, SharedProgress
from corpus_assets.recipe import Recipe
from corpus_assets.workers import Workers


@dataclass
class Project:
    """A recipe, its data folder, and how its runs are made."""

    recipe: Recipe
    data: Path
    options: RunOptions = field(default_factory=RunOptions)
    watcher: Progress = field(default_factory=Progress)
    """Follows along beside the run's log."""
    workers: Workers | None = None
    """Already starting, for the one run that a command makes."""

    @contextmanager
    def run(self, log: dg.DagsterLogManager, afresh: tuple[str, ...] = ()) -> Iterator[Run]:
        progress = SharedProgress(LoggedProgress(log.info), self.watcher)
        try:
            options = replace(self.options, afresh=(*self.options.afresh, *afresh))
            yield Run(self.recipe, self.data, progress, options, self.workers)
        except UserError as error:
            raise Refusal(error) from None


class Refusal(dg.Failure):
    """A user's error, which the UI shows as the step's description."""

    def __init__(self, error: UserError) -> None:
        super().__init__(str(error), allow_retries=False)
        self.error = error

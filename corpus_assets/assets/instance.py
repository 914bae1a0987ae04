"""The Dagster instance in a data folder, which `build` and `ui` share."""

import os
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import filelock

from corpus_assets.assets.history import databases_held_open
from corpus_assets.assets.running import Project, Refusal
from corpus_assets.assets.update import update_release_job
from corpus_assets.errors import UserError
from corpus_assets.workspace.files import replacing

SETTINGS = Path(__file__).with_name("instance.yaml")
LOCATION = "corpus_assets"
_PROCESS_TAG = ".corpus-assets/process"


def dagster_home(data: Path) -> Path:
    home = data.expanduser().absolute() / ".dagster"
    with replacing(home / "dagster.yaml") as temporary:
        temporary.write_bytes(SETTINGS.read_bytes())
    return home


def open_instance(data: Path) -> dg.DagsterInstance:
    home = dagster_home(data)
    # Two processes that create the databases at once trip over each other's tables.
    with filelock.FileLock(home / ".lock"):
        instance = dg.DagsterInstance.from_config(str(home))
        _fail_killed_builds(instance)
    return instance


def _fail_killed_builds(instance: dg.DagsterInstance) -> None:
    """A killed `build` can't say so itself, and would show as running for ever."""
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        host, _, process = run.tags.get(_PROCESS_TAG, "").rpartition(":")
        if host == socket.gethostname():
            try:
                os.kill(int(process), 0)
            except (ProcessLookupError, PermissionError):
                instance.report_run_failed(run, "The build's process was killed.")


@contextmanager
def _history_errors(data: Path) -> Iterator[None]:
    """SQLite reports a full disk in its own way, and Dagster may wrap that in turn."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, sqlite3.OperationalError):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            raise
        raise UserError(
            f"Dagster's history in {data} can't be written ({cause}). If there is no room left, "
            "free some and build again: the last release is whole and finished chunks are kept."
        ) from None


def run_update(project: Project) -> None:
    """Run `update_release` in this process, where the UI will show it."""
    with (
        _history_errors(project.data),
        databases_held_open(project.data),
        open_instance(project.data) as instance,
    ):
        try:
            update_release_job(project).execute_in_process(
                instance=instance,
                run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
                tags={
                    _PROCESS_TAG: f"{socket.gethostname()}:{os.getpid()}",
                    ".dagster/repository": f"__repository__@{LOCATION}",
                },
            )
        except Refusal as refusal:
            raise refusal.error from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None

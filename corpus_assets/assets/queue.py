"""The run queue that dagster.yaml names."""

from typing import Any

import dagster as dg

_SECONDS_BETWEEN_WAVES = 2


class PromptQueue(dg.QueuedRunCoordinator):
    """Dagster's own queue, with a backfill that goes on as soon as a wave of runs is done.

    The daemon looks at backfills every 30 seconds, which makes even the demo take five minutes.
    It has no setting for that, and this class is the one piece of ours that it loads.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        from dagster._daemon import controller

        controller.DEFAULT_DAEMON_INTERVAL_SECONDS = _SECONDS_BETWEEN_WAVES
        super().__init__(*arguments, **options)

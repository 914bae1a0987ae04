"""Runs chunk tasks: in this process, on local workers, or on a Dask cluster."""

from corpus_assets.workers.riders import Rider, Written
from corpus_assets.workers.tasks import Stopped, Task, Workers

__all__ = ["Rider", "Stopped", "Task", "Workers", "Written"]

"""The stages as one graph: what is current, and bringing the rest up to date."""

from corpus_assets.pipeline.plan import Graph, Plan, State, current_release
from corpus_assets.pipeline.run import CheckFailed, Finished, Run, RunOptions

__all__ = [
    "CheckFailed",
    "Finished",
    "Graph",
    "Plan",
    "Run",
    "RunOptions",
    "State",
    "current_release",
]

"""The cost of a full run, scaled up from a trial."""

from typing import NamedTuple

from corpus_assets.pipeline.plan import Plan
from corpus_assets.workers.pools import available_cores
from corpus_assets.workspace.outputs import Node

# Starting Dagster and the workers, which a trial does not do.
_START_SECONDS = 3


class Estimate(NamedTuple):
    documents: int
    seconds: float
    workers: int
    disk: int
    input_bytes: int


def estimate_full_run(trial: Plan, workers: int | None) -> Estimate:
    """Each source's work and files grow by the ratio of its input to the part that was read."""
    workspace, workers = trial.workspace, workers or available_cores()
    scales: dict[str | None, float] = {}
    documents, input_bytes, sampled_bytes = 0.0, 0, 0
    for source in trial.recipe.sources:
        read = workspace.output(Node("documents", source.slug))
        assert read is not None
        size = trial.inputs.total_size(*trial.wanted(Node("source", source.slug))["files"])
        sampled = max(1, sum(chunk.facts["stored_bytes"] for chunk in read.parts["chunks"]))
        scales[source.slug] = max(1, size / sampled)
        documents += read.summary["documents_in"] * scales[source.slug]
        input_bytes, sampled_bytes = input_bytes + size, sampled_bytes + sampled
    scales[None] = max(1, input_bytes / sampled_bytes)

    seconds = 0.0
    sizes: dict[str, float] = {}
    for node in trial.nodes:
        output = workspace.output(node)
        assert output is not None
        if node.stage != "benchmark_index":
            seconds += output.task_seconds * scales[node.source]
        scale = scales[node.source] if node.source or node.stage == "export" else 1
        # By hash, since the release links to files that are already counted.
        for part in output.all_parts():
            sizes.setdefault(part.sha256, part.size * scale)
    return Estimate(
        round(documents),
        _START_SECONDS + seconds / workers,
        workers,
        round(sum(sizes.values())),
        input_bytes,
    )

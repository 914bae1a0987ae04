"""An asset for each source, and one for each later stage, partitioned by source."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any

import dagster as dg

from corpus_assets.assets.events import asset_key, metadata, severity
from corpus_assets.assets.running import Project
from corpus_assets.pipeline import Graph
from corpus_assets.recipe.model import slugify
from corpus_assets.workspace.outputs import Node

_REFRESH = dg.Field(
    bool,
    default_value=False,
    description="Hash the files again, and move a Hub branch to its newest commit.",
)


def build_assets(project: Project) -> list[dg.AssetsDefinition]:
    graph = Graph(project.recipe)
    with warnings.catch_warnings():
        # Checks by partition and mappings between partitions are not yet called stable.
        warnings.simplefilter("ignore", dg.PreviewWarning)
        warnings.simplefilter("ignore", dg.BetaWarning)
        return [_asset(project, graph, list(nodes)) for _, nodes in groupby(graph.nodes, asset_key)]


def _asset(project: Project, graph: Graph, nodes: list[Node]) -> dg.AssetsDefinition:
    first, stage, key = nodes[0], graph.stages[nodes[0]], asset_key(nodes[0])
    # With one key of its own, a source makes only its own partition of later assets stale.
    slugs = [node.source for node in nodes if node.source]
    partitions = dg.StaticPartitionsDefinition(slugs) if slugs else None
    source = graph.sources[first] if stage.name == "source" else None

    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        node = Node(stage.name, context.partition_key if partitions else None)
        refresh = source is not None and context.op_execution_context.op_config["refresh"]
        with (
            project.run(context.log, tuple(slugs) if refresh else ()) as run,
            closing(run.make(node)) as making,
        ):
            for _, output, made in making:
                if not made:
                    context.log.info(f"{node} is current, so nothing was redone.")
                results = [
                    dg.AssetCheckResult(
                        check_name=verdict.check,
                        passed=verdict.passed,
                        description=verdict.message,
                        severity=severity(verdict),
                    )
                    for verdict in output.verdicts
                ]
                if output.failures:
                    # The run raises next, so a failed output is never materialized.
                    yield from results
                else:
                    yield dg.MaterializeResult(
                        metadata=metadata(run.plan, node, output),
                        data_version=dg.DataVersion(output.version),
                        check_results=results,
                    )

    return dg.asset(
        key=key,
        description=" ".join((inspect.getdoc(stage) or "").split()),
        group_name=slugify(source.category) if source else stage.group,
        partitions_def=partitions,
        deps=_dependencies(graph, nodes),
        code_version=str(stage.version),
        config_schema={"refresh": _REFRESH} if source else None,
        metadata={"name": source.name, "license": source.license or "unknown"} if source else None,
        check_specs=[
            dg.AssetCheckSpec(
                check.name,
                asset=key,
                description=check.description,
                blocking=check.blocking,
                partitions_def=partitions,
            )
            for check in stage.checks(project.recipe)
        ],
    )(materialize)


def _partitioned_upstream(graph: Graph, nodes: list[Node]) -> set[Node]:
    parents = {p for node in nodes if node.source for p in graph.parents[node] if p.source}
    return parents and parents | _partitioned_upstream(graph, list(parents))


def _dependencies(graph: Graph, nodes: list[Node]) -> list[dg.AssetDep]:
    """Only the nearest: a stage also reads earlier ones, which would tangle the picture."""
    edges: dict[dg.AssetKey, list[Node]] = {}
    for node in nodes:
        parents = graph.parents[node]
        implied = set(graph.upstream(*parents))
        if node.source:
            # A backfill follows a source only through partitioned assets. With no such path round
            # a corpus-wide one, it would leave out the source's later stages.
            implied -= {p for p in parents if p.source} - _partitioned_upstream(graph, parents)
        for parent in parents:
            if parent not in implied:
                edges.setdefault(asset_key(parent), []).append(parent)

    def mapping(parents: list[Node]) -> dg.PartitionMapping | None:
        slugs = [parent.source for parent in parents if parent.source]
        if nodes[0].source and slugs and parents[0].stage in ("source", "hplt_filtered"):
            return dg.StaticPartitionMapping({slug: slug for slug in slugs})
        return None

    return [dg.AssetDep(key, partition_mapping=mapping(parents)) for key, parents in edges.items()]

"""The job that brings the whole release up to date, in one run."""

from contextlib import closing
from functools import cache

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as CheckTarget,
)

from corpus_assets.assets.events import asset_key, metadata, severity
from corpus_assets.assets.history import databases_held_open
from corpus_assets.assets.running import Project
from corpus_assets.pipeline import Finished, Plan


def update_release_job(project: Project) -> dg.JobDefinition:
    # No asset job can span differently partitioned assets, and a run for each source would cost
    # more than a small source's work. So one step does it all and reports each asset itself.
    @dg.op(description="Makes every output that is not current, and reports each as it finishes.")
    def build_what_is_stale(context: dg.OpExecutionContext) -> None:
        with (
            databases_held_open(project.data),
            project.run(context.log) as run,
            closing(run.update()) as updating,
        ):
            for finished in updating:
                if finished.made or finished.node.source is None:
                    _report(context, run.plan, finished)
            _report_missed(context, run.plan)

    @dg.job(
        description="Brings the release up to date, skipping what is current, as `build` does.",
        executor_def=dg.in_process_executor,
        tags={"recipe": project.recipe.name},
    )
    def update_release() -> None:
        build_what_is_stale()

    return update_release


def _report_missed(context: dg.OpExecutionContext, plan: Plan) -> None:
    """A run that failed or was killed may have saved outputs that it never reported."""
    shown = cache(context.instance.get_materialized_partitions)
    for node in plan.nodes:
        output = plan.workspace.output(node)
        if output and node.source and node.source not in shown(asset_key(node)):
            _report(context, plan, Finished(node, output, made=False))


def _report(context: dg.OpExecutionContext, plan: Plan, finished: Finished) -> None:
    node, output, _ = finished
    key, target = asset_key(node), None
    if not output.failures:
        tags = {
            "dagster/data_version": output.version,
            "dagster/data_version_is_user_provided": "true",
        }
        entries = metadata(plan, node, output)
        context.log_event(dg.AssetMaterialization(key, None, entries, node.source, tags))
        if output.verdicts:
            # Without this the UI counts the checks as not run on the latest materialization.
            record = context.instance.fetch_materializations(key, limit=1).records[0]
            target = CheckTarget(
                storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
            )
    for verdict in output.verdicts:
        context.log_event(
            dg.AssetCheckEvaluation(  # type: ignore[arg-type]  # Accepted, though not annotated.
                key,
                verdict.check,
                verdict.passed,
                target_materialization_data=target,
                severity=severity(verdict),
                description=verdict.message,
                blocking=verdict.blocking,
                partition=node.source,
            )
        )

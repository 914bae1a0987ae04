"""A stage's output in Dagster's terms."""

from typing import Any

import dagster as dg

from corpus_assets.pipeline import Plan
from corpus_assets.workspace.outputs import Node, Output, Verdict


def asset_key(node: Node) -> dg.AssetKey:
    return dg.AssetKey([node.stage, node.source or ""] if node.stage == "source" else node.stage)


def severity(verdict: Verdict) -> dg.AssetCheckSeverity:
    return dg.AssetCheckSeverity.ERROR if verdict.blocking else dg.AssetCheckSeverity.WARN


def metadata(plan: Plan, node: Node, output: Output) -> dict[str, Any]:
    """Tables and plain text only: Dagster would render Markdown in a document as markup."""
    entries: dict[str, Any] = {}
    for name, value in output.summary.items():
        if isinstance(value, int | float | str):
            entries[name] = value
        elif name in ("removed", "masked"):
            entries |= {f"{name}: {kind}": count for kind, count in value.items()}
    if "documents_out" in entries:
        entries["dagster/partition_row_count" if node.source else "dagster/row_count"] = entries[
            "documents_out"
        ]
    entries["seconds"] = round(output.seconds, 2)
    if output.tasks_run and not output.tasks_reused and "text_bytes" in entries:
        entries["MB/s"] = round(entries["text_bytes"] / 1e6 / output.seconds, 1)
    if output.tasks_run or output.tasks_reused:
        entries |= {"tasks_run": output.tasks_run, "tasks_reused": output.tasks_reused}
    if output.columns:
        columns = [dg.TableColumn(name, kind) for name, kind in output.columns.items()]
        entries["dagster/column_schema"] = dg.TableSchema(columns)
    if output.preview:
        entries["preview"] = dg.MetadataValue.table(
            [dg.TableRecord(row) for row in output.preview],
            dg.TableSchema([dg.TableColumn(name) for name in output.preview[0]]),
        )
    workspace = plan.workspace
    if node.stage in ("release", "export"):
        entries["path"] = dg.MetadataValue.path(workspace.root / node.stage)
    if node.stage == "release":
        entries["report"] = dg.MetadataValue.path(workspace.report)
    return entries | {"recipe": plan.recipe.name}

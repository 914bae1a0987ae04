"""The `audit` command."""

from collections import Counter

from corpus_assets.cli.options import RecipeArgument
from corpus_assets.errors import UserError


def audit(recipe: RecipeArgument) -> None:
    """List what the recipe's organization has published on the Hub since the cutoff."""
    from corpus_assets.cli.terminal import console, table, terminal_progress
    from corpus_assets.hub import audit as hub
    from corpus_assets.recipe import load_recipe

    with terminal_progress() as progress:
        findings = hub.audit(load_recipe(recipe), progress)
    report = table("Repository", "Status", "Detail", "In the recipe", left=4)
    for finding in findings:
        used = ", ".join(finding.in_recipe) or "no"
        report.add_row(finding.repository, finding.status, finding.detail, used)
    console().print(report)
    counts = Counter(finding.status for finding in findings)
    print(", ".join(f"{count:,} {status}" for status, count in counts.items()) + ".")
    if counts[hub.Status.UNREADABLE]:
        raise UserError("The audit is incomplete: get access to the repositories not readable.")

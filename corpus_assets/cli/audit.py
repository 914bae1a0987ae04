"""The `audit` command."""

from collections import Counter

from corpus_assets.cli.options import RecipeArgument
from corpus_assets.errors import UserError


def audit(recipe: RecipeArgument) -> None:
    """List what the recipe's organization has published on the Hub since the cutoff."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from corpus_assets.hub import audit as hub
    from corpus_assets.progress import Progress
    from corpus_assets.recipe import load_recipe

    findings = hub.audit(load_recipe(recipe), Progress())
    headings = ("Repository", "Status", "Data files", "In the recipe")
    table = Table(
        *(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False
    )
    for finding in findings:
        used = ", ".join(finding.in_recipe) or "no"
        table.add_row(*map(Text, (finding.repository, finding.status, finding.detail, used)))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # One line a repository, for grep.
    console.print(table)
    counts = Counter(finding.status for finding in findings)
    print(", ".join(f"{count:,} {status}" for status, count in counts.items()) + ".")
    if counts[hub.Status.UNREADABLE]:
        raise UserError("The audit is incomplete: get access to the repositories not readable.")

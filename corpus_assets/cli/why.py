"""`corpus-assets why`."""

from typing import TYPE_CHECKING, Annotated

import typer

from corpus_assets.cli.options import DEFAULT_DATA, DataOption, RecipeArgument
from corpus_assets.errors import UserError

if TYPE_CHECKING:
    from rich.console import Console

    from corpus_assets.explain.account import Account
    from corpus_assets.explain.diff import Diff
    from corpus_assets.pipeline import Plan

# Git's marks for a word diff, so that it reads without colour too.
_PIECES = {
    "same": ("{}", ""),
    "elided": ("{}", "dim"),
    "only_kept": ("[-{}-]", "red"),
    "only_own": ("{{+{}+}}", "green"),
}


def why(
    recipe: RecipeArgument,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="The source's name.")],
    document: Annotated[
        str,
        typer.Argument(
            metavar="DOC_ID", help="Its source_doc_id. Put -- before one that starts with a dash."
        ),
    ],
    data: DataOption = DEFAULT_DATA,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Look in the trial that `build --limit N` made."),
    ] = None,
) -> None:
    """Tell what became of one document and, for a duplicate, how it differs from its twin."""
    import polars as pl
    import pyarrow as pa

    from corpus_assets.cli.terminal import console
    from corpus_assets.explain.account import Explainer
    from corpus_assets.pipeline import Plan
    from corpus_assets.recipe import load_recipe

    plan = Plan(load_recipe(recipe), data, limit=limit)
    chosen = plan.recipe.source(source)
    try:
        account = Explainer(plan.recipe, plan.workspace, plan.nodes).account(chosen, document)
    except (OSError, pa.ArrowException, pl.exceptions.PolarsError):
        raise UserError(
            f"A file in {plan.workspace.work} can't be read. If a build is running, ask again; "
            "otherwise `corpus-assets build` makes it again."
        ) from None
    except UserError as error:
        if caveat := plan.workspace.work.exists() and _caveat(plan):
            raise UserError(f"{error}\n{caveat}") from None
        raise
    out = console()
    _print_account(out, chosen.name, account)
    if account.diff:
        _print_diff(out, account.diff)
    if caveat := _caveat(plan):
        out.print(f"\n{caveat}", style="yellow", soft_wrap=True)


def _caveat(plan: "Plan") -> str | None:
    """Why the answer may not be the one that a build would give now."""
    from corpus_assets.explain.showing import printable

    states = plan.states()
    for kind, problem in (
        ("failed", "A check stopped the last build at"),
        ("stale", "The workspace is stale, so a build may change this answer:"),
        ("missing", "The stages have run only partway:"),
    ):
        for node, state in states.items():
            if state.kind == kind:
                detail = printable(" ".join(state.reason.split()))
                return f"{problem} {node} ({detail}). `corpus-assets status` has more."
    return None


def _print_account(out: "Console", source_name: str, account: "Account") -> None:
    from corpus_assets.explain.showing import printable

    out.print(printable(f"{source_name} {account.name}"), style="bold", soft_wrap=True)
    out.print(account.outcome, soft_wrap=True)
    width = max((len(label) for label, _ in account.facts), default=0)
    if account.facts:
        out.print()
    # The terminal wraps long lines itself, so that a path or an id can be copied whole.
    for label, text in account.facts:
        out.print(label.ljust(width + 2), style="dim", end="")
        out.print(printable(text), soft_wrap=True)


def _print_diff(out: "Console", diff: "Diff") -> None:
    from rich.text import Text

    from corpus_assets.explain.showing import counted

    if not diff.changes:
        out.print("\nThey differ only in spacing, punctuation or masked addresses.")
        return
    part = f"; these are the {diff.shown} largest" if diff.shown < diff.changes else ""
    out.print(f"\nThey differ in {counted(diff.changes, 'place')}{part}.")
    legend = {
        "only_kept": f"{counted(diff.only_kept, 'word')} only in the twin",
        "only_own": f"{counted(diff.only_own, 'word')} only in this document",
    }
    for pieces in (legend.items(), *diff.passages):
        marked = (Text(_PIECES[kind][0].format(text), _PIECES[kind][1]) for kind, text in pieces)
        out.print()
        out.print(Text(" ").join(marked), soft_wrap=not out.is_terminal)

"""`corpus-assets status`."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from corpus_assets.cli.options import DEFAULT_DATA, DataOption, RecipeArgument

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from corpus_assets.pipeline import Plan, State
    from corpus_assets.workspace.outputs import Node

    States = dict[Node, State]

_MARKS = {
    "current": ("✓", "green", "current"),
    "stale": ("!", "bold yellow", "stale"),
    "failed": ("✗", "bold red", "failed a check"),
    "waiting": ("?", "yellow", "depends on an earlier stage"),
    "missing": ("·", "dim", "never built"),
}
_WIDTH = 80
_SOURCES_NAMED = 6


def status(recipe: RecipeArgument = "demo", data: DataOption = DEFAULT_DATA) -> None:
    """Show each source's stages: what is current, what is stale and why. It changes nothing."""
    from corpus_assets.cli.terminal import console
    from corpus_assets.explain.showing import printable
    from corpus_assets.pipeline import Plan
    from corpus_assets.pipeline.run import disk_errors
    from corpus_assets.recipe import load_recipe

    plan = Plan(load_recipe(recipe), data)
    with disk_errors(data):
        states, out = plan.states(), console()
    if not out.is_terminal:
        out.width = _WIDTH
    out.print(
        printable(f"{plan.recipe.name} in {plan.workspace.root}"), style="bold", soft_wrap=True
    )
    out.print()
    for line in _grid(plan, states):
        out.print(line, soft_wrap=True)
    for heading, problems in _problems(plan, states).items():
        if problems:
            out.print(f"\n{heading}", style="bold")
        for problem in problems:
            _print_item(out, printable(" ".join(problem.split())))
    out.print()
    if all(state.is_current for state in states.values()) and plan.is_current():
        out.print("Everything is up to date.", style="green")
        out.print(f"Release: {plan.workspace.release}", soft_wrap=True)
        out.print(f"Report: {plan.workspace.report}", soft_wrap=True)
        return
    if plan.workspace.release.exists() and not _release_is_current(states):
        out.print("The release on disk is from an earlier build.")
    failed = any(state.kind == "failed" for state in states.values())
    out.print(
        "Fix the input or the recipe, then run:"
        if failed
        else "To bring it up to date, reusing what is current, run:"
    )
    place = [] if data == DEFAULT_DATA else ["--data", str(data)]
    out.print(f"  {shlex.join(['corpus-assets', 'build', recipe, *place])}", soft_wrap=True)


def _release_is_current(states: "States") -> bool:
    return any(node.stage == "release" and state.is_current for node, state in states.items())


def _print_item(out: "Console", text: str) -> None:
    import textwrap

    lines = textwrap.wrap(
        text, out.width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
    )
    out.print("\n".join(lines), soft_wrap=True)


def _grid(plan: "Plan", states: "States") -> Iterator["Text"]:
    """Names come after the marks and headings stand in steps, so that neither is ever cut."""
    from rich.text import Text

    from corpus_assets.explain.showing import printable
    from corpus_assets.workspace.outputs import Node

    def mark(node: Node) -> Text:
        return Text(*_MARKS[states[node].kind][:2]) if node in states else Text(" ")

    stages = list(dict.fromkeys(node.stage for node in states if node.source))
    for index, stage in enumerate(stages):
        yield Text.assemble(("│ " * index + "╭ ", "dim"), stage)
    for source in plan.recipe.sources:
        marks = [mark(Node(stage, source.slug)) for stage in stages]
        yield Text(" ").join([*marks, Text(f" {printable(source.name)}")])
    yield Text("\nFor the whole corpus")
    for node in states:
        if node.source is None:
            yield Text.assemble(mark(node), f" {node}")
    present = {state.kind for state in states.values()}
    yield Text()
    yield Text("  ").join(
        Text.assemble((sign, style), (f" {meaning}", "dim"))
        for kind, (sign, style, meaning) in _MARKS.items()
        if kind in present
    )


def _problems(plan: "Plan", states: "States") -> dict[str, list[str]]:
    """By heading. Sources that have the same to say at a stage share a line."""
    from corpus_assets.pipeline.plan import listing

    headings = {"failed": "Failed checks", "stale": "Stale", "warning": "Warnings"}
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for node, state in states.items():
        source, output = plan.sources[node], plan.workspace.output(node)
        found: list[tuple[str, str]] = [(state.kind, state.reason)]
        if output and state.kind != "stale":
            found += [("warning", f"{v.check}: {v.message}") for v in output.warnings]
        for kind, reason in found:
            if kind in headings:
                # "documents[laws] changed" is the same news for every source.
                general = reason.replace(f"[{node.source}]", "") if kind == "stale" else reason
                groups[kind, node.stage, general] += [source.name] if source else []

    lines: dict[str, list[str]] = {heading: [] for heading in headings.values()}
    for (kind, stage, reason), names in groups.items():
        everyone = len(names) == len(plan.recipe.sources) > 1
        whose = "every source" if everyone else listing(names, _SOURCES_NAMED)
        lines[headings[kind]].append(f"{stage}{f' of {whose}' if whose else ''}: {reason}")
    return lines

"""The checks that a recipe's `expect` tables ask for."""

from corpus_assets.recipe import Recipe, Source
from corpus_assets.stage import Check
from corpus_assets.workspace.outputs import Verdict

EXPECTED_COUNT = Check("expected_count", "The source releases about as many documents as stated.")
EXPECTED_LOSS = Check("expected_loss", "The source loses no more than the stated share.")


def expectation_checks(recipe: Recipe) -> tuple[Check, ...]:
    stated = [source.expect for source in recipe.sources if source.expect]
    return (
        *([EXPECTED_COUNT] if any(e.documents is not None for e in stated) else []),
        *([EXPECTED_LOSS] if any(e.max_loss is not None for e in stated) else []),
    )


def judge(check: Check, source: Source, read: int, released: int, *, trial: bool) -> Verdict:
    expect = source.expect
    if expect and not trial:
        blocking = expect.severity == "block"
        if check == EXPECTED_COUNT and expect.documents is not None:
            passed = abs(released - expect.documents) <= expect.tolerance * expect.documents
            message = (
                f"{source.name} releases {released:,} documents; the recipe expects "
                f"{expect.documents:,} ± {expect.tolerance * 100:g}%."
            )
            return Verdict(check.name, passed, blocking, message)
        if check == EXPECTED_LOSS and expect.max_loss is not None:
            loss = (read - released) / read
            message = (
                f"{source.name} loses {loss:.1%} of its {read:,} documents; the recipe allows "
                f"{expect.max_loss * 100:g}%."
            )
            return Verdict(check.name, loss <= expect.max_loss, blocking, message)
    return check.verdict(True, "Not judged in a trial." if trial else "Not stated for this source.")

"""Text and figures in a form that is safe and easy to read."""

import re

from corpus_assets.sources.preview import excerpt

MEANINGS = {
    "empty": "It has no text, or cleaning left none.",
    "bad_record": "The record could not be read, and was set aside.",
    "excluded": "Its id is on the source's takedown list.",
    "machine_translated": "HPLT's likeliest register for it is machine translation.",
    "greek_badness": "Its Greek badness is above the source's limit.",
    "exact": "A better-ranked document has the same text.",
    "normalized": "A better-ranked document has the same words, case and punctuation aside.",
    "near": "Its similarity to a better-ranked document reaches the threshold.",
    "contaminated": "It holds a passage of a benchmark.",
    "quality": "No quality score puts it in a high enough bucket, or it is below a floor.",
}
"""Of each reason for removal."""

# Controls, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With an escape such as \\x1b for each character that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def quoted(text: str | None, length: int = 300) -> str:
    """The start of a document's text: masked, on one line, and printable."""
    return printable(" ".join(excerpt(text, length).split()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def similarity(jaccard: float) -> str:
    """Rounded down, so that a pair just short of the threshold does not seem to reach it."""
    return f"{jaccard:.9f}"[:5]

"""Wave4 cleaning. docs/cleaning.md states the rules, under the numbers used here."""

from corpus_assets.text.cleaning.wave4 import clean

__all__ = ["clean"]

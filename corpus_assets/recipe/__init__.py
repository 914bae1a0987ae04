"""Typed settings, read from TOML."""

from corpus_assets.recipe.loading import load_recipe
from corpus_assets.recipe.model import Recipe, Source

__all__ = ["Recipe", "Source", "load_recipe"]

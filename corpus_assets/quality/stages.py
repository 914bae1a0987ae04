"""The stages of quality selection, in order."""

from corpus_assets.stage import Stage

QUALITY_STAGES: tuple[Stage, ...] = ()

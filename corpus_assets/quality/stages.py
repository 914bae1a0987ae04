"""The stages of quality selection, in order."""

from corpus_assets.quality.scores import QualityScores
from corpus_assets.quality.selection import QualitySelection
from corpus_assets.quality.thresholds import QualityThresholds
from corpus_assets.stage import Stage

QUALITY_STAGES: tuple[Stage, ...] = (QualityScores(), QualityThresholds(), QualitySelection())

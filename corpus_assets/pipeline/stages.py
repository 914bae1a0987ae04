"""Every stage, each after those that it reads."""

from corpus_assets.decontamination.benchmarks import BenchmarkIndex
from corpus_assets.decontamination.decontaminated import Decontaminated
from corpus_assets.dedup.clusters import DedupClusters
from corpus_assets.dedup.fingerprints import Fingerprints
from corpus_assets.dedup.matches import DuplicateMatches
from corpus_assets.export.stage import TokenExport
from corpus_assets.quality.stages import QUALITY_STAGES
from corpus_assets.release.anonymize import AnonymizedRelease
from corpus_assets.release.assemble import Release
from corpus_assets.release.token_counts import TokenCounts
from corpus_assets.sources.stages import Documents, HpltFiltered, SourceFiles
from corpus_assets.stage import Stage

STAGES: tuple[Stage, ...] = (
    SourceFiles(),
    HpltFiltered(),
    Documents(),
    Fingerprints(),
    DuplicateMatches(),
    DedupClusters(),
    BenchmarkIndex(),
    Decontaminated(),
    *QUALITY_STAGES,
    AnonymizedRelease(),
    TokenCounts(),
    Release(),
    TokenExport(),
)

"""From input files to records: `split` cuts them into chunks, and workers `read` those."""

from corpus_assets.formats.inspection import inspect
from corpus_assets.formats.pieces import Chunk
from corpus_assets.formats.records import Records, read
from corpus_assets.formats.splitting import split

FORMAT_RULES = 3
"""Raise it whenever the same chunk would be read differently."""

__all__ = ["FORMAT_RULES", "Chunk", "Records", "inspect", "read", "split"]

"""Which chunks go into one file of the release."""

from corpus_assets.sources.documents import StoredChunk

LARGEST_SHARD = 256_000_000
_SHARDS_OF_EACH_SIZE = 16


def shards(chunks: list[StoredChunk], chunk_bytes: int) -> list[list[StoredChunk]]:
    """Runs of consecutive chunks, decided by the input alone and not by what is removed.

    A source's first shards are one chunk each, so that a small source uses every core. Later ones
    grow, so that a large source stays within the Hub's 10,000 files to a folder.
    """
    groups: list[list[StoredChunk]] = []
    room = 0
    for chunk in chunks:
        size = max(chunk.text_bytes, chunk.file_bytes)
        if not groups or size > room:
            room = min(LARGEST_SHARD, chunk_bytes * (1 + len(groups) // _SHARDS_OF_EACH_SIZE))
            groups.append([])
        groups[-1].append(chunk)
        room -= size
    return groups


def shard_name(slug: str, number: int) -> str:
    return f"{slug}-{number:05}.parquet"

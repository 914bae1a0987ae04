import random

import numpy as np
import polars as pl
import pytest

from corpus_assets.export import order
from corpus_assets.export.order import Run, lay_out, merge, shuffle_keys, write_run
from corpus_assets.workspace.parts import Slot


def slow_layout(documents, limit):
    """From (key, length) pairs to each shard's lengths."""
    shards = {}
    for number, split in enumerate(order.SPLITS):
        filling = []
        for length in (length for key, length in sorted(documents) if key >> 61 == number):
            if not filling or sum(filling[-1]) + length > limit:
                filling.append([])
            filling[-1].append(length)
        shards |= {f"{split}-{place:05}": lengths for place, lengths in enumerate(filling)}
    return shards


@pytest.mark.parametrize("seed", range(25))
def test_the_layout_equals_one_sort_of_everything(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(order, "_DOCUMENTS_AT_ONCE", rng.choice([2, 20, 1000]))
    limit, validation = rng.choice([1, 10, 50, 10**6]), rng.choice([0, 0.3])
    runs, documents = [], []
    for number in range(rng.randint(1, 5)):
        ids = [f"{number}/{row}" for row in range(rng.randint(1, 40))]
        lengths = rng.choices([1, 2, 5, 10, 70], k=len(ids))
        pl.DataFrame({"source_doc_id": ids}).write_parquet(tmp_path / "ids")
        np.array(lengths, "<u4").tofile(tmp_path / "counts")
        slot = Slot(tmp_path, tmp_path / str(number))
        write_run(slot, tmp_path / "ids", tmp_path / "counts", "web", seed, validation)
        runs.append(Run(slot.path, len(ids)))
        documents += zip(shuffle_keys("web", ids, seed, validation).tolist(), lengths, strict=True)

    found = {}
    for shard in lay_out(runs, limit):
        lengths, shuffled = merge(runs, shard.stretch)
        found[shard.name] = lengths[shuffled].tolist()
        assert shard.tokens == sum(found[shard.name])
    assert found == slow_layout(documents, limit)


def test_the_split_follows_source_and_id_alone():
    ids = [str(number) for number in range(20_000)]

    def held_out(source, seed, share):
        return set(np.flatnonzero(shuffle_keys(source, ids, seed, share) >> 61))

    tenth = held_out("web", 0, 0.1)
    assert 1850 < len(tenth) < 2150
    assert held_out("web", -5, 0.1) == tenth < held_out("web", 0, 0.2)
    assert 140 < len(tenth & held_out("books", 0, 0.1)) < 260
    assert not held_out("web", 0, 0)

import random

import numpy as np
import pyarrow as pa
import pytest

from corpus_assets.dedup.join import keep_first
from corpus_assets.text.shingles import shingle_sets
from corpus_assets.text.words import word_hashes


def slow_keep_first(sets, order, threshold):
    kept, found = [], {}
    for this in order:
        scores = ((k, len(sets[k] & sets[this]) / len(sets[k] | sets[this])) for k in kept)
        found[this] = next((pair for pair in scores if pair[1] >= threshold), (-1, 0))
        kept += [this] * (found[this][0] < 0)
    return [found[this] for this in range(len(sets))]


@pytest.mark.parametrize("length", [20, 200, 900])
@pytest.mark.parametrize("values", [3, 10**9])
@pytest.mark.parametrize("threshold", [0.6, 0.85])
def test_filled_in_templates_equal_the_slow_rule(length, values, threshold):
    """Few templates make the lists long, so that both ways of finding pairs are taken."""
    chance, sets = random.Random(length), []
    for _ in range(400):
        template = chance.choice([0, 0, 0, chance.randrange(50)])
        page = [f"t{template}x{place}" for place in range(length - chance.randrange(3))]
        for _ in range(chance.randint(0, round(length * (1 - threshold)))):
            page[chance.randrange(len(page))] = (
                f"v{chance.randrange(values)}x{chance.randrange(40)}"
            )
        sets.append(set(page))
    order = chance.sample(range(len(sets)), len(sets))
    hashed = shingle_sets(word_hashes(pa.array([" ".join(page) for page in sets])), 1)
    joined = keep_first(hashed, np.array(order), np.zeros((len(sets), 1), np.uint8), 0, threshold)
    right = slow_keep_first(sets, order, threshold)
    assert list(zip(*joined, strict=True)) == right
    assert 20 < sum(match < 0 for match, _ in right) < 380

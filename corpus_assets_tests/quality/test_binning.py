import numpy as np
import pytest

from corpus_assets.quality import binning
from corpus_assets_tests.quality.helpers import slow_buckets

LARGEST = np.finfo(np.float32).max
DRAWS = {
    "spread": lambda rng, n: rng.normal(0, 1, n),
    "tied": lambda rng, n: rng.integers(-2, 3, n) / 2,
    "saturated": lambda rng, n: rng.normal(0.5, 1, n).clip(0, 1),
    "one bit apart": lambda rng, n: 1 + rng.integers(-40, 40, n) * 2.0**-24,
    "extreme": lambda rng, n: rng.choice([-LARGEST, -1e-45, -0.0, 0.0, 1e-45, LARGEST], n),
    "constant": lambda rng, n: np.full(n, rng.choice([0, 0.7, -LARGEST])),
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("invert", [False, True])
def test_buckets_equal_the_definition(draw, invert):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        count = int(rng.choice([1, 2, 20, 40, 137]))
        scores = DRAWS[draw](rng, count).astype(np.float32)
        weights = rng.integers(1, rng.choice([2, 5, 10**4, 10**12]), count)
        ends = np.sort(rng.integers(0, count, 3))
        blocks = [*zip(np.split(scores, ends), np.split(weights, ends), strict=True)]
        found = binning.distribution(blocks.copy, invert, float(min(scores)), float(max(scores)))

        expected = np.array(slow_buckets(scores.tolist(), weights.tolist(), invert))
        assert binning.buckets(scores, found["cuts"], invert).tolist() == expected.tolist()
        worst = max if invert else min
        assert found["thresholds"] == [
            worst(scores[expected == k].tolist(), default=None) for k in range(1, 20)
        ]
        assert found["bucket_weights"] == [weights[expected == k].sum() for k in range(20)]
        assert sum(found["histogram"]["counts"]) == count

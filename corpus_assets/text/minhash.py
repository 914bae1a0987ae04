"""MinHash signatures, equal to datasketch's `affine32` of each shingle's low 32 bits."""

from functools import cache

import numpy as np
import numpy.typing as npt

from corpus_assets.text.buffers import Hashes, Offsets, kernel
from corpus_assets.text.shingles import hash_shingles, most_words
from corpus_assets.text.words import Words

Values = npt.NDArray[np.uint32]
SEED = 1


@cache
def permutations(count: int) -> Values:
    """The multipliers and the addends, as two rows."""
    # Imported here, and the result sent to workers, because datasketch loads SciPy.
    from datasketch import MinHash

    return np.array(MinHash(count, seed=SEED, scheme="affine32").permutations, np.uint32)


@kernel
def _finalize(shingles: Hashes, hashes: Values) -> None:
    """MurmurHash3's 32-bit finalizer, which datasketch applies before it permutes."""
    for at in range(len(shingles)):
        value = np.uint32(shingles[at])
        value = np.uint32(np.uint32(value ^ (value >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        value = np.uint32(np.uint32(value ^ (value >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        hashes[at] = value ^ (value >> np.uint32(16))


@kernel
def _lower(hashes: Values, multipliers: Values, addends: Values, signature: Values) -> None:
    """Take the minimum of each permutation. Four hashes a pass share the loads and the store."""
    last = len(hashes) - 1
    for at in range(0, len(hashes), 4):
        first, second = hashes[at], hashes[min(at + 1, last)]
        third, fourth = hashes[min(at + 2, last)], hashes[min(at + 3, last)]
        for k in range(len(signature)):
            a, b = multipliers[k], addends[k]
            early = min(np.uint32(a * first + b), np.uint32(a * second + b))
            late = min(np.uint32(a * third + b), np.uint32(a * fourth + b))
            signature[k] = min(signature[k], min(early, late))


@kernel
def _sign(
    words: Hashes, offsets: Offsets, size: int, most: int, affine: Values, signatures: Values
) -> None:
    shingles, hashes = np.empty(most, np.uint64), np.empty(most, np.uint32)
    for text in range(len(offsets) - 1):
        count = hash_shingles(words[offsets[text] : offsets[text + 1]], size, shingles)
        _finalize(shingles[:count], hashes)
        _lower(hashes[:count], affine[0], affine[1], signatures[text])


def signatures(words: Words, size: int, affine: Values) -> Values:
    """A row for each text. One with too few words for a shingle has all bits set."""
    result = np.full((len(words.offsets) - 1, affine.shape[1]), 0xFFFFFFFF, np.uint32)
    _sign(*words, size, most_words(words), affine, result)
    return result

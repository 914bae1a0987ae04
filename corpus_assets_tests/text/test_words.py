import random
import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from datasketch import MinHash

from corpus_assets.text.composition import with_accents_joined
from corpus_assets.text.lengths import character_counts, is_blank
from corpus_assets.text.minhash import SEED, permutations, signatures
from corpus_assets.text.shingles import shingle_sets
from corpus_assets.text.words import word_hashes, words_of
from corpus_assets_tests.brute_force import slow_shingles, slow_words

ALPHABET = [
    *"aAβΒσςΣάΆάΐᾳᾼßŉİﬁїЇ1٣½_ .'’ʼ\n=¨;\u0301\u0308\u0338\u0345\u0323\u0344각𝐀𐐀😀",
    "\u1100\u1161",
]


def strings(texts):
    return pa.array(texts, pa.large_string())


def rows(values, offsets):
    return [values[start:end].tolist() for start, end in pairwise(offsets)]


def assert_hashes_stand_for_words(texts):
    hash_of, word_of = {}, {}
    for text, hashes in zip(texts, rows(*word_hashes(strings(texts))), strict=True):
        for word, value in zip(slow_words(text or ""), hashes, strict=True):
            assert hash_of.setdefault(word, value) == value, text
            assert word_of.setdefault(value, word) == word, text


def random_texts(seed, alphabet, count=300, longest=40):
    chance = random.Random(seed)
    return ["".join(chance.choices(alphabet, k=chance.randrange(longest))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_words_equal_the_slow_rule(seed):
    texts = random_texts(seed, ALPHABET)
    assert_hashes_stand_for_words([*texts, None, *(unicodedata.normalize("NFD", t) for t in texts)])
    assert_hashes_stand_for_words(["", *random_texts(seed, ALPHABET, 10, longest=3000), ""])
    assert [tuple(words_of(text)) for text in texts] == [slow_words(text) for text in texts]


def test_joining_accents_keeps_a_text_equivalent_and_composes_plain_ones():
    texts = random_texts(
        0, [*"aαΩиἀç ", *map(chr, range(0x300, 0x378, 3)), "\u0301", "\u0308"], 3000
    )
    for text, joined in zip(texts, with_accents_joined(strings(texts)).to_pylist(), strict=True):
        assert unicodedata.normalize("NFD", joined) == unicodedata.normalize("NFD", text)
    plain = "Ἐν ἀρχῇ ἦν ὁ λόγος, πρωτεΐνη, її, Việt"
    assert with_accents_joined(strings([unicodedata.normalize("NFD", plain)]))[0].as_py() == plain


def test_every_character_folds_as_unicode_says():
    characters = [c for c in map(chr, range(0x110000)) if unicodedata.category(c)[0] != "C"]
    assert_hashes_stand_for_words(
        [f"a{c}b" for c in characters]
        + [f"a{c.casefold()}b" for c in characters if c != c.casefold()]
    )


@pytest.mark.parametrize("size", [1, 2, 5])
def test_shingle_sets_are_sorted_distinct_and_overlap_as_the_words_do(size):
    texts = random_texts(size, ["a ", "b ", "c "], count=60, longest=300)
    sets = rows(*shingle_sets(word_hashes(strings(texts)), size))
    slow = [slow_shingles(slow_words(text), size) for text in texts]
    assert all(hashes == sorted(set(hashes)) for hashes in sets)
    for one, slow_one in zip(sets, slow, strict=True):
        assert [len(set(one) & set(other)) for other in sets] == [len(slow_one & s) for s in slow]


@pytest.mark.parametrize("count", [128, 37])
def test_signatures_equal_datasketchs(count):
    words = word_hashes(strings(random_texts(0, [*"αβγδε  "], count=50, longest=200)))
    ours = signatures(words, 5, permutations(count))
    for signature, shingles in zip(ours, rows(*shingle_sets(words, 5)), strict=True):
        theirs = MinHash(count, seed=SEED, hashfunc=lambda shingle: shingle & 0xFFFFFFFF)
        theirs.update_batch(shingles)
        assert np.array_equal(signature, theirs.hashvalues)


def test_lengths_and_blankness_equal_pythons():
    texts = random_texts(0, [*" \t\n\r\v\f\x85\xa0\u2028\u3000α😀"], longest=5)
    sliced = strings(["skipped", None, *texts])[1:]
    assert character_counts(sliced).tolist() == [0, *map(len, texts)]
    assert is_blank(sliced).tolist() == [True, *(not text.strip() for text in texts)]

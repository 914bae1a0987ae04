"""The benchmarks' generator and accuracy scorer, on which every published figure rests."""

import random
from fractions import Fraction
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from benchmarks import Skipped, brute_force, recombine
from benchmarks.generator import Shape, generate
from benchmarks.texts import read_texts, real_texts
from corpus_assets.text.masking import mask

MIX = recombine.Mix(mean_bytes=4000, sigma=1, duplicates=0.2, seed=1)


@pytest.fixture(scope="module")
def text_folder(tmp_path_factory):
    rng, folder = random.Random(1), tmp_path_factory.mktemp("text")
    for name, letters in [("greek", "αβγδεζηθικλμ"), ("ukrainian", "абвгґдеєжзиї")]:
        vocabulary = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(2000)]
        (folder / f"{name}.txt").write_text(" ".join(rng.choices(vocabulary, k=20_000)), "utf-8")
    return folder


@pytest.fixture(scope="module")
def pool(text_folder):
    return recombine.pool_of(real_texts(text_folder))


def shingles(text):
    words = brute_force.words(text)
    return {tuple(words[at : at + 5]) for at in range(len(words) - 4)}


def jaccard(left, right):
    return Fraction(len(left & right), len(left | right) or 1)


def numbered_words(first, last):
    return " ".join(f"w{number}" for number in range(first, last + 1))


def all_texts(corpus):
    return pl.concat(map(read_texts, corpus.files))


def test_documents_depend_on_the_seed_and_not_on_the_files(tmp_path, text_folder):
    one, three, other = (
        generate(tmp_path, text_folder, 1, shape)
        for shape in (Shape(files=1), Shape(files=3), Shape(files=1, seed=2))
    )
    assert len(three.files) == 3
    assert all_texts(one).equals(all_texts(three))
    assert set(all_texts(one)).isdisjoint(all_texts(other))
    assert three.documents == len(all_texts(three))
    assert three.text_bytes == sum(len(text.encode()) for text in all_texts(three))


def test_a_corpus_is_generated_once(tmp_path, text_folder):
    first = generate(tmp_path, text_folder, 0.2)
    written = [path.stat().st_mtime_ns for path in first.files]
    assert generate(tmp_path, text_folder, 0.2) == first
    assert [path.stat().st_mtime_ns for path in first.files] == written


def test_missing_text_is_a_reason_to_skip(tmp_path, text_folder):
    with pytest.raises(Skipped, match="--text"):
        generate(tmp_path, None, 1)
    with pytest.raises(Skipped, match="no polytonic text"):
        real_texts(text_folder, "polytonic")
    assert [text[0] >= "а" for text in real_texts(text_folder, "ukrainian")] == [True]


def test_lengths_are_log_normal_and_texts_hold_addresses_and_html(pool):
    texts, _, _ = recombine.documents(pool, MIX, 0, 3000)
    texts.to_arrow().validate(full=True)
    lengths = texts.str.len_bytes().to_numpy()
    assert lengths.mean() == pytest.approx(MIX.mean_bytes, rel=0.1)
    assert np.log(lengths).std() == pytest.approx(MIX.sigma, rel=0.1)
    assert min(mask(texts.to_arrow())[1:]) > 0
    assert 0.01 < texts.str.contains("<a href").mean() < 0.2


def test_only_planted_duplicates_match_at_several_times_the_real_text(pool):
    texts, kinds, originals = recombine.documents(pool, MIX, 0, 600)
    assert texts.str.len_bytes().sum() > 4 * len(pool.data)
    matching = brute_force.matches(texts.to_list())
    assert all(originals[a] == originals[b] for a, found in enumerate(matching) for b in found)
    pairs = {
        kind: [(texts[int(row)], texts[int(originals[row])]) for row in np.where(kinds == kind)[0]]
        for kind in (recombine.EXACT, recombine.NORMALIZED, recombine.NEAR)
    }
    assert {a == b for a, b in pairs[recombine.EXACT]} == {True}
    assert {
        a != b and brute_force.words(a) == brute_force.words(b)
        for a, b in pairs[recombine.NORMALIZED]
    } == {True}
    near = [jaccard(shingles(a), shingles(b)) for a, b in pairs[recombine.NEAR]]
    assert sum(0.75 < similarity < 0.85 for similarity in near) > 10
    assert sum(0.85 <= similarity < 0.95 for similarity in near) > 10


def test_the_vocabulary_keeps_growing(pool):
    early, late = (recombine.documents(pool, MIX, first, 500)[0] for first in (0, 500))
    new = set(" ".join(late).split()) - set(" ".join(early).split())
    assert len(new) > 1000


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        (["Καλημέρα", "Добрий день", "Ναι", "Ναι", "!!!", "???", "!!!"], {0, 1, 2, 4, 5}),
        (["Οδός 1", "ΟΔΟ\u0301Σ, 1!", "οδος 1", "οδός 2", "мʼяч", "м'яч"], {0, 2, 3, 4}),
        ([numbered_words(0, 103), numbered_words(0, 88)], {0}),
        ([numbered_words(0, 103), numbered_words(0, 87)], {0, 1}),
        ([numbered_words(0, 103), numbered_words(6, 109), numbered_words(12, 115)], {0, 2}),
    ],
)
def test_brute_force_follows_the_method(texts, kept):
    assert brute_force.survivors(brute_force.matches(texts), range(len(texts))) == kept


def test_brute_force_equals_comparing_sets(monkeypatch):
    monkeypatch.setattr(brute_force, "_ROWS_AT_ONCE", 7)
    rng = random.Random(1)
    texts = [numbered_words(rng.randrange(12), 60 + rng.randrange(12)) for _ in range(40)]
    sets, matching = list(map(shingles, texts)), brute_force.matches(texts)
    found = {(a, b) for a, others in enumerate(matching) for b in others if a < b}
    pairs = list(combinations(range(len(texts)), 2))
    assert found == {(a, b) for a, b in pairs if jaccard(sets[a], sets[b]) >= Fraction(17, 20)}
    assert 0 < len(found) < len(pairs)


@pytest.mark.parametrize(
    ("kept", "score"),
    [
        ({0, 2, 3}, (1, 0, 0)),
        ({1, 3}, (2, 0, 0)),
        ({0, 3}, (2, 0, 1)),
        ({0, 1, 2}, (1, 1, 1)),
        (set(), (4, 0, 4)),
    ],
)
def test_the_score_counts_both_faults_and_accepts_any_right_choice(kept, score):
    chain = [numbered_words(0, 103), numbered_words(6, 109), numbered_words(12, 115), "other"]
    assert brute_force.score(brute_force.matches(chain), kept) == score

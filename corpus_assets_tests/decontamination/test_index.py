import random

import pyarrow as pa
import pytest

from corpus_assets.decontamination.index import build_index, first_runs
from corpus_assets.text.words import word_hashes, words_of
from corpus_assets_tests.support import words


def search(texts, items, longest=13, shortest=8):
    """For each text, None or the items that have its earliest run."""
    index = build_index(word_hashes(pa.array(items, pa.string())), longest, shortest)
    runs = first_runs(word_hashes(pa.array(texts, pa.string())), index)
    return [None if run < 0 else index.items_with(run).tolist() for run in runs]


def slow_search(texts, items, longest, shortest):
    owners = {}
    for number, item in enumerate(map(words_of, items)):
        size = min(len(item), longest)
        for start in range(len(item) - size + 1) if size >= shortest else ():
            owners.setdefault(tuple(item[start : start + size]), set()).add(number)

    def first(text):
        for start in range(len(text)):
            for size in range(longest, 0, -1):
                if found := owners.get(tuple(text[start : start + size])):
                    return sorted(found)
        return None

    return [first(words_of(text)) for text in texts]


@pytest.mark.parametrize("seed", range(30))
def test_the_search_equals_the_obvious_one(seed):
    rng = random.Random(seed)
    longest, shortest = rng.choice([(13, 8), (13, 8), (5, 5), (6, 3), (20, 4)])
    vocabulary = ["ναι", "ΝΑΙ,", "όχι", "ο\u0301χι", "ίσως", "так", "7", "x-y"]

    def phrase(most):
        return rng.choices(vocabulary, k=rng.randrange(most))

    items = [phrase(30) for _ in range(20)]
    quotes = [rng.choice(items)[rng.randrange(3) : rng.randrange(5, 30)] for _ in range(60)]
    texts = [" ".join(phrase(9) + quote + phrase(9)) for quote in quotes]
    items = [" ".join(item) for item in items]
    expected = slow_search(texts, items, longest, shortest)
    assert any(expected)
    assert search(texts, items, longest, shortest) == expected


def test_a_run_is_found_wherever_it_starts_in_a_long_text():
    texts = [f"{'x ' * start}{words(0, 12)}" for start in range(1000, 1050)]
    assert search(texts, [words(0, 20), words(50, 57)]) == [[0]] * 50


def test_a_run_spans_neither_two_texts_nor_two_items():
    assert search([words(0, 6), words(7, 12)], [words(0, 12)]) == [None, None]
    assert search([words(5, 24)], [words(0, 14), words(15, 29)]) == [None]


def test_nothing_is_found_without_an_item_long_enough():
    assert search([words(0, 30), None, ""], [words(0, 6), None]) == [None] * 3

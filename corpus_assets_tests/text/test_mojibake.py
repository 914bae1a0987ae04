import numpy as np
import pyarrow as pa
import pytest

from corpus_assets.text.mojibake import mojibake_badness
from corpus_assets_tests.shared_material import needs_shared
from corpus_assets_tests.text.cleaning import reference
from corpus_assets_tests.text.cleaning.samples import THEMES, random_texts, real_texts


def scores(texts):
    return mojibake_badness(pa.array(texts, pa.large_string())).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Καλημέρα,   <b>κόσμε</b>…\r\n\f½ \x89 \uf061 ", 0),
        ("Καλημέρα".encode("iso-8859-7").decode("latin-1"), 1),
        ("créé àéî", 0),
        ("αβγ\ufffd", 1 / 4),
        ("αβ/uni03B1", 8 / 10),
        ("https://example.gr/g123", 0),
        ("αβγδε ƁƂƃƄ", 4 / 10),
        ("ÀÀÀÀ\ufffdƁƂƃƄ", 1),
        ("```\n/g1 \xad", 1 / 9),
        ("![](data:,/g1)", 0),
    ],
)
def test_worked_case(text, expected):
    assert scores([text]) == [expected]


@pytest.mark.parametrize("theme", THEMES)
def test_agrees_with_the_reference_on_random_text(theme):
    texts = random_texts(theme)
    for text, score in zip(texts, scores(texts), strict=True):
        assert score == reference.mojibake_badness(text), ascii(text)


@needs_shared
def test_agrees_with_the_reference_on_real_text():
    texts = real_texts()
    assert scores(texts) == [reference.mojibake_badness(text) for text in texts]


def test_nulls_slices_and_empty_arrays():
    texts = pa.array(["\ufffd", None, "α\ufffd", "", "\ufffd"], pa.large_string())
    assert mojibake_badness(texts[1:4]).tolist() == [0, 0.5, 0]
    assert mojibake_badness(texts[:0]).shape == (0,)
    assert mojibake_badness(texts[:0]).dtype == np.float64

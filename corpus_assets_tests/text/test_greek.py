import json
import random
import re
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus_assets.text.greek import greek_scores
from corpus_assets_tests.shared_material import SHARED, needs_shared

GREEK = "[\u0370-\u03ff\u1f00-\u1fff]"
MARK = "[\u0300-\u036f\u1dc0-\u1dff\u20d0-\u20ff]"
SPACE = r"[^\S\x1c-\x1f]"
VOWELS = set("αεηιουωάέήίόύώϊϋΰΑΕΗΙΟΥΩΆΈΉΊΌΎΏ")
BAD_PAIRS = {"κξ", "γξ", "χξ", "πψ", "βψ", "φψ", "ρλ", "μρ", "γβ", "δτ", "τδ", "βπ", "πβ"}
LOWER = {code: code + 0x20 for code in range(0x391, 0x3AA)}


def slow_penalty(word, ends_text):
    runs = [(is_vowel, len(list(run))) for is_vowel, run in groupby(word, VOWELS.__contains__)]
    counted = runs if ends_text else runs[:-1]
    doubles = [letter for letter, run in groupby(word) if len(list(run)) == 2]
    return (
        sum(max(size - 3, 0) * (1 if is_vowel else 1.5) for is_vowel, size in counted)
        + 2 * sum(letter not in "γκλμνπρστ" for letter in doubles)
        + 2.5 * word.endswith("σ")
        + 2 * sum(a + b in BAD_PAIRS for a, b in pairwise(word.translate(LOWER)))
        + min(max(len(word) - 20, 0), 380)
    )


def slow_scores(text):
    lines = [line for line in re.split("(?<=\n)", text) if not re.fullmatch(f"{SPACE}*", line)]
    table = re.compile(rf"{SPACE}*\|(.*\|)?{SPACE}*")
    tables = [line for line in lines if table.fullmatch(line)]
    prose = "".join(line for line in re.split("(?<=\n)", text) if not table.fullmatch(line))
    bare = re.sub(MARK, "", prose)
    words = list(re.finditer(f"{GREEK}+", bare))
    size = sum(len(word[0]) for word in words)
    penalty = sum(slow_penalty(word[0], word.end() == len(bare)) for word in words)
    short = sum(len(word[0]) <= 2 for word in words)
    tokens = [token for token in re.split(SPACE, prose) if re.search(GREEK, token)]
    polytonic = [token for token in tokens if re.search(f"[\u1f00-\u1fff]|{MARK}", token)]
    return (
        1000 * penalty / size + max(0, 1000 * short / size - 26) if size else 0,
        size,
        len(polytonic) / len(tokens) if tokens else 0,
        len(tables) / len(lines) if lines else 0,
    )


def scores_of(texts):
    return np.column_stack(greek_scores(pa.array(texts, pa.large_string())))


def assert_equals_slow_scores(texts):
    np.testing.assert_allclose(scores_of(texts), list(map(slow_scores, texts)), rtol=1e-12)


def test_equals_slow_scores_on_random_texts():
    generator = random.Random(0)
    pieces = [
        *"ααεΑΆϊΐσσςΣκξγβΓΒπψΠτδρλμΜἀῶ\u0370\u03ff\u1fff\u0301\u1dc0\u20d0",
        *"  \n\n\r\t\x1c\x85\xa0\u2028\u3000\u3001||.aї😀",
        *("αεηι", "κρστ", "πολύ" * 5, "λα" * 201, "\n|", "|\n"),
    ]
    texts = ["".join(generator.choices(pieces, k=generator.randrange(25))) for _ in range(4000)]
    words = ["".join(generator.choices("ασκξ\u0301ἀ", k=size)) for size in range(70)]
    texts += ["".join(generator.choices(pieces + words, k=300)) for _ in range(100)]
    assert_equals_slow_scores(texts)


def test_nulls_slices_and_no_texts():
    scores = greek_scores(pa.array(["κρστπ", None, "", "Σάββατο\n| α |", "ω"])[1:-1])
    assert np.column_stack(scores).tolist() == [[0] * 4, [0] * 4, [2000 / 7, 7, 0, 0.5]]
    assert [column.dtype for column in scores] == [np.float64, np.int64, np.float64, np.float64]
    assert scores_of([]).shape == (0, 4)


@needs_shared
def test_equals_upstream_scores():
    with (SHARED / "cases/badness.jsonl").open(encoding="utf-8") as lines:
        cases = list(map(json.loads, lines))
    columns = ("greek_badness_score", "len_greek", "polytonic_ratio", "table_ratio")
    expected = [[case[column] for column in columns] for case in cases]
    np.testing.assert_allclose(scores_of([case["text"] for case in cases]), expected, atol=1e-6)


@needs_shared
def test_equals_slow_scores_on_real_text():
    texts = pq.read_table(SHARED / "corpora/gazette/part-0.parquet")["text"].to_pylist()
    assert_equals_slow_scores([text[:5000] for text in texts[::5]])

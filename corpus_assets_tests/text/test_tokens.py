import json
import random

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from corpus_assets.text.tokens import FastEncoder, PlainEncoder, fast_encoder_agrees
from corpus_assets_tests.shared_material import SHARED, needs_shared
from corpus_assets_tests.support import TOKENIZER

PIECES = [*"αάΆᾷїЇaZ19 \n\t.,'’\u0301😀", "<email-pii>", "</s>", " και", "'ll", "\r\n"]
PIECES += [*"    \xa0\x85\u1680\u2003\u2028\u205f\u3000»/", "μακροσκελέστατος", "x" * 300]


def assert_same_tokens(definition, texts):
    texts = pa.array(["skipped", *texts], pa.large_string())[1:]
    fast, plain = FastEncoder(definition)(texts), PlainEncoder(definition)(texts)
    assert fast.offsets.tolist() == plain.offsets.tolist()
    assert fast.ids.tolist() == plain.ids.tolist()
    counter = FastEncoder(definition)
    for _ in ("new", "remembered"):
        assert counter.count(texts).tolist() == np.diff(plain.offsets).tolist()


def random_texts():
    chance = random.Random(0)
    return ["".join(chance.choices(PIECES, k=chance.randrange(60))) for _ in range(1000)]


def changed(**settings):
    return json.dumps(json.loads(TOKENIZER.read_text("utf-8")) | settings)


def split_by(pattern):
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated",
        "invert": False,
    }
    as_bytes = json.loads(changed())["pre_tokenizer"] | {"use_regex": False}
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, as_bytes]}}


def with_added_token(content, **flags):
    added = json.loads(changed())["added_tokens"]
    return {"added_tokens": [*added, added[0] | {"id": 600, "content": content, **flags}]}


CL100K = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        split_by(CL100K),
        {"normalizer": {"type": "NFC"}},
        {"pre_tokenizer": json.loads(changed())["pre_tokenizer"] | {"add_prefix_space": True}},
        with_added_token("a a"),
        with_added_token("Z9", rstrip=True),
        with_added_token("Z9", lstrip=True),
    ],
)
def test_the_fast_encoder_equals_tokenizers(settings):
    assert fast_encoder_agrees(changed(**settings))
    assert_same_tokens(changed(**settings), [*random_texts(), "a a a Z9  Z9 a", "a " * 5000])


def test_new_words_are_counted_in_joined_texts(monkeypatch):
    texts = pa.array(random_texts(), pa.large_string())
    monkeypatch.delattr(FastEncoder, "_count")
    assert (
        FastEncoder(changed()).count(texts).tolist()
        == PlainEncoder(changed()).count(texts).tolist()
    )


@needs_shared
@pytest.mark.parametrize("name", ["news", "koine", "uk_news"])
def test_the_fast_encoder_equals_tokenizers_on_real_text(name):
    texts = pl.read_ndjson(SHARED / "corpora" / f"{name}.jsonl.zst")["text"]
    definition = (SHARED / "corpora" / "tokenizer.json").read_text("utf-8")
    assert fast_encoder_agrees(definition)
    assert_same_tokens(definition, [*texts, *texts.str.normalize("NFD").head(5), *random_texts()])


@pytest.mark.parametrize(
    "settings",
    [
        {"normalizer": {"type": "Lowercase"}},
        {
            "pre_tokenizer": {
                "type": "Sequence",
                "pretokenizers": [
                    {"type": "Digits", "individual_digits": True},
                    {"type": "WhitespaceSplit"},
                    json.loads(changed())["pre_tokenizer"],
                ],
            }
        },
    ],
)
def test_other_tokenizers_are_counted_by_tokenizers(project, settings):
    text = "ΚΑΛΗ μέρα 2024  και"
    (project.folder / "tokenizer.json").write_text(changed(**settings), "utf-8")
    project.settings["tokens"]["tokenizer"] = "tokenizer.json"
    made = project.add("a", [text]).build()
    assert not fast_encoder_agrees(changed(**settings))
    expected = len(PlainEncoder(changed(**settings))(pa.array([text])).ids) + 1
    assert made["release"].summary["tokens"] == expected


def test_truncation_and_padding_are_ignored():
    limits = changed(
        truncation={"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        padding={
            "strategy": {"Fixed": 50},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "</s>",
        },
    )
    texts = pa.array(["x y z<ip-pii>"], pa.large_string())
    for encoder in (PlainEncoder, FastEncoder):
        assert encoder(limits)(texts).offsets.tolist() == [0, 6]

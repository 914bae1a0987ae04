import json
import random

import polars as pl
import pyarrow as pa
import pytest

from corpus_assets.text.tokens import FastEncoder, PlainEncoder, fast_encoder_agrees
from corpus_assets_tests.shared_material import SHARED, needs_shared
from corpus_assets_tests.support import TOKENIZER

PIECES = [*"αάΆᾷїЇaZ19 \n\t.,'’\u0301😀", "<email-pii>", "</s>", " και", "'ll", "\r\n"]


def assert_same_tokens(definition, texts):
    texts = pa.array(["skipped", *texts], pa.large_string())[1:]
    fast, plain = FastEncoder(definition)(texts), PlainEncoder(definition)(texts)
    assert fast.offsets.tolist() == plain.offsets.tolist()
    assert fast.ids.tolist() == plain.ids.tolist()


def changed(**settings):
    return json.dumps(json.loads(TOKENIZER.read_text("utf-8")) | settings)


def test_the_fast_encoder_equals_tokenizers():
    chance = random.Random(0)
    texts = ["".join(chance.choices(PIECES, k=chance.randrange(60))) for _ in range(500)]
    assert fast_encoder_agrees(changed())
    assert_same_tokens(changed(), texts)


@needs_shared
@pytest.mark.parametrize("name", ["news", "koine", "uk_news"])
def test_the_fast_encoder_equals_tokenizers_on_real_text(name):
    texts = pl.read_ndjson(SHARED / "corpora" / f"{name}.jsonl.zst")["text"]
    definition = (SHARED / "corpora" / "tokenizer.json").read_text("utf-8")
    assert fast_encoder_agrees(definition)
    assert_same_tokens(definition, [*texts, *texts.str.normalize("NFD").head(5)])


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

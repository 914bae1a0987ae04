import json

import pytest

from corpus_assets_tests.export.helpers import exported, word_tokenizer
from corpus_assets_tests.hub.stand_in import hub
from corpus_assets_tests.support import words

__all__ = ["hub"]


@pytest.mark.parametrize(
    ("config", "end_id"), [({}, 99), ({"tokenizer_config.json": b'{"eos_token": "<end>"}'}, 98)]
)
def test_a_benchmark_and_a_tokenizer_from_the_hub(project, hub, config, end_id):
    tokenizer = word_tokenizer(100, ["<end>", "</s>"]).encode()
    hub.add("lab/model", {"tokenizer.json": tokenizer, "model.safetensors": b"w", **config})
    hub.add("datasets/lab/exam", {"test.jsonl": json.dumps({"text": words(10, 22)}).encode()})
    benchmark = {"name": "exam", "files": "hf://datasets/lab/exam/test.jsonl"}
    project.add("web", ["w1 w2", words(5, 30)])
    project.settings |= {
        "tokens": {"tokenizer": "hf://lab/model@main/tokenizer.json"},
        "decontaminate": {"benchmarks": [benchmark], "max_share": 0.5},
        "export": {},
    }
    project.build()
    assert exported(project) == [[1, 2, end_id]]
    assert not hub.asked("safetensors")
    hub.requests.clear()
    assert project.plan.is_current()
    assert not hub.requests

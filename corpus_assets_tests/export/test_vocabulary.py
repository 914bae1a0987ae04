import json

import pytest

from corpus_assets.errors import UserError
from corpus_assets_tests.export.helpers import exported, use_word_tokenizer

CONFIG = "model/tokenizer_config.json"


def prepare(project, special, ordinary=(), config=None, **settings):
    project.add("web", ["w1 w2"])
    use_word_tokenizer(project, 10, special, ordinary)
    if config is not None:
        (project.folder / CONFIG).write_text(json.dumps(config))
    project.settings["export"] = settings
    return project


@pytest.mark.parametrize(
    ("special", "options", "end_id"),
    [
        (["<|endoftext|>"], {}, 9),
        ([], {"ordinary": ["</s>"]}, 9),
        (["<|endoftext|>", "<x>"], {"ordinary": ["</s>"]}, 8),
        (["<end>", "</s>"], {"config": {"eos_token": "<end>"}}, 8),
        (["<end>", "</s>"], {"config": {"eos_token": {"content": "<end>", "lstrip": False}}}, 8),
        (["<end>", "</s>"], {"config": {"eos_token": None}}, 9),
        (["<x>", "<end>", "</s>"], {"config": {"eos_token": "<end>"}, "end_token": "<x>"}, 7),
    ],
)
def test_where_the_end_token_comes_from(project, special, options, end_id):
    prepare(project, special, **options).build()
    assert exported(project) == [[1, 2, end_id]]


@pytest.mark.parametrize(
    ("special", "options", "message"),
    [
        (["<end>"], {}, "has none of </s>"),
        (["</s>", "<|endoftext|>"], {}, "has </s> and <"),
        (["</s>"], {"end_token": "<end>"}, "'<end>', is not in the tokenizer"),
        (["</s>"], {"config": {"eos_token": "<end>"}}, "eos_token of model/tokenizer_config.json"),
        (["</s>"], {"config": []}, "can't be read"),
    ],
)
def test_no_sure_end_token_is_an_error_before_any_work(project, special, options, message):
    with pytest.raises(UserError, match=message):
        next(prepare(project, special, **options).run().update())


@pytest.mark.parametrize("tokenizer", ["model/tokenizer.json", "model"])
def test_a_config_that_comes_or_goes_is_followed(project, tokenizer):
    prepare(project, ["<end>", "</s>"]).settings["tokens"]["tokenizer"] = tokenizer
    project.build()
    (project.folder / CONFIG).write_text('{"eos_token": "<end>"}')
    project.build()
    assert exported(project) == [[1, 2, 8]]
    (project.folder / CONFIG).unlink()
    project.build()
    assert exported(project) == [[1, 2, 9]]
    assert project.plan.is_current()

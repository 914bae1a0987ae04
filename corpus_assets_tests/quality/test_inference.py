import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

from corpus_assets.errors import UserError
from corpus_assets.quality import tokens
from corpus_assets.quality.models import Scoring, wanted_models
from corpus_assets.quality.scoring import ensemble
from corpus_assets_tests.quality.helpers import model, with_scores


def load(project, *folders, label=None, **settings):
    """The ensemble, and a function from texts to a row of scores for each model."""
    extra = {"label": label} if label else {}
    scores = [model(f"m{n}", folder, **extra) for n, folder in enumerate(folders)]
    plan = with_scores(project.add("a", ["text"]), *scores, **{"device": "cpu"} | settings).plan
    files = {k: plan.inputs.fetch(*wanted) for k, wanted in wanted_models(plan.recipe).items()}
    scoring = Scoring.of(plan.recipe, files)
    loaded, keys = ensemble(scoring), [one.key for one in scoring.models]

    def score(texts):
        found = loaded.score(pa.array(texts, pa.large_string()), keys)
        return np.stack([found[key] for key in keys])

    return loaded, score


def assert_plain(tiny, folders, score, limit=512):
    texts = [*tiny.texts(24), "<pad> ма </s> [SEP] ти", "�"]
    expected = np.stack([tiny.plain_logits(folder, texts, limit)[:, 0] for folder in folders])
    assert expected.std(axis=1).min() > 0.01
    np.testing.assert_allclose(score(texts), expected, rtol=0, atol=1e-4)
    return expected


def test_equal_encoders_run_once(project, tiny, heads):
    loaded, score = load(project, *heads)
    [group] = loaded.groups.values()
    loaded.prepare()
    passes = []
    group.encoder.register_forward_hook(lambda *_: passes.append(1))
    score(["один текст"])
    assert len(passes) == 1
    assert_plain(tiny, heads, score)


def test_encoders_that_differ_in_one_weight_are_not_shared(project, tiny, heads, tmp_path):
    def nudge(network):
        network.roberta.encoder.layer[0].output.dense.weight[3, 5] += 0.5

    folders = [heads[0], tiny.save_model(tmp_path / "nudged", 1, edit=nudge), heads[1]]
    loaded, score = load(project, *folders)
    assert [len(group.heads) for group in loaded.groups.values()] == [2, 1]
    expected = assert_plain(tiny, folders, score)
    assert abs(expected[0] - expected[1]).max() > 1e-3


def test_equal_weights_with_another_tokenizer_or_setting_are_not_shared(project, tiny, tmp_path):
    cased = tiny.wordpiece_tokenizer(do_lower_case=False)
    folders = [
        tiny.save_model(tmp_path / "plain", 1, "bert"),
        tiny.save_model(tmp_path / "cased", 1, "bert", tokenizer=cased),
        tiny.save_model(tmp_path / "relu", 1, "bert", hidden_act="relu"),
        tiny.save_model(tmp_path / "dropout", 2, "bert", hidden_dropout_prob=0),
    ]
    loaded, score = load(project, *folders)
    assert [len(group.heads) for group in loaded.groups.values()] == [2, 1, 1]
    assert_plain(tiny, folders, score)


@pytest.mark.parametrize(
    ("kind", "settings", "groups"),
    [
        ("bert", {}, 1),
        ("roberta", {}, 1),
        ("camembert", {}, 1),
        ("distilbert", {"hidden_dim": 64}, 1),
        ("electra", {}, 1),
        ("deberta-v2", {}, 1),
        ("modernbert", {"classifier_pooling": "mean"}, 1),
        ("gpt2", {}, 2),
    ],
)
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_other_architectures(project, tiny, tmp_path, kind, settings, groups):
    folders = [tiny.save_model(tmp_path / f"m{n}", n, kind, **settings) for n in (1, 2)]
    loaded, score = load(project, *folders)
    assert len(loaded.groups) == groups
    assert_plain(tiny, folders, score)


def test_a_model_with_few_positions_reads_as_many_as_it_has(project, tiny, tmp_path):
    folder = tiny.save_model(tmp_path / "short", 1, max_position_embeddings=46)
    assert_plain(tiny, [folder], load(project, folder)[1], limit=44)


def test_a_tokenizer_that_truncates_on_the_left_is_obeyed(project, tiny, heads, tmp_path):
    tokenizer = tiny.unigram_tokenizer(truncation_side="left")
    folders = [heads[0], tiny.save_model(tmp_path / "left", 1, tokenizer=tokenizer)]
    expected = assert_plain(tiny, folders, load(project, *folders)[1])
    assert abs(expected[0] - expected[1]).max() > 1e-3


def test_the_batches_of_a_gpu_give_the_same_scores(project, tiny, heads, monkeypatch):
    monkeypatch.setattr(tokens, "ON_CPU", tokens.ON_GPU)
    assert_plain(tiny, heads[:1], load(project, heads[0])[1])


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_score_depends_on_no_other_document_or_model(project, tiny, heads, precision):
    texts = tiny.texts(60, longest=40)
    score = load(project, *heads, precision=precision)[1]
    together = score(texts)
    assert np.array_equal(score(texts[::-1])[:, ::-1], together)
    alone = load(project, heads[2], precision=precision)[1]
    assert np.array_equal(np.hstack([alone([text]) for text in texts])[0], together[2])


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_reduced_precision_is_close_and_makes_no_ties(project, tiny, heads, precision):
    texts = tiny.texts(100, longest=40)
    exact = load(project, heads[0])[1](texts)[0]
    reduced = load(project, heads[0], precision=precision)[1](texts)[0]
    assert 0 < abs(reduced - exact).mean() < 0.05 * exact.std()
    assert len(set(reduced)) == len(texts)


def test_a_label_gives_its_probability(project, tiny, tmp_path):
    labels = {"id2label": {0: "bad", 1: "good", 2: "odd"}, "num_labels": 3}
    folder, texts = tiny.save_model(tmp_path / "classes", 1, **labels), tiny.texts(8)
    odds = np.exp(tiny.plain_logits(folder, texts))
    found = load(project, folder, label="good")[1](texts)[0]
    np.testing.assert_allclose(found, odds[:, 1] / odds.sum(axis=1), atol=1e-4)
    with pytest.raises(UserError, match=r"Set `label` for m0.*'bad', 'good', 'odd'"):
        load(project, folder)


@pytest.mark.parametrize("kind", ["unigram", "wordpiece", "byte"])
@pytest.mark.parametrize("side", ["right", "left"])
def test_the_tokens_equal_truncating_the_whole(tiny, kind, side):
    tokenizer = getattr(tiny, f"{kind}_tokenizer")()
    tokenizer.truncation_side = side
    texts = tiny.texts(150, seed=3, longest=300)
    texts += [text.replace(" ", gap) for text in texts[:40] for gap in ("", " " * 40, "\n", "😀 ")]
    texts += ["ма" * 3000, " " * 5000 + "ти", ("ба" * 70 + " ") * 30]
    for limit in (8, 32):
        expected = tokenizer(texts, truncation=True, max_length=limit)["input_ids"]
        tokenizer.backend_tokenizer.no_truncation()
        found = tokens.truncated(tokenizer.backend_tokenizer, pa.array(texts), limit, side)
        assert [encoding.ids for encoding in found] == expected


def test_only_the_start_of_a_long_text_is_tokenized(tiny):
    backend, seen = tiny.unigram_tokenizer().backend_tokenizer, []

    class Watched:
        def __getattr__(self, name):
            return getattr(backend, name)

        def encode_batch(self, texts, **options):
            seen.extend(texts)
            return backend.encode_batch(texts, **options)

    tokens.truncated(Watched(), pa.array(["мама " * 10**6, "ма" * 10**6]), 512, "right")
    assert sum(map(len, seen)) < 30_000


def edit_config(folder, **settings):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_a_model_s_own_code_is_never_run(project, tiny, heads, tmp_path):
    folder, mark = shutil.copytree(heads[0], tmp_path / "custom"), tmp_path / "ran"
    (folder / "custom.py").write_text(f"open({str(mark)!r}, 'w').close()")
    classes = ("AutoConfig", "AutoModelForSequenceClassification")
    edit_config(folder, auto_map=dict.fromkeys(classes, "custom.Own"), attn_implementation="absent")
    assert_plain(tiny, heads[:1], load(project, folder)[1])
    edit_config(folder, model_type="own")
    with pytest.raises(UserError, match="code of its own"):
        load(project, folder)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "no model.safetens"),
        (lambda f: (f / "tokenizer.json").unlink(), "has no tokenizer"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut short"), "can't be loaded"),
        (lambda f: (f / "config.json").write_text("{"), "can't be loaded"),
    ],
)
def test_unusable_files_are_refused(project, heads, tmp_path, spoil, message):
    folder = shutil.copytree(heads[0], tmp_path / "spoilt")
    spoil(folder)
    with pytest.raises(UserError, match=message):
        load(project, folder)


def test_a_bare_encoder_is_refused(project, tiny, heads, tmp_path):
    folder = shutil.copytree(heads[0], tmp_path / "bare")
    tiny.transformers.AutoModel.from_pretrained(heads[0]).save_pretrained(folder)
    with pytest.raises(UserError, match="would be random"):
        load(project, folder)


def test_asking_for_an_absent_gpu_is_an_error(project, tiny, heads, monkeypatch):
    monkeypatch.setattr(tiny.torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="sees no GPU"):
        load(project, heads[0], device="cuda")[1](["текст"])

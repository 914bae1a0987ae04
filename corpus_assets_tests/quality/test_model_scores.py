import io
import json
import shutil
from collections import Counter

import numpy as np
import polars as pl
import pytest

from corpus_assets.pipeline import Run, RunOptions
from corpus_assets.progress import LoggedProgress, Progress
from corpus_assets.quality import model_scores
from corpus_assets.recipe import load_recipe
from corpus_assets.workspace.files import sha256
from corpus_assets_tests.quality.helpers import column, model, with_scores
from corpus_assets_tests.shared_material import SHARED, needs_shared
from corpus_assets_tests.support import TOKENIZER


@pytest.fixture
def scored(tiny, monkeypatch):
    """Each model and text that is scored in this process. `limit` interrupts the scoring."""
    from corpus_assets.quality.inference import Ensemble

    class Calls(list):
        limit = None

    calls, score = Calls(), Ensemble.score

    def watched(self, texts, keys, between):
        if calls.limit is not None and len(calls) >= calls.limit:
            raise KeyboardInterrupt
        found = score(self, texts, keys, between)
        calls.extend((key, text) for key in keys for text in texts.to_pylist())
        return found

    monkeypatch.setattr(Ensemble, "score", watched)
    return calls


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_released_scores_are_those_of_transformers(project, tiny, heads, monkeypatch):
    monkeypatch.setattr(model_scores, "_DOCUMENTS_IN_SEARCH", 7)
    texts = [*tiny.texts(30), "пиши на me@example.com"]
    project.settings["chunk_bytes"] = 3000
    project.add("a", [" ", texts[0], *texts])
    scores = [model("x", heads[0]), column("absent"), model("y", heads[1]), model("z", heads[0])]
    with_scores(project, *scores, min_bucket=0, device="cpu")
    notes = []
    list(Run(project.recipe, project.data, LoggedProgress(notes.append), RunOptions()).update())
    for name, folder in zip("xyz", (*heads[:2], heads[0]), strict=True):
        expected = tiny.plain_logits(folder, texts)[:, 0]
        np.testing.assert_allclose(project.documents()[name], expected, rtol=0, atol=1e-4)
    assert any("scoring 31 documents (cpu, float32) takes about" in note for note in notes)
    assert not any(str(heads[0]) in path.read_text() for path in project.release.glob("*.[mj]*"))


def test_nothing_is_scored_twice(project, tiny, heads, scored, tmp_path):
    first, second = tiny.texts(40, longest=60), tiny.texts(10, seed=1, longest=60)
    scores = [model("x", heads[0]), model("y", heads[1])]
    with_scores(project.add("a", first), *scores, min_bucket=10)
    scored.limit = 20
    with pytest.raises(KeyboardInterrupt):
        project.build(workers=1)
    assert 20 <= len(scored) < 80
    scored.limit = None
    project.build(workers=3)
    assert len(scored) == 80

    with_scores(project, *scores, min_bucket=5).build()
    project.add("b", [*first[:15], *second], priority=1).build()
    assert len(scored) == 100
    moved = model("renamed", shutil.copytree(heads[0], tmp_path / "moved"))
    with_scores(project, moved, model("z", heads[2])).build()
    del project.settings["quality"]
    project.build()
    with_scores(project, *scores, model("z", heads[2])).build()
    assert Counter(Counter(scored).values()) == {1: 150}

    resumed, project.data = project.hashes(), tmp_path / "fresh"
    project.build(workers=1)
    assert project.hashes() == resumed


def test_a_changed_text_model_or_precision_is_scored_again(project, tiny, scored, tmp_path):
    texts, folder = tiny.texts(10, longest=30), tiny.save_model(tmp_path / "model", 1)
    with_scores(project.add("a", texts), model("x", folder), min_bucket=0, device="cpu").build()
    project.add("a", [*texts[:9], "нове"]).build()
    assert len(scored) == 11
    before = project.documents()["x"]
    tiny.save_model(folder, 2)
    project.build()
    exact = project.documents()["x"]
    assert (exact != before).all()
    for precision, same in [("bfloat16", False), ("float32", True)]:
        project.settings["quality"]["precision"] = precision
        project.build()
        assert project.documents()["x"].equals(exact) == same
        assert len(scored) == 31


def test_the_manifest_follows_model_files_that_give_the_same_scores(project, tiny, heads):
    def pinned_config():
        pins = json.loads((project.release / "manifest.json").read_text())["inputs"]["model of x"]
        return next((pin["name"], pin["sha256"]) for pin in pins if "/config" in pin["name"])

    old = shutil.copytree(heads[0], project.folder / "old")
    with_scores(project.add("a", tiny.texts(5, longest=9)), model("x", "old"), min_bucket=0).build()
    config = old.rename(project.folder / "new") / "config.json"
    with_scores(project, model("x", "new"), min_bucket=0).build()
    assert pinned_config() == ("new/config.json", sha256(config))
    config.write_text(config.read_text() + "\n")
    project.build()
    assert pinned_config() == ("new/config.json", sha256(config))


def test_a_nan_from_a_model_is_a_missing_score(project, tiny, heads, tmp_path):
    folder = tiny.save_model(
        tmp_path / "nan", 1, edit=lambda network: network.classifier.out_proj.bias.fill_(np.nan)
    )
    project.add("a", tiny.texts(5, longest=9))
    made = with_scores(project, model("x", folder), model("y", heads[0]), min_bucket=0).build()
    assert made["quality_scores[a]"].summary["missing"] == {"x": 5, "y": 0}
    assert project.documents()["x-int"].null_count() == 5


def test_a_cluster_gives_the_same_release(project, tiny, heads, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    with_scores(project.add("a", tiny.texts(30)), model("x", heads[0]), min_bucket=5).build()
    local, project.data = project.hashes(), tmp_path / "on_cluster"
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, processes=False, **settings) as cluster:
        project.build(scheduler=cluster.scheduler_address)
    assert project.hashes() == local


def test_a_hub_model_is_pinned_and_only_its_needed_files_are_fetched(project, tiny, heads, hub):
    extra = dict.fromkeys(["pytorch_model.bin", "custom.py", "checkpoint-1/config.json"], b"x")
    hub.add("lab/scorer", files_of(heads[0]) | extra, commit="a" * 40)
    texts = tiny.texts(5, longest=9)
    score = model("x", "lab/scorer", revision="a" * 40)
    with_scores(project.add("a", texts), score, min_bucket=0, device="cpu").build()
    expected = tiny.plain_logits(heads[0], texts)[:, 0]
    np.testing.assert_allclose(project.documents()["x"], expected, atol=1e-4)
    pins = json.loads((project.release / "manifest.json").read_text())["inputs"]["model of x"]
    place = f"lab/scorer@{'a' * 40}"
    assert {pin["origin"] for pin in pins} == {f"hf://{place}/{n}" for n in files_of(heads[0])}
    assert place in (project.release / "README.md").read_text()
    assert not hub.asked(r"\.bin|\.py|checkpoint")


def test_lapa_hq_has_the_columns_of_its_card(tiny, heads, hub, tmp_path):
    recipe = load_recipe("lapa-hq")
    for number, score in enumerate(recipe.quality.scores):
        hub.add(score.model, files_of(heads[number % 3]))
    hub.add("lapa-llm/tokenizer", {"tokenizer.json": TOKENIZER.read_bytes()})
    web = "data/ukr_Cyrl/train/000_00000.parquet"
    sources = {
        "Goader/kobza": ("data/0.parquet", {"source": "hplt", "subsource": "cc"}),
        "HuggingFaceFW/fineweb-2": (web, {"language": "ukr", "language_score": 0.99}),
        "HuggingFaceFW/finepdfs": (web, {"language": "ukr_Cyrl"}),
        "lang-uk/malyuk": ("malyuk.jsonlines", {}),
    }
    for seed, (name, (path, fields)) in enumerate(sources.items()):
        texts, file = tiny.texts(40, seed, longest=20), io.BytesIO()
        frame = pl.DataFrame([{"id": f"d{n}", "text": t, **fields} for n, t in enumerate(texts)])
        (frame.write_ndjson if path.endswith("jsonlines") else frame.write_parquet)(file)
        hub.add(f"datasets/{name}", {path: file.getvalue(), "README.md": b"# Card"})
    list(Run(recipe, tmp_path, Progress(), RunOptions()).update())

    released = pl.read_parquet(tmp_path / "lapa-hq/release/data/*.parquet")
    names = ["fineweb-nemotron-edu", "fineweb-mixtral-edu", "alignment", "fasttext-quality"]
    names = [f"{name}-score" for name in (*names, "manipulative", "gec")]
    assert dict([*released.schema.items()][-21:]) == {
        **dict.fromkeys(["file_name", "id", "language", "source", "subsource"], pl.String),
        **dict.fromkeys(["language_score", "median-score", "formula-score"], pl.Float64),
        **dict.fromkeys(names, pl.Float32),
        **{f"{name}-int": pl.Int64 for name in (*names, "max-score")},
    }
    assert set(released["max-score-int"]) == {19}
    assert released["id"].equals(released["source_doc_id"], check_names=False)
    nemotron, mixtral, alignment, fasttext, manipulative, gec = (
        released[name].cast(pl.Float64).to_numpy() for name in names
    )
    formula = np.median([nemotron, mixtral, fasttext], axis=0) * alignment * manipulative * gec
    assert released["formula-score"].to_list() == formula.tolist()


@needs_shared
def test_real_ukrainian_text_builds_a_release(project, heads):
    for name in ("uk_news", "uk_fiction"):
        project.sources[name] = {"name": name, "files": str(SHARED / f"corpora/{name}.jsonl.zst")}
    with_scores(project, model("x", heads[0]), weight="documents").build()
    assert project.documents().height == 62 // 20


def test_scores_from_a_gpu_serve_auto_but_not_float32(project, tiny, heads, scored):
    project.add("a", tiny.texts(5, longest=9))
    with_scores(project, model("x", heads[0]), min_bucket=0, device="cpu").build()
    [folder] = (project.plan.workspace.home / model_scores.STORE).iterdir()
    folder.rename(folder.with_name(folder.name.replace("float32", "auto")))
    shutil.rmtree(project.plan.workspace.work)
    project.build()
    assert len(scored) == 5
    project.settings["quality"]["precision"] = "float32"
    project.build()
    assert len(scored) == 10

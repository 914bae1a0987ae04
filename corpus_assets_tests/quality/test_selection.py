import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from corpus_assets.errors import UserError
from corpus_assets.pipeline import Run, RunOptions
from corpus_assets.progress import LoggedProgress
from corpus_assets.quality import scores as scores_stage
from corpus_assets_tests.quality.helpers import column, model, slow_buckets, with_scores
from corpus_assets_tests.support import words


def records(prefix, **fields):
    rows = enumerate(zip(*fields.values(), strict=True))
    return [
        {"id": f"{prefix}{n}", "text": f"{prefix} {n:04}", **dict(zip(fields, row, strict=True))}
        for n, row in rows
    ]


def kept(project):
    return project.documents()["source_doc_id"].to_list()


def warnings(output):
    return {verdict.check: verdict.message for verdict in output.warnings}


@pytest.mark.parametrize("weight", ["bytes", "documents"])
def test_selection_equals_the_method(project, weight):
    rng, names = random.Random(1), ["a", "b", "c", "d"]
    rows = [
        {"id": f"d{n}", "text": words(1, rng.randint(1, 30), f"ж{n}x") + " me@example.com"}
        | {name: rng.randint(0, 64) / 32 for name in names if rng.random() < 0.9}
        for n in range(200)
    ]
    twins = [row | {"id": "twin", "a": 99} for row in rows[:30]]
    project.settings["chunk_bytes"] = 4000
    project.add("one", [{"text": " ", "a": 99}, *rows[:120]], priority=1)
    project.add("two", [*twins, *rows[120:]])
    settings = [{"formula": "median"}, {"formula": "median", "invert": True}, {"floor": 3}]
    settings.append({"formula": "product"})
    scores = [column(name, **more) for name, more in zip(names, settings, strict=True)]
    made = with_scores(project, *scores, weight=weight, min_bucket=17).build()

    weights = [len(row["text"].encode()) if weight == "bytes" else 1 for row in rows]
    buckets = {n: slow_buckets([row.get(n) for row in rows], weights, n == "b") for n in names}
    expected, admitting = [], []
    for number, row in enumerate(rows):
        own = [buckets[name][number] for name in names]
        admits = [name for name, bucket in zip(names, own, strict=True) if (bucket or 0) >= 17]
        if admits and (own[2] or 0) >= 3:
            a, b, c, d = map(row.get, names)
            median = None if None in (a, b) else (a + b) / 2
            formula = None if None in (median, d) else median * d
            expected.append((row["id"], a, b, c, d, median, formula, *own, max(filter(None, own))))
            admitting.append(admits)
    released = project.documents()
    assert released.select("source_doc_id", *released.columns[-11:]).rows() == expected
    assert released.dtypes[-11:] == [pl.Float32] * 4 + [pl.Float64] * 2 + [pl.Int64] * 5
    reasons = project.removed()["reason"].to_list()
    assert (reasons.count("quality"), reasons.count("exact")) == (200 - len(expected), 30)
    summaries = [made[f"quality_selection[{source}]"].summary for source in ("one", "two")]
    for name in names:
        assert sum(s["admitted_by"][name] for s in summaries) == sum(name in a for a in admitting)
        assert sum(s["admitted_alone"][name] for s in summaries) == admitting.count([name])


def test_a_constant_or_missing_score_selects_nothing_and_warns(project):
    gaps = ["NaN", None, "inf", "poor", 1e39, [1]] * 5 + [*range(10)]
    fields = {"good": range(40, 0, -1), "flat": [0.5] * 40, "gaps": gaps}
    fields["capped"] = [min(n, 30) for n in range(40)]
    project.add("a", records("a", **fields))
    made = with_scores(project, *map(column, [*fields, "absent"])).build()
    assert kept(project) == ["a0", "a1"]
    assert project.documents()["gaps"].to_list() == [None, None]
    found = warnings(made["quality_thresholds"])
    assert found["scores_vary"] == "flat is constant, so all its documents are in bucket 0."
    assert found["scores_not_saturated"].startswith("capped is saturated: 25.0% of the weight")
    assert "gaps is missing for 30 of 40" in found["scores_present"]
    assert "absent is missing for 40 of 40" in found["scores_present"]


def test_sound_scores_pass_and_the_card_describes_them(project):
    project.add("a", records("a", s=range(60, 100))).add("b", records("b", s=range(60)))
    project.add("gone", [" "])
    made = with_scores(project, column("s")).build()
    assert not made["quality_thresholds"].warnings
    assert not made["quality_selection[a]"].warnings
    assert warnings(made["quality_selection[b]"]) == {
        "share_kept": "b keeps 0 of 60 documents (0.0%)."
    }
    card = (project.release / "README.md").read_text()
    for line in ("| `s` | the field `s` | 0 | 5 | 5 |", "| 40 | 5 | 12.5% |", "| 19 | 95 (5) |"):
        assert line in card


def test_a_lost_score_stops_the_build(project, monkeypatch):
    write = scores_stage._write_scores
    monkeypatch.setattr(
        scores_stage,
        "_write_scores",
        lambda slot, chunk, removed, *rest: write(slot, chunk, np.array([0]), *rest),
    )
    with pytest.raises(UserError, match="scores_accounted_for"):
        with_scores(project.add("a", records("a", s=range(5))), column("s")).build()


def test_fields_are_found_in_any_case_nested_and_among_typed_columns(project):
    project.settings["columns"] = {"rank": "int64"}
    project.add("a", records("a", EDU=["1.5", 2], meta=[{"Q": 3}, {"q": 4}], rank=[5, 6]))
    fields = {"x": "edu", "y": "Meta.q", "z": "Rank"}
    with_scores(project, *({"name": n, "column": c} for n, c in fields.items()), min_bucket=0)
    project.build()
    assert project.documents().select(*fields).rows() == [(1.5, 3, 5), (2, 4, 6)]


@pytest.mark.parametrize(
    ("score", "settings"),
    [
        ({}, {"min_bucket": 10}),
        ({}, {"weight": "documents"}),
        ({"invert": True}, {}),
        ({"floor": 18}, {}),
        ({"formula": "product"}, {}),
        ({"column": "t"}, {}),
        ({"name": "renamed"}, {}),
    ],
)
def test_a_rerun_after_an_edit_equals_a_fresh_build(project, tmp_path, score, settings):
    rows = records("a", s=range(40), t=range(40, 0, -1))
    project.add("a", [row | {"text": row["text"] + "!" * row["s"]} for row in rows])
    with_scores(project, column("s"), min_bucket=15).build()
    before = project.documents()
    with_scores(project, column("s") | score, **{"min_bucket": 15} | settings).build()
    assert not project.documents().equals(before)
    rerun, project.data = project.hashes(), tmp_path / "fresh"
    project.build()
    assert project.hashes() == rerun


def test_a_new_source_moves_the_thresholds_of_the_others(project):
    with_scores(project.add("a", records("a", s=range(20))), column("s")).build()
    assert kept(project) == ["a19"]
    project.add("b", records("b", s=range(-20, 0))).build()
    assert kept(project) == ["a18", "a19"]


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([column("Text")], "would add the column 'Text'"),
        ([column("rank")], "would add the column 'rank'"),
        ([column("s"), column("S-int")], "two columns named 's-int'"),
        ([column("max-score")], "two columns named 'max-score-int'"),
        ([column("^.*$")], "it names a column"),
        ([{"name": "s"}], "either `model` or `column`"),
        ([column("s", model="a/b")], "either `model` or `column`"),
        ([column("s", revision="v1")], "belong to a `model`"),
        ([model("s", "./folder", revision="v1")], "must be a Hub id"),
        ([model("s", "./folder")], "No file matches"),
    ],
)
def test_wrong_settings_are_refused_before_any_work(project, scores, message):
    project.settings["columns"] = {"rank": "int64"}
    with pytest.raises(UserError, match=message):
        next(with_scores(project.add("a", ["text"]), *scores).run().update())


def test_columns_need_no_pytorch_and_models_ask_for_the_extra(project, monkeypatch):
    for library in ("torch", "transformers", "corpus_assets.quality.inference"):
        monkeypatch.setitem(sys.modules, library, None)
    with_scores(project.add("a", records("a", s=range(20))), column("s")).build()
    assert kept(project) == ["a19"]
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        project.write(f"model/{name}", [{}])
    with pytest.raises(UserError, match="needs the quality extra"):
        with_scores(project, model("s", "model")).build()


def test_importing_the_stages_does_not_import_pytorch():
    code = "import sys, corpus_assets.quality.stages; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_misspelt_column_is_named_even_if_no_release_follows(project):
    project.add("a", [{"id": n, "text": words(0, 9, f"d{n}x"), "edu": n} for n in range(5)])
    with_scores(project, {"name": "score", "column": "eud"})
    notes = []
    with pytest.raises(UserError, match="not_empty"):
        list(Run(project.recipe, project.data, LoggedProgress(notes.append), RunOptions()).update())
    assert any("field 'eud'. Check the `column` of score." in note for note in notes)

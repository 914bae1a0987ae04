import re
import shutil

import polars as pl
import pyarrow as pa
import pytest

from corpus_assets.errors import UserError
from corpus_assets.pipeline import CheckFailed, Plan
from corpus_assets.recipe.loading import BUILT_IN_FOLDER
from corpus_assets.text.tokens import PlainEncoder
from corpus_assets.workspace.outputs import Node
from corpus_assets_tests.support import TOKENIZER, words

NEAR = words(0, 199).replace("w100 ", "changed ")


def test_it_agrees_with_the_release_on_every_document_of_the_demo(project, ask, monkeypatch):
    shutil.copytree(BUILT_IN_FOLDER / "demo", project.folder / "demo")
    recipe = shutil.copy(BUILT_IN_FOLDER / "demo.toml", project.folder)
    monkeypatch.setattr(type(project), "recipe_path", recipe)
    project.settings["name"] = "demo"
    project.build()
    for row in project.removed().to_dicts():
        answer = ask("why", row["source_dataset"], row["source_doc_id"])
        assert f"Removed as {row['reason']}." in answer
        if row["kept_source_doc_id"]:
            assert f"{row['kept_source_dataset']} {row['kept_source_doc_id']}\n" in answer
        assert ("kept_reason" in answer) == bool(row["kept_reason"])
    for source, name in project.documents().select("source_dataset", "source_doc_id").rows():
        assert "\nReleased.\n" in ask("why", source, name)


def test_a_released_document_has_its_shard_row_and_tokens(project, ask):
    project.settings["chunk_bytes"] = 400
    texts = [words(0, 10 + n, f"d{n // 2 if n < 12 else n}x") if n % 5 else "" for n in range(24)]
    project.add("a", [*texts[:8], *texts[:8], *texts[8:]]).build()
    encode, shards = PlainEncoder(TOKENIZER.read_text("utf-8")), set()
    for name, text in project.documents().select("source_doc_id", "text").rows():
        answer = ask("why", "a", name)
        shard, row = re.search(r"Shard +(.*), row (\d+)", answer).groups()
        assert pl.read_parquet(shard)["source_doc_id"][int(row)] == name
        tokens = len(encode(pa.array([text])).ids) + 1
        assert re.search(rf"Tokens +{tokens},", answer)
        shards.add(shard)
    assert len(shards) > 3


def test_a_duplicate_has_its_twin_and_a_diff_and_the_twin_has_its_duplicates(project, ask):
    project.add("best", [words(0, 199)], priority=1)
    project.add("rest", [NEAR, words(0, 199), words(0, 199).replace("w7 ", "W7, ")]).build()
    near = ask("why", "rest", "0")
    assert re.search(r"Kept twin +best 0\nSimilarity +0\.950 ", near)
    assert f"… {words(94, 99)} [-w100-] {{+changed+}} {words(101, 106)} …" in near
    assert "w150" not in near
    assert "[-w7-] {+W7,+}" in ask("why", "rest", "2")
    twin = ask("why", "best", "0")
    assert re.search(r"3 documents removed in its favour:\n +rest 0 \(near, 0.950\)\n", twin)
    assert "rest 1 (exact)" in twin and "rest 2 (normalized)" in twin


def test_contamination_shows_the_passage_and_a_twin_that_went_later_says_why(project, ask):
    project.write("exam.jsonl", [{"id": "q7", "text": words(150, 169)}])
    benchmarks = [{"name": "exam", "files": "exam.jsonl"}]
    project.settings["decontaminate"] = {"benchmarks": benchmarks, "max_share": 1}
    project.add("a", [words(0, 199), words(0, 199), "clean"]).build()
    assert re.search(rf"exam, item q7\nPassage +{words(150, 169)}\n", ask("why", "a", "0"))
    assert re.search(r"kept_reason +contaminated", ask("why", "a", "1"))


def test_quality_shows_each_score_and_a_floor_that_was_missed(project, ask):
    scores = [{"name": "up", "column": "n"}, {"name": "down", "column": "n", "invert": True}]
    scores[0]["floor"] = 5
    project.settings |= {"quality": {"weight": "documents", "score": scores}, "chunk_bytes": 200}
    project.add("a", [{"id": n, "text": f"text {n}", "n": n} for n in range(20)]).build()
    assert "up: 19, bucket 19\n" in ask("why", "a", "19")
    answer = ask("why", "a", "0")
    assert "Removed as quality" in answer and "up: 0, bucket 0, below its floor of 5" in answer
    assert "down: 0, bucket 19" in answer


def test_repeated_ids_are_told_apart(project, ask):
    project.settings["chunk_bytes"] = 60
    ids = ["x", "y", "x", "x#2", "-x"]
    project.add("a", [{"id": name, "text": f"number {n}"} for n, name in enumerate(ids)]).build()
    for name, text in project.documents().select("source_doc_id", "text").rows():
        assert ask("why", "a", "--", name).endswith(f"{text}\n")


def test_the_bare_hplt_id_will_do_unless_two_files_have_it(project, ask):
    for file, ids in (("8_1", ["abc", "both"]), ("9_1", ["xabc", "both"])):
        rows = [{"id": i, "text": f"{file} {i}", "web-register": {"NA": 1.0}} for i in ids]
        project.write(f"web/{file}.jsonl", rows)
    project.sources["web"] = {"name": "web", "files": "web/*.jsonl", "hplt": {"min_bin": 8}}
    project.build()
    assert ask("why", "web", "abc") == ask("why", "web", "hplt::8_1.jsonl::abc")
    with pytest.raises(UserError, match=r"hplt::8_1.jsonl::both, hplt::9_1.jsonl::both"):
        ask("why", "web", "both")


def test_errors_say_what_there_is(project, ask):
    project.add("a", [{"id": "Law-7@v1", "text": "one"}])
    with pytest.raises(UserError, match="has not been read"):
        ask("why", "a", "x")
    assert not project.data.exists()
    project.build()
    for wanted, hint in (("law-7", "like it: Law-7@v1"), ("x\udcff", "first id is 'Law-7@v1'")):
        with pytest.raises(UserError, match=hint):
            ask("why", "a", wanted)
    with pytest.raises(UserError, match="Its sources are: a"):
        ask("why", "b", "x")
    workspace = project.plan.workspace
    workspace.path(workspace.output(Node("documents", "a")).parts["chunks"][0]).unlink()
    with pytest.raises(UserError, match="can't be read"):
        ask("why", "a", "Law-7@v1")


def test_text_is_masked_and_cannot_drive_the_terminal(project, ask):
    hostile = "\x1b]0;title\x07 \x9b2J \u202e [red]x[/red] " + "x" * 255 + " maria@example.gr "
    rows = [{"id": "\x1b[2J", "text": words(0, 399), "title": "by maria@example.gr \x1b[1m"}]
    project.add("best", rows, priority=1).add("rest", [hostile + words(0, 399)]).build()
    answers = ask("why", "rest", "0") + ask("why", "best", "\x1b[2J")
    assert r"\x1b]0;title\x07" in answers and "[red]x[/red]" in answers
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|maria", answers)


def test_it_helps_after_a_failed_check(project, ask):
    project.add("a", [words(0, 199), NEAR, words(0, 199)], expect={"max_loss": 0.1})
    with pytest.raises(CheckFailed):
        project.build()
    duplicate, kept = ask("why", "a", "2"), ask("why", "a", "1")
    assert "Removed as near" in duplicate and "A check stopped the last build" in duplicate
    assert "The release has yet to be made" in kept and "Shard" not in kept


def test_outputs_made_from_other_documents_are_not_believed(project, ask):
    project.add("best", [words(0, 199)], priority=1).add("rest", ["one", NEAR]).build()
    assert "stale" not in ask("why", "rest", "1")
    project.write("best.jsonl", [{"id": 9, "text": "new"}, {"id": 0, "text": words(0, 199)}])
    assert "The workspace is stale" in ask("why", "rest", "1")

    def read_again(name):
        for stage in ("source", "documents"):
            list(project.run().make(Node(stage, name)))

    read_again("best")
    assert "[-w100-] {+changed+}" in ask("why", "rest", "1")
    project.write("rest.jsonl", ["one", "no longer a duplicate"])
    read_again("rest")
    assert "dedup_clusters has yet to run" in ask("why", "rest", "1")


def test_a_trial_can_be_asked_about(project, ask):
    project.add("a", ["one", "one", "two"]).build(limit=2)
    assert Plan(project.recipe, project.data, limit=2).is_current()
    assert "Removed as exact" in ask("why", "a", "1", "--limit", "2")

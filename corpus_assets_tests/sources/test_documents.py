import json

import polars as pl
import pytest

from corpus_assets.errors import UserError
from corpus_assets_tests.support import words

GOOD = "Καλημέρα κόσμε, σήμερα είναι μια όμορφη ημέρα."


def test_ids_stay_apart_within_and_between_sources(project):
    for name, ids in {"x": [1, 2, 1, 1], "y": [1]}.items():
        (project.folder / name).mkdir()
        texts = [f"{name} {at}" for at in range(len(ids))]
        pl.DataFrame({"id": ids, "text": texts}).write_parquet(
            project.folder / name / "part-0.parquet"
        )
        project.sources[name] = {"name": name, "files": f"{name}/*.parquet"}
    project.build()
    assert project.documents()["source_dataset", "source_doc_id", "text"].rows() == [
        ("x", "1", "x 0"),
        ("x", "2", "x 1"),
        ("x", "1#2", "x 2"),
        ("x", "1#3", "x 3"),
        ("y", "1", "y 0"),
    ]


def test_a_repeat_passes_over_an_id_that_the_source_has(project):
    project.settings["chunk_bytes"] = 60
    ids = ["a", "a", "a#2", "a", "a#2"]
    project.add("s", [{"id": name, "text": f"t{at}"} for at, name in enumerate(ids)]).build()
    assert project.documents()["source_doc_id"].to_list() == ["a", "a#3", "a#2", "a#4", "a#2#2"]


def test_a_takedown_list_removes_an_id_with_its_repeats(project):
    (project.folder / "gone.txt").write_bytes("\ufeffa\r\n\r\n b#2 \r\nnobody\r\n".encode())
    records = [{"id": name, "text": f"t{at}"} for at, name in enumerate("aabbc")]
    made = project.add("s", records, exclude="gone.txt").build()
    assert project.reasons() == {("s", name): "excluded" for name in ("a", "a#2", "b#2")}
    assert [v.message for v in made["documents[s]"].warnings] == [
        "1 of 3 listed ids name no document."
    ]


def test_hplt_gates(project):
    def page(name, registers, text=None):
        return {
            "id": name,
            "text": text or f"{GOOD} {name}",
            "web-register": registers,
            "xml": "<x/>",
        }

    project.write("web/7_1.jsonl", [page("low", None)])
    pages = [
        page("mt", {"MT": 0.6, "IN": 0.5, "dtp": 0.9}),
        page("tie-before", {"MT": 0.5, "IN": 0.5}),
        page("tie-after", {"MT": 0.5, "NA": 0.5}),
        page("no-registers", None),
        page("no-labels", {}),
        page("blank", {"MT": 1}, " \n"),
        page("bad", {"IN": 1}, "κξκξκξ ψφψφ"),
        page("markup-only", {"IN": 1}, "<p></p>"),
    ]
    project.write("web/10_1.jsonl", pages)
    project.sources["web"] = {
        "name": "web",
        "files": "web/*",
        "hplt": {"min_bin": 8},
        "max_greek_badness": 60,
        "clean": "wave4",
    }
    made = project.build()
    reasons = {
        name.removeprefix("hplt::10_1.jsonl::"): r for (_, name), r in project.reasons().items()
    }
    assert reasons == {
        "mt": "machine_translated",
        "tie-after": "machine_translated",
        "blank": "empty",
        "markup-only": "empty",
        "bad": "greek_badness",
    }
    assert made["hplt_filtered[web]"].summary["documents_in"] == len(pages)
    assert made["hplt_filtered[web]"].parts["chunks"] == made["documents[web]"].parts["chunks"]
    assert all("xml" not in json.loads(m) for m in project.documents()["source_metadata_json"])


def test_an_hplt_file_with_no_bin_is_refused(project):
    with pytest.raises(UserError, match=r"web\.jsonl has no quality bin"):
        project.add("web", [GOOD], hplt={}).build()


@pytest.mark.parametrize(("language", "letters"), [("el", 4), ("uk", None)])
def test_scores_describe_the_text_before_cleaning(project, language, letters):
    project.settings["language"] = language
    project.add("a", ["<b>γεια</b>\ufffd"], clean="wave4").build()
    row = project.documents().row(0, named=True)
    assert (row["text"], row["len_greek"]) == ("γεια", letters)
    assert (row["cleaner_chars_before"], row["cleaner_chars_after"]) == (12, 4)
    assert row["mojibake_badness_score"] == 1 / 12


def test_bad_records_stop_the_build_or_are_counted(project):
    project.add("a", [words(0, 9)]).build()
    before = project.hashes()
    lines = [
        b'{"text": "one"}',
        b'{"text": "ha',
        b"\xff",
        b"[]",
        b'{"text": "\\ud800"}',
        b'{"text": "two"}',
    ]
    (project.folder / "a.jsonl").write_bytes(b"\n".join(lines))
    with pytest.raises(UserError, match=r"a\.jsonl.*line 2"):
        project.build()
    assert project.hashes() == before
    project.sources["a"]["on_bad_record"] = "set-aside"
    project.build()
    assert project.documents()["text"].to_list() == ["one", "two"]
    assert list(project.reasons().values()) == ["bad_record"] * 4


def test_a_missing_field_is_found_before_any_source_is_read(project):
    project.add("a", ["fine"]).add("b", [{"body": "x"}])
    with pytest.raises(UserError, match="body"):
        project.build()
    assert not (project.plan.workspace.work / "documents").exists()


def test_equal_chunks_are_all_kept_count_of(project):
    project.settings["chunk_bytes"] = 30
    project.add("a", [{"id": "x", "text": "the same line"}] * 6).build()
    assert project.removed().height == 5
    assert project.plan.is_current()

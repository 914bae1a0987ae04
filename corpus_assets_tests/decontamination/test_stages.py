import json
import shutil

import polars as pl
import pytest

from corpus_assets.decontamination import benchmarks
from corpus_assets.decontamination.figures import benchmark_figures
from corpus_assets.errors import UserError
from corpus_assets.release.figures import Figures
from corpus_assets_tests.support import words

QUESTION = "Ποια είναι η απόσταση που διανύει ένα τρένο σε δύο ώρες με σταθερή ταχύτητα;"


def pages(count, middle="", prefix="p"):
    return [
        f"{words(0, 30, f'{prefix}{n}a')} {middle} {words(0, 30, f'{prefix}{n}b')}"
        for n in range(count)
    ]


def set_exam(project, items, exam=(), **settings):
    project.write("exam.jsonl", items)
    listed = [{"name": "exam", "files": "exam.jsonl", **dict(exam)}]
    project.settings["decontaminate"] = {"benchmarks": listed, **settings}


def contaminated(project):
    rows = project.removed().filter(reason="contaminated")
    return {row[0]: row[1:] for row in rows["source_doc_id", "benchmark", "benchmark_item"].rows()}


def test_a_question_in_the_middle_of_a_page_is_found_and_named(project):
    project.add("web", [*pages(12), *pages(1, QUESTION.lower().replace(" ", ",\n"), "q")])
    items = [{"id": "easy", "question": "Τι ώρα είναι;"}, {"id": "train", "question": QUESTION}]
    set_exam(project, items, {"text": "question"})
    project.settings["chunk_bytes"] = 2000
    project.build()
    assert contaminated(project) == {"12": ("exam", "train")}
    assert project.documents().height == 12
    figures = Figures(project.recipe, project.plan.workspace)
    assert benchmark_figures(figures, project.recipe) == [("exam", 2, 1, 1)]
    assert "| `exam` | 2 | 1 | 1 |" in (project.release / "README.md").read_text()


@pytest.mark.parametrize(
    ("settings", "removed"),
    [
        ({}, ["13 of 30", "8 of 8", "12 of 12"]),
        ({"words": 14, "min_words": 9}, ["12 of 12"]),
        ({"words": 12, "min_words": 7}, ["13 of 30", "12 of 30", "8 of 8", "12 of 12", "7 of 7"]),
    ],
)
def test_how_much_of_an_item_counts(project, settings, removed):
    quotes = {
        "13 of 30": words(5, 17, "a"),
        "12 of 30": words(5, 16, "a"),
        "8 of 8": words(1, 8, "b"),
        "12 of 12": words(1, 12, "c"),
        "11 of 12": words(1, 11, "c"),
        "7 of 7": words(1, 7, "d"),
    }
    records = enumerate(quotes.items())
    project.add("web", [{"id": k, "text": pages(1, q, f"p{n}")[0]} for n, (k, q) in records])
    items = [words(1, size, prefix) for prefix, size in zip("abcd", (30, 8, 12, 7), strict=True)]
    set_exam(project, items, max_share=1, **settings)
    project.build()
    assert list(contaminated(project)) == removed


def test_a_duplicate_keeps_its_reason_and_tells_why_its_twin_went(project):
    project.add("web", [*pages(10), *pages(1, QUESTION, "q") * 2])
    set_exam(project, [QUESTION])
    summary = project.build()["decontaminated[web]"].summary
    assert project.removed()["source_doc_id", "reason", "kept_reason"].rows() == [
        ("10", "contaminated", None),
        ("11", "exact", "contaminated"),
    ]
    assert (summary["documents_in"], summary["documents_out"]) == (11, 10)


def test_benchmarks_are_read_like_sources(project):
    project.add("web", [*pages(1, words(0, 9)), *pages(1, words(20, 29), "q"), words(40, 49)])
    set_exam(project, [{"id": "q", "text": text} for text in ("x", words(0, 9))], max_share=1)
    quiz = pl.DataFrame({"split": ["train", "test"], "Text": [words(40, 49), words(20, 29)]})
    quiz.write_parquet(project.folder / "quiz.parquet")
    project.settings["decontaminate"]["benchmarks"].append(
        {"name": "quiz", "files": "quiz.parquet", "where": {"split": "test"}}
    )
    project.build()
    assert contaminated(project) == {"0": ("exam", "q#2"), "1": ("quiz", "quiz.parquet:2")}


@pytest.mark.parametrize("content", ["", "\n\n", '{"text": " "}\n'])
def test_an_empty_benchmark_is_an_error(project, content):
    set_exam(project.add("web", pages(3)), [])
    (project.folder / "exam.jsonl").write_text(content)
    with pytest.raises(UserError, match=r"benchmark 'exam' .*empty"):
        project.build()
    assert not project.release.exists()


def test_an_empty_file_among_others_is_an_error_before_any_work(project):
    set_exam(project.add("web", pages(3)), [QUESTION], {"files": "exam*.jsonl"})
    project.write("exam-2.jsonl", [])
    with pytest.raises(UserError, match=r"empty file, exam-2\.jsonl"):
        next(project.run().update())


@pytest.mark.parametrize(
    ("exam", "settings", "message"),
    [
        ({"text": "question"}, {}, "no field 'question'"),
        ({"where": {"id": "other"}}, {}, "is empty"),
        ({"ignore": ["7"]}, {}, "no item '7'"),
        ({}, {"min_words": 14}, "can't be above words"),
        ({}, {"benchmarks": [{"name": "a", "files": "exam.jsonl"}] * 2}, "two benchmarks"),
    ],
)
def test_wrong_settings_are_refused(project, exam, settings, message):
    set_exam(project.add("web", pages(3)), [QUESTION], exam, **settings)
    with pytest.raises(UserError, match=message):
        project.build()


def test_benchmarks_too_large_to_index_are_refused(project, monkeypatch):
    monkeypatch.setattr(benchmarks, "MOST_TEXT_BYTES", 100)
    set_exam(project.add("web", pages(3)), [QUESTION])
    with pytest.raises(UserError, match="only their test splits"):
        project.build()


def test_a_benchmark_of_short_items_only_warns(project):
    set_exam(project.add("web", pages(3, "a b c")), ["a b c", "d"])
    (warning,) = project.build()["benchmark_index"].warnings
    assert "2 of 2 items have under 8 words. Nothing of 'exam'" in warning.message
    assert project.documents().height == 3


def test_a_stock_phrase_blocks_the_release_and_is_named(project):
    phrase, ids = words(0, 12, "stock"), ["by maria@example.com", "second"]
    project.add("large", pages(100, prefix="l"))
    project.add("web", [*pages(8), *pages(2, phrase, "q")])
    items = [{"id": "train", "text": QUESTION}, *({"id": i, "text": f"{i} {phrase}"} for i in ids)]
    set_exam(project, items)
    with pytest.raises(UserError, match="contaminated_share") as raised:
        project.build()
    message = str(raised.value)
    assert "2 of 10 documents of web" in message
    assert "'by <email-pii>' of 'exam' (2, by words that are also in 'second' of 'exam')" in message
    assert "stock0" not in message
    assert not project.release.exists()
    assert project.build(limit=10)["decontaminated[web]"].warnings

    set_exam(project, items, max_share=0.2)
    project.build()
    assert len(contaminated(project)) == 2
    set_exam(project, items, {"ignore": ids})
    project.build()
    assert project.documents().height == 110
    assert "leaves out 2 more of the items of `exam`" in (project.release / "README.md").read_text()


def test_items_that_share_a_stock_phrase_are_named_together(project):
    phrase = words(0, 12, "stock")
    set_exam(project.add("web", pages(4, phrase)), [f"q{n} {phrase}" for n in range(53)])
    with pytest.raises(UserError) as raised:
        project.build()
    others = ", ".join(f"'{n}'" for n in range(1, 51))
    assert f"are also in {others} of 'exam' and 2 more items)" in str(raised.value)


def test_a_change_in_deduplication_reads_no_text_again(project):
    quoting = pages(1, QUESTION, "q")
    set_exam(project.add("web", [*pages(20), *quoting]), [QUESTION])
    project.build()
    project.add("books", [*pages(20, prefix="b"), *quoting], priority=1)
    made = project.build()
    assert "benchmark_index" not in made
    assert made["decontaminated[web]"].tasks_run == 0
    assert project.reasons() == {("web", "20"): "exact", ("books", "20"): "contaminated"}


def test_a_rerun_follows_the_benchmark_and_equals_a_fresh_build(project):
    set_exam(project.add("web", [*pages(20), *pages(1, QUESTION, "q")]), [QUESTION])
    project.build()
    before = json.loads((project.release / "manifest.json").read_text())["inputs"]
    project.write("exam.jsonl", [{"id": 0, "text": QUESTION, "answer": "B"}])
    project.build()
    assert json.loads((project.release / "manifest.json").read_text())["inputs"] != before

    project.write("exam.jsonl", [words(0, 20, "p3a"), "short"])
    project.build()
    assert contaminated(project) == {"3": ("exam", "0")}
    rerun = project.hashes()
    shutil.rmtree(project.data)
    project.build()
    assert project.hashes() == rerun

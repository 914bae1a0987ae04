import random
import re
from collections import Counter
from html.parser import HTMLParser
from itertools import pairwise

import pytest

from corpus_assets.release import assemble
from corpus_assets.report import survey
from corpus_assets.report.charts import compact
from corpus_assets_tests.support import Project, words

GOOD = "Η βιβλιοθήκη της πόλης ανοίγει κάθε πρωί για τους αναγνώστες"


class Page(HTMLParser):
    """Each section's words, the page's elements, and each histogram's counts by span."""

    def __init__(self, project):
        super().__init__()
        self.source = project.plan.workspace.report.read_text("utf-8")
        self.tags, self.attributes, self.bars = set(), set(), []
        self._words, self._section = {}, None
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        values = dict(attributes)
        self.tags.add(tag)
        self.attributes.update(values)
        self._section = values.get("id", self._section)
        if values.get("class") == "plot":
            self.bars.append({})
        elif values.get("class") == "bar":
            span, count = re.fullmatch(r"(.*): (\d+) documents?", values["title"]).groups()
            if int(count):
                self.bars[-1][span] = int(count)

    def handle_data(self, data):
        self._words.setdefault(self._section, []).extend(data.split())

    def __getitem__(self, section):
        return " ".join(self._words[section])


def test_the_funnel_tokens_and_overlaps_are_the_releases(project):
    project.add("best", [words(0, 103), "other"], priority=1, category="Law")
    project.add("rest", [words(0, 88), "", "own", "own", "other"], category="Web").build()
    page = Page(project)
    assert re.search(r"rest 5 empty −1 exact −2 near −1 1 20.0% \d+ Total 7", page["sources"])
    tokens = re.search(r"best 2 2 100% (\d+)", page["sources"])[1]
    assert f"Law 1 2 {tokens} " in page["tokens"]
    assert "rest best 2 40.0% rest itself 1 20.0%" in page["duplicates"]
    assert page.bars[0] == {"0.85 to below 0.86": 1, "exactly 1": 2}


def test_pairs_on_both_sides_of_the_similarity_threshold(project):
    project.add("a", [words(0, 103), words(0, 88), words(0, 103, "v"), words(0, 87, "v")]).build()
    below, above = Page(project)["duplicates"].split("At or above it")
    assert "Similarity 0.840 0 words only in a 3" in below and words(88, 103, "v") in below
    assert "Similarity 0.850 0 words only in a 1" in above and words(89, 103) in above


def test_lengths_are_counted_across_chunks_and_tasks(project, monkeypatch):
    monkeypatch.setattr(survey, "_CHUNKS_IN_TASK", 2)
    rng = random.Random(0)
    lengths = [rng.choice([0, 10, 11, 20, 21, 500, rng.randrange(1, 999)]) for _ in range(60)]
    project.settings["chunk_bytes"] = 2000
    project.add("a", ["α" * length for length in lengths]).build()
    edges = [0, 10, 20, 50, 100, 200, 500, 1000]
    spans = Counter(
        f"{low} to {compact(high)}"
        for length in lengths
        for low, high in pairwise(edges)
        if low < length <= high
    )
    assert Page(project).bars[-1] == spans


def test_badness_examples_are_the_nearest_to_the_limit_and_never_a_takedown(project):
    project.settings["chunk_bytes"] = 600
    texts = [f"{GOOD} {'λόγοσ ' * n}{n}" for n in range(12)]
    project.add("a", texts, max_greek_badness=1e9).build()
    scores = project.documents()["greek_badness_score"]
    assert scores.is_sorted() and scores.n_unique() == len(texts)
    (project.folder / "takedowns.txt").write_text("6\n")
    project.sources["a"] |= {"max_greek_badness": scores[5], "exclude": "takedowns.txt"}
    project.build()
    within, above = Page(project)["badness"].split("Nearest above it")
    assert re.findall(r"Badness [\d.]+ a (\d+)", within) == ["5", "4"]
    assert re.findall(r"Badness [\d.]+ a (\d+)", above) == ["7", "8"]


def test_without_a_limit_the_worst_stretch_of_the_worst_document_is_shown(project):
    project.settings["language"] = "el"
    project.add("a", [GOOD, f"{GOOD} " * 50 + "λόγοσ " * 200 + f"{GOOD} " * 50]).build()
    assert re.search(r"released Badness [\d.]+ a 1 …\S* ?(λόγοσ ){50}", Page(project)["badness"])


def test_quality_and_decontamination(project):
    project.write("exam.jsonl", [words(0, 19), "too short"])
    scores = [{"name": "up", "column": "n"}, {"name": "down", "column": "m", "invert": True}]
    project.settings |= {
        "chunk_bytes": 300,
        "decontaminate": {"benchmarks": [{"name": "exam", "files": "exam.jsonl"}]},
        "quality": {"weight": "documents", "min_bucket": 16, "score": scores},
    }
    rows = [{"id": n, "text": f"text {n}", "n": n, "m": abs(n - 15.25)} for n in range(20)]
    project.add("a", [*rows, words(0, 30)]).build()
    page = Page(project)
    assert page["decontamination"].endswith("exam 2 1 1")
    assert "up ≥ 16 none 0 4 2 33.3% down ≤ 1.75 none 0 4 2 33.3%" in page["quality"]
    examples = re.findall(r"(released|removed) Score ([\d.]+) a (\d+)", page["quality"])
    assert examples == [
        ("released", "16", "16"),
        ("removed", "13", "13"),
        ("released", "1.75", "17"),
        ("removed", "2.25", "13"),
    ]
    assert [sum(bars.values()) for bars in page.bars[-2:]] == [20, 20]


def test_text_stays_text_and_is_masked(project):
    hostile = '<script>alert(1)</script><img src="x" onerror="y"> {{ 7*7 }} maria@example.gr'
    project.settings |= {"title": hostile, "description": hostile, "language": "el"}
    rows = [
        {"id": hostile, "text": f"{hostile} {words(0, 299)}"},
        {"id": "nikos@example.gr", "text": f"{words(0, 299)} 203.0.113.9 </p></style>"},
    ]
    project.add(hostile, rows, files="a.jsonl", category=hostile).add("blank", [""]).build()
    page = Page(project)
    assert "<script>alert(1)</script>" in page["duplicates"] and "{{ 7*7 }}" in page["badness"]
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "onerror"}
    assert not re.search(r'example\.gr|203\.0|url\(|@import|href="[^#]', page.source)
    assert "blank releases 0 of 1 documents" in page["warnings"]


def test_a_deleted_report_is_made_again_as_a_fresh_build_makes_it(project, tmp_path):
    fresh = Project(tmp_path / "elsewhere")
    for one in (project, fresh):
        one.add("a", [words(0, 103), words(0, 88), words(0, 87)]).build()
    project.plan.workspace.report.unlink()
    assert list(project.build()) == ["release"]
    assert Page(project).source == Page(fresh).source
    assert "report.html" not in project.hashes()


def test_a_failure_in_rendering_leaves_the_last_release_and_its_report(project, monkeypatch):
    project.add("a", ["one"]).build()
    before = project.hashes(), Page(project).source
    project.write("a.jsonl", ["one", "two"])
    monkeypatch.setattr(assemble, "render_report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        project.build()
    assert (project.hashes(), Page(project).source) == before

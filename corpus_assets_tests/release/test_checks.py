"""Each check, made to fail, so that no release appears."""

import polars as pl
import pyarrow as pa
import pytest

from corpus_assets.dedup import matches
from corpus_assets.pipeline import CheckFailed
from corpus_assets.release import anonymize, assemble, token_counts
from corpus_assets.sources import ids, prepare
from corpus_assets_tests.support import words


def wrap(monkeypatch, module, name, change):
    original = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: change(original(*arguments), *arguments))


def retitled(result, *_):
    table, counts = result
    titles = pa.array(["other"] * table.num_rows, pa.large_string())
    return table.set_column(table.column_names.index("title"), "title", titles), counts


FAULTS = {
    "one_schema": (
        prepare,
        "_documents",
        lambda table, *_: table.append_column("x", table["text"]),
    ),
    "unique_ids": (ids, "renamed", lambda renames, *_: renames.clear()),
    "twins_are_kept": (matches, "_combined", lambda pairs, *_: pairs.with_columns(kept="number")),
    "twins_match": (
        matches,
        "_combined",
        lambda pairs, *_: pairs.with_columns(kept=pl.lit(3, pl.Int64)),
    ),
    "accounted_for": (anonymize, "_kept_rows", lambda table, *_: table.slice(1)),
    "no_address_left": (anonymize, "mask_rows", lambda result, table, _: (table, result[1])),
    "only_text_changed": (anonymize, "mask_rows", retitled),
    "rows_agree": (token_counts, "count_tokens", lambda counts, *_: counts[1:]),
    "removals_recorded": (assemble, "removed_files", lambda *_: {}),
}


@pytest.fixture
def corpus(project):
    texts = [words(0, 99), words(0, 99), words(0, 97), "γράψτε στο info@example.gr"]
    return project.add("a", [{"id": "same", "text": text} for text in texts])


def assert_blocked(project, check):
    with pytest.raises(CheckFailed, match=f"The check {check} failed"):
        project.build()
    assert not project.release.exists()


@pytest.mark.parametrize("check", FAULTS)
def test_a_fault_is_caught(corpus, monkeypatch, check):
    wrap(monkeypatch, *FAULTS[check])
    assert_blocked(corpus, check)


@pytest.mark.parametrize("check", ["no_address_left", "only_text_changed", "rows_agree"])
def test_a_faulty_part_is_not_reused(corpus, monkeypatch, check):
    wrap(monkeypatch, *FAULTS[check])
    assert_blocked(corpus, check)
    monkeypatch.undo()
    corpus.build()
    assert corpus.documents().height == 2


def test_a_false_near_match_is_caught(project, monkeypatch):
    wrap(monkeypatch, *FAULTS["twins_match"])
    project.add("a", [words(0, 99), words(0, 97), "x", words(200, 299)])
    assert_blocked(project, "twins_match")


def test_a_source_with_no_documents_blocks(corpus):
    assert_blocked(
        corpus.add("b", [{"text": "x", "kind": "a"}], where={"kind": "b"}), "has_documents"
    )


def test_an_empty_release_blocks(project):
    assert_blocked(project.add("a", ["", " "]), "not_empty")


def test_a_source_that_loses_everything_only_warns(corpus):
    made = corpus.add("b", [words(0, 99)]).build()
    assert [v.check for v in made["anonymized_release[b]"].warnings] == ["keeps_documents"]
    assert [path.name for path in (corpus.release / "data").iterdir()] == ["a-00000.parquet"]


@pytest.mark.parametrize(
    ("check", "broken", "met"),
    [
        ("expected_count", {"documents": 3}, {"documents": 3, "tolerance": 0.34}),
        ("expected_loss", {"max_loss": 0.49}, {"max_loss": 0.5}),
    ],
)
def test_expectations_block_or_warn(corpus, check, broken, met):
    corpus.sources["a"]["expect"] = broken
    assert_blocked(corpus, check)
    corpus.sources["a"]["expect"] = broken | {"severity": "warn"}
    assert [v.check for v in corpus.build()["anonymized_release[a]"].warnings] == [check]
    corpus.sources["a"]["expect"] = met
    assert not corpus.build()["anonymized_release[a]"].warnings

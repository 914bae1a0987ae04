import random

import polars as pl
import pytest

from corpus_assets.dedup import candidates, sketches, verify
from corpus_assets.dedup.buckets import LARGEST_COMPARED_BUCKET
from corpus_assets_tests.brute_force import duplicates
from corpus_assets_tests.shared_material import SHARED, needs_shared
from corpus_assets_tests.support import words


def recorded(project):
    rows = project.removed().filter(pl.col("jaccard").is_not_null()).rows()
    return {(s, i): ((ks, ki), reason, jaccard) for s, i, reason, ks, ki, jaccard, _ in rows}


def expected(project, texts, **settings):
    """For texts that differ in rank by priority, length, source and position alone."""
    ranked = sorted(
        (-project.sources[name].get("priority", 0), -len(text), name, position, text)
        for name in texts
        for position, text in enumerate(texts[name])
        if text.strip()
    )
    return duplicates([((name, str(at)), text) for _, _, name, at, text in ranked], **settings)


def family_of_texts(chance, count):
    vocabulary = [f"λ{number}" for number in range(chance.choice([8, 500]))]
    texts = []
    for _ in range(count):
        if not texts or chance.random() < 0.15:
            texts.append(" ".join(chance.choices(vocabulary, k=chance.choice([0, 3, 6, 40, 150]))))
            continue
        tokens = chance.choice(texts).split()
        for _ in range(chance.choice([0, 0, 1, 1, 2, 4])):
            at = chance.choice([0, len(tokens), chance.randint(0, len(tokens))])
            tokens[at : at + chance.randint(0, 3)] = chance.choices(
                vocabulary, k=chance.randint(0, 3)
            )
        text = " ".join(tokens)
        texts.append(chance.choice([text, text, text.upper(), text + " !"]))
    return texts


@pytest.mark.parametrize("seed", range(12))
def test_equals_brute_force(project, seed, monkeypatch):
    chance = random.Random(seed)
    threshold, size = chance.choice([(0.85, 5), (0.85, 5), (0.5, 3), (0.7, 1), (1.0, 2)])
    if seed % 2:
        monkeypatch.setattr(verify, "SMALLEST_BATCH", 300)
        monkeypatch.setattr(verify, "LARGEST_ARRAY_IN_MEMORY", 1000)
        monkeypatch.setattr(candidates, "SKETCH_BYTES_AT_ONCE", 20_000)
        monkeypatch.setattr(sketches, "WINDOW_BYTES", 20_000)
    texts = family_of_texts(chance, 300)
    chance.shuffle(texts)
    by_source = {"b": texts[:100], "a": texts[100:200], "c": texts[200:]}
    for name, own in by_source.items():
        project.add(name, own, priority=chance.randint(0, 1))
    project.settings |= {"chunk_bytes": 9000, "dedup": {"threshold": threshold, "shingle": size}}
    project.build()
    assert recorded(project) == expected(project, by_source, threshold=threshold, size=size)


def test_templates_spread_round_the_threshold_equal_brute_force(project):
    chance = random.Random(0)
    texts = [
        f"{words(chance.randint(0, 6), 79)} {words(0, chance.randint(2, 14), f'd{number}x')}"
        for number in range(3 * LARGEST_COMPARED_BUCKET)
    ]
    project.add("a", texts).build()
    assert 100 < len(recorded(project)) < len(texts) - 100
    assert recorded(project) == expected(project, {"a": texts})


@needs_shared
def test_law_versions_equal_brute_force(project):
    path = SHARED / "corpora" / "law_versions.jsonl.zst"
    laws = pl.read_ndjson(path).with_row_index()
    project.sources["laws"] = {"name": "laws", "files": str(path)}
    project.settings["language"] = "el"
    chunks = project.build()["documents[laws]"].parts["chunks"]
    scored = pl.concat([project.plan.workspace.scan(part) for part in chunks]).collect()
    ranked = laws.with_columns(
        badness=scored["greek_badness_score"] + scored["mojibake_badness_score"]
    ).sort("badness", -pl.col("text").str.len_chars().cast(int), "index")
    right = duplicates([(("laws", name), text) for name, text in ranked["id", "text"].rows()])
    assert len(right) > 200
    assert recorded(project) == right


def test_short_texts_match_only_by_text_or_words(project):
    project.add("a", ["Καλημέρα", "Добрий день", "Ναι", "Ναι", "!!!", "???", "", None]).build()
    assert project.reasons() == {("a", "3"): "exact", ("a", "6"): "empty", ("a", "7"): "empty"}


@pytest.mark.parametrize(
    ("last", "removed"), [(88, {("a", "1"): (("a", "0"), "near", 0.85)}), (87, {})]
)
def test_the_threshold_itself_matches(project, last, removed):
    project.add("a", [words(0, 103), words(0, last)]).build()
    assert recorded(project) == removed


def test_a_document_like_only_a_removed_one_stays(project):
    project.add("first", [words(0, 103)], priority=2).add("second", [words(6, 109)], priority=1)
    project.add("third", [words(12, 115)]).build()
    assert project.reasons() == {("second", "0"): "near"}


def test_a_shared_template_removes_nothing(project):
    project.add("a", [f"{words(0, 79)} {words(0, 19, f'd{n}x')}" for n in range(3000)]).build()
    assert project.documents().height == 3000


def test_a_flood_of_copies_keeps_one(project):
    project.add("a", [f"{words(0, 99)} end{number:04}" for number in range(3000)]).build()
    assert project.documents()["source_doc_id"].to_list() == ["0"]
    assert set(project.removed()["kept_source_doc_id"]) == {"0"}


def test_a_book_and_its_second_edition(project):
    book = words(0, 200_000)
    project.add("a", [book, book.replace(" w777 ", " ")]).build()
    assert project.reasons() == {("a", "1"): "near"}


@pytest.mark.parametrize(
    ("worse", "settings"),
    [
        ("{} κξκξκξ ψφψφ", {}),  # Greek badness
        ("{} ÁëöÜâçôï", {}),  # mojibake
        ("{} <b>και</b> άλλα", {"clean": "wave4"}),  # cleaner loss
    ],
)
def test_badness_and_loss_outrank_length(project, worse, settings):
    text = " ".join(f"λόγος{number}" for number in range(100))
    project.settings["language"] = "el"
    project.add("a", [worse.format(text), text], **settings).build()
    assert project.reasons() == {("a", "0"): "near"}


def test_an_excluded_document_displaces_nothing(project):
    (project.folder / "gone.txt").write_text("0\n")
    project.add("a", [words(0, 50), words(0, 50)], exclude="gone.txt").build()
    assert project.reasons() == {("a", "0"): "excluded"}

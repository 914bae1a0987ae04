"""Reruns with decontamination, quality selection and export all switched on."""

import json
import random

import polars as pl
import pytest

from corpus_assets.workspace.files import sha256
from corpus_assets_tests.pipeline.test_reruns import (
    assert_equals_a_fresh_build,
    edit_at_random,
    pages,
)
from corpus_assets_tests.quality.conftest import heads, tiny
from corpus_assets_tests.quality.helpers import column, model, with_scores
from corpus_assets_tests.support import TOKENIZER, Project

__all__ = ["heads", "tiny"]


class ScoredProject(Project):
    """Each source's records have the fields x and y, which follow from `salt`."""

    salt = 0

    def write(self, file_name, records):
        rows = []
        for number, text in enumerate(records):
            chance = random.Random(f"{self.salt} {file_name} {number}")
            y = chance.choice([None, 0, 1, 2.5, chance.random()])
            rows.append({"id": number, "text": text, "x": chance.random(), "y": y})
        super().write(file_name, rows)


def quotes(chance, texts):
    quoted = (chance.choice(chance.choice([*texts.values()])).split() for _ in range(3))
    return [" ".join(words[3 : chance.choice([9, 12, 20])]) for words in quoted]


def edit_optional_stages(chance, project, texts, scores):
    quality, rules, export = (project.settings[n] for n in ("quality", "decontaminate", "export"))
    score, exam = chance.choice(quality["score"]), rules["benchmarks"][0]
    choices = [
        (quality, {"min_bucket": [0, 6, 10], "weight": ["bytes", "documents"]}),
        (score, {"invert": [True, False], "floor": [0, 2], "formula": ["median", "product"]}),
        (rules, {"words": [8, 13, 20], "min_words": [5, 8]}),
        (exam, {"ignore": [[], ["0"], ["1", "2"]], "name": ["exam", "quiz"]}),
        (export, {"seed": [1, 2], "validation": [0, 0.3], "shard_tokens": [500, 10**6]}),
    ]
    match chance.randrange(8):
        case 0:
            project.write("exam.jsonl", quotes(chance, texts))
        case 1:
            project.salt += 1
            for name, own in texts.items():
                project.write(f"{name}.jsonl", own)
        case 2:
            chosen = zip("pqr", chance.sample(scores, chance.randint(2, 3)), strict=False)
            quality["score"] = [origin | {"name": name} for name, origin in chosen]
        case 3:
            config = project.folder / "tokenizer_config.json"
            if config.exists():
                config.unlink()
            else:
                config.write_text(json.dumps({"eos_token": "x"}))
        case 4:
            project.sources = dict(reversed(project.sources.items()))
        case _:
            table, values = chance.choice(choices)
            key = chance.choice([*values])
            table[key] = chance.choice(values[key])


def exported(root):
    return {path.name: sha256(path) for path in (root / "corpus/export").iterdir()}


def assert_kept_reasons_are_those_of_the_kept(project):
    reasons = project.reasons()
    duplicates = project.removed().filter(pl.col("kept_source_doc_id").is_not_null())
    for row in duplicates.to_dicts():
        kept = row["kept_source_dataset"], row["kept_source_doc_id"]
        assert row["kept_reason"] == reasons.get(kept)


def follow_a_history(tmp_path, seed, scores, steps):
    chance, project = random.Random(seed), ScoredProject(tmp_path / "project")
    texts = {"a": pages("a"), "b": [*pages("b", 14), *pages("a", 6)]}
    (project.folder / "tokenizer.json").write_bytes(TOKENIZER.read_bytes())
    project.write("exam.jsonl", quotes(chance, texts))
    project.settings |= {
        "chunk_bytes": 1500,
        "tokens": {"tokenizer": "tokenizer.json"},
        "decontaminate": {"benchmarks": [{"name": "exam", "files": "exam.jsonl"}], "max_share": 1},
        "export": {"validation": 0.1, "shard_tokens": 2000},
    }
    with_scores(project, *map(dict, scores), min_bucket=8)
    project.add("a", texts["a"]).add("b", texts["b"]).build()
    for step in range(steps):
        for _ in range(chance.randint(1, 2)):
            if chance.random() < 0.35:
                edit_at_random(chance, project, texts)
            else:
                edit_optional_stages(chance, project, texts, scores)
        project.build()
        assert project.plan.is_current()
        assert_equals_a_fresh_build(project, tmp_path / f"fresh{step}")
        assert exported(project.data) == exported(tmp_path / f"fresh{step}")
        assert_kept_reasons_are_those_of_the_kept(project)


@pytest.mark.parametrize("seed", range(2))
def test_any_history_of_column_scores_gives_a_fresh_build(tmp_path, seed):
    follow_a_history(tmp_path, seed, [column("x"), column("y"), column("absent")], steps=6)


def test_any_history_of_model_scores_gives_a_fresh_build(tmp_path, heads):
    scores = [model("m", heads[0]), model("n", heads[1]), column("x")]
    follow_a_history(tmp_path, 100, scores, steps=3)

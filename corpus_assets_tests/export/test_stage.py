import random
import shutil
from itertools import pairwise

import polars as pl
import pytest

from corpus_assets.errors import UserError
from corpus_assets.export import stage, tokens
from corpus_assets.release import token_counts
from corpus_assets.workers import tasks
from corpus_assets.workspace.outputs import Node
from corpus_assets_tests.export.helpers import (
    description,
    exported,
    folder,
    hashes,
    released_ids,
    shards,
    use_word_tokenizer,
)
from corpus_assets_tests.support import words


def texts(first, count):
    """Each starts with the word of its own number, which tells it apart in the export."""
    rng = random.Random(first)
    tails = (rng.choices(range(1000, 1999), k=rng.randint(1, 30)) for _ in range(count))
    return [" ".join(f"w{n}" for n in [first + row, *tail]) for row, tail in enumerate(tails)]


@pytest.fixture
def corpus(project):
    project.add("web", texts(0, 100)).add("books", texts(500, 100))
    use_word_tokenizer(project, 2000)
    project.settings |= {"chunk_bytes": 3000, "export": {"validation": 0.2, "shard_tokens": 500}}
    return project


def numbers(project, split=""):
    return [document[0] for document in exported(project, split)]


def test_the_files_hold_the_released_text_masked_with_one_end_token_each(project):
    project.add("web", ["Γράψτε στο maria@example.com σήμερα.", "Καλημέρα", "Καλημέρα", " "])
    project.add("books", ["Добрий день", "Ἐν ἀρχῇ ἦν ὁ λόγος"])
    project.settings["export"] = {}
    output = project.build()["export"]
    assert sorted(exported(project)) == sorted(released_ids(project, 0))
    assert sorted(hashes(project)) == ["export.json", "train-00000.bin", "train-00000.idx"]
    table = pl.read_parquet(project.release / "token_counts.parquet")
    train = {"documents": 4, "tokens": table["tokens"].sum(), "shards": ["train-00000"]}
    assert description(project)["splits"]["train"] == train
    assert not output.warnings
    listed = {name: file["sha256"] for name, file in description(project)["files"].items()}
    assert listed.items() < hashes(project).items()


@pytest.mark.parametrize(("size", "dtype"), [(65_536, "uint16"), (65_537, "int32")])
def test_the_type_is_the_narrowest_in_which_ids_round_trip(project, size, dtype):
    project.add("web", [words(size - 5, size - 2)])
    use_word_tokenizer(project, size)
    project.settings["export"] = {}
    project.build()
    assert exported(project) == [list(range(size - 5, size))]
    assert description(project)["dtype"] == dtype


def test_shards_are_full_and_a_longer_document_is_one_by_itself(corpus):
    corpus.add("long", [words(900, 1900)]).build()
    assert sorted(exported(corpus)) == sorted(released_ids(corpus, 1999))
    assert [shard for shard in shards(corpus) if sum(map(len, shard)) > 500] == [
        [[*range(900, 1901), 1999]]
    ]
    for shard, following in pairwise(shards(corpus, "train")):
        assert sum(map(len, shard)) + len(following[0]) > 500


def test_the_seed_shuffles_across_sources_and_leaves_the_split(corpus):
    corpus.build()
    before = numbers(corpus, "train")
    changes = sum((one < 500) != (other < 500) for one, other in pairwise(before))
    assert 0.35 < changes / len(before) < 0.65
    corpus.settings["export"]["seed"] = 1
    assert list(corpus.build()) == ["export"]
    assert numbers(corpus, "train") != before
    assert sorted(numbers(corpus, "train")) == sorted(before)


def test_the_split_stays_put_when_the_corpus_grows(corpus):
    corpus.build()
    old, held_out = set(numbers(corpus)), set(numbers(corpus, "validation"))
    assert 20 < len(held_out) < 60
    records = [{"id": n, "text": text} for n, text in enumerate(texts(0, 150))]
    corpus.add("web", records[::-1]).add("news", texts(700, 50)).build()
    assert set(numbers(corpus, "validation")) & old == held_out
    assert set(numbers(corpus, "validation")) > held_out


def test_the_bytes_depend_on_neither_chunks_windows_nor_workers(corpus, monkeypatch):
    corpus.build()
    expected = hashes(corpus)
    shutil.rmtree(corpus.data)
    monkeypatch.setattr(tokens, "_TOKENS_AT_ONCE", 20)
    corpus.settings["chunk_bytes"] = 500
    corpus.build()
    assert hashes(corpus) == expected
    shutil.rmtree(corpus.data / "corpus/work/export")
    monkeypatch.setattr(tasks, "_BYTES_WORTH_WORKERS_ASKED_FOR", 0)
    assert corpus.build(workers=2)["export"].tasks_run
    assert hashes(corpus) == expected


def test_an_interrupted_export_leaves_the_last_one_and_resumes(corpus, monkeypatch):
    corpus.build()
    last = hashes(corpus)
    corpus.settings["export"]["seed"] = 1
    calls = iter([tokens.write_tokens] * 2)
    with monkeypatch.context() as patched:
        patched.setattr(stage, "write_tokens", lambda *a: next(calls, lambda *_: 1 / 0)(*a))
        with pytest.raises(ZeroDivisionError):
            corpus.build()
    assert hashes(corpus) == last
    with monkeypatch.context() as patched:
        patched.setattr(stage, "tokenize_run", lambda *_: pytest.fail("It was tokenized again."))
        corpus.build()
    resumed = hashes(corpus)
    shutil.rmtree(corpus.data)
    corpus.build()
    assert hashes(corpus) == resumed != last
    assert not list(corpus.data.rglob("*.tokens"))


def test_only_what_is_needed_is_done_again(corpus):
    corpus.build()
    expected = hashes(corpus)
    corpus.settings["title"] = "A new card"
    assert corpus.build()["export"].tasks_run == 0
    (folder(corpus) / "train-00000.bin").unlink()
    assert corpus.build()["export"].tasks_run == 0
    with (folder(corpus) / "train-00001.bin").open("r+b") as file:
        file.write(b"\xff\xff")
    assert list(corpus.build()) == ["export"]
    assert hashes(corpus) == expected
    del corpus.settings["export"]
    corpus.build()
    assert not folder(corpus).exists()


def test_nothing_is_exported_past_the_gate(corpus):
    corpus.sources["web"]["expect"] = {"documents": 5}
    with pytest.raises(UserError, match="expected_count"):
        corpus.build()
    with pytest.raises(UserError, match="export can't be built yet"):
        next(corpus.run().make(Node("export")))
    assert not folder(corpus).exists()


def test_counts_that_the_tokenizer_does_not_bear_out_block_the_export(corpus, monkeypatch):
    count = token_counts.count_tokens
    monkeypatch.setattr(token_counts, "count_tokens", lambda *arguments: count(*arguments) + 1)
    with pytest.raises(UserError, match=r"(?s)tokens_agree.*200 documents"):
        corpus.build()
    assert not folder(corpus).exists()


def test_a_lost_shard_blocks_the_export(corpus, monkeypatch):
    lay_out = stage.lay_out
    monkeypatch.setattr(stage, "lay_out", lambda *arguments: list(lay_out(*arguments))[1:])
    with pytest.raises(UserError, match=r"(?s)tokens_agree.*the table has"):
        corpus.build()
    assert not folder(corpus).exists()


def test_an_end_token_within_a_text_is_reported(corpus):
    (warning,) = corpus.add("html", ["w1 </s> w2"]).build()["export"].warnings
    assert warning.check == "one_end_token"


def test_too_many_shards_are_refused(corpus, monkeypatch):
    monkeypatch.setattr(stage, "MOST_SHARDS", 3)
    with pytest.raises(UserError, match=r"Raise \[export\] shard_tokens"):
        corpus.build()


@pytest.mark.parametrize("size", [2000, 70_000])
def test_megatron_reads_the_same_documents(corpus, size):
    megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    use_word_tokenizer(corpus, size)
    corpus.build()
    prefixes = [str(path.with_suffix("")) for path in sorted(folder(corpus).glob("*.idx"))]
    # Kept in a list, as a dataset unmaps the arrays that it gave out when it is collected.
    datasets = [megatron.IndexedDataset(prefix) for prefix in prefixes]
    read = [ids.tolist() for dataset in datasets for ids in dataset[:]]
    assert read == exported(corpus)
    assert sorted(read) == sorted(released_ids(corpus, size - 1))

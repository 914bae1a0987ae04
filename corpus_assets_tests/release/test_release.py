import json

import datasets
import duckdb
import polars as pl
import pyarrow as pa
import pytest
from huggingface_hub import DatasetCard

from corpus_assets.text.tokens import PlainEncoder
from corpus_assets_tests.support import TOKENIZER, Project, words


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("odd [folder]"))
    project.settings |= {"chunk_bytes": 1000, "language": "el"}
    letter = {
        "id": "id@example.gr",
        "text": "γράψτε στο text@example.gr",
        "title": "title@example.gr",
        "note": {"to": ["line\nnote@example.gr"]},
        "url": "https://192.0.2.1/",
    }
    project.add("many", [words(n, n + 3) for n in range(0, 4800, 4)], category="Counted")
    project.add("odd | <b>*name*", [letter, words(0, 3), ""], files="odd.jsonl", verbatim=["url"])
    project.sources["odd | <b>*name*"] |= {"category": "[x](y) <script>", "license": "mine"}
    project.build()
    return project


def test_rows_are_in_input_order_and_no_file_mixes_sources(built):
    many = built.documents().filter(source_dataset="many")
    assert many["source_doc_id"].to_list() == [str(number) for number in range(1200)]
    files = list((built.release / "data").iterdir())
    assert len(files) > 20
    assert all(pl.read_parquet(f, glob=False)["source_dataset"].n_unique() == 1 for f in files)


def test_only_ids_and_verbatim_fields_are_unmasked(built):
    row = built.documents().row(-1, named=True)
    assert row["source_doc_id"] == "id@example.gr"
    assert (row["text"], row["title"]) == ("γράψτε στο <email-pii>", "<email-pii>")
    assert json.loads(row["source_metadata_json"]) == {
        "note": {"to": ["line\n<email-pii>"]},
        "url": "https://192.0.2.1/",
    }


def test_each_removed_document_has_its_row(built):
    name = "odd | <b>*name*"
    assert built.removed().to_dicts()[0] == {
        "source_dataset": name,
        "source_doc_id": "1",
        "reason": "exact",
        "kept_source_dataset": "many",
        "kept_source_doc_id": "0",
        "jaccard": 1.0,
        "kept_reason": None,
    }
    assert built.removed().rows()[1:] == [(name, "2", "empty", None, None, None, None)]


def test_token_counts_are_those_of_tokenizers_plus_one_a_document(built):
    encode = PlainEncoder(TOKENIZER.read_text("utf-8"))
    table = pl.read_parquet(built.release / "token_counts.parquet", glob=False)
    assert table.columns == ["source_dataset", "category", "documents", "tokens"]
    for name, _, documents, tokens in table.rows():
        texts = built.documents().filter(source_dataset=name)["text"].to_list()
        assert (documents, tokens) == (len(texts), len(encode(pa.array(texts)).ids) + len(texts))


def test_the_manifest_lists_every_file_and_no_path(built):
    text = (built.release / "manifest.json").read_text("utf-8")
    manifest, hashes = json.loads(text), built.hashes()
    del hashes["manifest.json"]
    assert {name: file["sha256"] for name, file in manifest["files"].items()} == hashes
    assert [pin["name"] for pin in manifest["inputs"]["source/many"]] == ["many.jsonl"]
    assert all(verdict["passed"] for group in manifest["checks"].values() for verdict in group)
    assert str(built.folder) not in text
    assert str(TOKENIZER.parent) not in text


def test_the_card_has_the_runs_figures_and_names_stay_text(built):
    card = DatasetCard.load(built.release / "README.md")
    assert (card.data.license, card.data.language) == ("other", ["el"])
    assert "| Counted | `many` | 1,200 |" in card.text
    assert r"| \[x\](y) &lt;script&gt; | odd \| &lt;b&gt;\*name\* | 1 |" in card.text
    assert "| **Total** | **2 source datasets** | **1,201** |" in card.text


def test_datasets_polars_and_duckdb_read_it(project, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    project.add("a", ["one", "one"]).add("b", [{"text": "two", "title": "T", "year": 1}]).build()
    folder, cache = str(project.release), str(tmp_path / "cache")
    loaded = datasets.load_dataset(folder, split="train", cache_dir=cache)
    assert list(loaded["text"]) == ["one", "two"]
    assert datasets.load_dataset(folder, "removed", split="train", cache_dir=cache).num_rows == 1
    assert pl.read_parquet(f"{folder}/data/*.parquet")["title"].to_list() == [None, "T"]
    query = "select text from read_parquet(?) order by text"
    assert duckdb.execute(query, [f"{folder}/data/*.parquet"]).fetchall() == [("one",), ("two",)]

import json
import re
import shutil
from pathlib import Path

import pytest

from corpus_assets.cli.init import init
from corpus_assets.errors import UserError
from corpus_assets.inputs.local import match_local
from corpus_assets.recipe import load_recipe
from corpus_assets.recipe.reading import Reading
from corpus_assets_tests.formats.helpers import column, inspect, jsonl, read_all, write


@pytest.fixture
def drafted(tmp_path, monkeypatch, capsys):
    """Run init on some files, and read them by the recipe that it prints."""
    monkeypatch.chdir(tmp_path)

    def drafted(files, *paths, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            write(tmp_path, name, content)
        init([Path(path) for path in paths], **options)
        recipe = load_recipe(write(tmp_path, "recipe.toml", capsys.readouterr().out))
        texts = {}
        for source in recipe.sources:
            matches = [m for glob in source.files for m in match_local(glob, tmp_path, (), None)]
            found = [Path(match.path) for match in matches]
            settings = source.model_dump(include=set(Reading.model_fields))
            inspect(*found, **settings)
            texts[source.name] = column(read_all(*found, **settings), "text")
        return recipe, texts

    return drafted


def test_a_folder_of_texts(drafted):
    files = {"Τα βιβλία/a.txt": "Ένα", "Τα βιβλία/more/b.md": "Δύο", "tokenizer.json": "{}"}
    recipe, texts = drafted(files, "Τα βιβλία")
    assert texts == {"Τα βιβλία": ["Ένα", "Δύο"]}
    assert (recipe.language, recipe.tokens.tokenizer) == ("el", "tokenizer.json")


def test_fields_are_guessed_and_a_series_is_one_source(drafted):
    record = {"doc_id": "f" * 64, "headline": "News", "page": {"body": "three whole words"}}
    files = {f"news-{n}.jsonl": jsonl([record]) for n in (1, 2)}
    recipe, texts = drafted(files, *files)
    assert texts == {"news": ["three whole words"] * 2}
    assert (recipe.sources[0].id, recipe.sources[0].title) == (("doc_id",), "headline")
    assert recipe.language is None
    assert recipe.tokens.tokenizer.startswith("hf://")


def test_a_mixed_folder_gives_a_source_for_each_layout(drafted):
    files = {
        "in/a.csv": 'n;"Body\n""x"""\n1;some words\n',
        "in/a.json": json.dumps({"data": [{"text": "wrapped"}]}),
        "in/b.jsonl": jsonl([{"text": "plain"}]),
        "in/README.md": "About",
        "in/scan\n.pdf": "%PDF",
    }
    assert drafted(files, "in")[1] == {"a": ["some words"], "a-2": ["wrapped"], "b": ["plain"]}


def test_the_current_folder(drafted):
    assert list(drafted({"a.txt": "a", "d/b.txt": "b"}, ".")[1].values()) == [["a", "b"]]


def test_another_encoding(drafted):
    files = {"a.csv": "text\nΝαι\n".encode("cp1253")}
    with pytest.raises(UserError, match="--encoding"):
        drafted(files, "a.csv")
    assert drafted(files, "a.csv", encoding="cp1253")[1] == {"a": ["Ναι"]}


@pytest.mark.parametrize(("path", "why"), [("a.pdf", "no documents"), ("b.txt", "No file")])
def test_nothing_to_read(drafted, path, why):
    with pytest.raises(UserError, match=why):
        drafted({"a.pdf": "%PDF"}, path)


WORDS = "some words of text"
STRAYS = {
    "index.csv": ("file,year\na.txt,2020\nb.txt,2021\n", "no field"),
    "config.json": ('{"seed": 1, "lang": "el"}', "no field"),
    "empty.json": ("{}", "no field"),
    "labels.json": ('["a", "b"]', "no JSON objects"),
    "chats.jsonl": (jsonl([{"id": 1, "turns": [{"says": WORDS}]}] * 2), "no field"),
    "by-id.json": (json.dumps({f"d{n}": {"text": WORDS} for n in range(2)}), "one JSON object"),
    "flat.json": (json.dumps({f"d{n}": WORDS for n in range(5)}), "one JSON object"),
    "pandas.json": (json.dumps({"text": {"0": WORDS, "1": "two words"}}), "one JSON object"),
    "bare.csv": (f"1,{WORDS} one\n2,{WORDS} two\n", "no header"),
}


@pytest.mark.parametrize("name", STRAYS)
def test_a_file_without_documents_is_left_out_and_named(drafted, tmp_path, name):
    content, why = STRAYS[name]
    assert drafted({"in/a.txt": WORDS, f"in/{name}": content}, "in")[1] == {"in": [WORDS]}
    assert re.search(f"Left out.*{why}.*in/{name}", (tmp_path / "recipe.toml").read_text())
    with pytest.raises(UserError, match=f"{name} .*{why}"):
        drafted({}, f"in/{name}")


def test_a_forms_question_is_a_header(drafted):
    assert drafted({"a.csv": f"n,What did you think of it?\n1,{WORDS}\n"}, "a.csv")[1] == {
        "a": [WORDS]
    }


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_a_messy_folder(drafted, tmp_path, kind):
    folder = tmp_path / "packed"
    (folder / ".git").mkdir(parents=True)
    files = {
        "a.pdf": "%PDF",
        "b.txt": "text file",
        "c.jsonl": jsonl([{"body": WORDS}]),
        "index.csv": STRAYS["index.csv"][0],
        ".git/HEAD": "ref",
        ".git/old.txt": "hidden",
    }
    for name, content in files.items():
        write(folder, name, content)
    archive = Path(shutil.make_archive("all", kind, folder))
    assert sorted(drafted({}, archive.name)[1].values()) == [[WORDS], ["text file"]]
    assert column(read_all(archive, members=".git/*.txt"), "text") == ["hidden"]


def test_a_series_whose_fields_differ_loses_no_text(drafted):
    files = {f"in/{n}.json": json.dumps({key: WORDS}) for n, key in enumerate(["text", "body"] * 2)}
    assert list(drafted(files, "in")[1].values()) == [[WORDS] * 2] * 2


def test_a_document_is_told_from_a_wrapper(drafted):
    files = {
        "a.json": json.dumps({"content": WORDS, "comments": [{"says": "nice one"}] * 9}),
        "b.json": json.dumps({"status": "all is well", "hits": {"docs": [{"text": WORDS}] * 2}}),
    }
    assert drafted(files, *files)[1] == {"a": [WORDS], "b": [WORDS] * 2}

"""The real text that generated documents are made from."""

import ast
import sysconfig
from pathlib import Path

import polars as pl

from benchmarks import Skipped

_JSON_LINES = (".jsonl", ".jsonl.gz", ".jsonl.zst")
# A variety is the documents in which at least this share of the characters match.
_VARIETIES = {"polytonic": (r"[\u1f00-\u1fff]", 0.05), "ukrainian": (r"\p{Cyrillic}", 0.5)}
_CHARACTERS_JUDGED = 5000


def text_files(folder: Path | None) -> list[Path]:
    if folder is None or not folder.is_dir():
        raise Skipped("Documents are generated from real text. Name a folder of it with --text.")
    endings = (".parquet", ".txt", *_JSON_LINES)
    files = sorted(path for path in folder.rglob("*") if path.name.endswith(endings))
    if not files:
        raise Skipped(f"{folder} has no Parquet, JSON Lines or .txt files. Name another --text.")
    return files


def read_texts(path: Path) -> pl.Series:
    """The `text` field of a Parquet or JSON Lines file, or a whole .txt file."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path, columns=["text"], glob=False)["text"]
    if path.suffix == ".txt":
        return pl.Series("text", [path.read_text("utf-8")])
    return pl.read_ndjson(path, schema={"text": pl.String})["text"]


def real_texts(folder: Path | None, variety: str = "all") -> pl.Series:
    """All of a folder, its `polytonic` or `ukrainian` part, or all of it as `nfd`.

    The variety `docstrings` needs no folder: it is the English of Python's standard library.
    """
    if variety == "docstrings":
        return _docstrings()
    texts = pl.concat(map(read_texts, text_files(folder))).drop_nulls()
    if variety == "nfd":
        return texts.str.normalize("NFD")
    if variety != "all":
        pattern, least = _VARIETIES[variety]
        openings = texts.str.head(_CHARACTERS_JUDGED)
        texts = texts.filter(openings.str.count_matches(pattern) > least * openings.str.len_chars())
    if texts.is_empty():
        raise Skipped(f"{folder} has no {variety} text.")
    return texts


def _docstrings() -> pl.Series:
    from pydoc_data.topics import topics

    texts = list(topics.values())
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                texts.append(ast.get_docstring(node) or "")
    return pl.Series("text", texts)

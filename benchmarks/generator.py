"""Generated corpora on disk: seeded, and kept for the next run."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
import zstandard

from benchmarks import recombine
from benchmarks.measure import cores
from benchmarks.texts import real_texts, text_files

MB = 1_000_000
_BATCH_BYTES = 16 * MB
_FILE_BYTES = 250 * MB


@dataclass(frozen=True)
class Shape:
    """What the documents and their files are like. The defaults are web pages."""

    mean_bytes: int = 8000
    sigma: float = 1.0
    """Of the logarithm of the length."""
    duplicates: float = 0.04
    variety: str = "all"
    """See `real_texts`."""
    files: int | None = None
    """By default the same number for every core."""
    hplt: bool = False
    seed: int = 1


WEB = Shape()


@dataclass(frozen=True)
class Corpus:
    files: list[Path]
    documents: int
    text_bytes: int

    @property
    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.files)


def generate(work: Path, text: Path | None, megabytes: float, shape: Shape = WEB) -> Corpus:
    """About this much text as .jsonl.zst files with `id`, `text` and `url`."""
    count = max(1, round(megabytes * MB / shape.mean_bytes))
    each_core = max(2, round(megabytes * MB / _FILE_BYTES / cores()))
    files = min(count, shape.files or each_core * cores())
    sources = [] if shape.variety == "docstrings" else text_files(text)
    identity = [shape, count, files, [(path.name, path.stat().st_size) for path in sources]]

    def contents() -> dict[str, Iterable[pl.DataFrame]]:
        pool = _pool(text, shape.variety)
        edges = [count * number // files for number in range(files + 1)]
        return {
            f"{8 + n % 3}_{n}" if shape.hplt else f"part-{n:05}": batches(
                pool, shape, edges[n], edges[n + 1]
            )
            for n in range(files)
        }

    return stored(work, f"{megabytes:g}MB", identity, contents)


def batches(pool: recombine.Pool, shape: Shape, first: int, end: int) -> Iterator[pl.DataFrame]:
    """The documents with these numbers, some megabytes at a time."""
    mix = recombine.Mix(shape.mean_bytes, shape.sigma, shape.duplicates, shape.seed)
    step = max(1, _BATCH_BYTES // shape.mean_bytes)
    for start in range(first, end, step):
        texts, _, _ = recombine.documents(pool, mix, start, min(step, end - start))
        frame = numbered(texts, start)
        yield _as_hplt(frame, [shape.seed, start]) if shape.hplt else frame


def numbered(texts: pl.Series, first: int = 0) -> pl.DataFrame:
    """Records whose ids are their numbers."""
    ids = pl.int_range(first, first + len(texts), eager=True).cast(pl.String)
    return pl.DataFrame({"id": ids, "text": texts, "url": "https://example.org/" + ids})


def stored(
    work: Path,
    label: str,
    identity: object,
    contents: Callable[[], dict[str, Iterable[pl.DataFrame]]],
) -> Corpus:
    """Write a .jsonl.zst file for each name in `contents`, unless the same call has before."""
    code = [Path(__file__).with_name(f"{name}.py") for name in ("generator", "recombine", "texts")]
    key = hashlib.sha256(repr(identity).encode() + b"".join(map(Path.read_bytes, code)))
    folder = work.absolute() / "inputs" / f"{label}-{key.hexdigest()[:10]}"
    # Beside the folder, since some peers read every file in it.
    receipt = folder.with_name(f"{folder.name}.json")
    if not (receipt.exists() and folder.exists()):
        print(f"Generating {folder}", file=sys.stderr)
        receipt.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        files = contents()
        paths = [folder / f"{name}.jsonl.zst" for name in files]
        with ThreadPoolExecutor(cores()) as threads:
            counts = list(threads.map(_write, paths, files.values()))
        receipt.write_text(json.dumps(np.sum(counts, axis=0).tolist()))
    return Corpus(sorted(folder.iterdir()), *json.loads(receipt.read_text()))


@lru_cache(1)
def _pool(text: Path | None, variety: str) -> recombine.Pool:
    return recombine.pool_of(real_texts(text, variety))


def _write(path: Path, frames: Iterable[pl.DataFrame]) -> tuple[int, int]:
    documents = text_bytes = 0
    with zstandard.open(path, "wb") as file:
        for frame in frames:
            lines = BytesIO()
            frame.write_ndjson(lines)
            file.write(lines.getbuffer())
            documents += frame.height
            text_bytes += int(frame["text"].str.len_bytes().sum())
    return documents, text_bytes


def _as_hplt(frame: pl.DataFrame, seed: list[int]) -> pl.DataFrame:
    """HPLT 3.0's fields. About one document in nine counts as machine-translated."""
    rng, rows = np.random.default_rng(seed), frame.height
    labels = ["MT", "LY", "SP", "ID", "NA", "HI", "IN", "OP", "IP", "it", "ne", "sr", "nb", "re"]
    labels += ["en", "ra", "dtp", "fi", "lt", "rv", "ob", "rs", "av", "ds", "ed"]
    registers = pl.DataFrame({label: rng.random(rows).round(3) for label in labels})
    lines = pl.col("text").str.count_matches("\n", literal=True) + 1
    return frame.select(
        "id",
        "text",
        pl.lit(registers.to_struct()).alias("web-register"),
        u="url",
        ts=pl.lit("2024-05-01T12:00:00Z"),
        c=pl.lit("text/html"),
        crawl_id=pl.lit("CC-MAIN-2024-18"),
        lang=pl.lit(["ell_Grek", "eng_Latn", "bul_Cyrl"]),
        prob=pl.Series(rng.random((rows, 3)).round(4)),
        html_lang=pl.lit(["el"]),
        seg_langs=pl.lit("ell_Grek").repeat_by(lines),
        doc_scores=pl.Series((10 * rng.random((rows, 10))).round(1)),
        cluster_size=pl.Series(rng.integers(1, 9, rows)),
        filter=pl.lit("keep"),
        pii=pl.lit([], pl.List(pl.List(pl.Int64))),
        xml="<doc><p>" + pl.col("text").str.replace_all("\n", "</p><p>") + "</p></doc>",
    )

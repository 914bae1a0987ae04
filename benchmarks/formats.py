"""Each format's reading speed at two sizes, beside that of its library alone, on one core.

    python -m benchmarks.formats TEXT_FOLDER [--megabytes 20 200] [--document-bytes 8000]

Speeds are MB of text per second of CPU time. The library only loads the file; we also split it
into chunks, check it, make ids, and build and mask the metadata.
"""

import os

# As in a worker. The libraries read these when they are imported.
os.environ["POLARS_MAX_THREADS"] = "1"
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"

import argparse
import bz2
import csv
import gzip
import json
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import zstandard

from corpus_assets import formats
from corpus_assets.formats import naming
from corpus_assets.inputs import InputFile
from corpus_assets.recipe.reading import Reading
from corpus_assets.workers.pools import tune_process

CHUNK_BYTES = 16_000_000
MOST_TEXT_FILES = 30_000
PARQUET_BATCH_ROWS = 1000
SMALL_FILE_ROWS = 10
Case = tuple[str, list[Path], Callable[[Path], Any]]


def chunks(paths: list[Path], scratch: Path) -> Iterator[formats.Chunk]:
    files = [InputFile(path.name, path, path.stat().st_size, "") for path in paths]
    return formats.split(files, Reading(), CHUNK_BYTES, scratch)


def sample_text(folder: Path, scratch: Path) -> str:
    """Some 16 MB from the first readable files."""
    paths = [p for p in sorted(folder.rglob("*")) if naming.layers(p.name)[1] in naming.FORMATS]
    first = next(chunks(paths, scratch))
    return " ".join(formats.read(first, Reading()).table["text"].drop_null().to_pylist())


def documents(text: str, size: int, document_bytes: int) -> list[dict[str, Any]]:
    step = document_bytes * len(text) // len(text.encode())
    starts = islice(cycle(range(0, len(text) - step, step)), size // document_bytes)
    return [
        {"id": n, "text": text[at : at + step], "url": f"https://example.org/{n}", "year": 2020}
        for n, at in enumerate(starts)
    ]


def arrow_json(source: Any) -> pa.Table:
    return pyarrow.json.read_json(source, pyarrow.json.ReadOptions(use_threads=False))


def arrow_csv(path: Path, delimiter: str) -> pa.Table:
    parsing = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False), parsing)


def from_parquet(path: Path) -> None:
    """In batches, as we read it. Loading the whole file is slower, for the memory it touches."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for _ in file.iter_batches(PARQUET_BATCH_ROWS, use_threads=False):
            pass


def from_tar(path: Path) -> None:
    with tarfile.open(path, "r|gz") as archive:
        for entry in archive:
            arrow_json(archive.extractfile(entry))


def from_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        arrow_json(archive.open(archive.namelist()[0]))


def cases(records: list[dict[str, Any]], folder: Path) -> Iterator[Case]:
    """Write the records in each format, with the library call that loads it."""

    def written(name: str, content: bytes) -> list[Path]:
        (folder / name).write_bytes(content)
        return [folder / name]

    lines = msgspec.json.Encoder().encode_lines(records)
    escaped = "".join(json.dumps(record) + "\n" for record in records).encode()
    yield "jsonl", written("a.jsonl", lines), arrow_json
    yield "jsonl.zst", written("a.jsonl.zst", zstandard.compress(lines)), arrow_json
    yield "jsonl.zst, escaped", written("b.jsonl.zst", zstandard.compress(escaped)), arrow_json
    yield "jsonl.gz", written("a.jsonl.gz", gzip.compress(lines, 1)), arrow_json
    yield "jsonl.bz2", written("a.jsonl.bz2", bz2.compress(lines, 1)), arrow_json
    array = written("a.json", msgspec.json.encode(records))
    yield "json array", array, lambda path: msgspec.json.decode(path.read_bytes())

    table = pa.Table.from_pylist(records)
    for label, rows in (
        ("parquet", 1 + len(records) * 4_000_000 // len(lines)),
        ("parquet, one row group", 10**8),
    ):
        pq.write_table(table, folder / "a.parquet", row_group_size=rows, compression="zstd")
        yield label, [folder / "a.parquet"], from_parquet
    for extension, delimiter in ("csv", ","), ("tsv", "\t"):
        with (folder / f"a.{extension}").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(records[0]), delimiter=delimiter)
            writer.writeheader()
            writer.writerows(records)
        yield extension, [folder / f"a.{extension}"], partial(arrow_csv, delimiter=delimiter)

    with tarfile.open(folder / "a.tar.gz", "w:gz", compresslevel=1) as tar:
        tar.add(folder / "a.jsonl", "a.jsonl")
    yield "tar.gz of jsonl", [folder / "a.tar.gz"], from_tar
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(folder / "a.jsonl", "a.jsonl")
    yield "zip of jsonl", [folder / "a.zip"], from_zip
    if len(records) <= MOST_TEXT_FILES:
        texts = [written(f"{record['id']}.txt", record["text"].encode())[0] for record in records]
        yield "txt files", texts, lambda path: path.read_text(encoding="utf-8")
        for extension, save, load in (
            ("parquet", pq.write_table, from_parquet),
            ("csv", pyarrow.csv.write_csv, partial(arrow_csv, delimiter=",")),
        ):
            paths = {n: folder / f"{n}.{extension}" for n in range(0, len(table), SMALL_FILE_ROWS)}
            for start, path in paths.items():
                save(table.slice(start, SMALL_FILE_ROWS), path)
            yield f"{extension} files of {SMALL_FILE_ROWS} rows", list(paths.values()), load


def our_seconds(paths: list[Path], scratch: Path, count: int) -> tuple[float, float]:
    """CPU time in all, and the part of it that is serial."""
    start, reading, rows = time.process_time(), 0.0, 0
    for chunk in chunks(paths, scratch):
        before = time.process_time()
        rows += formats.read(chunk, Reading()).table.num_rows
        reading += time.process_time() - before
    assert rows == count
    total = time.process_time() - start
    return total, total - reading


def library_seconds(paths: list[Path], load: Callable[[Path], Any]) -> float:
    start = time.process_time()
    for path in paths:
        load(path)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 200])
    parser.add_argument("--document-bytes", type=int, default=8000)
    arguments = parser.parse_args()
    tune_process()
    print("| Format | MB | Ours, MB/s | Its serial part | Library, MB/s | Ours, µs a record |")
    print("|---|--:|--:|--:|--:|--:|")
    for megabytes in arguments.megabytes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            text = sample_text(arguments.folder, folder)
            records = documents(text, megabytes * 10**6, arguments.document_bytes)
            size = sum(len(record["text"].encode()) for record in records) / 1e6
            for label, paths, load in cases(records, folder):
                ours, serial = min(our_seconds(paths, folder, len(records)) for _ in range(2))
                library = min(library_seconds(paths, load) for _ in range(2))
                print(
                    f"| {label} | {megabytes} | {size / ours:,.0f} | {serial / ours:.0%} "
                    f"| {size / library:,.0f} | {ours / len(records) * 1e6:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()

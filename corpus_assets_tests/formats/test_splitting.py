import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from corpus_assets import formats
from corpus_assets.errors import UserError
from corpus_assets.formats import limits
from corpus_assets.recipe.reading import Reading
from corpus_assets_tests.formats.helpers import chunks_of, column, inspect, jsonl, read_all, write

CODECS = {"gz": gzip.compress, "bz2": bz2.compress, "zst": zstandard.compress, "xz": lzma.compress}
TEXTS = [f"κείμενο {n}" for n in range(40)]
LINES = jsonl({"text": text} for text in TEXTS)


def tar(entries):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def zipped(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet_bytes(text):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"text": [text]}), buffer)
    return buffer.getvalue()


ARCHIVES = {"tar": tar, "tar.gz": lambda entries: gzip.compress(tar(entries)), "zip": zipped}


@pytest.mark.parametrize("codec", CODECS)
def test_every_frame_is_read(tmp_path, codec):
    frames = CODECS[codec](LINES[:333]) + CODECS[codec](LINES[333:])
    path = write(tmp_path, f"a.jsonl.{codec}", frames)
    assert len(chunks_of(path, chunk_bytes=500)) > 4
    assert column(read_all(path, chunk_bytes=500), "text") == TEXTS


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("end", [0, 50, -1])
def test_a_compressed_file_cut_short_is_always_an_error(tmp_path, codec, end):
    path = write(tmp_path, f"a.jsonl.{codec}", CODECS[codec](LINES)[:end])
    with pytest.raises(UserError, match=rf"a\.jsonl\.{codec} is cut short"):
        read_all(path, on_bad_record="set-aside")


@pytest.mark.parametrize("kind", ARCHIVES)
def test_archives_of_every_format(tmp_path, kind):
    entries = {
        "README.md": b"About these files",
        "d/a.jsonl.zst": zstandard.compress(b'{"text": "1"}'),
        "d/b.parquet": parquet_bytes("2"),
        "d/c.csv": b"text\n3\n",
        "d/d.txt": b"4",
        "d/e.zip": zipped({"f.json": b'[{"text": "5"}]'}),
        "__MACOSX/d/._d.txt": b"\xff",
    }
    path = write(tmp_path, f"a.{kind}", ARCHIVES[kind](entries))
    inspect(path)
    found = read_all(path)
    assert column(found, "text") == list("12345")
    assert found[1]["id"] == f"a.{kind}/d/b.parquet:1"
    assert column(read_all(path, members="*.csv"), "text") == ["3"]


@pytest.mark.parametrize(
    ("kind", "end"), [("tar", 1024), ("tar", 1100), ("tar", 1540), ("tar.gz", -4), ("zip", -30)]
)
def test_an_archive_cut_short_is_always_an_error(tmp_path, kind, end):
    content = ARCHIVES[kind]({"a.txt": b"first", "b.txt": b"second"})[:end]
    with pytest.raises(UserError, match="cut short"):
        read_all(write(tmp_path, f"a.{kind}", content), on_bad_record="set-aside")


@pytest.mark.parametrize("pack", [tar, zipped])
def test_archives_write_only_in_the_scratch_folder(tmp_path, pack):
    folder = tmp_path / "in"
    folder.mkdir()
    outside = write(tmp_path, "outside.txt", "not in the archive")
    names = ["../../up.parquet", f"{tmp_path}/absolute.parquet"]
    entries = dict.fromkeys(names, parquet_bytes("a"))
    if pack is tar:
        entries["link.txt"] = str(outside)
    path = write(folder, "a.tar" if pack is tar else "a.zip", pack(entries))
    assert column(read_all(path), "text") == ["a", "a"]
    written = {p for p in tmp_path.rglob("*") if p.is_file()} - {path, outside}
    assert {p.parent for p in written} == {folder / "scratch"}


def test_a_readme_is_a_document_only_among_text_files(tmp_path):
    readme, page = write(tmp_path, "README.md", "read me"), write(tmp_path, "a.md", "\ufeffa\r\nb")
    picture = write(tmp_path, "a.png", b"\x89PNG")
    assert column(read_all(readme, page, picture), "text") == ["read me", "a\nb"]
    assert column(read_all(readme, write(tmp_path, "a.jsonl", LINES)), "text") == TEXTS
    archive = write(tmp_path, "a.zip", zipped({"README.md": b"read me", "a.md": b"a"}))
    assert column(read_all(archive), "text") == ["a", "read me"]


def test_any_file_can_be_read_as_text(tmp_path):
    paths = write(tmp_path, "a.c", "int a;"), write(tmp_path, "b.py", "b = 1")
    assert column(read_all(*paths, format="text"), "text") == ["int a;", "b = 1"]


def test_unknown_formats_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"b\.pdf is in no known format"):
        inspect(write(tmp_path, "a.txt", "a"), write(tmp_path, "b.pdf", "b"))


def test_empty_files_hold_no_records(tmp_path):
    paths = write(tmp_path, "a.jsonl", "\n"), write(tmp_path, "b.csv", "text\n")
    inspect(*paths)
    assert read_all(*paths, write(tmp_path, "c.json", "[]")) == []


def test_small_files_are_bundled_and_an_edit_changes_few_chunks(tmp_path):
    paths = [write(tmp_path, f"{n}.txt", f"{n:050}") for n in range(400)]
    before = {chunk.digest for chunk in chunks_of(*paths, chunk_bytes=1000)}
    write(tmp_path, "7.txt", "longer " * 50)
    after = {chunk.digest for chunk in chunks_of(*paths, chunk_bytes=1000)}
    assert 20 <= len(before) <= 50
    assert 1 <= len(after - before) <= 3


def test_digests_follow_content_name_and_position(tmp_path):
    def digests(name, content):
        return [chunk.digest for chunk in chunks_of(write(tmp_path, name, content), chunk_bytes=99)]

    repeated = b'{"text": "the same"}\n' * 20
    first = digests("a.jsonl", repeated)
    assert len(set(first)) == len(first) > 3
    assert digests("a.jsonl", repeated + LINES)[: len(first)] == first
    assert not set(digests("b.jsonl", repeated)) & set(first)
    assert digests("a.csv", "text,a\n1,2\n") != digests("a.csv", "text,b\n1,2\n")


def test_workers_read_plain_files_themselves_and_notice_a_change(tmp_path):
    path = write(tmp_path, "a.jsonl", LINES * 100)
    (chunk,) = chunks_of(path)
    path.write_bytes(LINES.replace(b"1", b"2") * 100)
    with pytest.raises(UserError, match="changed while"):
        formats.read(chunk, Reading())


def test_a_book_of_50_mb(tmp_path):
    book = "Ένα βιβλίο.\n" * 2_400_000
    content = jsonl([{"text": book}, {"text": "after"}], ensure_ascii=False)
    path = write(tmp_path, "a.jsonl.zst", zstandard.compress(content, 1))
    assert column(read_all(path), "text") == [book, "after"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", jsonl([{"text": "a" * 3000}])),
        ("a.json", b'[{"text": "%s"}]' % (b"a" * 3000)),
        ("a.csv", b"text\n" + b"a" * 3000),
        ("a.txt", b"a" * 3000),
        ("a.txt.gz", gzip.compress(b"a" * 3000)),
        ("a.parquet", parquet_bytes("a" * 3000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_past_the_limit(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(limits, "LARGEST_RECORD", 1000)
    with pytest.raises(UserError, match=f"{name}.* larger than the limit"):
        read_all(write(tmp_path, name, content), chunk_bytes=100, on_bad_record="set-aside")


def test_a_ratio_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1_000_000)
    packed = zstandard.compress(b'{"text": "again"}\n' * 500_000)
    for name, content in ("a.jsonl.zst", packed), ("a.zip", zipped({"a.jsonl.zst": packed})):
        with pytest.raises(UserError, match=f"{name} unpacks to over 1,000 times"):
            chunks_of(write(tmp_path, name, content))


def test_archives_nested_too_deeply(tmp_path):
    content = zipped({"a.txt": b"a"})
    for _ in range(3):
        content = zipped({"a.zip": content})
    with pytest.raises(UserError, match="within 3 archives"):
        chunks_of(write(tmp_path, "a.zip", content))

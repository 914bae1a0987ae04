import datetime
import decimal
import pickle
import tarfile
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_assets.errors import UserError
from corpus_assets.formats.inspection import samples
from corpus_assets.formats.readers import batches
from corpus_assets.inputs import Inputs
from corpus_assets.progress import Progress
from corpus_assets.recipe.location import Location
from corpus_assets.recipe.reading import Reading
from corpus_assets_tests.formats.helpers import chunks_of, column, metadata, read_all, write


def parquet(folder, name, columns, **options):
    pq.write_table(pa.table(columns), folder / name, **options)
    return folder / name


def test_differing_schemas_lose_nothing(tmp_path):
    first = {"id": pa.array([1], pa.int32()), "text": ["a"], "url": ["u"]}
    second = {"year": [2020], "TEXT": pa.array([b"b"]), "id": [2**62 + 1]}
    found = read_all(parquet(tmp_path, "a.parquet", first), parquet(tmp_path, "b.parquet", second))
    assert column(found, "id") == ["1", str(2**62 + 1)]
    assert column(found, "text") == ["a", "b"]
    assert metadata(found) == [{"url": "u"}, {"year": 2020}]


def test_every_type_reaches_the_metadata(tmp_path):
    instant = pa.array([1_600_000_000_123_456_789], pa.timestamp("ns"))
    cases = {
        "time": (instant, "2020-09-13 12:26:40.123456789"),
        "zoned": (pa.array([0], pa.timestamp("ms", "UTC")), "1970-01-01 00:00:00.000Z"),
        "nested": ([{"on": [datetime.date(2020, 1, 2)], "n": 1}], {"on": ["2020-01-02"], "n": 1}),
        "money": ([decimal.Decimal("1.10")], "1.10"),
        "wait": ([datetime.timedelta(seconds=1)], 1_000_000),
        "big": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "ratio": (pa.array([0.1], pa.float32()), 0.1),
        "nan": ([float("nan")], None),
        "nothing": ([None], None),
        "empty": ([[]], []),
        "label": (pa.array(["λ"]).dictionary_encode(), "λ"),
        "pairs": (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), {"k": 1}),
        "bytes": ([[b"\xff", b"a@example.org"]], ["/w==", "<email-pii>"]),
    }
    path = parquet(tmp_path, "a.parquet", {"text": ["a"]} | {k: v[0] for k, v in cases.items()})
    assert metadata(read_all(path)) == [{name: case[1] for name, case in cases.items()}]


@pytest.mark.parametrize("row_group_size", [10, 1000])
def test_row_groups_of_any_size_give_even_chunks(tmp_path, row_group_size):
    texts = [f"{n:0100}" for n in range(1000)]
    columns = {"text": texts, "x": range(1000), "y": range(1000)}
    path = parquet(tmp_path, "a.parquet", columns, row_group_size=row_group_size)
    chunks = chunks_of(path, chunk_bytes=20_000)
    assert 5 < len(chunks) < 12
    assert all(chunk.stored for chunk in chunks)
    assert max(len(pickle.dumps(chunk)) for chunk in chunks) < 40_000
    found = read_all(path, chunk_bytes=20_000, drop="x")
    assert found == read_all(path, drop="x")
    assert column(found, "text") == texts
    assert (found[-1]["id"], found[-1]["metadata"]) == ("a.parquet:1000", '{"y":999}')


def test_repeats_in_a_dictionary_count_at_their_real_size(tmp_path):
    path = parquet(tmp_path, "a.parquet", {"text": ["page " * 200] * 5000})
    assert len(chunks_of(path, chunk_bytes=500_000)) >= 10


@pytest.mark.parametrize("nested", [False, True])
def test_invalid_utf8_is_a_bad_record(tmp_path, nested):
    strings = pa.array([b"a", b"\xff"]).view(pa.string())
    lists = {"text": ["a", "b"], "tags": pa.ListArray.from_arrays([0, 1, 2], strings)}
    path = parquet(tmp_path, "a.parquet", lists if nested else {"text": strings})
    with pytest.raises(UserError, match=r"a\.parquet, row 2: .*UTF-8"):
        read_all(path)
    assert column(read_all(path, on_bad_record="set-aside"), "bad") == [False, True]


def test_a_file_cut_short(tmp_path):
    whole = parquet(tmp_path, "a.parquet", {"text": ["a"]}).read_bytes()
    with pytest.raises(UserError, match=r"b\.parquet is cut short"):
        read_all(write(tmp_path, "b.parquet", whole[:-9]), on_bad_record="set-aside")


def test_small_files_of_one_schema_are_parsed_together_but_named_apart(tmp_path):
    texts = {"a": b"one", "b": b"\xff", "c": b"three"}
    paths = [parquet(tmp_path, f"{name}.parquet", {"text": [t]}) for name, t in texts.items()]
    [chunk] = chunks_of(*paths)
    assert len(list(batches(chunk.pieces, Reading()))) == 1
    found = read_all(*paths, on_bad_record="set-aside")
    assert column(found, "id") == ["a.parquet:1", "b.parquet:1", "c.parquet:1"]
    assert column(found, "text") == ["one", None, "three"]
    with pytest.raises(UserError, match=r"b\.parquet, row 1"):
        read_all(*paths)


def test_a_first_look_unpacks_into_the_workspace(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(parquet(tmp_path, "a.parquet", {"text": ["a"]}), "a.parquet")
    state = tmp_path / "data" / "corpus" / "pins"
    inputs = Inputs(tmp_path, state, tmp_path / "data" / "downloads", Progress())
    [file] = inputs.fetch(Location(files="a.tar"))
    with closing(samples(file, Reading())) as sampled:
        unpacked = next(sampled).pieces[0].content.path
        assert unpacked.is_relative_to(state)
    assert not unpacked.parent.exists()


def test_bytes_that_are_not_utf8_hide_no_address(tmp_path):
    page = "Α: maria@example.gr".encode("cp1253")
    found = read_all(parquet(tmp_path, "a.parquet", {"text": ["a"], "page": [page]}))
    assert metadata(found) == [{"page": r"\xc1: <email-pii>"}]

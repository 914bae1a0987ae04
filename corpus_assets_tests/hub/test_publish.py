import json

import pytest

from corpus_assets.errors import UserError
from corpus_assets.hub import publish as publishing
from corpus_assets.hub.licenses import objection
from corpus_assets.hub.release_files import ReleaseFiles
from corpus_assets.inputs.address import Blob
from corpus_assets.progress import Progress
from corpus_assets.recipe import Recipe, Source
from corpus_assets_tests.hub.repositories import sha256
from corpus_assets_tests.hub.stand_in import STRANGER, TOKEN, Reply

# The Hub client passes files to httpx in a way that httpx deprecates.
pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=:DeprecationWarning")
NAME = "datasets/lab/corpus"


def release(folder, shards):
    files = {f"data/{shard}.parquet": f"shard {shard}".encode() for shard in shards}
    files |= {"removed/a.parquet": b"r", "token_counts.parquet": b"t", "README.md": b"# Card"}
    listed = {name: {"sha256": sha256(data), "size": len(data)} for name, data in files.items()}
    files["manifest.json"] = json.dumps({"files": listed}).encode()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return files


def publish(folder, *sources, name="lab/corpus"):
    table = [{"name": f"s{n}", "files": "x"} | source for n, source in enumerate(sources or [{}])]
    recipe = Recipe.model_validate({"name": "c", "source": table, "tokens": {"tokenizer": "t"}})
    return publishing.publish(recipe, folder, name, Progress())


def on_hub(hub):
    return {name: data for name, data in hub.repositories[NAME].files.items() if name[0] != "."}


def test_hundreds_of_files_resume_and_take_a_few_commits(hub, tmp_path):
    files = release(tmp_path, range(300))
    (tmp_path / "report.html").write_text("quotes removed documents")
    listing = sorted(tmp_path.rglob("*"))

    hub.fault("PUT /objects", Reply(403), after=100, times=1000)
    with pytest.raises(UserError, match="Publish again") as error:
        publish(tmp_path)
    assert "signed" not in str(error.value) and on_hub(hub) == {}

    hub.clear_faults()
    hub.requests.clear()
    hub.fault("/commit/", Reply(500), after=1, times=100)
    with pytest.raises(UserError, match="500"):
        publish(tmp_path)
    assert len(hub.asked("PUT")) == 302 - 100
    assert len(on_hub(hub)) == 250 and "manifest.json" not in on_hub(hub)

    hub.clear_faults()
    hub.requests.clear()
    hub.fault("/commit/", Reply(429))
    done = publish(tmp_path)
    assert on_hub(hub) == files and hub.asked("PUT") == []
    assert (done.private, done.files, done.uploaded) == (True, 304, 54)
    assert len(hub.repositories[NAME].commits) == 1 + 2
    assert sorted(tmp_path.rglob("*")) == listing


def test_earlier_shards_go_and_other_files_stay(hub, tmp_path):
    release(tmp_path / "first", "abc")
    publish(tmp_path / "first")
    hub.repositories[NAME].commit({"LICENSE": b"terms"})
    files = release(tmp_path / "second", "cd")
    done = publish(tmp_path / "second")
    assert on_hub(hub) == files | {"LICENSE": b"terms"}
    assert (done.uploaded, done.deleted) == (2, 2)
    again = publish(tmp_path / "second")
    assert (again.uploaded, again.commit) == (0, done.commit)


@pytest.mark.parametrize(
    "harm",
    [
        {"data/a.parquet": b"shard x"},
        {"README.md": b"# Cart"},
        {"manifest.json": None},
        {"data/old.parquet": b"old"},
    ],
)
def test_the_result_is_verified(hub, tmp_path, harm):
    release(tmp_path, "a")
    hub.fault("/commit/", lambda reply: hub.repositories[NAME].commit(harm) and None)
    with pytest.raises(UserError, match=f"differ from the release, such as {min(harm)}"):
        publish(tmp_path)


def test_files_listed_by_xet_hash_are_compared_by_it(tmp_path):
    hf_xet = pytest.importorskip("hf_xet")
    release(tmp_path, "ab")
    name = "data/a.parquet"
    hashes = hf_xet.hash_files([str(tmp_path / name), str(tmp_path / "data/b.parquet")])
    listings = [{name: Blob("id", 7, {}, info.hash)} for info in hashes]
    assert [ReleaseFiles(tmp_path).differs(name, blobs) for blobs in listings] == [False, True]


def test_an_altered_file_is_never_uploaded(hub, tmp_path):
    release(tmp_path, "a")
    (tmp_path / "data/a.parquet").write_bytes(b"shard x")
    with pytest.raises(UserError, match="not the file that the manifest lists"):
        publish(tmp_path)
    assert hub.objects == {}


def test_a_public_repository_needs_every_licence(hub, tmp_path):
    files = release(tmp_path, "a")
    hub.add(NAME)
    sources = [{"license": "cc-by-4.0"}, {"license": "cc-by-nc-nd-4.0"}, {}]
    with pytest.raises(UserError, match=r": s1 \(no derivatives\), s2 \(unknown licence\)"):
        publish(tmp_path, *sources)
    assert hub.objects == {} and on_hub(hub) == {}
    assert not publish(tmp_path, sources[0], *(s | {"cleared": True} for s in sources[1:])).private
    assert on_hub(hub) == files


@pytest.mark.parametrize(
    ("reason", "licenses"),
    [
        (None, ["cc0-1.0", "CC BY-SA 4.0", "cc-by-nc-sa-4.0", "eupl-1.2", "MIT", "Apache-2.0"]),
        ("no derivatives", ["cc-by-nd-4.0", "CC BY-NC-ND 3.0"]),
        ("unknown licence", [None, "", "other", "unknown", "cc", "All rights reserved", "mit-ish"]),
    ],
)
def test_licences(reason, licenses):
    assert {objection(Source(name="s", files="x", license=name)) for name in licenses} == {reason}


def test_another_dataset_is_not_overwritten(hub, tmp_path):
    release(tmp_path, "a")
    hub.add(NAME, {"data/train.parquet": b"theirs"}, private=True)
    with pytest.raises(UserError, match="not from a release"):
        publish(tmp_path)
    assert on_hub(hub) == {"data/train.parquet": b"theirs"}


def test_refusals_before_any_upload(hub, tmp_path, monkeypatch):
    release(tmp_path, "abc")
    with pytest.raises(UserError, match="OWNER/REPO"):
        publish(tmp_path, name="corpus")
    monkeypatch.setenv("HF_TOKEN", STRANGER)
    with pytest.raises(UserError, match=r"403.*permissions"):
        publish(tmp_path)
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match="hf auth login"):
        publish(tmp_path)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr(publishing, "MOST_FILES_PER_FOLDER", 2)
    with pytest.raises(UserError, match="chunk_bytes"):
        publish(tmp_path)
    assert hub.repositories == {}

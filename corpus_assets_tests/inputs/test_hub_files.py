import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import constants

from corpus_assets.errors import UserError
from corpus_assets.inputs import download
from corpus_assets_tests.hub.repositories import sha256
from corpus_assets_tests.hub.stand_in import STRANGER, TOKEN, Reply, cut_after
from corpus_assets_tests.inputs.helpers import at, contents, names

BIG = random.Random(1).randbytes(300_000)
ALL = at("hf://datasets/lab/news/data/*.parquet")


@pytest.fixture
def news(hub):
    files = {"data/a.parquet": BIG, "data/b.parquet": b"b", "notes.txt": b"notes"}
    return hub.add("datasets/lab/news", files)


def test_only_the_files_used_are_downloaded(hub, build):
    shards = {f"data/{number:02}.parquet": b"%d" % number for number in range(20)}
    repository = hub.add("datasets/lab/news", shards | {"other/big.parquet": BIG})
    keep = lambda name: name >= "data/15"  # noqa: E731
    files = build().fetch(ALL, keep)
    assert contents(files) == [b"15", b"16", b"17", b"18", b"19"]
    assert len(hub.asked("GET /objects")) == 5
    assert (files[0].name, files[0].size, files[0].sha256) == ("data/15.parquet", 2, sha256(b"15"))
    assert files[0].origin == f"hf://datasets/lab/news@{repository.commits[0].id}/data/15.parquet"

    hub.requests.clear()
    build().preflight([("news", ALL, keep)])
    assert build().known(ALL, keep) == build().fetch(ALL, keep) == files
    assert build().total_size(ALL) == 30
    assert hub.requests == []


def test_a_trial_downloads_one_file(hub, news, build):
    assert names(build().fetch(ALL, first_only=True)) == ["data/a.parquet"]
    assert names(build().known(ALL, first_only=True)) == ["data/a.parquet"]
    assert build().known(ALL) is None
    assert len(hub.asked("GET /objects")) == 1


def test_a_model_lies_in_one_folder(hub, build):
    hub.add("lab/scorer", {"config.json": b"{}", "model.safetensors": BIG, "pool/c.json": b""})
    files = build().fetch(at("hf://lab/scorer"))
    assert names(files) == ["config.json", "model.safetensors", "pool/c.json"]
    assert [(files[0].path.parent / name).read_bytes() for name in names(files)] == [
        b"{}",
        BIG,
        b"",
    ]


def test_rate_limits_a_dropped_connection_and_a_moving_branch(hub, news, build, watcher):
    first = news.commits[0].id
    hub.fault("GET .*/resolve/.*/a.parquet", Reply(429, headers={"Retry-After": 1}), times=2)
    hub.fault(f"GET /objects/{sha256(BIG)}", cut_after(100_000))
    hub.fault("/tree/", lambda reply: news.commit({"notes.txt": b"later"}) and None)
    inputs, start = build(), time.monotonic()
    files = inputs.fetch(ALL) + inputs.fetch(at("hf://datasets/lab/news@main/notes.txt"))

    assert time.monotonic() - start >= 2
    assert contents(files) == [BIG, b"b", b"notes"]
    ranges = [request.headers.get("range") for request in hub.asked(sha256(BIG))]
    assert ranges == [None, "bytes=100000-"]
    assert news.commits[-1].id != first and all(first in file.origin for file in files)
    assert sum("429" in note for note in watcher.notes) == 2
    assert all(sum(amounts) == total for total, amounts in watcher.tasks)


def test_a_branch_moves_only_on_refresh_and_for_all_sources_at_once(hub, news, build):
    notes = at("hf://datasets/lab/news/notes.txt")
    before = build().fetch(ALL)
    build().fetch(notes)
    news.commit({"data/b.parquet": b"new", "notes.txt": b"second"})
    assert build().fetch(ALL) == before

    inputs = build()
    assert contents(inputs.fetch(ALL, refresh=True)) == [BIG, b"new"]
    assert inputs.known(notes) is None
    news.commit({"notes.txt": b"third"})
    assert contents(inputs.fetch(notes, refresh=True)) == [b"second"]
    assert len(hub.asked(sha256(BIG))) == 1


def test_preflight_looks_at_the_commit_that_a_refresh_will_use(news, build):
    notes, later = at("hf://datasets/lab/news/notes.txt"), at("hf://datasets/lab/news/later.txt")
    build().fetch(notes)
    news.commit({"later.txt": b"later", "notes.txt": b"second"})
    wanted, inputs = [("notes", notes, None), ("later", later, None)], build()
    with pytest.raises(UserError, match="No file matches"):
        inputs.preflight(wanted)
    inputs.preflight(wanted, refresh={"later"})
    assert contents(inputs.fetch(notes)) == [b"second"]


def test_a_later_build_resumes_a_download(hub, news, build):
    hub.fault(sha256(BIG), cut_after(1000))
    hub.fault(sha256(BIG), Reply(503), times=100)
    with pytest.raises(UserError, match="503"):
        build().fetch(ALL)
    assert build().known(ALL) is None
    hub.clear_faults()
    assert contents(build().fetch(ALL)) == [BIG, b"b"]
    assert hub.asked(sha256(BIG))[-1].headers["range"] == "bytes=1000-"


@pytest.mark.parametrize(
    ("name", "request_line", "damaged"),
    [("data/b.parquet", "GET /objects", b"x"), ("notes.txt", "GET .*/notes.txt", b"nodes")],
)
def test_a_damaged_download_is_discarded(hub, news, build, name, request_line, damaged):
    location = at(f"hf://datasets/lab/news/{name}")
    hub.fault(request_line, Reply(200, damaged))
    with pytest.raises(UserError, match="discarded"):
        build().fetch(location)
    assert contents(build().fetch(location)) == [news.files[name]]


@pytest.mark.parametrize(
    "harm", [lambda path: path.resolve().unlink(), lambda path: path.write_bytes(b"longer")]
)
def test_a_lost_or_altered_download_is_replaced(news, build, harm):
    files = build().fetch(ALL)
    harm(files[1].path)
    assert build().known(ALL) is None
    assert build().fetch(ALL) == files
    assert contents(files) == [BIG, b"b"]


def test_recipes_share_downloads_even_at_the_same_time(hub, news, build):
    with ThreadPoolExecutor(3) as pool:
        fetched = list(pool.map(lambda recipe: build(recipe).fetch(ALL), "abc"))
    assert [build(recipe).known(ALL) for recipe in "abc"] == fetched
    assert len(hub.asked("GET /objects")) == 2


@pytest.mark.parametrize("token", [None, STRANGER])
def test_preflight_names_every_closed_repository(hub, news, build, monkeypatch, token):
    hub.add("datasets/lab/gated", {"a.parquet": b"a"}, gated=True)
    hub.add("datasets/lab/plain", {"a.jsonl": b"a"}, gated=True)
    hub.add("datasets/lab/private", {"a.jsonl": b"a"}, private=True)
    wanted = [
        (name, at(f"hf://datasets/lab/{name}"), None)
        for name in ("gated", "plain", "private", "news")
    ]
    monkeypatch.setenv("HF_TOKEN", token) if token else monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError) as error:
        build().preflight(wanted)
    gated, plain, private = str(error.value).splitlines()
    assert gated.startswith("gated: ") and f"{hub.url}/datasets/lab/gated" in gated
    assert plain.startswith("plain: The repository is gated")
    assert private.startswith("private: The Hub has no datasets/lab/private, or it is private")
    assert ("hf auth login" in gated) == (token is None)
    assert hub.asked("GET .*/(objects|resolve)/") == []

    monkeypatch.setenv("HF_TOKEN", TOKEN)
    build().preflight(wanted)
    assert contents(build().fetch(wanted[0][1])) == [b"a"]


def test_the_token_stays_with_the_hub(hub, news, build, base, watcher, caplog):
    caplog.set_level("DEBUG")
    hub.fault("/resolve/", Reply(403, {"error": f"{TOKEN} may not read this"}))
    with pytest.raises(UserError, match="403") as error:
        build().fetch(ALL)
    files = build().fetch(ALL)
    assert {request.token for request in hub.asked("/resolve/")} == {TOKEN}
    assert {request.token for request in hub.asked("/objects/")} == {""}
    assert TOKEN not in f"{error.value} {files} {watcher.notes} {caplog.text}"
    assert not any(TOKEN.encode() in path.read_bytes() for path in base.rglob("*.json"))


def test_preflight_counts_disk_for_missing_downloads_once(news, build, monkeypatch):
    wanted = [("one", ALL, None), ("again", ALL, None)]
    usage = shutil.disk_usage("/")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=200_000))
    with pytest.raises(UserError, match=r"need 300\.0 kB, but .* has 200\.0 kB free"):
        build().preflight(wanted)
    build().fetch(ALL, first_only=True)
    build().preflight(wanted)


def test_an_unreachable_hub_is_reported_once(hub, build, watcher):
    hub.close()
    with pytest.raises(UserError, match=r"^a, b, c: Can't reach 127\.0\.0\.1"):
        build().preflight([(name, at(f"hf://datasets/lab/{name}"), None) for name in "abc"])
    assert len(watcher.notes) == 2


def test_offline_mode_is_named(news, build, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="HF_HUB_OFFLINE"):
        build().fetch(ALL)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://datasets/lab/news/data/*.csv", "data holds a.parquet, b.parquet"),
        ("hf://datasets/lab/news/dat/*", "the repository holds data, notes.txt"),
        ("hf://datasets/lab/news@v2/*", "no such revision"),
        ("hf://datasets/news", "not of the form"),
        ("hf://datasets/lab/a--b", "not a valid name"),
    ],
)
def test_wrong_addresses(news, build, address, message):
    with pytest.raises(UserError, match=message):
        build().fetch(at(address))


def test_a_listing_cannot_lead_outside_the_downloads(hub, build):
    hub.add("datasets/lab/odd", {"a/../../b.txt": b"b"})
    with pytest.raises(UserError, match="unsafe path"):
        build().fetch(at("hf://datasets/lab/odd"))


def test_a_wrong_pin_is_refused_before_the_download(hub, news, build):
    with pytest.raises(UserError, match="not the expected"):
        build().fetch(at("hf://datasets/lab/news/data/a.parquet", sha256="0" * 64))
    assert hub.asked("/objects") == []


def test_the_largest_files_are_left_to_the_client(hub, news, build, monkeypatch):
    monkeypatch.setattr(download, "LARGEST_OVER_HTTP", 1000)
    assert contents(build().fetch(ALL)) == [BIG, b"b"]
    assert len(hub.asked("HEAD .*/a.parquet")) == 1

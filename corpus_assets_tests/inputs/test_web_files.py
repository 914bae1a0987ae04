import hashlib
import random

import pytest

from corpus_assets.errors import UserError
from corpus_assets.recipe import load_recipe
from corpus_assets_tests.hub.stand_in import Reply, cut_after
from corpus_assets_tests.inputs.helpers import at, contents, names

OLD, NEW = (random.Random(seed).randbytes(50_000) for seed in (1, 2))


@pytest.fixture
def shard(hub):
    hub.web["el/8_1.zst"] = OLD
    return at(f"{hub.web_url}/web/el/8_1.zst")


def test_published_checksums_and_unused_files(hub, build):
    hub.web = {"el/7_1.zst": b"seven", "el/8_1.zst": OLD, "el/10_1.zst": NEW}
    addresses = [f"{hub.web_url}/web/{path}" for path in hub.web]
    lines = [f"{hashlib.md5(data).hexdigest()}  {path}\n" for path, data in hub.web.items()]
    hub.web["el.md5"] = "".join(lines).encode()
    location = at(*addresses, checksums=f"{hub.web_url}/web/el.md5")
    keep = lambda name: not name.startswith("7_")  # noqa: E731

    hub.web["el/10_1.zst"] = OLD
    with pytest.raises(UserError, match=r"10_1\.zst has the md5 .* discarded"):
        build().fetch(location, keep)
    hub.web["el/10_1.zst"] = NEW
    files = build().fetch(location, keep)
    assert names(files) == ["8_1.zst", "10_1.zst"] and contents(files) == [OLD, NEW]
    assert hub.asked("7_1") == []
    assert {request.token for request in hub.requests} == {""}

    hub.requests.clear()
    assert build().known(location, keep) == build().fetch(location, keep) == files
    assert build().total_size(location, keep) == 100_000
    assert hub.requests == []


@pytest.mark.parametrize(
    ("validators", "ranges", "asked"),
    [(True, True, "bytes=20000-"), (True, False, "bytes=20000-"), (False, True, None)],
)
def test_a_dropped_download_goes_on_if_that_is_safe(
    hub, shard, build, watcher, validators, ranges, asked
):
    hub.web_validators, hub.web_ranges = validators, ranges
    hub.fault("8_1", cut_after(20_000), after=1)
    assert contents(build().fetch(shard)) == [OLD]
    assert hub.requests[-1].headers.get("range") == asked
    assert [(total, sum(amounts)) for total, amounts in watcher.tasks] == [(50_000, 50_000)]


def test_two_versions_are_never_joined(hub, shard, build):
    def drop_and_change(reply):
        hub.web["el/8_1.zst"] = NEW
        return cut_after(20_000)(reply)

    hub.fault("8_1", drop_and_change, after=1)
    [file] = build().fetch(shard)
    assert file.path.read_bytes() == NEW and file.sha256 == hashlib.sha256(NEW).hexdigest()


def test_a_server_that_always_drops_is_given_up(hub, shard, build):
    hub.web_ranges = False
    hub.fault("8_1", cut_after(20_000), times=100)
    with pytest.raises(UserError, match="the request failed"):
        build().fetch(shard)
    assert len(hub.requests) < 12


@pytest.mark.parametrize("validators", [True, False])
def test_a_file_changes_only_on_refresh(hub, shard, build, validators):
    hub.web_validators = validators
    build().fetch(shard)
    hub.web["el/8_1.zst"] = NEW
    assert contents(build().fetch(shard)) == [OLD]
    assert contents(build().fetch(shard, refresh=True)) == [NEW]


def test_a_refresh_keeps_an_unchanged_download(hub, shard, build):
    before = build().fetch(shard)
    hub.requests.clear()
    assert build().fetch(shard, refresh=True) == before
    assert len(hub.requests) == 1


def test_a_wait_of_hours_is_an_error(hub, shard, build):
    hub.fault("8_1", Reply(429, headers={"Retry-After": 86_400}))
    with pytest.raises(UserError, match="429"):
        build().fetch(shard)


def test_credentials_are_sent_but_never_shown_or_stored(hub, shard, build, base, watcher):
    plain = shard.files[0]
    secret = plain.replace("://", "://me:sesame@") + "?signature=sesame"
    hub.fault("8_1", Reply(503))
    [file] = build().fetch(at(secret))
    assert file.origin == plain
    assert hub.requests[-1].query == {"signature": "sesame"}
    assert hub.requests[-1].headers["authorization"].startswith("Basic")
    with pytest.raises(UserError, match=r"9_1\.zst: the server answered 404") as error:
        build().preflight([("web", at(secret.replace("8_1", "9_1")), None)])
    stored = [path.read_text() for path in base.rglob("*.json")]
    assert "sesame" not in f"{file} {error.value} {watcher.notes} {stored}"


@pytest.mark.parametrize("ending", ["", "/", "/el/", "/el/%2E%2E"])
def test_an_address_must_name_a_file(hub, build, ending):
    with pytest.raises(UserError, match="must end in a file's name"):
        build().fetch(at(hub.web_url + ending))


@pytest.mark.parametrize(
    "address",
    [
        "http://me:s3cret/x@127.0.0.1/a.txt",
        "http://me:s3cret#x@127.0.0.1/a.txt",
        " http://me:s3cret@127.0.0.1/a.txt",
        "hf://me:s3cret@datasets/owner/name",
    ],
)
def test_a_malformed_address_is_refused_without_its_credential(tmp_path, address):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        f'name = "a"\n[tokens]\ntokenizer = "t.json"\n[[source]]\nname = "a"\nfiles = "{address}"'
    )
    with pytest.raises(UserError, match="address") as error:
        load_recipe(recipe)
    assert "s3cret" not in str(error.value)

import glob
import hashlib
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from corpus_assets.errors import UserError
from corpus_assets_tests.inputs.helpers import at, names, write


def test_patterns_keep_their_order_and_a_file_counts_once(base, build):
    write(base, "b/2.txt", "b/1.txt", "a/deep/er/3.txt", "a/4.txt", "a/.hidden", "a/.git/5.txt")
    files = build().fetch(at("b/*.txt", "./a", "**/*.txt", "a/../b/1.txt"))
    assert names(files) == ["b/1.txt", "b/2.txt", "a/4.txt", "a/deep/er/3.txt"]
    assert (files[0].size, files[0].sha256) == (7, hashlib.sha256(b"b/1.txt").hexdigest())


def test_globs_match_as_the_standard_library_has_it(base, build):
    chance = random.Random(4)
    for _ in range(60):
        folders = chance.choices(["a", "b", "ab", ".h"], k=chance.randrange(4))
        write(base, "/".join(["in", *folders, chance.choice(["x.t", "y.t", "xy.u", ".z.t"])]))
    for _ in range(80):
        folders = chance.choices(["*", "**", "a", "a*", "[ab]", ".h"], k=chance.randrange(3))
        pattern = "/".join(["in", *folders, chance.choice(["*.t", "x*.?", "?.t", ".*.t"])])
        if expected := sorted(set(glob.glob(pattern, root_dir=base, recursive=True))):  # noqa: PTH207
            assert names(build().fetch(at(pattern))) == expected, pattern


def test_brackets_in_real_names_are_no_glob(base, build):
    write(base, "scans [2024]/a[1].txt", "scans [2024]/a1.txt")
    assert names(build().fetch(at("scans [2024]/a[1].txt"))) == ["scans [2024]/a[1].txt"]
    assert len(build().fetch(at("scans [2024]/*.txt"))) == 2


def test_names_hold_no_absolute_path_and_never_collide(base, build, tmp_path):
    write(tmp_path, "one/part.txt", "two/part.txt", "project/own.txt", "three/x.txt")
    location = at(f"{tmp_path}/one/*.txt", f"{tmp_path}/two", f"{base}/own.txt", "../three")
    assert names(build().fetch(location)) == ["part.txt", "2/part.txt", "own.txt", "../three/x.txt"]


def test_wildcards_stay_out_of_the_workspace_and_of_loops(base, build):
    write(base, "a.txt", "data/mine.txt", "data/corpus/release/README.md", "data/downloads/x.txt")
    (base / "data/loop").symlink_to(base)
    assert names(build().fetch(at("."))) == ["a.txt", "data/mine.txt"]
    assert build().known(at(".")) is not None


def test_no_match_lists_what_is_there(base, build):
    write(base, "laws/a.jsonl.gz", "laws/b.csv")
    with pytest.raises(UserError, match=r"laws/\*\.jsonl: .*laws holds a\.jsonl\.gz, b\.csv"):
        build().fetch(at("laws/*.jsonl"))


def test_preflight_names_every_missing_location(base, build):
    write(base, "here.txt")
    (base / "broken.txt").symlink_to("nowhere")
    wanted = {
        "fine": at("here.txt"),
        "typo": at("her.txt"),
        "link": at("*.txt"),
        "manual": at("archives/a.tar.gz", download_from="https://example.org/a"),
    }
    with pytest.raises(UserError) as error:
        build().preflight([(label, location, None) for label, location in wanted.items()])
    typo, link, manual = str(error.value).splitlines()
    assert typo.startswith("typo: No file matches her.txt")
    assert link.startswith("link: Can't read") and "broken.txt" in link
    assert manual == (
        f"manual: Download a.tar.gz from https://example.org/a and put it in {base}/archives."
    )


def edit_in_disguise(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(path.read_bytes()[::-1].upper())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda base: write(base, "c.txt"),
        lambda base: (base / "b.txt").unlink(),
        lambda base: (base / "b.txt").rename(base / "c.txt"),
        lambda base: edit_in_disguise(base / "a.txt"),
    ],
)
def test_known_is_none_after_any_change(base, build, change):
    write(base, "a.txt", "b.txt")
    assert build().known(at("*.txt")) is None
    assert not (base / "data").exists()
    before = build().fetch(at("*.txt"))
    assert build().known(at("*.txt")) == before
    change(base)
    assert build().known(at("*.txt")) is None
    assert build().fetch(at("*.txt")) == build().known(at("*.txt")) != before


def test_only_changed_or_refreshed_files_are_hashed(base, build, watcher):
    write(base, "a.txt", "bb.txt", "skipped.txt")
    keep = lambda name: name != "skipped.txt"  # noqa: E731
    build().fetch(at("*.txt"), keep)
    write(base, "ccc.txt")
    build().fetch(at("*.txt"), keep)
    build().fetch(at("*.t?t"), keep)
    build().fetch(at("*.txt"), keep, refresh=True)
    assert [sum(amounts) for _, amounts in watcher.tasks] == [5 + 6, 7, 5 + 6 + 7]
    assert build().known(at("*.txt")) is None
    assert build().total_size(at("*.txt"), keep) == 18


def test_threads_may_fetch_one_location_with_different_filters(base, build):
    write(base, *(f"{number}.txt" for number in range(8)))
    inputs, keeps = build(), [f"{number}.txt".__eq__ for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        fetched = list(pool.map(lambda keep: inputs.fetch(at("*.txt"), keep), keeps))
    assert [inputs.known(at("*.txt"), keep) for keep in keeps] == fetched


def test_sha256_is_verified(base, build):
    write(base, "a.txt", "b.txt")
    right = hashlib.sha256(b"a.txt").hexdigest()
    assert build().fetch(at("a.txt", sha256=right.upper()))
    with pytest.raises(UserError, match="not the expected"):
        build().fetch(at("a.txt", sha256="0" * 64))
    assert build().known(at("a.txt", sha256="0" * 64)) is None
    with pytest.raises(UserError, match="one file"):
        build().fetch(at("*.txt", sha256=right))


def test_checksum_lists_are_verified_and_watched(base, build):
    write(base, "el/1.txt", "uk/1.txt")
    lines = [f"{hashlib.md5(n.encode()).hexdigest()} *{n}" for n in ("uk/1.txt", "el/1.txt")]
    (base / "sums").write_text("\r\n".join(lines))
    location = at("*/*.txt", checksums="sums")
    assert build().fetch(location) == build().known(location)
    (base / "sums").write_text(f"{'0' * 32}  1.txt")
    assert build().known(location) is None
    with pytest.raises(UserError, match=r"el/1\.txt has the md5"):
        build().fetch(location)
    assert build().known(location) is None
    (base / "sums").write_text("<html>")
    with pytest.raises(UserError, match="sums has no line"):
        build().fetch(location)


@pytest.mark.parametrize("settings", [{"sha256": "abc"}, {"files": "s3://b/k"}, {"files": ""}])
def test_unusable_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        type(at("a")).model_validate({"files": "a"} | settings)


def test_local_files_need_no_hub_client(base):
    write(base, "a.txt")
    program = (
        "import sys; from pathlib import Path; from corpus_assets.inputs import Inputs;"
        "from corpus_assets.progress import Progress;"
        "from corpus_assets.recipe.location import Location;"
        "Inputs(Path(), Path('s'), Path('d'), Progress()).fetch(Location(files='a.txt'));"
        "assert 'huggingface_hub' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=base, check=True)

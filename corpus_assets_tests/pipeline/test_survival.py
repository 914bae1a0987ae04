"""Real processes, really killed."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import zstandard

from corpus_assets.errors import UserError
from corpus_assets_tests.support import COMMAND, Project, words

PATIENCE = 180


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Enough text for worker processes, in one compressed file, and its undisturbed release."""
    chance, project = random.Random(0), Project(tmp_path_factory.mktemp("large"))
    vocabulary = [f"λέξη{number}" for number in range(5000)]
    texts = [" ".join(chance.choices(vocabulary, k=200)) for _ in range(6000)]
    texts += [f"{text} a@example.gr" for text in chance.sample(texts, 300)]
    project.write("big.jsonl", chance.sample(texts, len(texts)))
    packed = zstandard.compress((project.folder / "big.jsonl").read_bytes())
    (project.folder / "big.jsonl.zst").write_bytes(packed)
    project.sources["big"] = {"name": "big", "files": "big.jsonl.zst"}
    project.settings["chunk_bytes"] = 400_000
    project.add("small", [texts[0]]).build(workers=1)
    return project


@pytest.fixture
def again(large, tmp_path):
    """The same recipe, with an older release in a data folder of its own."""
    project = Project(large.folder)
    project.data, project.settings = tmp_path / "data", large.settings
    project.sources = {"small": large.sources["small"]}
    project.build()
    project.sources = large.sources
    return project


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def finished_parts(project, stage="*"):
    return len(list((project.data / "corpus" / "work").glob(f"{stage}/big/*.receipt")))


def living(session):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@contextmanager
def started(command, **options):
    process = subprocess.Popen(
        command, start_new_session=True, stdout=subprocess.DEVNULL, text=True, **options
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def building(project, *options):
    arguments = ["build", project.recipe_path, "--data", project.data, "--workers", "2", *options]
    return started([*COMMAND, *arguments], stderr=subprocess.PIPE)


def test_kills_at_random_points_lose_nothing(large, again):
    old = again.hashes()
    for point in sorted(random.Random(1).sample(range(1, finished_parts(large)), 4)):
        with building(again) as process:
            wait_until(lambda point=point: finished_parts(again) >= point or process.poll() == 0)
            process.kill()
            wait_until(lambda: not living(process.pid))
        assert again.hashes() in (old, large.hashes())
    kept = finished_parts(again, "documents")
    made = again.build(workers=3)
    assert "documents[big]" not in made or made["documents[big]"].tasks_reused >= kept - 2
    assert again.hashes() == large.hashes()
    assert not list(again.data.rglob("*.tmp"))


def test_ctrl_c_stops_quietly_and_keeps_finished_chunks(large, again):
    old = again.hashes()
    with building(again) as process:
        wait_until(lambda: finished_parts(again, "documents") >= 3)
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE)
        wait_until(lambda: not living(process.pid))
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert again.hashes() == old
    made = again.build()
    assert "documents[big]" not in made or made["documents[big]"].tasks_reused >= 3
    assert again.hashes() == large.hashes()


def test_a_dead_worker_is_replaced(large, again):
    with building(again) as process:
        wait_until(lambda: finished_parts(again, "fingerprints") >= 3)
        children = psutil.Process(process.pid).children()
        next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()
        assert process.wait(PATIENCE) == 0
    assert again.hashes() == large.hashes()


def test_overlapping_builds_take_turns(large, again):
    with building(again) as first, building(again) as second:
        assert [first.wait(PATIENCE), second.wait(PATIENCE)] == [0, 0]
    assert again.hashes() == large.hashes()


@pytest.mark.parametrize("writes_that_fit", [1, 9, 16, 24])
def test_a_full_disk_leaves_the_last_release(project, monkeypatch, writes_that_fit):
    project.add("a", [words(0, 9)]).build()
    old, write_bytes, room = project.hashes(), Path.write_bytes, iter(range(writes_that_fit))
    project.add("a", [words(0, 9), words(0, 9), "more"])

    def write_until_full(path, content):
        if next(room, None) is None:
            write_bytes(path, bytes(content)[:5])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="no room left"):
        patch.setattr(Path, "write_bytes", write_until_full)
        project.build()
    assert project.hashes() == old
    project.build()
    assert project.documents()["text"].to_list() == [words(0, 9), "more"]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and one of its two worker processes."""
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        worker += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
        with started(worker, **quiet) as first, started(worker, **quiet):
            wait_until(lambda: len(local.scheduler.workers) == 2)
            yield local.scheduler_address, first


def test_a_cluster_that_loses_a_worker_gives_the_same_release(large, again, cluster):
    address, doomed = cluster
    with building(again, "--scheduler", address) as process:
        wait_until(lambda: finished_parts(again, "fingerprints") >= 3)
        doomed.kill()
        assert not psutil.Process(process.pid).children()
        assert process.wait(PATIENCE) == 0
    assert again.hashes() == large.hashes()


def test_ctrl_c_ends_a_build_on_a_cluster(again, cluster):
    old = again.hashes()
    with building(again, "--scheduler", cluster[0]) as process:
        wait_until(lambda: finished_parts(again, "documents") >= 3)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert again.hashes() == old

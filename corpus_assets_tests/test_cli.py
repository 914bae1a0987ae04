import re
import socket

import polars as pl

from corpus_assets.assets.instance import open_instance
from corpus_assets.sources.schema import REASONS
from corpus_assets_tests.support import cli, words


def test_the_demo_shows_every_stage_and_a_copy_of_it_builds(tmp_path):
    first = cli("build", cwd=tmp_path)
    assert first.returncode == 0, first.stderr
    release = tmp_path / "data" / "demo" / "release"
    reasons = set(pl.read_parquet(release / "removed" / "*.parquet")["reason"])
    assert reasons == set(REASONS) - {"bad_record"}
    text = " ".join(pl.read_parquet(release / "data" / "*.parquet")["text"])
    assert all(f"<{kind}-pii>" in text for kind in ("email", "ip", "iban"))

    assert "Already up to date" in cli("build", cwd=tmp_path).stdout
    with open_instance(tmp_path / "data") as instance:
        assert len(instance.get_runs()) == 1

    (tmp_path / "mine.toml").write_text(cli("recipe", "demo").stdout, "utf-8")
    assert cli("build", "mine.toml", "--data", "copy", cwd=tmp_path).returncode == 0


def test_an_error_is_a_line_or_two_and_exits_non_zero(project):
    project.add("a", ["fine"])
    (project.folder / "a.jsonl").write_text('{"text": "fine"}\n{"text": "cut')
    for arguments, named in [((), "a.jsonl"), (("--source", "b"), "Its sources are: a")]:
        result = project.cli("build", *arguments)
        assert result.returncode == 1
        assert named in result.stderr
        assert len(result.stderr.splitlines()) <= 2


def test_a_trial_stays_apart_and_estimates_the_rest(project):
    texts = [words(1000, 1020, f"d{number:03}x") for number in range(500)]
    project.add("a", [{"text": text} for text in texts], expect={"documents": 500})
    (project.folder / "takedowns.txt").write_text("a.jsonl:400")
    project.sources["a"]["exclude"] = "takedowns.txt"
    result = project.cli("build", "--limit", 30)
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stdout
    assert 450 < int(re.search(r"about (\d+) documents", result.stdout)[1]) < 550
    trial = pl.read_parquet(project.data / "corpus" / "trial" / "release" / "data" / "*.parquet")
    assert trial["text"].to_list() == texts[:30]
    assert not project.release.exists()


def test_a_trial_that_keeps_nothing_still_estimates(project):
    project.add("a", [{"text": f"text {n}", "merit": n} for n in range(100, 200)])
    project.settings["quality"] = {"score": [{"name": "score", "column": "merit"}]}
    project.settings["export"] = {"format": "megatron"}
    result = project.cli("build", "--limit", 3)
    assert result.returncode == 0, result.stderr
    assert "not_empty on release: 0 of 3 remain. Removed: 3 as quality" in result.stdout
    assert "the full run reads about" in result.stdout


def test_status_names_a_data_folder_that_is_a_file(project):
    project.add("a", ["x"]).data.touch()
    (line,) = project.cli("status").stderr.splitlines()
    assert "another --data" in line


def test_ui_names_a_port_that_is_taken(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = project.add("a", ["x"]).cli("ui", "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert "another --port" in result.stderr

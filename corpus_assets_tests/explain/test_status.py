import subprocess
import sys

import pytest

from corpus_assets.pipeline import CheckFailed
from corpus_assets.recipe import load_recipe
from corpus_assets.workspace.files import stamp


def test_it_tells_what_is_stale_and_why(project, ask):
    project.add("laws", ["one"]).add("news", ["two"]).build()
    assert "✓ ✓ ✓ ✓ ✓ ✓  laws" in ask("status") and "Everything is up to date" in ask("status")
    project.write("news.jsonl", ["three"])
    project.settings["dedup"] = {"shingle": 4}
    answer = ask("status")
    assert "✓ ✓ ! ? ? ?  laws\n! ? ! ? ? ?  news\n" in answer
    assert "source of news: the files changed" in answer
    assert "fingerprints of every source: the setting shingle changed" in answer
    assert "from an earlier build" in answer
    assert f"corpus-assets build {project.recipe_path} --data {project.data}" in answer


def test_failed_checks_and_warnings_are_shown(project, ask):
    project.add("blank", [""]).add("laws", ["one", "one"]).build()
    assert "Warnings\n  anonymized_release of blank: keeps_documents" in ask("status")
    project.sources["laws"]["expect"] = {"max_loss": 0.1}
    with pytest.raises(CheckFailed):
        project.build()
    answer = ask("status")
    assert "Failed checks\n  anonymized_release of laws: expected_loss: laws loses 50.0%" in answer
    assert "Fix the input or the recipe" in answer


def test_it_writes_nothing_and_does_not_wait_for_a_build(project, ask):
    project.add("laws", ["one"])
    assert "· · · · · ·  laws" in ask("status") and not project.data.exists()
    project.build()
    project.write("laws.jsonl", ["two"])
    with project.plan.workspace.locked():
        before = {path: stamp(path) for path in project.data.rglob("*")}
        assert "the files changed" in ask("status")
        assert {path: stamp(path) for path in project.data.rglob("*")} == before


def test_37_sources_fit_80_columns_with_no_dagster_and_no_network(tmp_path):
    script = (
        "import sys\n"
        "def refuse(event, _): assert event not in ('socket.connect', 'socket.getaddrinfo')\n"
        "sys.addaudithook(refuse)\n"
        "from corpus_assets.cli.app import app\n"
        "app(['status', 'glossapi-v2'], standalone_mode=False)\n"
        "assert 'dagster' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    lines = printed.splitlines()[1:]
    assert max(map(len, lines)) <= 80
    for source in load_recipe("glossapi-v2").sources:
        assert any(line.endswith(f"  {source.name}") for line in lines)

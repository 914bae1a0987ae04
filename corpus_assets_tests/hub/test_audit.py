import pytest

from corpus_assets.cli.audit import audit as audit_command
from corpus_assets.errors import UserError
from corpus_assets.hub.audit import audit
from corpus_assets.progress import Progress
from corpus_assets.recipe import load_recipe

RECIPE = """
name = "corpus"
tokens.tokenizer = "tokenizer.json"
audit = { organization = "lab", cutoff = 2026-01-01 }
source = [
    { name = "a", files = "hf://datasets/lab/Added@0123456789012345678901234567890123456789/*" },
    { name = "b", files = "hf://datasets/other/mix/b.parquet", origin = "lab/readme" },
    { name = "c", files = "c.tar.gz", origin = "lab/pointer" },
]
"""
DATA = {"a.parquet": b"a", "texts/b.md": b"b"}


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    return str(tmp_path / "recipe.toml")


def test_only_data_is_material(hub, recipe):
    later = {
        "added": {"c.jsonl": b"c"},
        "replaced": {"a.parquet": b"A"},
        "deleted": {"texts/b.md": None},
        "emptied": dict.fromkeys(DATA),
        "readme": {"README.md": b"r", "dataset_infos.json": b"{}", "logo.png": b"p"},
        "moved": {"a.parquet": None, "data/a.parquet": b"a"},
    }
    for name, changes in later.items():
        hub.add(f"datasets/lab/{name}", DATA).commit(changes, date="2026-01-01")
    reverted = hub.add("datasets/lab/reverted", {"a.parquet": b"draft"}, gated=True)
    reverted.commit(DATA, date="2025-12-31T23:59:59.000Z")
    for number in range(10):
        reverted.commit({"a.parquet": b"%d" % number}, date="2026-02-01")
    reverted.commit(DATA, date="2026-03-01")
    hub.add("datasets/lab/squashed", DATA).commits[0].date = "2026-05-01"
    hub.add("datasets/lab/fresh", DATA, created="2026-01-01")
    hub.add("datasets/lab/pointer", {"README.md": b"elsewhere"}, created="2026-02-01")
    hub.add("datasets/lab/bare")
    hub.add("datasets/other/mix", DATA, created="2026-02-01")

    findings = {
        f.repository.removeprefix("lab/"): f for f in audit(load_recipe(recipe), Progress())
    }
    assert {name: (f.status, f.detail) for name, f in findings.items()} == {
        "fresh": ("new", "created 2026-01-01"),
        "added": ("materially changed", "1 added"),
        "replaced": ("materially changed", "1 replaced"),
        "deleted": ("materially changed", "1 deleted"),
        "emptied": ("materially changed", "2 deleted"),
        "squashed": ("materially changed", "its history has no commit from before the cutoff"),
        "readme": ("unchanged", ""),
        "moved": ("unchanged", ""),
        "reverted": ("unchanged", ""),
        "pointer": ("without data", "created 2026-02-01"),
        "bare": ("without data", ""),
    }
    assert {name: f.in_recipe for name, f in findings.items() if f.in_recipe} == {
        "added": ("at 01234567",),
        "readme": ("through other/mix@main",),
        "pointer": ("through files outside the Hub",),
    }
    assert hub.asked("/resolve/") == []


def test_the_command_reports_the_rest_when_one_is_closed(hub, recipe, monkeypatch, capsys):
    hub.add("datasets/lab/closed", DATA, gated=True)
    hub.add("datasets/lab/fresh", DATA, created="2026-06-01", gated=True)
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match="incomplete"):
        audit_command(recipe)
    *_, fresh, closed, total = capsys.readouterr().out.splitlines()
    assert fresh.split() == ["lab/fresh", "new", "created", "2026-06-01", "no"]
    assert "not readable" in closed and "accept its terms" in closed
    assert total == "1 new, 1 not readable."


def test_an_unknown_organization_or_no_settings_is_an_error(hub, recipe):
    with pytest.raises(UserError, match="no dataset of lab"):
        audit(load_recipe(recipe), Progress())
    with pytest.raises(UserError, match=r"no \[audit\] table"):
        audit(load_recipe(recipe).model_copy(update={"audit": None}), Progress())

import json
import random
import shutil

import pytest

from corpus_assets.dedup.fingerprints import Fingerprints
from corpus_assets.errors import UserError
from corpus_assets.pipeline import current_release
from corpus_assets.sources.registries import registry_versions
from corpus_assets.workspace.outputs import Node
from corpus_assets_tests.support import TOKENIZER, Project, words


def pages(prefix, count=20):
    return [words(0, 30, f"{prefix}{number}x") for number in range(count)]


@pytest.fixture
def built(project):
    project.settings["chunk_bytes"] = 1000
    project.add("a", pages("a")).add("b", pages("b")).build()
    return project


def stored_files(project):
    work = project.plan.workspace.work
    return {path.relative_to(work) for path in work.rglob("*") if path.is_file()}


def assert_equals_a_fresh_build(project, folder):
    fresh = Project(project.folder)
    fresh.settings, fresh.sources, fresh.data = project.settings, project.sources, folder
    fresh.build()
    assert project.hashes() == fresh.hashes()
    assert stored_files(project) == stored_files(fresh)
    assert len(list((project.release.parent / ".release").iterdir())) == 1


def edit_at_random(chance, project, texts):
    name = chance.choice(list(texts))
    source, own = project.sources[name], texts[name]
    other_text = chance.choice(texts[chance.choice(list(texts))])
    match chance.randrange(11):
        case 0:
            own[chance.randrange(len(own))] = f"{other_text} <b>x@example.gr</b> 1.000.000.000"
        case 1:
            own.insert(chance.randrange(len(own)), other_text)
        case 2:
            del own[chance.randrange(len(own))]
        case 3:
            name = f"n{chance.randrange(1000)}"
            texts[name] = [other_text, *pages(name, 8)]
            project.add(name, texts[name])
        case 4 if len(texts) > 1:
            del texts[name], project.sources[name]
        case 5:
            source["priority"] = chance.randrange(3)
        case 6:
            source |= {"clean": "wave4", "category": str(chance.random())}
        case 7:
            (project.folder / f"{name}.txt").write_text(str(chance.randrange(5)))
            source["exclude"] = f"{name}.txt"
        case 8:
            project.settings |= chance.choice(
                [
                    {"dedup": {"threshold": 0.7}},
                    {"dedup": {"shingle": 3}},
                    {"language": "el"},
                    {"chunk_bytes": 2500},
                    {"anonymize": {"ip_exemptions": False}},
                ]
            )
        case _:
            victim = chance.choice(sorted(stored_files(project)))
            path = project.plan.workspace.work / victim
            if path.suffix != ".receipt":
                path.write_bytes(b"spoilt") if chance.random() < 0.5 else path.unlink()
    if name in texts:
        project.write(f"{name}.jsonl", texts[name])


@pytest.mark.parametrize("seed", range(4))
def test_any_history_gives_the_release_of_a_fresh_build(built, tmp_path, seed):
    chance, texts = random.Random(seed), {"a": pages("a"), "b": pages("b")}
    for step in range(10):
        for _ in range(chance.randint(1, 2)):
            edit_at_random(chance, built, texts)
        built.build()
        assert built.plan.is_current()
        assert_equals_a_fresh_build(built, tmp_path / f"fresh{step}")


def append_newline(path):
    path.write_bytes(path.read_bytes() + b"\n")


def reverse_keys(table, key):
    table[key] = dict(reversed(table[key].items()))


SLIGHT_EDITS = {
    "tokenizer": lambda project: append_newline(project.folder / "tokenizer.json"),
    "takedown list": lambda project: append_newline(project.folder / "takedowns.txt"),
    "name with the same slug": lambda project: project.sources["a"].update(name="A"),
    "order of columns": lambda project: reverse_keys(project.settings, "columns"),
    "order of where": lambda project: reverse_keys(project.sources["a"], "where"),
}


@pytest.mark.parametrize("edit", SLIGHT_EDITS)
def test_an_edit_that_changes_no_document_still_reaches_the_release(project, tmp_path, edit):
    shutil.copy(TOKENIZER, project.folder / "tokenizer.json")
    (project.folder / "takedowns.txt").write_text("0")
    project.settings["tokens"] = {"tokenizer": "tokenizer.json"}
    project.settings["columns"] = {"year": "int64", "kind": "string"}
    fields = {"year": 2020, "kind": "law"}
    records = [{"id": n, "text": text, **fields} for n, text in enumerate(pages("a", 2))]
    project.add("a", records, exclude="takedowns.txt", where=fields).build()
    before = project.hashes()
    SLIGHT_EDITS[edit](project)
    project.build()
    assert project.hashes() != before
    assert_equals_a_fresh_build(project, tmp_path / "fresh")


def test_a_trial_records_its_own_limit(built):
    for limit in (100, 200):
        built.build(limit=limit)
        manifest = built.release.parent / "trial" / "release" / "manifest.json"
        assert json.loads(manifest.read_text())["trial_limit"] == limit


@pytest.mark.parametrize("name", ["work/notes.txt", "release/v1.parquet", "report.html"])
def test_a_first_build_deletes_no_file_of_the_users(project, name):
    own = project.release.parent / name
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    with pytest.raises(UserError, match="was not made by corpus-assets"):
        project.add("a", ["text"]).build()
    assert own.read_text() == "mine"


def test_nothing_is_made_twice(built):
    assert built.build() == {}
    (built.folder / "a.jsonl").touch()
    assert built.build() == {}


def test_a_new_source_fingerprints_no_other_and_rewrites_one_shard(built):
    before = built.hashes()
    made = built.add("c", [pages("a")[9]], priority=1).build()
    assert [name for name in made if name.startswith(("documents", "fingerprints"))] == [
        "documents[c]",
        "fingerprints[c]",
    ]
    assert not [name for name in made if name.endswith("[b]")]
    assert made["anonymized_release[a]"].tasks_run == made["token_counts[a]"].tasks_run == 1
    after = built.hashes()
    assert len([n for n in before if n.startswith("data/") and before[n] != after[n]]) == 1


def test_a_setting_reruns_only_what_it_affects(built):
    built.sources["a"]["license"] = "mit"
    assert "documents[a]" not in (made := built.build())
    assert "release" in made
    assert not [name for name in made if "[" in name]
    built.settings["dedup"] = {"threshold": 0.9}
    assert not [name for name in built.build() if name.startswith(("finger", "anon", "token"))]


def test_a_new_algorithm_version_reruns_its_stage_alone(built, monkeypatch):
    monkeypatch.setattr(Fingerprints, "version", Fingerprints.version + 1)
    assert built.plan.states()[Node("fingerprints", "a")].reason == "the algorithm changed"
    made = built.build()
    assert set(made) == {"fingerprints[a]", "fingerprints[b]"}
    assert not made["fingerprints[a]"].tasks_reused


def test_a_new_list_of_domains_reads_and_masks_again(built, monkeypatch):
    monkeypatch.setitem(registry_versions(), "tlds version", "newer")
    made = built.build()
    assert {name.split("[")[0] for name in made} == {"documents", "anonymized_release"}
    assert not any(output.tasks_reused for output in made.values())


def test_a_copied_workspace_is_reused(built, tmp_path):
    before = built.hashes()
    built.data = shutil.copytree(built.data, tmp_path / "copy")
    made = built.build()
    assert made["documents[a]"].tasks_run == made["anonymized_release[a]"].tasks_run == 0
    assert built.hashes() == before


def test_naming_a_source_reads_it_afresh_and_no_other(built):
    made = built.build(afresh=("a",))
    assert set(made) == {"source/a", "documents[a]"}
    assert not made["documents[a]"].tasks_reused
    built.write("b.jsonl", ["changed"])
    with pytest.raises(UserError, match=r"source/b \(the files changed\)"):
        built.build(afresh=("a",))


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("release/data/a-00000.parquet", "anonymized_release[a]"),
        ("release/README.md", "release (release/README.md was changed)"),
        ("work/documents/b/*.parquet", "documents[b]"),
        ("../../a.jsonl", "source/a"),
    ],
)
def test_the_gate_sees_a_file_changed_behind_its_back(built, pattern, named):
    before = built.hashes()
    path = next(built.release.parent.glob(pattern))
    with path.open("ab") as file:
        file.write(b"\n")
    with pytest.raises(UserError) as refusal, current_release(built.recipe, built.data):
        pass
    assert named in str(refusal.value)
    built.build()
    assert {name for name, value in built.hashes().items() if before[name] != value} <= {
        "manifest.json"
    }


def test_a_stray_file_is_not_released(built):
    (built.release / "data" / "a-99999.parquet").write_bytes(b"stray")
    assert "was added" in built.plan.states()[Node("release")].reason
    built.build()
    assert "data/a-99999.parquet" not in built.hashes()


def test_a_workspace_from_a_newer_version_is_refused(built):
    (built.plan.workspace.work / "format.json").write_text("99")
    with pytest.raises(UserError, match="newer corpus-assets"):
        built.build()


def test_a_takedown_during_the_build_stops_the_release(built):
    takedowns, before = built.folder / "gone.txt", built.hashes()
    takedowns.write_text("0")
    built.sources["a"]["exclude"] = takedowns.name
    with pytest.raises(UserError, match="the takedown list changed"):
        for finished in built.run().update():
            if finished.node.stage == "duplicate_matches":
                takedowns.write_text("0\n1")
    assert built.hashes() == before

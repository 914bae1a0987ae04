from pathlib import Path

import dagster as dg
import pytest
import yaml

from corpus_assets.assets.instance import SETTINGS, open_instance, run_update
from corpus_assets.assets.running import Project
from corpus_assets.definitions import definitions_of
from corpus_assets.pipeline import CheckFailed
from corpus_assets.recipe import load_recipe
from corpus_assets.recipe.loading import built_in_recipes
from corpus_assets_tests.support import words

ROOT = Path(__file__).parents[2]
LATER = ["dedup_clusters", "anonymized_release", "token_counts"]


def materialize(project, names, partition=None):
    assets = definitions_of(Project(project.recipe, project.data)).assets
    keys = [dg.AssetKey(name.split("/")) for name in names]
    return dg.materialize(assets, selection=keys, partition_key=partition, raise_on_error=False)


def backfill(project, source):
    """The runs of a backfill of one source and all that follows it; returns the last."""
    assert materialize(project, [f"source/{source}"], source).success
    assert materialize(project, ["documents", "fingerprints"], source).success
    assert materialize(project, ["duplicate_matches"]).success
    assert materialize(project, LATER, source).success
    return materialize(project, ["release"])


def refusal(result):
    (failure,) = result.get_step_failure_events()
    return failure.step_failure_data.user_failure_data.description


@pytest.mark.parametrize("name", built_in_recipes())
def test_built_in_graphs_load_with_no_data(name, tmp_path):
    recipe = load_recipe(name)
    definitions = definitions_of(Project(recipe, tmp_path / "data"))
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert all(spec.description for spec in specs.values())
    assert {f"source/{source.slug}" for source in recipe.sources} < set(specs)
    assert ("hplt_filtered" in specs) == any(source.hplt for source in recipe.sources)
    assert [dep.asset_key.to_user_string() for dep in specs["release"].deps] == ["token_counts"]
    assert not (tmp_path / "data").exists()

    # A backfill of a source reaches only what partitioned assets lead to.
    partitioned = {spec.key: spec for spec in specs.values() if spec.partitions_def}
    for key, spec in partitioned.items():
        assert key.path[0] == "source" or any(dep.asset_key in partitioned for dep in spec.deps)


def test_a_backfill_ends_in_a_release_or_names_what_to_rebuild(project):
    project.add("a", [words(0, 20)], priority=1).add("b", [words(50, 70), "other"]).build()
    project.write("a.jsonl", [words(0, 21)])
    assert backfill(project, "a").success
    assert project.documents()["text"][0] == words(0, 21)

    before = project.hashes()
    project.write("a.jsonl", [words(50, 70)])
    assert "dedup_clusters[b]" in refusal(backfill(project, "a"))
    assert project.hashes() == before
    assert materialize(project, LATER, "b").success
    assert materialize(project, ["release"]).success
    assert project.reasons() == {("b", "0"): "exact"}


def test_a_failed_check_materializes_nothing_and_closes_the_gate(project):
    project.add("a", ["one", "one"], expect={"max_loss": 0})
    with pytest.raises(CheckFailed):
        project.build()
    same_run = materialize(project, LATER, "a")
    made = [
        event.asset_key.to_user_string() for event in same_run.get_asset_materialization_events()
    ]
    assert made == ["dedup_clusters"]
    failed = [c for c in same_run.get_asset_check_evaluations() if not c.passed]
    assert [(check.check_name, check.partition) for check in failed] == [("expected_loss", "a")]
    assert "anonymized_release[a] (expected_loss" in refusal(materialize(project, ["release"]))
    assert not project.release.exists()


def test_build_records_a_run_with_versions_checks_and_no_address(project):
    text = "x " * 146 + "secret@example.gr"
    project.add("a", [{"id": f"{n}secret@example.gr", "text": text} for n in range(2)])
    run_update(Project(project.recipe, project.data))
    with open_instance(project.data) as instance:
        (run,) = instance.get_runs()
        assert (run.job_name, run.is_success) == ("update_release", True)
        key = dg.AssetKey("anonymized_release")
        made = instance.get_latest_materialization_event(key).asset_materialization
        assert (made.partition, made.metadata["removed: exact"].value) == ("a", 1)
        assert made.tags["dagster/data_version"]
        logs = instance.all_logs(run.run_id)
    assert sum(entry.dagster_event_type == "ASSET_CHECK_EVALUATION" for entry in logs) > 10
    assert "secret" not in "".join(map(dg.serialize_value, logs))


def test_the_checkouts_settings_are_those_of_the_ui_command():
    def load(path):
        return yaml.safe_load(path.read_text())

    checkout = load(ROOT / "dagster.yaml")
    assert checkout.pop("storage") == {"sqlite": {"base_dir": "data/.dagster"}}
    del checkout["local_artifact_storage"]
    assert checkout == load(SETTINGS)
    assert load(ROOT / "workspace.yaml") == load(SETTINGS.with_name("workspace.yaml"))


def test_outputs_that_an_earlier_run_never_reported_are_shown(project):
    project.add("a", ["one"]).build()
    run_update(Project(project.add("b", ["two"]).recipe, project.data))
    with open_instance(project.data) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("token_counts")) == {"a", "b"}

import json
import re
import shutil

import polars as pl

from corpus_assets.recipe import load_recipe
from corpus_assets_tests.hub.glossapi_files import ADDRESS, SECOND_RENDERING, serve
from corpus_assets_tests.hub.stand_in import TOKEN
from corpus_assets_tests.shared_material import SHARED, needs_shared
from corpus_assets_tests.support import cli


def test_the_recipe_has_the_published_shape():
    sources = load_recipe("glossapi-v2").sources
    assert (len(sources), len({source.category for source in sources})) == (37, 9)
    assert sum(source.expect.documents for source in sources) == 51_839_746
    assert {source.expect.severity for source in sources} == {"warn"}
    assert sum(source.priority for source in sources) == 19
    assert all(bool(s.clean) == bool(s.hplt or not s.priority) for s in sources)
    assert [s.max_greek_badness for s in sources if s.hplt or s.max_greek_badness] == [60]


@needs_shared
def test_the_recipe_agrees_with_the_published_configuration():
    recipe = load_recipe("glossapi-v2")
    for fact in json.loads((SHARED / "glossapi-v2-sources.json").read_text())["sources"]:
        source = recipe.source(fact["name"])
        assert (source.category, source.license) == (fact["category"], fact["license"])
        assert source.priority == fact["nanochat_base"]
        assert source.expect.documents == fact["documents_released"]
        assert source.cleared == fact.get("cleared_for_redistribution", False)
        assert source.sha256 == fact.get("archive_sha256")
        place = fact.get("url_base") or f"hf://datasets/{fact['repo']}@{fact['revision']}/"
        place = "archives/" if source.sha256 else place
        assert source.files == tuple(place + name for name in fact["files"])
        if not source.hplt:
            assert (source.text_field, [*source.id_fields]) == (fact["text"], fact["id"]["columns"])
            assert source.title == fact["title"] or (source.title, fact["title"]) == (None, "title")


def test_all_that_is_missing_is_named_before_any_download(hub, tmp_path, monkeypatch):
    recipe = serve(hub, tmp_path)
    shutil.rmtree(tmp_path / "archives")
    monkeypatch.delenv("HF_TOKEN")
    result = cli("build", recipe.name, cwd=tmp_path)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.count("The repository is gated") == 15
    assert len(re.findall(r"Download \S+\.tar\.gz from https:.* put it in", result.stderr)) == 3
    assert hub.asked("GET .*/(objects|resolve)/") == []


def test_it_builds_and_is_published(hub, tmp_path):
    recipe = serve(hub, tmp_path)
    publish = ("publish", recipe.name, "lab/greek")
    early = cli(*publish, cwd=tmp_path)
    assert early.returncode == 1 and "not current" in early.stderr and hub.requests == []

    built = cli("build", recipe.name, "--workers", "1", cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    release = tmp_path / "data/glossapi-v2/release"
    card = (release / "README.md").read_text()
    sources = load_recipe(recipe).sources
    assert "**37 source datasets**" in card
    for source in sources:
        assert re.search(rf"^\| {re.escape(source.category)} \|.*`{source.name}`", card, re.M)
    assert hub.asked("unused") == []

    documents = pl.read_parquet(release / "data/*.parquet")
    by_source = {name: rows for (name,), rows in documents.group_by("source_dataset")}
    counts = {source.name: 2 for source in sources}
    counts |= {sources[0].name: 5, "greek_phd": 4, "glossAPI/diavgeia": 6}
    assert {name: rows.height for name, rows in by_source.items()} == counts
    removed = pl.read_parquet(release / "removed/*.parquet")["reason"]
    assert sorted(removed) == ["greek_badness"] * 5 + ["machine_translated"] * 5
    assert by_source[sources[0].name]["source_doc_id"][0] == "hplt::8_1.jsonl.zst::good"
    assert by_source["glossAPI/diavgeia"]["title"][0] == "Θέμα απόφασης"
    assert by_source["glossAPI/eellak-articles"]["source_doc_id"][0] == (
        "site:eellak.parquet:0|id:eellak.parquet:0"
    )
    assert by_source["glossAPI/istorima"]["text"][0].endswith(" τέλος <email-pii>")
    assert by_source["greek_phd"]["text"][0].endswith("<b>τέλος</b>")
    assert ADDRESS in by_source["greek_phd"]["source_metadata_json"][0]
    assert not documents["source_metadata_json"].str.contains(SECOND_RENDERING).any()

    hub.requests.clear()
    assert cli("build", recipe.name, cwd=tmp_path).returncode == 0
    assert hub.requests == []

    published = cli(*publish, cwd=tmp_path)
    assert published.returncode == 0, published.stderr
    assert "(private)" in published.stdout and "amna-press (no derivatives)" in published.stdout
    here = {str(p.relative_to(release)): p.read_bytes() for p in release.rglob("*") if p.is_file()}
    there = hub.repositories["datasets/lab/greek"].files
    assert {name: data for name, data in there.items() if name != ".gitattributes"} == here

    words = built.stdout + built.stderr + published.stdout + published.stderr
    assert TOKEN not in words
    assert not any(TOKEN.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())
    assert str(tmp_path).encode() not in here["manifest.json"] + here["README.md"]

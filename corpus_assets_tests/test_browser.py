"""The Dagster UI in Chromium, with a real webserver and daemon. Run with `-m browser`."""

import shutil
import signal
import socket
import subprocess
import time
from urllib.parse import quote

import dagster as dg
import polars as pl
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from corpus_assets.assets.instance import open_instance
from corpus_assets.recipe.loading import BUILT_IN_FOLDER
from corpus_assets_tests.support import COMMAND

pytestmark = pytest.mark.browser
PATIENCE = 600
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def wait_for(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return found


def listening(process):
    family = [process, *process.children(recursive=True)]
    return [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]


@pytest.fixture
def address(tmp_path):
    """Of the UI, started from another folder on a copy of the demo."""
    shutil.copytree(BUILT_IN_FOLDER / "demo", tmp_path / "demo")
    shutil.copy(BUILT_IN_FOLDER / "demo.toml", tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([*COMMAND, "ui", "demo.toml", "--port", str(port)], cwd=tmp_path)
    try:
        addresses = wait_for(lambda: listening(psutil.Process(server.pid)))
        assert addresses == [("127.0.0.1", port)]
        yield f"http://127.0.0.1:{port}"
    finally:
        server.send_signal(signal.SIGINT)
        server.wait(PATIENCE)


@pytest.fixture
def page(address):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "install Chromium to run this test"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(base_url=address, viewport={"width": 1600, "height": 900})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        yield page
        assert not [url for url in requested if url.startswith("http") and address not in url]


def backfill(page, instance, selection=""):
    """Materialize the selection from the graph, and return the backfill's runs once it ends."""
    known = {one.backfill_id for one in instance.get_backfills()}
    page.goto(f"/asset-groups~{quote(selection, safe='')}/")
    page.get_by_role("button", name="Materialize all").click()
    dialog = page.get_by_role("dialog")
    if selection:
        dialog.get_by_role("button", name="All", exact=True).click()
    dialog.get_by_role("button", name="Launch").click()
    (new,) = wait_for(lambda: {one.backfill_id for one in instance.get_backfills()} - known)
    wait_for(lambda: instance.get_backfill(new).status.name != "REQUESTED")
    return instance.get_runs(dg.RunsFilter(tags={"dagster/backfill": new}))


def test_materialize_all_backfill_one_source_and_fail_a_check(page, tmp_path):
    release, council = tmp_path / "data/demo/release", tmp_path / "demo/council.jsonl"
    instance = open_instance(tmp_path / "data")

    def text():
        return " ".join(pl.read_parquet(release / "data" / "*.parquet")["text"])

    assert all(run.is_success for run in backfill(page, instance))
    assert "δέκα ημέρες" in text()

    # Of the same length, so that the weights in quality selection stay as they are.
    council.write_text(council.read_text("utf-8").replace("δέκα ημέρες", "οκτώ ημέρες"), "utf-8")
    runs = backfill(page, instance, 'key:"source/council"+')
    assert all(run.is_success for run in runs)
    assert {run.tags.get("dagster/partition") for run in runs} == {"council", None}
    assert "οκτώ ημέρες" in text()

    recipe = tmp_path / "demo.toml"
    recipe.write_text(recipe.read_text("utf-8").replace("max_loss = 0.5", "max_loss = 0"), "utf-8")
    last_release = release.resolve()
    runs = backfill(page, instance, 'key:"anonymized_release"+')
    (failed,) = [run for run in runs if run.is_failure]
    assert failed.tags["dagster/partition"] == "encyclopedia"
    page.goto("/assets/anonymized_release?view=checks&checkDetail=expected_loss")
    page.get_by_role("tab", name="Execution history").click()
    expect(page.get_by_role("row").filter(has_text="Failed")).to_have_count(1)
    page.goto(f"/runs/{failed.run_id}")
    expect(page.get_by_text("the recipe allows 0%").first).to_be_visible()

    page.goto("/assets/release")
    page.get_by_role("button", name="Materialize").first.click()
    expect(page.get_by_text("Launched run")).to_be_visible()
    only_release = {dg.AssetKey("release")}
    (refused,) = wait_for(
        lambda: [
            r for r in instance.get_runs() if r.asset_selection == only_release and r.is_failure
        ]
    )
    page.goto(f"/runs/{refused.run_id}")
    expect(
        page.get_by_text("anonymized_release[encyclopedia] (expected_loss").first
    ).to_be_visible()
    assert release.resolve() == last_release

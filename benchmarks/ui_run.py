"""A release made from the Dagster UI, through the API that its buttons call."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from benchmarks.measure import Failed, Usage, running, watching
from benchmarks.ours import Project

_LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.5
_LONGEST_START = 180
_REPOSITORIES = (
    "{ repositoriesOrError { ... on RepositoryConnection { nodes { name location { name } } } } }"
)
_LAUNCH = """mutation ($selector: JobOrPipelineSelector!) {
  launchRun(executionParams: {selector: $selector}) {
    __typename ... on LaunchRunSuccess { run { runId } } } }"""
_STATUS = "query ($id: ID!) { runOrError(runId: $id) { ... on Run { status } } }"


def ui_run(made: Project) -> tuple[float, Usage]:
    """The seconds until the UI answers, and the usage from launching a run to its success."""
    with socket.create_server((_LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    started, log = time.perf_counter(), made.bench.log("ui")
    with running(made.command("ui", "--port", port), log) as server:

        def repositories() -> Any:
            with suppress(OSError):
                return _ask(port, _REPOSITORIES)["repositoriesOrError"].get("nodes")

        def ending() -> str | None:
            status = _ask(port, _STATUS, id=launch["run"]["runId"])["runOrError"]["status"]
            return status if status in ("SUCCESS", "FAILURE", "CANCELED") else None

        repository = _wait_for(repositories, server, _LONGEST_START)[0]
        start_seconds = time.perf_counter() - started
        selector = {
            "repositoryLocationName": repository["location"]["name"],
            "repositoryName": repository["name"],
            "jobName": "update_release",
        }
        with watching(server.pid, made.data) as usage:
            launch = _ask(port, _LAUNCH, selector=selector)["launchRun"]
            if "run" not in launch:
                raise Failed(f"the launch gave {launch['__typename']} (see {log})")
            status = _wait_for(ending, server, made.bench.timeout)
    if status != "SUCCESS":
        raise Failed(f"the run ended in {status} (see {log})")
    return start_seconds, usage


def _wait_for(ask: Callable[[], Any], server: subprocess.Popen[bytes], most: float | None) -> Any:
    started = time.perf_counter()
    while server.poll() is None:
        if answer := ask():
            return answer
        if most and time.perf_counter() - started > most:
            raise Failed(f"stopped after {most:,.0f} s")
        time.sleep(_POLL_SECONDS)
    raise Failed(f"the UI ended with exit status {server.returncode}")


def _ask(port: int, query: str, **variables: Any) -> Any:
    body = json.dumps({"query": query, "variables": variables}).encode()
    url, headers = f"http://{_LOOPBACK}:{port}/graphql", {"Content-Type": "application/json"}
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(urllib.request.Request(url, body, headers), timeout=60) as response:
        return json.load(response)["data"]

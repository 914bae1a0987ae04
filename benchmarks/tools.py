"""Each tool, run from a corpus to the documents that it keeps."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchmarks import ours
from benchmarks.bench import Bench, Row
from benchmarks.environments import SCRIPTS, environment, installed
from benchmarks.generator import Corpus
from benchmarks.measure import Usage, cores, measure

OURS = "ours"
_DATATROVE = ["datatrove==0.10.1", "orjson", "pyarrow", "regex", "xxhash<4", "zstandard"]
# Its token counter calls a method that tokenizers 1.0 no longer has.
_DATATROVE += ["tokenizers==0.23.3"]
# It loads with pyarrow, whose version 27 refuses a JSON line of over 1 MB.
_TEXT_DEDUP = ["text-dedup==0.4.1", "pyarrow==25.0.1", "zstandard"]


class Peer(NamedTuple):
    package: str
    requirements: list[str]
    python: tuple[int, int]
    settings: dict[str, Any]


PEERS = {
    "datatrove": Peer(
        "datatrove", _DATATROVE, (3, 11), {"num_buckets": 32, "hashes_per_bucket": 4}
    ),
    "datatrove-default-bands": Peer("datatrove", _DATATROVE, (3, 11), {}),
    "text-dedup": Peer("text-dedup", _TEXT_DEDUP, (3, 12), {"bands": 32, "rows": 4}),
    "text-dedup-default-bands": Peer("text-dedup", _TEXT_DEDUP, (3, 12), {}),
}
TOOLS = (OURS, *PEERS)


@dataclass(frozen=True)
class Outcome:
    usage: Usage
    dedup_seconds: float
    kept_ids: list[str]
    stages: list[Row]
    versions: dict[str, str] = field(default_factory=dict)


def run_tool(bench: Bench, tool: str, corpus: Corpus, *, dedup_only: bool = False) -> Outcome:
    """With `dedup_only` we don't clean, so that every tool compares the same texts."""
    if tool != OURS:
        return _run_peer(bench, tool, corpus, dedup_only)
    sources = [ours.source(corpus.files)] if dedup_only else ours.cleaned(corpus)
    with ours.built(bench, OURS, sources, None if dedup_only else "el") as (made, usage):
        kept = made.kept_ids().to_list()
        return Outcome(usage, made.dedup_seconds(), kept, ours.stage_rows(made, usage))


def _run_peer(bench: Bench, tool: str, corpus: Corpus, dedup_only: bool) -> Outcome:
    peer = PEERS[tool]
    python = environment(bench.work, peer.package, peer.requirements, peer.python)
    with bench.scratch(tool) as folder:
        output, job, answer = folder / "output", folder / "job.json", folder / "answer.json"
        output.mkdir()
        wanted = {
            "files": corpus.files,
            "output": output,
            "answer": answer,
            "cores": cores(),
            "tokenizer": None if dedup_only else bench.tokenizer,
            "settings": peer.settings,
        }
        job.write_text(json.dumps(wanted, default=str))
        env = {
            "HF_HOME": str(output / "cache"),
            "HF_HUB_OFFLINE": "1",
            # There is a process for each core already.
            "TOKENIZERS_PARALLELISM": "false",
        }
        script = SCRIPTS / f"run_{peer.package.replace('-', '_')}.py"
        log = bench.log(f"{tool}-{corpus.files[0].parent.name}")
        usage = measure([python, script, job], log, output, env, bench.timeout)
        found = json.loads(answer.read_text())
    stages = [{"Stage": name, "Seconds": seconds} for name, seconds in found["stages"].items()]
    return Outcome(usage, found["dedup"], found["kept"], stages, installed(python))

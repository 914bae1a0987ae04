"""`training`: decontamination and token export beside datatrove's."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tomli_w

from benchmarks import Skipped, ours
from benchmarks.bench import Bench, Row, describe
from benchmarks.environments import SCRIPTS, environment
from benchmarks.generator import MB, Corpus, numbered, stored
from benchmarks.measure import Usage, cores, measure
from benchmarks.tools import PEERS

_MEGATRON = ["megatron-core==0.16.1", "torch"]
_ITEM_WORDS = (5, 60)
_QUOTED_ITEMS = 20


def training(bench: Bench, size: float, items: int) -> None:
    """Decontamination and token export beside datatrove's, read back by Megatron."""
    corpus = bench.generate(size)
    exam = stored(
        bench.work, "exam", [corpus, items, _ITEM_WORDS], lambda: {"exam": _items(corpus, items)}
    )
    with ours.built(bench, "training", [ours.source(corpus.files)], None) as (made, _):
        _decontamination(made, corpus, exam)
        _export(made)


def _items(corpus: Corpus, count: int) -> Iterator[pl.DataFrame]:
    """The corpus's words in random order, and a few passages that it really has."""
    rng = np.random.default_rng(1)
    texts = pl.read_ndjson(corpus.files[0], n_rows=2000)["text"].str.extract_all(r"\w+")
    # Drawn by frequency, the commonest words would fall into passages that the corpus has.
    words = texts.explode().drop_nulls().unique().sort()
    owners = np.repeat(np.arange(count), rng.integers(*_ITEM_WORDS, count, endpoint=True))
    drawn = pl.DataFrame(
        {"item": owners, "text": words[rng.integers(len(words), size=len(owners))]}
    )
    made_up = drawn.group_by("item", maintain_order=True).agg("text")["text"]
    quoted = texts.filter(texts.list.len() > 100).head(_QUOTED_ITEMS).list.slice(50, 30)
    yield numbered(pl.concat([quoted, made_up]).head(count).list.join(" "))


def _add(made: ours.Project, table: Row) -> Usage:
    """Time the build that follows from one more table in the recipe."""
    recipe = made.recipe.read_text("utf-8") + tomli_w.dumps(table)
    # A trial first, so that the timed run finds its kernels compiled.
    made.recipe.write_text(recipe, "utf-8")
    made.run("build", "--limit", "20")
    return made.run("build")


def _peer(made: ours.Project, package: str, **job: Any) -> tuple[Row, Usage]:
    bench, name = made.bench, f"training-{package}-{job['do']}"
    requirements = _MEGATRON if package == "megatron" else PEERS[package].requirements
    python = environment(bench.work, package, requirements)
    output = made.folder / job["do"]
    output.mkdir()
    job |= {"output": output, "answer": output / "answer.json", "cores": cores()}
    (output / "job.json").write_text(json.dumps(job, default=str))
    command = [python, SCRIPTS / f"training_{package}.py", output / "job.json"]
    env = {"HF_HUB_OFFLINE": "1", "TOKENIZERS_PARALLELISM": "false"}
    usage = measure(command, bench.log(name), None, env, bench.timeout)
    return json.loads(job["answer"].read_text()), usage


def _rows(text_bytes: int, runs: dict[str, tuple[float, Usage]]) -> list[Row]:
    """Our whole command also starts Dagster, and redoes whatever follows the stage."""
    own = runs["ours"][0]
    return [
        {
            "Tool": tool,
            "Stage seconds": seconds,
            "MB/s": text_bytes / MB / seconds,
            "Times our time": seconds / own,
            "Command seconds": usage.seconds,
            "Command CPU seconds": usage.cpu_seconds,
            "Memory MB": usage.memory // MB,
        }
        for tool, (seconds, usage) in runs.items()
    ]


def _decontamination(made: ours.Project, corpus: Corpus, exam: Corpus) -> None:
    listed = [{"name": "exam", "files": str(exam.files[0])}]
    usage = _add(made, {"decontaminate": {"benchmarks": listed, "max_share": 1}})
    folders = {"documents": corpus.files[0].parent, "items": exam.files[0].parent}
    peer, peer_usage = _peer(made, "datatrove", do="decontaminate", **folders)

    seconds = made.stage_seconds()
    runs = {"ours": (seconds["decontaminated"], usage), "datatrove": (peer["seconds"], peer_usage)}
    own, other = _rows(corpus.text_bytes, runs)
    reasons = dict(made.release("removed").select("source_doc_id", "reason").collect().rows())
    removed = {name for name, reason in reasons.items() if reason == "contaminated"}
    # We search only what deduplication kept.
    found = {name for name in peer["removed"] if name in removed or name not in reasons}
    own |= {"Index seconds": seconds["benchmark_index"], "Removed": len(removed)}
    other |= {"Index seconds": peer["index"], "Removed": len(found)}
    other["Also ours"] = len(found & removed)
    title = f"Decontamination against {exam.documents:,} items on {cores()} cores"
    made.bench.report(f"{title}: {describe(corpus)}", [own, other])


def _export(made: ours.Project) -> None:
    usage = _add(made, {"export": {}})
    root = made.data / ours.NAME
    summary = json.loads((root / "work/export/_corpus/output.json").read_bytes())["summary"]
    job = {"tokenizer": made.bench.tokenizer, "end_token": summary["end_token"]}
    peer, peer_usage = _peer(made, "datatrove", do="export", documents=root / "release/data", **job)

    seconds = made.stage_seconds()["export"]
    runs = {"ours": (seconds, usage), "datatrove": (peer["seconds"], peer_usage)}
    own, other = _rows(summary["text_bytes"], runs)
    own |= _read_by_megatron(made, [root / "export", made.folder / "export/tokens"])
    size = f"{summary['text_bytes'] / MB:,.0f} MB of text, {summary['tokens']:,} tokens"
    made.bench.report(f"Export on {cores()} cores: {size}", [own, other])


def _read_by_megatron(made: ours.Project, folders: list[Path]) -> Row:
    try:
        answer, _ = _peer(made, "megatron", do="read", folders=folders)
    except Skipped as reason:
        return {"Problem": str(reason)}
    return {"Read by Megatron": answer["documents"], "Same ids as datatrove": answer["equal"]}

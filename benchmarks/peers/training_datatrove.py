"""datatrove's n-gram filter or its Megatron tokenizer. Argument: a job file."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.decont import NGramsDecontConfig, NGramsDecontFilter
from datatrove.pipeline.readers import JsonlReader, ParquetReader
from datatrove.pipeline.tokens import MegatronDocumentTokenizer
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.hashing import create_hash_func
from datatrove.utils.text import TextNormConfig, ngrams, simplify_text
from run_datatrove import SplitWords


def seconds_to_run(steps: list[Any], job: dict[str, Any]) -> float:
    started, cores = time.perf_counter(), job["cores"]
    LocalPipelineExecutor(steps, cores, cores, f"{job['output']}/logs", start_method="fork").run()
    return time.perf_counter() - started


def write_index(items: str, config: NGramsDecontConfig, folder: Path) -> None:
    """What NGramsDecontIndexer writes. It can't run without lighteval, even on given items."""
    hash_of, hashes = create_hash_func(config.hash_config), set()
    for item in JsonlReader(items)():
        words = simplify_text(item.text, config.norm_config).split()
        hashes.update(map(hash_of, map(" ".join, ngrams(words, config.n_grams))))
    folder.mkdir()
    np.array(list(hashes), config.hash_config.np_descr).tofile(folder / "exam.index.hashes")


def decontaminate(job: dict[str, Any]) -> dict[str, Any]:
    index, removed = Path(job["output"], "index"), Path(job["output"], "removed")
    norm = TextNormConfig(norm_numbers=False, norm_unicode_diacritics=False)
    config = NGramsDecontConfig(n_grams=13, norm_config=norm)
    started = time.perf_counter()
    write_index(job["items"], config, index)
    indexing = time.perf_counter() - started
    writer = JsonlWriter(str(removed), compression=None)
    search = NGramsDecontFilter(str(index), config, writer, SplitWords())
    seconds = seconds_to_run([JsonlReader(job["documents"]), search], job)
    lines = [line for path in removed.glob("*.jsonl") for line in path.read_bytes().splitlines()]
    return {"index": indexing, "seconds": seconds, "removed": [json.loads(x)["id"] for x in lines]}


def export(job: dict[str, Any]) -> dict[str, Any]:
    reader = ParquetReader(job["documents"], id_key="source_doc_id", read_metadata=False)
    writer = MegatronDocumentTokenizer(
        f"{job['output']}/tokens", None, job["tokenizer"], job["end_token"], batch_size=100
    )
    return {"seconds": seconds_to_run([reader, writer], job)}


if __name__ == "__main__":
    given = json.loads(Path(sys.argv[1]).read_text())
    answer = {"decontaminate": decontaminate, "export": export}[given["do"]](given)
    Path(given["answer"]).write_text(json.dumps(answer))

"""datatrove from JSON Lines to deduplicated, masked, counted Parquet. Argument: a job file."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.formatters import PIIFormatter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import TokensCounter
from datatrove.pipeline.writers import ParquetWriter
from datatrove.utils.text import TextNormConfig
from datatrove.utils.word_tokenizers import WordTokenizer

# The default of 5 suits remote storage with thousands of open files.
BUFFERED = 1000


class SplitWords(WordTokenizer):
    """datatrove's own WhitespaceTokenizer calls spaCy, which is far slower."""

    def word_tokenize(self, text: str) -> list[str]:
        return text.split()

    def sent_tokenize(self, text: str) -> list[str]:
        raise NotImplementedError

    def span_tokenize(self, text: str) -> list[tuple[int, int]]:
        raise NotImplementedError


def main(job: dict[str, Any]) -> None:
    out, files = job["output"], len(job["files"])
    config = minhash.MinhashConfig(
        n_grams=5,
        norm_config=TextNormConfig(norm_numbers=False, norm_unicode_diacritics=False),
        **job["settings"],
    )
    reader = JsonlReader(str(Path(job["files"][0]).parent))
    sign = minhash.MinhashDedupSignature(f"{out}/signatures", config, SplitWords())
    pair = minhash.MinhashDedupBuckets(
        f"{out}/signatures", f"{out}/pairs", config=config, lines_to_buffer=BUFFERED
    )
    cluster = minhash.MinhashDedupCluster(
        f"{out}/pairs", f"{out}/removed", config, lines_to_buffer=BUFFERED
    )
    finish = [reader, minhash.MinhashDedupFilter(f"{out}/removed", lines_to_buffer=BUFFERED)]
    if job["tokenizer"]:
        finish += [
            PIIFormatter(only_remove_public_ips=False),
            TokensCounter(job["tokenizer"], count_eos_token=True, batch_size=100),
        ]
    stages = {
        "signatures": ([reader, sign], files),
        "buckets": ([pair], config.num_buckets),
        "clusters": ([cluster], 1),
        "finish": ([*finish, ParquetWriter(f"{out}/data", compression="zstd")], files),
    }
    seconds = {}
    for name, (steps, tasks) in stages.items():
        started, workers = time.perf_counter(), min(tasks, job["cores"])
        logs = f"{out}/logs/{name}"
        LocalPipelineExecutor(steps, tasks, workers, logs, start_method="fork").run()
        seconds[name] = time.perf_counter() - started
    kept = pq.read_table(f"{out}/data", columns=["id"])["id"].to_pylist()
    dedup = seconds["signatures"] + seconds["buckets"] + seconds["clusters"]
    Path(job["answer"]).write_text(json.dumps({"stages": seconds, "dedup": dedup, "kept": kept}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

"""text-dedup's MinHash with verification, by its own `main`. Argument: a job file."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import datasets
from text_dedup import minhash
from text_dedup.config.base import load_config_from_toml

CONFIG = """
[input]
input_type = "local_files"
file_type = "json"
[input.read_arguments]
path = "json"
split = "train"
data_files = {files}
num_proc = {readers}
[algorithm]
algorithm_name = "minhash"
text_column = "text"
num_proc = {cores}
num_perm = 128
ngram_size = 5
threshold = 0.85
hash_bits = 32
check_false_positive = true
{settings}
[output]
output_dir = {output}
[debug]
"""


def main(job: dict[str, Any]) -> None:
    config, output = Path(job["output"], "config.toml"), f"{job['output']}/data"
    config.write_text(
        CONFIG.format(
            files=json.dumps(job["files"]),
            readers=min(job["cores"], len(job["files"])),
            cores=job["cores"],
            settings="\n".join(f"{key} = {value}" for key, value in job["settings"].items()),
            output=json.dumps(output),
        )
    )
    started = time.perf_counter()
    minhash.main(load_config_from_toml(config))
    seconds = time.perf_counter() - started
    kept = datasets.load_from_disk(output).data["id"].to_pylist()
    Path(job["answer"]).write_text(json.dumps({"stages": {}, "dedup": seconds, "kept": kept}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

"""Whether Megatron's reader finds the same documents in two folders. Argument: a job file."""

import hashlib
import json
import sys
from collections import Counter
from pathlib import Path

from megatron.core.datasets.indexed_dataset import IndexedDataset


def documents(folder: str) -> Counter[bytes]:
    found: Counter[bytes] = Counter()
    for path in Path(folder).glob("*.idx"):
        dataset = IndexedDataset(str(path.with_suffix("")))
        found.update(hashlib.sha256(dataset[n].tobytes()).digest() for n in range(len(dataset)))
    return found


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    one, other = map(documents, job["folders"])
    answer = {"documents": one.total(), "equal": one == other}
    Path(job["answer"]).write_text(json.dumps(answer))

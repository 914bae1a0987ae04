"""Text to 128 MinHash values by rensa and datasketch. Argument: a JSON list of texts.

Prints the CPU seconds of each way, as JSON.
"""

import json
import re
import sys
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path

import xxhash
from datasketch import MinHash
from rensa import RMinHash

WORD = re.compile(r"\w+")
BATCH = 100

Split = Callable[[str], list[str]]


def folded_words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFC", text).casefold())


def shingles(words: list[str]) -> list[str]:
    return list(map(" ".join, zip(*(words[start:] for start in range(5)), strict=False)))


def by_rensa(texts: list[str], split: Split) -> None:
    for start in range(0, len(texts), BATCH):
        batch = [shingles(split(text)) for text in texts[start : start + BATCH]]
        RMinHash.digest_matrix_from_token_sets(batch, 128, 1)


def by_datasketch(texts: list[str], split: Split) -> None:
    empty = MinHash(128, seed=1, scheme="affine32", hashfunc=xxhash.xxh32_intdigest)
    for text in texts:
        empty.copy().update_batch(list(map(str.encode, shingles(split(text)))))


def main(texts: list[str]) -> None:
    seconds = {}
    ways: list[tuple[str, Callable[[list[str], Split], None], Split]] = [
        ("rensa, folded words", by_rensa, folded_words),
        ("rensa, str.split() alone", by_rensa, str.split),
        ("datasketch, folded words", by_datasketch, folded_words),
    ]
    for name, sign, split in ways:
        started = time.process_time()
        sign(texts, split)
        seconds[name] = time.process_time() - started
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_bytes()))

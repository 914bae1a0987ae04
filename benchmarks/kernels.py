"""`signatures`: our kernels on one core, beside the libraries that do the same work."""

import json
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

import polars as pl
import pyarrow as pa
import tokenizers

from benchmarks.bench import Bench
from benchmarks.environments import SCRIPTS, environment, installed
from benchmarks.generator import MB
from benchmarks.texts import read_texts
from corpus_assets.text.buffers import large_strings
from corpus_assets.text.cleaning import clean
from corpus_assets.text.greek import greek_scores
from corpus_assets.text.masking import mask
from corpus_assets.text.minhash import permutations
from corpus_assets.text.minhash import signatures as sign
from corpus_assets.text.mojibake import mojibake_badness
from corpus_assets.text.tokens import FastEncoder, PlainEncoder
from corpus_assets.text.words import word_hashes

Kernel = Callable[[pa.Array], object]

_REQUIREMENTS = ["rensa==0.5.0", "datasketch==2.0.0", "xxhash"]
_DOCUMENTS_A_CHUNK = 2000
_DOCUMENTS_FOR_TOKENIZERS = 500
_OURS = "corpus-assets"
_KERNELS: dict[str, Kernel] = {
    "clean": clean,
    "Greek scores": greek_scores,
    "mojibake score": mojibake_badness,
    "mask": mask,
}


def cpu_seconds(kernel: Kernel, chunks: Sequence[pa.Array]) -> float:
    """Of all threads together, so a rate from it is one core's."""
    started = time.process_time()
    for chunk in chunks:
        kernel(chunk)
    return time.process_time() - started


def signatures(bench: Bench, size: float, repeats: int) -> None:
    """MinHash beside rensa and datasketch, and our other kernels."""
    corpus, definition = bench.generate(size), bench.tokenizer.read_text("utf-8")
    python = environment(bench.work, "signatures", _REQUIREMENTS)
    texts = pl.concat(map(read_texts, corpus.files))
    chunks = [
        large_strings(texts.slice(start, _DOCUMENTS_A_CHUNK).to_arrow())
        for start in range(0, len(texts), _DOCUMENTS_A_CHUNK)
    ]
    sample = texts.head(_DOCUMENTS_FOR_TOKENIZERS)
    size, sample_size = corpus.text_bytes / MB, int(sample.str.len_bytes().sum()) / MB

    def minhash(chunk: pa.Array) -> object:
        return sign(word_hashes(chunk), 5, permutations(128))

    to_compile: list[Kernel] = [minhash, *_KERNELS.values(), FastEncoder(definition).count]
    for kernel in to_compile:
        cpu_seconds(kernel, chunks)
    signing: dict[str, list[float]] = defaultdict(list)
    others: dict[str, list[float]] = defaultdict(list)
    with bench.scratch("signatures") as folder:
        (folder / "texts.json").write_text(json.dumps(texts.to_list()))
        command = [python, SCRIPTS / "run_signatures.py", folder / "texts.json"]
        for _ in range(repeats):
            signing[_OURS].append(size / cpu_seconds(minhash, chunks))
            for name, seconds in json.loads(subprocess.check_output(command)).items():
                signing[name].append(size / seconds)
            # New encoders each time: they would remember every word of the last round.
            for name, kernel in (
                _KERNELS | {"token counts": FastEncoder(definition).count}
            ).items():
                others[name].append(size / cpu_seconds(kernel, chunks))
            seconds = cpu_seconds(PlainEncoder(definition), [sample.to_arrow()])
            name = f"token counts by tokenizers {tokenizers.__version__}, {sample_size:.1f} MB"
            others[name].append(sample_size / seconds)
    rates = {name: statistics.median(found) for name, found in signing.items()}
    bench.report(
        f"Text to 128 MinHash values on one core: {size:,.0f} MB",
        [{"Tool": n, "MB/s": r, "Times our time": rates[_OURS] / r} for n, r in rates.items()],
        versions=installed(python),
    )
    rows = [{"Kernel": name, "MB/s": statistics.median(found)} for name, found in others.items()]
    bench.report(f"Other kernels on one core: {size:,.0f} MB", rows)

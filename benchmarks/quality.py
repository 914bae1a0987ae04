"""Scoring speed against transformers pipelines, reduced precision, and binning at scale.

    python -m benchmarks.quality TEXT_FOLDER [--documents 24] [--compared 100] [--threads 1]
                                 [--device cpu] [--binned 10_000_000]

Six heads are fitted on one frozen full-size encoder, each to tell real Ukrainian text from one
kind of damage, so that their scores spread as a trained classifier's do. Loading is not timed.
The peers are six text-classification pipelines with as many threads, given batches of 8.
"""

import argparse
import random
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from benchmarks.texts import real_texts
from corpus_assets.quality import binning, store
from corpus_assets.quality.models import Model, Scoring
from corpus_assets.quality.scores import WEIGHT
from corpus_assets.quality.scoring import ensemble
from corpus_assets.quality.thresholds import bin_score
from corpus_assets.recipe.quality import BUCKETS, Score

ENCODER = "FacebookAI/xlm-roberta-base"
FITTED_ON = 24
DAMAGE: dict[str, Callable[[str], str]] = {
    "word order": lambda text: " ".join(sorted(text.split(), key=lambda word: word[::-1])),
    "spelling": lambda text: text.translate(str.maketrans("іиео", "иіиа")),
    "punctuation": lambda text: text.translate(str.maketrans("", "", ",.!?")).lower(),
    "repetition": lambda text: text[:60] * 5,
    "shouting": str.upper,
    "endings": lambda text: " ".join(word[:5] for word in text.split()),
}
CHUNK_DOCUMENTS = 4000


def fit_heads(texts: list[str], folder: Path) -> tuple[Model, ...]:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=1)

    def features(texts: list[str]) -> Any:
        inputs = tokenizer(texts, truncation=True, max_length=32, padding=True, return_tensors="pt")
        with torch.no_grad():
            return network.base_model(**inputs).last_hidden_state[:, :1]

    starts = [text[:300] for text in texts]
    sound, labels = features(starts), torch.tensor([1.0, 0.0]).repeat_interleave(len(starts))
    models = []
    for number, (name, damage) in enumerate(DAMAGE.items()):
        torch.manual_seed(number)
        head, states = network.classifier, torch.cat([sound, features([*map(damage, starts)])])
        head.dense.reset_parameters()
        head.out_proj.reset_parameters()
        optimizer = torch.optim.Adam(head.parameters(), 3e-4)
        for _ in range(200):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(head(states)[:, 0], labels).backward()
            optimizer.step()
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
        models.append(Model(name, folder / name, None, name, ENCODER, None))
    return tuple(models)


def timed(work: Callable[[], Any], wall: bool) -> tuple[Any, float]:
    """One thread is timed by CPU time, which other programs don't disturb."""
    clock = time.perf_counter if wall else time.process_time
    started = clock()
    return work(), clock() - started


def ours(scoring: Scoring, texts: list[str], threads: int) -> tuple[np.ndarray, float]:
    loaded, keys = ensemble(scoring), [model.key for model in scoring.models]
    array = pa.array(texts, pa.large_string())

    def score(rows: np.ndarray) -> np.ndarray:
        found = loaded.score(array.take(rows), keys)
        return np.stack([found[key] for key in keys])

    score(np.arange(1))
    tasks = np.array_split(np.arange(len(texts)), threads if threads == 1 else 4 * threads)
    with ThreadPoolExecutor(threads) as pool:
        wall = threads > 1 or scoring.device == "cuda"
        return timed(lambda: np.hstack([*pool.map(score, tasks)]), wall)


def pipelines(scoring: Scoring, texts: list[str], threads: int) -> tuple[np.ndarray, float]:
    import torch
    import transformers

    torch.set_num_threads(threads)
    options = {"truncation": True, "max_length": 512, "function_to_apply": "none", "batch_size": 8}
    scores, seconds = [], 0.0
    for model in scoring.models:
        pipe = transformers.pipeline(
            "text-classification", str(model.folder), device=scoring.device, **options
        )
        pipe(texts[0][:100])
        wall = threads > 1 or scoring.device == "cuda"
        answers, spent = timed(lambda pipe=pipe: pipe(texts), wall)
        scores.append([answer["score"] for answer in answers])
        seconds += spent
    return np.array(scores, np.float32), seconds


def compare_speed(scoring: Scoring, texts: list[str], threads: int) -> None:
    scores, seconds = ours(scoring, texts, threads)
    print(f"\n{len(texts)} documents, six heads, {scoring.device}, {threads} thread(s), float32")
    print(f"  corpus-assets: {len(texts) / seconds:.2f} documents/s")
    by_length = sorted(range(len(texts)), key=lambda row: len(texts[row]))
    for name, order in {"as given": [*range(len(texts))], "sorted by length": by_length}.items():
        theirs, spent = pipelines(scoring, [texts[row] for row in order], threads)
        print(
            f"  six pipelines, {name}: {len(texts) / spent:.2f} documents/s; we are "
            f"{spent / seconds:.1f} times as fast; scores differ by at most "
            f"{abs(theirs - scores[:, order]).max():.1e}",
            flush=True,
        )


def compare_precision(scoring: Scoring, texts: list[str], threads: int) -> None:
    weights = np.array([len(text.encode()) for text in texts])

    def binned(scores: np.ndarray) -> np.ndarray:
        return binning.buckets(scores, binning.find_cuts(lambda: [(scores, weights)], False), False)

    exact, exact_seconds = ours(scoring, texts, threads)
    reduced, seconds = ours(Scoring(scoring.models, scoring.device, "bfloat16"), texts, threads)
    before, after = (np.stack([*map(binned, scores)]) for scores in (exact, reduced))
    kept, now_kept = (found.max(axis=0) == BUCKETS - 1 for found in (before, after))
    print(
        f"\n{len(texts)} documents, bfloat16 against float32\n"
        f"  {len(texts) / seconds:.2f} against {len(texts) / exact_seconds:.2f} documents/s, "
        f"{exact_seconds / seconds:.1f} times as fast\n"
        f"  scores move by {abs(exact - reduced).mean():.4f} on average; their standard "
        f"deviation is {exact.std(axis=1).mean():.3f}\n"
        f"  {(before != after).mean():.1%} of buckets change, by {abs(before - after).max()} at "
        f"most; {(before != after).any(axis=0).sum()} documents change in any of the six\n"
        f"  of {kept.sum()} documents selected, {(kept & ~now_kept).sum()} leave; "
        f"{(now_kept & ~kept).sum()} enter",
        flush=True,
    )


def measure_scale(documents: int, folder: Path) -> None:
    """One score of a large corpus: cutting it into buckets, and finding it in the store."""
    rng, paths = np.random.default_rng(0), []
    for number in range(documents // CHUNK_DOCUMENTS):
        scores = rng.normal(0.5, 0.2, CHUNK_DOCUMENTS).astype(np.float32)
        paths.append(folder / f"{number}.parquet")
        weights = rng.integers(100, 20_000, CHUNK_DOCUMENTS)
        pl.DataFrame({"score": scores, WEIGHT: weights}).write_parquet(paths[-1])
    score = Score(name="score", column="score")
    seconds = timed(lambda: bin_score(paths, score, True, -1, 2), False)[1]
    print(f"{documents:,} documents, one score\n  thresholds: {seconds:.1f} s; {peak_memory()}")

    sought = []
    for _ in range(documents // 10**6):
        keys = np.frombuffer(rng.bytes(10**6 * store.KEY.itemsize), store.KEY)
        store.save(folder, keys, np.zeros(len(keys), np.float32))
        sought = [*sought[-7:], keys]
    found, seconds = timed(lambda: store.Search(np.concatenate(sought)).scores([folder]), False)
    print(f"  finding {found.count():,} in the store: {seconds:.1f} s; {peak_memory()}", flush=True)


def peak_memory() -> str:
    return f"peak memory so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a folder with Ukrainian text")
    parser.add_argument("--documents", type=int, default=24, help="to time; 0 skips that")
    parser.add_argument("--compared", type=int, default=100, help="in two precisions; 0 skips")
    parser.add_argument("--binned", type=int, default=10_000_000, help="whole millions; 0 skips")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.binned:
            measure_scale(options.binned, Path(scratch))
        if not (options.documents or options.compared):
            return
        texts = real_texts(options.text, "ukrainian").unique(maintain_order=True).to_list()
        random.Random(0).shuffle(texts)
        scoring = Scoring(fit_heads(texts[-FITTED_ON:], Path(scratch)), options.device, "float32")
        if options.documents:
            compare_speed(scoring, texts[: options.documents], options.threads)
        if options.compared:
            compare_precision(scoring, texts[: options.compared], options.threads)


if __name__ == "__main__":
    main()

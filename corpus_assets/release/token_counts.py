"""The stage that counts each released document's tokens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus_assets.recipe import Recipe, Source
from corpus_assets.stage import Check, Files, Stage, Step, Wanted
from corpus_assets.text.buffers import large_strings
from corpus_assets.tokenizer import TokenizerFile, open_tokenizer, wanted_tokenizer
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.parts import Part, Slot, Slots

ROWS_AGREE = Check("rows_agree", "Every released document has one count, of one token or more.")
COUNT_TYPE = np.dtype("<u4")


@dataclass(frozen=True)
class _Counter:
    slots: Slots
    tokenizer: TokenizerFile

    def slot(self, shard: Part) -> Slot:
        return self.slots(".u32", shard.sha256, self.tokenizer.sha256)

    def write(self, slot: Slot, tables: Iterable[pa.Table]) -> Part:
        pieces, rows = [np.empty(0, COUNT_TYPE)], 0
        for table in tables:
            pieces.append(count_tokens(large_strings(table["text"]), self.tokenizer))
            rows += table.num_rows
        counts = np.concatenate(pieces)
        counted = int(np.count_nonzero(counts))
        facts = {"counted": counted, "tokens": int(counts.sum(dtype=np.int64))}
        return slot.write(counts.data, facts, reusable=counted == rows)


class TokenCounts(Stage):
    """The tokens of each released document, with one for the end of the document."""

    name = "token_counts"
    group = "release"
    rides_on = ("anonymized_release",)

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("anonymized_release",)

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return (ROWS_AGREE,)

    def wanted(self, recipe: Recipe, source: Source) -> dict[str, Wanted]:
        return {"tokenizer": wanted_tokenizer(recipe)}

    def validate(self, recipe: Recipe, source: Source, files: Files) -> None:
        open_tokenizer(files["tokenizer"])

    def rider(self, step: Step) -> _Counter:
        return _Counter(step.slot, open_tokenizer(step.files["tokenizer"]))

    def run(self, step: Step) -> Result:
        counter = self.rider(step)
        released = step.output("anonymized_release", step.source)
        shards = released.parts["shards"]
        tasks = (
            Task(
                _count_stored,
                (step.workspace.path(shard), counter),
                shard.facts["text_bytes"],
                counter.slot(shard),
            )
            for shard in shards
        )
        parts: list[Part] = list(step.map(tasks, released.summary["text_bytes"]))
        counted = [part.facts["counted"] for part in parts]
        documents = released.summary["documents_out"]
        return Result(
            parts={"counts": parts},
            summary={
                "documents_out": sum(counted),
                "tokens": sum(part.facts["tokens"] for part in parts),
                "text_bytes": released.summary["text_bytes"],
            },
            verdicts=[
                ROWS_AGREE.verdict(
                    counted == [shard.facts["rows"] for shard in shards],
                    f"{sum(counted):,} counts for {documents:,} documents.",
                )
            ],
        )


def shard_texts(shard: Path) -> Iterator[pa.LargeStringArray]:
    """A shard's texts, a chunk's worth at a time."""
    with pq.ParquetFile(shard, memory_map=True) as file:
        for group in range(file.num_row_groups):
            yield large_strings(file.read_row_group(group, ["text"], use_threads=False)["text"])


def count_tokens(texts: pa.Array, tokenizer: TokenizerFile) -> np.ndarray:
    return (tokenizer.count(texts) + 1).astype(COUNT_TYPE)


def _count_stored(slot: Slot, shard: Path, counter: _Counter) -> Part:
    return counter.write(slot, (pa.table({"text": texts}) for texts in shard_texts(shard)))

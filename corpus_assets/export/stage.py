"""The stage that turns the release into token files and switches to them."""

import json
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from corpus_assets.errors import UserError
from corpus_assets.export.order import SPLITS, Run, Shard, lay_out, write_run
from corpus_assets.export.tokens import tokenize_run, write_index, write_tokens
from corpus_assets.export.vocabulary import Vocabulary, read_vocabulary, wanted_files
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.training import Export
from corpus_assets.stage import Check, Files, Stage, Step, Wanted
from corpus_assets.tokenizer import open_tokenizer
from corpus_assets.workers import Task
from corpus_assets.workspace.files import digest, link
from corpus_assets.workspace.outputs import Result, Verdict
from corpus_assets.workspace.parts import Part, Slot, describe

TOKENS_AGREE = Check(
    "tokens_agree", "The files hold as many documents and tokens as the release's token table."
)
ONE_END_TOKEN = Check(
    "one_end_token", "The end token stands only at the ends of documents.", blocking=False
)
MOST_SHARDS = 20_000
# Ordering a document takes about as long as tokenizing this much text.
_BYTES_LIKE_A_DOCUMENT = 100


class _Released(NamedTuple):
    """A file of the release, with its token counts."""

    source: Source
    texts: Part
    counts: Part


class _Written(NamedTuple):
    shard: Shard
    tokens: Part
    lengths: Part


def _rules(recipe: Recipe) -> Export:
    assert recipe.export is not None
    return recipe.export


class TokenExport(Stage):
    """The released documents as Megatron .bin and .idx files, shuffled across sources, with a
    validation split. They appear whole or not at all."""

    name = "export"
    group = "release"
    per_source = False

    def applies(self, recipe: Recipe, source: Source | None) -> bool:
        return recipe.export is not None

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("anonymized_release", "token_counts", "release")

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return TOKENS_AGREE, ONE_END_TOKEN

    def settings(self, recipe: Recipe, source: None) -> dict[str, Any]:
        return _rules(recipe).model_dump()

    def wanted(self, recipe: Recipe, source: None) -> dict[str, Wanted]:
        return wanted_files(recipe)

    def validate(self, recipe: Recipe, source: None, files: Files) -> None:
        read_vocabulary(files, _rules(recipe).end_token)

    def run(self, step: Step) -> Result:
        job = _Job(step)
        shards = job.shards()
        if miscounted := job.tokenize_unless_written(shards):
            message = (
                f"{miscounted:,} documents now have other tokens than were counted. Delete "
                f"{step.workspace.work / 'token_counts'} and build again."
            )
            unjudged = ONE_END_TOKEN.verdict(True, "Not judged, as nothing was written.")
            return Result(verdicts=[TOKENS_AGREE.verdict(False, message), unjudged])

        written = job.write(shards)
        files = {f"{one.shard.name}.bin": one.tokens for one in written}
        files |= {f"{one.shard.name}.idx": one.lengths for one in written}
        splits = {
            split: _totals([w for w in written if w.shard.split == split]) for split in SPLITS
        }
        files["export.json"] = job.describe(splits, files)
        total = _totals(written)
        result = Result(
            # The runs' tokens are left out, so they are deleted: they would double the disk used.
            parts={"runs": job.run_parts, "stored": list(files.values())},
            summary={
                "documents_out": total["documents"],
                "tokens": total["tokens"],
                "shards": len(written),
                "validation_documents": splits["validation"]["documents"],
                "validation_tokens": splits["validation"]["tokens"],
                "dtype": job.vocabulary.dtype,
                "end_token": job.vocabulary.end_token,
                "text_bytes": job.text_bytes,
            },
            verdicts=_judge(step, written, job.vocabulary),
        )
        if result.verdicts[0].passed:
            result.parts["export"] = _switch(step, files)
        return result


class _Job:
    """One export's passes: order each run, tokenize it, and merge the runs into shards."""

    def __init__(self, step: Step) -> None:
        self._step, self._rules = step, _rules(step.recipe)
        self._tokenizer = open_tokenizer(step.files["tokenizer"])
        self.vocabulary = read_vocabulary(step.files, self._rules.end_token)
        self._released = [
            _Released(source, texts, counts)
            for source in step.recipe.sources
            for texts, counts in zip(
                step.output("anonymized_release", source).parts["shards"],
                step.output("token_counts", source).parts["counts"],
                strict=True,
            )
            if texts.facts["rows"]
        ]
        self.text_bytes = sum(file.texts.facts["text_bytes"] for file in self._released)
        self.run_parts = self._map([*map(self._ordering, self._released)], "ordering")
        self._runs = [Run(step.workspace.path(p), p.facts["documents"]) for p in self.run_parts]
        self._run_tokens = [
            step.slot(
                ".tokens", file.texts.sha256, run.sha256, self._tokenizer.sha256, self.vocabulary
            )
            for file, run in zip(self._released, self.run_parts, strict=True)
        ]
        self._content = digest([slot.path.name for slot in self._run_tokens])

    def _map(self, tasks: list[Task], doing: str) -> list[Part]:
        return list(self._step.map(tasks, sum(task.size for task in tasks), doing=doing))

    def _ordering(self, file: _Released) -> Task:
        path = self._step.workspace.path
        how = (file.source.name, self._rules.seed, self._rules.validation)
        slot = self._step.slot(".order", file.texts.sha256, file.counts.sha256, how)
        size = file.texts.facts["rows"] * _BYTES_LIKE_A_DOCUMENT
        return Task(write_run, (path(file.texts), path(file.counts), *how), size, slot)

    def shards(self) -> list[Shard]:
        shards = list(islice(lay_out(self._runs, self._rules.shard_tokens), MOST_SHARDS + 1))
        if len(shards) > MOST_SHARDS:
            raise UserError(f"That makes over {MOST_SHARDS:,} shards. Raise [export] shard_tokens.")
        return shards

    def _slot(self, suffix: str, shard: Shard) -> Slot:
        return self._step.slot(suffix, self._content, *shard.stretch)

    def tokenize_unless_written(self, shards: list[Shard]) -> int:
        """Returns how many documents were miscounted. A new card alone tokenizes nothing."""
        if all(self._slot(".bin", shard).finished() for shard in shards):
            return 0
        tasks = [
            Task(
                tokenize_run,
                (self._step.workspace.path(file.texts), run, self._tokenizer, self.vocabulary),
                file.texts.facts["text_bytes"],
                slot,
            )
            for file, run, slot in zip(self._released, self._runs, self._run_tokens, strict=True)
        ]
        return sum(part.facts["miscounted"] for part in self._map(tasks, "tokenizing"))

    def write(self, shards: list[Shard]) -> list[_Written]:
        dtype, files = self.vocabulary.dtype, [slot.path for slot in self._run_tokens]
        tasks = []
        for shard in shards:
            where, size = (self._runs, shard.stretch), shard.tokens * np.dtype(dtype).itemsize
            tasks += [
                Task(
                    write_tokens, (*where, files, self.vocabulary), size, self._slot(".bin", shard)
                ),
                Task(write_index, (*where, dtype), 0, self._slot(".idx", shard)),
            ]
        parts = self._map(tasks, "shuffling")
        return list(map(_Written, shards, parts[::2], parts[1::2]))

    def describe(self, splits: dict[str, Any], files: dict[str, Part]) -> Part:
        """export.json. It has no time or path in it, so the same inputs give the same bytes."""
        description = self._rules.model_dump() | {
            "tokenizer_sha256": self._tokenizer.sha256,
            "end_token": self.vocabulary.end_token,
            "end_token_id": self.vocabulary.end_id,
            "dtype": self.vocabulary.dtype,
            "splits": splits,
            "files": {name: {"sha256": p.sha256, "size": p.size} for name, p in files.items()},
        }
        text = json.dumps(description, ensure_ascii=False, indent=1) + "\n"
        return self._step.slot(".json", text).write(text.encode(), {})


def _totals(written: list[_Written]) -> dict[str, Any]:
    counts = {n: sum(one.lengths.facts[n] for one in written) for n in ("documents", "tokens")}
    return counts | {"shards": [one.shard.name for one in written]}


def _judge(step: Step, written: list[_Written], vocabulary: Vocabulary) -> list[Verdict]:
    table = pl.read_parquet(step.workspace.release / "token_counts.parquet", glob=False)
    documents, tokens = table.select("documents", "tokens").sum().row(0)
    indexed = _totals(written)
    stored = sum(one.tokens.size for one in written) // np.dtype(vocabulary.dtype).itemsize
    inside = sum(one.tokens.facts["end_tokens"] for one in written) - indexed["documents"]
    advice = " A trainer takes each for the end of a document." if inside else ""
    return [
        TOKENS_AGREE.verdict(
            stored == indexed["tokens"] == tokens and indexed["documents"] == documents,
            f"{stored:,} tokens are stored and {indexed['tokens']:,} indexed, in "
            f"{indexed['documents']:,} documents; the table has {tokens:,} in {documents:,}.",
        ),
        ONE_END_TOKEN.verdict(
            not inside,
            f"The texts themselves encode to {vocabulary.end_token!r} {inside:,} times.{advice}",
        ),
    ]


def _switch(step: Step, files: dict[str, Part]) -> list[Part]:
    root = step.workspace.root

    def fill(folder: Path) -> None:
        for name, part in files.items():
            link(step.workspace.path(part), folder / name)

    step.workspace.switch("export", fill)
    return [describe(root, root / "export" / name, part.sha256, {}) for name, part in files.items()]

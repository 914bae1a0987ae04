"""The stages that read a source."""

from dataclasses import asdict
from functools import partial
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from corpus_assets import formats
from corpus_assets.errors import UserError
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.location import Location
from corpus_assets.sources import hplt, ids
from corpus_assets.sources.documents import reason_counts
from corpus_assets.sources.exclusions import read_exclusions
from corpus_assets.sources.ids import ID
from corpus_assets.sources.prepare import Preparation, prepare_chunk
from corpus_assets.sources.preview import preview
from corpus_assets.sources.registries import registry_versions
from corpus_assets.sources.schema import BOOKKEEPING_FIELDS, RESERVED_COLUMNS, chunk_schema
from corpus_assets.stage import Check, Files, Stage, Step, Wanted
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.parts import Part
from corpus_assets.workspace.tables import column_types

READING_RULES = (2, formats.FORMAT_RULES)
"""Raise the first number with any change to gates, scores, cleaning or the masking of metadata."""

ONE_SCHEMA = Check("one_schema", "Every chunk has the corpus's columns and types.")
UNIQUE_IDS = Check("unique_ids", "No two documents of the source have the same id.")
HAS_DOCUMENTS = Check("has_documents", "At least one document was read.")
EXCLUSIONS_FOUND = Check(
    "exclusions_found", "Every id on the takedown list names a document.", blocking=False
)


class SourceFiles(Stage):
    """The source's files, pinned and verified."""

    name = "source"
    group = "sources"
    reads_source = True

    def wanted(self, recipe: Recipe, source: Source) -> dict[str, Wanted]:
        keep = partial(hplt.is_read, source.hplt.min_bin) if source.hplt else None
        return {"files": Wanted(source, keep)}

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        # Not the output's own concern, but a change has to pass `validate`.
        return {"of fields": Preparation.of(recipe, source).reading, "hplt": source.hplt}

    def validate(self, recipe: Recipe, source: Source, files: Files) -> None:
        if source.hplt:
            for file in files["files"]:
                if hplt.quality_bin(file.name) is None:
                    raise UserError(
                        f"{file.name} has no quality bin in its name, as 8_1.jsonl.zst has. "
                        f"Rename it, or take `hplt` out of the source {source.name!r}."
                    )
        formats.inspect(files["files"], source)

    def run(self, step: Step) -> Result:
        files = step.files["files"]
        return Result(
            summary={
                "files": len(files),
                "bytes_on_disk": sum(file.size for file in files),
                "pins": [(file.name, file.sha256) for file in files],
            }
        )


class _Reader(Stage):
    group = "documents"
    reads_source = True

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        return _chunk_settings(recipe, source) | {"chunk_bytes": recipe.chunk_bytes}


class HpltFiltered(_Reader):
    """HPLT's shards from the chosen quality bins, less what is blank, machine-translated or
    above the badness limit, and cleaned."""

    name = "hplt_filtered"

    def applies(self, recipe: Recipe, source: Source | None) -> bool:
        return source is not None and source.hplt is not None

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("source",)

    def run(self, step: Step) -> Result:
        chunks = _read_chunks(step)
        return _describe(step, chunks, _removed_in_reading(_scan(step, chunks)))


class Documents(_Reader):
    """Every record of the source in one schema, with a unique id, scored and cleaned."""

    name = "documents"

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("source", "hplt_filtered")

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        return ONE_SCHEMA, UNIQUE_IDS, HAS_DOCUMENTS, EXCLUSIONS_FOUND

    def wanted(self, recipe: Recipe, source: Source) -> dict[str, Wanted]:
        if source.exclude is None:
            return {}
        return {"takedown list": Wanted(Location(files=(source.exclude,)))}

    def run(self, step: Step) -> Result:
        source = step.source
        if source.hplt:
            chunks = step.output("hplt_filtered", source).parts["chunks"]
        else:
            chunks = _read_chunks(step)
        rows = _scan(step, chunks)
        as_read = rows.select("position", ID)
        repeats = ids.repeated(as_read)
        renames = ids.renamed(as_read, repeats)
        final = as_read.update(renames.lazy(), on="position", maintain_order="left")
        still_repeated = ids.repeated(final).height if repeats.height else 0

        listed = read_exclusions(step.files.get("takedown list", []))
        on_list = pl.col(ID).is_in(listed.implode())
        # An id on the list takes its repeats with it; `a#2` takes only that one.
        excluded = pl.concat([as_read.filter(on_list), renames.lazy().filter(on_list)]).collect()
        unmatched = len(listed) - excluded[ID].n_unique()
        removed = _removed_in_reading(rows, excluded["position"])

        result = _describe(step, chunks, removed)
        result.summary["ids_renamed"] = renames.height
        for name, frame in (("renames", renames), ("removed", removed)):
            result.parts[name] = [step.write_table(frame)]
        schema = chunk_schema(step.recipe.columns)
        odd = sum(not pq.read_schema(step.workspace.path(c)).equals(schema) for c in chunks)
        read = result.summary["documents_in"]
        advice = "" if read else " Check its `files` and `where`, or take it out of the recipe."
        result.verdicts = [
            ONE_SCHEMA.verdict(not odd, f"{odd:,} of {len(chunks):,} chunks have another schema."),
            UNIQUE_IDS.verdict(not still_repeated, f"{still_repeated:,} of {read:,} ids repeat."),
            HAS_DOCUMENTS.verdict(read > 0, f"The source gave {read:,} documents.{advice}"),
            EXCLUSIONS_FOUND.verdict(
                not unmatched or step.limit is not None,  # A trial has yet to meet most ids.
                f"{unmatched:,} of {len(listed):,} listed ids name no document.",
            ),
        ]
        return result


def _chunk_settings(recipe: Recipe, source: Source) -> dict[str, Any]:
    """All that decides a chunk's content, beside its input."""
    return {
        **asdict(Preparation.of(recipe, source)),
        # A fingerprint ignores the order of a table's keys, which here is the columns' order.
        "columns": list(recipe.columns.items()),
        "rules": READING_RULES,
        **registry_versions(),
    }


def _read_chunks(step: Step) -> list[Part]:
    files, how = step.files["files"], Preparation.of(step.recipe, step.source)
    if clash := RESERVED_COLUMNS.intersection(how.columns):
        raise UserError(f"[columns] can't have {min(clash)!r}, which every document has already.")

    settings = _chunk_settings(step.recipe, step.source)
    with step.scratch() as scratch:

        def task(chunk: formats.Chunk, most: int | None) -> Task:
            slot = step.slot(".parquet", chunk.digest, settings, most)
            return Task(prepare_chunk, (chunk, how, most), chunk.size, slot, chunk.stored, scratch)

        chunks = formats.split(files, how.reading, step.recipe.chunk_bytes, scratch)
        if step.limit is None:
            total = sum(file.size for file in files)
            return list(step.map((task(chunk, None) for chunk in chunks), total))
        parts: list[Part] = []
        for chunk in chunks:
            wanted = step.limit - sum(part.facts["rows"] for part in parts)
            if not wanted:
                break
            parts += step.map([task(chunk, wanted)], chunk.stored)
        return parts


def _scan(step: Step, chunks: list[Part]) -> pl.LazyFrame:
    if chunks:
        paths = [step.workspace.path(chunk) for chunk in chunks]
        rows = pl.scan_parquet(paths, glob=False, extra_columns="ignore").select(ID, "reason")
    else:
        rows = pl.LazyFrame(schema={ID: pl.String, "reason": pl.String})
    return rows.with_row_index("position").with_columns(pl.col("position").cast(pl.Int64))


def _removed_in_reading(rows: pl.LazyFrame, excluded: pl.Series | None = None) -> pl.DataFrame:
    reason = pl.col("reason")
    if excluded is not None and len(excluded):
        has_text = ~reason.is_in(["empty", "bad_record"]).fill_null(False)
        listed = pl.col("position").is_in(excluded.implode()) & has_text
        reason = pl.when(listed).then(pl.lit("excluded")).otherwise(reason)
    return rows.select("position", reason=reason).drop_nulls().collect(engine="streaming")


def _describe(step: Step, chunks: list[Part], removed: pl.DataFrame) -> Result:
    def total(fact: str) -> int:
        return sum(chunk.facts[fact] for chunk in chunks)

    schema = chunk_schema(step.recipe.columns)
    return Result(
        parts={"chunks": chunks},
        summary={
            "documents_in": total("rows"),
            "documents_out": total("rows") - removed.height,
            "removed": reason_counts(removed),
            "rows_not_selected": total("unselected"),
            "text_bytes": total("text_bytes"),
        },
        preview=preview(step.workspace.path(chunks[0]), removed["position"]) if chunks else [],
        columns={n: t for n, t in column_types(schema).items() if n not in BOOKKEEPING_FIELDS},
    )

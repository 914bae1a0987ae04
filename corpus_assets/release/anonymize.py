"""The stage that writes a source's kept documents, masked, as the release's shards."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from corpus_assets.recipe import Recipe, Source
from corpus_assets.release.expectations import expectation_checks, judge
from corpus_assets.release.shards import shards
from corpus_assets.sources.documents import (
    REMOVING_STAGES,
    Positions,
    SourceDocuments,
    StoredChunk,
    reason_counts,
    removed_upstream,
)
from corpus_assets.sources.preview import preview
from corpus_assets.sources.registries import registry_versions
from corpus_assets.sources.schema import STRING, document_fields
from corpus_assets.stage import Check, Stage, Step
from corpus_assets.text.buffers import large_strings
from corpus_assets.text.lengths import byte_counts
from corpus_assets.text.masking import count_addresses, mask
from corpus_assets.workers import Task, Written
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.parts import Part, Slot
from corpus_assets.workspace.tables import column_types, parquet_bytes

ACCOUNTED_FOR = Check("accounted_for", "Documents read = documents released + documents removed.")
NO_ADDRESS_LEFT = Check("no_address_left", "No e-mail address, IP address or IBAN is in the text.")
ONLY_TEXT_CHANGED = Check(
    "only_text_changed", "Masking kept every row, its order, and every value but the text."
)
KEEPS_DOCUMENTS = Check("keeps_documents", "The source releases something.", blocking=False)


class Piece(NamedTuple):
    """A chunk, its removed rows, and the file of its quality columns if there are any."""

    chunk: StoredChunk
    removed: Positions
    quality: Path | None


@dataclass(frozen=True)
class Masking:
    source_name: str
    columns: tuple[str, ...]
    ip_exemptions: bool


class AnonymizedRelease(Stage):
    """The documents that this source releases, with e-mail addresses, IP addresses and IBANs
    masked. These files are the release's shards."""

    name = "anonymized_release"
    group = "release"
    version = 2

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return REMOVING_STAGES

    def checks(self, recipe: Recipe) -> tuple[Check, ...]:
        always = (ACCOUNTED_FOR, NO_ADDRESS_LEFT, ONLY_TEXT_CHANGED, KEEPS_DOCUMENTS)
        return (*always, *expectation_checks(recipe))

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        return {
            "name": source.name,
            "ip_exemptions": recipe.anonymize.ip_exemptions,
            "chunk_bytes": recipe.chunk_bytes,
            "expect": (source.expect, expectation_checks(recipe)),
            **registry_versions(),
        }

    def run(self, step: Step) -> Result:
        source = step.source
        documents, removed = SourceDocuments.of(step, source), removed_upstream(step, source)
        tasks = list(_tasks(step, documents, removed["position"].to_numpy()))
        parts: list[Part] = list(step.map(tasks, sum(task.size for task in tasks)))
        totals: Counter[str] = Counter()
        for part in parts:
            totals.update(part.facts)
        read, released = documents.count, totals["rows"]
        left, altered = totals["addresses_left"], totals["altered"]
        result = Result(
            parts={"shards": parts},
            summary={
                "documents_in": read,
                "documents_out": released,
                "removed": reason_counts(removed),
                "masked": {kind: totals[kind] for kind in ("emails", "ips", "ibans")},
                "text_bytes": totals["text_bytes"],
                "shards": sum(part.facts["rows"] > 0 for part in parts),
            },
            verdicts=[
                ACCOUNTED_FOR.verdict(
                    read == released + removed.height,
                    f"{read:,} read, {released:,} released, {removed.height:,} removed.",
                ),
                NO_ADDRESS_LEFT.verdict(not left, f"{left:,} addresses or IBANs are left."),
                ONLY_TEXT_CHANGED.verdict(
                    not altered, f"{altered:,} of {len(parts):,} shards differ outside the text."
                ),
                KEEPS_DOCUMENTS.verdict(
                    released > 0, f"{source.name} releases {released:,} of {read:,} documents."
                ),
                *(
                    judge(check, source, read, released, trial=step.limit is not None)
                    for check in expectation_checks(step.recipe)
                ),
            ],
        )
        if first := next((part for part in parts if part.facts["rows"]), None):
            result.preview = preview(step.workspace.path(first))
            result.columns = column_types(pq.read_schema(step.workspace.path(first)))
        return result


def _tasks(step: Step, documents: SourceDocuments, removed: Positions) -> Iterator[Task]:
    recipe, source = step.recipe, step.source
    how = Masking(
        source.name, tuple(document_fields(recipe.columns)), recipe.anonymize.ip_exemptions
    )
    # Quality selection stores a file for each chunk, with a row for each of the chunk's.
    quality = iter(
        step.output("quality_selection", source).parts["columns"] if recipe.quality else []
    )
    for chunks in shards(documents.chunks, recipe.chunk_bytes):
        pieces, key = [], []
        for chunk in chunks:
            scores, rows = next(quality, None), chunk.rows_among(removed)
            pieces.append(Piece(chunk, rows, step.workspace.path(scores) if scores else None))
            key.append((chunk.key, rows, scores and scores.sha256))
        size = sum(chunk.text_bytes for chunk in chunks)
        slot = step.slot(".parquet", key, how, registry_versions())
        yield Task(_write_shard, (pieces, how), size, slot)


def _kept_rows(piece: Piece, how: Masking) -> pa.Table:
    table = piece.chunk.read(how.columns)
    names = pa.repeat(pa.scalar(how.source_name, STRING), table.num_rows)
    table = table.add_column(0, "source_dataset", names)
    if piece.quality:
        scores = pq.ParquetFile(piece.quality).read(use_threads=False)
        for field, column in zip(scores.schema, scores.columns, strict=True):
            table = table.append_column(field, column)
    return table.filter(piece.chunk.without(piece.removed)) if len(piece.removed) else table


def mask_rows(table: pa.Table, ip_exemptions: bool) -> tuple[pa.Table, dict[str, int]]:
    texts, emails, ips, ibans = mask(large_strings(table["text"]), ip_exemptions)
    masked = table.set_column(table.column_names.index("text"), "text", texts)
    return masked, {"emails": emails, "ips": ips, "ibans": ibans}


def _write_shard(slot: Slot, pieces: list[Piece], how: Masking) -> Written:
    facts: Counter[str] = Counter()
    schemas: list[pa.Schema] = []
    unmasked: list[bytes] = []
    masked: list[pa.Table] = []

    def masked_tables() -> Iterator[pa.Table]:
        for piece in pieces:
            table = _kept_rows(piece, how)
            schemas.append(table.schema)
            unmasked.append(_row_hashes(table.drop_columns("text")))
            table, counts = mask_rows(table, how.ip_exemptions)
            texts = large_strings(table["text"])
            facts.update(
                counts,
                addresses_left=count_addresses(texts, how.ip_exemptions),
                text_bytes=int(byte_counts(texts).sum()),
            )
            masked.append(table.select(["text"]))
            yield table

    content = parquet_bytes(masked_tables())
    written = pq.ParquetFile(content)
    others = [name for name in written.schema_arrow.names if name != "text"]
    groups = range(written.num_row_groups)
    rest = [_row_hashes(written.read_row_group(g, others, use_threads=False)) for g in groups]
    facts["rows"] = written.metadata.num_rows
    facts["altered"] = written.schema_arrow != schemas[0] or b"".join(rest) != b"".join(unmasked)
    sound = not facts["addresses_left"] and not facts["altered"]
    return Written(slot.write(content, facts, reusable=sound), masked)


def _row_hashes(table: pa.Table) -> bytes:
    """Eight bytes for each row's values, so that a shard's rows need not all stay in memory."""
    return pl.DataFrame(table).hash_rows().to_numpy().tobytes()

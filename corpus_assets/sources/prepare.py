"""The task that turns a chunk of records into documents: gated, scored and cleaned."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from corpus_assets import formats
from corpus_assets.recipe import Recipe, Source
from corpus_assets.recipe.reading import ColumnType, Reading
from corpus_assets.sources import hplt
from corpus_assets.sources.schema import REASONS, STRING, chunk_schema
from corpus_assets.text.buffers import large_strings, string_buffers
from corpus_assets.text.greek import greek_scores
from corpus_assets.text.lengths import byte_counts, character_counts, is_blank
from corpus_assets.text.mojibake import clean_and_score, mojibake_badness
from corpus_assets.workers import Written
from corpus_assets.workspace.parts import Slot
from corpus_assets.workspace.tables import parquet_bytes

_GREEK_COLUMNS = ("greek_badness_score", "len_greek", "polytonic_ratio", "table_ratio")


@dataclass(frozen=True)
class Preparation:
    """Every setting that decides a chunk's content."""

    reading: Reading
    columns: dict[str, ColumnType]
    ip_exemptions: bool
    is_hplt: bool
    greek_scores: bool
    max_greek_badness: float | None
    clean: str | None

    @classmethod
    def of(cls, recipe: Recipe, source: Source) -> "Preparation":
        return cls(
            Reading.model_construct(**{key: getattr(source, key) for key in Reading.model_fields}),
            recipe.columns,
            recipe.anonymize.ip_exemptions,
            source.hplt is not None,
            recipe.is_greek or source.max_greek_badness is not None,
            source.max_greek_badness,
            source.clean,
        )


class _Gates:
    """The first reason that each document meets."""

    def __init__(self, rows: int) -> None:
        self._reasons = np.full(rows, -1, np.int8)

    @property
    def passed(self) -> npt.NDArray[np.bool_]:
        return self._reasons < 0

    def remove(self, reason: str, failing: npt.NDArray[np.bool_]) -> None:
        self._reasons[self.passed & failing] = REASONS.index(reason)

    def column(self) -> pa.Array:
        return pa.array(REASONS, STRING).take(pa.array(self._reasons, mask=self.passed))


def only_where(texts: pa.Array, wanted: npt.NDArray[np.bool_]) -> pa.Array:
    """Null for the other texts, whose bytes are then not in the buffer."""
    if wanted.all():
        return texts
    return texts.take(pa.array(np.arange(len(texts)), mask=~wanted))


def prepare_chunk(slot: Slot, chunk: formats.Chunk, how: Preparation, most: int | None) -> Written:
    records = formats.read(
        chunk,
        how.reading,
        columns=how.columns,
        raw=[hplt.REGISTER_FIELD] if how.is_hplt else [],
        omit=[hplt.SECOND_RENDERING] if how.is_hplt else [],
        ip_exemptions=how.ip_exemptions,
    )
    table = _documents(records.table.slice(0, most), how)
    facts = {
        "rows": table.num_rows,
        "unselected": records.unselected,
        "text_bytes": pc.sum(table["text_bytes"], min_count=0).as_py(),
        "stored_bytes": chunk.stored * table.num_rows // max(1, records.table.num_rows),
        "content": _content_digest(table),
    }
    return Written(slot.write(parquet_bytes([table]), facts), [table])


def _documents(records: pa.Table, how: Preparation) -> pa.Table:
    ids, texts = large_strings(records["id"]), large_strings(records["text"])
    gates = _Gates(len(texts))
    gates.remove("bad_record", records["bad"].to_numpy())
    gates.remove("empty", is_blank(texts))
    if how.is_hplt and len(texts):
        files = large_strings(records["file"])
        registers = large_strings(records[f"raw:{hplt.REGISTER_FIELD}"])
        ids = hplt.document_ids(files, ids)
        gates.remove("machine_translated", hplt.is_machine_translated(registers, str(files[0])))
    texts = only_where(texts, gates.passed)

    columns: dict[str, Any] = {name: [None] * len(texts) for name in _GREEK_COLUMNS}
    if how.greek_scores:
        scores = greek_scores(texts)
        columns = dict(zip(_GREEK_COLUMNS, scores, strict=True))
        if how.max_greek_badness is not None:
            gates.remove("greek_badness", scores.badness > how.max_greek_badness)
    columns["cleaner_chars_before"] = columns["cleaner_chars_after"] = character_counts(texts)
    if how.clean:
        texts, columns["mojibake_badness_score"] = clean_and_score(texts)
        gates.remove("empty", is_blank(texts))
        columns["cleaner_chars_after"] = character_counts(texts)
    else:
        columns["mojibake_badness_score"] = mojibake_badness(texts)

    columns |= {
        "source_doc_id": ids,
        "text": texts,
        "title": records["title"],
        "author": records["author"],
        "source_metadata_json": records["metadata"],
        "text_bytes": byte_counts(texts),
        "reason": gates.column(),
    }
    columns |= {name: records[f"column:{name}"] for name in how.columns}
    return pa.Table.from_pydict(columns, schema=chunk_schema(how.columns))


def _content_digest(table: pa.Table) -> str:
    """Of the texts and their scores alone, so that new metadata fingerprints nothing anew."""
    data, offsets = string_buffers(table["text"])
    state = xxhash.xxh3_128(data[offsets[0] : offsets[-1]].data)
    state.update(np.diff(offsets).data)
    state.update(table["reason"].is_null().to_numpy().data)
    for name in ("greek_badness_score", "mojibake_badness_score", "cleaner_chars_before"):
        state.update(table[name].fill_null(-1).to_numpy().data)
    return state.hexdigest()

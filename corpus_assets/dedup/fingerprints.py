"""The stage that reduces each document to hashes, and the files that it writes."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import xxhash

from corpus_assets.recipe import Recipe, Source
from corpus_assets.sources.documents import Positions, SourceDocuments, StoredChunk
from corpus_assets.stage import Stage, Step
from corpus_assets.text.buffers import Hashes, string_buffers
from corpus_assets.text.minhash import Values, permutations, signatures
from corpus_assets.text.words import Words, word_hashes
from corpus_assets.workers import Task
from corpus_assets.workspace.outputs import Result
from corpus_assets.workspace.parts import Part, Slot, Slots

FIELDS = ("identity", "identity_rest", "text", "words", "badness", "loss", "characters")
"""64 bits each. The 128-bit identity hashes the words, or the text if it has no words. Badness
is a float's bits, which order like the float, as it is never negative."""

Sketches = npt.NDArray[np.uint8]

_SCORE_COLUMNS = [
    "greek_badness_score",
    "mojibake_badness_score",
    "cleaner_chars_before",
    "cleaner_chars_after",
]


@dataclass(frozen=True)
class FingerprintFile:
    """One chunk's fields, each for all its rows, then its bands likewise.

    So one field or band is one short read. A band keeps the low 16 bits of each MinHash value:
    equal values stay equal, and the few new candidates are verified like the rest.
    """

    path: Path
    rows: int
    bands: int
    band_rows: int

    @property
    def _bands_at(self) -> int:
        return len(FIELDS) * self.rows * 8

    def field(self, name: str) -> Hashes:
        offset = FIELDS.index(name) * self.rows * 8
        return np.fromfile(self.path, np.uint64, self.rows, offset=offset)

    def fields(self, rows: Positions) -> Hashes:
        """A row of FIELDS for each of these documents."""
        return np.asarray(np.memmap(self.path, np.uint64, "r", 0, (len(FIELDS), self.rows))).T[rows]

    def band(self, number: int) -> npt.NDArray[np.uint16]:
        size = self.rows * self.band_rows
        values = np.fromfile(self.path, np.uint16, size, offset=self._bands_at + number * size * 2)
        return values.reshape(self.rows, self.band_rows)

    def sketches(self, rows: Positions) -> Sketches:
        """A byte of each MinHash value, for each of these documents."""
        shape = (self.bands, self.rows, self.band_rows)
        mapped = np.asarray(np.memmap(self.path, np.uint16, "r", self._bands_at, shape))
        values = mapped.take(rows, axis=1).astype(np.uint8)
        return values.transpose(1, 0, 2).reshape(len(rows), self.bands * self.band_rows)


@dataclass(frozen=True)
class _Fingerprinter:
    slots: Slots
    settings: dict[str, Any]
    shingle: int
    bands: int
    affine: Values
    is_greek: bool

    def slot(self, chunk: Part) -> Slot:
        return self.slots(".bin", chunk.facts["content"], self.settings)

    def write(self, slot: Slot, tables: Sequence[pa.Table]) -> Part:
        (table,) = tables
        greek, mojibake, before, after = (table[n].fill_null(0).to_numpy() for n in _SCORE_COLUMNS)
        words = word_hashes(table["text"])
        fields = np.empty((len(FIELDS), table.num_rows), np.uint64)
        fields[:3] = _hashes(table["text"], words)
        fields[3] = np.diff(words.offsets)
        fields[4] = (mojibake + greek if self.is_greek else mojibake).view(np.uint64)
        fields[5] = np.maximum(0, before - after)
        fields[6] = after
        values = signatures(words, self.shingle, self.affine).astype(np.uint16)
        shape = (table.num_rows, self.bands, values.shape[1] // self.bands)
        by_band = values.reshape(shape).transpose(1, 0, 2)
        return slot.write(fields.tobytes() + by_band.tobytes(), {"words": len(words.hashes)})


class Fingerprints(Stage):
    """For each document, hashes of its text and of its words, its MinHash bands, and the scores
    that rank it among its duplicates."""

    name = "fingerprints"
    group = "deduplication"
    rides_on = ("hplt_filtered", "documents")

    def reads(self, recipe: Recipe) -> tuple[str, ...]:
        return ("documents",)

    def settings(self, recipe: Recipe, source: Source) -> dict[str, Any]:
        return {
            "shingle": recipe.dedup.shingle,
            "bands": recipe.dedup.banding,
            "language": recipe.is_greek,
            "Unicode version": unicodedata.unidata_version,
        }

    def rider(self, step: Step) -> _Fingerprinter:
        recipe, settings = step.recipe, self.settings(step.recipe, step.source)
        bands, band_rows = recipe.dedup.banding
        affine = permutations(bands * band_rows)
        return _Fingerprinter(
            step.slot, settings, recipe.dedup.shingle, bands, affine, recipe.is_greek
        )

    def run(self, step: Step) -> Result:
        documents, fingerprinter = SourceDocuments.of(step, step.source), self.rider(step)
        bands, band_rows = step.recipe.dedup.banding
        stored = step.output("documents", step.source).parts["chunks"]
        tasks = (
            Task(_write_stored, (chunk, fingerprinter), chunk.text_bytes, fingerprinter.slot(part))
            for chunk, part in zip(documents.chunks, stored, strict=True)
        )
        parts = list(step.map(tasks, documents.text_bytes))
        return Result(
            parts={"chunks": parts},
            summary={
                "documents_in": step.output("documents", step.source).summary["documents_out"],
                "words": sum(part.facts["words"] for part in parts),
                "text_bytes": documents.text_bytes,
                "bands": f"{bands} of {band_rows} rows",
            },
        )


def _write_stored(slot: Slot, chunk: StoredChunk, fingerprinter: _Fingerprinter) -> Part:
    return fingerprinter.write(slot, [chunk.read(["text", *_SCORE_COLUMNS])])


def _hashes(texts: pa.ChunkedArray, words: Words) -> Hashes:
    """The two halves of each identity, and a hash of each text."""
    of_text, of_words = _hash_slices(*string_buffers(texts)), _hash_slices(*words)
    identity = np.where(np.diff(words.offsets) > 0, of_words, of_text)
    return np.vstack([identity, of_text[:1]])


def _hash_slices(values: npt.NDArray[Any], offsets: Positions) -> Hashes:
    view, hash_of = values.data, xxhash.xxh3_128_digest
    digests = [hash_of(view[start:end]) for start, end in pairwise(offsets.tolist())]
    return np.frombuffer(b"".join(digests), np.uint64).reshape(-1, 2).T

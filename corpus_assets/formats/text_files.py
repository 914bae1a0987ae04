"""Files that are one document each."""

import codecs
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from corpus_assets.formats import json_values as jv
from corpus_assets.formats import limits
from corpus_assets.formats.members import Member
from corpus_assets.formats.pieces import Piece, content_hash
from corpus_assets.formats.rows import Batch, Rows
from corpus_assets.formats.streams import ENCODING_REMEDY, blocks_of, is_utf8
from corpus_assets.recipe.reading import Reading

_HEAD = 200
_HIGH_BYTES_OF_UTF16 = bytes(range(6))


def cut(member: Member, size: int) -> Iterator[Piece]:
    if member.path:
        length = member.path.stat().st_size
        limits.check_record_size(length, member.name)
        yield Piece("text", member.name, member.sha256, length, member.path, stored_end=length)
        return
    content = bytearray()
    for block in blocks_of(member.stream):
        content += block
        limits.check_record_size(len(content), member.name)
    hashed = content_hash(np.frombuffer(content, np.uint8))
    yield Piece("text", member.name, hashed, len(content), content)


def parse(pieces: Sequence[Piece], reading: Reading, unused: Collection[str]) -> Batch:
    contents = [_utf8(piece, reading.encoding) for piece in pieces]
    texts, invalid = jv.as_strings(jv.from_buffers(contents))
    # Whether a file was saved on Windows is no part of its text.
    has_returns = texts.str.contains("\r", literal=True)
    texts = jv.changed(texts, has_returns, lambda found: found.str.replace_all("\r\n?", "\n"))
    problem = f"it is not valid {reading.encoding}; {ENCODING_REMEDY}"
    rows = Rows.of_columns(len(pieces), [(reading.text_field, texts, True)])
    return Batch(pieces, rows, dict.fromkeys(invalid.tolist(), problem))


def _utf8(piece: Piece, encoding: str) -> bytes | bytearray:
    content = piece.content if isinstance(piece.content, bytearray) else piece.content.read_bytes()
    if not is_utf8(encoding):
        try:
            content = content.decode(encoding).encode()
        except UnicodeError:
            return b"\xff"  # Not UTF-8 either, so it is reported with the others.
    # Latin or Cyrillic in UTF-16 is valid UTF-8 too, with a control for every other byte.
    head = content[:_HEAD]
    if len(head.translate(None, _HIGH_BYTES_OF_UTF16)) < 0.6 * len(head):
        return b"\xff"
    return content.removeprefix(codecs.BOM_UTF8)

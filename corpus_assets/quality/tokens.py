"""The tokens that a model reads of each text, and batches of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

_CHARACTERS_A_TOKEN = 6
# A cut changes only the tokens of the words beside it.
_SPARE_WORDS = 8
# In a text without word breaks, this many tokens stand in for those words.
_SPARE_TOKENS = 2048

Side = Literal["left", "right"]
"""The side of a long text that is dropped."""


def truncated(tokenizer: "Tokenizer", texts: pa.Array, limit: int, side: Side) -> list["Encoding"]:
    """What truncating each whole text's tokens would give, special ones included."""
    room = limit - tokenizer.num_special_tokens_to_add(False)
    found = {}
    rows, characters = list(range(len(texts))), limit * _CHARACTERS_A_TOKEN
    while rows:
        span = (0, characters) if side == "right" else (-characters,)
        pieces = pc.utf8_slice_codeunits(texts.take(rows), *span).to_pylist()
        encodings = tokenizer.encode_batch(pieces, add_special_tokens=False)
        for row, piece, encoding in zip(rows, pieces, encodings, strict=True):
            if len(piece) < characters or _is_enough(encoding, room, side):
                encoding.truncate(room, direction=side)
                found[row] = tokenizer.post_process(encoding)
        rows, characters = [row for row in rows if row not in found], 2 * characters
    return [found[row] for row in range(len(texts))]


def _is_enough(encoding: "Encoding", room: int, side: Side) -> bool:
    if len(encoding) <= room:
        return False
    spare = range(room, len(encoding)) if side == "right" else range(len(encoding) - room)
    first, last = (encoding.token_to_word(token) or 0 for token in (spare[0], spare[-1]))
    return last - first >= _SPARE_WORDS or len(spare) >= _SPARE_TOKENS


class Batching(NamedTuple):
    """A document's length alone decides the shape of its batch.

    Matrix libraries round differently for each shape. So a score would otherwise depend, in its
    last bits, on the documents beside it, and a resumed run would differ from an unbroken one.
    """

    tokens: int
    """In a batch, at most. A document of over half as many goes alone, unpadded."""
    step: int
    """Lengths are padded to a multiple of this."""

    def shape(self, length: int, limit: int) -> tuple[int, int]:
        width = min(limit, -(-max(1, length) // self.step) * self.step)
        rows = 1 << max(0, (self.tokens // width).bit_length() - 1)
        return (rows, width) if rows > 1 else (1, max(1, length))


ALONE = Batching(0, 1)
# One core is at full speed with 128 tokens, so more would only add padding.
ON_CPU = Batching(128, 8)
ON_GPU = Batching(16_384, 64)


def batches(
    encodings: Sequence["Encoding"], batching: Batching, limit: int, pad_id: int
) -> Iterator[tuple[list[int], dict[str, npt.NDArray[np.int64]]]]:
    """In order of length: the numbers of a batch's documents, and a model's inputs for them."""
    by_shape = defaultdict(list)
    for number, encoding in enumerate(encodings):
        by_shape[batching.shape(len(encoding), limit)].append(number)
    for rows, width in sorted(by_shape, key=lambda shape: shape[1]):
        alike = by_shape[rows, width]
        for first in range(0, len(alike), rows):
            numbers = alike[first : first + rows]
            ids = np.full((rows, width), pad_id, np.int64)
            types, mask = np.zeros((2, rows, width), np.int64)
            # Rows to spare repeat the batch's documents.
            for row in range(rows):
                encoding = encodings[numbers[row % len(numbers)]]
                used = np.s_[row, : len(encoding)]
                ids[used], types[used], mask[used] = encoding.ids, encoding.type_ids, 1
            yield numbers, {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}

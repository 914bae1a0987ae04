"""How long texts are."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from corpus_assets.text.buffers import Bytes, Offsets, kernel, large_strings, string_buffers


@kernel
def count_characters(data: Bytes, offsets: Offsets) -> Offsets:
    """Every byte of UTF-8 but a continuation byte starts a code point."""
    counts = np.empty(len(offsets) - 1, np.int64)
    for text in range(len(counts)):
        piece = data[offsets[text] : offsets[text + 1]]
        count = np.int32(0)
        for at in range(len(piece)):
            count = np.int32(count + np.int32(np.int8(piece[at]) >= np.int8(-64)))
        counts[text] = count
    return counts


def byte_counts(texts: pa.Array) -> Offsets:
    """UTF-8 bytes in each text; 0 for a null."""
    return np.diff(string_buffers(texts)[1])


def character_counts(texts: pa.Array) -> Offsets:
    """Code points in each text; 0 for a null."""
    return count_characters(*string_buffers(texts))


def is_blank(texts: pa.Array) -> npt.NDArray[np.bool_]:
    """Null, empty or nothing but white space."""
    has_content = pc.match_substring_regex(large_strings(texts), r"^[\s\v\x85\pZ]*[^\s\v\x85\pZ]")
    return ~has_content.fill_null(False).to_numpy(zero_copy_only=False)

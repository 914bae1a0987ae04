"""Replace e-mail addresses, IP addresses and IBANs by placeholders, as in docs/masking.md."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corpus_assets.text.buffers import Bytes, Offsets, large_strings, string_buffers, strings_from
from corpus_assets.text.masking.anchors import hold_anchors
from corpus_assets.text.masking.characters import folded_characters
from corpus_assets.text.masking.emails import top_level_domains
from corpus_assets.text.masking.ibans import account_layouts
from corpus_assets.text.masking.ips import reference_words
from corpus_assets.text.masking.spans import PLACEHOLDERS, Spans, find_spans, replace_spans

__all__ = ["Masked", "count_addresses", "mask", "mask_text", "may_hold_address"]

_PLACEHOLDER_SIZES = np.array([len(placeholder) for placeholder in PLACEHOLDERS])


class Masked(NamedTuple):
    """Masked texts, and how many replacements of each kind were made."""

    texts: pa.LargeStringArray
    emails: int
    ips: int
    ibans: int


def mask(texts: pa.Array | pa.ChunkedArray, ip_exemptions: bool = True) -> Masked:
    """Mask until stable. A null stays null, and nothing is copied if nothing changes."""
    texts = large_strings(texts)
    data, offsets = string_buffers(texts)
    spans = _spans(data, offsets, ip_exemptions)
    if not len(spans):
        return Masked(texts, 0, 0, 0)
    masked = strings_from(*_replaced(data, offsets, spans))
    if texts.null_count:
        validity = texts.is_valid().buffers()[1]
        masked = pa.Array.from_buffers(masked.type, len(masked), [validity, *masked.buffers()[1:]])
    return Masked(masked, *np.bincount(spans[:, 2], minlength=len(PLACEHOLDERS)).tolist())


def mask_text(text: str, ip_exemptions: bool = True) -> str:
    """Mask one string, without the cost of an Arrow array."""
    data = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
    offsets = np.array((0, len(data)))
    offsets.setflags(write=False)
    spans = _spans(data, offsets, ip_exemptions)
    if not len(spans):
        return text
    return _replaced(data, offsets, spans)[0].tobytes().decode(errors="surrogatepass")


def may_hold_address(texts: pa.Array | pa.ChunkedArray) -> npt.NDArray[np.bool_]:
    """False only for a text that `mask` leaves as it is, with or without the IP exemptions."""
    return hold_anchors(*string_buffers(texts))


def count_addresses(texts: pa.Array | pa.ChunkedArray, ip_exemptions: bool = True) -> int:
    """How many addresses and IBANs `mask` would replace."""
    return len(_spans(*string_buffers(texts), ip_exemptions))


def _spans(data: Bytes, offsets: Offsets, ip_exemptions: bool) -> Spans:
    # As globals, the lists would be frozen into cached machine code and outlive an upgrade.
    tables = folded_characters(), top_level_domains(), reference_words(), account_layouts()
    return find_spans(data, offsets, bool(ip_exemptions), tables)


def _replaced(data: Bytes, offsets: Offsets, spans: Spans) -> tuple[Bytes, Offsets]:
    starts, ends, kinds = spans.T
    size = offsets[-1] - offsets[0] + (_PLACEHOLDER_SIZES[kinds] - (ends - starts)).sum()
    # Arrow's pool reuses pages, and touching fresh ones would take longer than the search.
    masked = np.frombuffer(pa.allocate_buffer(size), np.uint8)
    return masked, replace_spans(data, offsets, spans, masked)

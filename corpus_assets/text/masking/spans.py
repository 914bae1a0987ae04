"""Run the matchers until a text is stable, and put placeholders over what they found."""

import numpy as np
import numpy.typing as npt

from corpus_assets.text.buffers import Bytes, Hashes, Offsets, copy, kernel, with_room
from corpus_assets.text.masking.anchors import (
    MARGIN,
    build_wall,
    load_document,
    work_buffers,
)
from corpus_assets.text.masking.characters import AT, COLON, DOT, Folded, is_letter
from corpus_assets.text.masking.emails import MAX_DOMAIN_BYTES, match_email
from corpus_assets.text.masking.ibans import match_iban
from corpus_assets.text.masking.ips import match_ipv4, match_ipv6

# Rows of start, end and kind, in the order of the text.
Spans = npt.NDArray[np.int64]
Tables = tuple[Folded, Hashes, Hashes, Bytes]

PLACEHOLDERS = (b"<email-pii>", b"<ip-pii>", b"<iban-pii>")
_EMAIL, _IP, _IBAN = range(len(PLACEHOLDERS))
_PLACEHOLDER_BYTES = np.frombuffer(b"".join(PLACEHOLDERS), np.uint8)
_PLACEHOLDER_OFFSETS = np.cumsum([0, *map(len, PLACEHOLDERS)])

# No replacement can turn an anchor farther away than this into a match.
_REACH = MAX_DOMAIN_BYTES + 8


@kernel
def _mask_round(
    text: Bytes, anchors: Offsets, pending: Offsets, spans: Spans, exemptions: bool, tables: Tables
) -> None:
    """Try the pending anchors, kind by kind. Wall off each match and note its span."""
    folded, domains, words, layouts = tables
    for kind in (_EMAIL, _IP, _IBAN):
        for index in pending:
            anchor = anchors[index]
            byte = text[anchor]
            if kind == _EMAIL and byte == AT:
                start, end = match_email(text, anchor, folded, domains)
            elif kind == _IP and byte == DOT:
                start, end = match_ipv4(text, anchor, exemptions, folded, words)
            elif kind == _IP and byte == COLON:
                start, end = match_ipv6(text, anchor)
            elif kind == _IBAN and is_letter(byte):
                start, end = match_iban(text, anchor, layouts)
            else:
                continue
            if end:
                build_wall(text, start, end)
                spans[index, 0], spans[index, 1], spans[index, 2] = start, end, kind


@kernel
def _anchors_to_retry(anchors: Offsets, tried: Offsets, spans: Spans, retry: Offsets) -> int:
    """List, in order, the unmatched anchors within reach of the last round's matches."""
    count = unseen = 0
    for index in tried:
        if not spans[index, 1]:
            continue
        near = index
        while near > unseen and anchors[near - 1] >= spans[index, 0] - _REACH:
            near -= 1
        unseen = max(unseen, near)
        while unseen < len(anchors) and anchors[unseen] < spans[index, 1] + _REACH:
            retry[count] = unseen
            count += spans[unseen, 1] == 0
            unseen += 1
    return count


@kernel
def _mask_document(text: Bytes, anchors: Offsets, exemptions: bool, tables: Tables) -> Spans:
    """A span for each anchor, which ends at 0 if nothing matched there.

    Later rounds look only near the last one's matches, which keeps a chain of replacements,
    each exposing the next, linear.
    """
    count = len(anchors)
    spans = np.empty((count, 3), np.int64)
    pending, retry = np.empty(count, np.int64), np.empty(count, np.int64)
    for index in range(count):
        pending[index], spans[index, 1] = index, 0
    while count:
        _mask_round(text, anchors, pending[:count], spans, exemptions, tables)
        count = _anchors_to_retry(anchors, pending[:count], spans, retry)
        pending, retry = retry, pending
    return spans


@kernel
def find_spans(data: Bytes, offsets: Offsets, exemptions: bool, tables: Tables) -> Spans:
    """Everything in the documents that masking replaces, by its position in `data`."""
    text, flags = work_buffers(offsets)
    found = np.empty(0, np.int64)
    used = 0
    for row in range(len(offsets) - 1):
        anchors = load_document(data, offsets[row], offsets[row + 1], text, flags)
        if not len(anchors):
            continue
        spans = _mask_document(text, anchors, exemptions, tables)
        shift = offsets[row] - MARGIN
        for index in range(len(spans)):
            if spans[index, 1]:
                found = with_room(found, used, 3)
                found[used], found[used + 1] = spans[index, 0] + shift, spans[index, 1] + shift
                found[used + 2] = spans[index, 2]
                used += 3
    return found[:used].reshape((used // 3, 3))


@kernel
def replace_spans(data: Bytes, offsets: Offsets, spans: Spans, masked: Bytes) -> Offsets:
    """Write the documents to `masked` with a placeholder for each span; return their offsets."""
    masked_offsets = np.empty(len(offsets), np.int64)
    read, written, span = offsets[0], 0, 0
    for row, row_offset in enumerate(offsets):
        while span < len(spans) and spans[span, 0] < row_offset:
            written = copy(data, read, spans[span, 0], masked, written)
            kind = spans[span, 2]
            for at in range(_PLACEHOLDER_OFFSETS[kind], _PLACEHOLDER_OFFSETS[kind + 1]):
                masked[written] = _PLACEHOLDER_BYTES[at]
                written += 1
            read = spans[span, 1]
            span += 1
        masked_offsets[row] = written + row_offset - read
    copy(data, read, offsets[-1], masked, written)
    return masked_offsets

"""JSON arrays and indented objects, rewritten as JSON Lines while they stream by."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from corpus_assets.formats.streams import blocks_of, cut_short
from corpus_assets.text.buffers import Bytes, Offsets, kernel

QUOTE, BACKSLASH, COMMA, SPACE, NEWLINE = b'"\\, \n'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"


def as_lines(stream: BinaryIO, name: str) -> Iterator[Bytes]:
    state = np.zeros(4, np.int64)
    for block in blocks_of(stream):
        lines = np.empty(2 * len(block), np.uint8)
        yield lines[: _break_lines(np.frombuffer(block, np.uint8), lines, state)]
    if state.any():
        raise cut_short(name, "a JSON string, list or object is never closed")


@kernel
def _break_lines(data: Bytes, lines: Bytes, state: Offsets) -> int:
    """Give a line to each top-level value, or to each element if that value is a list.

    Only strings and brackets are followed; the JSON decoder judges the lines.
    """
    in_list, depth, in_string, escaped = state[0], state[1], state[2], state[3]
    size = np.uint64(0)
    for byte in data:
        ends_record = False
        if in_string:
            if escaped:
                escaped = 0
            elif byte == BACKSLASH:
                escaped = 1
            elif byte == QUOTE:
                in_string = 0
            if byte == NEWLINE:
                byte = np.uint8(0)  # As invalid in a string, but it doesn't end the line.
        elif byte == QUOTE:
            in_string = 1
        elif byte == NEWLINE:
            byte = np.uint8(SPACE)
        elif depth == 0 and byte == (CLOSE_LIST if in_list else OPEN_LIST):
            in_list, byte = 1 - in_list, np.uint8(NEWLINE)
        elif depth == 0 and byte == COMMA:
            byte = np.uint8(NEWLINE)
        elif byte in (OPEN_LIST, OPEN_OBJECT):
            depth += 1
        elif depth and byte in (CLOSE_LIST, CLOSE_OBJECT):
            depth -= 1
            ends_record = depth == 0 and not in_list
        lines[size] = byte
        size += np.uint64(1)
        if ends_record:
            lines[size] = NEWLINE
            size += np.uint64(1)
    state[0], state[1], state[2], state[3] = in_list, depth, in_string, escaped
    return int(size)

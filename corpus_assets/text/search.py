"""Finding a byte in a buffer."""

import numpy as np

from corpus_assets.text.buffers import Bytes, Offsets, kernel
from corpus_assets.text.machine import lowest_bit, places_of


@kernel
def positions_of(values: Bytes, wanted: int) -> Offsets:
    """As np.flatnonzero(values == wanted), and many times faster where few are."""
    # Untouched pages cost nothing.
    positions, found = np.empty(len(values), np.int64), 0
    whole = len(values) - len(values) % 64
    for block in range(0, whole, 64):
        bits = places_of(values, block, np.uint8(wanted))
        while bits:
            positions[np.uint64(found)] = block + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            found += 1
    for at in range(whole, len(values)):
        positions[found] = at
        found += values[at] == wanted
    return positions[:found].copy()

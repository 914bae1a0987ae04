"""How much input is too much."""

from corpus_assets.errors import UserError

LARGEST_RECORD = 200_000_000
LARGEST_RATIO = 1000
# Repetitive text compresses by more than the ratio, and a little of it does no harm.
ALWAYS_UNPACKED = 1_000_000_000
DEEPEST_ARCHIVE = 3


def check_record_size(size: int, place: str) -> None:
    if size > LARGEST_RECORD:
        raise UserError(
            f"{place} is larger than the limit of {LARGEST_RECORD // 10**6} MB for one record. "
            "Divide it, or look for a missing quote or line end."
        )


class Allowance:
    """The bytes that one input file may unpack to, over all its layers."""

    def __init__(self, name: str, stored: int) -> None:
        self._name = name
        self._left = max(ALWAYS_UNPACKED, LARGEST_RATIO * stored)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise UserError(
                f"{self._name} unpacks to over {LARGEST_RATIO:,} times its size, which is the "
                "limit. If it is genuine, unpack it yourself and name the result in `files`."
            )

"""Following a dotted path through one JSON value, and through JSON held in its strings."""

from collections.abc import Sequence
from typing import Any

import msgspec

from corpus_assets.formats.json_values import INVALID, leniently

_LEVEL = msgspec.json.Decoder(
    dict[str, msgspec.Raw] | list[msgspec.Raw] | str | int | float | bool | None
)


def folded(name: str) -> str:
    """Field names match in any case, and whatever space surrounds them."""
    return name.strip().casefold()


def _opened(value: Any) -> tuple[Any, bool]:
    """One level of a value, and whether it was inside a string."""
    try:
        level = leniently(_LEVEL, value)
        return (leniently(_LEVEL, level), True) if isinstance(level, str) else (level, False)
    except INVALID:
        return None, False


def keys(value: Any) -> list[str]:
    level = _opened(value)[0]
    return list(level) if isinstance(level, dict) else []


def pick(value: Any, path: Sequence[str]) -> Any:
    """The JSON text at a path, or None. A number picks from a list."""
    for step in path:
        level = _opened(value)[0]
        if isinstance(level, list) and step.isdecimal() and int(step) < len(level):
            value = level[int(step)]
        elif isinstance(level, dict):
            value = level.get(step) or next(
                (inner for key, inner in level.items() if folded(key) == folded(step)), None
            )
        else:
            return None
        if value is None:
            return None
    return value


def edit(value: Any, path: Sequence[str], original: Any = None) -> Any:
    """Take out what lies at a path, or put back what `original` has there.

    A list on the way stands for each of its elements, unless the next step is a number.
    """
    level, quoted = _opened(value)
    before = None if original is None else _opened(original)[0]
    targets: list[tuple[Any, Sequence[str]]] = []
    if isinstance(level, list) and path[0].isdecimal():
        targets = [(int(path[0]), path[1:])] if int(path[0]) < len(level) else []
    elif isinstance(level, list):
        targets = [(index, path) for index in range(len(level))]
    elif isinstance(level, dict):
        spans = {folded(".".join(path[:n])): path[n:] for n in range(1, len(path) + 1)}
        targets = [(key, spans[folded(key)]) for key in level if folded(key) in spans]
    touched = False
    for key, rest in targets:
        old = level[key]
        if isinstance(before, dict) and key not in before:
            continue
        source = None if before is None else before[key]
        new = edit(old, rest, source) if rest else source
        touched |= new is not old
        if new is None:
            del level[key]
        else:
            level[key] = msgspec.Raw(new) if isinstance(new, bytes) else new
    if not touched:
        return value
    encoded = msgspec.json.encode(level)
    return msgspec.json.encode(encoded.decode()) if quoted else encoded

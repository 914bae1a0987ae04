"""One meaning of a glob, for folders on this machine and for repositories."""

import fnmatch
from collections.abc import Callable, Iterable, Iterator, Sequence

Children = Callable[[str], dict[str, bool]]
"""From a folder ("" or ending in "/") to its entries, each with whether it is a folder."""

MOST_NAMES_SHOWN = 12


def expand(parts: Sequence[str], children: Children, folder: str = "") -> Iterator[str]:
    """The files that a glob's parts name. A file may come more than once.

    A folder stands for all the files below it, wildcards skip hidden names, and a part that is
    an entry's very name is no glob, whatever brackets it holds.
    """
    part, *rest = parts or ("*",)
    entries = children(folder)
    if part == "**" and rest:
        yield from expand(rest, children, folder)
        for name, is_folder in entries.items():
            if is_folder and not name.startswith("."):
                yield from expand(parts, children, f"{folder}{name}/")
        return
    for name in [part] if part in entries else fnmatch.filter(entries, part):
        if name.startswith(".") and not part.startswith("."):
            continue
        if entries[name]:
            yield from expand(rest, children, f"{folder}{name}/")
        elif not rest:
            yield folder + name


def what_is_there(names: Iterable[str]) -> str:
    """The end of a sentence that lists a folder."""
    shown = sorted(name for name in names if not name.startswith("."))
    more = len(shown) - MOST_NAMES_SHOWN
    listed = ", ".join(shown[:MOST_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
    return f"holds {listed}" if shown else "is empty"

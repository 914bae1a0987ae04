"""Files on this machine."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from corpus_assets.inputs.file import Match


def match_local(pattern: str, base: Path) -> list[Match]:
    """The files that a path, a folder or a glob names, sorted by name."""
    literal = Path(os.path.expanduser(pattern))  # noqa: PTH111
    if os.path.exists(base / literal):  # noqa: PTH110
        found = [str(literal)]
        fixed = literal if (base / literal).is_dir() else literal.parent
    else:
        found = glob.glob(str(literal), root_dir=base, recursive=True)  # noqa: PTH207
        fixed = next(p for p in literal.parents if not glob.has_magic(str(p)))
    paths = {path for entry in found for path in _files(os.path.join(base, entry))}  # noqa: PTH118
    root = fixed if literal.is_absolute() and not literal.is_relative_to(base) else base
    prefix = os.path.join(root, "")  # noqa: PTH118
    matches = (Match(os.path.normpath(p.removeprefix(prefix)), p) for p in paths)
    return sorted(matches, key=lambda match: match.name)


def _files(path: str) -> Iterator[str]:
    if os.path.isfile(path):  # noqa: PTH113
        yield path
    elif os.path.isdir(path):  # noqa: PTH112
        for entry in os.scandir(path):
            if not entry.name.startswith("."):
                yield from _files(entry.path)

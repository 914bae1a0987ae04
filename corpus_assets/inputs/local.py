"""Files on this machine. Paths are strings here, since a glob may match 100,000 of them."""

import os
from collections.abc import Collection
from pathlib import Path

from corpus_assets.errors import UserError
from corpus_assets.inputs.file import Match
from corpus_assets.inputs.globbing import expand, what_is_there


def match_local(
    pattern: str, base: Path, outputs: Collection[str], download_from: str | None
) -> list[Match]:
    """The files that a path, a folder or a glob names, sorted by name.

    Wildcards don't enter `outputs`, the real paths of folders that a build writes.
    """
    written = Path(os.path.expanduser(pattern))  # noqa: PTH111 (Path's raises for "~draft.txt")
    whole = base / written
    start = next(path for path in (whole, *whole.parents) if path.exists())
    parts = whole.relative_to(start).parts
    if start.is_file():
        start, parts = start.parent, (start.name, *parts)
    found = sorted(set(expand(parts, lambda folder: _children(start / folder, outputs))))
    if not found and download_from:
        raise UserError(
            f"Download {written.name} from {download_from} and put it in {whole.parent}."
        )
    if not found:
        there = what_is_there(_children(start, outputs))
        raise UserError(f"No file matches {pattern}: the folder {start} {there}.")
    _require_utf8(found, start)
    # Names get published, so a path from outside the recipe's folder loses its fixed part.
    inside = start.is_relative_to(base)
    prefix = f"{os.path.relpath(start, base)}/".removeprefix("./") if inside else ""
    folder = start.resolve()
    return [Match(prefix + name, f"{folder}/{name}") for name in found]


def _children(folder: Path, outputs: Collection[str]) -> dict[str, bool]:
    children = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                # A broken link counts, so that it is reported and not silently left out.
                if entry.is_file() or entry.is_symlink():
                    children[entry.name] = False
            elif os.path.realpath(entry) not in outputs and not _is_loop(entry):
                children[entry.name] = True
    return children


def _is_loop(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() and any(above.samefile(entry) for above in Path(entry).parents)


def _require_utf8(names: list[str], folder: Path) -> None:
    for name in names:
        try:
            name.encode()
        except UnicodeEncodeError:
            raise UserError(
                f"The name {os.fsencode(name)!r} in {folder} is not UTF-8; rename the file."
            ) from None

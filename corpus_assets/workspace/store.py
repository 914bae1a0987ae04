"""The folder that holds one recipe's outputs."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import filelock

from corpus_assets.errors import UserError
from corpus_assets.workspace.files import read_json, stamp, temporary_beside, write_json
from corpus_assets.workspace.outputs import Node, Output
from corpus_assets.workspace.parts import Part, receipt_of

if TYPE_CHECKING:
    import polars as pl

FORMAT = 1
MANIFEST = "output.json"


class Workspace:
    """Stores outputs, and answers whether a stored one is still as it was written."""

    def __init__(self, data: Path, name: str, *, trial: bool = False) -> None:
        self.data = data.expanduser().absolute()
        self.home = self.data / name
        self.root = self.home / "trial" if trial else self.home
        self.work = self.root / "work"
        self.release = self.root / "release"
        self.report = self.root / "report.html"
        self.pins = self.home / "pins"
        self.downloads = self.data / ".downloads"
        self._outputs: dict[Node, Output | None] = {}

    def folder(self, node: Node) -> Path:
        return self.work / node.stage / (node.source or "_corpus")

    def path(self, part: Part) -> Path:
        return self.root / part.path

    def scan(self, part: Part) -> "pl.LazyFrame":
        import polars as pl  # Here, since `build` looks at a workspace before it starts workers.

        return pl.scan_parquet(self.path(part), glob=False)

    def output(self, node: Node) -> Output | None:
        if node not in self._outputs:
            self._outputs[node] = read_json(self.folder(node) / MANIFEST, Output)
        return self._outputs[node]

    def save(self, node: Node, output: Output) -> None:
        """Record an output, then clear away the files that it supersedes."""
        write_json(self.folder(node) / MANIFEST, output)
        self._outputs[node] = output
        self.sweep(node)

    def sweep(self, node: Node) -> None:
        folder, output = self.folder(node), self.output(node)
        paths = [self.path(part) for part in output.all_parts()] if output else []
        remove_except(folder, {folder / MANIFEST, *paths, *map(receipt_of, paths)})

    def discard(self, node: Node) -> None:
        _remove(self.folder(node))
        self._outputs.pop(node, None)

    def damage(self, output: Output) -> str | None:
        """Name a file of the output that was changed or deleted after it was written."""
        for part in output.all_parts():
            found = stamp(self.path(part))
            if found != part.stamp:
                return f"{part.path} was {'changed' if found else 'deleted'}"
        return None

    def keep_only(self, nodes: Collection[Node]) -> None:
        """Clear away the outputs of sources and stages that the recipe no longer has."""
        folders = {self.folder(node) for node in nodes}
        stages = {folder.parent for folder in folders}
        remove_except(self.work, {*stages, self.work / "format.json"})
        for stage in stages:
            remove_except(stage, folders)

    @contextmanager
    def locked(self, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Be the only writer in the data folder. The system frees the lock of a killed process.

        One lock serves all recipes, because each run takes every core.
        """
        self._require_own_folder()
        self.work.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.data / ".lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            on_wait()
            lock.acquire()
        try:
            self._outputs.clear()
            self._require_known_format()
            yield
        finally:
            lock.release()

    def _require_own_folder(self) -> None:
        """A build clears these places, so the first one must not find a user's files there."""
        places = [self.release, self.report, self.root / "export", *self.work.glob("[!.]*")]
        found = [path for path in places if path.exists() and not path.is_symlink()]
        # Looked for last, as a build that has just started writes one of them before all else.
        signs = (self.work / "format.json", self.pins, self.root / ".release")
        if found and not any(sign.exists() for sign in signs):
            raise UserError(
                f"{found[0]} was not made by corpus-assets, and a build would delete it. "
                "Move it, rename the recipe or pass another --data."
            )

    def _require_known_format(self) -> None:
        path = self.work / "format.json"
        found = read_json(path, int)
        if found is None:
            write_json(path, FORMAT)
        elif found > FORMAT:
            raise UserError(f"{self.root} was built by a newer corpus-assets. Upgrade to use it.")

    def switch(self, name: str, fill: Callable[[Path], None]) -> None:
        """Have `fill` make a new folder, then point the link `name` at it in one step."""
        link, versions = self.root / name, self.root / f".{name}"
        versions.mkdir(exist_ok=True)
        remove_except(versions, {versions / link.resolve().name})
        folder = versions / temporary_beside(link).stem.lstrip(".")
        folder.mkdir()
        fill(folder)
        if link.is_dir() and not link.is_symlink():
            # Copying a workspace can turn the link into a folder.
            link.rename(versions / "copied")
        new_link = versions / "link"
        new_link.symlink_to(folder.relative_to(self.root), target_is_directory=True)
        new_link.replace(link)
        remove_except(versions, {folder})

    def withdraw(self, name: str) -> None:
        """Remove what `switch` made."""
        versions = self.root / f".{name}"
        if versions.exists():
            _remove(self.root / name)
            _remove(versions)


def remove_except(folder: Path, kept: Collection[Path]) -> None:
    for path in folder.iterdir() if folder.is_dir() else ():
        if path not in kept:
            _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

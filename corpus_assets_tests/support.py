"""A small corpus in a folder, to edit, build and read back."""

import json
import subprocess
import sys

import polars as pl
import tomli_w

from corpus_assets.pipeline import Plan, Run, RunOptions
from corpus_assets.progress import Progress
from corpus_assets.recipe import load_recipe
from corpus_assets.recipe.loading import BUILT_IN_FOLDER
from corpus_assets.workspace.files import sha256

TOKENIZER = BUILT_IN_FOLDER / "demo" / "tokenizer.json"
COMMAND = [sys.executable, "-m", "corpus_assets"]


def words(first, last, prefix="w"):
    """The distinct words w<first> to w<last>, both included."""
    return " ".join(f"{prefix}{number}" for number in range(first, last + 1))


def cli(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


class Project:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        self.settings = {"name": "corpus", "tokens": {"tokenizer": str(TOKENIZER)}}
        self.sources = {}

    def write(self, file_name, records):
        """Write JSON Lines; a record that is no dict is a text, and gets its number as its id."""
        rows = [r if isinstance(r, dict) else {"id": n, "text": r} for n, r in enumerate(records)]
        path = self.folder / file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in rows), "utf-8")

    def add(self, name, records, **settings):
        self.sources[name] = {"name": name, "files": f"{name}.jsonl", **settings}
        self.write(self.sources[name]["files"], records)
        return self

    @property
    def recipe_path(self):
        path = self.folder / "recipe.toml"
        path.write_text(
            tomli_w.dumps(self.settings | {"source": [*self.sources.values()]}), "utf-8"
        )
        return path

    @property
    def recipe(self):
        return load_recipe(self.recipe_path)

    @property
    def plan(self):
        return Plan(self.recipe, self.data)

    @property
    def release(self):
        return self.data / self.settings["name"] / "release"

    def run(self, **options):
        return Run(self.recipe, self.data, Progress(), RunOptions(**options))

    def build(self, **options):
        """Build without Dagster, and return the outputs that were made, by name."""
        return {str(done.node): done.output for done in self.run(**options).update() if done.made}

    def cli(self, command, *arguments, **options):
        return cli(command, self.recipe_path, *arguments, "--data", self.data, **options)

    def _table(self, folder):
        return pl.read_parquet(sorted((self.release / folder).iterdir()), glob=False)

    def documents(self):
        return self._table("data")

    def removed(self):
        return self._table("removed")

    def reasons(self):
        """Each removed document's reason, by source and id."""
        return {(row[0], row[1]): row[2] for row in self.removed().rows()}

    def hashes(self):
        files = (path for path in self.release.rglob("*") if path.is_file())
        return {path.relative_to(self.release).as_posix(): sha256(path) for path in files}

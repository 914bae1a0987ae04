from contextlib import contextmanager

from corpus_assets.progress import Progress
from corpus_assets.recipe.location import Location


class Watcher(Progress):
    """Keeps the notes, and each task's total and amounts."""

    def __init__(self):
        self.notes, self.tasks = [], []

    @contextmanager
    def task(self, label, total, unit="bytes"):
        self.tasks.append((total, amounts := []))
        yield amounts.append

    def note(self, message):
        self.notes.append(message)


def at(*files, **settings):
    return Location(files=files, **settings)


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def names(files):
    return [file.name for file in files]


def contents(files):
    return [file.path.read_bytes() for file in files]

"""Files at web addresses, each held at the version that was first downloaded."""

import threading
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from corpus_assets.errors import UserError
from corpus_assets.inputs.file import Match, NotFetchedError, Remote
from corpus_assets.progress import Progress
from corpus_assets.recipe.location import without_secrets
from corpus_assets.workspace.files import digest, read_json, write_json


class Version(NamedTuple):
    """What a server says of a file without sending it."""

    size: int | None
    validator: str | None


def web_name(url: str) -> str:
    _, _, path = without_secrets(url).partition("://")[2].partition("/")
    name = unquote(path).rpartition("/")[2]
    if name in ("", ".", "..") or "\0" in name or len(name.encode()) > 255:
        raise UserError(f"{without_secrets(url)} must end in a file's name; list each file.")
    return name


class WebFiles:
    """Asks a server about a file only when there is no download of it, or on a refresh."""

    def __init__(self, state: Path, downloads: Path, progress: Progress) -> None:
        self._pins, self._downloads, self._progress = state / "pins", downloads, progress
        self._lock = threading.Lock()
        self._asked: set[str] = set()

    def match(self, url: str, *, online: bool, refresh: bool) -> Match:
        pin = self._pins / f"{digest(url)}.json"
        with self._lock:
            if (version := read_json(pin, Version)) is not None:
                match = self._match(url, version)
                settled = url in self._asked or Path(match.path).exists()
                if not online or (settled and not refresh):
                    return match
            if not online:
                raise NotFetchedError
            from corpus_assets.inputs.download import probe

            version = Version(*probe(url, self._progress))
            write_json(pin, version)
            self._asked.add(url)
        return self._match(url, version)

    def _match(self, url: str, version: Version) -> Match:
        name = web_name(url)
        store = self._downloads / "files" / digest(url, version) / name
        remote = Remote(without_secrets(url), store, version.size, {}, version.validator, url)
        return Match(name, str(store), remote)

"""Downloads that go on where they stopped, also in a later run.

The Hub client's own download starts again in each process, and a shard can take hours.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import constants, get_session, hf_hub_download
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, httpx

from corpus_assets.inputs.address import HubAddress
from corpus_assets.inputs.file import Remote
from corpus_assets.inputs.hashing import Hasher, Hashes, hash_file
from corpus_assets.inputs.hub_client import file_url
from corpus_assets.inputs.network import TIMEOUT_SECONDS, Backoff, hub_errors, web_errors
from corpus_assets.progress import Advance, Progress
from corpus_assets.recipe.location import without_secrets

LARGEST_OVER_HTTP = constants.MAX_HTTP_DOWNLOAD_SIZE


@contextmanager
def _get(url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
    # The client drops the Authorization header when a redirect leaves the host.
    headers = {**headers, "Accept-Encoding": "identity"}
    with get_session().stream("GET", url, headers=headers, timeout=TIMEOUT_SECONDS) as response:
        hf_raise_for_status(response)
        response.raise_for_status()
        yield response


def probe(url: str, progress: Progress) -> tuple[int | None, str | None]:
    """A web file's size and validator. It is a GET left unread, as signed addresses refuse HEAD."""

    def ask() -> tuple[int | None, str | None]:
        with _get(url, {}) as response:
            length = response.headers.get("Content-Length", "")
            return int(length) if length.isdecimal() else None, _validator(response)

    with web_errors(url):
        return Backoff(without_secrets(url), progress).call(ask)


def _validator(response: httpx.Response) -> str | None:
    tag = response.headers.get("ETag")
    return tag if tag and not tag.startswith("W/") else response.headers.get("Last-Modified")


def download(
    remote: Remote, partial: Path, expected: Hashes, progress: Progress, advance: Advance
) -> Hashes:
    """Complete the file at `partial`, and return its hashes by the algorithms of `expected`."""
    if not remote.on_hub:
        with web_errors(remote.url):
            return _Transfer(remote, partial, expected, progress, advance).run(remote.url, {})
    address = HubAddress.parse(remote.origin)
    with hub_errors(str(address.repository)):
        if (remote.size or 0) > LARGEST_OVER_HTTP:
            _download_by_xet(address, partial)
            return hash_file(partial, expected, advance).hashes
        transfer = _Transfer(remote, partial, expected, progress, advance)
        return transfer.run(file_url(*address), build_hf_headers())


def _download_by_xet(address: HubAddress, partial: Path) -> None:
    repository, commit, path = address
    with TemporaryDirectory(dir=partial.parent) as folder:
        done = hf_hub_download(
            repository.id, path, repo_type=repository.kind, revision=commit, local_dir=folder
        )
        Path(done).replace(partial)


class _Transfer:
    """One file's bytes so far, and their hashes."""

    def __init__(
        self, remote: Remote, partial: Path, expected: Hashes, progress: Progress, advance: Advance
    ) -> None:
        self._remote, self._partial, self._expected = remote, partial, expected
        self._advance = advance
        self._backoff = Backoff(remote.origin, progress, pulse=lambda: advance(0))
        self._hasher = Hasher(expected, remote.size)
        partial.touch()
        self._hasher.update_from(partial, advance)
        self._done = self._furthest = partial.stat().st_size

    def run(self, url: str, headers: dict[str, str]) -> Hashes:
        self._backoff.call(lambda: self._request(url, dict(headers)))
        return self._hasher.hashes

    def _request(self, url: str, headers: dict[str, str]) -> None:
        remote = self._remote
        # Two pieces may be joined only if something would show that they are of two versions.
        joinable = remote.on_hub or remote.validator or self._expected
        if not joinable or remote.size is None or self._done > remote.size:
            self._restart()
        if self._done == remote.size:
            return
        if self._done:
            headers["Range"] = f"bytes={self._done}-"
            if remote.validator:
                headers["If-Range"] = remote.validator
        with _get(url, headers) as response:
            if response.status_code != 206:
                self._restart()
            elif not self._continues(response):
                self._restart()
                raise httpx.RemoteProtocolError("the range is not the one asked for")
            self._receive(response)

    def _continues(self, response: httpx.Response) -> bool:
        start = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
        same_version = self._remote.validator in (None, _validator(response))
        return start is not None and int(start[1]) == self._done and same_version

    def _receive(self, response: httpx.Response) -> None:
        size = self._remote.size
        with self._partial.open("ab") as file:
            for block in response.iter_raw():
                file.write(block)
                self._hasher.update(block)
                self._done += len(block)
                self._advance(len(block))
                if self._done > self._furthest:
                    self._furthest = self._done
                    self._backoff.made_headway()
                if size is not None and self._done > size:
                    return

    def _restart(self) -> None:
        self._partial.write_bytes(b"")
        self._hasher = Hasher(self._expected, self._remote.size)
        self._advance(-self._done)
        self._done = 0

"""Making a dataset repository hold exactly a release."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    constants,
    errors,
    get_token,
)
from huggingface_hub.utils import disable_progress_bars

from corpus_assets.errors import UserError
from corpus_assets.hub.licenses import objections
from corpus_assets.hub.release_files import MANIFEST, ReleaseFiles
from corpus_assets.inputs.address import REPOSITORY_ID, Blob, Repository
from corpus_assets.inputs.hub_client import list_blobs, resolve
from corpus_assets.inputs.network import (
    LOG_IN,
    TIMEOUT_SECONDS,
    Backoff,
    hub_errors,
    without_credentials,
)
from corpus_assets.progress import Progress
from corpus_assets.recipe import Recipe
from corpus_assets.recipe.location import without_secrets

T = TypeVar("T")

FILES_PER_UPLOAD = 32
# The size that the client's own folder upload starts with; larger commits may time out.
FILES_PER_COMMIT = 250
MOST_FILES_PER_FOLDER = 10_000
CARD = "README.md"
MARKER = "token_counts.parquet"
"""Committed first, so that even a half-published repository is recognized as a release's."""
SHARD = re.compile(r"(data|removed)/[^/]+\.parquet")


@dataclass(frozen=True)
class Published:
    """A repository that was verified to hold the release."""

    url: str
    commit: str
    private: bool
    files: int
    uploaded: int
    deleted: int


def publish(recipe: Recipe, folder: Path, repo_id: str, progress: Progress) -> Published:
    """Upload what differs, delete earlier shards, and verify. Running it again resumes."""
    if not re.fullmatch(REPOSITORY_ID, repo_id):
        raise UserError("Name the repository as OWNER/REPO, such as my-lab/my-corpus.")
    if not get_token():
        raise UserError(f"Publishing needs a token that may write: {LOG_IN}.")
    release = ReleaseFiles(folder)
    _require_room(release)
    hub = _Destination(Repository("dataset", repo_id), progress)
    private = hub.open()
    if not private and (blocked := objections(recipe)):
        raise UserError(
            f"{repo_id} is public, but these sources may not be: {', '.join(blocked)}.\n"
            "Use a private repository, state each `license`, or set `cleared = true` where you "
            "have permission."
        )
    _, before = hub.listing()
    _require_ours(repo_id, before)
    with progress.task("Checking the release", release.bytes_of(release.names)) as advance:
        changed = [name for name in release.names if release.differs(name, before, advance)]
    stale = _stale(before, release)
    with disable_progress_bars():
        hub.commit(_in_commit_order(stale, hub.upload(release, changed)), recipe.name)

    commit, after = hub.listing()
    wrong = [name for name in release.names if release.differs(name, after)]
    if wrong := wrong + _stale(after, release):
        raise UserError(
            f"After the upload, {len(wrong):,} of the files in {repo_id} differ from the release, "
            f"such as {wrong[0]}. Publish again; check that no .gitignore there excludes them."
        )
    url = without_secrets(f"{constants.ENDPOINT}/{hub.repository}")
    return Published(url, commit, private, len(release.names), len(changed), len(stale))


def _require_room(release: ReleaseFiles) -> None:
    folders = Counter(PurePosixPath(name).parent for name in release.names)
    [(folder, count)] = folders.most_common(1)
    if count > MOST_FILES_PER_FOLDER:
        raise UserError(
            f"The release has {count:,} files in {folder}/, and the Hub takes "
            f"{MOST_FILES_PER_FOLDER:,} a folder. Raise the recipe's `chunk_bytes` and build again."
        )


def _require_ours(repo_id: str, blobs: dict[str, Blob]) -> None:
    """A mistyped name must not replace another dataset."""
    content = [name for name in blobs if name not in (CARD, "LICENSE") and name[0] != "."]
    if content and MARKER not in blobs:
        raise UserError(
            f"{repo_id} holds files that are not from a release, such as {content[0]}. "
            "Name a new repository, or empty this one."
        )


def _stale(blobs: dict[str, Blob], release: ReleaseFiles) -> list[str]:
    return sorted(filter(SHARD.fullmatch, blobs.keys() - set(release.names)))


def _in_commit_order(
    stale: list[str], additions: list[CommitOperationAdd]
) -> list[CommitOperationAdd | CommitOperationDelete]:
    """Old shards go before new ones come, and the card and manifest describe only a whole."""
    place = {MARKER: 0, CARD: 2, MANIFEST: 3}
    additions = sorted(additions, key=lambda addition: place.get(addition.path_in_repo, 1))
    return [*map(CommitOperationDelete, stale), *additions]


def _batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


class _Destination:
    """The requests that publishing makes."""

    def __init__(self, repository: Repository, progress: Progress) -> None:
        self.repository, self._progress, self._api = repository, progress, HfApi()

    def open(self) -> bool:
        """Create the repository, private, unless it exists. Return whether it is private."""
        name, api = self.repository.id, self._api
        self._request(
            partial(api.create_repo, name, private=True, repo_type="dataset", exist_ok=True)
        )
        return bool(self._request(partial(api.dataset_info, name, timeout=TIMEOUT_SECONDS)).private)

    def listing(self) -> tuple[str, dict[str, Blob]]:
        commit = resolve(self.repository, "main", self._progress)
        return commit, list_blobs(self.repository, commit)

    def upload(self, release: ReleaseFiles, names: list[str]) -> list[CommitOperationAdd]:
        """Send the contents, which show only once committed. The Hub skips those that it has."""
        additions = []
        with self._progress.task("Uploading", release.bytes_of(names)) as advance:
            for batch in _batches(names, FILES_PER_UPLOAD):
                added = [CommitOperationAdd(name, release.folder / name) for name in batch]
                for addition in added:
                    # Spares the client a second reading, and binds the upload to the manifest.
                    addition.upload_info.sha256 = bytes.fromhex(
                        release.sha256(addition.path_in_repo)
                    )
                send = partial(
                    self._api.preupload_lfs_files, repo_type="dataset", free_memory=False
                )
                self._request(partial(send, self.repository.id, added))
                additions += added
                advance(release.bytes_of(batch))
        return additions

    def commit(
        self, operations: list[CommitOperationAdd | CommitOperationDelete], name: str
    ) -> None:
        batches = _batches(operations, FILES_PER_COMMIT)
        with self._progress.task("Committing", len(operations), "files") as advance:
            for number, batch in enumerate(batches, start=1):
                part = f" (part {number} of {len(batches)})" if len(batches) > 1 else ""
                send = partial(self._api.create_commit, self.repository.id, repo_type="dataset")
                self._request(partial(send, batch, commit_message=f"Release {name}{part}"))
                advance(len(batch))

    def _request(self, request: Callable[[], T]) -> T:
        with hub_errors(str(self.repository)), _upload_errors():
            return Backoff(self.repository.id, self._progress).call(request)


@contextmanager
def _upload_errors() -> Iterator[None]:
    """The client and Xet report failed transfers and refused cards with built-in classes."""
    try:
        yield
    except (errors.HFValidationError, errors.OfflineModeIsEnabled):
        raise
    except (RuntimeError, ValueError, ConnectionError) as error:
        raise UserError(
            f"The upload stopped: {without_credentials(str(error))}\n"
            "Publish again to go on from there."
        ) from None

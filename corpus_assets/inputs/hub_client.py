"""Questions to the Hub about one repository."""

from huggingface_hub import HfApi, RepoFile, errors, get_hf_file_metadata, hf_hub_url

from corpus_assets.inputs.address import Blob, Repository
from corpus_assets.inputs.network import TIMEOUT_SECONDS, Backoff, hub_errors
from corpus_assets.progress import Progress


def resolve(repository: Repository, revision: str, progress: Progress) -> str:
    """The commit that a branch or a tag stands at now."""
    with hub_errors(str(repository)):
        info = Backoff(str(repository), progress).call(
            lambda: HfApi().repo_info(
                repository.id,
                repo_type=repository.kind,
                revision=revision,
                timeout=TIMEOUT_SECONDS,
            )
        )
    return str(info.sha)


def list_blobs(repository: Repository, commit: str, folder: str = "") -> dict[str, Blob]:
    """The files below a folder, by their paths in the repository. The client retries each page."""
    with hub_errors(str(repository)):
        entries = HfApi().list_repo_tree(
            repository.id, folder, recursive=True, revision=commit, repo_type=repository.kind
        )
        try:
            return {entry.path: _blob(entry) for entry in entries if isinstance(entry, RepoFile)}
        except errors.EntryNotFoundError:
            return {}


def _blob(file: RepoFile) -> Blob:
    if file.lfs:
        return Blob(file.blob_id, file.size, {"sha256": file.lfs.sha256})
    if file.xet_hash:
        # The blob is a pointer, so its id says nothing of the bytes.
        return Blob(file.blob_id, file.size, {}, file.xet_hash)
    algorithm = "git-sha256" if len(file.blob_id) == 64 else "git-sha1"
    return Blob(file.blob_id, file.size, {algorithm: file.blob_id})


def file_url(repository: Repository, commit: str, path: str) -> str:
    return hf_hub_url(repository.id, path, repo_type=repository.kind, revision=commit)


def require_access(repository: Repository, commit: str, path: str, progress: Progress) -> None:
    """Ask for a file's headers, since anyone may list a gated repository."""
    with hub_errors(str(repository)):
        url = file_url(repository, commit, path)
        Backoff(str(repository), progress).call(
            lambda: get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS)
        )

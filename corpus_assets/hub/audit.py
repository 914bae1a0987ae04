"""What an organization has published on the Hub since a cutoff."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import partial

from huggingface_hub import DatasetInfo, HfApi

from corpus_assets.errors import UserError
from corpus_assets.inputs.address import HubAddress, Repository, is_commit, is_hub
from corpus_assets.inputs.hub_client import list_blobs
from corpus_assets.inputs.network import Backoff, NoAccessError, hub_errors
from corpus_assets.progress import Progress
from corpus_assets.recipe import Recipe

# Every other file counts as data, so that an unusual format is not overlooked.
NOT_DATA = (
    r"(.*/)?\..*",
    r"(.*/)?(readme|licen[cs]e|notice|citation|changelog)([_-][\w-]+)?(\.(md|txt|rst|cff))?",
    r"(.*/)?(dataset_infos?|dataset_dict|state|croissant)\.json(ld)?",
    r".*\.(png|jpe?g|gif|svg|webp|py|ipynb|sh|ya?ml|toml|bib)",
)
_NOT_DATA = re.compile("|".join(NOT_DATA), re.IGNORECASE)


class Status(StrEnum):
    """What the audit finds a repository to be."""

    NEW = "new"
    CHANGED = "materially changed"
    UNCHANGED = "unchanged"
    WITHOUT_DATA = "without data"
    UNREADABLE = "not readable"


@dataclass(frozen=True)
class Finding:
    """One repository, and how the recipe uses it, if it does."""

    repository: str
    status: Status
    detail: str
    in_recipe: tuple[str, ...]


def audit(recipe: Recipe, progress: Progress) -> list[Finding]:
    """A finding for each of the organization's dataset repositories, by status and name."""
    if recipe.audit is None:
        raise UserError(
            'The recipe has no [audit] table. Add one with organization = "NAME" and '
            "cutoff = 2026-01-01T00:00:00Z."
        )
    organization, cutoff = recipe.audit.organization, recipe.audit.cutoff
    with hub_errors(organization):
        datasets = Backoff(organization, progress).call(
            lambda: list(HfApi().list_datasets(author=organization, expand=["createdAt", "sha"]))
        )
    if not datasets:
        raise UserError(f"The Hub lists no dataset of {organization}. Check [audit] organization.")
    uses = _uses(recipe)
    findings = []
    with progress.task(f"Auditing {organization}", len(datasets), "repositories") as advance:
        for dataset in datasets:
            try:
                status, detail = _examine(dataset, cutoff)
            except NoAccessError as error:
                status, detail = Status.UNREADABLE, str(error)
            findings.append(Finding(dataset.id, status, detail, tuple(uses[dataset.id.lower()])))
            advance(1)
    return sorted(findings, key=lambda f: (list(Status).index(f.status), f.repository.lower()))


def _examine(dataset: DatasetInfo, cutoff: datetime) -> tuple[Status, str]:
    repository, head = Repository("dataset", dataset.id), dataset.sha or "main"
    data_at = partial(_data, repository)
    now = data_at(head)
    if dataset.created_at and dataset.created_at >= cutoff:
        created = f"created {dataset.created_at:%Y-%m-%d}"
        return Status.NEW if now else Status.WITHOUT_DATA, created
    with hub_errors(str(repository)):
        commits = HfApi().list_repo_commits(dataset.id, repo_type="dataset", revision=head)
    # The Hub lists the newest first.
    last = next((commit.commit_id for commit in commits if commit.created_at < cutoff), None)
    before = now if last == head else data_at(last) if last else {}
    if not now and not before:
        return Status.WITHOUT_DATA, ""
    if last is None:
        return Status.CHANGED, "its history has no commit from before the cutoff"
    changes = _changes(before, now)
    return Status.CHANGED if changes else Status.UNCHANGED, changes


def _data(repository: Repository, commit: str) -> dict[str, str]:
    blobs = list_blobs(repository, commit)
    return {path: blob.id for path, blob in blobs.items() if not _NOT_DATA.fullmatch(path)}


def _changes(before: dict[str, str], now: dict[str, str]) -> str:
    """Counts of the files whose content came or went. One that was only moved is no change."""
    old_blobs, new_blobs = set(before.values()), set(now.values())
    came = {path for path, blob in now.items() if blob not in old_blobs}
    went = {path for path, blob in before.items() if blob not in new_blobs}
    kinds = {"added": came - went, "replaced": came & went, "deleted": went - came}
    return ", ".join(f"{len(paths):,} {kind}" for kind, paths in kinds.items() if paths)


def _uses(recipe: Recipe) -> dict[str, dict[str, None]]:
    """For each repository, in lower case, the revisions or copies that the recipe reads."""
    uses: dict[str, dict[str, None]] = defaultdict(dict)
    for source in recipe.sources:
        addresses = [HubAddress.parse(pattern) for pattern in source.files if is_hub(pattern)]
        read = {a.repository.id: _short(a.revision) for a in addresses}
        for name, revision in read.items():
            uses[name.lower()][f"at {revision}"] = None
        if source.origin and source.origin.lower() not in map(str.lower, read):
            copies = [f"{name}@{revision}" for name, revision in read.items()]
            for copy in copies or ["files outside the Hub"]:
                uses[source.origin.lower()][f"through {copy}"] = None
    return uses


def _short(revision: str) -> str:
    return revision[:8] if is_commit(revision) else revision

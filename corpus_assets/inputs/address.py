"""Names of things on the Hub. Reading them needs no client, which is slow to import."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from corpus_assets.errors import UserError

REPOSITORY_ID = r"\w[\w.-]*/\w[\w.-]*"
_ADDRESS = re.compile(
    rf"hf://(?:(?P<kind>dataset|model|space)s/)?+(?P<id>{REPOSITORY_ID})"
    r"(?:@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+))?(?:/(?P<path>.*))?"
)


class Repository(NamedTuple):
    """A dataset, model or space; it prints as it stands in addresses."""

    kind: str
    id: str

    def __str__(self) -> str:
        return self.id if self.kind == "model" else f"{self.kind}s/{self.id}"


class Blob(NamedTuple):
    """A file's content, as a repository lists it."""

    id: str
    size: int
    hashes: dict[str, str]
    xet_hash: str | None = None


class HubAddress(NamedTuple):
    """`hf://datasets/owner/name@revision/path`, or a model's without `datasets/`."""

    repository: Repository
    revision: str
    path: str

    @classmethod
    def parse(cls, address: str) -> "HubAddress":
        found = _ADDRESS.fullmatch(address)
        if not found:
            raise UserError(
                f"{address} is not of the form hf://datasets/OWNER/NAME@REVISION/GLOB "
                "(a model's has no datasets/)."
            )
        repository = Repository(found["kind"] or "model", found["id"])
        return cls(repository, unquote(found["revision"] or "main"), found["path"] or "")

    def __str__(self) -> str:
        return f"hf://{self.repository}@{self.revision}/{self.path}"


def is_hub(address: str) -> bool:
    return address.startswith("hf://")


def is_commit(revision: str) -> bool:
    return re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", revision) is not None

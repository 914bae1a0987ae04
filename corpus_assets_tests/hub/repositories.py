"""The stand-in Hub's repositories: commits of files, with git's and LFS's identities."""

import hashlib
import uuid
from dataclasses import dataclass, field

LFS_SUFFIXES = (".parquet", ".zst", ".gz", ".safetensors")


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def is_lfs(path):
    return path.endswith(LFS_SUFFIXES)


def blob_id(path, content):
    if is_lfs(path):
        content = f"oid sha256:{sha256(content)}\nsize {len(content)}\n".encode()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@dataclass
class Commit:
    id: str
    date: str
    title: str
    files: dict[str, bytes]


@dataclass
class Repository:
    """`gated` and `private` ones open to the stand-in's TOKEN alone."""

    id: str
    created: str = "2025-01-01"
    gated: bool = False
    private: bool = False
    commits: list[Commit] = field(default_factory=list)

    @property
    def files(self):
        return self.commits[-1].files if self.commits else {}

    def commit(self, changes, *, date="2025-01-02", title="Update", id=None):
        """Move `main`, and return the commit's id. None for a content deletes the file."""
        files = {path: data for path, data in (self.files | changes).items() if data is not None}
        self.commits.append(Commit(id or sha256(uuid.uuid4().bytes)[:40], date, title, files))
        return self.commits[-1].id

    def at(self, revision):
        found = (c for c in reversed(self.commits) if revision in ("main", c.id))
        return next(found, None)

"""Writing a file whole or not at all, and telling later whether it has changed."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

Stamp = tuple[int, int, int]
"""Size, modification time and inode."""


def digest(*values: Any) -> str:
    """A short fingerprint of JSON-like values, dataclasses, settings and buffers."""
    encoded = msgspec.json.encode(values, enc_hook=_plain, order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:32]


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tobytes"):
        return hashlib.sha256(value.tobytes()).hexdigest()
    raise NotImplementedError(f"no fingerprint for {type(value)}")


def stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_beside(path)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(msgspec.json.encode(value))


def read_json(path: Path, kind: type[T]) -> T | None:
    """The stored value, or None if the file is missing or damaged and so has to be made again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def link(stored: Path, shown: Path) -> None:
    """A hard link takes no room. Not every file system has them."""
    shown.parent.mkdir(exist_ok=True)
    try:
        os.link(stored, shown)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EOPNOTSUPP, errno.EMLINK, errno.EXDEV):
            raise
        shutil.copyfile(stored, shown)

"""The folder of downloads, which all recipes share. A file is in it whole and verified or not."""

import os
from pathlib import Path

from filelock import FileLock, Timeout

from corpus_assets.errors import UserError
from corpus_assets.inputs.file import Remote
from corpus_assets.inputs.hashing import Hashes, Seen, difference, hash_file, input_stamp
from corpus_assets.progress import Advance, Progress
from corpus_assets.workspace.files import digest, read_json, replacing, write_json


def _beside(remote: Remote, suffix: str) -> Path:
    return remote.store.with_name(f".{digest(remote.store.name)}.{suffix}")


def bytes_to_download(remote: Remote) -> int:
    if remote.store.exists():
        return 0
    partial = _beside(remote, "part")
    return max(0, (remote.size or 0) - (partial.stat().st_size if partial.exists() else 0))


def obtain(
    remote: Remote, link: Path, given: Hashes, refresh: bool, progress: Progress, advance: Advance
) -> Seen:
    """Make `link` lead to the file, which has the server's hashes and the recipe's (`given`)."""
    if wrong := difference(remote.hashes, given):
        raise UserError(f"{remote.origin} {wrong}. Correct the recipe's revision or checksum.")
    remote.store.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(_beside(remote, "lock"))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            advance(0)  # Another build has it. Advancing is what notices an interrupt.
    try:
        expected = remote.hashes | given
        seen = _stored(remote, expected, refresh, advance)
        seen = seen or _downloaded(remote, expected, progress, advance)
        write_json(_beside(remote, "json"), seen)
    finally:
        lock.release()
    if link != remote.store:
        with replacing(link) as temporary:
            temporary.symlink_to(os.path.relpath(remote.store, link.parent))
    return seen


def _stored(remote: Remote, expected: Hashes, refresh: bool, advance: Advance) -> Seen | None:
    """The copy that is already here, if it can be trusted."""
    before = read_json(_beside(remote, "json"), Seen)
    unversioned = not (remote.on_hub or remote.validator or expected)
    if before is None or not remote.store.exists() or (refresh and unversioned):
        return None
    if not refresh and before.holds(remote.store, expected):
        advance(before.stamp[0])
        return before
    now = hash_file(remote.store, expected, advance)
    if not difference(now.hashes, before.hashes) and not difference(now.hashes, expected):
        return now
    advance(-now.stamp[0])
    return None


def _downloaded(remote: Remote, expected: Hashes, progress: Progress, advance: Advance) -> Seen:
    from corpus_assets.inputs.download import download

    partial = _beside(remote, "part")
    hashes = download(remote, partial, expected, progress, advance)
    size = partial.stat().st_size
    wrong = difference(hashes, expected)
    if wrong or remote.size not in (None, size):
        partial.unlink()
        wrong = wrong or f"has {size:,} bytes, not the {remote.size:,} announced"
        raise UserError(
            f"The download of {remote.origin} {wrong}, and was discarded.\n"
            "Build again; if the file has changed, update the checksum or use --source."
        )
    partial.replace(remote.store)
    return Seen(input_stamp(remote.store), hashes)

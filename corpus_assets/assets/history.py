"""Making Dagster's SQLite files quick to write to."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Engine, event


@contextmanager
def databases_held_open(data: Path) -> Iterator[None]:
    """Dagster connects anew for every write, and SQLite syncs a file whenever its last connection
    closes: thousands of times in a build of many sources.

    So hold one connection to each file. A power cut may then lose the latest events, but
    can't corrupt a database that has a write-ahead log.
    """
    home = data.expanduser().resolve()
    held: dict[str, sqlite3.Connection] = {}

    def on_connect(connection: object, _: object) -> None:
        if not isinstance(connection, sqlite3.Connection):
            return
        file = connection.execute("PRAGMA database_list").fetchone()[2]
        if not Path(file).is_relative_to(home):
            return
        if file not in held:
            held[file] = sqlite3.connect(file, timeout=30, check_same_thread=False)
            # Dagster's own choice, which it makes only after syncing each new table.
            held[file].execute("PRAGMA journal_mode = WAL").fetchall()
            held[file].execute("PRAGMA schema_version").fetchall()
        connection.execute("PRAGMA synchronous = NORMAL")

    event.listen(Engine, "connect", on_connect)
    try:
        yield
    finally:
        event.remove(Engine, "connect", on_connect)
        for connection in held.values():
            connection.close()

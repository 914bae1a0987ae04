import sqlalchemy as sql

from corpus_assets.assets.history import databases_held_open

NORMAL, FULL = 1, 2


def write_to(path):
    """As Dagster does, over a connection of its own. Returns how it was synced and journaled."""
    with sql.create_engine(f"sqlite:///{path}", poolclass=sql.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS events (number)")
        connection.exec_driver_sql("INSERT INTO events VALUES (1)")
        pragmas = ("PRAGMA synchronous", "PRAGMA journal_mode")
        return tuple(connection.exec_driver_sql(pragma).scalar() for pragma in pragmas)


def test_only_the_data_folders_databases_are_held_and_only_for_the_block(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    with databases_held_open(data):
        assert write_to(data / "runs.db") == (NORMAL, "wal")
        assert (data / "runs.db-wal").exists()
        assert write_to(tmp_path / "other.db") == (FULL, "delete")
    assert [path.name for path in data.iterdir()] == ["runs.db"]
    assert write_to(data / "runs.db") == (FULL, "wal")

"""How tables are stored."""

from collections.abc import Iterable

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

# On real text, level 1 is a third faster than level 3 for files an eighth larger.
ZSTD_LEVEL = 1
_ROWS_IN_GROUP = 100_000


def parquet_bytes(tables: Iterable[pa.Table]) -> pa.Buffer:
    """One Parquet file of one or more tables, each in row groups of its own."""
    rest = iter(tables)
    table = next(rest)
    schema, sink = table.schema, pa.BufferOutputStream()
    # Statistics would copy whole documents into the footer, and a dictionary of them never pays.
    short = [name for name in schema.names if name not in ("text", "source_metadata_json")]
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        compression_level=ZSTD_LEVEL,
        use_dictionary=[name for name in short if name.endswith(("dataset", "reason"))],
        write_statistics=short,
    ) as writer:
        while table is not None:
            if table.num_rows:
                writer.write_table(table, _ROWS_IN_GROUP)
            table = next(rest, None)
    return sink.getvalue()


def to_arrow(frame: pl.DataFrame) -> pa.Table:
    """With large strings, not views, as every reader of Parquet knows them."""
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())


def frame_bytes(frame: pl.DataFrame) -> pa.Buffer:
    return parquet_bytes([to_arrow(frame.rechunk())])


def column_types(schema: pa.Schema) -> dict[str, str]:
    return {field.name: str(field.type).removeprefix("large_") for field in schema}

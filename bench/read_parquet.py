"""Reads files that pyarrow wrote with its defaults into Arrow memory, beside other readers."""

from pathlib import Path

import batten
import duckdb
import floors
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import Job, compare, holds, run_parts, scratch_folder


def readers(path: Path, columns: list[str] | None) -> dict[str, Job]:
    """Each opens the file anew. A polars frame is Arrow memory as it is, so it is not converted."""
    connection = duckdb.connect()
    return {
        "Batten": lambda: batten.open(path).read(columns).to_arrow(),
        "pyarrow": lambda: pq.ParquetFile(path, memory_map=True).read(columns),
        "polars": lambda: pl.read_parquet(path, columns=columns),
        "DuckDB": lambda: (
            connection.read_parquet(str(path)).select(*columns or "*").to_arrow_table()
        ),
    }


def read(
    job: str, table: pa.Table, goal: float, columns: list[str] | None = None, **layout: int
) -> None:
    path = scratch_folder() / "read.parquet"
    wanted = table.select(columns or table.column_names)
    for codec in ("snappy", "zstd"):
        pq.write_table(table, path, compression=codec, **layout)
        floor = floors.copy(wanted.nbytes + pq.read_metadata(path).serialized_size)
        compare(f"{job}, {codec}", readers(path, columns), holds(wanted), floor, least_lead=goal)
        path.unlink()


def audio() -> None:
    read("Read `audio()`", workloads.as_lists(workloads.audio()), 2.5)


def events() -> None:
    read("Read `events()`", workloads.events(), 2)


def orders() -> None:
    read("Read `orders()`", workloads.orders(), 1.2)


def wide() -> None:
    read("Read one column of `wide()`", workloads.wide(), 3, ["c1000"], row_group_size=100)


if __name__ == "__main__":
    run_parts(audio, events, orders, wide)

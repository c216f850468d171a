"""Writes whole Parquet files, beside pyarrow, polars and DuckDB: time, and size.

Each library starts from its own form of the data in memory, keeps its defaults apart from the
codec, and syncs nothing. pyarrow reads each file back.
"""

from functools import partial
from pathlib import Path

import batten
import duckdb
import floors
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import compare, fresh, holds, run_parts, scratch_folder
from results import Result


def write(name: str, table: pa.Table, compression: str, goal: float) -> None:
    their_codec = "uncompressed" if compression == "none" else compression
    frame = pl.from_arrow(table)
    sql = duckdb.connect()
    sql.register("given", table)
    sql.execute("create table rows as from given")
    writers = {
        "Batten": lambda path: batten.write(path, table, compression=compression, sync=False),
        "pyarrow": lambda path: pq.write_table(table, path, compression=compression),
        "polars": lambda path: frame.write_parquet(path, compression=their_codec),
        "DuckDB": lambda path: sql.table("rows").write_parquet(str(path), compression=their_codec),
    }
    paths = {writer: scratch_folder() / f"write-{writer}.parquet" for writer in writers}

    def write_anew(writer: str) -> Path:
        writers[writer](fresh(paths[writer]))
        return paths[writer]

    compare(
        f"Write {name}, {their_codec}",
        {writer: partial(write_anew, writer) for writer in writers},
        lambda path: holds(table)(pq.read_table(path)),
        floors.write(write_anew("Batten").stat().st_size),
        rounds=5,
        least_lead=goal,
    )
    sizes = {writer: path.stat().st_size / 1e6 for writer, path in paths.items()}
    Result("Its size", sizes.pop("Batten"), sizes, least_lead=1 / 1.1, unit="MB").report()
    for path in paths.values():
        path.unlink()


def audio() -> None:
    write("`audio()`", workloads.as_lists(workloads.audio()), "none", 2.5)


def events() -> None:
    write("`events()`", workloads.events(), "zstd", 1.5)


def orders() -> None:
    write("`orders()`", workloads.orders(), "zstd", 1.2)


if __name__ == "__main__":
    run_parts(audio, events, orders)

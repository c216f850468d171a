"""Filtered reads, takes and many small files, beside pyarrow, polars and DuckDB.

python bench/filter_and_take.py [filters] [takes] [files]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.parquet as pq
from harness import load_workloads, race, report_speedup, scratch_folder

Jobs = dict[str, Callable[[], Any]]


def orders_file() -> Path:
    path = scratch_folder() / "orders-indexed.parquet"
    if not path.exists():
        pq.write_table(load_workloads().orders(), path, write_page_index=True)
    return path


def compare(job: str, jobs: Jobs) -> None:
    """Checks that all give the same rows, by `key`, and then times them."""
    keys = {name: np.asarray(pa.table(run())["key"]) for name, run in jobs.items()}
    for name, got in keys.items():
        if len(got) == 0 or not np.array_equal(got, keys["pyarrow"]):
            sys.exit(f"{job}: {name} gave other rows than pyarrow")
    report_speedup(job, race(jobs, rounds=5), 1)


def filtered(job: str, condition: tuple[str, str, Any], sql: str) -> None:
    path = orders_file()
    compare(
        job,
        {
            "batten": lambda: batten.open(path).read(filters=[condition]),
            "pyarrow": lambda: pq.read_table(path, filters=[condition]),
            "polars": lambda: pl.scan_parquet(path).filter(pl.sql_expr(sql)).collect(),
            "duckdb": lambda: duckdb.sql(f"from '{path}' where {sql}").to_arrow_table(),
        },
    )


def filters() -> None:
    key = pq.read_table(orders_file(), columns=["key"])["key"][1_234_567].as_py()
    filtered("one key of sorted orders", ("key", "==", key), f"key = {key}")
    filtered("2% of orders", ("quantity", "==", 7), "quantity = 7")
    filtered("20% of orders, by text", ("mode", "==", "AIR"), "mode = 'AIR'")
    filtered("90% of orders", ("quantity", ">", 5), "quantity > 5")


def taken(count: int) -> None:
    path = orders_file()
    rows = np.random.default_rng(0).integers(0, pq.read_metadata(path).num_rows, count)
    compare(
        f"take {count:,} random orders",
        {
            "batten": lambda: batten.open(path).take(rows),
            "pyarrow": lambda: pads.dataset(path).take(rows),
            "polars": lambda: pl.read_parquet(path)[rows],
        },
    )


def takes() -> None:
    taken(10)
    taken(100_000)


def files() -> None:
    folder = scratch_folder() / "orders-partitioned"
    if not folder.exists():
        orders = pq.read_table(orders_file()).slice(0, 200_000)
        for number in range(2000):
            (folder / f"block={number + 1000}").mkdir(parents=True)
            pq.write_table(
                orders.slice(100 * number, 100), folder / f"block={number + 1000}/0.parquet"
            )
    compare(
        "read 2,000 partitions of 100 orders",
        {
            "batten": lambda: batten.open(folder).read(),
            "pyarrow": lambda: pq.read_table(folder),
            "polars": lambda: pl.read_parquet(folder, hive_partitioning=True),
            "duckdb": lambda: duckdb.sql(f"from '{folder}/*/*.parquet'").to_arrow_table(),
        },
    )


if __name__ == "__main__":
    parts = {"filters": filters, "takes": takes, "files": files}
    for part in sys.argv[1:] or parts:
        parts[part]()

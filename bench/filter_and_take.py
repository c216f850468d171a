"""Filtered reads, takes and many small files. Lance and Vortex take from their own formats."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any

import batten
import duckdb
import floors
import lance
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.parquet as pq
import vortex
import workloads
from harness import compare, holds, run_parts, scratch_folder

FOLDER = scratch_folder() / "filters"
orders = cache(workloads.orders)


@cache
def orders_file() -> Path:
    pq.write_table(orders(), FOLDER / "orders.parquet", write_page_index=True)
    return FOLDER / "orders.parquet"


def filtered(job: str, condition: tuple[str, str, Any], sql: str) -> None:
    path, wanted = orders_file(), orders().filter(pq.filters_to_expression([condition]))
    compare(
        job,
        {
            "Batten": lambda: batten.open(path).read(filters=[condition]),
            "pyarrow": lambda: pq.read_table(path, filters=[condition]),
            "polars": lambda: pl.scan_parquet(path).filter(pl.sql_expr(sql)).collect(),
            "DuckDB": lambda: duckdb.sql(f"from '{path}' where {sql}").to_arrow_table(),
        },
        holds(wanted),
        floors.copy(wanted.nbytes),
    )


def filters() -> None:
    key = orders()["key"][1_234_567].as_py()
    filtered("Find one key in sorted `orders()`", ("key", "==", key), f"key = {key}")
    filtered("Keep 2% of `orders()`", ("quantity", "==", 7), "quantity = 7")
    filtered("Keep 20% of `orders()`, by text", ("mode", "==", "AIR"), "mode = 'AIR'")
    filtered("Keep 90% of `orders()`", ("quantity", ">", 5), "quantity > 5")


def taken(count: int, lance_path: Path, vortex_path: str) -> None:
    path = orders_file()
    rows = np.sort(np.random.default_rng(0).choice(len(orders()), count, replace=False))
    wanted, indices = orders().take(rows), vortex.array(pa.array(rows, pa.uint64()))
    compare(
        f"Take {count:,} random `orders()`",
        {
            "Batten": lambda: batten.open(path).take(rows),
            "pyarrow": lambda: pads.dataset(path).take(rows),
            "polars": lambda: pl.read_parquet(path)[rows],
            "Lance": lambda: lance.dataset(lance_path).take(rows),
            "Vortex": lambda: (
                vortex.open(vortex_path).scan(indices=indices).read_all().to_arrow_table()
            ),
        },
        holds(wanted),
        floors.copy(wanted.nbytes),
    )


def takes() -> None:
    lance_path, vortex_path = FOLDER / "orders.lance", str(FOLDER / "orders.vortex")
    lance.write_dataset(orders(), lance_path)
    vortex.io.write(orders(), vortex_path)
    for count in (10, 100_000):
        taken(count, lance_path, vortex_path)


def partitions() -> None:
    folder, wanted = FOLDER / "partitioned", orders().slice(0, 200_000)
    paths = [folder / f"block={number + 1000}" / "0.parquet" for number in range(2000)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        pq.write_table(wanted.slice(100 * number, 100), path)
    compare(
        "Read 2,000 partitions of 100 `orders()`",
        {
            "Batten": lambda: batten.open(folder).read(),
            "pyarrow": lambda: pq.read_table(folder),
            "polars": lambda: pl.read_parquet(folder, hive_partitioning=True),
            "DuckDB": lambda: duckdb.sql(f"from '{folder}/*/*.parquet'").to_arrow_table(),
        },
        holds(wanted),
        floors.read(paths),
    )


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    run_parts(filters, takes, partitions)
    shutil.rmtree(FOLDER)

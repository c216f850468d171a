"""Filtered reads, takes and many small files. Lance and Vortex take from their own formats."""

import operator
import shutil
from collections.abc import Callable
from datetime import date
from decimal import Decimal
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
from harness import Job, compare, holds, run_parts, scratch_folder

FOLDER = scratch_folder() / "filters"
COMPARISONS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
orders = cache(workloads.orders)


@cache
def orders_file() -> Path:
    pq.write_table(orders(), FOLDER / "orders.parquet", write_page_index=True)
    return FOLDER / "orders.parquet"


def filtered(
    job: str,
    path: Path,
    conditions: list[tuple[str, str, Any]],
    columns: list[str] | None = None,
    **goals: float,
) -> None:
    """Every library gets the conditions in its own form, and with operands of the column's type."""
    schema = pa.schema(  # pyarrow cannot filter string views, so it reads them as strings.
        field.with_type(pa.string()) if field.type == pa.string_view() else field
        for field in pq.read_schema(path)
    )

    def with_pyarrow() -> pa.Table:
        return pq.read_table(path, columns=columns, filters=conditions, schema=schema)

    wanted = with_pyarrow()
    for_polars = [COMPARISONS[sign](pl.col(name), value) for name, sign, value in conditions]
    where = " and ".join(f"{name} {sign} '{value}'" for name, sign, value in conditions)
    sql = f"select {', '.join(columns or '*')} from '{path}' where {where}"
    compare(
        job,
        {
            "Batten": lambda: batten.open(path).read(columns, conditions),
            "pyarrow": with_pyarrow,
            "polars": lambda: (
                pl.scan_parquet(path).filter(for_polars).select(columns or "*").collect()
            ),
            "DuckDB": lambda: duckdb.sql(sql).to_arrow_table(),
        },
        holds(wanted),
        floors.copy(wanted.nbytes),
        rounds=5,
        **goals,
    )


def filters() -> None:
    path, key = orders_file(), orders()["key"][1_234_567].as_py()
    filtered("Find one key in sorted `orders()`", path, [("key", "==", key)])
    filtered("Keep 2% of `orders()`", path, [("quantity", "==", 7)], least_lead=1.3)
    filtered("Keep 20% of `orders()`, by text", path, [("mode", "==", "AIR")], least_lead=1.3)
    filtered("Keep 90% of `orders()`", path, [("quantity", ">", 5)])


def lineitem() -> None:
    path = workloads.lineitem_file()
    q6 = [
        ("l_shipdate", ">=", date(1994, 1, 1)),
        ("l_shipdate", "<", date(1995, 1, 1)),
        ("l_discount", ">=", Decimal("0.05")),
        ("l_discount", "<=", Decimal("0.07")),
        ("l_quantity", "<", Decimal("24.00")),
    ]
    columns, by_air = ["l_extendedprice", "l_discount"], [("l_shipmode", "==", "AIR")]
    filtered("TPC-H Q6's rows of `lineitem()`, two columns", path, q6, columns, least_lead=1.3)
    filtered("Keep 14% of `lineitem()`, by text", path, by_air, least_lead=1.3)


Taker = Callable[[np.ndarray], Any]


def taken(job: str, count: int, takers: dict[str, Taker], **goals: float) -> None:
    """Each round takes other rows, so that no library finds the last result in a cache."""
    rounds, random = 7, np.random.default_rng(count)
    draws = [np.sort(random.choice(len(orders()), count, replace=False)) for _ in range(rounds + 1)]
    wanted = orders().take(draws[0])

    def in_turn(take: Taker) -> Job:
        remaining = iter(draws)
        return lambda: take(next(remaining))

    contenders = {name: in_turn(take) for name, take in takers.items()}
    compare(job, contenders, holds(wanted), floors.copy(wanted.nbytes), rounds, **goals)


def takes() -> None:
    ours, lance_path = FOLDER / "take.parquet", FOLDER / "orders.lance"
    vortex_path = str(FOLDER / "orders.vortex")
    batten.write(ours, orders(), optimize_for="take", sync=False)
    lance.write_dataset(orders(), lance_path)
    vortex.io.write(orders(), vortex_path)
    vortex_file = vortex.open(vortex_path)
    from_open_files: dict[str, Taker] = {
        "Batten": batten.open(ours).take,
        "Lance": lance.dataset(lance_path).take,
        "Vortex": lambda rows: (
            vortex_file.scan(indices=vortex.array(pa.array(rows, pa.uint64())))
            .read_all()
            .to_arrow_table()
        ),
    }
    for count, goal in ((10, 2), (256, 2), (100_000, 1)):
        job = f"Take {count:,} random `orders()`, each from its own open file"
        taken(job, count, from_open_files, least_lead=goal)


def takes_from_pyarrows_file() -> None:
    path = orders_file()
    takers: dict[str, Taker] = {
        "Batten": lambda rows: batten.open(path).take(rows),
        "pyarrow": lambda rows: pads.dataset(path).take(rows),
        "polars": lambda rows: pl.read_parquet(path)[rows],
    }
    for count in (10, 100_000):
        taken(f"Open pyarrow's file and take {count:,} random `orders()`", count, takers)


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
    run_parts(filters, lineitem, takes, takes_from_pyarrows_file, partitions)
    shutil.rmtree(FOLDER)

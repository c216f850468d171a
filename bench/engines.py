"""A selective aggregate through DuckDB and polars, against the same engine on the file's path."""

from datetime import date
from decimal import Decimal
from typing import Any

import batten
import duckdb
import polars as pl
import workloads
from harness import Floor, compare, run_parts

GOAL = 1.5


def revenue_by_duckdb(lineitem: Any) -> Any:
    """TPC-H's query 6, which keeps 2% of the rows."""
    passing = lineitem.filter(
        "l_shipdate >= '1994-01-01' and l_shipdate < '1995-01-01'"
        " and l_discount between 0.05 and 0.07 and l_quantity < 24"
    )
    return passing.aggregate("sum(l_extendedprice * l_discount)").fetchall()


def revenue_by_polars(lineitem: pl.LazyFrame) -> Any:
    passing = lineitem.filter(
        pl.col("l_shipdate").is_between(date(1994, 1, 1), date(1995, 1, 1), closed="left"),
        pl.col("l_discount").is_between(Decimal("0.05"), Decimal("0.07")),
        pl.col("l_quantity") < 24,
    )
    return passing.select((pl.col("l_extendedprice") * pl.col("l_discount")).sum()).collect().rows()


def through_duckdb() -> None:
    path = workloads.lineitem_file()
    direct = Floor("DuckDB on the path", lambda: revenue_by_duckdb(duckdb.read_parquet(str(path))))
    compare(
        "TPC-H query 6 through `to_duckdb()`",
        {"Batten": lambda: revenue_by_duckdb(batten.open(path).to_duckdb())},
        direct.run().__eq__,
        direct,
        most_overhead=GOAL,
    )


def through_polars() -> None:
    path = workloads.lineitem_file()
    direct = Floor("polars on the path", lambda: revenue_by_polars(pl.scan_parquet(path)))
    compare(
        "TPC-H query 6 through `to_lazyframe()`",
        {"Batten": lambda: revenue_by_polars(batten.open(path).to_lazyframe())},
        direct.run().__eq__,
        direct,
        most_overhead=GOAL,
    )


if __name__ == "__main__":
    run_parts(through_duckdb, through_polars)

"""Writes rows that are given as dicts, and reads them back as dicts, beside pyarrow and polars."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import batten
import floors
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import Floor, compare, fresh, holds, run_parts, scratch_folder

FOLDER = scratch_folder() / "records"
ROUNDS = 3


def write_and_read(what: str, table: pa.Table, **write_goals: float) -> None:
    rows = table.to_pylist()
    writers: dict[str, Callable[[Path], object]] = {
        "Batten": lambda path: batten.write(path, rows, sync=False),
        "pyarrow": lambda path: pq.write_table(pa.Table.from_pylist(rows), path),
        "polars": lambda path: pl.from_dicts(rows).write_parquet(path),
    }

    def write_anew(name: str) -> Path:
        path = fresh(FOLDER / f"{name}.parquet")
        writers[name](path)
        return path

    compare(
        f"Write {len(rows):,} {what} given as dicts",
        {name: partial(write_anew, name) for name in writers},
        lambda path: holds(table)(pq.read_table(path)),
        floors.write(write_anew("Batten").stat().st_size),
        ROUNDS,
        **write_goals,
    )
    source = FOLDER / "pyarrow.parquet"
    readers = {
        "Batten": lambda: list(batten.open(source)),
        "pyarrow": lambda: pq.read_table(source).to_pylist(),
        "polars": lambda: pl.read_parquet(source).to_dicts(),
    }
    floor = Floor("copy the dicts", lambda: list(map(dict.copy, rows)))
    compare(f"Read those {what} as dicts", readers, rows.__eq__, floor, ROUNDS)


def orders() -> None:
    write_and_read("`orders()`", workloads.orders().slice(0, 200_000), least_lead=1.5)


def decimals() -> None:
    with pq.ParquetFile(workloads.lineitem_file()) as file:
        table = pa.table(next(file.iter_batches(30_000)))
    write_and_read("rows of `lineitem`", table)


def times() -> None:
    counts = np.random.default_rng(workloads.SEED).integers(10**15, size=50_000)
    columns = {
        "local": pa.array(counts, pa.timestamp("us")),
        "utc": pa.array(counts, pa.timestamp("us", "UTC")),
        "span": pa.array(counts // 1000, pa.duration("us")),
        "time": pa.array(counts % 86_400_000_000, pa.time64("us")),
    }
    write_and_read("rows of times", pa.table(columns))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    run_parts(orders, decimals, times)
    shutil.rmtree(FOLDER)

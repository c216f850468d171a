"""Reads files that others wrote with their defaults into Arrow memory, beside other readers."""

import statistics
import subprocess
import sys
from pathlib import Path

import batten
import duckdb
import floors
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import Job, compare, holds, report, run_parts, scratch_folder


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


def lineitem() -> None:
    path, wanted = workloads.lineitem_file(), workloads.lineitem()
    contenders, floor = readers(path, None), floors.copy(wanted.nbytes)
    compare("Read `lineitem()`, snappy", contenders, holds(wanted), floor, 3, least_lead=2)


FIRST_READS = {
    "Batten": ("import batten, pyarrow", "len(batten.open(path).read().to_arrow())"),
    "pyarrow": (
        "import pyarrow.parquet as pq",
        "len(pq.ParquetFile(path, memory_map=True).read())",
    ),
    "polars": ("import polars", "len(polars.read_parquet(path))"),
    "fresh memory": ("import numpy", "len(numpy.ones((ROWS, SIZE // ROWS), 'u1'))"),
}


def first_read() -> None:
    """A new process has no threads and no freed memory to use again. Imports are not timed."""
    table, path = workloads.orders(), scratch_folder() / "read.parquet"
    pq.write_table(table, path)

    def seconds(imports: str, count_rows: str) -> float:
        program = (
            f"import time; {imports}; path, ROWS, SIZE = {str(path), len(table), table.nbytes}\n"
            f"start = time.perf_counter(); assert {count_rows} == ROWS\n"
            "print(time.perf_counter() - start)"
        )
        return float(subprocess.check_output([sys.executable, "-c", program]))

    rounds = [{name: seconds(*code) for name, code in FIRST_READS.items()} for _ in range(3)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in FIRST_READS}
    report("A process's first read of `orders()`, snappy", medians, "fresh memory")
    path.unlink()


if __name__ == "__main__":
    run_parts(audio, events, orders, wide, lineitem, first_read)

"""Writing whole Parquet files, beside pyarrow, polars and DuckDB: time, and size.

Usage: write_parquet.py [audio] [events] [orders]

Each library starts from its own form of the data in memory, keeps its defaults apart from the
codec, and syncs nothing. pyarrow reads Batten's file back, and must find the same table.
"""

import sys
from pathlib import Path

import batten
import duckdb
import harness
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

SIZE_GOAL = 1.1


def compare(job: str, table: pa.Table, compression: str, goal: float) -> None:
    names = ("batten", "pyarrow", "polars", "duckdb")
    paths: dict[str, Path] = {n: harness.scratch_folder() / f"write-{n}.parquet" for n in names}
    their_codec = "uncompressed" if compression == "none" else compression
    frame = pl.from_arrow(table)
    sql = duckdb.connect()
    sql.register("given", table)
    sql.execute("create table rows as from given")
    writers = {
        "batten": lambda path: batten.write(path, table, compression=compression, sync=False),
        "pyarrow": lambda path: pq.write_table(table, path, compression=compression),
        "polars": lambda path: frame.write_parquet(path, compression=their_codec),
        "duckdb": lambda path: sql.table("rows").write_parquet(str(path), compression=their_codec),
    }

    def write_anew(name: str) -> None:
        """Replacing a file makes some file systems flush it, so nobody does that."""
        paths[name].unlink(missing_ok=True)
        writers[name](paths[name])

    seconds = harness.race({name: lambda name=name: write_anew(name) for name in names}, rounds=3)
    assert pq.read_table(paths["batten"]).equals(table)
    harness.report_speedup(job, seconds, goal)

    sizes = {name: path.stat().st_size for name, path in paths.items()}
    ratio = sizes["batten"] / min(sizes[name] for name in names[1:])
    figures = ", ".join(f"{name} {size / 1e6:.1f} MB" for name, size in sizes.items())
    verdict = "met" if ratio <= SIZE_GOAL else "MISSED"
    print(f"| {job}: size | {figures} | {ratio:.2f} | at most {SIZE_GOAL} times | {verdict} |")
    for path in paths.values():
        path.unlink()


def main() -> None:
    workloads = harness.load_workloads()
    jobs = {
        "audio": (lambda: workloads.as_lists(workloads.audio()), "none", 2.5),
        "events": (workloads.events, "zstd", 1.5),
        "orders": (workloads.orders, "zstd", 1.2),
    }
    for name in sys.argv[1:] or jobs:
        make, compression, goal = jobs[name]
        compare(f"write {name}, {compression}", make(), compression, goal)


if __name__ == "__main__":
    main()

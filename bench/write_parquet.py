"""Writes whole Parquet files, beside pyarrow, polars and DuckDB: time, and size.

Each library starts from its own form of the data in memory, keeps its defaults apart from the codec
and its level, and syncs nothing. pyarrow reads each file back.
"""

import shutil
from functools import cache, partial
from pathlib import Path

import batten
import duckdb
import floors
import lance
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import compare, fresh, holds, run_parts, scratch_folder
from results import Result

orders_table = cache(workloads.orders)


def write(
    name: str,
    table: pa.Table,
    zstd_level: int | None,
    goal: float | None,
    *,
    replaces: bool = False,
    rounds: int = 5,
) -> None:
    """With no level, nothing is compressed."""
    codec, their_codec = ("zstd", "zstd") if zstd_level else ("none", "uncompressed")
    options = {"compression": codec, "compression_level": zstd_level}
    sql_options = f"compression {their_codec}" + (
        f", compression_level {zstd_level}" if zstd_level else ""
    )
    frame = pl.from_arrow(table)
    sql = duckdb.connect()
    sql.register("given", table)
    sql.execute("create table rows as from given")
    writers = {
        "Batten": lambda path: batten.write(path, table, sync=False, **options),
        "pyarrow": lambda path: pq.write_table(table, path, **options),
        "polars": lambda path: frame.write_parquet(
            path, compression=their_codec, compression_level=zstd_level
        ),
        "DuckDB": lambda path: sql.execute(f"copy rows to '{path}' ({sql_options})"),
    }
    if replaces:  # The other two take several times as long even for a new file.
        writers = {writer: writers[writer] for writer in ("Batten", "polars")}
    paths = {writer: scratch_folder() / f"write-{writer}.parquet" for writer in writers}

    def write_with(writer: str) -> Path:
        writers[writer](paths[writer] if replaces else fresh(paths[writer]))
        return paths[writer]

    how = f"zstd level {zstd_level}" if zstd_level else "uncompressed"
    compare(
        f"Write {name}, {how}" + (", over an existing file" if replaces else ""),
        {writer: partial(write_with, writer) for writer in writers},
        lambda path: holds(table)(pq.read_table(path)),
        floors.write(write_with("Batten").stat().st_size),
        rounds=rounds,
        least_lead=goal,
    )
    sizes = {writer: path.stat().st_size / 1e6 for writer, path in paths.items()}
    if not replaces:
        Result("Its size", sizes.pop("Batten"), sizes, least_lead=1 / 1.1, unit="MB").report()
    for path in paths.values():
        path.unlink()


def audio() -> None:
    write("`audio()`", workloads.as_lists(workloads.audio()), None, 2.5)


def replacing() -> None:
    write("`audio()`", workloads.as_lists(workloads.audio()), None, None, replaces=True)


def events() -> None:
    write("`events()`", workloads.events(), 1, 1.5)


def orders() -> None:
    write("`orders()`", orders_table(), 1, 1.2)


def lineitem() -> None:
    """At the default levels of Batten and pyarrow, and of polars and DuckDB."""
    table = workloads.lineitem().slice(0, 2_000_000)
    for level in (1, 3):
        write("2 million rows of `lineitem`", table, level, 1.3, rounds=3)


def particles() -> None:
    write("`particles()`", workloads.particles(), None, 2, rounds=3)


def size_for_takes(name: str, table: pa.Table) -> None:
    ours, theirs = scratch_folder() / "take.parquet", scratch_folder() / "take.lance"
    batten.write(ours, table, optimize_for="take", sync=False)
    shutil.rmtree(theirs, ignore_errors=True)
    lance.write_dataset(table, theirs)
    their_size = sum(file.stat().st_size for file in (theirs / "data").iterdir())
    Result(
        f'The size of {name} with `optimize_for="take"`',
        ours.stat().st_size / 1e6,
        {"Lance": their_size / 1e6},
        least_lead=1 / 1.3,
        unit="MB",
    ).report()
    ours.unlink()
    shutil.rmtree(theirs)


def for_takes() -> None:
    size_for_takes("`orders()`", orders_table())
    size_for_takes("`lineitem`", workloads.lineitem())
    size_for_takes("`events()`", workloads.events())


if __name__ == "__main__":
    run_parts(audio, replacing, events, orders, lineitem, particles, for_takes)

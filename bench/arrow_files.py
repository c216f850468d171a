"""Reads and writes Arrow IPC files beside pyarrow and polars.

pyarrow is timed both as it is usually called, and checking what it reads, as Batten always does.
Batten and pyarrow both compress at level 1. polars takes no level.
"""

from functools import partial
from pathlib import Path

import batten
import floors
import numpy as np
import polars as pl
import pyarrow as pa
import workloads
from harness import compare, fresh, holds, run_parts, scratch_folder

BATCH_ROWS = 250_000


def pyarrow_write(path: Path, table: pa.Table, codec: str) -> None:
    options = pa.ipc.IpcWriteOptions(compression=None if codec == "none" else codec)
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=BATCH_ROWS)


def pyarrow_read(path: Path, validate: bool = False) -> pa.Table:
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    if validate:
        table.validate(full=True)
    return table


def write_and_read(table: pa.Table, codec: str) -> None:
    frame, their_codec = pl.from_arrow(table), codec.replace("none", "uncompressed")
    options = {"compression": codec, "batch_rows": BATCH_ROWS, "sync": False}
    writers = {
        "Batten": lambda path: batten.write(path, table, **options),
        "pyarrow": lambda path: pyarrow_write(path, table, codec),
        "polars": lambda path: frame.write_ipc(path, compression=their_codec),
    }
    paths = {writer: scratch_folder() / f"{writer}.arrow" for writer in writers}

    def write_anew(writer: str) -> Path:
        writers[writer](fresh(paths[writer]))
        return paths[writer]

    compare(
        f"Write `orders()` as Arrow, {their_codec}",
        {writer: partial(write_anew, writer) for writer in writers},
        lambda path: holds(table)(pyarrow_read(path)),
        floors.write(write_anew("Batten").stat().st_size),
        least_lead=1 if codec == "none" else None,
    )
    theirs = paths["pyarrow"]
    compare(
        f"Read `orders()` as Arrow, {their_codec}",
        {
            "Batten": lambda: batten.open(theirs).read(),
            "pyarrow": lambda: pyarrow_read(theirs),
            "pyarrow, validating": lambda: pyarrow_read(theirs, validate=True),
            "polars": lambda: pl.read_ipc(theirs),
        },
        holds(table),
        floors.map_file(theirs) if codec == "none" else floors.copy(table.nbytes),
    )
    for path in paths.values():
        path.unlink()


def orders() -> None:
    table = workloads.orders()
    for codec in ("none", "lz4", "zstd"):
        write_and_read(table, codec)


def long_log() -> None:
    path, commits, row = fresh(scratch_folder() / "log.arrow"), 10_000, 4700
    with batten.writer(path, sync=False) as log:
        for number in range(commits):
            log.append({"epoch": number, "weights": np.full(1024, number, np.float32)})

    def with_pyarrow() -> np.ndarray:
        batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(row)
        return batch["weights"][0].values.to_numpy()

    compare(
        f"Open an Arrow file of {commits:,} commits, read one",
        {"Batten": lambda: batten.open(path)[row]["weights"], "pyarrow": with_pyarrow},
        lambda weights: weights.tolist() == [row] * 1024,
        floors.map_file(path),
        rounds=101,
    )
    path.unlink()


if __name__ == "__main__":
    run_parts(orders, long_log)

"""Reads and writes Arrow IPC files beside pyarrow and polars.

pyarrow is timed both as it is usually called, and checking what it reads, as Batten always does.
"""

import batten
import harness
import numpy as np
import polars as pl
import pyarrow as pa

workloads = harness.load_workloads()
folder = harness.scratch_folder()

BATCH_ROWS = 250_000


def fresh(path):
    """Every writer makes a new file, since they differ in how they replace an old one."""
    path.unlink(missing_ok=True)
    return path


def pyarrow_write(path, table, codec):
    options = pa.ipc.IpcWriteOptions(compression=None if codec == "none" else codec)
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=BATCH_ROWS)


def pyarrow_read(path, validate=False):
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    if validate:
        table.validate(full=True)
    return table


def write_and_read(name, table, codec):
    ours, theirs, polars = (folder / f"{writer}.arrow" for writer in ("ours", "theirs", "polars"))
    frame = pl.from_arrow(table)
    options = {"compression": codec, "batch_rows": BATCH_ROWS, "sync": False}
    polars_codec = codec.replace("none", "uncompressed")
    writers = {
        "batten": lambda: batten.write(fresh(ours), table, **options),
        "pyarrow": lambda: pyarrow_write(fresh(theirs), table, codec),
        "polars": lambda: frame.write_ipc(fresh(polars), compression=polars_codec),
    }
    harness.report_speedup(f"write {name}, {codec}", harness.race(writers, 5), 1)
    assert pyarrow_read(ours).equals(table)
    assert pa.table(batten.open(theirs).read()).equals(table)
    readers = {
        "batten": lambda: batten.open(theirs).read(),
        "pyarrow, checking": lambda: pyarrow_read(theirs, validate=True),
        "polars": lambda: pl.read_ipc(theirs),
    }
    seconds = harness.race({**readers, "pyarrow": lambda: pyarrow_read(theirs)}, 5)
    ratio = min(seconds["pyarrow, checking"], seconds["polars"]) / seconds["batten"]
    goal = "as fast as readers that check"
    harness.report(f"read {name}, {codec}", seconds, ratio, goal, ratio >= 1)
    for path in (ours, theirs, polars):
        path.unlink()


def one_row_of_a_long_log(commits=10_000):
    path, row = fresh(folder / "log.arrow"), commits // 2
    with batten.writer(path, sync=False) as log:
        for number in range(commits):
            log.append({"epoch": number, "weights": np.full(1024, number, np.float32)})

    def with_pyarrow():
        batch = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(row)
        return batch["weights"][0].values.to_numpy()

    readers = {"batten": lambda: batten.open(path)[row]["weights"], "pyarrow": with_pyarrow}
    assert all(read().tolist() == [row] * 1024 for read in readers.values())
    harness.report_speedup(f"open {commits:,} commits, read one", harness.race(readers, 101), 1)
    path.unlink()


if __name__ == "__main__":
    one_row_of_a_long_log()
    orders = workloads.orders()
    for codec in ("none", "lz4", "zstd"):
        write_and_read("orders()", orders, codec)

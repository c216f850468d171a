"""A record for every step: what it costs to log, and how tidy the file is while it is open."""

import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import batten
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import bytes_written, race, run_parts, scratch_folder
from results import Result
from torch.utils.tensorboard import SummaryWriter

STEPS = 100_000
MIB = 1 << 20
READERS: dict[str, Callable[[Path], Iterable]] = {
    "pyarrow": lambda path: pq.read_table(path, columns=["train/m7"])[0],
    "polars": lambda path: pl.read_parquet(path, columns=["train/m7"])["train/m7"],
    "DuckDB": lambda path: duckdb.sql(f"select \"train/m7\" as m from '{path}'").fetchnumpy()["m"],
}


def fresh_folder() -> Path:
    folder = scratch_folder() / "step_log"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def check_rows(rows: Iterable[dict], records: list[dict]) -> None:
    assert [{k: v for k, v in row.items() if v is not None} for row in rows] == records


def compare_readers(log: Path, whole: Path, records: list[dict]) -> None:
    values = [record["train/m7"] for record in records]
    for name, read in READERS.items():
        assert pa.chunked_array(pa.array(read(log))).to_pylist() == values
        seconds = race({path.name: lambda p=path, r=read: r(p) for path in (log, whole)}, rounds=15)
        Result(
            f"{name} reads a column of the open file",
            seconds[log.name] * 1e3,
            floor_name="written whole",
            floor=seconds[whole.name] * 1e3,
            most_overhead=3,
        ).report()


def merged() -> None:
    """No figure here depends on syncs, so they are left out."""
    records, folder = workloads.steps(STEPS), fresh_folder()
    path, whole = folder / "run.parquet", folder / "whole.parquet"
    batten.write(whole, records)
    marks, most_groups, most_size = [], 0, 0
    with batten.writer(path, merge=True, sync=False) as log:
        for step, record in enumerate(records):
            if step % (STEPS // 5) == 0:
                marks.append(bytes_written() / 1e6)
            log.append(record)
            most_size = max(most_size, path.stat().st_size)
            if step % 251 == 0 or step == STEPS - 1:
                most_groups = max(most_groups, pq.read_metadata(path).num_row_groups)
        marks.append(bytes_written() / 1e6)
        job = "Most row groups of the open file, of every 251st step"
        Result(job, most_groups, {}, "limit", 100, most_overhead=1, unit="groups").report()
        compare_readers(path, whole, records)
    check_rows(pq.read_table(path).to_pylist(), records)

    size, closed = whole.stat().st_size / MIB, path.stat().st_size / MIB
    job, limit = "Largest size while open", "2.5 whole files and 100 MiB:"
    Result(job, most_size / MIB, {}, limit, 2.5 * size + 100, most_overhead=1, unit="MiB").report()
    job = "Size once closed"
    Result(job, closed, {}, "written whole", size, most_overhead=1.2, unit="MiB").report()
    first, last = marks[1] - marks[0], marks[-1] - marks[-2]
    job = "Written by the last fifth of the steps"
    Result(job, last, {}, "the first fifth:", first, most_overhead=2, unit="MB").report()


def large_records() -> None:
    def megabytes(merge: bool) -> float:
        path, start = fresh_folder() / "run.parquet", bytes_written()
        with batten.writer(path, merge=merge, sync=False) as log:
            for number in range(300):
                log.append(workloads.epoch(number, MIB))
        written = bytes_written() - start
        assert pq.read_table(path, columns=["epoch"])[0].to_pylist() == list(range(300))
        return written / 1e6

    job, floor = "Written by 300 merging commits of 1 MiB", "without merging"
    Result(job, megabytes(True), {}, floor, megabytes(False), most_overhead=1.1, unit="MB").report()


def log_with_batten(path: Path, records: list[dict]) -> None:
    with batten.writer(path, flush_every=1) as log:
        for record in records:
            log.append(record)


def log_json_lines(path: Path, records: list[dict]) -> None:
    with open(path, "w") as file:
        for record in records:
            file.write(json.dumps(record) + "\n")
            file.flush()


def log_to_sqlite(path: Path, records: list[dict]) -> None:
    """With Batten's promise: a commit every second. Its columns must be known beforehand."""
    names = list(max(records[:100], key=len))
    insert = f"insert into run values ({', '.join('?' * len(names))})"
    with closing(sqlite3.connect(path)) as database:
        database.execute("pragma journal_mode = wal")
        database.execute(f"create table run ({', '.join(map(json.dumps, names))})")
        due = time.monotonic() + 1
        for record in records:
            database.execute(insert, tuple(map(record.get, names)))
            if time.monotonic() >= due:
                database.commit()
                due = time.monotonic() + 1
        database.commit()


def log_to_tensorboard(path: Path, records: list[dict]) -> None:
    with SummaryWriter(path, flush_secs=1) as board:
        for record in records:
            for name, value in record.items():
                if name != "step":
                    board.add_scalar(name, value, record["step"])


def check_logs(folder: Path, records: list[dict]) -> None:
    check_rows(pq.read_table(folder / "run.parquet").to_pylist(), records)
    check_rows(map(json.loads, (folder / "run.jsonl").read_text().splitlines()), records)
    with closing(sqlite3.connect(folder / "run.db")) as database:
        database.row_factory = sqlite3.Row
        check_rows(map(dict, database.execute("select * from run")), records)


def queued() -> None:
    records, folder = workloads.steps(STEPS), fresh_folder()
    few = records[:1000]  # All would take TensorBoard minutes.
    jobs = {
        "Batten": lambda: log_with_batten(folder / "run.parquet", records),
        "JSON Lines": lambda: log_json_lines(folder / "run.jsonl", records),
        "SQLite": lambda: log_to_sqlite(folder / "run.db", records),
        "TensorBoard": lambda: log_to_tensorboard(folder / "board", few),
    }
    for job in jobs.values():
        job()
    check_logs(folder, records)
    seconds = race(jobs, rounds=3, prepare=lambda: (fresh_folder(), os.sync()))
    costs = {
        name: taken * 1e6 / len(few if name == "TensorBoard" else records)
        for name, taken in seconds.items()
    }
    ours, text = costs.pop("Batten"), {"JSON Lines": costs.pop("JSON Lines")}
    Result("Log a step with `flush_every=1`", ours, text, least_lead=3, unit="µs").report()
    Result("The same, beside other logs", ours, costs, unit="µs").report()


def slowest_call(call: Callable[[dict], object], records: list[dict]) -> float:
    slowest = 0.0
    for record in records:
        start = time.perf_counter()
        call(record)
        slowest = max(slowest, time.perf_counter() - start)
    return slowest


def latency() -> None:
    """The thread commits, widens and merges all the while. This is the median of five runs."""
    records, folder = workloads.steps(STEPS), fresh_folder()
    for step in range(999, STEPS, 1000):
        records[step][f"late{step}"] = 0.5
    runs = []
    for run in range(5):
        with batten.writer(folder / f"{run}.parquet", flush_every=0.01) as log:
            runs.append(slowest_call(log.append, records))
    check_rows(pq.read_table(folder / "0.parquet").to_pylist(), records)
    with open(folder / "run.jsonl", "w") as file:
        text = slowest_call(lambda row: print(json.dumps(row), file=file, flush=True), records)
    job = "Slowest `append`, with `flush_every=0.01` and a new key every 1,000 steps"
    Result(job, sorted(runs)[2] * 1e3, {"JSON Lines": text * 1e3}).report()


if __name__ == "__main__":
    run_parts(merged, large_records, queued, latency)
    shutil.rmtree(scratch_folder() / "step_log")

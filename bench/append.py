"""Durable appends, beside the bare writes and syncs, and beside what people do by hand."""

import hashlib
import itertools
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import batten
import floors
import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import workloads
from harness import bytes_written, compare, report, run_parts, scratch_folder
from results import Result

FILES = {
    "parquet": pq.read_table,
    "arrow": lambda path: pa.ipc.open_file(path).read_all(),
    "arrows": lambda path: pa.ipc.open_stream(path).read_all(),
}
BARE, ONE_SYNC = "two syncs", "one sync"
Append = Callable[[dict], None]


def fresh_folder() -> Path:
    folder = scratch_folder() / "append"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    os.sync()
    return folder


def mean_seconds(appenders: dict[str, Append], size: int, commits: int) -> dict[str, float]:
    """The mean, not the median, so that every Grow counts. Contenders take turns of ten commits."""
    records = [workloads.epoch(number, size) for number in range(10)]
    totals = dict.fromkeys(appenders, 0.0)
    turns = list(appenders.items())
    for _ in range(commits // len(records)):
        turns.append(turns.pop(0))
        for name, append in turns:
            start = time.perf_counter()
            for record in records:
                append(record)
            totals[name] += time.perf_counter() - start
    return {name: total / commits for name, total in totals.items()}


def bare(file: BinaryIO, size: int, commits: int) -> Append:
    """The least that an atomic, durable commit takes: its data, a sync, four bytes that publish it,
    and a sync. The blocks are allocated and zeroed beforehand, so no sync has metadata to write."""
    descriptor, page = file.fileno(), bytes(4096)
    for _ in range(commits * size // len(page) + 1):
        os.write(descriptor, page)
    os.fsync(descriptor)
    offsets = itertools.count(len(page), size)

    def commit(record: dict) -> None:
        offset = next(offsets)
        os.pwritev(descriptor, list(record["weights"].values()), offset)
        os.fdatasync(descriptor)
        os.pwrite(descriptor, offset.to_bytes(4, "little"), 0)
        os.fdatasync(descriptor)

    return commit


def with_one_sync(file: BinaryIO) -> Append:
    """What a program does that wants its bytes durable, and can bear a torn record."""

    def commit(record: dict) -> None:
        os.writev(file.fileno(), list(record["weights"].values()))
        os.fdatasync(file.fileno())

    return commit


def check_log(table: pa.Table, size: int, commits: int) -> None:
    """`table` is what pyarrow read of a log that mean_seconds() wrote."""
    assert table["epoch"].to_pylist() == [*range(10)] * (commits // 10)
    for number, weights in enumerate(table["weights"][-10:]):
        for name, wanted in workloads.epoch(number, size)["weights"].items():
            assert np.array_equal(weights[name]["data"].values, wanted.ravel())


def time_single_files(size: int, commits: int) -> dict[str, float]:
    folder = fresh_folder()
    with ExitStack() as stack:
        appenders = {
            BARE: bare(stack.enter_context(open(folder / "bare", "wb")), size, commits),
            ONE_SYNC: with_one_sync(stack.enter_context(open(folder / "plain", "wb"))),
        }
        for name in FILES:
            appenders[name] = stack.enter_context(batten.writer(folder / f"run.{name}")).append
        seconds = mean_seconds(appenders, size, commits)
    for name, read in FILES.items():
        check_log(read(folder / f"run.{name}"), size, commits)
    return seconds


def append_to_files(size: int, commits: int, goals: dict[str, float | None]) -> None:
    """Disks vary from one second to the next, so this reports the middle one of seven runs."""
    runs = [time_single_files(size, commits) for _ in range(7)]
    for (floor, goal), name in itertools.product(goals.items(), FILES):
        runs.sort(key=lambda seconds: seconds[name] / seconds[floor])
        ratios = [seconds[name] / seconds[floor] for seconds in runs]
        job = f"Append {size >> 10:,} KiB to `.{name}` ({ratios[0]:.2f} to {ratios[-1]:.2f} floors)"
        report(job, {"Batten": runs[3][name], floor: runs[3][floor]}, floor, most_overhead=goal)


def by_hand(folder: Path) -> Append:
    """A pyarrow file, fsync, a manifest line, fsync. The tensors are stored plain, as by Batten."""
    folder.mkdir()
    commits = iter(range(1 << 30))

    def commit(record: dict) -> None:
        number = next(commits)
        tensors = {k: {"data": w.ravel(), "shape": w.shape} for k, w in record["weights"].items()}
        sink = pa.BufferOutputStream()
        table = pa.Table.from_pylist([record | {"weights": tensors}])
        pq.write_table(
            table,
            sink,
            compression="none",
            use_dictionary=False,
            write_statistics=["epoch", "loss"],
        )
        content, name = sink.getvalue(), f"part-{number:06}.parquet"
        line = {
            "commit": number,
            "file": name,
            "rows": 1,
            "sha256": hashlib.sha256(content).hexdigest(),
        }
        for file_name, data in (
            (name, content),
            ("_MANIFEST.jsonl", f"{json.dumps(line)}\n".encode()),
        ):
            with open(folder / file_name, "ab", buffering=0) as file:
                file.write(data)
                os.fsync(file.fileno())

    return commit


def commit_to_folders(size: int, commits: int) -> None:
    folder = fresh_folder()
    with batten.writer(f"{folder}/run/") as log, open(folder / "bare", "wb") as file:
        appenders = {
            "Batten": log.append,
            "by hand": by_hand(folder / "hand"),
            BARE: bare(file, size, commits),
        }
        seconds = mean_seconds(appenders, size, commits)
    for name in ("run", "hand"):
        check_log(pq.read_table(folder / name), size, commits)
    report(f"Commit {size >> 10:,} KiB to a folder", seconds, BARE, least_lead=1)


def write_long_log(path: str) -> None:
    marks = []
    with batten.writer(path, sync=False) as log:
        for number in range(10_000):
            if number % 2000 == 0:
                marks.append(bytes_written() / 1e6)
            log.append(workloads.epoch(number, 4096))
        marks.append(bytes_written() / 1e6)
    layout = f"`{Path(path).suffix}`" if Path(path).suffix else "a folder"
    Result(
        f"Written by the last 2,000 of 10,000 commits to {layout}",
        marks[-1] - marks[-2],
        floor_name="the first 2,000:",
        floor=marks[1] - marks[0],
        most_overhead=4,
        unit="MB",
    ).report()


def use_long_folder(folder: Path) -> None:
    path = folder / "run"
    os.sync()
    compare(
        "Open a folder of 10,000 commits, read one",
        {
            "Batten": lambda: batten.open(path)[4700]["epoch"],
            "pyarrow": lambda: pyarrow.dataset.dataset(path).take([4700])["epoch"][0].as_py(),
        },
        lambda epoch: epoch == 4700,
        floors.read([path / "_MANIFEST.jsonl", min(path.glob("*.parquet"))]),
        rounds=3,
        least_lead=10,
    )
    with batten.writer(path) as long, batten.writer(f"{folder}/new/") as new:
        seconds = mean_seconds({"Batten": long.append, "a new folder": new.append}, 4096, 500)
    report("Commit 4 KiB to that folder", seconds, "a new folder", most_overhead=1.2)


def small() -> None:
    append_to_files(4096, 1000, {BARE: 1.5, ONE_SYNC: 2.5})


def large() -> None:
    append_to_files(1 << 20, 300, {BARE: None, ONE_SYNC: 1.5})


def folders() -> None:
    commit_to_folders(4096, 500)
    commit_to_folders(1 << 20, 100)


def long_logs() -> None:
    folder = fresh_folder()
    for name in (*(f"run.{name}" for name in FILES), "run/"):
        write_long_log(f"{folder}/{name}")
    use_long_folder(folder)


if __name__ == "__main__":
    run_parts(small, large, folders, long_logs)
    shutil.rmtree(scratch_folder() / "append")

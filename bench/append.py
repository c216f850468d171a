"""Durable appends, beside a bare write and fdatasync, and beside what people do by hand."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import batten
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
from harness import load_workloads, race, report, report_overhead, report_speedup, scratch_folder

workloads = load_workloads()
FILES = ("parquet", "arrow", "arrows")
BARE = "write+fdatasync"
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


def time_single_files(size: int, commits: int) -> dict[str, float]:
    folder = fresh_folder()
    with ExitStack() as stack:
        bare = stack.enter_context(open(folder / "bare", "wb", buffering=0))

        def write_and_sync(record: dict) -> None:
            os.writev(bare.fileno(), list(record["weights"].values()))
            os.fdatasync(bare.fileno())

        appenders = {BARE: write_and_sync}
        for name in FILES:
            appenders[name] = stack.enter_context(batten.writer(folder / f"run.{name}")).append
        seconds = mean_seconds(appenders, size, commits)
    assert all(len(batten.open(folder / f"run.{name}")) == commits for name in FILES)
    return seconds


def single_files(size: int, commits: int, goal: float) -> None:
    """Disks vary from one second to the next, so this reports the middle one of seven runs."""
    runs = [time_single_files(size, commits) for _ in range(7)]
    for name in FILES:
        runs.sort(key=lambda seconds: seconds[name] / seconds[BARE])
        ratios = [seconds[name] / seconds[BARE] for seconds in runs]
        job = f"append {size >> 10} KiB to .{name} (runs from {ratios[0]:.2f} to {ratios[-1]:.2f})"
        report_overhead(job, {"batten": runs[3][name], BARE: runs[3][BARE]}, BARE, goal)


def by_hand(folder: Path) -> Append:
    """A pyarrow file, fsync, a manifest line, fsync."""
    folder.mkdir()
    commits = iter(range(1 << 30))

    def commit(record: dict) -> None:
        number = next(commits)
        tensors = {k: {"data": w.ravel(), "shape": w.shape} for k, w in record["weights"].items()}
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist([record | {"weights": tensors}]), sink)
        content, name = sink.getvalue(), f"part-{number:06}.parquet"
        line = {
            "commit": number,
            "file": name,
            "rows": 1,
            "sha256": hashlib.sha256(content).hexdigest(),
        }
        for file_name, data in (
            (name, content),
            ("MANIFEST.jsonl", f"{json.dumps(line)}\n".encode()),
        ):
            with open(folder / file_name, "ab", buffering=0) as file:
                file.write(data)
                os.fsync(file.fileno())

    return commit


def folder_commits(size: int, commits: int) -> None:
    folder = fresh_folder()
    with batten.writer(f"{folder}/run/") as log:
        seconds = mean_seconds(
            {"batten": log.append, "by hand": by_hand(folder / "hand")}, size, commits
        )
    report_overhead(f"commit {size >> 10} KiB to a folder", seconds, "by hand", 1)


def bytes_written() -> int:
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counters["wchar"])


def long_log(path: str) -> None:
    marks = []
    with batten.writer(path, sync=False) as log:
        for number in range(10_000):
            if number % 2000 == 0:
                marks.append(bytes_written())
            log.append(workloads.epoch(number, 4096))
        marks.append(bytes_written())
    ratio = (marks[-1] - marks[-2]) / (marks[1] - marks[0])
    job = f"bytes of the last and first 2,000 of 10,000 commits, {Path(path).suffix or 'folder'}"
    report(job, {}, ratio, "at most 4 times", ratio <= 4)


def long_folder(folder: Path) -> None:
    path = f"{folder}/run/"

    def with_batten() -> None:
        assert batten.open(path)[4700]["epoch"] == 4700

    def with_pyarrow() -> None:
        assert pyarrow.dataset.dataset(path).take([4700])["epoch"][0].as_py() == 4700

    os.sync()
    seconds = race({"batten": with_batten, "pyarrow.dataset": with_pyarrow}, rounds=3)
    report_speedup("open a folder of 10,000 commits and read one record", seconds, 10)
    with batten.writer(path) as long, batten.writer(f"{folder}/new/") as new:
        seconds = mean_seconds({"batten": long.append, "a new folder": new.append}, 4096, 500)
    report_overhead("commit to a folder of 10,000 commits", seconds, "a new folder", 1.2)


def main() -> None:
    single_files(4096, 1000, goal=2.5)
    single_files(1 << 20, 300, goal=1.5)
    folder_commits(4096, 500)
    folder_commits(1 << 20, 100)
    folder = fresh_folder()
    for name in (*(f"run.{name}" for name in FILES), "run/"):
        long_log(f"{folder}/{name}")
    long_folder(folder)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

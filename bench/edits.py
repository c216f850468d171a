"""Times edits, and what a long history costs, beside Lance and Delta Lake."""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import batten
import deltalake
import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import bytes_written, race, run_parts, scratch_folder
from results import Result

FOLDER = scratch_folder() / "edits"


def written_by(job: Callable[[], object]) -> int:
    before = bytes_written()
    job()
    return bytes_written() - before


def add_a_column() -> None:
    """Each round adds another column to the same data. Neither peer syncs."""
    clips = workloads.clips()
    scores, table = np.random.default_rng(0).random(len(clips)), workloads.as_lists(clips)
    names = (f"score{number}" for number in range(1000))
    for name in ("fast", "synced"):
        batten.write(FOLDER / f"{name}.parquet", {"audio": clips})
    lance.write_dataset(table, FOLDER / "lance")
    deltalake.write_deltalake(FOLDER / "delta", table)
    os.sync()

    def with_batten(name: str) -> None:
        with batten.writer(FOLDER / f"{name}.parquet", sync=name == "synced") as writer:
            writer.add_columns({next(names): scores})

    def with_lance() -> None:
        lance.dataset(FOLDER / "lance").add_columns(pa.table({next(names): scores}))

    def with_delta() -> None:
        rows = deltalake.DeltaTable(FOLDER / "delta").to_pyarrow_dataset().to_table()
        rows = rows.append_column(next(names), pa.array(scores))
        deltalake.write_deltalake(FOLDER / "delta", rows, mode="overwrite", schema_mode="overwrite")

    size = (FOLDER / "fast.parquet").stat().st_size
    written = written_by(lambda: with_batten("synced"))
    delta = race({"deltalake": with_delta}, 1)["deltalake"]
    os.sync()
    jobs = {"Lance": with_lance} | {
        name: lambda n=name: with_batten(n) for name in ("fast", "synced")
    }
    seconds = race(jobs, 9)
    results = (
        pq.read_table(FOLDER / "fast.parquet"),
        pq.read_table(FOLDER / "synced.parquet"),
        lance.dataset(FOLDER / "lance").to_table(),
        deltalake.DeltaTable(FOLDER / "delta").to_pyarrow_dataset().to_table(),
    )
    if not all(np.array_equal(result.columns[-1], scores) for result in results):
        sys.exit("an added column has wrong values")
    peers = {"Lance": seconds["Lance"] * 1e3, "deltalake": delta * 1e3}
    job = "Open `clips()`, add a float column, close"
    Result(f"{job}, with `sync=False`", seconds["fast"] * 1e3, peers, least_lead=1).report()
    Result("The same with Batten's syncs", seconds["synced"] * 1e3, peers).report()
    Result(
        "Written by that", written / 1e6, {}, "the file", size / 1e6, most_overhead=0.01, unit="MB"
    ).report()


def keep_three_checkpoints() -> None:
    with batten.writer(f"{FOLDER}/saves/") as saves:
        for number in range(6):
            saves.append(workloads.epoch(number, 16 << 20))
        written = written_by(lambda: saves.keep_last(3))
    if list(batten.open(FOLDER / "saves")["epoch"]) != [3, 4, 5]:
        sys.exit("keep_last kept the wrong rows")
    job = "Written by `keep_last(3)` on a folder of 16 MiB checkpoints"
    Result(job, written / 1e3, {}, "one", (16 << 20) / 1e3, most_overhead=0.001, unit="kB").report()


def follow_cost(writer: batten.Writer, path: str) -> float:
    """The median seconds that a follower takes for a row that was just committed."""
    follower, times = batten.open(path).follow(len(writer), timeout=0), []
    for step in range(len(writer), len(writer) + 200):
        writer.append({"step": step, "loss": 0.5})
        start = time.perf_counter()
        if next(follower) != (step, {"step": step, "loss": 0.5}):
            sys.exit("the follower gave a wrong row")
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def long_histories() -> None:
    for layout in ("run.parquet", "run.arrows", "run/"):
        costs, paths = {}, {}
        for commits in (1_000, 100_000):
            path = paths[commits] = f"{FOLDER}/{commits}-{layout}"
            with batten.writer(path, sync=False) as writer:
                for step in range(commits):
                    writer.append({"step": step, "loss": 0.5})
                costs[commits] = follow_cost(writer, path) * 1e6
        job = f"Follow one new row of `{layout}` after 100,000 commits"
        Result(job, costs[100_000], {}, "after 1,000:", costs[1_000], unit="µs").report()
    for path in paths.values():
        batten.compact(path, sync=False)
    os.sync()
    jobs = {str(commits): lambda p=path: batten.open(p)[500] for commits, path in paths.items()}
    if any(job()["step"] != 500 for job in jobs.values()):
        sys.exit("a compacted folder gave a wrong row")
    seconds = race(jobs, 101)
    job = "Compact that folder; then open it and read one row"
    after_few, after_many = seconds["1000"] * 1e6, seconds["100000"] * 1e6
    Result(job, after_many, {}, "after 1,000:", after_few, most_overhead=2, unit="µs").report()


def filter_many_parts() -> None:
    """Parts that cannot match are removed first, so a read that opened one would fail."""
    folder = FOLDER / "parts"
    with batten.writer(f"{folder}/", sync=False) as writer:
        for part in range(3_000):
            writer.extend({"key": np.arange(100 * part, 100 * (part + 1))})
    dataset, parts = batten.open(folder), sorted(Path(folder).glob("part-*"))
    jobs = {
        "Batten": lambda: batten.open(folder).read(filters="key == 150050"),
        "pyarrow": lambda: pq.read_table(folder, filters=[("key", "==", 150_050)]),
    }
    if any(len(job()) != 1 for job in jobs.values()):
        sys.exit("a filter gave wrong rows")
    seconds = race(jobs, 3)
    for part in parts[:1500] + parts[1501:]:
        part.unlink()
    if list(dataset.read(filters="key == 150050")) != [{"key": 150_050}]:
        sys.exit("a filter needs more than the one part that matches")
    job = "Open a folder of 3,000 parts, and find a key by opening one"
    Result(job, seconds["Batten"] * 1e3, {"pyarrow": seconds["pyarrow"] * 1e3}).report()


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    run_parts(add_a_column, keep_three_checkpoints, long_histories, filter_many_parts)
    shutil.rmtree(FOLDER)

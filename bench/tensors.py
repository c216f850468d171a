"""Fetching tensors from files, beside NumPy, h5py, Lance, Vortex and pyarrow.

python bench/tensors.py [audio] [clips] [cold] [calls]
"""

import os
import shutil
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import load_workloads, race, report_overhead, report_speedup, scratch_folder

workloads = load_workloads()
FOLDER = scratch_folder() / "tensors"
Job = Callable[[], object]


def made(name: str, write: Callable[[Path], object]) -> Path:
    """A peer's file, which is kept between runs."""
    path, done = FOLDER / name, FOLDER / f"{name}.done"
    if not done.exists():
        shutil.rmtree(path, ignore_errors=True)
        write(path)
        done.touch()
    return path


def checked(jobs: dict[str, Job], expected: object) -> dict[str, Job]:
    for name, job in jobs.items():
        if job() != expected:
            sys.exit(f"{name} gave {job()}, not {expected}")
    return jobs


def audio() -> None:
    arrays = workloads.audio()
    expected = arrays[0][0][:1000].sum()
    npy = made("audio.npy", lambda path: np.save(path, arrays[0]))
    for name in ("audio.parquet", "audio.arrow"):
        path = FOLDER / name
        batten.write(path, {"audio": arrays})
        jobs: dict[str, Job] = {
            "batten": lambda path=path: batten.open(path)["audio"][0][0][:1000].sum(),
            "np.load": lambda: np.load(npy, mmap_mode="r")[0][:1000].sum(),
        }
        seconds = race(checked(jobs, expected), rounds=51)
        report_overhead(f"open {name}, sum 1,000 samples", seconds, "np.load", 2)

    theirs = made("pyarrow.parquet", lambda path: pq.write_table(workloads.as_lists(arrays), path))

    def first_samples(table: Any) -> object:
        return table["audio"][0][0].values[:1000].to_numpy().sum()

    peers: dict[str, Job] = {
        "pyarrow": lambda: first_samples(pq.read_table(theirs)),
        "pyarrow, one row": lambda: first_samples(next(pq.ParquetFile(theirs).iter_batches(1))),
    }
    ours: dict[str, Job] = {
        "[0][0][:1000]": lambda: batten.open(theirs)["audio"][0][0][:1000].sum(),
        "[0, 0, :1000]": lambda: batten.open(theirs)["audio"][0, 0, :1000].sum(),
    }
    seconds = race(checked(ours | peers, expected), rounds=5)
    for index in ours:
        row = {"batten": seconds[index]} | {name: seconds[name] for name in peers}
        report_speedup(f"the same from pyarrow's file, as {index}", row, 2)


def clip_readers(arrays: list[np.ndarray], rows: list[int]) -> dict[str, Callable[[], Job]]:
    """For each library, what opens its file and returns the job of summing the clips in `rows`.

    Peers store each clip flat and uncompressed where that is their faster choice, and fetch all
    rows in one call where they can.
    """
    import h5py
    import lance
    import vortex

    def flat() -> pa.Table:
        return pa.table({"audio": pa.array([a.ravel() for a in arrays], pa.list_(pa.float32()))})

    def write_hdf5(path: Path) -> None:
        with h5py.File(path, "w") as file:
            for row, array in enumerate(arrays):
                file[str(row)] = array

    def total(lists: Any) -> object:
        return sum(each.values.to_numpy().sum() for each in lists)

    ours = FOLDER / "clips.parquet"
    batten.write(ours, {"audio": arrays})
    plain = {"row_group_size": 1, "compression": "none", "use_dictionary": False}
    groups = made("groups.parquet", lambda path: pq.write_table(flat(), path, **plain))
    hdf5 = made("clips.h5", write_hdf5)
    lance_path = made("clips.lance", lambda path: lance.write_dataset(flat(), path))
    vortex_path = made("clips.vortex", lambda path: vortex.io.write(flat(), str(path)))

    def open_batten() -> Job:
        ds = batten.open(ours)
        return lambda: sum(ds[row]["audio"].sum() for row in rows)

    def open_h5py() -> Job:
        file = h5py.File(hdf5)
        return lambda: sum(file[str(row)][()].sum() for row in rows)

    def open_pyarrow() -> Job:
        file = pq.ParquetFile(groups, memory_map=True)
        return lambda: total(file.read_row_groups(rows)["audio"])

    def open_lance() -> Job:
        ds = lance.dataset(lance_path)
        return lambda: total(ds.take(rows)["audio"])

    def open_vortex() -> Job:
        file, ascending = vortex.open(str(vortex_path)), sorted(rows)
        indices = vortex.array(pa.array(ascending, pa.uint64()))
        places = [ascending.index(row) for row in rows]

        def job() -> object:
            lists = file.scan(indices=indices).read_all().to_arrow_table()["audio"]
            return total(lists[place] for place in places)

        return job

    return {
        "batten": open_batten,
        "h5py": open_h5py,
        "pyarrow": open_pyarrow,
        "Lance": open_lance,
        "Vortex": open_vortex,
    }


def chosen_clips() -> tuple[list[np.ndarray], list[int]]:
    arrays = workloads.clips()
    return arrays, np.random.default_rng(0).choice(len(arrays), 200, replace=False).tolist()


def clips() -> None:
    arrays, rows = chosen_clips()
    jobs = {name: opened() for name, opened in clip_readers(arrays, rows).items()}
    jobs["RAM"] = lambda: sum(arrays[row].sum() for row in rows)
    seconds = race(checked(jobs, jobs["RAM"]()), rounds=12)
    in_ram = {"batten": seconds["batten"], "RAM": seconds.pop("RAM")}
    report_overhead("sum 200 random clips", in_ram, "RAM", 2)
    report_speedup("sum 200 random clips", seconds, 4)


def evict() -> None:
    """Drops the files from the page cache, which works only while nothing maps them."""
    for path in FOLDER.rglob("*"):
        if path.is_file():
            descriptor = os.open(path, os.O_RDONLY)
            os.fdatasync(descriptor)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)


def cold() -> None:
    arrays, rows = chosen_clips()
    readers, expected = clip_readers(arrays, rows), sum(arrays[row].sum() for row in rows)
    times: dict[str, list[float]] = {name: [] for name in readers}
    for _ in range(5):
        for name, opened in readers.items():
            evict()
            start = time.perf_counter()
            found = opened()()
            times[name].append(time.perf_counter() - start)
            checked({name: lambda found=found: found}, expected)
    figures = [f"{name} {statistics.median(taken) * 1e3:.3g} ms" for name, taken in times.items()]
    print(
        f"| open, and sum 200 random clips, with a cold page cache | {', '.join(figures)} | | | |"
    )


def calls() -> None:
    """What one call costs, on a file of 100 small records."""
    for name in ("epochs.parquet", "epochs.arrow"):
        path = FOLDER / name
        batten.write(path, [workloads.epoch(number, 4096) for number in range(100)])
        ds = batten.open(path)
        scope = {"batten": batten, "path": str(path), "ds": ds, "col": ds["weights"]["fc1"]}
        costs = [
            f"`{call}` {min(timeit.repeat(call, globals=scope, number=500)) * 2e3:.3g} µs"
            for call in ("batten.open(path)", "ds[47]", "col[47]", "col[47, 0, :8]")
        ]
        print(f"| one call on {name} | {', '.join(costs)} | | | |", flush=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for part in (audio, clips, cold, calls):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()

"""Fetches tensors from files, beside NumPy, h5py, Lance, Vortex and pyarrow."""

import os
import shutil
import timeit
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import batten
import h5py
import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import vortex
import workloads
from harness import Floor, Job, compare, run_parts, scratch_folder
from results import Result

FOLDER = scratch_folder() / "tensors"


def equals(wanted: Any) -> Callable[[Any], bool]:
    return lambda got: got == wanted


def write_hdf5(path: Path, arrays: list[np.ndarray]) -> Path:
    with h5py.File(path, "w") as file:
        for row, array in enumerate(arrays):
            file[str(row)] = array
    return path


def audio() -> None:
    arrays = workloads.audio()
    is_right = equals(arrays[0][0][:1000].sum())
    hdf5 = write_hdf5(FOLDER / "audio.h5", arrays)
    np.save(FOLDER / "audio.npy", arrays[0])
    floor = Floor("`.npy`", lambda: np.load(FOLDER / "audio.npy", mmap_mode="r")[0][:1000].sum())

    def with_batten(path: Path) -> Job:
        return lambda: batten.open(path)["audio"][0][0][:1000].sum()

    for suffix in (".parquet", ".arrow"):
        path = FOLDER / f"audio{suffix}"
        batten.write(path, {"audio": arrays})
        jobs = {"Batten": with_batten(path), "h5py": lambda: h5py.File(hdf5)["0"][0, :1000].sum()}
        job = f"Open `audio()` in `{suffix}`, sum 1,000 samples"
        compare(job, jobs, is_right, floor, rounds=51, most_overhead=2)

    theirs = FOLDER / "pyarrow.parquet"
    pq.write_table(workloads.as_lists(arrays), theirs)

    def first_samples(table: Any) -> object:
        return table["audio"][0][0].values[:1000].to_numpy().sum()

    jobs = {
        "Batten": with_batten(theirs),
        "pyarrow": lambda: first_samples(pq.read_table(theirs)),
        "pyarrow, one row": lambda: first_samples(next(pq.ParquetFile(theirs).iter_batches(1))),
    }
    compare("The same from pyarrow's file", jobs, is_right, floor, least_lead=2)


@cache
def chosen_clips() -> tuple[list[np.ndarray], list[int]]:
    arrays = workloads.clips()
    return arrays, np.random.default_rng(0).choice(len(arrays), 200, replace=False).tolist()


@cache
def clip_readers() -> dict[str, Callable[[], Job]]:
    """For each library, what opens its file and returns the job of summing the chosen clips.

    Peers store each clip flat and uncompressed where that is their faster choice, and fetch all
    rows in one call where they can.
    """
    arrays, rows = chosen_clips()
    flat = pa.table({"audio": pa.array([a.ravel() for a in arrays], pa.list_(pa.float32()))})
    ours, groups = FOLDER / "clips.parquet", FOLDER / "groups.parquet"
    batten.write(ours, {"audio": arrays})
    pq.write_table(flat, groups, row_group_size=1, compression="none", use_dictionary=False)
    hdf5 = write_hdf5(FOLDER / "clips.h5", arrays)
    lance.write_dataset(flat, FOLDER / "clips.lance")
    vortex.io.write(flat, str(FOLDER / "clips.vortex"))

    def total(lists: Any) -> object:
        return sum(each.values.to_numpy().sum() for each in lists)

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
        ds = lance.dataset(FOLDER / "clips.lance")
        return lambda: total(ds.take(rows)["audio"])

    def open_vortex() -> Job:
        file, ascending = vortex.open(str(FOLDER / "clips.vortex")), sorted(rows)
        indices = vortex.array(pa.array(ascending, pa.uint64()))
        places = [ascending.index(row) for row in rows]

        def job() -> object:
            lists = file.scan(indices=indices).read_all().to_arrow_table()["audio"]
            return total(lists[place] for place in places)

        return job

    return {
        "Batten": open_batten,
        "h5py": open_h5py,
        "pyarrow": open_pyarrow,
        "Lance": open_lance,
        "Vortex": open_vortex,
    }


def sum_in_ram() -> Any:
    arrays, rows = chosen_clips()
    return sum(arrays[row].sum() for row in rows)


def clips() -> None:
    compare(
        "Sum 200 random `clips()` from an open file",
        {name: opened() for name, opened in clip_readers().items()},
        equals(sum_in_ram()),
        Floor("RAM", sum_in_ram),
        rounds=18,
        least_lead=4,
        most_overhead=2,
    )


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
    (FOLDER / "clips.raw").write_bytes(b"".join(arrays))
    starts = np.cumsum([0, *(array.nbytes for array in arrays)]).tolist()

    def read_raw() -> None:
        with open(FOLDER / "clips.raw", "rb") as file:
            for row in rows:
                size = arrays[row].nbytes
                os.posix_fadvise(file.fileno(), starts[row], size, os.POSIX_FADV_WILLNEED)
            for row in rows:
                os.pread(file.fileno(), arrays[row].nbytes, starts[row])

    compare(
        "Open, and the same, with a cold page cache",
        {name: lambda opened=opened: opened()() for name, opened in clip_readers().items()},
        equals(sum_in_ram()),
        Floor("read", read_raw),
        prepare=evict,
    )


def calls() -> None:
    path = FOLDER / "epochs.parquet"
    records = [workloads.epoch(number, 4096) for number in range(100)]
    batten.write(path, records)
    ds = batten.open(path)
    scope = {"batten": batten, "path": str(path), "ds": ds, "column": ds["weights"]["fc1"]}
    assert np.array_equal(scope["column"][47], records[47]["weights"]["fc1"])
    for call in ("batten.open(path)", "ds[47]", "column[47]"):
        seconds = min(timeit.repeat(call, globals=scope, number=1000)) / 1000
        Result(f"`{call}`, on 100 small records in Parquet", seconds * 1e6, unit="µs").report()


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    run_parts(audio, clips, cold, calls)
    shutil.rmtree(FOLDER)

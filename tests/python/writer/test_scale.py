"""Sizes beyond 32 bits, and very many commits. `pytest -m slow -s` shows the figures.

Each round trip runs in a process of its own, at a tenth of its size and then at its whole size.
Peak memory counts the caller's own arrays, and pages of the file that are mapped.
"""

import contextlib
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.layouts import FILES, read_with_pyarrow

pytestmark = pytest.mark.slow

ROW = 2**20


def batches_by_pyarrow(path):
    if path.suffix == ".parquet":
        return pq.ParquetFile(path, pre_buffer=False, buffer_size=ROW).iter_batches(batch_size=16)
    reader = pa.ipc.open_file(pa.memory_map(str(path)))
    return map(reader.get_batch, range(reader.num_record_batches))


def assert_tensor_rows(grid):
    first = np.arange(ROW // 8, dtype=np.float64)
    for number, row in enumerate(grid):
        assert np.array_equal(row, first + number * len(first))


class Tensor:
    """One float64 tensor of `size` MiB."""

    @staticmethod
    def round_trip(path, size):
        with batten.writer(path, sync=False) as log:
            log.append({"w": np.arange(size * ROW // 8, dtype=np.float64).reshape(size, -1)})
        dataset = batten.open(path)
        assert dataset["w"][0, -1, -1] == size * ROW // 8 - 1
        grid = dataset[0]["w"]
        assert grid.shape == (size, ROW // 8)
        assert_tensor_rows(grid)

    @staticmethod
    def judge(path, size):
        (batch,) = batches_by_pyarrow(path)
        assert batch["w"].field("shape").to_pylist() == [[size, ROW // 8]]
        assert_tensor_rows(batch["w"].field("data").values.to_numpy().reshape(size, -1))


PATTERN = (np.arange(ROW + 251) % 251).astype(np.uint8)


def list_row(number):
    return PATTERN[number % 251 :][:ROW]


class Lists:
    """A column of `size` lists of 2^20 bytes, in one commit."""

    @staticmethod
    def round_trip(path, size):
        compression = "lz4" if path.suffix == ".parquet" else "none"  # Parquet widens bytes to 4.
        with batten.writer(path, compression=compression, sync=False) as log:
            log.extend({"v": list_row(number)} for number in range(size))
        column = batten.open(path)["v"].to_ragged()
        assert np.array_equal(column.offsets, np.arange(size + 1) * ROW)
        for number, row in enumerate(column.content.reshape(size, ROW)):
            assert np.array_equal(row, list_row(number))

    @staticmethod
    def judge(path, size):
        rows = (row for batch in batches_by_pyarrow(path) for row in batch["v"])
        for number, row in zip(range(size), rows, strict=True):
            assert np.array_equal(row.values.to_numpy(), list_row(number))


class Commits:
    """`size` commits of one row."""

    @staticmethod
    def round_trip(path, size):
        warnings.filterwarnings("ignore", ".*row groups")
        with batten.writer(path, sync=False) as log:
            for step in range(size):
                log.append({"step": step, "loss": step / 4})
        dataset = batten.open(path)
        assert dataset.num_batches == size
        assert np.array_equal(dataset["loss"].to_numpy(), np.arange(size) / 4)
        assert dataset[size // 2] == {"step": size // 2, "loss": size // 2 / 4}

    @staticmethod
    def judge(path, size):
        wanted = pa.table({"step": np.arange(size), "loss": np.arange(size) / 4})
        assert read_with_pyarrow(path).to_pydict() == wanted.to_pydict()


def peak_mib():
    """Unlike ru_maxrss, this owes nothing to the parent process."""
    status = Path("/proc/self/status")
    if not status.exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10


def measure(job, path, size):
    """Seconds, seconds of CPU, and the growth of peak memory, before pyarrow has its turn."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak that imports reached.
    start = time.perf_counter(), time.process_time(), peak_mib()
    job.round_trip(path, size)
    cost = np.subtract((time.perf_counter(), time.process_time(), peak_mib()), start)
    job.judge(path, size)
    return cost


def cost_of(job, path, size):
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, cpu, mib = pool.submit(measure, job, path, size).result()
        print(
            f"\n{job.__name__} of {size} in {path.suffix}: {seconds:.2f} s, {cpu:.2f} s of CPU, "
            f"{mib:.0f} MiB of memory, {path.stat().st_size / 2**20:.0f} MiB on disk"
        )
        return cpu, mib
    finally:
        path.unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("job", "size", "most_mib", "layout"),
    [
        *((Tensor, 3072, 2.5 * 3072, layout) for layout in FILES[:2]),
        *((Lists, 2060, 2.5 * 2060, layout) for layout in FILES[:2]),
        *((Commits, 100_000, 500, layout) for layout in FILES),
    ],
)
def test_costs_grow_in_proportion(tmp_path, job, size, most_mib, layout):
    small_cpu, small_mib = cost_of(job, tmp_path / layout, size // 10)
    cpu, mib = cost_of(job, tmp_path / layout, size)
    assert mib < min(most_mib, 15 * small_mib + 100)
    assert cpu < 40 * small_cpu + 1, "a quadratic cost would be 100 times as large"

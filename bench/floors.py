"""Physical floors: what moving a job's bytes costs, with no format in the way."""

import mmap
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import Floor, fresh, scratch_folder

CORES = len(os.sched_getaffinity(0))
POOL = ThreadPoolExecutor(CORES)
WORTH_THREADS = 4 << 20


def copy(size: int) -> Floor:
    """Copies into memory that is already resident, on every core."""
    parts = CORES if size > WORTH_THREADS else 1
    sources, targets = ([*np.ones((parts, size // parts), np.uint8)] for _ in range(2))
    each = POOL.map if parts > 1 else map
    return Floor("copy", lambda: list(each(np.copyto, targets, sources)))


def write(size: int) -> Floor:
    """Writes a new file from memory that stays in the processor's cache, and does not sync it."""
    block = memoryview(os.urandom(1 << 20))

    def run() -> None:
        with open(fresh(scratch_folder() / "floor"), "wb", buffering=0) as file:
            for start in range(0, size, len(block)):
                file.write(block[: size - start])

    return Floor("write", run)


def read(paths: Iterable[Path]) -> Floor:
    names = list(map(str, paths))

    def run() -> None:
        for name in names:
            descriptor = os.open(name, os.O_RDONLY)
            os.read(descriptor, os.fstat(descriptor).st_size)
            os.close(descriptor)

    return Floor("read", run)


def map_file(path: Path) -> Floor:
    def run() -> None:
        with open(path, "rb") as file:
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ).close()

    return Floor("mmap", run)

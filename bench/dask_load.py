"""Loads 200 files of events() on a two-worker cluster: Batten's pieces against pyarrow's fragments.

pyarrow writes the files, with its defaults. Each job lists the folder, sends one task for each unit
of work, and waits until every table is in a worker's memory.
"""

import gc
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import batten
import harness
import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.parquet as pq
from dask.distributed import Client, Future, LocalCluster, wait

FILES = 200
ROUNDS = 9


def write_files(events: pa.Table, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    rows = len(events) // FILES
    for number in range(FILES):
        path = folder / f"part-{number:03}.parquet"
        if not path.exists():
            pq.write_table(events.slice(number * rows, rows), path)


def read_fragment(fragment: pads.Fragment) -> pa.Table:
    return fragment.to_table()


def load(client: Client, read: Callable[[Any], Any], units: list[Any]) -> list[Future]:
    tables = client.map(read, units, pure=False)
    wait(tables)
    return tables


def race(client: Client, jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """As harness.race(), but no job pays for the cluster's forgetting the one before it."""
    names = list(jobs)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(ROUNDS):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            while client.cluster.scheduler.tasks:
                time.sleep(0.01)
            client.run(gc.collect)
            gc.collect()
            start = time.perf_counter()
            result = jobs[name]()
            times[name].append(time.perf_counter() - start)
            del result
    return {name: statistics.median(taken) for name, taken in times.items()}


def main() -> None:
    events = harness.load_workloads().events()
    folder = harness.scratch_folder() / "dask-events"
    write_files(events, folder)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        jobs = {
            "batten": lambda: load(client, batten.Piece.read, batten.open(folder).pieces()),
            "pyarrow": lambda: load(client, read_fragment, [*pads.dataset(folder).get_fragments()]),
        }
        for name, job in jobs.items():
            loaded = pa.concat_tables(map(pa.table, client.gather(job())))
            assert loaded.cast(events.schema).equals(events), name
        seconds = race(client, {**jobs, "idle": lambda: load(client, abs, [*range(FILES)])})
    idle = seconds.pop("idle")
    harness.report_speedup(f"load {FILES} files of events() on 2 workers", seconds, 1.5)
    print(
        f"| {FILES} tasks that do nothing, which no reader can save | {idle * 1e3:.4g} ms | | | |"
    )


if __name__ == "__main__":
    main()

"""Loads 200 files of events() on a two-worker cluster: Batten's pieces against pyarrow's fragments.

pyarrow writes the files, with its defaults. Each job lists the folder, sends one task for each unit
of work, and waits until every table is in a worker's memory.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import batten
import harness
import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.parquet as pq
from dask.distributed import Client, LocalCluster, wait

FILES = 200


def write_files(events: pa.Table, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    rows = len(events) // FILES
    for number in range(FILES):
        path = folder / f"part-{number:03}.parquet"
        if not path.exists():
            pq.write_table(events.slice(number * rows, rows), path)


def drain(client: Client) -> None:
    """Lets the cluster forget one job, so that the next does not pay for that."""
    while client.cluster.scheduler.tasks:
        time.sleep(0.01)
    client.run(lambda: None)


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

        def load(read: Callable[[Any], Any], units: list[Any]) -> list[Any]:
            tables = client.map(read, units, pure=False)
            wait(tables)
            return tables

        jobs = {
            "batten": lambda: load(batten.Piece.read, batten.open(folder).pieces()),
            "pyarrow": lambda: load(read_fragment, list(pads.dataset(folder).get_fragments())),
        }
        for name, job in jobs.items():
            loaded = pa.concat_tables(map(pa.table, client.gather(job())))
            assert loaded.cast(events.schema).equals(events), name
        seconds = harness.race(jobs, rounds=9, between=lambda: drain(client))
        # What Dask itself takes for so many tasks, which no reader can save.
        floor = harness.race({"": lambda: load(abs, list(range(FILES)))}, between=lambda: drain(client))
    harness.report_speedup(f"load {FILES} files of events() on 2 workers", seconds, 1.5)
    print(f"\n{FILES} tasks that do nothing take {floor[''] * 1e3:.0f} ms.")


def read_fragment(fragment: pads.Fragment) -> pa.Table:
    return fragment.to_table()


if __name__ == "__main__":
    main()

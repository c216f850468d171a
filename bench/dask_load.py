"""Loads 200 files of events() on a two-worker cluster: Batten's pieces against pyarrow's fragments.

pyarrow writes the files, with its defaults. Each job lists the folder, sends one task for each unit
of work, and waits until every table is in a worker's memory.
"""

import gc
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import batten
import harness
import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.parquet as pq
import workloads
from dask.distributed import Client, Future, LocalCluster, wait

FILES = 200


def write_files(events: pa.Table, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    rows = len(events) // FILES
    for number in range(FILES):
        pq.write_table(events.slice(number * rows, rows), folder / f"part-{number:03}.parquet")


def read_fragment(fragment: pads.Fragment) -> pa.Table:
    return fragment.to_table()


def load(client: Client, read: Callable[[Any], Any], units: list[Any]) -> list[Future]:
    tables = client.map(read, units, pure=False)
    wait(tables)
    return tables


def settle(client: Client) -> None:
    """So that no job pays for the cluster's forgetting the one before it."""
    while client.cluster.scheduler.tasks:
        time.sleep(0.01)
    client.run(gc.collect)
    gc.collect()


def main() -> None:
    events = workloads.events()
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
        harness.compare(
            f"Load `events()` from {FILES} files on two Dask workers",
            {
                "Batten": lambda: load(client, batten.Piece.read, batten.open(folder).pieces()),
                "pyarrow": lambda: load(
                    client, read_fragment, [*pads.dataset(folder).get_fragments()]
                ),
            },
            lambda tables: harness.holds(events)(
                pa.concat_tables(map(pa.table, client.gather(tables)))
            ),
            harness.Floor("empty tasks", lambda: load(client, abs, [*range(FILES)])),
            rounds=15,
            prepare=lambda: settle(client),
            least_lead=1.5,
        )
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

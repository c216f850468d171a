"""Workers of a dask.distributed cluster commit to one folder, and then read it back in parallel.

python examples/dask_cluster.py [FOLDER]
"""

import sys
import tempfile
from pathlib import Path

import batten
import numpy as np
from dask.distributed import Client, LocalCluster

RUNS, EVENTS = 8, 10_000


def simulate(run: int, folder: Path) -> None:
    """One atomic commit. Its key makes it count once, however often Dask runs the task."""
    rng = np.random.default_rng(run)
    counts = rng.poisson(8, EVENTS)
    pt = batten.Ragged.from_counts(counts, rng.exponential(20, counts.sum()).astype(np.float32))
    with batten.writer(folder) as out:
        out.extend({"run": np.full(EVENTS, run), "particles": counts, "pt": pt}, key=f"run-{run}")


def count_hard_particles(piece: batten.Piece) -> int:
    return int((piece.read()["pt"].to_ragged().content > 100).sum())


def analyse(client: Client, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    client.gather(client.map(simulate, range(RUNS), folder=folder, pure=False))

    events = batten.open(folder)
    print(f"{len(events)} events in {len(events.files)} files")

    pieces = events.pieces(columns=["pt"], target_bytes=500_000)
    hard = sum(client.gather(client.map(count_hard_particles, pieces)))
    print(f"{hard} particles above 100, from {len(pieces)} pieces")

    # Only these two columns are read.
    means = events.to_dask().groupby("run")["particles"].mean()
    print(client.compute(means).result().sort_index())


def main() -> None:
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # The scheduler serves its health page even without a dashboard.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as scratch,
    ):
        analyse(client, Path(sys.argv[1] if len(sys.argv) > 1 else scratch).absolute())


if __name__ == "__main__":
    main()

"""Computes a dimuon mass spectrum from generated events, alone and on a Dask cluster.

python examples/dimuon.py [EVENTS]

It needs Awkward, vector and dask.distributed.
"""

import sys
import tempfile
import time
from pathlib import Path

import awkward as ak
import batten
import numpy as np
import vector
from dask.distributed import Client, LocalCluster

# This gives every record that is named "Momentum4D" its arithmetic.
vector.register_awkward()

MUON_MASS = 0.10566  # All masses and momenta are in GeV.
RESONANCES = {"J/psi": 3.097, "Upsilon": 9.460, "Z": 91.188}
EDGES = np.geomspace(1, 200, 41)
EVENTS_PER_COMMIT = 100_000


def muons_of(momenta: vector.MomentumNumpy4D, charge: np.ndarray) -> ak.Array:
    fields = {name: np.float32(getattr(momenta, name)) for name in ("pt", "eta", "phi")}
    fields |= {"mass": np.full(len(charge), MUON_MASS, np.float32), "charge": np.int8(charge)}
    return ak.zip(fields, with_name="Momentum4D")


def generate(run: int, count: int) -> ak.Array:
    """In each event one particle decays to two muons, which the detector may or may not see."""
    rng = np.random.default_rng(run)
    peaks = rng.choice(list(RESONANCES.values()), count) * rng.normal(1, 0.015, count)
    mass = np.where(rng.random(count) < 0.4, peaks, 1 + rng.exponential(15, count))

    def directions() -> dict[str, np.ndarray]:
        eta = np.arctanh(rng.uniform(-0.999, 0.999, count))
        return {"eta": eta, "phi": rng.uniform(-np.pi, np.pi, count)}

    parent = vector.array({"pt": rng.exponential(10, count), "mass": mass, **directions()})
    axis = vector.array({"pt": np.ones(count), **directions()}).unit()
    momentum = axis * np.sqrt(mass**2 / 4 - MUON_MASS**2)
    pair = [
        muons_of((momentum * sign).to_4D(mass=MUON_MASS).boost(parent), np.full(count, sign))
        for sign in (1, -1)
    ]
    muons = ak.from_regular(ak.concatenate([muon[:, None] for muon in pair], axis=1))
    seen = muons[(muons.pt > 1) & (abs(muons.eta) < 2.4)]
    return ak.Array({"run": np.full(count, run), "met": rng.exponential(20, count), "muons": seen})


def write_events(path: Path, count: int) -> None:
    with batten.writer(path) as out:
        for run, start in enumerate(range(0, count, EVENTS_PER_COMMIT)):
            out.extend(generate(run, min(EVENTS_PER_COMMIT, count - start)))


def dimuon_masses(events: ak.Array) -> ak.Array:
    """The masses of the pairs with opposite charges. `events` may be a dask-awkward array too."""
    mu = events.muons[ak.num(events.muons) == 2]
    mu = mu[mu[:, 0].charge != mu[:, 1].charge]
    return (mu[:, 0] + mu[:, 1]).mass


def spectrum(rows: batten.Table) -> np.ndarray:
    return np.histogram(ak.to_numpy(dimuon_masses(rows.to_awkward())), EDGES)[0]


def spectrum_of_piece(piece: batten.Piece) -> np.ndarray:
    vector.register_awkward()  # A worker gets this function, but does not run the lines above.
    return spectrum(piece.read())


def spectrum_alone(events: batten.Dataset) -> np.ndarray:
    """One batch at a time, so that the events need not fit in memory."""
    return sum(map(spectrum, events.scan(["muons"])))


def spectrum_on_cluster(events: batten.Dataset, client: Client) -> np.ndarray:
    pieces = events.pieces(["muons"], target_bytes=4 << 20)
    return sum(client.gather(client.map(spectrum_of_piece, pieces)))


def show(counts: np.ndarray) -> None:
    for low, high, count in zip(EDGES, EDGES[1:], counts, strict=False):
        names = [name for name, mass in RESONANCES.items() if low <= mass < high]
        print(f"{low:6.1f} GeV {count:9,} {'#' * round(50 * count / counts.max())}", *names)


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
        path = Path(scratch, "events.parquet")
        write_events(path, int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
        events = batten.open(path)
        start = time.perf_counter()
        alone = spectrum_alone(events)
        middle = time.perf_counter()
        shared = spectrum_on_cluster(events, client)
        end = time.perf_counter()
    show(alone)
    print(f"{len(events):,} events: {middle - start:.1f} s alone, {end - middle:.1f} s shared")
    if not np.array_equal(alone, shared):
        sys.exit("The two spectra differ.")
    print("The two spectra agree.")


if __name__ == "__main__":
    main()

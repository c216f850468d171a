"""The example of a physics analysis."""

import awkward as ak
import batten
import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from support.cluster import local_client


@pytest.fixture
def example(monkeypatch):
    monkeypatch.setattr(ak, "behavior", dict(ak.behavior))  # It registers vector's.
    names = {"__name__": "dimuon"}
    exec((ROOT / "examples" / "dimuon.py").read_text(), names)
    return names


def masses_by_numpy(path):
    muons = pq.read_table(path)["muons"].combine_chunks()
    pairs = muons.filter(pc.equal(muons.value_lengths(), 2)).flatten()
    pt, eta, phi, mass = (
        pairs.field(name).to_numpy().astype(float).reshape(-1, 2)
        for name in ("pt", "eta", "phi", "mass")
    )
    momenta = np.array([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)])
    energy = np.sqrt((momenta**2).sum(0) + mass**2).sum(1)
    return np.sqrt(energy**2 - (momenta.sum(2) ** 2).sum(0))


def test_the_spectrum_is_the_same_alone_and_on_a_cluster(example, tmp_path):
    example["write_events"](path := tmp_path / "events.parquet", 250_000)
    events = batten.open(path)
    assert len(events.pieces(["muons"], target_bytes=4 << 20)) > 1
    alone = example["spectrum_alone"](events)
    with local_client(2, tmp_path) as client:
        np.testing.assert_array_equal(example["spectrum_on_cluster"](events, client), alone)
    # Masses from float32 momenta may fall on either side of an edge.
    wanted = np.histogram(masses_by_numpy(path), example["EDGES"])[0]
    np.testing.assert_allclose(alone, wanted, rtol=0.01, atol=5)
    for mass in example["RESONANCES"].values():
        peak = np.searchsorted(example["EDGES"], mass) - 1
        assert alone[peak] > 2 * alone[peak + 2]

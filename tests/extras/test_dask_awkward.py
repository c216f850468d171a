"""`to_dask_awkward`. dask-awkward needs an older Dask, so scripts/test_extras.py runs these."""

import runpy
from pathlib import Path

import awkward as ak
import batten
import dask
import dask_awkward  # noqa: F401  It must set its defaults before a test changes one.
import numpy as np
import pyarrow as pa
import pytest
from support.cluster import local_client

EXAMPLE = Path(__file__).parents[2] / "examples" / "dimuon.py"
dimuon = runpy.run_path(EXAMPLE)


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set({"scheduler": "sync", "awkward.raise-failed-meta": True}):
        yield


@pytest.fixture(params=["a.parquet", "a.arrow", "a/"])
def path(request, tmp_path):
    return f"{tmp_path}/{request.param}"


@pytest.fixture
def events(path):
    with batten.writer(path, sync=False) as out:
        for run in range(3):
            out.extend(ak.with_name(dimuon["generate"](run, 500), "Event"))
    return batten.open(path)


@pytest.fixture
def reads(monkeypatch):
    """The leaves that the pieces were asked for."""
    asked, read = set(), batten.Piece.read

    def noting(piece, columns):
        asked.update(map(".".join, columns))
        return read(piece, columns)

    monkeypatch.setattr(batten.Piece, "read", noting)
    return asked


def lazy(dataset, *arguments, **options):
    return dataset.to_dask_awkward(*arguments, target_bytes=15_000, **options)


def test_it_has_the_type_and_the_values_of_the_whole(events):
    array, whole = lazy(events), events.to_awkward()
    assert array.npartitions > 1 and len(array) == len(events)
    assert array.form.type == whole.type.content
    assert ak.array_equal(array.compute(), whole)
    assert array[700].compute().to_list() == whole[700].to_list()


@pytest.mark.parametrize(
    ("compute", "leaves"),
    [
        (lambda events: events.muons.pt, {"muons.pt"}),
        (lambda events: events.met[ak.any(events.muons.eta > 0, axis=1)], {"met", "muons.eta"}),
        (lambda events: ak.num(events.muons), {"muons.charge"}),
        (dimuon["dimuon_masses"], {f"muons.{n}" for n in ("pt", "eta", "phi", "mass", "charge")}),
    ],
)
def test_only_the_leaves_that_are_touched_are_read(events, reads, compute, leaves):
    assert compute(lazy(events)).compute().to_list() == compute(events.to_awkward()).to_list()
    assert reads == leaves


def test_columns_and_filters_narrow_it(events):
    array = lazy(events, ["muons.pt", "met"], "run != 1 and met > 5")
    wanted = events.read(["muons.pt", "met"], "run != 1 and met > 5").to_awkward()
    assert array.compute().to_list() == wanted.to_list()
    assert ak.count(array.met).compute() == len(wanted)
    assert lazy(events, None, "run > 9").met.compute().to_list() == []


def test_all_partitions_have_one_form(tmp_path):
    rows = [
        {"x": 1, "a.b": [{"s": "t"}], "t": np.ones((1, 2))},
        {"x": None, "a.b": [None], "t": None},
        {"x": 0.5, "late": {"y": [1]}, "t": np.ones((1, 1, 1))},
    ]
    with batten.writer(f"{tmp_path}/a/", sync=False) as out:
        for row in rows:
            out.append(row)
    array = batten.open(tmp_path / "a").to_dask_awkward(target_bytes=1)
    assert [part.compute().layout.form for part in array.partitions] == [array.form] * 3
    assert array["a.b"].s.compute().to_list() == [["t"], [None], None]
    assert array.late.y.compute().to_list() == [None, None, [1]]
    assert array.t["shape"].compute().to_list() == [[1, 2], None, [1, 1, 1]]


def test_types_that_are_read_whole(tmp_path):
    records = pa.array([{"a": 1, "b": 2}, None])
    columns = {
        "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
        "word": pa.array(["w", None]).dictionary_encode(),
        "coded": pa.DictionaryArray.from_arrays([0, 0], records),
    }
    batten.write(tmp_path / "a.arrow", pa.table(columns))
    array = batten.open(tmp_path / "a.arrow").to_dask_awkward()
    assert array["map"].value.compute().to_list() == [[1], None]
    assert array.word.compute().to_list() == ["w", None]
    assert array.coded.b.compute().to_list() == [2, 2]


@pytest.mark.parametrize("values", [[[1.5], []], [[{"a": 1, "b": (2, "c")}], []]], ids=str)
def test_an_array_that_is_not_of_records(tmp_path, values):
    batten.write(tmp_path / "a.parquet", ak.Array(values))
    array = batten.open(tmp_path / "a.parquet").to_dask_awkward()
    assert array.compute().to_list() == values
    assert ak.num(array).compute().to_list() == [1, 0]
    if array.fields:
        assert array.b["1"].compute().to_list() == [["c"], []]


def test_a_dataset_without_rows(events, tmp_path):
    batten.write(tmp_path / "none.parquet", events[:0])
    array = batten.open(tmp_path / "none.parquet").to_dask_awkward()
    assert array.muons.pt.compute().to_list() == []


def test_it_is_a_snapshot(events, path):
    array = lazy(events)
    with batten.writer(path, sync=False) as out:
        out.extend(dimuon["generate"](9, 10))
    assert ak.count(array.run).compute() == 1500
    assert lazy(events).name == lazy(events).name != lazy(events.refresh()).name


def test_the_spectrum_is_the_same_on_a_cluster(tmp_path):
    dimuon["write_events"](path := tmp_path / "events.parquet", 250_000)
    events = batten.open(path)
    array = events.to_dask_awkward(target_bytes=1 << 20, behavior=dict(ak.behavior))
    with local_client(2, tmp_path) as client:
        masses = dimuon["dimuon_masses"](array).compute(scheduler=client)
    np.testing.assert_array_equal(
        np.histogram(ak.to_numpy(masses), dimuon["EDGES"])[0], dimuon["spectrum_alone"](events)
    )

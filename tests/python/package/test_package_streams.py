"""Writing iterables of tables, and tables that are not in memory."""

import weakref

import awkward as ak
import batten
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from support.layouts import place, read_with_pyarrow

TABLES = {
    "table": pa.table,
    "batch": pa.record_batch,
    "struct": lambda columns: pa.record_batch(columns).to_struct_array(),
    "pandas": lambda columns: pd.DataFrame(columns, copy=False),
    "polars": pl.DataFrame,
    "awkward": ak.Array,
    "structured": lambda columns: columns["id"].view([("id", np.int64)]),
}


def ids(path):
    return read_with_pyarrow(path)["id"].to_pylist()


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.arrows", "a/"])
@pytest.mark.parametrize("kind", TABLES)
def test_a_generator_of_tables_may_reuse_its_buffer(tmp_path, name, kind):
    def tables():
        buffer = np.empty(4, np.int64)
        for start in range(0, 12, 4):
            buffer[:] = range(start, start + 4)
            yield TABLES[kind]({"id": buffer})
        buffer[:] = -1

    path = place(tmp_path, name)
    batten.write(path, tables(), batch_rows=5, sync=False)
    assert ids(path) == list(range(12))


def test_records_and_tables_keep_their_order_and_widen(tmp_path):
    batten.write(tmp_path / "old.arrow", {"id": [2, 3]})
    old = batten.open(tmp_path / "old.arrow")
    items = [{"id": 0}, {"id": 1}, old, old[:1], {"id": 4}, pl.LazyFrame({"id": [5]})]
    items += [pa.table({"id": [5.5], "late": ["x"]}).to_reader(), old.scan(), {"id": 6}]
    batten.write(tmp_path / "a.parquet", iter(items))
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {
        "id": [0, 1, 2, 3, 2, 4, 5, 5.5, 2, 3, 6],
        "late": [None] * 7 + ["x"] + [None] * 3,
    }


def test_a_copied_table_keeps_its_types_and_metadata(tmp_path):
    words = pa.chunked_array([pa.array(each).dictionary_encode() for each in (["a"], ["b", "a"])])
    table = pa.table({"word": words, "n": pa.array([1, None, 3], pa.int8())}, metadata={"k": "v"})
    batten.write(tmp_path / "a.parquet", iter([table[:0], table, table]))
    read = pq.read_table(tmp_path / "a.parquet")
    assert read.schema.equals(table.schema) and read.schema.metadata[b"k"] == b"v"
    assert read.to_pylist() == 2 * table.to_pylist()


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a/"])
@pytest.mark.parametrize(
    ("last", "error"),
    [
        (pa.table({"id": ["text"]}), batten.SchemaError),
        (pd.Series({"id": 1}), TypeError),
        (ak.Record({"id": 1}), TypeError),
        (7, TypeError),
    ],
    ids=["type", "series", "record", "number"],
)
def test_a_bad_last_item_commits_nothing(tmp_path, name, last, error):
    path = place(tmp_path, name)
    with batten.writer(path, batch_rows=1, sync=False) as log:
        log.append({"id": 0})
        with pytest.raises(error, match=name.strip("/")):
            log.extend(iter([pa.table({"id": [1, 2]}), {"id": 3}, last]))
        log.extend([pa.table({"id": [4]})])
    assert ids(path) == [0, 4]


def test_tables_are_let_go_as_they_are_written(tmp_path):
    made = []

    def tables():
        for _ in range(20):
            assert sum(ref() is not None for ref in made) <= 2
            values = np.arange(100)
            made.append(weakref.ref(values))
            yield pa.table({"id": values}).to_reader()

    batten.write(tmp_path / "a.parquet", tables(), batch_rows=100, sync=False)
    assert ids(tmp_path / "a.parquet") == 20 * list(range(100))


@pytest.mark.parametrize("count", [0, 300_000])
def test_lazy_frames(tmp_path, count):
    frame = pl.DataFrame({"id": np.arange(300_000)})
    lazy = frame.lazy().filter(pl.col("id") < count)
    parted = dd.from_pandas(frame.to_pandas()[:count], npartitions=3)
    for data in (lazy, parted, pyarrow.dataset.dataset(frame[:count].to_arrow())):
        batten.write(tmp_path / "a.parquet", data, sync=False)
        assert pq.read_table(tmp_path / "a.parquet").equals(pa.table({"id": np.arange(count)}))


def test_a_lazy_frame_that_fails_writes_nothing(tmp_path):
    with pytest.raises(pl.exceptions.InvalidOperationError):
        batten.write(tmp_path / "a.parquet", pl.LazyFrame({"id": ["x"]}).cast(pl.Int64))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("count", [0, 10])
def test_a_compound_dataset(tmp_path, monkeypatch, count):
    monkeypatch.setattr("batten._writer._GATHERED_BYTES", 50)
    rows = np.array([(i, (i, -i)) for i in range(count)], [("id", ">i4"), ("at", "f4", 2)])
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["rows"] = rows
        batten.write(tmp_path / "a.parquet", file["rows"])
    read = pq.read_table(tmp_path / "a.parquet")
    assert read.to_pydict() == {"id": rows["id"].tolist(), "at": rows["at"].tolist()}
    assert read["id"].type == pa.int32()


@pytest.mark.parametrize("array", [np.ones(3), np.ones((2, 2)), np.zeros((2, 2), [("a", "i4")])])
def test_an_array_that_is_no_table_is_asked_for_a_name(tmp_path, array):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["array"] = array
        for data in (array, file["array"]):
            with pytest.raises(TypeError, match=r"a\.parquet: an array needs a column name"):
                batten.write(tmp_path / "a.parquet", data)

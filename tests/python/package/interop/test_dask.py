"""Handles on a dask.distributed cluster of separate processes, and to_dask()."""

import io
import os
import pickle
import subprocess
import sys

import batten
import cloudpickle
import dask
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from dask.base import tokenize
from dask.dataframe.utils import assert_eq
from dask.sizeof import sizeof
from support.cluster import local_client

ROWS = 3000


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("workers")
    with local_client(2, elsewhere) as client:
        client.run(os.chdir, elsewhere)
        yield client


@pytest.fixture(autouse=True)
def local_scheduler():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.fixture
def table():
    """Only the last of three row groups has nulls."""
    ids = np.arange(ROWS)
    return pa.table(
        {
            "id": ids,
            "big": pa.array(ids + 2**60, mask=ids == ROWS - 1),
            "flag": pa.array(ids % 2 == 0, mask=ids == ROWS - 1),
            "kind": pa.array([f"k{i // 1000}" for i in ids]).dictionary_encode(),
            "name": [f"n{i}" for i in ids],
            "xs": [[float(i)] * (i % 3) for i in ids],
        }
    )


@pytest.fixture
def path(tmp_path, table):
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=1000)
    return tmp_path / "a.parquet"


def joined(tables):
    return pa.concat_tables(table.to_arrow() for table in tables)


def test_the_cluster_is_other_processes_on_loopback(client):
    workers = set(client.run(os.getpid).values())
    assert len(workers - {os.getpid()}) == 2
    assert os.getcwd() not in client.run(os.getcwd).values()
    for process in map(psutil.Process, [os.getpid(), *workers]):
        listening = [each for each in process.net_connections() if each.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


@pytest.mark.parametrize("name", ["nation.impala.parquet", "split"])
def test_other_writers_files_pass_through_cloudpickle(client, corpus, monkeypatch, name):
    (found,) = corpus.rglob(name)
    monkeypatch.chdir(found.parent)
    dataset = batten.open(name)
    expected = pads.dataset(name, partitioning="hive").to_table()
    pieces = dataset.pieces()

    def use(content):
        dataset, piece, schema = cloudpickle.loads(content)
        return dataset.read(), piece.read(), schema, schema == dataset.schema

    content = cloudpickle.dumps((dataset, pieces[0], dataset.schema))
    whole, first, schema, is_equal = client.submit(use, content).result()
    assert whole.to_arrow().to_pylist() == expected.to_pylist()
    assert first.to_arrow().to_pylist() == expected[: len(pieces[0].rows)].to_pylist()
    assert is_equal and schema == dataset.schema and list(schema.names) == expected.column_names
    tables = client.gather(client.map(batten.Piece.read, pieces))
    assert joined(tables).to_pylist() == expected.to_pylist()


def test_mapped_pieces_are_filtered_and_never_wrong(client, path, table, monkeypatch):
    monkeypatch.chdir(path.parent)
    pieces = batten.open(path.name).pieces(["name"], [("id", ">=", 1500)], target_bytes=8000)
    assert len(pieces) > 1
    kept = client.map(batten.Piece.read, pieces)
    assert joined(client.gather(kept)).equals(table.select(["name"])[1500:])

    other = table.set_column(4, "name", pa.array([f"m{i}" for i in range(ROWS)]))
    pq.write_table(other, path, row_group_size=1000)
    with pytest.raises(batten.StaleError, match=r"a\.parquet"):
        client.submit(batten.Piece.read, pieces[0], pure=False).result()
    # The cluster still holds the old results, and must not take them for these.
    pieces = batten.open(path.name).pieces(["name"], [("id", ">=", 1500)], target_bytes=8000)
    tables = client.gather(client.map(batten.Piece.read, pieces))
    assert joined(tables).equals(other.select(["name"])[1500:])


def test_workers_commit_to_one_folder(client, tmp_path):
    def commit(task):
        with batten.writer(tmp_path) as out:
            for step in range(5):
                out.extend({"task": [task] * 3, "step": [step] * 3})
        return os.getpid()

    workers = list(client.scheduler_info()["workers"])
    tasks = [client.submit(commit, task, workers=workers[task % 2]) for task in range(8)]
    assert len(set(client.gather(tasks))) == 2
    expected = [(task, step) for task in range(8) for step in range(5) for _ in range(3)]
    for rows in (pq.read_table(tmp_path).to_pylist(), batten.open(tmp_path)):
        assert sorted((row["task"], row["step"]) for row in rows) == expected


def test_the_example(client, tmp_path, monkeypatch, capsys):
    example = {"__name__": "example"}
    exec((ROOT / "examples" / "dask_cluster.py").read_text(), example)
    example["analyse"](client, tmp_path / "events")
    written = pq.read_table(tmp_path / "events")
    hard = (written["pt"].combine_chunks().flatten().to_numpy() > 100).sum()
    assert f"80000 events in 8 files\n{hard} particles" in capsys.readouterr().out


@pytest.mark.slow
def test_the_example_as_a_program():
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / "dask_cluster.py"])
    assert b"80000 events in 8 files" in printed


def test_a_frame_has_every_value(client, path, table):
    frame = batten.open(path).to_dask(target_bytes=60_000)
    assert frame.npartitions > 1 and frame.known_divisions
    found = client.compute(frame).result()
    assert found.index.tolist() == list(range(ROWS))
    assert pa.Table.from_pandas(found, preserve_index=False).to_pylist() == table.to_pylist()
    assert frame.loc[1234].compute()["name"].tolist() == ["n1234"]


def test_partitions_agree_on_their_types(path):
    frame = batten.open(path).to_dask(target_bytes=60_000)
    for partition in frame.partitions:
        assert list(map(str, partition.compute().dtypes)) == list(map(str, frame.dtypes))
    assert frame.groupby("kind", observed=True)["id"].count().compute().tolist() == [1000] * 3


def test_only_the_columns_in_use_are_read(path):
    column = pq.read_metadata(path).row_group(0).column(4)
    with open(path, "r+b") as file:
        file.seek(column.dictionary_page_offset)
        file.write(b"\xff" * 64)
    frame = batten.open(path).to_dask()
    assert frame[frame["id"] < 10]["flag"].sum().compute() == 5
    assert frame[[]].compute().shape == (ROWS, 0)
    with pytest.raises(batten.CorruptError, match="name"):
        frame["name"].compute()


@pytest.mark.parametrize("least", [0, 1500, ROWS])
def test_columns_and_filters(path, table, least):
    frame = batten.open(path).to_dask(["name", "id"], [("id", ">=", least)], target_bytes=10_000)
    expected = table.select(["name", "id"])[least:].to_pandas().astype({"id": "Int64"})
    assert len(frame) == ROWS - least
    assert_eq(frame, expected, check_index=False, sort_results=False)


def test_tensors_partitions_and_a_pandas_index(tmp_path):
    records = [{"run": "01", "w": np.full((2, 3), i), "s": {"a": i}} for i in range(2)]
    batten.write(tmp_path / "set", records, partition_by="run")
    found = batten.open(tmp_path / "set").to_dask().compute()
    assert (found["run"].tolist(), found["s"].tolist()) == (["01", "01"], [{"a": 0}, {"a": 1}])
    assert np.array_equal(found["w"][1], records[1]["w"])
    pd.DataFrame({"x": [1.0, 2.0]}, pd.Index(["a", "b"], name="key")).to_parquet(tmp_path / "i.pq")
    assert batten.open(tmp_path / "i.pq").to_dask()["key"].compute().tolist() == ["a", "b"]


def test_bytes_and_file_objects(path):
    for source in (path.read_bytes(), io.BytesIO(path.read_bytes())):
        assert batten.open(source).to_dask()["id"].sum().compute() == sum(range(ROWS))


def test_the_token_changes_with_the_snapshot_alone(tmp_path):
    def tokens(dataset):
        return tokenize(dataset), tokenize(dataset.pieces()), tokenize(dataset.to_dask())

    with batten.writer(tmp_path / "log.parquet") as log:
        log.append({"n": 1})
        first = batten.open(tmp_path / "log.parquet")
        seen = [tokens(first)]
        assert tokens(batten.open(tmp_path / "log.parquet")) == seen[0]
        assert tokens(pickle.loads(pickle.dumps(first))) == seen[0]
        log.append({"n": 2})
        seen.append(tokens(first.refresh()))
        log.truncate(1)
        log.append({"n": 3})
        seen.append(tokens(first.refresh()))
    assert [len(set(kind)) for kind in zip(*seen, strict=True)] == [3, 3, 3]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_dask_knows_the_size_of_rows_in_memory(tmp_path, name):
    lists = batten.Ragged.from_counts(np.full(ROWS, 100), np.ones(100 * ROWS, np.float32))
    columns = {"id": np.arange(ROWS), "text": ["x" * 200, None] * (ROWS // 2), "pt": lists}
    batten.write(tmp_path / name, columns, batch_rows=1000)
    table = batten.open(tmp_path / name).read()
    for rows in (table, table[500:1500], table[::3], pickle.loads(pickle.dumps(table))):
        assert sizeof(rows) == pytest.approx(rows.to_arrow().nbytes, rel=0.01)
    for rows in (lists, lists[500:1500], table["pt"].to_ragged()):
        assert sizeof(rows) == pytest.approx(pa.array(rows).nbytes, rel=0.01)
    assert sizeof(table[:0]) < 200 and sizeof(lists[:0]) < 200

"""Datasets, columns, pieces, schemas and tables in other processes."""

import multiprocessing
import os
import pickle
import shutil
import tempfile
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from support.arrow_strategies import assert_same, tables
from support.sources import SOURCE_KINDS, open_as, write_with_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore")  # A folder that widens warns, and so does fork.


@pytest.fixture(params=["run.parquet", "run.arrow", "run.arrows", "run/"])
def path(request, tmp_path):
    return f"{tmp_path}/{request.param}"


def travelled(handle):
    return pickle.loads(pickle.dumps(handle))


def log(path, *numbers, keep=None):
    with batten.writer(path, sync=False) as writer:
        if keep is not None:
            writer.truncate(keep)
        for n in numbers:
            writer.append({"n": n})


def handles_of(path):
    dataset = batten.open(path)
    (piece,) = dataset.pieces()
    return [pickle.dumps(handle) for handle in (dataset, dataset["n"], piece)]


def numbers_in(handle):
    return list(handle if isinstance(handle, batten.Column) else handle.read()["n"])


def assert_stale(handles, path):
    for handle in map(pickle.loads, handles):
        with pytest.raises(batten.StaleError, match=os.path.basename(str(path).rstrip("/"))):
            numbers_in(handle)


@pytest.mark.parametrize("kind", SOURCE_KINDS)
def test_every_handle_reads_the_same_after_pickling(tmp_path, kind):
    table = pa.table({"n": range(60), "nest": [{"a": str(i), "b": i} for i in range(60)]})
    dataset = open_as(kind, tmp_path, table, batch_rows=7)
    copy = travelled(travelled(dataset))
    assert copy.schema == travelled(dataset.schema) == dataset.schema
    assert copy.to_arrow() == table
    assert copy.num_batches == dataset.num_batches
    assert list(travelled(dataset["nest"]["a"][50:2:-7])) == [str(i) for i in range(50, 2, -7)]
    if kind != "table":
        selection = [("nest", "b")], [(("nest", "a"), "<", "3")]
        pieces = travelled(copy.pieces(*selection, target_bytes=200))
        assert len(pieces) > 3
        got = [row for piece in pieces for row in piece.read()]
        assert got == [{"nest": {"b": i}} for i in range(60) if str(i) < "3"]


@given(tables())
def test_any_table_and_schema_pickle(table):
    with tempfile.TemporaryDirectory() as folder:
        dataset = open_as("arrows", Path(folder), table.replace_schema_metadata({b"k": b"\0\xff"}))
    start = len(table) // 3
    assert_same(travelled(dataset[start:]).to_arrow(), table.slice(start))
    assert pa.schema(travelled(dataset.schema)).equals(
        pa.schema(dataset.schema), check_metadata=True
    )


def test_a_table_and_its_columns_carry_only_their_own_rows(tmp_path):
    words = pa.array(np.arange(100_000).astype(str))
    columns = {"n": np.arange(100_000), "s": words, "lists": np.arange(100_000)[:, None].tolist()}
    table = open_as("table", tmp_path, pa.table(columns))
    assert len(pickle.dumps(table[500:510])) < 1000
    assert len(pickle.dumps(table["s"][500:510])) < 1000


def test_handles_survive_appends_and_the_close(path):
    with batten.writer(path, sync=False) as writer:
        writer.append({"n": 0})
        writer.append({"n": 1})
        handles = handles_of(path)
        for n in range(2, 200, 20):
            writer.extend({"n": n} for _ in range(n))
            assert [numbers_in(pickle.loads(handle)) for handle in handles] == [[0, 1]] * 3
    log(path, 5)
    assert [numbers_in(pickle.loads(handle)) for handle in handles] == [[0, 1]] * 3
    dataset = pickle.loads(handles[0])
    assert (len(dataset), dataset.num_batches, dataset[-1]) == (2, 2, {"n": 1})
    assert dataset.refresh()[-1] == {"n": 5}
    assert next(dataset.follow(2, timeout=0)) == (2, {"n": 2})


REPLACEMENTS = {
    "truncate": lambda path: log(path, keep=1),
    "redo": lambda path: log(path, 11, 12, keep=1),
    "remove": lambda path: (shutil.rmtree if path.endswith("/") else os.remove)(path),
    "start again": lambda path: (REPLACEMENTS["remove"](path), log(path, 7, 8, 9)),
}


@pytest.mark.parametrize("replace", REPLACEMENTS)
def test_handles_of_replaced_rows_are_stale(path, replace):
    log(path, 0, 1, 2)
    handles = handles_of(path)
    assert numbers_in(pickle.loads(handles[2])) == [0, 1, 2]  # The process now has it cached.
    REPLACEMENTS[replace](path)
    assert_stale(handles, path)


def test_a_piece_is_stale_in_its_own_process_too(tmp_path):
    log(tmp_path / "run.parquet", 0)
    (piece,) = batten.open(tmp_path / "run.parquet").pieces()
    batten.write(tmp_path / "run.parquet", {"n": [1]})
    with pytest.raises(batten.StaleError):
        piece.read()


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_content_identifies_a_file_that_has_checksums(tmp_path, ending):
    path, other = tmp_path / f"a.{ending}", tmp_path / f"b.{ending}"
    batten.write(path, {"n": [0, 1, 2, 3]})
    batten.write(other, {"n": [0, 2, 1, 3]})
    assert path.stat().st_size == other.stat().st_size
    handles = handles_of(path)
    os.utime(path, (1, 1))
    assert [numbers_in(pickle.loads(handle)) for handle in handles] == [[0, 1, 2, 3]] * 3
    shutil.copyfile(other, path)  # The same inode, size and time as the cached one.
    os.utime(path, (1, 1))
    assert_stale(handles, path)


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
@pytest.mark.parametrize(("count", "time"), [(4, 1), (10_000, 2)])
def test_the_files_state_stands_in_for_missing_checksums(tmp_path, ending, count, time):
    numbers = list(range(count))
    path = write_with_pyarrow(tmp_path / f"f.{ending}", pa.table({"n": numbers}))
    os.utime(path, (1, 1))
    handles = handles_of(path)
    assert numbers_in(pickle.loads(handles[2])) == numbers
    numbers.insert(count // 2, numbers.pop(count // 2 - 1))
    write_with_pyarrow(path, pa.table({"n": numbers}))
    os.utime(path, (time, time))

    assert_stale(handles, path)


def test_a_snapshots_bytes_change_with_its_rows(path):
    log(path, 0)
    before = handles_of(path)
    assert handles_of(path) == before
    log(path, 1, keep=0)
    assert not set(handles_of(path)) & set(before)


def test_pieces_are_in_order_and_of_about_the_size_asked(tmp_path):
    table = pa.table({"n": np.arange(100_000)})
    for batch_rows in (100, 100_000):
        pieces = open_as("arrow", tmp_path, table, batch_rows).pieces(target_bytes=80_000)
        assert 10 <= len(pieces) <= 15
        assert [row for piece in pieces for row in piece.rows] == list(range(100_000))
        assert pa.concat_tables(piece.read().to_arrow() for piece in pieces) == table


def test_a_piece_is_small_whatever_the_number_of_files(tmp_path):
    content = write_with_pyarrow(tmp_path / "first.parquet", pa.table({"n": [1]})).read_bytes()
    for number in range(1000):
        (tmp_path / "spark" / f"key={number}").mkdir(parents=True)
        (tmp_path / "spark" / f"key={number}" / "0.parquet").write_bytes(content)
    pieces = batten.open(tmp_path / "spark").pieces(filters=[("n", ">", 0)])
    assert len(pieces) == 1000
    assert max(len(pickle.dumps(piece)) for piece in pieces) < 1000
    assert list(travelled(pieces[77]).read()) == [{"n": 1, "key": 77}]

    log(f"{tmp_path}/run/", *range(300))
    assert max(map(len, handles_of(tmp_path / "run"))) < 1000


def test_a_piece_is_small_whatever_the_number_of_columns(tmp_path):
    names = [np.random.default_rng(i).bytes(8).hex() for i in range(2000)]
    wide = pa.table({name: [i] for i, name in enumerate(names)}, metadata={"all": str(names)})
    write_with_pyarrow(tmp_path / "key=1/0.parquet", wide.drop_columns(names[5:7]))
    write_with_pyarrow(tmp_path / "key=2/0.parquet", wide.set_column(9, names[9], [[0.5]]))
    dataset = batten.open(tmp_path)
    for columns in (None, names[::3]):
        pieces = dataset.pieces(columns)
        assert max(len(pickle.dumps(piece)) for piece in pieces) < 1000
        got = pa.concat_tables(travelled(piece).read().to_arrow() for piece in pieces)
        assert got == dataset.read(columns).to_arrow()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_in_another_folder_read_the_right_rows(tmp_path, monkeypatch, method):
    write_with_pyarrow(tmp_path / "here/f.parquet", pa.table({"n": range(50_000)}), 1000)
    write_with_pyarrow(tmp_path / "there/f.parquet", pa.table({"n": [-1] * 50_000}), 1000)
    monkeypatch.chdir(tmp_path / "here")
    dataset = batten.open("f.parquet", threads=2)
    pieces = dataset.pieces(target_bytes=100_000)
    assert len(pieces[0].read()) < len(dataset.read())  # Threads and the cache are now in use.
    with multiprocessing.get_context(method).Pool(1, os.chdir, (tmp_path / "there",)) as pool:
        parts = pool.map_async(batten.Piece.read, pieces).get(60)
        whole = pool.apply_async(batten.Dataset.read, (dataset,)).get(60)
    assert [n for part in parts for n in part["n"]] == list(whole["n"]) == list(range(50_000))


def test_damaged_bytes_are_refused(tmp_path):
    dataset = open_as("parquet", tmp_path, pa.table({"n": [1, 2]}))
    for handle in (dataset, dataset["n"], dataset.pieces()[0], dataset.schema, dataset.read()):
        content = pickle.dumps(handle, 4)
        start = content.index(b"BTNH")
        for position in range(start, start + 30):
            damaged = bytearray(content)
            damaged[position] ^= 0x10
            with pytest.raises(batten.CorruptError, match="serialized handle"):
                pickle.loads(damaged)

"""Reading a dataset by row, slice, list of rows, column and scan."""

import gc
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.arrow_strategies import EVERYTHING, PARQUET, assert_same, tables, values_of
from support.sources import SOURCE_KINDS, open_as, write_with_pyarrow

ROWS = pa.table(
    {
        "n": range(100),
        "text": [None if i % 7 == 0 else "é" * (i % 5) for i in range(100)],
        "a.b": [i / 4 for i in range(100)],
        "nest": [None if i % 9 == 0 else {"x": i, "y": {"z": str(i), "w": -i}} for i in range(100)],
        "hits": [[{"p": j, "q": str(j)} for j in range(i % 3)] for i in range(100)],
    }
)
RECORDS = ROWS.to_pylist()


@pytest.fixture(params=SOURCE_KINDS)
def rows(request, tmp_path):
    return open_as(request.param, tmp_path, ROWS, batch_rows=16)


def listed(table):
    return table.to_arrow().to_pylist()


def test_rows_count_from_either_end(rows):
    assert len(rows) == 100
    assert [rows[i] for i in range(-100, 100)] == RECORDS * 2
    assert list(rows) == RECORDS
    for row in (100, -101):
        with pytest.raises(IndexError, match=f"{row} is out of range"):
            rows[row]


def test_slices_are_those_of_python(rows):
    ends = (None, -200, -17, 0, 15, 16, 99, 100, 2**70)
    for step in (None, 1, 3, -1, -40, 2**63, -(2**63)):
        for key in (slice(start, stop, step) for start in ends for stop in ends):
            assert rows[key].to_arrow()["n"].to_pylist() == list(range(100))[key], key


def test_take_keeps_order_and_repeats(rows):
    numbers = [99, 0, 0, -1, 16, 15, 17, 50, 50, 3]
    assert listed(rows.take(numbers)) == [RECORDS[i] for i in numbers]
    assert listed(rows.take(numbers, ["a.b"])) == [{"a.b": RECORDS[i]["a.b"]} for i in numbers]
    assert rows.take([]).schema == rows.schema
    with pytest.raises(IndexError):
        rows.take([0, 100])


@given(table=tables(EVERYTHING, max_rows=400), share=st.sampled_from([0.1, 0.5, 0.9]))
def test_scattered_rows_of_sliced_chunks_are_those_rows(table, share):
    rows = np.flatnonzero(np.random.default_rng(len(table)).random(len(table)) < share)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    taken = batten.open(sink.getvalue().to_pybytes())[3:].take(rows[rows >= 3] - 3).to_arrow()
    taken.validate(full=True)
    for ours, theirs in zip(taken.columns, table.columns, strict=True):
        values = values_of(theirs)
        assert values_of(ours) == [values[row] for row in rows[rows >= 3]]


def test_batches_are_the_stored_ones(tmp_path):
    dataset = open_as("folder", tmp_path, ROWS, batch_rows=16)
    batches = [dataset.batch(k) for k in range(dataset.num_batches)]
    assert [len(batch) for batch in batches] == [16, 16, 1, 16, 16, 1, 16, 16, 2]
    assert [row for batch in batches for row in batch] == RECORDS
    assert list(dataset.batch(-1)) == RECORDS[-2:]
    for k in (9, -10):
        with pytest.raises(IndexError, match="there are 9"):
            dataset.batch(k)


def test_columns_come_in_the_order_asked_and_stay_nested(rows):
    got = rows.read([("hits", "q"), "a.b", ("nest", "y", "w"), ("nest", "x")])
    assert got.schema.names == ["hits", "a.b", "nest"]
    assert listed(got) == [
        {
            "hits": [{"q": hit["q"]} for hit in row["hits"]],
            "a.b": row["a.b"],
            "nest": row["nest"] and {"y": {"w": -row["n"]}, "x": row["n"]},
        }
        for row in RECORDS
    ]


@pytest.mark.parametrize("columns", [["nest", ("nest", "x")], [("nest", "x"), "nest", "nest"]])
def test_a_whole_field_includes_its_parts(rows, columns):
    assert listed(rows.read(columns)) == [{"nest": row["nest"]} for row in RECORDS]


def test_no_columns_still_have_rows(rows):
    assert len(rows.read([])) == 100
    assert len(rows.read([], [("n", "<", 7)])) == 7


@pytest.mark.parametrize("column", ["nope", ("n", "x"), ("nest", "y", "nope"), ("a", "b")])
def test_a_missing_column_is_named(rows, column):
    with pytest.raises(KeyError, match=r"nope|'x'|'a'"):
        rows.read(["nest", column])


def test_a_duplicated_name_says_so(tmp_path):
    table = pa.table([[1], [2], [3]], names=["a", "b", "a"])
    dataset = open_as("arrow", tmp_path, table)
    assert dataset.read().to_arrow() == table
    assert dataset.pieces()[0].read().to_arrow() == table
    with pytest.raises(KeyError, match="duplicated"):
        dataset["a"]


@given(st.data(), st.sampled_from(["parquet", "arrows"]))
def test_any_rows_of_any_types_read_as_written(data, kind):
    table = data.draw(tables(PARQUET if kind == "parquet" else EVERYTHING))
    numbers = data.draw(st.lists(st.integers(0, len(table) - 1))) if len(table) else []
    with tempfile.TemporaryDirectory() as folder:
        dataset = open_as(kind, Path(folder), table, batch_rows=50)
        assert_same(pa.table(dataset.scan()), table, check_types=kind != "parquet")
        taken = dataset.take(numbers).to_arrow()
    taken.validate(full=True)
    for ours, theirs in zip(taken.columns, table.columns, strict=True):
        values = values_of(theirs)
        assert values_of(ours) == [values[i] for i in numbers]


def test_a_large_shuffle_comes_back_in_order(tmp_path):
    table = pa.table({"n": np.arange(300_000), "s": np.arange(300_000).astype(str)})
    numbers = np.random.default_rng(0).integers(0, len(table), 150_000)
    dataset = open_as("parquet", tmp_path, table, batch_rows=70_000)
    assert dataset.take(numbers).to_arrow() == table.take(numbers)


@pytest.mark.parametrize("ending", ["arrow", "parquet"])
def test_take_leaves_large_values_where_they_are(tmp_path, ending):
    clips = [np.full(5000, i, np.float32) for i in range(20)]
    batten.write(tmp_path / f"clips.{ending}", [{"clip": clip} for clip in clips])
    dataset = batten.open(tmp_path / f"clips.{ending}")
    for row, record in zip([7, 2, 7, 19], dataset.take([7, 2, 7, 19]), strict=True):
        assert np.array_equal(record["clip"], clips[row])
        assert np.shares_memory(record["clip"], dataset[row]["clip"])


def test_a_scan_cuts_a_huge_row_group(tmp_path):
    table = pa.table({"n": np.arange(12_000_000) // 1000})
    dataset = open_as("parquet", tmp_path, table, batch_rows=len(table))
    assert dataset.num_batches == 1
    parts = [part.to_arrow() for part in dataset.scan()]
    assert max(part.nbytes for part in parts) < 50 << 20
    assert pa.concat_tables(parts) == table


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_a_scan_takes_no_more_memory_for_ten_times_the_rows(tmp_path, ending):
    def peak(rows):
        table = pa.table({"x": np.random.default_rng(0).random(rows)})
        path = write_with_pyarrow(tmp_path / f"rows.{ending}", table, batch_rows=rows)
        script = (
            "import batten, sys\n"
            "for part in batten.open(sys.argv[1]).scan(): part['x'].to_numpy().sum()\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(subprocess.check_output([sys.executable, "-c", script, path]))

    assert peak(50_000_000) < peak(5_000_000) + 50_000


def test_threads_share_a_dataset(rows):
    def work(seed):
        numbers = np.random.default_rng(seed).integers(0, 100, 30).tolist()
        wanted = [RECORDS[i] for i in numbers]
        return [rows[i] for i in numbers] == wanted == listed(rows.take(numbers))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(16)))


def test_a_snapshot_and_its_values_outlive_the_file(tmp_path):
    path = tmp_path / "run.arrow"
    batten.write(path, [{"v": np.arange(5)}])
    dataset = batten.open(path)
    batten.write(path, [{"v": np.zeros(5, int)}] * 2)
    assert len(dataset.refresh()) == 2
    path.unlink()
    value = dataset[0]["v"]
    del dataset
    gc.collect()
    assert value.tolist() == [0, 1, 2, 3, 4]


def test_content_decides_the_format(tmp_path):
    pq.write_table(ROWS, tmp_path / "rows.arrow")
    assert list(batten.open(tmp_path / "rows.arrow")) == RECORDS


def test_errors_name_the_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.parquet"):
        batten.open(tmp_path / "absent.parquet")
    (tmp_path / "notes[1].parquet").write_text("a,b\n1,2\n")
    with pytest.raises(batten.Error, match=r"notes\[1\].parquet"):
        batten.open(tmp_path / "notes[1].parquet")


def test_a_relative_path_is_fixed_when_it_is_opened(tmp_path, monkeypatch):
    write_with_pyarrow(tmp_path / "rows.parquet", ROWS)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    dataset = batten.open("./../rows.parquet")
    monkeypatch.chdir("/")
    (tmp_path / "work").rmdir()
    assert dataset.files == [os.path.realpath(tmp_path / "rows.parquet")]
    assert len(dataset.refresh()) == 100


@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_a_record_projected_to_data_and_shape_stays_a_record(tmp_path, ending):
    path = tmp_path / f"rows.{ending}"
    batten.write(path, [{"r": {"data": [1.5], "shape": [7, 7], "x": 1}}])
    record = batten.open(path).read([("r", "data"), ("r", "shape")])[0]["r"]
    assert {key: value.tolist() for key, value in record.items()} == {
        "data": [1.5],
        "shape": [7, 7],
    }

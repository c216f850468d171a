"""Indexing datasets, tables and columns, and how long what they give stays valid."""

import gc
import os
import sys
import threading
import tracemalloc
from datetime import date
from pathlib import Path

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.records import FILE_LAYOUTS, assert_same, is_view_of_file

ROWS = [
    {"n": n, "day": date(2024, 1, n + 1), "in": {"s": f"s{n}", "x": n / 2 if n % 3 else None}}
    for n in range(20)
]
slices = st.builds(
    slice,
    st.none() | st.integers(-25, 25),
    st.none() | st.integers(-25, 25),
    st.sampled_from([None, 1, 2, 7, -1, -3]),
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "rows.parquet"
    pq.write_table(pa.Table.from_pylist(ROWS), path, row_group_size=6)
    return path


@pytest.fixture(params=["dataset", "table"])
def rows(request, file):
    return batten.open(file) if request.param == "dataset" else batten.open(file).read()


@given(first=slices, second=slices, numbers=st.lists(st.integers(-20, 19)))
def test_indexing_is_as_for_a_list(rows, first, second, numbers):
    assert list(rows[first][second]) == ROWS[first][second]
    assert list(rows["n"][first][second]) == [row["n"] for row in ROWS[first][second]]
    expected = [ROWS[n] for n in numbers]
    assert [rows[n] for n in numbers] == rows.__getitems__(numbers) == expected
    assert list(rows[numbers]) == list(rows[np.array(numbers, np.int8)]) == expected
    assert rows["in"][numbers] == [row["in"] for row in expected]


def test_other_keys(rows):
    assert rows[np.uint8(3)] == rows[np.array(3)] == ROWS[3]
    assert list(rows[np.arange(20) % 10 == 0]) == list(rows[range(0, 20, 10)]) == ROWS[::10]
    assert rows["in", "s"][4] == rows["in"]["s"][4] == "s4"
    assert rows[["n", ("in", "s")]][1] == {"n": 1, "in": {"s": "s1"}}
    assert list(rows.take(iter([3, 1]), "n")) == [{"n": 3}, {"n": 1}]
    assert list(rows.read([])) == [{}] * 20
    assert "n" in rows and "s" not in rows


@pytest.mark.parametrize(
    ("key", "kind"),
    [
        (20, IndexError),
        (-21, IndexError),
        (2**70, IndexError),
        ([20], IndexError),
        ([2**64 - 1], IndexError),
        ([True, False], IndexError),
        ([[1]], IndexError),
        ([0.5], TypeError),
        (0.5, TypeError),
        (True, TypeError),
        (None, TypeError),
        ((1, 2), TypeError),
        (slice(None, None, 0), ValueError),
        ("absent", KeyError),
        (("in", "absent"), KeyError),
    ],
    ids=repr,
)
def test_bad_keys(rows, key, kind):
    with pytest.raises(kind):
        rows[key]


def test_a_duplicated_name_is_never_dropped(tmp_path):
    pq.write_table(pa.table([[1], [2], [3]], names=["a", "a", "b"]), tmp_path / "a.parquet")
    ds = batten.open(tmp_path / "a.parquet")
    for key in ("a", 0):
        with pytest.raises(KeyError, match="duplicate"):
            ds[key]
    assert ds["b"][0] == 3 and ds.to_arrow().num_columns == 3


def test_a_bad_value_names_its_file_and_field(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"x": [{"data": [1.0], "shape": [2, 2]}]}), path)
    ds = batten.open(path)
    for read in (lambda it: it[0], list, lambda it: it.__getitems__([0])):
        for source in (ds, ds["x"]):
            with pytest.raises(batten.CorruptError, match=r"a\.parquet.*x.*shape"):
                read(source)
    with pytest.raises(batten.CorruptError, match=r"a\.parquet.*x.*shape"):
        ds["x"].to_numpy()


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], range(20)),
        ([("n", ">=", 5), ("n", "<", np.int8(7))], [5, 6]),
        ([[("n", "=", 1)], [["n", "==", 19]]], [1, 19]),
        ([(("in", "s"), "in", {"s3"})], [3]),
        ([("n", "in", [2.0, 3, 4.5, 2**70, None])], [2, 3]),
        ([("n", "not in", np.arange(1, 20))], [0]),
        ([("n", "in", [])], []),
        ([("day", ">", date(2024, 1, 19))], [19]),
    ],
    ids=str,
)
def test_filters(rows, filters, expected):
    assert list(rows.read(["n"], filters)["n"]) == list(expected)


@pytest.mark.parametrize(
    ("filters", "kind"),
    [
        (("n", "==", 1), ValueError),
        ([("n", "~", 1)], ValueError),
        ([[]], ValueError),
        ([("n", "in", "12")], TypeError),
        (1, TypeError),
        ("n ==", ValueError),
        ([("n", "==", "one")], batten.SchemaError),
        ([("n", "==", object())], batten.SchemaError),
        ([("absent", "==", 1)], KeyError),
    ],
)
def test_bad_filters(rows, filters, kind):
    with pytest.raises(kind):
        rows.read(filters=filters)


def test_batches_scans_and_pieces(file):
    ds = batten.open(file)
    assert ds.num_batches == 4 and list(ds.batch(-1)) == ROWS[18:]
    scan = ds.scan(["n"], [("n", ">", 17)])
    assert scan.schema.names == ["n"]
    assert [row for table in scan for row in table] == [{"n": 18}, {"n": 19}]
    assert list(scan) == []
    assert [row for piece in ds.pieces(target_bytes=1) for row in piece.read()] == ROWS


def test_other_libraries_take_the_streams(file):
    ds = batten.open(file)
    scan = ds.scan(["n"])
    assert duckdb.sql("select sum(n) from scan").fetchall() == [(190,)]
    assert pa.table(scan)["n"].to_pylist() == list(range(20))
    assert pa.table(ds) == ds.to_arrow() == pa.table(ds[:]) == pq.read_table(file)
    assert pl.DataFrame(ds).to_dicts() == ROWS
    assert pa.chunked_array(ds["day"]) == ds["day"].to_arrow() == pq.read_table(file)["day"]


def test_refresh_and_follow(tmp_path):
    with batten.writer(tmp_path / "run.arrow", sync=False) as log:
        log.append({"n": 0})
        ds = batten.open(tmp_path / "run.arrow")
        follower = ds.follow(timeout=0)
        assert next(follower) == (0, {"n": 0})
        log.extend({"n": [1, 2]})
        assert list(follower) == [(1, {"n": 1}), (2, {"n": 2})]
    assert (len(ds), len(ds.refresh())) == (1, 3)


def test_a_cut_stream_warns(tmp_path):
    batten.write(tmp_path / "a.arrows", {"n": np.arange(200)}, batch_rows=100)
    with pytest.warns(UserWarning, match="cut short after 100"):
        ds = batten.open((tmp_path / "a.arrows").read_bytes()[:-100])
    assert ds.is_cut and len(ds) == 100


def test_indices_within_a_value(tmp_path):
    cube = np.arange(24).reshape(2, 3, 4)
    batten.write(tmp_path / "a.parquet", [{"cube": cube, "lists": cube.tolist()}, {}])
    ds = batten.open(tmp_path / "a.parquet")
    for index in [np.s_[1, 2, 1:], np.s_[:, np.int8(1)], np.s_[..., ::-2], np.s_[0, [2, 1]]]:
        assert_same(ds["cube"][0, *index], cube[index])
        assert ds["cube"][1, *index] is None
    assert ds["lists"][0, 1, 2, 3] == ds["cube"][0, 1, 2, 3] == 23
    assert ds["lists"][0, :, 1].tolist() == cube[:, 1].tolist()
    with pytest.raises(IndexError):
        ds["cube"][0, 2]
    with pytest.raises(TypeError):
        ds["cube"][:, 0]
    for everything in [(), ...]:
        with pytest.raises(TypeError, match="to_numpy"):
            ds["cube"][everything]


def recordings(scale):
    return [np.arange(2 * n * scale, dtype=np.float32).reshape(2, -1) for n in (10, 8)]


SCALES = [10_000, pytest.param(1_000_000, marks=pytest.mark.slow)]


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("wrap", [list, batten.ragged])
@pytest.mark.parametrize("name", FILE_LAYOUTS)
def test_audio_is_an_aligned_view_that_outlives_its_dataset(tmp_path, name, wrap, scale):
    path, audio = tmp_path / name, recordings(scale)
    batten.write(path, {"audio": wrap(audio)}, sync=False)
    assert path.stat().st_size < 144 * scale + (1 << 16) < 138 << 20
    with batten.open(path) as ds:
        views = [ds["audio"][1][1][:1000], ds["audio"][1, 1, :1000], ds[1]["audio"][1][:1000]]
    del ds
    assert all(is_view_of_file(view, path) and view.flags.aligned for view in views)
    path.unlink()
    for view in views:
        assert_same(view, audio[1][1][:1000])
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True


@pytest.mark.parametrize("scale", SCALES)
def test_nullable_audio_from_pyarrow_has_no_mask(tmp_path, scale):
    audio = recordings(scale)
    samples = np.concatenate([channels.ravel() for channels in audio])
    channels = pa.ListArray.from_arrays(np.array([0, 10, 20, 28, 36], np.int32) * scale, samples)
    lists = pa.ListArray.from_arrays([0, 2, 4], channels)
    pq.write_table(pa.table({"audio": lists}), tmp_path / "a.parquet")
    column = batten.open(tmp_path / "a.parquet")["audio"]
    assert_same(column[0][0][:1000], audio[0][0][:1000])
    assert_same(column[1, 1, -1000:], audio[1][1][-1000:])


def test_masks_are_read_only_too(file):
    masked = batten.open(file)["in", "x"].to_numpy()
    for value in (1, np.ma.masked):
        with pytest.raises(ValueError, match="read-only"):
            masked[1] = value


def test_closing_refuses_new_reads_and_spares_the_rest(file):
    with batten.open(file) as ds:
        column, table, iterator = ds["n"], ds[:2], iter(ds)
    ds.close()
    with pytest.raises(ValueError, match=f"{file.name}.*closed"):
        ds[0]
    assert (column[3], list(table), list(iterator)) == (3, ROWS[:2], ROWS)


def test_close_may_race_reads(file):
    def read(ds, started):
        try:
            while True:
                outcomes.append(list(ds.read()) == ROWS and ds[7] == ROWS[7])
                started.set()
        except ValueError as error:
            outcomes.append("closed" in str(error))

    outcomes = []
    for _ in range(10):
        ds, started = batten.open(file), threading.Event()
        threads = [threading.Thread(target=read, args=(ds, started)) for _ in range(3)]
        for thread in threads:
            thread.start()
        assert started.wait(60)
        ds.close()
        for thread in threads:
            thread.join()
    assert len(outcomes) >= 40 and all(outcomes)


def test_rows_share_one_string_for_a_name(tmp_path):
    batten.write(tmp_path / "a.arrow", [{"a long name": 1}], sync=False)
    datasets = [batten.open(tmp_path / "a.arrow") for _ in range(20)]
    names = [name for ds in datasets for name in ds[0]]
    assert len(names) == 20 and all(name is names[0] for name in names)


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
def test_nothing_leaks(tmp_path):
    path, tensor, text = tmp_path / "a.arrow", np.eye(3), "".join(["te", "xt"])
    masked = np.ma.array([1, 2], mask=[0, 1])
    record = {
        text: text,
        "t": tensor,
        "m": masked,
        "r": [[1], []],
        "d": date.min,
        "l": [{"a": b""}],
    }

    def exercise():
        batten.write(path, iter([record]), sync=False, metadata={text: text})
        with batten.writer(path, sync=False) as log:
            log.append(record)
            log.extend(batten.open(path))
            with pytest.raises(batten.SchemaError):
                log.append({**record, "bad": {text: object()}})
        with path.open("rb") as opened:
            sources = [batten.open(path), batten.open(path.read_bytes()), batten.open(opened)]
            for ds in sources:
                _ = ds[0], list(ds), ds.metadata, ds.__arrow_c_stream__(), repr(ds), ds.files
                _ = ds.read([text], [(text, "in", [text])]).__reduce_ex__(5), ds["t"][0, 1]
                _ = ds["m"].to_numpy(), ds["r"].to_ragged().padded(1), list(ds.scan())
                with pytest.raises(KeyError):
                    ds.take([0], ["absent"])
        _ = batten.Ragged.from_counts([3], tensor).content, batten.ragged([tensor]).offsets
        _ = batten.verify(path), [piece.read() for piece in sources[0].pieces()]

    def census():
        gc.collect()
        sys._clear_type_cache()  # It keeps the names of attributes that C code asked for.
        with open("/proc/self/maps") as mappings:
            mapped = mappings.read().count(str(tmp_path))
        held = [sys.getrefcount(thing) for thing in (tensor, text, masked)]
        opened = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
        return held, mapped, sum(file.startswith(str(tmp_path)) for file in opened)

    tracemalloc.start()
    try:
        for _ in range(5):
            exercise()
        before, start = census(), tracemalloc.take_snapshot()
        for _ in range(40):
            exercise()
        after, end = census(), tracemalloc.take_snapshot()
    finally:
        tracemalloc.stop()
    assert after == before
    assert [each for each in end.compare_to(start, "lineno") if each.count_diff >= 35] == []


def test_a_table_that_ctrl_c_kept_from_a_scans_caller_comes_again(tmp_path, monkeypatch):
    batten.write(tmp_path / "a.parquet", {"id": np.arange(6)}, sync=False)
    scan = batten.open(tmp_path / "a.parquet").scan()

    def interrupt(table):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(batten.Table, "_of", interrupt)
        with pytest.raises(KeyboardInterrupt):
            next(scan)
    assert [number for table in scan for number in table["id"]] == list(range(6))

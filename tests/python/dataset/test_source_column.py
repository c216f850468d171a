"""The column that says which file each row is from."""

import os
import pickle
import shutil

import batten
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support.layouts import LAYOUTS, place


def sent(handle):
    return pickle.loads(pickle.dumps(handle))


def assert_every_read_gives(ds, rows):
    assert list(ds) == list(ds.read()) == rows
    assert [ds[i] for i in range(len(rows))] == rows
    assert list(ds.take([-1, 0, -1, 2])) == [rows[-1], rows[0], rows[-1], rows[2]]
    assert list(sent(ds["file"][::2])) == [row["file"] for row in rows[::2]]
    last = rows[-1]["file"]
    for filters, passes in [
        (None, lambda row: True),
        ("n in (1, 3, 4)", lambda row: row["n"] in (1, 3, 4)),
        ([("file", "==", last)], lambda row: row["file"] == last),
        (f"file != '{last}' or n == 5", lambda row: row["file"] != last or row["n"] == 5),
        ("file is null", lambda row: False),
        (pc.ends_with(pc.field("file"), last[4:]), lambda row: row["file"] == last),
    ]:
        expected = list(filter(passes, rows))
        pieces = sent(ds.pieces(filters=filters, target_bytes=200))
        assert list(ds.read(filters=filters)) == expected
        assert [row for piece in pieces for row in piece.read()] == expected
        assert [n for table in ds.scan(["n"], filters) for n in table["n"]] == [
            row["n"] for row in expected
        ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_have_their_files_in_every_read(tmp_path, layout):
    paths = [place(tmp_path / run, layout) for run in ("a", "b")]
    for number, path in enumerate(paths):
        (tmp_path / "ab"[number]).mkdir()
        batten.write(path, {"n": range(3 * number, 3 * number + 3)}, batch_rows=2)
    for source in (paths, tmp_path, paths[0]):
        ds = batten.open(source, source_column="file")
        rows = [{"n": n, "file": ds.files[n // 3]} for n in range(len(ds))]
        assert_every_read_gives(ds, rows)
        assert_every_read_gives(sent(ds), rows)
        assert list(sent(ds).refresh()) == [row for _, row in ds.follow(timeout=0)] == rows
        assert next(iter(batten.Loader(ds, 6)))["file"] == [row["file"] for row in rows]
        assert ds.to_duckdb().filter("n = 1").fetchall() == [(1, ds.files[0])]
        assert ds.to_lazyframe().filter(pl.col("file") == ds.files[0]).collect().height == 3


@pytest.mark.parametrize("partition_by", [None, "odd"])
def test_a_snapshot_keeps_its_files_through_compaction(tmp_path, partition_by):
    path = f"{tmp_path}/run/"
    with batten.writer(path, partition_by=partition_by) as log:
        for n in range(6):
            log.append({"n": n, "odd": n % 2})
    ds = batten.open(path, source_column="file")
    files = {batten.open(file)[0]["n"]: file for file in ds.files}
    rows = [{"n": n, "odd": n % 2, "file": files[n]} for n in range(6)]
    pickled = pickle.dumps((ds, ds.pieces(filters=[("file", "==", files[3])])))
    batten.compact(path)
    handle, pieces = pickle.loads(pickled)
    assert_every_read_gives(ds, rows)
    assert_every_read_gives(handle, rows)
    assert [row for piece in pieces for row in piece.read()] == [rows[3]]
    later = ds.refresh()
    assert len(later.files) < 6
    assert all(row["n"] in batten.open(row["file"])["n"] for row in later)


def test_a_filter_on_the_source_opens_no_other_file(tmp_path):
    for n in range(3):
        (tmp_path / f"site={n}").mkdir()
        batten.write(tmp_path / f"site={n}/0.parquet", {"n": [n]})
    ds = sent(batten.open(tmp_path, source_column="file"))
    shutil.rmtree(tmp_path / "site=0")
    wanted = f"{tmp_path}/site=2/0.parquet"
    assert list(ds.read(filters=[("file", "==", wanted)])) == [{"n": 2, "site": 2, "file": wanted}]


def test_urls_bytes_and_empty_files(tmp_path):
    batten.write("memory://sources/a.parquet", pa.table({"n": pa.array([], pa.int64())}))
    batten.write("memory://sources/b.parquet", {"n": [1]})
    ds = batten.open("memory://sources/*.parquet", source_column="file")
    assert list(ds["file"]) == ds.files[1:]
    batten.write(tmp_path / "a.parquet", {"n": [1]})
    ds = batten.open((tmp_path / "a.parquet").read_bytes(), source_column="file")
    assert list(sent(ds)) == list(sent(ds.pieces()[0]).read()) == [{"n": 1, "file": "<bytes>"}]


def test_names_that_cannot_be_used(tmp_path):
    (tmp_path / "site=1").mkdir()
    batten.write(tmp_path / "site=1/a.parquet", {"n": [1]})
    for name in ("n", "site"):
        with pytest.raises(batten.SchemaError, match=f"a column '{name}' already"):
            batten.open(tmp_path, source_column=name)
    for name in ("", "x" * 256):
        with pytest.raises(ValueError, match="1 to 255 bytes"):
            batten.open(tmp_path, source_column=name)
    (tmp_path / "site=1/a.parquet").rename(tmp_path / os.fsdecode(b"\xff.parquet"))
    with pytest.raises(batten.UnsupportedError, match="not UTF-8"):
        batten.open(tmp_path, source_column="file")

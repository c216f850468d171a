"""Adding and dropping columns, removing rows and changing metadata, in every layout."""

import os
import pickle
import shutil
from datetime import datetime

import batten
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import corpus_files
from support.layouts import FILES, LAYOUTS, column_by_each_reader, place, read_with_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore:.*union_by_name")


@pytest.fixture(params=LAYOUTS)
def path(request, tmp_path):
    """Twelve rows in batches of four."""
    path = place(tmp_path, request.param)
    with batten.writer(path, sync=False, metadata={"owner": "a", "stage": "raw"}) as log:
        for start in range(0, 12, 4):
            log.extend(row_of(n) for n in range(start, start + 4))
    return path


def row_of(n):
    return {"n": n, "name": f"row {n}", "point": {"x": n / 2, "tags": ["t"] * (n % 3)}}


def check(path, expected):
    assert batten.open(path, checksums="always").to_arrow().to_pylist() == expected
    assert batten.verify(path).damage_count == 0
    if expected:
        assert read_with_pyarrow(path).to_pylist() == expected
    for name in expected[0] if expected and not path.endswith("/") else ():
        for reader, found in column_by_each_reader(path, name).items():
            assert found == [row[name] for row in expected], reader


SCORES = [n * 0.25 for n in range(12)]
SOURCES = {
    "dict": lambda: {"score": np.array(SCORES)},
    "table": lambda: pa.table({"score": pa.chunked_array([SCORES[:5], [], SCORES[5:]])}),
    "batch": lambda: pa.record_batch({"score": SCORES}),
    "pandas": lambda: pd.DataFrame({"score": SCORES}),
    "polars": lambda: pl.DataFrame({"score": SCORES}),
    "records that widen": lambda: ({"score": n // 4 if n == 0 else n / 4} for n in range(12)),
}


@pytest.mark.parametrize("source", SOURCES)
def test_add_columns(path, source):
    with batten.writer(path, sync=False) as log:
        log.add_columns(SOURCES[source]())
        check(path, [row_of(n) | {"score": SCORES[n]} for n in range(12)])
        log.append(row_of(12) | {"score": 3.0})
    check(path, [row_of(n) | {"score": n / 4} for n in range(13)])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"name": SCORES}, "'name' already"),
        ({"score": SCORES[:-1]}, "fewer|11"),
        ({"score": [*SCORES, 0.0]}, "more|13"),
    ],
)
def test_columns_that_do_not_fit_change_nothing(path, columns, message):
    with batten.writer(path, sync=False) as log:
        with pytest.raises(batten.SchemaError, match=message):
            log.add_columns(columns)
        log.append(row_of(12))
    check(path, [row_of(n) for n in range(13)])


def test_drop_columns(path):
    with batten.writer(path, sync=False) as log:
        with pytest.raises(batten.SchemaError, match="no column 'nope'"):
            log.drop_columns(["n", "nope"])
        with pytest.raises(batten.SchemaError, match="one column must stay"):
            log.drop_columns(["n", "name", "point"])
        log.drop_columns(["n", "point"])
        check(path, [{"name": f"row {n}"} for n in range(12)])
        log.append({"name": "last", "n": "text now"})
    assert list(batten.open(path)["n"]) == [None] * 12 + ["text now"]


def test_a_declared_schema_follows_its_edits(tmp_path):
    schema = pa.schema([("a", pa.int32()), ("at", pa.timestamp("s"))])
    at = datetime(2020, 1, 2, 3, 4, 5)
    with batten.writer(tmp_path / "a.parquet", schema=schema, sync=False) as log:
        log.append({"a": 1, "at": at})
        log.add_columns({"b": ["x"]})
        log.drop_columns("a")
        log.append({"b": "y", "at": at})
        with pytest.raises(batten.SchemaError):
            log.append({"a": 1})
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {"at": [at, at], "b": ["x", "y"]}


@pytest.mark.parametrize(
    ("filters", "gone"),
    [
        ([("n", "in", [0, 5, 6, 11])], {0, 5, 6, 11}),
        ([("n", ">=", 4), ("n", "<", 8)], {4, 5, 6, 7}),
        ([[(("point", "x"), "<", 1)], [("name", "==", "row 9")]], {0, 1, 9}),
        ([("n", ">", 99)], set()),
        ([("n", ">=", 0)], set(range(12))),
    ],
)
def test_delete(path, filters, gone):
    with batten.writer(path, sync=False) as log:
        assert log.delete(filters) == len(gone)
        assert len(log) == 12 - len(gone)
        check(path, [row_of(n) for n in range(12) if n not in gone])
        log.append(row_of(12))
    check(path, [row_of(n) for n in range(13) if n not in gone])


@pytest.mark.parametrize("filters", [None, []])
def test_deleting_by_no_condition_is_refused(path, filters):
    with batten.writer(path, sync=False) as log, pytest.raises(ValueError, match="every row"):
        log.delete(filters)


@pytest.mark.parametrize("count", [0, 3, 4, 12, 1 << 70])
def test_keep_last(path, count):
    with batten.writer(path, sync=False) as log:
        with pytest.raises(ValueError, match="-1"):
            log.keep_last(-1)
        log.keep_last(count)
        log.append(row_of(12))
    check(path, [row_of(n) for n in range(max(12 - count, 0), 13)])


def test_update_metadata(path):
    handle = pickle.dumps(batten.open(path))
    with batten.writer(path, sync=False) as log:
        before = batten.open(path)
        log.update_metadata({"stage": "clean", "owner": None, "absent": None, "note": ""})
        assert before.refresh().metadata == {"stage": "clean", "note": ""}
        log.append(row_of(12))
    assert batten.open(path).metadata == {"stage": "clean", "note": ""}
    assert len(pickle.loads(handle).read()) == 12
    if not path.endswith("/"):
        assert read_with_pyarrow(path).schema.metadata == {b"stage": b"clean", b"note": b""}
    check(path, [row_of(n) for n in range(13)])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_edits_before_the_first_row(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, sync=False) as log:
        log.keep_last(3)
        assert log.delete([("n", "==", 1)]) == 0
        log.update_metadata({"rate": "0.1"})
        log.append(row_of(0))
    assert batten.open(path).metadata == {"rate": "0.1"}
    assert list(batten.open(path)["name"]) == ["row 0"]


@pytest.mark.parametrize("layout", FILES)
def test_only_a_folder_has_versions(tmp_path, layout):
    with batten.writer(tmp_path / layout, sync=False) as log:
        log.append({"n": 1})
        with pytest.raises(batten.UnsupportedError, match="folder"):
            log.keep_last(0, if_version=0)


def test_a_handle_does_not_read_another_column_of_the_same_name(path, tmp_path):
    copy = shutil.copytree if path.endswith("/") else shutil.copyfile
    copy(path, tmp_path / "backup")
    earliest = pickle.dumps(batten.open(path))
    with batten.writer(path, sync=False) as log:
        log.add_columns({"score": [1] * 12})
    scored = pickle.dumps(batten.open(path)["score"])
    assert list(pickle.loads(earliest)["n"]) == list(range(12))
    with batten.writer(path, sync=False) as log:
        log.drop_columns("score")
        log.add_columns({"score": [2] * 12})
    with pytest.raises(batten.StaleError):
        list(pickle.loads(scored))

    (shutil.rmtree if path.endswith("/") else os.remove)(path)
    copy(tmp_path / "backup", path)
    with batten.writer(path, sync=False) as log:
        log.add_columns({"score": [3] * 12})
    with pytest.raises(batten.StaleError):
        list(pickle.loads(scored))


@pytest.mark.parametrize("layout", FILES)
def test_a_follower_goes_on_past_removals_and_repeats_no_row(tmp_path, layout):
    with batten.writer(tmp_path / layout, sync=False, merge=True) as log:
        log.append({"n": 0})
        follower = batten.open(tmp_path / layout).follow(timeout=0)
        assert next(follower)[1] == {"n": 0}
        for n in range(1, 60, 3):
            for each in range(n, n + 3):
                log.append({"n": each})
                log.keep_last(5)
            log.delete([("n", "==", n - 1)])
            assert [next(follower)[1]["n"] for _ in range(3)] == [n, n + 1, n + 2]


# ---- Parquet files are edited in place ----


def chunk_offsets(path, name):
    file = pq.read_metadata(path)
    (column,) = (i for i in range(file.num_columns) if file.schema.column(i).path == name)
    return [file.row_group(i).column(column).data_page_offset for i in range(file.num_row_groups)]


@pytest.mark.parametrize("by_pyarrow", [False, True])
def test_a_parquet_edit_leaves_other_chunks_where_they_are(tmp_path, by_pyarrow):
    path = tmp_path / "a.parquet"
    noise = np.random.default_rng(0).random(400_000)
    table = pa.table({"n": np.arange(400_000, dtype=np.int32) // 1000, "noise": noise})
    if by_pyarrow:
        pq.write_table(table, path, row_group_size=10_000, write_page_index=True)
    else:
        batten.write(path, table, batch_rows=10_000, sync=False)
    inode, size, offsets = os.stat(path).st_ino, os.path.getsize(path), chunk_offsets(path, "noise")
    with batten.writer(path, sync=False) as log:
        log.append({"n": 0.5, "noise": 1.0, "late": "x"})
        log.truncate(395_000)
        log.add_columns({"flag": np.zeros(395_000, bool)})
        log.drop_columns("late")
        log.keep_last(385_000)
    assert os.stat(path).st_ino == inode
    assert os.path.getsize(path) < 1.1 * size
    assert chunk_offsets(path, "noise")[:-1] == offsets[1:-1]
    for reader, found in column_by_each_reader(str(path), "noise").items():
        assert found == noise[10_000:395_000].tolist(), reader
    assert len(batten.open(path).read(filters=[("n", "==", 200)])) == 1000


def test_a_late_field_inside_lists_and_structs(tmp_path):
    path = tmp_path / "a.parquet"
    early = [{"hits": [{"x": 1}, None], "meta": None}, {"hits": None, "meta": {"run": 1}}]
    with batten.writer(path, sync=False) as log:
        log.extend(early)
        offsets = chunk_offsets(path, "hits.list.element.x")
        log.append({"hits": [{"y": "a"}], "meta": {"lumi": 2.0}})
        assert chunk_offsets(path, "hits.list.element.x")[:1] == offsets
        assert pq.read_table(path).to_pydict() == {
            "hits": [[{"x": 1, "y": None}, None], None, [{"x": None, "y": "a"}]],
            "meta": [None, {"run": 1, "lumi": None}, {"run": None, "lumi": 2.0}],
        }


def test_a_reclaim_keeps_page_indexes_bloom_filters_and_sort_order(tmp_path):
    path = tmp_path / "a.parquet"
    table = pa.table(
        {"n": np.arange(0, 40_000, 2), "noise": np.random.default_rng(0).random(20_000)}
    )
    options = {"bloom_filter_options": {"n": {"ndv": 10_000}}, "data_page_size": 1000}
    order = [pq.SortingColumn(0)]
    pq.write_table(table, path, 10_000, write_page_index=True, sorting_columns=order, **options)
    inode = os.stat(path).st_ino
    with batten.writer(path, sync=False) as log:
        log.keep_last(10_000)
    assert os.stat(path).st_ino != inode
    group = pq.read_metadata(path).row_group(0)
    assert group.sorting_columns == tuple(order)
    assert group.column(0).has_offset_index
    assert group.column(0).bloom_filter_offset
    assert batten.verify(path).findings == ()
    found = batten.open(path).read(filters=[("n", "in", [30_000, 30_001])])
    assert found.to_arrow().to_pylist() == table.slice(15_000, 1).to_pylist()


@pytest.mark.parametrize("source", corpus_files("**/*.parquet"))
def test_other_writers_files_take_edits(corpus, tmp_path, source):
    try:
        if source.is_dir() or not 2 <= pq.read_metadata(source).num_rows <= 20_000:
            pytest.skip("a folder, or too few or too many rows")
        batten.open(source, checksums="always", max_decoded_bytes=1 << 28).read()
        before = pq.ParquetFile(source).read()
    except (pa.ArrowException, OSError, batten.Error):
        pytest.skip("it is damaged, or too large")
    path = shutil.copyfile(source, tmp_path / "a.parquet")
    with batten.writer(path, sync=False) as log:
        log.add_columns({"added": np.arange(len(before))})
        log.keep_last(len(before) - 1)
    after = pq.ParquetFile(path).read()
    assert after["added"].to_pylist() == list(range(1, len(before)))
    for old, new in zip(before.slice(1).columns, after.columns, strict=False):
        assert new.equals(old) or repr(new.cast(old.type).to_pylist()) == repr(old.to_pylist())

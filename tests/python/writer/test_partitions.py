"""write(partition_by=): other libraries read the layout, and nothing else on disk is touched."""

import datetime as dt
import os
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

AWKWARD_TEXT = [
    *("", " ", ".", "..", "../..", "a/b", "/etc", "a\\b", "a=b", "%41", "%", "a+b", "a b"),
    *("null", "NULL", "_x", ".x", "*", "[a]", "?", "ü€😀", "tab\tnew\nline", "007", "7", "-1"),
    None,
]
TYPED_KEYS = {
    "bool": pa.array([True, False, None]),
    "int8": pa.array([-128, 0, 127], pa.int8()),
    "int64": pa.array([-(2**63), 1, None]),
    "uint64": pa.array([0, 2**64 - 1], pa.uint64()),
    "float32": pa.array([0.1, 1e-30, 16777215.0], pa.float32()),
    "float64": pa.array([0.1 + 0.2, 100.0, 5e-324, float("-inf"), None]),
    "decimal": pa.array([Decimal("-1.50"), Decimal("0.00"), None], pa.decimal128(5, 2)),
    "date": pa.array([dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(9999, 12, 31)]),
    "date64": pa.array([dt.date(1969, 12, 31), dt.date(2024, 2, 29)], pa.date64()),
    "seconds": pa.array([-1, 0, 1_700_000_000], pa.timestamp("s")),
    "nanoseconds": pa.array([-1, 1_700_000_000_123_456_789], pa.timestamp("ns")),
    "zoned": pa.array([-1, 1_700_000_000_000_001], pa.timestamp("us", "Asia/Tokyo")),
    "digits": pa.array(["1", "2", "-3"]),
    "large": pa.array(["1", "true"], pa.large_string()),
    "only nulls": pa.array([None, None], pa.int16()),
}


def keyed(keys):
    """Each key twice, between two other columns."""
    keys = pa.concat_arrays([keys, keys])
    ids = np.arange(len(keys))
    return pa.table({"id": ids, "k": keys, "xs": [[float(i)] * (i % 3) for i in ids]})


def by_id(table):
    order = np.argsort(table["id"].to_numpy())
    return pa.concat_tables([table.slice(0, 0), *(table.slice(i, 1) for i in order)])


def pyarrow_reads(folder, schema, keys, format="parquet"):
    partitioning = pads.partitioning(pa.schema([schema.field(key) for key in keys]), flavor="hive")
    table = pads.dataset(folder, format=format, partitioning=partitioning).to_table()
    return by_id(table.select(schema.names))


def entries(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*"))


@pytest.mark.parametrize("reader", ["batten", "pyarrow", "polars", "duckdb"])
def test_awkward_text_reads_back_and_stays_inside(tmp_path, reader):
    table, folder = keyed(pa.array(AWKWARD_TEXT)), tmp_path / "a" / "out"
    batten.write(folder, table, partition_by="k")
    glob = f"{folder}/**/*.parquet"
    read = {
        "batten": lambda: batten.open(folder).to_arrow(),
        "pyarrow": lambda: pads.dataset(folder, partitioning="hive").to_table(),
        "polars": lambda: pl.read_parquet(folder, hive_partitioning=True).to_arrow(),
        "duckdb": lambda: pa.table(duckdb.read_parquet(glob, hive_partitioning=True)),
    }[reader]()
    expected = table.to_pylist()
    assert by_id(read).to_pylist() == expected
    assert os.listdir(tmp_path / "a") == ["out"]
    files = list(tmp_path.rglob("*.parquet"))
    assert len(files) == len(AWKWARD_TEXT)
    assert {file.parent.parent for file in files} == {folder}


@pytest.mark.parametrize("name", TYPED_KEYS)
def test_a_key_keeps_its_type_and_place(tmp_path, name):
    table = keyed(TYPED_KEYS[name])
    batten.write(tmp_path, table, partition_by=["k"], sync=False)
    # pyarrow parses no decimals in paths, so it reads those as text and casts them.
    schema = table.schema.set(1, pa.field("k", pa.string())) if name == "decimal" else table.schema
    assert pyarrow_reads(tmp_path, schema, ["k"]).cast(table.schema).equals(table)
    dataset = batten.open(tmp_path)
    assert by_id(dataset.to_arrow()).equals(table)
    assert dataset.metadata == {}
    pieces = [piece.read().to_arrow() for piece in dataset.pieces()]
    assert by_id(pa.concat_tables(pieces)).equals(table)
    first = table["k"][0].as_py()
    if first is not None and name != "float32":
        found = dataset.read(["id"], [("k", "==", first)])
        assert found["id"].to_numpy().tolist() == [0, len(table) // 2]


def test_polars_and_duckdb_read_the_usual_types(tmp_path):
    table = pa.table(
        {
            "id": [0, 1, 2],
            "day": [dt.date(2024, 2, 29), dt.date(1999, 1, 1), None],
            "n": [-5, None, 2**40],
            "at": [dt.datetime(2024, 1, 2, 3, 4, 5, 6), None, dt.datetime(1960, 1, 1)],
        }
    )
    batten.write(tmp_path, table, partition_by=["n", "day", "at"])
    found = pl.read_parquet(tmp_path, hive_partitioning=True).to_arrow()
    assert by_id(found).to_pylist() == table.to_pylist()
    query = "select * from read_parquet(?, hive_types = {'at': timestamp})"
    found = pa.table(duckdb.sql(query, params=[f"{tmp_path}/**/*.parquet"]))
    assert by_id(found).to_pylist() == table.to_pylist()


def test_zeros_and_nans(tmp_path):
    values = np.array([0.0, -0.0, np.nan, -np.nan])
    batten.write(tmp_path, {"id": np.arange(4), "k": values}, partition_by="k")
    assert sorted(os.listdir(tmp_path)) == ["k=-0", "k=0", "k=nan"]
    found = by_id(batten.open(tmp_path).to_arrow())["k"].to_numpy()
    assert str(found.tolist()) == "[0.0, -0.0, nan, nan]"


@given(
    rows=st.lists(
        st.tuples(st.none() | st.text(max_size=5), st.none() | st.integers(-2, 2)),
        min_size=1,
        max_size=12,
    ),
    names=st.lists(
        st.text(st.characters(exclude_categories=["C"]), min_size=3, max_size=5),
        min_size=2,
        max_size=2,
        unique=True,
    ),
    format=st.sampled_from(["parquet", "arrow"]),
    batch_rows=st.none() | st.integers(1, 5),
)
def test_any_keys_read_back(rows, names, format, batch_rows):
    texts, numbers = zip(*rows, strict=True)
    columns = [pa.array(texts, pa.string()), np.arange(len(rows)), pa.array(numbers, pa.int16())]
    table = pa.table(columns, names=[names[0], "id", names[1]])
    with tempfile.TemporaryDirectory() as folder:
        options = {"format": format, "batch_rows": batch_rows, "sync": False}
        batten.write(folder, table, partition_by=names[::-1], **options)
        found = batten.open(folder).to_arrow()
        assert by_id(found).equals(table)
        last = {}
        for row in found.to_pylist():
            group = row[names[0]], row[names[1]]
            assert last.get(group, -1) < row["id"], "a partition keeps the order of its rows"
            last[group] = row["id"]
        theirs = pyarrow_reads(folder, table.schema, names, format)
        assert theirs.to_pylist() == table.to_pylist()


def test_encoded_keys_come_back_as_their_values(tmp_path):
    table = keyed(pa.array(["1", None, "b"]))
    encoded = table.set_column(1, "k", table["k"].dictionary_encode()).slice(1)
    batten.write(tmp_path, encoded, partition_by="k")
    assert by_id(batten.open(tmp_path).to_arrow()).equals(table.slice(1))


def test_records_tensors_and_metadata(tmp_path):
    records = [
        {"run": None, "w": np.ones((2, 3), np.float32)},
        {"run": "12", "w": np.eye(2, dtype=np.float32)},
    ]
    batten.write(f"{tmp_path}/out/", iter(records), partition_by="run", metadata={"by": "me"})
    dataset = batten.open(tmp_path / "out")
    assert dataset.metadata == {"by": "me"}
    assert [(row["run"], row["w"].shape) for row in dataset] == [("12", (2, 2)), (None, (2, 3))]


def test_a_subfolder_and_a_renamed_folder(tmp_path):
    table = pa.table({"a": ["1", "2"], "id": [0, 1], "b": pa.array([3, 4], pa.int8()), "z": [5, 6]})
    batten.write(tmp_path, table, partition_by=["a", "b"])
    assert batten.open(tmp_path / "a=1").to_arrow().equals(table.slice(0, 1).drop_columns("a"))
    (tmp_path / "a=1" / "b=3").rename(tmp_path / "a=1" / "b=300")
    assert list(batten.open(tmp_path)["b"]) == [300, 4]


def test_a_damaged_record_is_reported(tmp_path):
    (tmp_path / "k=1").mkdir()
    table = pa.table({"id": [1]}, metadata={"batten:partitions": "0,AAAA"})
    pq.write_table(table, tmp_path / "k=1" / "a.parquet")
    with pytest.raises(batten.CorruptError, match=f"{tmp_path}.*batten:partitions"):
        batten.open(tmp_path)


def test_no_rows_keep_the_schema(tmp_path):
    table = keyed(pa.array([], pa.string())).select(["id", "k"])
    batten.write(tmp_path, table, partition_by="k")
    assert pq.read_table(tmp_path).equals(table)
    assert batten.open(tmp_path).to_arrow().equals(table)


@pytest.mark.parametrize(
    ("columns", "keys", "error", "words"),
    [
        ({"id": [1]}, "k", batten.SchemaError, "'k'"),
        ({"k": [1]}, "k", batten.SchemaError, "every column"),
        ({"id": [1], "k": [1]}, ["k", "k"], ValueError, "twice"),
        ({"id": [1], "": [1]}, [""], ValueError, "empty"),
        ({"id": [1], "k": [[1]]}, "k", batten.SchemaError, "'k'.*cannot hold"),
        ({"id": [1], "k": [b"x"]}, "k", batten.SchemaError, "'k'.*cannot hold"),
        ({"id": [1], "k": ["__HIVE_DEFAULT_PARTITION__"]}, "k", batten.SchemaError, "as null"),
        ({"id": [1], "k": ["x" * 254]}, "k", batten.LimitError, "'k'.*255"),
        ({"id": [1], "k": pa.array([2**62], pa.timestamp("s"))}, "k", batten.SchemaError, "year"),
        ({"id": range(100_001), "k": range(100_001)}, "k", batten.LimitError, "100000"),
    ],
)
def test_refusals_leave_nothing(tmp_path, columns, keys, error, words):
    with pytest.raises(error, match=f"out.*{words}"):
        batten.write(tmp_path / "out", pa.table(columns), partition_by=keys)
    assert entries(tmp_path) == []


@pytest.mark.parametrize("occupant", ["out", "out/notes.txt", "out/k=1/old.parquet", "out/.hidden"])
def test_what_is_there_is_neither_joined_nor_removed(tmp_path, occupant):
    (tmp_path / occupant).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / occupant).write_text("mine")
    before = entries(tmp_path)
    with pytest.raises(FileExistsError, match="new or empty folder"):
        batten.write(tmp_path / "out", {"id": [1], "k": [1]}, partition_by="k")
    assert entries(tmp_path) == before
    assert (tmp_path / occupant).read_text() == "mine"


@pytest.mark.parametrize("exists", [False, True])
def test_rivals_during_the_write(tmp_path, exists):
    folder = tmp_path / "out"
    if exists:
        folder.mkdir()

    def records():
        yield {"id": 1, "k": 1}
        with pytest.raises(batten.LockedError):
            batten.write(folder, {"id": [2], "k": [2]}, partition_by="k")
        folder.mkdir(exist_ok=True)
        (folder / "late.parquet").write_text("mine")

    with pytest.raises(FileExistsError, match=r"late\.parquet"):
        batten.write(folder, records(), partition_by="k")
    assert entries(tmp_path) == ["out", "out/late.parquet"]


def test_the_working_directory_stays_the_same_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batten.write(".", {"id": [1], "k": [1]}, partition_by="k")
    assert entries(".") == ["k=1", "k=1/part-000000.parquet"]


def test_a_dead_writers_remains_are_replaced(tmp_path):
    script = """if True:
        import os, sys, batten
        batten.write(sys.argv[1], map(os._exit, [9]), partition_by="k")"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "out"]).returncode == 9
    (tree,) = (path for path in tmp_path.iterdir() if path.is_dir())
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept" / "file").touch()
    (tree / "k=9").mkdir()
    (tree / "k=9" / "link").symlink_to(tmp_path / "kept")
    batten.write(tmp_path / "out", {"id": [1], "k": [1]}, partition_by="k")
    assert entries(tmp_path) == [
        "kept",
        "kept/file",
        "out",
        "out/k=1",
        "out/k=1/part-000000.parquet",
    ]


@pytest.mark.slow
def test_memory_and_descriptors_stay_bounded(tmp_path):
    script = """if True:
        import re, resource, sys, numpy as np, batten
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        rows = ({"id": i, "k": i % 100, "x": np.full(2**15, i, np.int64)} for i in range(6000))
        batten.write(sys.argv[1], rows, partition_by="k", compression="lz4", sync=False)
        print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""
    peak = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert int(peak) * 1024 < 900e6, "the rows take 1.57 GB"
    assert len(list(tmp_path.glob("k=7/*"))) > 1
    found = pq.read_table(tmp_path, columns=["id", "k"]).sort_by("id")
    assert found.to_pydict() == {"id": list(range(6000)), "k": [i % 100 for i in range(6000)]}
    last = batten.open(tmp_path).read(filters=[("id", "==", 5999)])[0]
    assert last["k"] == 99 and (last["x"] == 5999).all()

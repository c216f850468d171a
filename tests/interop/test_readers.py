"""Which library reads which layout: the table in docs/compatibility.md.

pip install pyarrow polars duckdb fastparquet arro3-io pyspark   # pyspark needs Java
pytest tests/interop
"""

import os
import sys

import arro3.io
import batten
import duckdb
import fastparquet
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    session = (
        SparkSession.builder.master("local[1]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config("spark.hadoop.parquet.page.verify-checksum.enabled", "true")
        .getOrCreate()
    )
    yield session
    session.stop()


def files(path):
    return sorted(map(str, path.glob("part-*"))) if path.is_dir() else [str(path)]


def pattern(path):
    return str(path / "part-*" if path.is_dir() else path)


def arrow_rs_rows(read, path):
    return [row for file in files(path) for row in pa.table(read(file).read_all()).to_pylist()]


def duckdb_rows(path):
    sql = duckdb.connect(config={"autoinstall_known_extensions": False})
    return sql.read_parquet(pattern(path)).to_arrow_table().to_pylist()


def spark_rows(frame):
    return [row.asDict(recursive=True) for row in frame.collect()]


READERS = {
    ("pyarrow", "parquet"): lambda path: pq.read_table(path).to_pylist(),
    ("pyarrow", "arrow"): lambda path: (
        pa.dataset.dataset(path, format="ipc").to_table().to_pylist()
    ),
    ("pyarrow", "arrows"): lambda path: pa.ipc.open_stream(path).read_all().to_pylist(),
    ("polars", "parquet"): lambda path: pl.read_parquet(pattern(path)).to_dicts(),
    ("polars", "arrow"): lambda path: pl.read_ipc(pattern(path)).to_dicts(),
    ("polars", "arrows"): lambda path: pl.read_ipc_stream(path).to_dicts(),
    ("duckdb", "parquet"): duckdb_rows,
    ("arrow-rs", "parquet"): lambda path: arrow_rs_rows(arro3.io.read_parquet, path),
    ("arrow-rs", "arrow"): lambda path: arrow_rs_rows(arro3.io.read_ipc, path),
    ("arrow-rs", "arrows"): lambda path: arrow_rs_rows(arro3.io.read_ipc_stream, path),
}
PARQUET_LAYOUTS = ["parquet", "parquet folder"]


@pytest.mark.parametrize(("library", "format_"), READERS)
def test_logs(logs, records, library, format_):
    for layout, path in logs.items():
        if layout.split()[0] == format_:
            assert READERS[library, format_](path) == records, layout


@pytest.mark.parametrize("layout", PARQUET_LAYOUTS)
def test_fastparquet_reads_flat_columns(logs, records, layout):
    flat = ["step", "loss", "note"]
    frames = [fastparquet.ParquetFile(file).to_pandas(flat) for file in files(logs[layout])]
    rows = [row for frame in frames for row in frame.to_dict("records")]
    assert rows == [{name: record[name] for name in flat} for record in records]


@pytest.mark.parametrize("layout", PARQUET_LAYOUTS)
def test_parquet_java(logs, records, layout, spark):
    frame = spark.read.parquet(str(logs[layout]))
    assert sorted(spark_rows(frame), key=lambda row: row["step"]) == records
    assert spark_rows(frame.filter("note = 'n47'")) == [records[47]]


@pytest.mark.parametrize("encodings", [(), ("delta", "byte_stream_split")], ids=str)
@pytest.mark.parametrize("compression", ["auto", "none", "zstd", "lz4", "snappy", "gzip", "brotli"])
def test_whole_files(tmp_path, spark, compression, encodings):
    rng, count, path = np.random.default_rng(0), 40_000, tmp_path / "whole.parquet"
    table = pa.table(
        {
            "key": np.arange(count),
            "price": pa.array(rng.random(count), mask=rng.random(count) < 0.1),
            "word": rng.integers(0, 700, count).astype(str),
            "flag": rng.random(count) < 0.5,
        }
    )
    batten.write(path, table, compression=compression, encodings=encodings, sync=False)
    assert pa.table(arro3.io.read_parquet(path).read_all()).equals(table)
    if not encodings:
        frame = fastparquet.ParquetFile(str(path)).to_pandas()
        assert pa.table(frame).cast(table.schema).equals(table)
    if compression != "brotli":  # Spark ships no codec for it.
        frame = spark.read.parquet(str(path))
        assert frame.toArrow().equals(table)
        assert spark_rows(frame.filter("key = 33333")) == table[33333:33334].to_pylist()


def test_long_rows(tmp_path, spark):
    """Padded page headers, and then a row that spans pages."""
    rows = [np.arange(size, dtype=np.float32) for size in (100, 1_500_000, 3)]
    table, path = pa.table({"n": [0, 1, 2], "x": rows}), tmp_path / "long.parquet"
    for compression in ("none", "zstd"):
        batten.write(path, table, compression=compression, sync=False)
        assert pa.table(arro3.io.read_parquet(path).read_all()).equals(table)
        found = spark.read.parquet(str(path)).filter("n > 0").toArrow()
        assert found.cast(table.schema).equals(table[1:])


def test_spark_gives_every_edited_row_group_to_some_task(tmp_path, spark):
    """Widening moves the first chunks to the file's end, far from the rest of their row groups."""
    path, noise = tmp_path / "edited.parquet", np.random.default_rng(0).random(400_000)
    batten.write(path, {"n": np.zeros(400_000, np.int8), "noise": noise}, batch_rows=100_000)
    with batten.writer(path) as log:
        log.append({"n": 0.5, "noise": 0.0})
    spark.conf.set("spark.sql.files.maxPartitionBytes", "300000")
    try:
        found = spark.read.parquet(str(path)).toArrow()["noise"].to_numpy()
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert np.array_equal(np.sort(found), np.sort([*noise, 0.0]))


def narrow_rows(name):
    """Decoded images, 16-bit audio or token ids, enough for an identity dictionary."""
    rng = np.random.default_rng(0)
    if name == "images":
        return list(rng.integers(0, 256, (12, 3, 101, 99), np.uint8))
    if name == "pcm":
        sizes = rng.integers(16_000, 48_000, 24)
        return [(rng.standard_normal(size) * 3_000).astype(np.int16) for size in sizes]
    return [(rng.zipf(1.2, n) % 50_257).astype(np.uint16) for n in rng.geometric(1 / 400, 1_600)]


@pytest.mark.parametrize("name", ["images", "pcm", "tokens"])
def test_identity_dictionaries(tmp_path, spark, name):
    rows, path = narrow_rows(name), tmp_path / "narrow.parquet"
    batten.write(path, {"n": np.arange(len(rows)), "x": rows}, sync=False)
    chunk = pq.read_metadata(path).row_group(0).column(1)
    assert (chunk.compression, chunk.has_dictionary_page) == ("UNCOMPRESSED", True)
    expected = [{"n": n, "x": row.ravel().tolist()} for n, row in enumerate(rows)]
    if name == "images":
        expected = [{**row, "x": {"data": row["x"], "shape": [3, 101, 99]}} for row in expected]
    for (library, format_), read in READERS.items():
        if format_ == "parquet":
            assert read(path) == expected, library
    frame = spark.read.parquet(str(path))
    assert frame.toArrow().to_pylist() == expected
    assert spark_rows(frame.filter("n = 7")) == [expected[7]]

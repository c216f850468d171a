"""batten.ParquetWriter, judged by the class of pyarrow's that it stands in for."""

import datetime
import decimal
import inspect
import io
import signal
import subprocess
import sys

import batten
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from support.arrow_strategies import PARQUET, assert_same, tables

N = 600
TABLE = pa.table(
    {
        "id": np.arange(N),
        "a kind": [f"kind {n % 3}" for n in range(N)],
        "x": np.arange(N) / 7,
        "when": pa.array(np.arange(N) * 10**6, pa.timestamp("ns")),
        "hits": [[{"pt": n % 2 / 2}] for n in range(N)],
    },
    metadata={"origin": "test"},
)

PROGRAM = """
import itertools, sys
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

schema = pa.schema([("step", pa.int64()), ("note", pa.string())])
with ParquetWriter(sys.argv[1], schema, compression="ZSTD", use_dictionary=["note"]) as writer:
    writer.add_key_value_metadata({"run": "7"})
    for step in itertools.count():
        batch = pa.record_batch([[step] * 5, ["abc"] * 5], schema=schema)
        writer.write(batch if step % 2 else pa.table(batch), row_group_size=2)
        print(step, flush=True)
"""


def killed_after(program, path, writes):
    """Returns how many writes the program had finished."""
    with subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(writes)]
        process.send_signal(signal.SIGKILL)
        return int(b"".join([*lines, process.stdout.read()]).split()[-1]) + 1


def test_a_program_is_mended_by_changing_its_import(tmp_path):
    path = str(tmp_path / "run.parquet")
    killed_after(PROGRAM, path, 12)
    with pytest.raises(pa.ArrowInvalid):
        pq.read_table(path)

    finished = killed_after(PROGRAM.replace("pyarrow.parquet", "batten"), path, 12)
    steps = pq.read_table(path)["step"].to_pylist()
    assert steps in [np.arange(count).repeat(5).tolist() for count in (finished, finished + 1)]
    assert duckdb.read_parquet(path).count("*").fetchall() == [(len(steps),)]
    assert pq.read_metadata(path).metadata[b"run"] == b"7"


def test_it_has_pyarrows_arguments_in_their_order():
    for method in ("__init__", "write", "write_table", "write_batch", "add_key_value_metadata"):
        theirs = list(inspect.signature(getattr(pq.ParquetWriter, method)).parameters)
        ours = list(inspect.signature(getattr(batten.ParquetWriter, method)).parameters)
        named = [name for name in theirs if name != "options"]
        assert ours[: len(named)] == named


def by_both(tmp_path, table=TABLE, row_group_size=None, **options):
    paths = [tmp_path / "ours.data", tmp_path / "theirs.data"]
    for kind, path in zip((batten.ParquetWriter, pq.ParquetWriter), paths, strict=True):
        with kind(path, table.schema, **options) as writer:
            writer.write_table(table, row_group_size)
    return paths


def chunks_of(path):
    group = pq.read_metadata(path).row_group(0)
    return [group.column(i) for i in range(group.num_columns)]


def value_encoding(chunk):
    return sorted(set(chunk.encodings) - {"RLE", "PLAIN"})


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({}, lambda chunk: (chunk.compression, chunk.path_in_schema)),
        ({"compression": None}, lambda chunk: chunk.compression),
        ({"compression": "LZ4", "compression_level": 9}, lambda chunk: chunk.compression),
        (
            {
                "compression": {"id": "gzip", "hits.list.element.pt": "Brotli"},
                "compression_level": {"id": 9},
            },
            lambda chunk: chunk.compression,
        ),
        ({"use_dictionary": False}, value_encoding),
        ({"use_dictionary": ["a kind"], "use_byte_stream_split": ["x"]}, value_encoding),
        (
            {
                "use_dictionary": False,
                "column_encoding": {
                    "id": "DELTA_BINARY_PACKED",
                    "a kind": "DELTA_BYTE_ARRAY",
                    "x": "PLAIN",
                },
            },
            value_encoding,
        ),
        ({"write_statistics": False}, lambda chunk: chunk.is_stats_set),
        ({"write_statistics": ["x"]}, lambda chunk: chunk.is_stats_set and chunk.statistics.max),
        (
            {"write_page_index": True, "write_page_checksum": True},
            lambda chunk: (chunk.has_column_index, chunk.has_offset_index),
        ),
        (
            {"bloom_filter_options": {"id": {"ndv": N, "fpp": 0.001}, "x": False, "a kind": True}},
            lambda chunk: bool(chunk.bloom_filter_offset),
        ),
        ({"coerce_timestamps": "ms"}, lambda chunk: str(chunk.statistics.logical_type)[:40]),
        ({"version": "2.4"}, lambda chunk: str(chunk.statistics.logical_type)[:40]),
        (
            {"flavor": "spark", "use_deprecated_int96_timestamps": False},
            lambda chunk: chunk.path_in_schema,
        ),
        (
            {"filesystem": pyarrow.fs.LocalFileSystem(), "data_page_version": "1.0"},
            lambda chunk: chunk.num_values,
        ),
    ],
)
def test_options_have_pyarrows_effect(tmp_path, options, shown):
    ours, theirs = by_both(tmp_path, **options)
    assert pq.read_table(ours, page_checksum_verification=True) == pq.read_table(theirs)
    assert pq.read_schema(ours).metadata[b"origin"] == b"test"
    assert list(map(shown, chunks_of(ours))) == list(map(shown, chunks_of(theirs)))


@pytest.mark.parametrize("options", [{"max_rows_per_page": 100}, {"data_page_size": 820}])
def test_pages_have_the_size_asked_for(tmp_path, options):
    ours, _ = by_both(tmp_path, **options)
    assert len(batten.open(ours).layout(pages=True)[0]["pages"]) == 6


def test_timestamps_lose_digits_only_if_that_is_allowed(tmp_path):
    table = pa.table({"t": pa.array([[1_234_567]], pa.list_(pa.timestamp("ns", "UTC")))})
    with pytest.raises(pa.ArrowInvalid, match="lose data"):
        by_both(tmp_path, table, coerce_timestamps="ms")
    ours, theirs = by_both(tmp_path, table, coerce_timestamps="ms", allow_truncated_timestamps=True)
    assert pq.read_table(ours) == pq.read_table(theirs)


def test_only_sorted_row_groups_state_the_order(tmp_path):
    order = (pq.SortingColumn(0, descending=True, nulls_first=True),)
    ours, _ = by_both(tmp_path, TABLE.take([2, 1, 0, 3, 5, 4]), 3, sorting_columns=order)
    assert [pq.read_metadata(ours).row_group(i).sorting_columns for i in (0, 1)] == [order, ()]


@pytest.mark.parametrize(
    "options",
    [
        {"version": "1.0"},
        {"data_page_version": "2.0"},
        {"use_compliant_nested_type": False},
        {"encryption_properties": object()},
        {"dictionary_pagesize_limit": 100},
        {"store_schema": False},
        {"use_content_defined_chunking": True},
        {"min_compression_savings": 0.5},
        {"use_deprecated_int96_timestamps": True},
        {"flavor": "spark"},
        {"store_decimal_as_integer": True},
        {"write_time_adjusted_to_utc": True},
        {"use_byte_stream_split": ["id"]},
        {"column_encoding": {"a kind": "DELTA_LENGTH_BYTE_ARRAY"}, "use_dictionary": False},
        {"filesystem": pyarrow.fs.SubTreeFileSystem("/", pyarrow.fs.LocalFileSystem())},
        {"where": io.BytesIO()},
        {"where": "memory://a.parquet"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_other_options_are_refused_by_name_and_spare_the_file(tmp_path, options):
    (path := tmp_path / "t.parquet").write_bytes(b"precious")
    more = pa.table({"price": [decimal.Decimal("1.5")], "time": [datetime.time(1)]})
    with pytest.raises(batten.UnsupportedError, match=f"`{next(iter(options))}`"):
        batten.ParquetWriter(
            **{"where": path, "schema": pa.schema([*TABLE.schema, *more.schema]), **options}
        )
    assert path.read_bytes() == b"precious"


def test_a_writers_life(tmp_path):
    path, footers = tmp_path / "t.parquet", []
    pq.write_table(pa.table({"old": [1]}), path)
    writer = batten.ParquetWriter(path, TABLE.schema, metadata_collector=footers)
    assert pq.read_table(path) == TABLE.slice(0, 0)
    with pytest.raises(batten.LockedError):
        batten.ParquetWriter(path, TABLE.schema)
    writer.write_table(TABLE, row_group_size=400)
    writer.write_batch(TABLE.to_batches()[0])
    writer.write_table(TABLE.slice(0, 0))
    with pytest.raises(ValueError, match="Table schema does not match"):
        writer.write_table(TABLE.drop_columns("x"))
    with pytest.raises(TypeError):
        writer.write({"id": [1]})
    writer.add_key_value_metadata({"origin": "changed", b"more": b"bytes"})
    assert writer.is_open and pq.read_table(path) == pa.concat_tables([TABLE, TABLE])
    writer.close()
    writer.close()
    (footer,) = footers
    assert [footer.row_group(i).num_rows for i in range(footer.num_row_groups)] == [400, 200, 600]
    assert (footer.metadata[b"origin"], footer.metadata[b"more"]) == (b"changed", b"bytes")
    with pytest.raises(ValueError, match="closed"):
        writer.write_table(TABLE)
    with pytest.raises(IsADirectoryError):
        batten.ParquetWriter(tmp_path, TABLE.schema)


def test_a_data_frame_comes_back(tmp_path):
    frame = (
        TABLE.select(["id", "a kind", "x"])
        .to_pandas()
        .astype({"a kind": "category"})
        .set_index("x")
    )
    ours, theirs = by_both(tmp_path, pa.Table.from_pandas(frame))
    assert pq.read_table(ours).to_pandas().equals(frame)
    assert pq.read_schema(ours) == pq.read_schema(theirs)


@given(tables(PARQUET, max_rows=20, max_batches=1))
def test_random_tables_read_as_pyarrows_do(tmp_path_factory, table):
    ours, theirs = by_both(tmp_path_factory.getbasetemp(), table)
    assert_same(pq.ParquetFile(ours).read(), pq.ParquetFile(theirs).read())

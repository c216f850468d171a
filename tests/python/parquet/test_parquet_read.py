"""What pyarrow, polars and DuckDB write, Batten reads with the same types and values."""

import dataclasses
import io
import itertools
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.arrow_strategies import COMMON, PARQUET, assert_same, random_array, tables
from support.parquet_reading import (
    CODECS,
    ENCODINGS,
    PAGE_OPTIONS,
    assert_parts_match,
    written_by_pyarrow,
)


def assert_reads_back(stored, table, is_mapped=True):
    """The values are the table's, and the types are those that pyarrow reads."""
    dataset = batten.open(stored if is_mapped else io.BytesIO(stored), checksums="always")
    got = dataset.to_arrow()
    assert got.schema == pq.read_schema(io.BytesIO(stored))
    assert_same(got, table, check_types=False)
    assert_parts_match(dataset, table, most_rows=50)


@given(tables(PARQUET, max_rows=120), PAGE_OPTIONS, st.booleans())
def test_pyarrow_files(table, options, is_mapped):
    assert_reads_back(written_by_pyarrow(table, **options), table, is_mapped)


@given(tables(COMMON, max_rows=100), st.sampled_from([64, None]), st.sampled_from(CODECS[1:]))
def test_polars_files(table, page_size, codec):
    sink = io.BytesIO()
    pl.from_arrow(table).write_parquet(sink, compression=codec, data_page_size=page_size)
    assert_reads_back(sink.getvalue(), table)


@given(tables(COMMON, max_rows=100), st.sampled_from(["v1", "v2"]))
def test_duckdb_files(tmp_path, table, version):
    path = tmp_path / "duck.parquet"
    duckdb.from_arrow(table).query("t", f"copy t to '{path}' (parquet_version {version})")
    assert_reads_back(path.read_bytes(), table)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_every_encoding(encoding, version):
    rng = np.random.default_rng(3)
    fields = [pa.field(str(i), type_) for i, type_ in enumerate(ENCODINGS[encoding] * 3)]
    table = pa.table([random_array(field, 1500, rng) for field in fields], pa.schema(fields))
    stored = written_by_pyarrow(
        table,
        use_dictionary=False,
        column_encoding=encoding,
        data_page_version=version,
        max_rows_per_page=1100,
    )
    assert encoding in pq.read_metadata(io.BytesIO(stored)).row_group(0).column(0).encodings
    assert_same(batten.open(stored).to_arrow(), table)


RESTORED = [
    pa.date64(),
    pa.time32("s"),
    pa.timestamp("s", "Asia/Tokyo"),
    pa.string_view(),
    pa.binary_view(),
    pa.list_view(pa.int16()),
    pa.large_list_view(pa.string()),
    pa.dictionary(pa.int8(), pa.large_string(), ordered=True),
    pa.dictionary(pa.uint16(), pa.int64()),
    pa.map_(pa.large_string(), pa.duration("ms"), keys_sorted=True),
]


@pytest.mark.parametrize("store_schema", [True, False])
def test_types_that_only_the_arrow_schema_knows(store_schema):
    rng = np.random.default_rng(4)
    columns = {str(t): random_array(pa.field("", t), 60, rng) for t in RESTORED}
    columns["json"] = pa.array(["{}", None, "[1]"] * 20, pa.json_())
    columns["uuid"] = pa.array([bytes(range(16)), None] * 30, pa.uuid())
    columns["tensor"] = pa.FixedShapeTensorArray.from_numpy_ndarray(rng.random((60, 2, 3)))
    stored = written_by_pyarrow(pa.table(columns), store_schema=store_schema)
    assert_reads_back(stored, pq.read_table(io.BytesIO(stored)))


@given(
    tables(dataclasses.replace(PARQUET, containers=("fixed_list", "struct", "list")), max_rows=40)
)
def test_fixed_lists_with_nulls(table):
    assert_same(batten.open(written_by_pyarrow(table)).to_arrow(), table)


def test_metadata_is_kept_and_the_arrow_schema_hidden():
    item = pa.field("element", pa.int8(), metadata={"unit": "m", "PARQUET:field_id": "7"})
    schema = pa.schema([pa.field("a", pa.list_(item), metadata={"k": "v"})], {"run": "12"})
    got = batten.open(written_by_pyarrow(pa.table([[[1]]], schema=schema))).to_arrow().schema
    assert got.metadata == {b"run": b"12"}
    assert got.field("a").metadata == {b"k": b"v"}
    assert got.field("a").type.value_field.metadata == item.metadata


def test_categories_keep_their_order_and_unused_ones():
    column = pa.DictionaryArray.from_arrays([2, None, 0], ["z", "unused", "a"], ordered=True)
    got = batten.open(written_by_pyarrow(pa.table({"c": column}))).to_arrow()["c"].chunk(0)
    assert got.equals(column)


def test_int96_before_1970_rounds_down_to_a_coarser_unit():
    column = pa.array([-1, 1_999_999_999, None], pa.timestamp("ns"))
    stored = written_by_pyarrow(pa.table({"t": column}), use_deprecated_int96_timestamps=True)
    assert batten.open(stored).to_arrow()["t"].chunk(0).equals(column)
    seconds = batten.open(stored, int96_unit="s").to_arrow()["t"]
    assert seconds.cast(pa.int64()).to_pylist() == [-1, 1, None]


def test_projection_reaches_nested_leaves_and_reads_no_others():
    rows = [{"s": {"a": i, "b": {"c": [i], "d": "x" * 9}} if i % 3 else None} for i in range(50)]
    stored = bytearray(written_by_pyarrow(pa.Table.from_pylist(rows)))
    unwanted = pq.read_metadata(io.BytesIO(stored)).row_group(0).column(0)
    start, size = unwanted.dictionary_page_offset, unwanted.total_compressed_size
    stored[start : start + size] = b"\xff" * size
    got = batten.open(bytes(stored)).read([("s", "b", "c")]).to_arrow().to_pylist()
    assert got == [{"s": {"b": {"c": [i]}} if i % 3 else None} for i in range(50)]


def large_table(rows):
    """Columns that are divided among threads in each of the ways that there are."""
    rng = np.random.default_rng(5)
    offsets = np.concatenate([[0], np.cumsum(rng.poisson(3, rows))]).astype(np.int32)
    items = rng.standard_normal(offsets[-1], np.float32)
    numbers = rng.integers(1 << 40, size=rows)
    return pa.table(
        {
            "flat": pa.array(numbers, mask=rng.random(rows) < 0.1),
            "list": pa.ListArray.from_arrays(offsets, items),
            "holes": pa.ListArray.from_arrays(offsets, pa.array(items, mask=items > 1)),
            "text": pa.array(numbers).cast(pa.string()),
            "texts": pa.ListArray.from_arrays(offsets, pa.array(items > 0).cast(pa.string())),
            "flag": numbers % 3 == 0,
        }
    )


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_threads_divide_a_column_by_page(version):
    table = large_table(400_000)
    stored = written_by_pyarrow(table, data_page_version=version, dictionary_pagesize_limit=400_000)
    dataset = batten.open(stored, threads=7)
    assert dataset.to_arrow().equals(table)
    assert dataset[30_001:390_000].to_arrow().equals(table[30_001:390_000])
    assert dataset.take(range(5, 400_000, 997)).to_arrow().equals(table[5::997])
    for name in table.column_names:
        assert dataset.read([name]).to_arrow().equals(table.select([name]))


@pytest.mark.parametrize(("version", "codec"), [("1.0", "snappy"), ("2.0", "zstd")])
def test_long_rows_with_a_huge_dictionary(version, codec):
    values = np.random.default_rng(6).standard_normal(3_600_000, np.float32)
    values[1_700_000:2_000_000] = 1  # So that the values overtake the indices.
    table = pa.table({"a": pa.ListArray.from_arrays([0, 2_000_000, 3_600_000], values)})
    stored = written_by_pyarrow(table, data_page_version=version, compression=codec)
    for threads in (1, 3):
        assert batten.open(stored, threads=threads).to_arrow().equals(table)


def test_threads_share_one_dataset():
    table = large_table(30_000)
    dataset = batten.open(written_by_pyarrow(table, max_rows_per_page=200))
    starts = np.random.default_rng(7).integers(29_000, size=200).tolist()
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda start: dataset[start : start + 150].to_arrow(), starts)
    assert all(part.equals(table.slice(at, 150)) for at, part in zip(starts, parts, strict=True))


def test_a_forked_child_reads_with_threads():
    table = large_table(100_000)
    dataset = batten.open(written_by_pyarrow(table), threads=3)
    wanted = dataset["list"].to_ragged().content.sum()

    def read_again():
        assert dataset["list"].to_ragged().content.sum() == wanted

    child = multiprocessing.get_context("fork").Process(target=read_again)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("has_index", [False, True])
def test_a_row_needs_only_its_own_page(has_index):
    numbers = np.arange(10_000) * 7919
    table = pa.table({"n": numbers})
    options = {"use_dictionary": False, "compression": "none", "write_page_checksum": True}
    stored = written_by_pyarrow(
        table, max_rows_per_page=1000, write_page_index=has_index, **options
    )
    damaged = stored.replace(numbers[4500:4502].tobytes(), bytes(16))
    dataset = batten.open(damaged, checksums="always")
    assert dataset.take([3999, 5000]).to_arrow().equals(table.take([3999, 5000]))
    assert dataset[5000:].to_arrow().equals(table[5000:])
    with pytest.raises(batten.CorruptError, match=r"column 'n'.*page at byte.*checksum"):
        dataset[4000]


def test_slices_inside_a_row_agree_with_numpy():
    rng = np.random.default_rng(8)
    rows = [[rng.random(n).tolist() for n in sizes] for sizes in ([700, 0, 90], [], [3, 2000])]
    for codec, size in itertools.product(["none", "zstd"], [100, 1 << 20]):
        stored = written_by_pyarrow(pa.table({"a": rows}), compression=codec, data_page_size=size)
        column = batten.open(stored)["a"]
        for (i, k), part in itertools.product([(0, 0), (0, 1), (0, 2), (2, 1)], np.s_[:5, 80:900]):
            assert column[i, k, part].tolist() == rows[i][k][part]


def test_decoding_beyond_the_limit_is_refused():
    stored = written_by_pyarrow(pa.table({"a": np.zeros(1_000_000)}))
    dataset = batten.open(stored, max_decoded_bytes=1 << 20)
    with pytest.raises(batten.LimitError, match=r"column 'a'.*1048576 bytes"):
        dataset.read()
    assert dataset[999_999] == {"a": 0}


def test_a_summary_file_points_to_its_folder(tmp_path):
    table, collected = pa.table({"a": [1]}), []
    pq.write_to_dataset(table, tmp_path, metadata_collector=collected)
    pq.write_metadata(table.schema, tmp_path / "_metadata", metadata_collector=collected)
    with pytest.raises(batten.UnsupportedError, match="summary of other files"):
        batten.open(tmp_path / "_metadata").read()


@pytest.mark.parametrize(
    "value",
    [
        "[i, i]::int[2]",
        "list_resize([i], 300, 0)::int[300]",
        "[[i, 1], case when i % 2 = 0 then [2, i] end]::int[2][2]",
        "{'s': [{'x': i}, null]::struct(x int)[2]}",
    ],
)
def test_duckdb_null_arrays(tmp_path, value):
    path = str(tmp_path / "a.parquet")
    made = duckdb.sql(f"select case when i % 5 > 1 then {value} end x from range(90) t(i)")
    made.to_parquet(path)
    dataset = batten.open(path)
    assert dataset.to_arrow().to_pylist() == pa.table(made).to_pylist()
    assert_parts_match(dataset, pa.table(made))


def test_a_type_that_arrow_lacks_leaves_the_other_fields_their_types():
    sink, waits = io.BytesIO(), pl.Series([5]).cast(pl.Duration("ms"))
    frame = pl.DataFrame({"big": pl.Series([1], dtype=pl.Int128), "wait": waits})
    frame.with_columns(both=pl.struct("big", "wait"), many=pl.concat_list("big")).write_parquet(
        sink
    )
    got = batten.open(sink.getvalue())[0]
    assert got["wait"] == got["both"]["wait"] == waits[0]
    assert [got["big"]] == [got["both"]["big"]] == got["many"] == [(1).to_bytes(16, "little")]


def test_a_type_that_arrow_lacks_reads_as_it_is_stored():
    sink = io.BytesIO()
    pl.DataFrame({"big": pl.Series([1], dtype=pl.Int128), "n": [7]}).write_parquet(sink)
    got = batten.open(sink.getvalue()).to_arrow()
    assert got.schema.types == [pa.binary(16), pa.int64()]
    assert got["n"].to_pylist() == [7]


def test_numpy_seconds_keep_their_unit(tmp_path):
    times, path = np.array([-5, 0, 1_700_000_000], "datetime64[s]"), tmp_path / "t.parquet"
    for _ in range(2):
        with batten.writer(path) as log:
            log.append({"t": times})
    for row in batten.open(path):
        assert row["t"].dtype == times.dtype
        assert np.array_equal(row["t"], times)
    assert pq.read_table(path)["t"].to_pylist() == [times.tolist()] * 2


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_siblings_whose_levels_agree_on_all_pages_some_or_none(version, threads):
    rng = np.random.default_rng(7)
    offsets = np.r_[0, rng.integers(5, size=3000).cumsum()].astype("i4")
    count = int(offsets[-1])
    common, places = rng.random(count) < 0.2, np.arange(count)
    masks = [common, common, common ^ (places == count - 1), common ^ (places == 2500), ~common]
    leaves = [pa.array(rng.integers(9, size=count), mask=mask) for mask in masks]
    leaves += [leaves[0].cast(pa.string()), leaves[0].cast(pa.bool_())]
    items = pa.StructArray.from_arrays(leaves, list("abcdefg"), mask=pa.array(places % 11 == 0))
    table = pa.table({"items": pa.ListArray.from_arrays(offsets, items)})
    stored = written_by_pyarrow(table, data_page_version=version, max_rows_per_page=400)
    dataset = batten.open(stored, threads=threads)
    assert_same(dataset.to_arrow(), table)
    assert_same(dataset[500:2900].to_arrow(), table.slice(500, 2400))

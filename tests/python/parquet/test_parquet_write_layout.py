"""The pages, statistics and indexes of the Parquet files that Batten writes."""

import decimal
import math
import struct
import zlib

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from support import parquet_layout as layout
from support.arrow_strategies import COMMON_LEAVES, Profile, tables


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("layout") / "table.parquet"


def written(path, columns, **options):
    """The file's bytes, and the chunks of its first row group."""
    batten.write(path, pa.table(columns), sync=False, **options)
    data = path.read_bytes()
    return data, layout.row_groups(data)[0]


def column_metadata(path, column=0):
    return pq.read_metadata(path).row_group(0).column(column)


def statistics_of(path, values):
    written(path, {"x": values})
    return column_metadata(path).statistics


# ---- Statistics ----


@given(tables(Profile(COMMON_LEAVES, ())))
def test_statistics_match_the_values(path, table):
    batten.write(path, table, sync=False)
    for index, values in enumerate(table.columns if table.num_rows else []):
        found = column_metadata(path, index).statistics
        assert found.null_count == values.null_count
        if pa.types.is_floating(values.type):
            values = values.filter(pc.invert(pc.is_nan(values)))
        least, most = (bound.as_py() for bound in pc.min_max(values).values())
        assert found.has_min_max == (least is not None)
        if isinstance(least, str | bytes) and max(len(least), len(most)) > 16:
            assert found.min <= least and most <= found.max
        elif least is not None:
            assert (found.min, found.max) == (least, most)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_float_bounds_skip_nan_and_cover_both_zeros(path, dtype):
    def bounds(*values):
        stored = written(path, {"x": np.array(values, dtype)})[1][0].entry[3][12]
        found = [repr(float(np.frombuffer(stored[i], dtype)[0])) for i in (6, 5) if i in stored]
        return (*found, stored[9])

    assert bounds(math.nan, 2, -math.nan, -3) == ("-3.0", "2.0", 2)
    assert bounds(0.0, 1) == ("-0.0", "1.0", 0)
    assert bounds(-math.inf, -0.0) == ("-inf", "0.0", 0)
    assert bounds(math.nan) == (1,)


@pytest.mark.parametrize("count", [100, 50_000, 2_200_000])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_the_nans_of_tensors_are_counted(path, dtype, count):
    values = np.zeros(count, dtype)
    values[:6] = [math.nan, -math.nan, math.inf, -math.inf, np.finfo(dtype).max, -1]
    values.view(f"u{values.itemsize}")[-1] = values.view(f"u{values.itemsize}")[2] + 1
    chunk = written(path, {"x": pa.ListArray.from_arrays([0, count], values)})[1][0]
    assert chunk.entry[3][12] == {3: 0, 9: 3}
    stored = pq.read_table(path, page_checksum_verification=True)["x"].chunk(0).values
    assert stored.to_numpy().tobytes() == values.tobytes()
    assert pl.read_parquet(path)["x"].list.len().to_list() == [count]


@pytest.mark.parametrize(
    ("type_", "legacy", "in_duckdb"),
    [
        (pa.timestamp("ms"), "TIMESTAMP_MILLIS", "TIMESTAMP"),
        (pa.timestamp("us"), "TIMESTAMP_MICROS", "TIMESTAMP"),
        (pa.timestamp("ns"), None, "TIMESTAMP_NS"),
        (pa.time32("ms"), "TIME_MILLIS", "TIME"),
        (pa.time64("us"), "TIME_MICROS", "TIME"),
    ],
)
def test_local_times_have_their_legacy_annotation_and_stay_local(path, type_, legacy, in_duckdb):
    table = pa.table({"x": pa.array([1000], type_)})
    batten.write(path, table, sync=False)
    query = f"select converted_type from parquet_schema('{path}') where name = 'x'"
    assert duckdb.sql(query).fetchall() == [(legacy,)]
    assert duckdb.sql(f"select typeof(x) from '{path}'").fetchall() == [(in_duckdb,)]
    assert pq.read_table(path) == table == batten.open(path).to_arrow()


def test_unsigned_and_decimal_order(path):
    for dtype in ("u1", "u2", "u4", "u8"):
        found = statistics_of(path, np.array([np.iinfo(dtype).max, 1], dtype))
        assert (found.min, found.max) == (1, np.iinfo(dtype).max)
    found = statistics_of(path, pa.array(map(decimal.Decimal, ["-1.5", "300.0", "-200.0"])))
    assert (found.min, found.max) == (-200, 300)


@pytest.mark.parametrize(
    "letter", ["a", "\x7f", "é", "\u07ff", "\ud7ff", "\uffff", "😀", "\U0010ffff"]
)
def test_long_text_is_cut_to_bounds_that_are_text(path, letter):
    text = "x" + letter * 100
    stored = written(path, {"x": [text]})[1][0].entry[3][12]
    assert stored[6].decode() < text < stored[5].decode()
    assert max(len(stored[5]), len(stored[6])) <= 64
    assert (stored[7], stored[8]) == (False, False)


def test_bytes_with_no_short_upper_bound(path):
    assert not statistics_of(path, [b"\xff" * 100, b"a"]).has_min_max
    assert statistics_of(path, [b"a" + b"\xff" * 100]).max == b"b"


def test_the_column_index_describes_each_page(path):
    rows = np.arange(60_000)
    columns = {
        "up": pa.array(rows, mask=rows < 20_000),
        "down": -rows,
        "any": rows % 25_000,
        "nan": np.where(rows < 20_000, np.nan, 1.0),
    }
    data, chunks = written(path, columns)
    assert [chunk.column_index[4] for chunk in chunks[:3]] == [1, 2, 0]
    assert chunks[3].column_index is None
    for chunk, values in zip(chunks[:3], pa.table(columns).columns, strict=False):
        places, index = chunk.offset_index[1], chunk.column_index
        assert [(p[1], p[1] + p[2]) for p in places] == [
            (p.offset, p.end) for p in chunk.data_pages
        ]
        starts = [place[3] for place in places] + [len(rows)]
        for page in range(len(places)):
            part = values[starts[page] : starts[page + 1]]
            bounds = [b.as_py() for b in pc.min_max(part).values()]
            wanted = [b"" if bound is None else struct.pack("<q", bound) for bound in bounds]
            assert [index[2][page], index[3][page]] == wanted
            assert (index[1][page], index[5][page]) == (bounds[0] is None, part.null_count)
    for page in chunks[0].pages:
        assert page.header[4] % 2**32 == zlib.crc32(data[page.body_offset : page.end])


def test_indexes_lie_together_in_a_whole_file(path):
    data, _ = written(path, {"a": range(30), "b": range(30)}, batch_rows=10)
    chunks = [chunk for group in layout.row_groups(data) for chunk in group]
    extents = [(c.entry[field], c.entry[field + 1]) for field in (6, 4) for c in chunks]
    assert extents[0][0] >= chunks[-1].pages[-1].end
    ends = [offset + size for offset, size in extents]
    assert [offset for offset, _ in extents[1:]] + [layout.footer_start(data)] == ends


def test_digests_follow_content_alone(tmp_path):
    with batten.writer(tmp_path / "a.parquet", sync=False) as log:
        for last in (1, 2, 1):
            log.append({"n": 0, "t": np.array([[0, last]], "f4")})
    groups = layout.row_groups((tmp_path / "a.parquet").read_bytes())
    first, second, third = (group[0].entry[3][8] for group in groups)
    assert first == third != second


# ---- Encodings and codecs ----


def test_auto_compresses_only_where_it_pays(path):
    rng, rows = np.random.default_rng(1), 50_000
    columns = {
        "noise": rng.integers(-(2**63), 2**63, rows),
        "counter": np.arange(rows),
        "category": rng.choice(["a", "bb", "ccc", "dddd"], rows),
    }
    written(path, columns)
    noise, counter, category = (column_metadata(path, i) for i in range(3))
    assert (noise.compression, noise.has_dictionary_page) == ("UNCOMPRESSED", False)
    assert (counter.compression, counter.has_dictionary_page) == ("ZSTD", False)
    assert category.has_dictionary_page
    assert category.total_compressed_size < rows / 3


@pytest.mark.parametrize("compression", ["zstd", "lz4", "snappy", "gzip", "brotli"])
def test_a_named_codec_applies_to_tensors_too(path, compression):
    batten.write(path, [{"t": np.zeros((50, 50))}], sync=False, compression=compression)
    assert column_metadata(path).compression == compression.upper()


# ---- Mappable pages ----


@pytest.mark.parametrize("compression", ["auto", "none"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "u8"])
def test_tensors_lie_in_the_file_as_aligned_arrays(path, dtype, compression):
    rng = np.random.default_rng(2)
    tensors = [rng.integers(0, 9, (3, 20 + 7 * i)).astype(dtype) for i in range(70)]
    path.unlink(missing_ok=True)
    with batten.writer(path, sync=False, compression=compression) as log:
        for step, tensor in enumerate(tensors):  # The text moves each page to another offset.
            log.append({"text": "x" * step, "tensor": tensor})
    data = path.read_bytes()
    for group, tensor in zip(layout.row_groups(data), tensors, strict=True):
        (page,) = group[1].pages
        assert data[page.end - tensor.nbytes : page.end] == tensor.tobytes()
        assert (page.end - tensor.nbytes) % 64 == 0
        assert group[1].offset_index[1] == [{1: page.offset, 2: page.end - page.offset, 3: 0}]
    assert pq.read_table(path)["tensor"][69]["data"].as_py() == tensors[69].ravel().tolist()


def test_long_lists_are_mappable_and_keep_each_row_in_one_page(path):
    rows = [np.full(size, size, "f4") for size in (100, 2_000_000, 0, 70_000, 70_000, 5)]
    data, (chunk,) = written(path, {"x": rows})
    starts = [place[3] for place in chunk.offset_index[1]] + [len(rows)]
    assert len(chunk.pages) > 2
    for page, start, end in zip(chunk.pages, starts, starts[1:], strict=False):
        values = np.concatenate(rows[start:end]).tobytes()
        assert data[page.end - len(values) : page.end] == values
        assert (page.end - len(values)) % 64 == 0


def long_rows():
    numbers = np.arange(1_300_000, dtype="f4")
    inner = pa.ListArray.from_arrays([0, 3, 3, 700_000, 1_299_990, 1_300_000], numbers)
    words = pa.ListArray.from_arrays(
        [0, 1, 5, 5], ["a", "b" * 3_000_000, None, "c" * 2_000_000, ""]
    )
    return pa.table(
        {"x": pa.ListArray.from_arrays([0, 1, 4, 5], inner), "w": words, "n": [1, 2, 3]}
    )


def test_a_long_compressed_row_spans_pages(path):
    table = long_rows()
    _, chunks = written(path, table, compression="zstd")
    assert [chunk.offset_index is None for chunk in chunks] == [True, True, False]
    assert max(page.header[2] for page in chunks[0].pages) <= 2**20
    assert pq.read_table(path).equals(table)
    assert pl.read_parquet(path).equals(pl.from_arrow(table))
    assert duckdb.read_parquet(str(path)).to_arrow_table().cast(table.schema).equals(table)


@pytest.mark.slow
def test_a_row_over_2_gib_spans_pages(tmp_path):
    values = np.zeros(2**28 + 1000)
    values[::4096] = 1
    row = pa.LargeListArray.from_arrays([0, len(values)], values)
    batten.write(tmp_path / "a.parquet", pa.table({"x": row}), sync=False)
    assert not column_metadata(tmp_path / "a.parquet").has_offset_index
    assert pq.read_table(tmp_path / "a.parquet")["x"].chunk(0).equals(row)

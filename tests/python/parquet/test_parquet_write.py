"""What Batten writes as Parquet, other libraries read."""

import dataclasses
import datetime
import decimal

import batten
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import corpus_files
from hypothesis import given
from hypothesis import strategies as st
from support.arrow_strategies import COMMON, PARQUET, PARQUET_LEAVES, assert_same, tables

COMPRESSIONS = ["auto", "none", "zstd", "lz4", "snappy", "gzip", "brotli"]
OPTIONS = st.fixed_dictionaries(
    {
        "compression": st.sampled_from(COMPRESSIONS),
        "encodings": st.sampled_from([(), (), ("delta", "byte_stream_split")]),
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("written") / "table.parquet"


@pytest.fixture(scope="module")
def sql():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def read(path):
    """A row group at a time, since pyarrow cannot join the dictionaries of nested columns."""
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        groups = [file.read_row_group(i) for i in range(file.num_row_groups)]
        return pa.concat_tables(groups) if groups else file.read()


def rewritten(path, table, **options):
    batten.write(path, table, sync=False, **options)
    return read(path)


def duckdb_read(sql, path):
    return sql.read_parquet(str(path)).to_arrow_table()


@pytest.mark.parametrize("source", corpus_files("**/*.parquet"))
def test_corpus_files_rewritten_read_equal(corpus, source, path):
    if not source.is_file() or source.name == "large_string_map.brotli.parquet":
        pytest.skip("a folder, or more than 2 GiB")
    try:
        table = pq.ParquetFile(source).read()
    except (OSError, pa.ArrowException):
        pytest.skip("pyarrow does not read it")
    got = rewritten(path, table)
    if not got.equals(table):  # NaN equals nothing, and dictionaries may be ordered differently.
        assert_same(got, table)


@given(tables(PARQUET), OPTIONS)
def test_pyarrow_reads_random_tables(path, table, options):
    assert_same(rewritten(path, table, **options), table)


@given(tables(COMMON), OPTIONS)
def test_polars_and_duckdb_read_random_tables(path, sql, table, options):
    batten.write(path, table, sync=False, **options)
    assert_same(pl.read_parquet(path).to_arrow(), table, check_types=False)
    assert_same(duckdb_read(sql, path), table, check_types=False)


ENCODED = dataclasses.replace(
    PARQUET,
    leaves=(*PARQUET_LEAVES, pa.string_view(), pa.binary_view()),
    containers=("struct", "list", "list_view", "large_list_view", "dictionary", "run_end"),
)


@given(tables(ENCODED), OPTIONS)
def test_views_dictionaries_and_run_ends_keep_their_values(path, table, options):
    assert_same(rewritten(path, table, **options), table, check_types=False)


@given(tables(COMMON, max_rows=40))
def test_appended_row_groups_read_as_whole_ones_do(path, sql, table):
    path.unlink(missing_ok=True)
    with batten.writer(path, schema=table.schema, sync=False) as log:
        for batch in table.to_batches():
            log.extend(batch)
        assert_same(read(path), table)
        assert_same(pl.read_parquet(path).to_arrow(), table, check_types=False)
        assert_same(duckdb_read(sql, path), table, check_types=False)


def many_pages():
    rng, rows = np.random.default_rng(4), 70_000
    offsets = np.concatenate([[0], np.cumsum(rng.poisson(3, rows))])
    return pa.table(
        {
            "unique": rng.integers(-(2**63), 2**63, rows),
            "late_variety": np.where(np.arange(rows) < 20_000, 7, np.arange(rows)),
            "runs": np.repeat(rng.integers(0, 900, rows // 50), 50).astype(np.int16),
            "sparse": pa.array(rng.random(rows), mask=np.arange(rows) < 40_000),
            "flag": pa.array(rng.random(rows) < 0.5, mask=rng.random(rows) < 0.3),
            "word": pa.array(rng.integers(0, 3000, rows).astype(str), mask=rng.random(rows) < 0.1),
            "list": pa.LargeListArray.from_arrays(offsets, rng.random(offsets[-1], np.float32)),
        }
    )


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_chunks_of_many_pages(path, sql, compression):
    table = many_pages()
    assert rewritten(path, table, compression=compression).equals(table)
    assert pl.read_parquet(path).equals(pl.from_arrow(table))
    assert duckdb_read(sql, path).cast(table.schema).equals(table)


def test_threads_do_not_change_the_bytes(path):
    written = set()
    for threads in (1, 2, 5):
        batten.write(path, many_pages(), sync=False, threads=threads)
        written.add(path.read_bytes())
    assert len(written) == 1


def test_optional_encodings(path):
    table = many_pages()
    assert rewritten(path, table, encodings=["delta", "byte_stream_split"]).equals(table)
    group = pq.read_metadata(path).row_group(0)
    assert "DELTA_BINARY_PACKED" in group.column(0).encodings
    assert "BYTE_STREAM_SPLIT" in group.column(3).encodings
    assert "DELTA_BYTE_ARRAY" in group.column(5).encodings


def test_nulls_hide_whatever_lies_under_them(path):
    hidden = pa.array([False, True, False])
    inner = pa.StructArray.from_arrays(
        [pa.array([1, None, 3])], fields=[pa.field("x", pa.int64(), False)], mask=hidden
    )
    lists = pa.ListArray.from_arrays([0, 2, 5, 6], pa.array(range(6)), mask=hidden)
    got = rewritten(path, pa.table({"struct": inner, "list": lists}))
    assert got.to_pydict() == {"struct": [{"x": 1}, None, {"x": 3}], "list": [[0, 1], None, [5]]}


def test_fixed_lists_and_extension_types(path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(24.0).reshape(4, 2, 3))
    table = pa.table(
        {
            "fixed": pa.array([[1, None], [3, 4], [5, 6], [7, 8]], pa.list_(pa.int8(), 2)),
            "tensor": tensors,
            "uuid": pa.array([bytes([i] * 16) for i in range(4)], pa.uuid()),
            "json": pa.array(["{}", "[1]", None, "2"], pa.json_()),
        }
    ).slice(1)
    assert_same(rewritten(path, table), table)
    stored = pq.ParquetFile(path).schema
    assert [stored.column(i).logical_type.type for i in (2, 3)] == ["UUID", "JSON"]


def test_units_that_parquet_lacks(path):
    day, noon = datetime.date(1931, 5, 4), datetime.time(12, 0, 1)
    moment = datetime.datetime.combine(day, noon)
    schema = pa.schema({"d": pa.date64(), "t": pa.time32("s"), "m": pa.timestamp("s")})
    rows = [{"d": day, "t": noon, "m": moment}]
    assert rewritten(path, pa.Table.from_pylist(rows, schema)).to_pylist() == rows


@pytest.mark.parametrize(
    "values",
    [
        pa.array([86_400_001], pa.int64()).view(pa.date64()),
        pa.array([2**62], pa.timestamp("s")),
        pa.array([decimal.Decimal(10**9)], pa.decimal128(10, 0)).view(pa.decimal128(3, 0)),
    ],
    ids=["part of a day", "too late", "too many digits"],
)
def test_a_value_that_would_change_is_refused(tmp_path, values):
    with pytest.raises(batten.SchemaError, match='column "odd"'):
        batten.write(tmp_path / "a.parquet", pa.table({"odd": values}))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "type_",
    [
        pa.dense_union([pa.field("i", pa.int8())]),
        pa.month_day_nano_interval(),
        pa.decimal128(5, -2),
        pa.binary(0),
    ],
    ids=str,
)
def test_a_type_that_parquet_lacks_is_refused(tmp_path, type_):
    table = pa.table({"outer": pa.nulls(1, pa.struct({"inner": type_}))})
    with pytest.raises(batten.UnsupportedError, match=r'"outer\.inner": Parquet cannot hold'):
        batten.write(tmp_path / "a.parquet", table)


def test_a_null_in_a_required_field_is_refused(path):
    schema = pa.schema([pa.field("x", pa.list_(pa.field("item", pa.int8(), nullable=False)))])
    offsets = pa.array([0, 2], pa.int32()).buffers()
    values = pa.array([1, None], pa.int8())
    column = pa.Array.from_buffers(schema[0].type, 1, offsets, children=[values])
    with pytest.raises(batten.SchemaError, match="null"):
        batten.write(path, pa.Table.from_arrays([column], schema=schema))


def test_empty_structs(path, sql):
    rows = [{"s": {}, "l": [{}, None], "n": 1}, {"s": None, "l": [], "n": 2}]
    batten.write(path, pa.Table.from_pylist(rows), sync=False)
    assert batten.open(path).to_arrow().to_pylist() == rows
    for table in (read(path), pl.read_parquet(path).to_arrow(), duckdb_read(sql, path)):
        assert table["s"].is_null().to_pylist() == [False, True]
        assert table["n"].to_pylist() == [1, 2]


def test_categories_keep_their_order_and_unused_members(path):
    sizes = pd.Categorical(["large", None, "small"], ["small", "medium", "large"], ordered=True)
    frame = pd.DataFrame({"size": sizes})
    batten.write(path, pa.Table.from_pandas(frame), sync=False)
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame)
    assert pq.read_metadata(path).row_group(0).column(0).statistics.max == "small"


def test_categories_that_overflow_their_indices_together(path):
    def chunk(letter):
        words = [f"{letter}{i}" for i in range(100)]
        return pa.DictionaryArray.from_arrays(pa.array(range(100), pa.int8()), words)

    table = pa.table({"word": pa.chunked_array(map(chunk, "abc"))})
    assert_same(rewritten(path, table), table)


def test_a_null_among_the_categories(path):
    words = pa.DictionaryArray.from_arrays([0, 1, None, 2], ["a", None, "c"])
    assert rewritten(path, pa.table({"w": words}))["w"].to_pylist() == ["a", None, None, "c"]


def test_metadata_and_field_ids(path):
    field = pa.field("x", pa.int8(), metadata={"unit": "m", "PARQUET:field_id": "17"})
    schema = pa.schema([field], {"run": "née", "raw": b"\xff\0"})
    got = rewritten(path, pa.table({"x": [1]}, schema))
    assert got.schema.metadata == {b"run": "née".encode()}
    assert pa.schema(batten.open(path).schema).metadata == schema.metadata
    assert got.schema.field(0).metadata == field.metadata
    assert "field_id=17" in str(pq.ParquetFile(path).schema)
    assert pl.read_parquet_metadata(path)["run"] == "née"


def test_deep_nesting(path):
    value = 1
    for _ in range(40):
        value = [value, None]
    table = pa.table({"deep": [value, None, []]})
    assert rewritten(path, table).equals(table)


@pytest.mark.parametrize("longest", [12, 24, 100])
@pytest.mark.parametrize("distinct", [30, 3000])
def test_string_views(path, longest, distinct):
    random = np.random.default_rng(longest)
    sizes = random.integers(longest + 1, size=distinct)
    words = ["".join(random.choice(["a", "a", "a", "b"], size)) for size in sizes]
    picked = [None if i % 11 == 0 else words[i] for i in random.integers(distinct, size=3000)]
    table = pa.table({"v": pa.array(picked, pa.string_view())}).slice(3)
    assert rewritten(path, table)["v"].to_pylist() == picked[3:]


@pytest.mark.parametrize("bad", [b"a\xff", b"long enough for a block \xc3"])
@pytest.mark.parametrize("rows", [1, 200_000], ids=["alone", "in parallel"])
def test_views_that_are_not_text_are_refused(path, bad, rows):
    views = pa.array([b"sound, and not inline"] * rows + [bad], pa.binary_view()).view(
        pa.string_view()
    )
    with pytest.raises(ValueError, match=f"'v'.*string {rows} is not UTF-8"):
        batten.write(path, pa.table({"n": np.arange(rows + 1), "v": views}))


@pytest.mark.parametrize(
    ("kind", "precision"),
    [
        (pa.decimal32, 2),
        (pa.decimal32, 9),
        (pa.decimal64, 18),
        (pa.decimal128, 15),
        (pa.decimal128, 19),
        (pa.decimal256, 5),
    ],
)
def test_decimals_keep_their_bounds_and_must_fit(path, kind, precision):
    most = 10**precision - 1
    values = [decimal.Decimal(n) for n in (0, -1, most, 1, -most, 7)]
    table = pa.table({"d": pa.array(values, kind(precision, 0))})
    assert rewritten(path, table)["d"].to_pylist() == values
    statistics = pq.read_metadata(path).row_group(0).column(0).statistics
    assert (statistics.min, statistics.max) == (-most, most)
    width = kind(precision, 0).byte_width
    if width > pq.read_metadata(path).schema.column(0).length:
        beyond = pa.py_buffer((1 << 8 * width - 2).to_bytes(width, "little"))
        too_long = pa.Array.from_buffers(kind(precision, 0), 1, [None, beyond])
        with pytest.raises(batten.SchemaError, match="more digits"):
            batten.write(path, pa.table({"d": too_long}))


def test_sorted_keys_get_a_dictionary_only_if_it_stays_small(path):
    rows = np.arange(600_000)
    table = pa.table({"many": rows // 4, "few": rows // 100})
    assert rewritten(path, table) == table
    group = pq.read_metadata(path).row_group(0)
    assert [group.column(i).has_dictionary_page for i in (0, 1)] == [False, True]

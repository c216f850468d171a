"""Appending to Parquet files that other libraries wrote, in their own physical layout."""

import datetime
import decimal
import shutil

import batten
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import corpus_files
from hypothesis import given
from hypothesis import strategies as st
from support import parquet_layout as layout
from support.arrow_strategies import COMMON, assert_same, tables


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("resumed") / "theirs.parquet"


def read(path):
    with pq.ParquetFile(path) as file:
        return file.read()


def append_itself(path):
    """Appends the file's own rows, checks that nothing else changed, and returns all the rows."""
    before, table = path.read_bytes(), read(path)
    with batten.writer(path, sync=False) as log:
        log.extend(table)
    after = path.read_bytes()
    kept = layout.footer_start(before)
    assert after[:kept] == before[:kept]
    old, new = layout.footer(before), layout.footer(after)
    assert new[4][: len(old[4])] == old[4]
    assert new | {3: 0, 4: 0} == old | {3: 0, 4: 0}
    got, doubled = read(path), pa.concat_tables([table, table])
    if not got.equals(doubled):
        assert_same(got, doubled)
    return doubled


PYARROW_OPTIONS = st.fixed_dictionaries(
    {
        "store_schema": st.booleans(),
        "use_compliant_nested_type": st.booleans(),
        "use_deprecated_int96_timestamps": st.booleans(),
        "store_decimal_as_integer": st.booleans(),
        "write_page_index": st.booleans(),
        "version": st.sampled_from(["1.0", "2.6"]),
    }
)


@given(tables(COMMON, max_rows=60), PYARROW_OPTIONS)
def test_files_from_pyarrow(path, table, options):
    pq.write_table(table, path, **options)
    append_itself(path)


@given(tables(COMMON, max_rows=60))
def test_files_from_polars(path, table):
    pq.write_table(table, path)
    pl.read_parquet(path).write_parquet(path.with_suffix(".pq"))
    doubled = append_itself(path.with_suffix(".pq"))
    assert_same(pl.read_parquet(path.with_suffix(".pq")).to_arrow(), doubled, check_types=False)


@pytest.fixture(scope="module")
def sql():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


@given(tables(COMMON, max_rows=60))
def test_files_from_duckdb(path, sql, table):
    pq.write_table(table, path.with_suffix(".pq"))
    sql.read_parquet(str(path.with_suffix(".pq"))).write_parquet(str(path), use_tmp_file=False)
    doubled = append_itself(path)
    assert_same(sql.read_parquet(str(path)).to_arrow_table(), doubled, check_types=False)


@pytest.mark.parametrize("source", corpus_files("**/*.parquet"))
def test_files_from_the_corpus(corpus, source, path):
    if not source.is_file() or source.name == "large_string_map.brotli.parquet":
        pytest.skip("a folder, or more than 2 GiB")
    try:
        read(source)
    except (OSError, pa.ArrowException):
        pytest.skip("pyarrow does not read it")
    shutil.copyfile(source, path)
    append_itself(path)


def test_records_take_the_stored_physical_types(path):
    schema = pa.schema({"when": pa.timestamp("ns"), "price": pa.decimal128(7, 2)})
    rows = [
        {"when": datetime.datetime(2001, 2, 3, 4), "price": decimal.Decimal("1.50")},
        {"when": datetime.datetime(1901, 2, 3, 4), "price": decimal.Decimal("-99999.99")},
    ]
    first = pa.Table.from_pylist(rows[:1], schema)
    pq.write_table(first, path, use_deprecated_int96_timestamps=True, store_decimal_as_integer=True)
    with batten.writer(path, sync=False) as log:
        log.append(rows[1])
    added = pq.read_metadata(path).row_group(1)
    assert [added.column(i).physical_type for i in range(2)] == ["INT96", "INT32"]
    assert read(path).to_pylist() == rows


@pytest.mark.parametrize("header", [b"\x08\xc8\x01", b"\x08\xfe\xff\x03"], ids=["100", "32767"])
def test_unknown_footer_fields_are_kept(path, header):
    pq.write_table(pa.table({"x": [1]}), path)
    data = path.read_bytes()
    start = layout.footer_start(data)
    footer = data[start:-9] + header + b"\x05extra\0"
    path.write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    with batten.writer(path, sync=False) as log:
        log.append({"x": 2})
        assert pl.read_parquet(path)["x"].to_list() == [1, 2]
    append_itself(path)
    assert b"extra" in layout.footer(path.read_bytes()).values()


def test_ordinals_go_on_only_where_the_file_has_them(path):
    def ordinals_after_appending():
        append_itself(path)
        return [group.get(7) for group in layout.footer(path.read_bytes())[4]]

    batten.write(path, {"x": [1]}, sync=False)
    assert ordinals_after_appending() == [None, None]
    pl.DataFrame({"x": [1]}).write_parquet(path)
    assert ordinals_after_appending() == [0, 1]


def test_a_summary_file_is_refused_and_unchanged(tmp_path):
    table, summary, parts = pa.table({"x": [1]}), tmp_path / "summary.parquet", []
    pq.write_table(table, tmp_path / "part.parquet", metadata_collector=parts)
    parts[0].set_file_path("part.parquet")
    pq.write_metadata(table.schema, summary, metadata_collector=parts)
    before = summary.read_bytes()
    with pytest.raises(batten.UnsupportedError, match="other files"):
        batten.writer(summary)
    assert summary.read_bytes() == before

"""Queries through DuckDB and polars give what the same query gives on the whole table."""

import gc
import pickle
import subprocess
import sys
from decimal import Decimal

import batten
import cloudpickle
import duckdb
import ml_dtypes
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support.layouts import LAYOUTS, place
from support.predicates import PREDICATES, as_polars, as_sql, awkward_table
from support.servers import HttpServer

TABLE = awkward_table()
COLUMNS = st.lists(st.sampled_from(TABLE.column_names[1:]), max_size=2, unique=True)
SOURCES = st.integers(0, len(LAYOUTS) + 1)
LIMITS = st.none() | st.integers(0, 50)


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engines")
    paths = [*(place(folder, layout) for layout in LAYOUTS), "memory://engines/run/"]
    for path in paths:
        with batten.writer(path) as log:
            for start in range(0, len(TABLE), 20):
                log.extend(TABLE.slice(start, 20))
    pq.write_table(TABLE, folder / "theirs.parquet", row_group_size=7, write_page_index=True)
    return [batten.open(path) for path in (*paths, folder / "theirs.parquet")]


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        connection.execute("set timezone = 'America/Lima'")
        connection.from_arrow(TABLE).to_table("whole")
        yield connection


@settings(max_examples=3 * settings.default.max_examples)
@given(source=SOURCES, predicate=PREDICATES, columns=COLUMNS, limit=LIMITS)
def test_random_sql(datasets, connection, source, predicate, columns, limit):
    def answer(relation):
        shown = ", ".join(["id", *(f"{name}::varchar" for name in columns)])
        rows = relation.filter(as_sql(predicate)).project(shown)
        return (rows if limit is None else rows.limit(limit)).fetchall()

    try:
        expected = answer(connection.table("whole"))
    except (duckdb.BinderException, duckdb.ConversionException):
        assume(False)
    assert answer(datasets[source].to_duckdb(connection)) == expected


@settings(max_examples=3 * settings.default.max_examples)
@given(source=SOURCES, predicate=PREDICATES, columns=COLUMNS, before=LIMITS, after=LIMITS)
def test_random_polars_queries(datasets, source, predicate, columns, before, after):
    def answer(frame):
        frame = (frame if before is None else frame.head(before)).filter(as_polars(predicate))
        return (frame if after is None else frame.head(after)).select("id", *columns).collect()

    try:
        expected = answer(datasets[source].to_polars().lazy())
    except (pl.exceptions.PolarsError, TypeError, OverflowError):
        assume(False)
    assert_frame_equal(answer(datasets[source].to_lazyframe()), expected, check_exact=True)


def test_a_collation_is_respected(datasets):
    with duckdb.connect(config={"default_collation": "nocase"}) as connection:
        rows = datasets[0].to_duckdb(connection).filter("text = 'a'").project("text").fetchall()
    assert set(rows) == {("a",), ("A",)}


def test_joins_sorts_counts_and_functions(datasets):
    relation, lazy = datasets[3].to_duckdb(), datasets[3].to_lazyframe()
    pairs = "from relation a join relation b on a.id = b.id + 1 where b.id < 3 order by 1"
    assert duckdb.sql(f"select a.id {pairs}").fetchall() == [(1,), (2,), (3,)]
    assert relation.count("*").fetchall() == [(len(TABLE),)]
    assert relation.filter("id < 9").order("id desc").limit(1).project("id").fetchall() == [(8,)]
    odd = pl.col("id").map_batches(lambda ids: ids % 2 == 1, pl.Boolean, is_elementwise=True)
    for engine in ("in-memory", "streaming"):
        assert lazy.select(pl.len()).collect(engine=engine).item() == len(TABLE)
        top = lazy.filter(pl.col("id") < 9, odd).sort("id", descending=True).head(2)
        assert top.collect(engine=engine)["id"].to_list() == [7, 5]
        assert lazy.filter(pl.col("id") < 0).collect(engine=engine).schema == lazy.collect_schema()


def test_a_query_reads_only_what_it_needs(tmp_path):
    path, ids = tmp_path / "t.parquet", np.arange(1000)
    price = pa.array(ids, pa.int32()).cast(pa.decimal128(15, 2))
    table = pa.table({"id": ids, "price": price, "x": ids / 2, "large": ids})
    words = pa.array(map(str, ids), pa.string_view())
    table = table.append_column("word", words)
    pq.write_table(table, path, row_group_size=100)
    content = bytearray(path.read_bytes())
    for group in range(1, 9):
        start = pq.read_metadata(path).row_group(group).column(3).dictionary_page_offset
        content[start : start + 8] = b"\xff" * 8
    path.write_bytes(content)
    relation, lazy = batten.open(path).to_duckdb(), batten.open(path).to_lazyframe()

    assert relation.sum("id").fetchall() == lazy.select(pl.sum("id")).collect().rows()
    assert len(lazy.head(3).collect()) == 3
    for sql, expression, count in [
        ("id in (5, 7)", pl.col("id").is_in([5, 7]), 2),
        ("word = '7' and id < 50", (pl.col("word") == "7") & (pl.col("id") < 50), 1),
        ("id < 2 or id > 997", (pl.col("id") < 2) | (pl.col("id") > 997), 4),
        ("price between 0.5 and 3.5", pl.col("price").is_between(0.5, 3.5), 3),
        ("x < 1 and id % 2 = 0", (pl.col("x") < 1) & (pl.col("id") % 2 == 0), 1),
    ]:
        assert (
            len(relation.filter(sql).fetchall()) == len(lazy.filter(expression).collect()) == count
        )
    for query in (relation.fetchall, lazy.collect):
        with pytest.raises(Exception, match=r"t\.parquet.*large"):
            query()


CHANGES = """
import batten, sys
with batten.writer(sys.argv[1]) as log:
    for n in range(20, 60):
        log.append({"n": n, "x": n + 0.5, f"extra{n // 20}": "new"})
        if n % 5 == 0:
            batten.compact(sys.argv[1])
"""


def assert_both_give(relation, lazy, count):
    expected = [(n, n if n < 20 else n + 0.5) for n in range(3, count)]
    assert relation.filter("n >= 3").project("n, x").fetchall() == expected
    assert lazy.filter(pl.col("x") >= 3).select("n", "x").collect().rows() == expected


def test_a_folder_that_another_process_widens_and_compacts(tmp_path):
    path = f"{tmp_path}/run/"
    with batten.writer(path) as log:
        for n in range(20):
            log.append({"n": n, "x": n})
    with batten.open(path) as first:
        relation, lazy = first.to_duckdb(), first.to_lazyframe()
    with subprocess.Popen([sys.executable, "-c", CHANGES, path]) as other:
        for has_ended in iter(lambda: other.poll() is not None, None):
            latest = batten.open(path)
            assert_both_give(latest.to_duckdb(), latest.to_lazyframe(), len(latest))
            assert_both_give(relation, lazy, 20)
            if has_ended:
                break
    assert (other.returncode, len(latest)) == (0, 60)
    assert relation.columns == lazy.collect_schema().names() == ["n", "x"]


def test_rows_that_are_gone_are_an_error(tmp_path):
    batten.write(f"{tmp_path}/run/", {"n": [1, 2]})
    ds = batten.open(f"{tmp_path}/run/")
    relation, lazy = ds.to_duckdb(), ds.to_lazyframe()
    batten.write(f"{tmp_path}/run/", {"n": [3, 4]})
    for query in (relation.fetchall, lazy.collect):
        with pytest.raises(
            (duckdb.Error, pl.exceptions.ComputeError, batten.StaleError), match="run"
        ):
            query()


@pytest.mark.parametrize("name", ["t.arrow", "t.arrows"])
def test_a_collected_frame_can_be_saved_over_its_source(tmp_path, name):
    batten.write(path := tmp_path / name, {"x": np.arange(2e5)}, sync=False)
    frame = batten.open(path).to_lazyframe().collect()
    with open(path, "r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert np.array_equal(frame["x"], np.arange(2e5))


def test_over_http_and_after_pickling(tmp_path):
    batten.write(tmp_path / "t.parquet", TABLE, batch_rows=20)
    with HttpServer(tmp_path) as server:
        ds = batten.open(f"{server.url}/t.parquet")
        relation, lazy = ds.to_duckdb(), pickle.loads(cloudpickle.dumps(ds.to_lazyframe()))
        del ds
        gc.collect()
        assert relation.filter("id > 237").project("id").fetchall() == [(238,), (239,)]
        assert relation.project("id").limit(1).fetchall() == [(0,)]
        assert lazy.filter(pl.col("id") > 237).collect()["id"].to_list() == [238, 239]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tensors_have_one_type_in_every_batch(tmp_path, layout):
    def row(n):
        image = np.full((n, 2), 0.5, ml_dtypes.bfloat16) if n > 1 else None
        return {"n": n, "cams": [{"image": image}], "any": np.ones((1,) * n), "h": np.float16(n)}

    with batten.writer(place(tmp_path, layout)) as log:
        for n in (2, 1, 3):
            log.append(row(n))
    ds = batten.open(place(tmp_path, layout))
    for n in (1, 2, 3):
        assert_frame_equal(
            ds.to_lazyframe().filter(n=n).collect(), ds.to_polars().filter(n=n), check_exact=True
        )
    assert ds.to_duckdb().filter("h = 2").project("h, cams[1].image").fetchall() == [
        (2.0, {"data": [0.5] * 4, "shape": [2, 2]})
    ]


def test_a_type_that_an_engine_lacks_is_refused_only_where_it_is_used(tmp_path):
    batten.write(tmp_path / "t.parquet", {"n": [1], "huge": [Decimal("1" * 50)]})
    ds = batten.open(tmp_path / "t.parquet")
    assert ds.to_duckdb().project("n").fetchall() == [(1,)]
    assert ds.to_lazyframe().select("n").collect().rows() == [(1,)]
    for query in (ds.to_duckdb().fetchall, ds.to_lazyframe().collect):
        with pytest.raises(Exception, match=r"field 'huge': .* has no decimal256"):
            query()


def test_names_that_look_like_patterns(tmp_path):
    batten.write(tmp_path / "t.parquet", {"*": [1, 2], "^a.*$": [3, 4], "a.b": [5, 6]})
    ds = batten.open(tmp_path / "t.parquet")
    assert ds.to_duckdb().filter('"a.b" = 6').fetchall() == [(2, 4, 6)]
    assert ds.to_lazyframe().filter(pl.col("a.b") == 6).collect().rows() == [(2, 4, 6)]


ENDS_EARLY = """
import batten, polars, sys
ds = batten.open(sys.argv[1])
ds.to_duckdb().limit(1).fetchall()
ds.to_lazyframe().filter(polars.col("n") > 3).head(1).collect()
"""


def test_a_program_may_end_while_an_engine_still_reads_ahead(tmp_path):
    batten.write(tmp_path / "t.parquet", {"n": np.arange(8_000_000)}, batch_rows=100_000)
    subprocess.run([sys.executable, "-c", ENDS_EARLY, tmp_path / "t.parquet"], check=True)


def test_conditions_on_halves_keep_the_rows_that_the_engines_keep(tmp_path):
    halves = pa.array(np.array([0, 1, np.nan, 2], np.float16))
    batten.write(tmp_path / "a.parquet", pa.table({"x": halves, "n": range(4)}))
    ds = batten.open(tmp_path / "a.parquet")
    assert ds.to_duckdb().filter("x in (0, 1) and n < 3").select("n").fetchall() == [(0,), (1,)]
    assert ds.to_duckdb().filter("x in (0, 2)").count("*").fetchall() == [(2,)]
    for test, wanted in [(pl.col("x") == np.nan, [2]), (pl.col("x") < np.nan, [0, 1, 3])]:
        assert ds.to_lazyframe().filter(test).collect()["n"].to_list() == wanted

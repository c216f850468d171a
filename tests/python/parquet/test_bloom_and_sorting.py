"""Bloom filters and sort orders: written, used, and kept by all that rewrites rows."""

import decimal
import math
import uuid

import batten
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.arrow_strategies import COMMON_LEAVES, Profile, tables
from support.layouts import place

EVEN = np.random.default_rng(0).permutation(4000) * 2


def groups_of(path):
    footers = [pq.read_metadata(file) for file in batten.open(path).files]
    return [footer.row_group(i) for footer in footers for i in range(footer.num_row_groups)]


def excluded_by_duckdb(path, column, value):
    query = "select bloom_filter_excludes from parquet_bloom_probe(?, ?, ?)"
    return [
        row[0] for row in duckdb.execute(query, [batten.open(path).files, column, value]).fetchall()
    ]


def wipe_pages(path):
    """After this, only a reader that skips every row group can answer a query."""
    chunks = list(batten.open(path).layout())
    with open(path, "r+b") as file:
        for chunk in chunks:
            file.seek(chunk["offset"])
            file.write(b"\xff" * chunk["stored_bytes"])


MAKERS = {
    "int64": (pa.int64(), int),
    "int16": (pa.int16(), lambda n: n - 4000),
    "uint32": (pa.uint32(), lambda n: n * 100_000),
    "double": (pa.float64(), lambda n: n + 0.5),
    "string": (pa.string(), lambda n: f"user {n}"),
    "view": (pa.string_view(), lambda n: f"a rather long name {n}"),
    "category": (pa.dictionary(pa.int32(), pa.string()), str),
    "binary": (pa.binary(), lambda n: b"%d" % n),
    "uuid": (pa.uuid(), lambda n: uuid.UUID(int=n).bytes),
    "decimal": (pa.decimal128(15, 2), lambda n: decimal.Decimal(n - 4000) / 100),
}


@pytest.mark.parametrize("repeats", [1, 5], ids=["plain", "dictionary"])
@pytest.mark.parametrize("kind", MAKERS)
def test_batten_skips_row_groups_by_them(tmp_path, kind, repeats):
    type_, make = MAKERS[kind]
    path, values = tmp_path / "t.parquet", [make(n) for n in EVEN.tolist() * repeats]
    batten.write(path, pa.table({"v": pa.array(values, type_)}), bloom_filters="v", sync=False)
    for value in values[:50]:
        assert len(batten.open(path).read(filters=[("v", "==", value)])) == repeats
    wipe_pages(path)
    skipped = 0
    for absent in range(1001, 1201, 2):
        try:
            skipped += len(batten.open(path).read(filters=[("v", "==", make(absent))])) == 0
        except batten.CorruptError:
            continue
    assert skipped >= 95


@pytest.mark.parametrize("kind", ["int64", "uint32", "double", "string", "category"])
def test_duckdb_skips_row_groups_by_them(tmp_path, kind):
    type_, make = MAKERS[kind]
    table = pa.table({"v": pa.array([make(n) for n in EVEN.tolist()], type_)})
    query = "select count(*) from read_parquet(?) where v = ?"
    batten.write(path := str(tmp_path / "with.parquet"), table, bloom_filters=["v"], sync=False)
    batten.write(control := str(tmp_path / "without.parquet"), table, sync=False)
    for present in range(1000, 1020, 2):
        assert duckdb.connect().execute(query, [path, make(present)]).fetchall() == [(1,)]
    wipe_pages(path)
    wipe_pages(control)
    assert duckdb.connect().execute(query, [path, make(1001)]).fetchall() == [(0,)]
    with pytest.raises(duckdb.Error):
        duckdb.connect().execute(query, [control, make(1001)]).fetchall()


def test_a_filter_is_sized_for_the_distinct_values(tmp_path):
    table = {
        "few": np.arange(100_000) % 10,
        "many": np.arange(100_000),
        "runs": np.arange(100_000) // 20,
    }
    batten.write(
        path := str(tmp_path / "t.parquet"), table, bloom_filters=list(table), encodings=["delta"]
    )
    sizes = duckdb.execute("select bloom_filter_length from parquet_metadata(?)", [path]).fetchall()
    assert [2 ** int(math.log2(size)) for (size,) in sizes] in (
        [32, 2**17, 2**13],
        [32, 2**18, 2**13],
    )


def sorted_table(start, count):
    n = np.arange(start, start + count)
    return pa.table({"first": n, "day": n // 10, "key": pa.array(-2 * n, pa.int32())})


def write_sorted(path, table, **options):
    order = pq.SortingColumn.from_ordering(
        table.schema, [("day", "ascending"), ("key", "descending")]
    )
    pq.write_table(
        table, path, sorting_columns=order, bloom_filter_options={"key": {"ndv": 500}}, **options
    )


def orders_of(path):
    return [
        [
            (group.column(key.column_index).path_in_schema, key.descending)
            for key in group.sorting_columns
        ]
        for group in groups_of(path)
    ]


def edit(call):
    def run(path):
        with batten.writer(path, sync=False) as log:
            call(log)

    return run


def merge(path):
    with batten.writer(path, sync=False, merge=True) as log:
        for start in range(400, 600, 5):
            log.extend(sorted_table(start, 5))
    assert batten.open(path).num_batches < 10


def reclaim(path):
    size = path.stat().st_size
    edit(lambda log: log.keep_last(150))(path)
    assert path.stat().st_size < size


REWRITES = {
    "compact": batten.compact,
    "compact for takes": lambda path: batten.compact(path, optimize_for="take", batch_rows=150),
    "merge": merge,
    "reclaim": reclaim,
    "delete": edit(lambda log: log.delete([("first", "in", [5, 105])])),
    "truncate": edit(lambda log: log.truncate(390)),
    "add": edit(lambda log: log.add_columns({"new": np.zeros(400)})),
    "drop": edit(lambda log: log.drop_columns("first")),
    "widen": edit(lambda log: log.append({"first": 0, "day": 99, "key": 2**40})),
    "metadata": edit(lambda log: log.update_metadata({"a": "b"})),
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_rewrites_keep_both(tmp_path, rewrite):
    write_sorted(path := tmp_path / "t.parquet", sorted_table(0, 400), row_group_size=100)
    REWRITES[rewrite](path)
    count = len(groups_of(path))
    assert orders_of(path) == [[("day", False), ("key", True)]] * count
    assert excluded_by_duckdb(path, "key", -701) == [True] * count
    assert False in excluded_by_duckdb(path, "key", -700)
    assert batten.verify(path).damage_count == 0


def test_an_order_is_cut_to_what_still_holds(tmp_path):
    path, table = tmp_path / "t.parquet", sorted_table(0, 100)
    write_sorted(path, pa.concat_tables([table[95:], table[90:95]]), row_group_size=5)
    batten.compact(path)
    assert orders_of(path) == [[("day", False)]]
    assert batten.open(path).layout()[1]["sorted"] == {
        "key": 1,
        "descending": False,
        "nulls_first": False,
    }
    write_sorted(path, pa.concat_tables([table, table]), row_group_size=100)
    batten.compact(path)
    assert orders_of(path) == [[]]
    for dropped, left in (("key", [("day", False)]), ("day", [])):
        write_sorted(path, table)
        with batten.writer(path) as log:
            log.drop_columns(dropped)
        assert orders_of(path) == [left]
    write_sorted(path, table)
    with batten.writer(path) as log:
        log.extend(table.take([50, 3]))
    assert orders_of(path) == [[("day", False), ("key", True)], []]


@pytest.mark.parametrize("layout", ["run.parquet", "run/"])
def test_filters_outlive_the_writer_that_asked_for_them(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, sync=False, bloom_filters=["key"]) as log:
        for start in range(0, 100, 20):
            log.extend(sorted_table(start, 20))
    edit(lambda log: log.delete([("first", "==", 7)]))(path)
    assert excluded_by_duckdb(path, "key", -51) == [True] * 5
    batten.compact(path)
    assert excluded_by_duckdb(path, "key", -51) == [True]


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_file_with_filters_is_salvaged(tmp_path, is_whole):
    path, table = tmp_path / "t.parquet", sorted_table(0, 300)
    options = {"bloom_filters": ["key"], "batch_rows": 100, "sync": False}
    if is_whole:
        batten.write(path, table, **options)
    else:
        with batten.writer(path, **options) as log:
            log.extend(table)
    path.write_bytes(path.read_bytes()[:-20])
    batten.recover(path, tmp_path / "saved.parquet")
    assert pq.read_table(tmp_path / "saved.parquet") == table


@given(tables(Profile(COMMON_LEAVES, ()), max_rows=12), st.booleans(), st.booleans(), st.booleans())
def test_an_order_is_stated_just_where_it_holds(
    tmp_path_factory, table, sorts, descending, nulls_first
):
    path = tmp_path_factory.getbasetemp() / "order.parquet"
    table = table.rename_columns([f"c{i}" for i in range(table.num_columns)])
    direction, placement = (
        "descending" if descending else "ascending",
        "at_start" if nulls_first else "at_end",
    )
    keys = [(name, direction, placement) for name in table.column_names]
    if sorts:
        table = table.sort_by(keys)
    claimed = [pq.SortingColumn(i, descending, nulls_first) for i in range(len(keys))]
    pq.write_table(table, path, sorting_columns=claimed, row_group_size=5)
    batten.compact(path, sync=False)

    def holds(count):
        rows = table.select(range(count))
        has_nan = any(
            pa.types.is_floating(column.type)
            and any(map(math.isnan, column.drop_null().to_pylist()))
            for column in rows.columns
        )
        return not has_nan and pc.sort_indices(rows, keys[:count]).to_pylist() == list(
            range(len(rows))
        )

    for group in groups_of(path):
        assert list(group.sorting_columns) == claimed[: sum(holds(i + 1) for i in range(len(keys)))]


@pytest.mark.parametrize(
    ("values", "literal"),
    [
        (pa.array([-1, -0.0, 1]), "0::double"),
        (pa.array([-1, 0.0, 1], pa.float32()), "'-0.0'::float"),
        (pa.array([-9, -5, 1], pa.int8()), "-5"),
        (pa.array([1, 2**63 + 1, 2**64 - 1], pa.uint64()), str(2**63 + 1)),
        (pa.array([0, 1, 2], pa.date32()), "date '1970-01-02'"),
        (pa.array([0, 1, 2], pa.timestamp("s")), "timestamp '1970-01-01 00:00:01'"),
        (
            pa.array([0, 1000, 2000], pa.timestamp("ns")),
            "timestamp_ns '1970-01-01 00:00:00.000001'",
        ),
        (pa.array([0, 1, 2], pa.time32("s")), "time '00:00:01'"),
        (pa.array(map(decimal.Decimal, "123"), pa.decimal128(15, 2)), "2"),
        (
            pa.array([uuid.UUID(int=n).bytes for n in range(3)], pa.uuid()),
            f"uuid '{uuid.UUID(int=1)}'",
        ),
    ],
    ids=lambda given: str(getattr(given, "type", "")),
)
def test_duckdb_still_finds_what_is_there(tmp_path, values, literal):
    batten.write(
        path := tmp_path / "t.parquet", pa.table({"v": values}), bloom_filters="v", sync=False
    )
    assert duckdb.sql(f"select count(*) from '{path}' where v = {literal}").fetchall() == [(1,)]


@pytest.mark.parametrize("type_", [pa.float16(), pa.decimal256(50, 2)], ids=str)
def test_there_is_no_filter_by_which_duckdb_would_miss_rows(tmp_path, type_):
    values, path = pa.array([7.0, 8.0] * 30).cast(type_), tmp_path / "t.parquet"
    with pytest.raises(batten.SchemaError, match=r'"v".*DuckDB would miss'):
        batten.write(path, pa.table({"v": values}), bloom_filters="v")
    records = pa.StructArray.from_arrays([values, pa.array(range(60))], ["v", "n"])
    batten.write(path, pa.table({"r": records}), bloom_filters="r", sync=False)
    assert [chunk["has_bloom_filter"] for chunk in batten.open(path).layout()] == [False, True]
    assert duckdb.sql(f"select count(*) from '{path}' where r.v = '7'").fetchall() == [(30,)]

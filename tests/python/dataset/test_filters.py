"""Filters: a filtered read equals filtering the whole table, and reads less."""

import datetime as dt
import math
import operator
import pickle
import tempfile
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.arrow_strategies import COMMON, assert_same, tables
from support.sources import SOURCE_KINDS, CountedFile, open_as, write_with_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore:the filter .* keeps no row")

ORDERS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
FILTERABLE = replace(COMMON, containers=("struct", "text_dictionary"), max_depth=2)


def leaves(array, path):
    """Each scalar field's path and values, which are null where a struct above is."""
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from leaves(child, (*path, field.name))
    else:
        is_encoded = pa.types.is_dictionary(array.type)
        yield path, array.cast(array.type.value_type) if is_encoded else array


@st.composite
def conditions(draw, table):
    """A condition on values that the table has, and pyarrow's verdict on each row."""
    fields = [leaf for name in table.column_names for leaf in leaves(table[name], (name,))]
    path, values = draw(st.sampled_from(fields))
    if pa.types.is_floating(values.type):
        values = pc.add(values, pa.scalar(0, values.type))  # is_in tells -0.0 from 0.0.
    operands = values.take(draw(st.lists(st.integers(0, len(table) - 1), min_size=1, max_size=4)))
    comparison = draw(st.sampled_from([*ORDERS, "in", "not in"]))
    if comparison in ORDERS:
        expression = ORDERS[comparison](pc.field("v"), operands[0])
        operand = operands[0].as_py()
    else:
        expression = pc.field("v").isin(operands.combine_chunks())
        expression = ~expression if comparison == "not in" else expression
        operand = operands.to_pylist()
    kept = pa.table({"v": values, "row": np.arange(len(table))}).filter(expression)["row"]
    return (path, comparison, operand), np.isin(np.arange(len(table)), kept)


WRITERS = {
    "pages": lambda path, table: pq.write_table(
        table, path, row_group_size=90, max_rows_per_page=16, write_page_index=True
    ),
    "blooms": lambda path, table: pq.write_table(
        table,
        path,
        row_group_size=25,
        bloom_filter_options={
            field.name: {"ndv": 25}
            for field in table.schema
            if field.type.num_fields == 0 and field.type != pa.bool_()
        },
    ),
    "batten": lambda path, table: batten.write(
        path, table, format="parquet", batch_rows=30, sync=False
    ),
    "arrow": lambda path, table: batten.write(path, table, format="arrow", sync=False),
}


@pytest.mark.parametrize("writer", WRITERS)
@given(data=st.data(), table=tables(FILTERABLE))
def test_a_filtered_read_equals_pyarrows_filtering_of_the_whole_table(writer, data, table):
    assume(len(table) > 0)
    group = st.lists(conditions(table), min_size=1, max_size=2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows"
        WRITERS[writer](path, table)
        dataset = batten.open(path)
        for groups in data.draw(
            st.lists(st.lists(group, min_size=1, max_size=2), min_size=2, max_size=4)
        ):
            filters = [[condition for condition, _ in group] for group in groups]
            keep = np.any([np.all([kept for _, kept in group], 0) for group in groups], 0)
            wanted = table.filter(keep)
            assert_same(dataset.read(filters=filters).to_arrow(), wanted, check_types=False)
            assert_same(pa.table(dataset.scan(filters=filters)), wanted, check_types=False)
            pieces = pickle.loads(pickle.dumps(dataset.pieces([], filters, target_bytes=1000)))
            assert sum(len(piece.read()) for piece in pieces) == len(wanted)


EDGES = [
    0,
    1,
    127,
    128,
    255,
    2**24 + 1,
    2**31,
    2**53,
    2**53 + 1,
    2**63 - 1,
    2**63,
    2**64 - 1,
    2**64,
]
WHOLES = sorted({*EDGES, *(-n for n in EDGES)})
REALS = [*map(float, WHOLES), 0.1, -0.1, 2.5, -2.5, 5e-324, -5e-324, 1.7e308, math.inf, -math.inf]
DECIMALS = [Decimal(text) for text in ("0.1", "-0.1", "2.50", "-2.5", "0.01", "1E+18", "127")]


def fitting(dtype):
    return np.array([n for n in WHOLES if np.iinfo(dtype).min <= n <= np.iinfo(dtype).max], dtype)


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    """A file for each numeric type, with a row group for each value, and those values."""
    with np.errstate(over="ignore"):
        arrays = [pa.array(np.array(REALS).astype(dtype)) for dtype in ("f2", "f4", "f8")]
    arrays += [pa.array(fitting(dtype)) for dtype in ("i1", "u1", "i4", "i8", "u8")]
    arrays += [
        pa.array(DECIMALS + WHOLES, t) for t in (pa.decimal128(30, 2), pa.decimal256(70, 40))
    ]
    folder = tmp_path_factory.mktemp("numbers")
    paths = [
        write_with_pyarrow(folder / str(i), pa.table({"v": a, "row": range(len(a))}), 1)
        for i, a in enumerate(arrays)
    ]
    return [(batten.open(path), a.to_pylist()) for path, a in zip(paths, arrays, strict=True)]


def exactly(number):
    return number if isinstance(number, float) and math.isinf(number) else Fraction(number)


@settings(max_examples=150)
@given(
    st.sampled_from([*WHOLES, *REALS, *DECIMALS, 10**40, -(10**70), Decimal("1E-60")])
    | st.floats(allow_nan=False)
    | st.decimals(-300, 300, places=3),
    st.sampled_from(list(ORDERS)),
)
def test_numbers_compare_exactly_across_types(numbers, operand, comparison):
    for dataset, values in numbers:
        got = dataset.read(["row"], [("v", comparison, operand)])["row"].to_numpy().tolist()
        passes = [ORDERS[comparison](exactly(value), exactly(operand)) for value in values]
        assert got == np.flatnonzero(passes).tolist(), dataset.schema


def kept(dataset, *condition):
    return dataset.read(["row"], [condition]).to_arrow()["row"].to_pylist()


@pytest.mark.parametrize("kind", SOURCE_KINDS)
def test_nulls_and_nan_are_as_in_pyarrow(tmp_path, kind):
    table = pa.table({"v": [1.0, math.nan, None, 2.0, 1.0, 1.0], "row": range(6)})
    dataset = open_as(kind, tmp_path, table, batch_rows=2)
    cases = [(c, operand) for c in ORDERS for operand in (1.0, math.nan, None)]
    cases += [(c, o) for c in ("in", "not in") for o in ([1.0], [math.nan], [None, 2.0], [])]
    for comparison, operand in cases:
        theirs = pa.array(operand, pa.float64()) if isinstance(operand, list) else operand
        wanted = table.filter(pq.filters_to_expression([("v", comparison, theirs)]))
        assert kept(dataset, "v", comparison, operand) == wanted["row"].to_pylist(), (
            comparison,
            operand,
        )


def test_a_list_may_mix_types(tmp_path):
    table = pa.table({"v": pa.array([0, 1, 2, 2**64 - 1], pa.uint64()), "row": range(4)})
    assert kept(
        open_as("parquet", tmp_path, table), "v", "in", [-1, 0.5, 2.0, Decimal(1), 2**64 - 1]
    ) == [1, 2, 3]


def test_bfloat16_compares_as_the_numbers_that_it_stands_for(tmp_path):
    bits = (np.float32([-2, -1, 0.5, 3]).view(np.uint32) >> 16).astype(np.uint16)
    schema = pa.schema(
        [pa.field("v", "uint16", metadata={"batten:dtype": "bfloat16"}), ("row", "int8")]
    )
    dataset = open_as("parquet", tmp_path, pa.table([bits, range(4)], schema), batch_rows=2)
    assert kept(dataset, "v", "<", -1) == [0]
    assert kept(dataset, "v", "in", [0.5, -1]) == [1, 2]


def test_times_compare_across_units(tmp_path):
    table = pa.table(
        {
            "second": pa.array([-1, 0, 1], pa.timestamp("s")),
            "zoned": pa.array([-1, 0, 1], pa.timestamp("ns", "Asia/Tokyo")),
            "day": pa.array([-1, 0, 1], pa.date32()),
            "clock": pa.array([0, 1, 2], pa.time32("s")),
            "took": pa.array([999, 1000, 1001], pa.duration("ns")),
            "row": range(3),
        }
    )
    dataset = open_as("arrow", tmp_path, table)
    just_before = dt.datetime(1969, 12, 31, 23, 59, 59, 500_000)
    assert (
        kept(dataset, "second", ">=", just_before)
        == kept(dataset, "day", ">", just_before)
        == [1, 2]
    )
    assert kept(dataset, "second", "==", just_before) == []
    assert kept(dataset, "second", "<=", dt.date(1970, 1, 1)) == [0, 1]
    assert kept(dataset, "zoned", "<", dt.datetime(1970, 1, 1, tzinfo=dt.UTC)) == [0]
    assert kept(dataset, "zoned", "<", dt.datetime(9999, 1, 1, tzinfo=dt.UTC)) == [0, 1, 2]
    assert kept(dataset, "clock", ">", dt.time(0, 0, 1, 1)) == [2]
    assert kept(dataset, "took", "!=", dt.timedelta(microseconds=1)) == [0, 2]
    with pytest.raises(batten.SchemaError, match="zoned"):
        kept(dataset, "zoned", "<", just_before)


def test_encoded_columns_compare_by_value(tmp_path):
    words = pa.array(["b", "b", None, "a long text that is not inline", "é"])
    table = pa.table(
        {
            "codes": words.dictionary_encode(null_encoding="encode"),
            "runs": pc.run_end_encode(words),
            "views": words.cast(pa.string_view()),
            "row": range(5),
        }
    )
    dataset = open_as("arrow", tmp_path, table, batch_rows=3)
    for name in ("codes", "runs", "views"):
        assert kept(dataset, name, ">=", "b") == [0, 1, 4]
        assert kept(dataset, name, "not in", ["b"]) == [2, 3, 4]


@pytest.mark.parametrize(
    ("condition", "error"),
    [
        (("n", "==", "1"), batten.SchemaError),
        (("text", "<", 1), batten.SchemaError),
        (("list", "==", 1), batten.SchemaError),
        ((("n", "x"), "==", 1), batten.SchemaError),
        (("nope", "==", 1), KeyError),
    ],
)
def test_a_condition_that_cannot_apply_names_the_file_and_field(tmp_path, condition, error):
    dataset = open_as("parquet", tmp_path, pa.table({"n": [1], "text": ["a"], "list": [[1]]}))
    with pytest.raises(error, match=r"rows.parquet: filter on '\w+'"):
        dataset.read(filters=[condition])


def share_read(path, filters, wanted):
    with CountedFile(path) as file:
        assert batten.open(file).read(filters=filters).to_arrow() == wanted
        return file.bytes_read / path.stat().st_size


@pytest.mark.parametrize("writer", ["pyarrow", "batten"])
def test_a_point_lookup_in_a_sorted_file_reads_under_two_percent(tmp_path, writer):
    rng = np.random.default_rng(0)
    table = pa.table(
        {"id": np.arange(3_000_000) * 3, "x": rng.random(3_000_000), "y": rng.random(3_000_000)}
    )
    path = tmp_path / "sorted.parquet"
    if writer == "pyarrow":
        pq.write_table(table, path, write_page_index=True, use_dictionary=False)
    else:
        batten.write(path, table, sync=False)
    assert 0 < share_read(path, [("id", "==", 3 * 1_234_567)], table.slice(1_234_567, 1)) < 0.02


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("distinct", [3, 2000])
@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "none"}, {"optimize_for": "take"}, {"encodings": ["byte_stream_split"]}],
    ids=str,
)
def test_a_count_of_nans_rules_out_just_the_batches_without_any(tmp_path, dtype, distinct, options):
    values = (np.arange(30_000) % distinct).astype(dtype)
    values[[19_999, 20_000]] = np.nan, -np.nan
    table = pa.table({"v": values, "sparse": pa.array(values, mask=np.arange(30_000) % 7 == 3)})
    batten.write(path := tmp_path / "t.parquet", table, batch_rows=10_000, sync=False, **options)
    dataset = batten.open(path)
    for name in table.column_names:
        filters = [(name, "in", [math.nan])]
        assert dataset.pieces(filters=filters)[0].rows.start == 10_000
        assert len(dataset.read(filters=filters)) == 2
    assert not batten.verify(path).findings


def test_a_time_without_a_zone_is_not_guessed(tmp_path):
    hours = np.arange(8) * 3600
    zones = {"utc": "UTC", "local": "America/New_York"}
    table = pa.table(
        {name: pa.array(hours, pa.timestamp("s", zone)) for name, zone in zones.items()}
    )
    batten.write(path := tmp_path / "t.arrow", table, sync=False)
    with batten.writer(path, sync=False) as log:
        with pytest.raises(batten.SchemaError, match=r"t\.arrow.*'local'.*needs a time zone"):
            log.delete("local >= 1970-01-01T01:00")
        assert log.delete("local >= 1970-01-01T01:00-05:00") == 2
        assert log.delete("utc >= 1970-01-01T01:00") == 5


def test_a_bloom_filter_rules_out_what_statistics_cannot(tmp_path):
    rng = np.random.default_rng(0)
    table = pa.table({"key": [rng.bytes(50).hex() for _ in range(40_000)]})
    path = tmp_path / "keys.parquet"
    pq.write_table(
        table, path, row_group_size=2000, bloom_filter_options={"key": {"ndv": 2000, "fpp": 0.001}}
    )
    filters = [("key", "==", table["key"][12_345].as_py())]
    assert [piece.rows for piece in batten.open(path).pieces(filters=filters)] == [
        range(12_000, 14_000)
    ]
    assert share_read(path, filters, table.slice(12_345, 1)) < 0.2


def test_statistics_of_a_narrower_file_are_judged_in_the_wider_type(tmp_path):
    for number, values in enumerate(
        [np.int8([1, 2]), np.float32([0.1, 7]), np.float64([0.1, 300])]
    ):
        table = pa.table({"v": values, "row": [2 * number, 2 * number + 1]})
        write_with_pyarrow(tmp_path / f"{number}.parquet", table, batch_rows=1)
    dataset = batten.open(tmp_path)
    assert kept(dataset, "v", ">", 0.1) == [0, 1, 2, 3, 5]
    assert kept(dataset, "v", "in", [2.0, 300]) == [1, 5]
    assert [piece.rows for piece in dataset.pieces(filters=[("v", "==", 2)])] == [range(1, 2)]

"""Schemas that grow. pyarrow judges what is stored."""

import itertools
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import batten
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import arrow_strategies
from support.arrow_strategies import values_of
from support.plain import SUFFIXES, log, plain, read_with_pyarrow, write_with_pyarrow


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"run{request.param}"


def stored_form(value):
    """A value as pyarrow gives it: it sees a tensor as its struct."""
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return {"data": value.ravel().tolist(), "shape": list(value.shape)}
    return plain(value)


WIDENINGS = [
    (1, 0.5, "float64"),
    (0.5, 2**53, "float64"),
    (1, 2.0, "float64"),
    (None, "a", "string"),
    (None, np.ones((1, 2), "f2"), "tensor<float16>"),
    ([], [1.5], "list<float64>"),
    ([], [[1], []], "list<list<int64>>"),
    ([[]], [["a"]], "list<list<string>>"),
    ([None], np.ones(1, "u1"), "list<uint8>"),
    ([1], [None], "list<int64>"),
    (1, 2**63, "uint64"),
    (np.int8(1), 127, "int8"),
    (np.int8(1), 128, "int64"),
    (np.int8(-1), np.uint8(255), "int16"),
    (np.uint32(2**32 - 1), np.int8(-1), "int64"),
    (np.float32(1.5), 0.25, "float32"),
    (np.float32(1.5), 3, "float32"),
    (np.float32(1.5), 0.1, "float64"),
    (np.float16(1.5), np.float32(0.1), "float32"),
    (np.ones(2, "f4"), np.full(1, 0.1), "list<float64>"),
    (np.ones((2, 2), "i2"), np.full((1, 1, 1), 0.5, "f4"), "tensor<float64>"),
    (Decimal("1.5"), Decimal("-0.125"), "decimal128(38, 3)"),
    (Decimal("1.5"), 2, "decimal128(38, 1)"),
    (Decimal("1.5"), Decimal("1E+40"), "decimal256(76, 1)"),
    (
        datetime(2020, 1, 1, tzinfo=UTC),
        datetime(2020, 7, 1, tzinfo=timezone(timedelta(hours=2))),
        None,
    ),
]


@pytest.mark.parametrize("at_once", [False, True])
def test_values_widen_their_field(path, at_once):
    records = [{f"x{i}": case[row] for i, case in enumerate(WIDENINGS)} for row in (0, 1)]
    if at_once:
        batten.write(path, records, sync=False)
    else:
        log(path, records[0])
        log(path, records[1])
    rows, table = batten.open(path), read_with_pyarrow(path)
    for i, (first, second, type_) in enumerate(WIDENINGS):
        name = f"x{i}"
        assert plain(list(rows[name])) == plain([first, second]), WIDENINGS[i]
        assert table[name].to_pylist() == [stored_form(first), stored_form(second)], WIDENINGS[i]
        assert type_ is None or rows.schema[name].type == type_, WIDENINGS[i]


def test_fields_come_and_go_at_any_depth(path):
    late = np.arange(6, dtype="f4").reshape(2, 3)
    rows = log(path, {"a": {}, "l": [{"p": 1}]}, {"a": {"b": {"w": late}}}, {"l": [{"q": "x"}]})
    wanted = [
        {"a": {"b": None}, "l": [{"p": 1, "q": None}]},
        {"a": {"b": {"w": stored_form(late)}}, "l": None},
        {"a": None, "l": [{"p": None, "q": "x"}]},
    ]
    assert read_with_pyarrow(path).to_pylist() == wanted
    assert rows[1]["a"]["b"]["w"].tolist() == late.tolist()


def test_a_list_that_was_empty_gets_items_that_are_not_null(path):
    log(path, {"x": [], "t": []}, {"x": [1], "t": np.ones((1, 1))})
    assert not read_with_pyarrow(path).schema.field("x").type.value_field.nullable
    assert [tensor.shape for tensor in batten.open(path)["t"]] == [(0,), (1, 1)]


def test_what_fits_does_not_rewrite_the_file(path):
    first = {"n": 0.5, "t": np.ones((2, 2), "f4"), "v": [1.5], "r": {"a": 1}}
    with batten.writer(path, sync=False) as writer:
        writer.append(first)
        inode, schema = path.stat().st_ino, writer.schema
        writer.append({})
        writer.append({"r": {}, "v": [], "n": None, "t": None})
        writer.append({"t": np.ones(3, "f2"), "n": np.int8(1), "v": np.arange(2)})
        writer.append({"t": [[1, 2], [3, 0.5]]})
        writer.extend(pa.table({"v": pa.array([[1.0]], pa.list_(pa.float32()))}))
        assert (path.stat().st_ino, writer.schema) == (inode, schema)
    tensors = read_with_pyarrow(path)["t"].to_pylist()
    assert tensors[3:5] == [
        {"data": [1, 1, 1], "shape": [3]},
        {"data": [1, 2, 3, 0.5], "shape": [2, 2]},
    ]


REFUSALS = [
    (2**53 + 1, 0.5),
    (0.5, 2**53 + 1),
    (np.array([2**62 + 1]), [0.5]),
    (-1, 2**63),
    (2**63, -1),
    (True, 1),
    (1, True),
    (np.ones(1, "?"), np.ones(1, "u1")),
    ("1", 1),
    ("a", b"a"),
    (1j, 2**53 + 1),
    (Decimal("1.5"), 1.5),
    (Decimal("9" * 38), Decimal("0.5")),
    (1, [1]),
    ([1], 1),
    ([1], [[1]]),
    ({}, 1),
    ({"a": 1}, [1]),
    (np.ones((1, 1)), 1.0),
    (np.ones((1, 1)), [[1], [2, 3]]),
    (np.ones((1, 1)), {"data": [1.0], "shape": [1]}),
    ({"data": [1.0], "shape": [1]}, np.ones((1, 1))),
    (date(2020, 1, 1), datetime(2020, 1, 1)),
    (datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)),
    (datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 1, 1)),
    (datetime(1, 1, 1), np.datetime64(1, "ns")),
]
# These would fit if they came together, but what is stored never changes its kind.
LATE_REFUSALS = [(1.5, 1j), (np.ones(1), np.ones((1, 1))), ([[1.0]], np.ones((0, 3)))]


@pytest.mark.parametrize(("first", "second"), REFUSALS + LATE_REFUSALS, ids=repr)
def test_anything_else_is_refused_and_changes_nothing(path, first, second):
    with batten.writer(path, sync=False) as writer:
        writer.append({"a": {"b": first}})
        before = read_with_pyarrow(path)
        with pytest.raises(batten.SchemaError, match=r"field 'a\.b'") as refusal:
            writer.append({"new": 1, "a": {"b": second}})
        assert path.name in str(refusal.value)
        assert read_with_pyarrow(path).equals(before)
        writer.append({"a": {"b": first}})
    assert read_with_pyarrow(path).to_pylist() == before.to_pylist() * 2


@pytest.mark.parametrize(("first", "second"), REFUSALS, ids=repr)
def test_the_same_is_refused_within_one_commit(tmp_path, first, second):
    with pytest.raises(batten.SchemaError, match="field 'x'"):
        batten.write(tmp_path / "a.arrow", [{"x": first}, {"x": second}])


def test_another_librarys_file_keeps_its_spellings(tmp_path):
    schema = pa.schema(
        [
            pa.field("strict", pa.int32(), False),
            ("view", pa.string_view()),
            ("lists", pa.list_view(pa.int16())),
            ("fixed", pa.list_(pa.float32(), 2)),
            ("runs", pa.run_end_encoded(pa.int16(), pa.string())),
            ("map", pa.map_(pa.string(), pa.int8())),
            ("uuid", pa.uuid()),
            ("day", pa.date64()),
        ]
    )
    path = write_with_pyarrow(tmp_path / "a.arrow", pa.Table.from_batches([], schema))
    record = {
        "strict": 1,
        "view": "more than twelve bytes",
        "lists": [2],
        "fixed": np.ones(2, "f4"),
    }
    record |= {"runs": "r", "map": [("k", 1)], "day": date(2020, 1, 1)}
    log(path, record | {"uuid": bytes(16)})
    assert read_with_pyarrow(path).schema == schema
    log(path, {"lists": [0.1], "map": {"k": 300}})
    table = read_with_pyarrow(path).drop_columns("uuid")
    assert table["lists"].type == pa.list_view(pa.float64())
    assert table.to_pylist() == [
        record | {"fixed": [1, 1]},
        dict.fromkeys(record) | {"lists": [0.1], "map": [("k", 300)]},
    ]


def test_what_lies_beneath_a_null_is_not_judged(tmp_path):
    hidden = pa.array([False, True])
    records = pa.StructArray.from_arrays([[1, 2**62 + 1], ["a", None]], ["n", "s"], mask=hidden)
    lists = pa.ListArray.from_arrays([0, 1, 3], [1, 1000, None], mask=hidden)
    strict = pa.struct([pa.field("n", pa.float32()), pa.field("s", pa.string(), False)])
    schema = pa.schema({"r": strict, "l": pa.list_(pa.field("item", pa.int8(), False))})
    batten.write(tmp_path / "a.parquet", pa.table({"r": records, "l": lists}), schema=schema)
    wanted = [{"r": {"n": 1, "s": "a"}, "l": [1]}, {"r": None, "l": None}]
    assert read_with_pyarrow(tmp_path / "a.parquet").to_pylist() == wanted


def test_files_unify_whatever_their_order(tmp_path):
    columns = [
        {"n": np.array([-1], "i1"), "l": pa.array([[1, 2]], pa.list_(pa.int8(), 2)), "s": [None]},
        {"n": np.array([255], "u1"), "l": [[3]], "s": pa.array(["a"]).dictionary_encode()},
        {"n": np.array([0.5], "f2"), "l": [[]], "s": pa.array(["b"], pa.string_view())},
    ]
    tables = list(map(pa.table, columns))
    paths = [write_with_pyarrow(tmp_path / f"{i}.arrow", table) for i, table in enumerate(tables)]
    for order in itertools.permutations(range(3)):
        rows = batten.open([paths[i] for i in order])
        assert str(rows.schema) == "n: float64\nl: list<int64>\ns: string"
        assert rows.to_arrow().to_pylist() == [tables[i].to_pylist()[0] for i in order]


LEAVES = [
    st.integers(-(2**53), 2**53) | st.floats(allow_nan=False),
    st.booleans(),
    st.text(max_size=3),
    st.decimals(-(10**9), 10**9, places=2) | st.decimals(-1, 1, places=9),
    st.datetimes(),
]


def _records_like(fields):
    return st.fixed_dictionaries({}, optional={k: st.none() | v for k, v in fields.items()})


def _fields(shapes):
    return st.dictionaries(st.sampled_from(["a", "b.c", "data", "shape"]), shapes, min_size=1)


# Strategies for values that always have a type in common.
SHAPES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        inner.map(lambda item: st.lists(st.none() | item, max_size=3))
        | _fields(inner).map(_records_like)
    ),
    max_leaves=6,
)


def without_nulls(value):
    """A missing key and a null are the same."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(
    records=_fields(SHAPES).flatmap(lambda f: st.lists(_records_like(f), min_size=1, max_size=5))
)
def test_no_value_changes_however_records_arrive(tmp_path_factory, suffix, records):
    records = [record | {"row": row} for row, record in enumerate(records)]
    path = tmp_path_factory.mktemp("records") / f"a{suffix}"
    one_by_one = log(path, *records)
    assert without_nulls(plain(list(one_by_one))) == without_nulls(records)
    assert without_nulls(read_with_pyarrow(path).to_pylist()) == without_nulls(records)
    batten.write(path.with_stem("whole"), records, sync=False)
    assert without_nulls(read_with_pyarrow(path.with_stem("whole")).to_pylist()) == without_nulls(
        records
    )


# A dictionary of nulls may be declared "not null", which no other spelling allows.
NOT_NULL = tuple(leaf for leaf in arrow_strategies.ALL_LEAVES if leaf != pa.null())
TABLES = arrow_strategies.tables(
    arrow_strategies.Profile(NOT_NULL, tuple(arrow_strategies.CONTAINERS)), max_rows=30
)


def respelled(field, choose):
    """A nullable field for the same values, in other spellings at every depth."""
    type_ = field.type
    if pa.types.is_dictionary(type_) or pa.types.is_run_end_encoded(type_):
        type_ = respelled(pa.field("values", type_.value_type), choose).type
    elif type_ in (pa.string(), pa.large_string(), pa.string_view()):
        words = pa.dictionary(pa.int32(), pa.string())
        runs = pa.run_end_encoded(pa.int32(), pa.large_string())
        type_ = choose([pa.string(), pa.large_string(), pa.string_view(), words, runs])
    elif type_ in (pa.binary(), pa.large_binary(), pa.binary_view()) or (
        pa.types.is_fixed_size_binary(type_)
    ):
        type_ = choose([pa.binary(), pa.large_binary(), pa.binary_view()])
    elif pa.types.is_decimal(type_):
        type_ = pa.decimal256(76, type_.scale)
    elif type_ in (pa.int8(), pa.uint8(), pa.int16(), pa.uint32()):
        type_ = pa.int64()
    elif pa.types.is_floating(type_):
        type_ = pa.float64()
    elif pa.types.is_map(type_):
        type_ = pa.map_(type_.key_field, respelled(type_.item_field, choose))
    elif pa.types.is_struct(type_):
        type_ = pa.struct([respelled(child, choose) for child in type_])
    elif pa.types.is_union(type_):
        children = [respelled(child, choose) for child in type_]
        type_ = pa.union(children, type_.mode, type_.type_codes)
    elif type_.num_fields == 1:
        kind = choose([pa.list_, pa.large_list, pa.list_view, pa.large_list_view])
        type_ = kind(respelled(type_.value_field, choose))
    return pa.field(field.name, type_)


@given(table=TABLES, random=st.randoms(use_true_random=False))
def test_any_type_converts_to_its_other_spellings(tmp_path_factory, table, random):
    folder = tmp_path_factory.mktemp("spellings")
    schema = pa.schema([respelled(field, random.choice) for field in table.schema])
    batten.write(folder / "there.arrow", table, schema=schema, sync=False)
    there = read_with_pyarrow(folder / "there.arrow")
    assert there.schema == schema
    assert list(map(values_of, there.columns)) == list(map(values_of, table.columns))

    batten.write(folder / "back.arrow", there, schema=table.schema, sync=False)
    back = read_with_pyarrow(folder / "back.arrow")
    assert list(map(values_of, back.columns)) == list(map(values_of, table.columns))


@given(table=TABLES, random=st.randoms(use_true_random=False))
def test_any_two_spellings_unify(tmp_path_factory, table, random):
    folder = tmp_path_factory.mktemp("unified")
    schema = pa.schema([respelled(field, random.choice) for field in table.schema])
    paths = [folder / "a.arrow", folder / "b.arrow"]
    batten.write(paths[0], table, sync=False)
    batten.write(paths[1], table, schema=schema, sync=False)
    for order in (paths, paths[::-1]):
        both = batten.open(order).to_arrow()
        both.validate(full=True)
        assert list(map(values_of, both.columns)) == [values_of(c) * 2 for c in table.columns]

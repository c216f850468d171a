"""A field without values neither retypes real values nor blocks them, whichever comes first."""

import itertools
from datetime import UTC, date, datetime
from decimal import Decimal

import batten
import numpy as np
import pyarrow as pa
import pytest
from support.layouts import FILES, LAYOUTS, place, read_with_pyarrow
from support.plain import log, plain, write_with_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore:.*(wide|schema)")

EMPTY_ARRAYS = [np.array([]), np.array([], "?"), np.array([], "M8[s]")]
REAL_LISTS = [
    (np.array([7]), "list<int64>"),
    (np.array([0.5], "f4"), "list<float32>"),
    ([2**60 + 1], "list<int64>"),
    (["a"], "list<string>"),
    ([{"k": 1}], "list<struct<k: int64>>"),
    (np.ones((1, 4), "u1"), "tensor<uint8>"),
]
NULL_TYPES = [
    pa.float64(),
    pa.string(),
    pa.timestamp("ns"),
    pa.list_(pa.int8()),
    pa.struct({"other": pa.bool_()}),
    pa.dictionary(pa.int8(), pa.string()),
]
REAL_VALUES = [2**60 + 1, "x", True, date(2020, 1, 1), Decimal("1.5"), b"\xff"]


def in_order(vacant, real, vacant_first):
    return [vacant, real] if vacant_first else [real, vacant]


def types_of(rows):
    return {name: rows.schema[name].type for name in rows.schema.names}


@pytest.mark.parametrize("vacant_first", [False, True])
@pytest.mark.parametrize("how", ["at once", "one writer", "resumed"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_empty_array_has_no_say(tmp_path, layout, how, vacant_first):
    cases = {f"x{i}": case for i, case in enumerate(itertools.product(EMPTY_ARRAYS, REAL_LISTS))}
    empty = {name: array for name, (array, _) in cases.items()}
    real = {name: value for name, (_, (value, _)) in cases.items()}
    records = in_order({"r": empty}, {"r": real}, vacant_first)
    path = place(tmp_path, layout)
    if how == "at once":
        batten.write(path, records, sync=False)
    for group in {"at once": [], "one writer": [records], "resumed": zip(records)}[how]:
        log(path, *group)
    rows = batten.open(path)
    for name, (_, (value, type_)) in cases.items():
        assert rows.schema["r"][name].type == type_, cases[name]
        assert plain([row["r"][name] for row in rows]) == in_order([], plain(value), vacant_first)


def nulls_and_values():
    cases = list(itertools.product(NULL_TYPES, REAL_VALUES))
    nulls = pa.table({f"x{i}": pa.array([None], type_) for i, (type_, _) in enumerate(cases)})
    return nulls, {f"x{i}": value for i, (_, value) in enumerate(cases)}


def assert_same_values(rows, wanted):
    assert repr(list(rows)) == repr(wanted)


@pytest.mark.parametrize("vacant_first", [False, True])
@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_all_null_column_has_no_say(tmp_path, layout, as_table, vacant_first):
    nulls, record = nulls_and_values()
    real = pa.Table.from_pylist([record]) if as_table else [record]
    path = place(tmp_path, layout)
    for data in in_order(nulls, real, vacant_first):
        with batten.writer(path, sync=False) as writer:
            writer.extend(data)
    wanted = in_order(dict.fromkeys(record), record, vacant_first)
    assert_same_values(batten.open(path), wanted)
    if layout in FILES:
        assert_same_values(read_with_pyarrow(path).to_pylist(), wanted)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_chunks_of_one_write_may_begin_with_nulls(tmp_path, layout):
    nulls, record = nulls_and_values()
    path = place(tmp_path, layout)
    batten.write(path, iter([nulls[:0], nulls, pa.Table.from_pylist([record])]), batch_rows=1)
    assert_same_values(batten.open(path), [dict.fromkeys(record), record])


@pytest.mark.parametrize("vacant_first", [False, True])
@pytest.mark.parametrize("null_rows", [0, 1])
@pytest.mark.parametrize("name", FILES)
def test_a_file_without_values_has_no_say(tmp_path, name, null_rows, vacant_first):
    nulls, record = nulls_and_values()
    tables = in_order(nulls[:null_rows], pa.Table.from_pylist([record]), vacant_first)
    for i, table in enumerate(tables):
        write_with_pyarrow(tmp_path / f"{i}{name}", table)
    rows = batten.open(tmp_path)
    assert_same_values(rows, [row for table in tables for row in table.to_pylist()])
    for column, value in record.items():
        assert list(rows.read([column], filters=[(column, "==", value)])) == [{column: value}]


def test_one_value_in_any_file_keeps_its_type(tmp_path):
    for i, values in enumerate([[None], [None] * 100 + [0.5], [None]]):
        write_with_pyarrow(tmp_path / f"{i}.parquet", pa.table({"x": pa.array(values, "float64")}))
    write_with_pyarrow(tmp_path / "3.parquet", pa.table({"x": [1]}))
    assert types_of(batten.open(tmp_path)) == {"x": "float64"}
    write_with_pyarrow(tmp_path / "4.parquet", pa.table({"x": ["a"]}))
    with pytest.raises(batten.SchemaError, match="field 'x'"):
        batten.open(tmp_path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_stored_value_keeps_its_type(tmp_path, layout):
    path = place(tmp_path, layout)
    log(path, {"x": None, "l": []}, {"x": 0.5, "l": [0.5]}, {"x": None, "l": []})
    with pytest.raises(batten.SchemaError, match="field 'x'"):
        log(path, {"x": "a"})
    rows = log(path, {"x": 1, "l": np.array([1])})
    assert types_of(rows) == {"x": "float64", "l": "list<float64>"}


def test_a_writer_sees_the_values_that_another_gave_to_a_folder(tmp_path):
    path = f"{tmp_path}/run/"
    with batten.writer(path, sync=False) as first, batten.writer(path, sync=False) as second:
        first.extend(pa.table({"x": pa.array([None], "float64")}))
        second.append({"x": "a"})
        first.extend(pa.table({"x": pa.array([None], "float64")}))
        with pytest.raises(batten.SchemaError, match="field 'x'"):
            first.append({"x": 0.5})
    assert list(batten.open(path)["x"]) == [None, "a", None]


def test_the_unit_and_zone_of_nulls_have_no_say(tmp_path):
    moment = datetime(1, 1, 1, tzinfo=UTC)
    nulls = pa.table({"t": pa.array([None], pa.timestamp("ns", "Asia/Tokyo"))})
    for i, tables in enumerate(itertools.permutations([nulls, pa.table({"t": [moment]})])):
        batten.write(tmp_path / f"{i}.arrow", iter(tables))
        assert read_with_pyarrow(tmp_path / f"{i}.arrow")["t"].type == pa.timestamp("us", "UTC")


def test_nulls_of_any_type_fit_a_declared_schema(tmp_path):
    nulls, _ = nulls_and_values()
    batten.write(tmp_path / "a.arrow", nulls, schema=dict.fromkeys(nulls.column_names, np.int16))
    assert set(types_of(batten.open(tmp_path / "a.arrow")).values()) == {"int16"}


FIXED_SHAPES = [
    (pa.list_(pa.float64(), 3), [1.0, 2.0, 3.0], [1.0, 2.0]),
    (pa.binary(3), b"abc", b"ab"),
    (pa.fixed_shape_tensor(pa.float64(), [2, 2]), np.ones((2, 2)), np.ones((3, 1))),
]


@pytest.mark.parametrize(("type_", "fitting", "other"), FIXED_SHAPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_size_that_no_value_has_yields_only_to_values_that_miss_it(
    tmp_path, layout, type_, fitting, other
):
    for name, value in {"fitting": fitting, "other": other}.items():
        (tmp_path / name).mkdir()
        path = place(tmp_path / name, layout)
        batten.write(path, pa.table({"x": pa.nulls(1, type_)}), sync=False)
        log(path, {"x": value})
        assert plain(list(batten.open(path)["x"])) == [None, plain(value)]
        assert (pa.schema(batten.open(path).schema).types == [type_]) == (name == "fitting")
    with pytest.raises(batten.SchemaError):
        log(place(tmp_path / "fitting", layout), {"x": other})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_size_that_no_value_has_yields_to_arrow_lists(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, sync=False) as writer:
        writer.extend(pa.table({"x": pa.nulls(1, pa.list_(pa.int64(), 3))}))
        writer.extend(pa.table({"x": [[1], [2, 3]]}))
    assert plain(list(batten.open(path)["x"])) == [None, [1], [2, 3]]


@pytest.mark.parametrize("vacant_first", [False, True])
@pytest.mark.parametrize("nulls", [0, 2])
@pytest.mark.parametrize("has_manifest", [False, True])
def test_verify_and_recover_give_a_vacant_part_no_say(tmp_path, has_manifest, nulls, vacant_first):
    vacant = pa.table({name: pa.nulls(nulls, pa.float64()) for name in ("n", "s")})
    real = pa.table({"n": [2**60 + 1], "s": ["x"]})
    folder = tmp_path / "run"
    folder.mkdir()
    tables = in_order(vacant, real, vacant_first)
    for i, table in enumerate(tables):
        if has_manifest:
            with batten.writer(folder, sync=False) as writer:
                writer.extend(table)
        else:
            write_with_pyarrow(folder / f"{i}.parquet", table)
    assert batten.verify(folder).rows == nulls + 1
    batten.recover(folder, tmp_path / "saved.parquet")
    saved = read_with_pyarrow(tmp_path / "saved.parquet")
    assert saved.to_pylist() == [row for table in tables for row in table.to_pylist()]

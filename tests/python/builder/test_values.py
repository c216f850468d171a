"""What each kind of value is stored as, by pyarrow's reading, and what comes back."""

import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import batten
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support.plain import (
    SUFFIXES,
    assert_same_array,
    log,
    plain,
    read_with_pyarrow,
    write_with_pyarrow,
)

NUMBERS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
DTYPES = [*NUMBERS, "c8", "c16", "M8[D]", "M8[ms]", "M8[ns]", "m8[s]", "m8[us]"]


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"values{request.param}"


def vector_of(item, nullable=False):
    return pa.large_list(pa.field("item", item, nullable))


def tensor_of(item):
    shape = pa.list_(pa.field("item", pa.int64(), False))
    return pa.struct({"data": vector_of(item), "shape": shape})


def column_of(array):
    sink = pa.BufferOutputStream()
    table = pa.table({"x": array})
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return batten.open(sink.getvalue().to_pybytes())["x"]


SCALARS = [
    (True, pa.bool_()),
    (-(2**63), pa.int64()),
    (2**64 - 1, pa.uint64()),
    (0.1, pa.float64()),
    (-math.inf, pa.float64()),
    ("né\0", pa.string()),
    (b"\xff\0", pa.binary()),
    (date(1, 1, 1), pa.date32()),
    (time(23, 59, 59, 999999), pa.time64("us")),
    (timedelta(-1, 0, 1), pa.duration("us")),
    (datetime(9999, 12, 31, 1, 2, 3, 4), pa.timestamp("us")),
    (datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Oslo")), pa.timestamp("us", "Europe/Oslo")),
    (Decimal("-12.50"), pa.decimal128(38, 2)),
    (Decimal("1E+5"), pa.decimal128(38, 0)),
    (Decimal("0." + "123456789" * 8), pa.decimal256(76, 72)),
    (None, pa.null()),
    ({"a.b": 1, "c/d": {"": "x"}}, pa.struct({"a.b": "int64", "c/d": pa.struct({"": "string"})})),
    (["a", None], vector_of(pa.string(), True)),
    ([date(2020, 2, 29)], vector_of(pa.date32())),
    ([{"a": 1}], vector_of(pa.struct({"a": pa.int64()}))),
    ([], vector_of(pa.null(), True)),
]


def test_python_values_keep_their_type(path):
    record = {f"v{i}": value for i, (value, _) in enumerate(SCALARS)}
    got = log(path, record)[0]
    assert got == record
    assert list(map(type, got.values())) == list(map(type, record.values()))
    table = read_with_pyarrow(path)
    assert table.to_pylist() == [record]
    assert table.schema.types == [stored for _, stored in SCALARS]


def test_an_empty_record_comes_back(path):
    assert list(log(path, {"a": {}}, {"a": None})) == [{"a": {}}, {"a": None}]
    assert read_with_pyarrow(path)["a"].is_valid().to_pylist() == [True, False]


def test_numpy_scalars_keep_their_width(path):
    record = {code: np.dtype(code).type(1) for code in NUMBERS} | {"0-d": np.array(3, "i2")}
    got = log(path, record)[0]
    assert got == record
    assert {type(value) for value in got.values()} == {bool, int, float}
    wanted = [pa.from_numpy_dtype(value.dtype) for value in record.values()]
    assert read_with_pyarrow(path).schema.types == wanted


def test_arrays_are_stored_as_the_manual_says(path):
    record = {
        "vector": np.arange(3, dtype="f4"),
        "list": [1, 2],
        "holey": [1.5, None],
        "tensor": np.arange(6, dtype="u1").reshape(2, 3).T,
        "ragged": [[1], []],
    }
    got = log(path, record)[0]
    table = read_with_pyarrow(path)
    assert table.schema.types == [
        vector_of(pa.float32()),
        vector_of(pa.int64()),
        vector_of(pa.float64(), True),
        tensor_of(pa.uint8()),
        vector_of(vector_of(pa.int64())),
    ]
    assert table["tensor"].to_pylist() == [{"data": [0, 3, 1, 4, 2, 5], "shape": [3, 2]}]
    assert table.schema.field("tensor").metadata == {b"batten:kind": b"tensor"}
    kinds = [np.ndarray, np.ndarray, np.ma.MaskedArray, np.ndarray, batten.Ragged]
    assert list(map(type, got.values())) == kinds
    assert plain(got) == plain(record)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(data=st.data(), dtype=st.sampled_from(DTYPES), is_swapped=st.booleans())
def test_any_array_comes_back_bit_for_bit(tmp_path_factory, suffix, data, dtype, is_swapped):
    path = tmp_path_factory.mktemp("arrays") / f"a{suffix}"
    shapes = npst.array_shapes(min_dims=2, max_dims=4, min_side=0, max_side=4)
    elements = st.integers(-(2**31), 2**31 - 1) if dtype[0] in "Mm" else None
    records = []
    for _ in range(3):
        array = data.draw(
            npst.arrays(dtype if elements is None else "i8", shapes, elements=elements)
        )
        array = array.view(dtype).transpose(data.draw(st.permutations(range(array.ndim))))
        array = array[:: data.draw(st.sampled_from([1, -1, 2]))]
        records.append({"t": array, "v": array.reshape(-1)[::-1]})
    order = "S" if is_swapped else "="
    given_records = [
        {key: array.astype(array.dtype.newbyteorder(order), copy=False) for key, array in r.items()}
        for r in records
    ]
    for got, wanted in zip(log(path, *given_records), records, strict=True):
        assert_same_array(got["t"], wanted["t"])
        assert_same_array(got["v"], wanted["v"])
    for stored, wanted in zip(read_with_pyarrow(path)["t"], records, strict=True):
        values = stored["data"].values
        values = values.flatten() if dtype[0] == "c" else values
        assert values.to_numpy(zero_copy_only=False).tobytes() == wanted["t"].tobytes()
        assert stored["shape"].as_py() == list(wanted["t"].shape)


def test_complex_scalars_may_be_missing(path):
    rows = log(path, {"z": 1 + 2j, "w": np.complex64(3j)}, {"w": np.complex128(0.1j)})
    assert list(rows) == [{"z": 1 + 2j, "w": 3j}, {"z": None, "w": 0.1j}]
    assert rows["z"].to_numpy().tolist() == [1 + 2j, None]
    assert read_with_pyarrow(path)["z"].to_pylist() == [[1, 2], None]


def test_a_complex_field_takes_real_numbers(path):
    rows = log(path, {"z": np.complex64(1j)}, {"z": 2}, {"z": 0.1})
    assert list(rows["z"]) == [1j, 2, 0.1]


def test_a_declared_complex_field_takes_real_numbers(path):
    rows = log(path, {"z": 2, "v": [0.1, 1j]}, {}, schema={"z": complex, "v": list[np.complex64]})
    assert list(rows["z"]) == [2 + 0j, None]
    assert_same_array(rows[0]["v"], np.array([0.1, 1j], "c8"))


def test_bfloat16_is_stored_as_its_bits(path):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    array = np.array([[1.5, -3e38]], bfloat16)
    got = log(path, {"t": array, "s": bfloat16(0.25)})[0]
    assert_same_array(got["t"], array)
    assert got["s"] == 0.25
    assert read_with_pyarrow(path).to_pylist()[0]["t"]["data"] == array.view("u2")[0].tolist()


def test_a_record_of_data_and_shape_is_no_tensor(path):
    own = {"data": [1, 2], "shape": [7]}
    rows = log(path, own | {"x": {"data": [0]}}, own | {"x": own})
    assert plain(rows[1]) == own | {"x": own}
    assert plain(log(path.with_stem("rows"), own, own | {"data": [0.5]})[0]) == own


def test_choosing_the_fields_data_and_shape_makes_no_tensor(path):
    rows = log(path, {"r": {"data": [1, 2], "shape": [2], "x": 1}})
    chosen = rows.read([("r", "data"), ("r", "shape")])
    assert plain(chosen[0]) == {"r": {"data": [1, 2], "shape": [2]}}


def test_a_tensor_whose_mark_was_dropped_is_still_one():
    column = column_of(pa.array([{"shape": [2, 1], "data": [1.5, 2.5]}]))
    assert_same_array(column[0], np.array([[1.5], [2.5]]))


@pytest.mark.parametrize(
    "shape", [[3], [], [2, None], None, [-1, -2], [2**32, 2**32, 2], [2**63 - 1, 2**63 - 1, 2]]
)
def test_a_shape_that_disagrees_with_its_data_is_refused(shape):
    stored = pa.struct({"data": pa.list_(pa.int8()), "shape": pa.list_(pa.int64())})
    column = column_of(pa.array([{"data": [1, 2], "shape": shape}], stored))
    for read in (lambda: column[0], column.to_numpy, column.to_ragged):
        with pytest.raises(batten.CorruptError, match="shape"):
            read()


def test_a_vast_empty_tensor_is_cheap_or_refused(path):
    column = log(path, {"x": np.empty((2**40, 0), "f4")})["x"]
    assert column[0].shape == (2**40, 0)
    with pytest.raises(batten.LimitError, match="empty tensors"):
        column.to_ragged()


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 0, 2)])
def test_fixed_shape_tensors(path, order):
    stored = np.arange(48, dtype="f4").reshape(2, 2, 3, 4)
    wanted = stored.transpose(0, *(axis + 1 for axis in order))
    type_ = pa.fixed_shape_tensor(pa.float32(), [2, 3, 4], permutation=order)
    storage = pa.FixedSizeListArray.from_arrays(stored.ravel(), 24)
    write_with_pyarrow(path, pa.table({"x": pa.ExtensionArray.from_storage(type_, storage)}))
    column = batten.open(path)["x"]
    assert_same_array(column[1], wanted[1])
    assert_same_array(column.to_numpy(), wanted)
    assert column.to_ragged().tolist() == wanted.tolist()

    log(path, {"x": wanted[0] + 1})
    appended = read_with_pyarrow(path)["x"]
    assert appended.type == type_
    assert appended[2].value.as_py() == (stored[0] + 1).ravel().tolist()
    with pytest.raises(batten.SchemaError, match=r"'x'.*another shape"):
        log(path, {"x": wanted[0].reshape(4, 6)})


def with_extension(array, name, metadata):
    marks = {"ARROW:extension:name": name, "ARROW:extension:metadata": metadata}
    return pa.Table.from_arrays([array], schema=pa.schema([pa.field("x", array.type, True, marks)]))


def test_variable_shape_tensors(tmp_path):
    stored = pa.struct({"data": pa.list_(pa.int32()), "shape": pa.list_(pa.int32(), 2)})
    array = pa.array([{"data": [1, 2, None, 4, 5, 6], "shape": [2, 3]}, None], stored)
    table = with_extension(array, "arrow.variable_shape_tensor", '{"permutation": [1, 0]}')
    path = write_with_pyarrow(tmp_path / "v.arrow", table)
    rows = log(path, {"x": np.array([[7, 8]], "i4")})
    assert plain(list(rows["x"])) == [[[1, 4], [2, 5], [None, 6]], None, [[7, 8]]]
    assert read_with_pyarrow(path)["x"].to_pylist()[2] == {"data": [7, 8], "shape": [2, 1]}


@pytest.mark.parametrize(
    "metadata",
    ["", "[", '{"shape": [3]}', '{"shape": [-1, -2]}', '{"shape": [1, 2], "permutation": [1, 1]}'],
)
def test_a_tensor_type_that_makes_no_sense_is_refused(tmp_path, metadata):
    array = pa.array([[1, 2]], pa.list_(pa.int8(), 2))
    table = with_extension(array, "arrow.fixed_shape_tensor", metadata)
    with pytest.raises(batten.CorruptError, match=r"'x'.*shape"):
        batten.open(write_with_pyarrow(tmp_path / "t.arrow", table))[0]


def test_a_mask_appears_only_where_a_value_is_null(path):
    table = pa.table({"v": [[1, 2], [3, None], None], "n": [1, None, 3], "full": [1, 2, 3]})
    rows = batten.open(write_with_pyarrow(path, table))
    assert_same_array(rows[0]["v"], np.array([1, 2]))
    assert rows[1]["v"].mask.tolist() == [False, True]
    assert_same_array(rows["full"].to_numpy(), np.array([1, 2, 3]))
    assert_same_array(rows["v"][:1].to_numpy(), np.array([[1, 2]]))
    assert rows["v"].to_numpy().tolist() == [[1, 2], [3, None], [None, None]]
    assert_same_array(rows["v"].to_numpy(fill=-1), np.array([[1, 2], [3, -1], [-1, -1]]))
    assert_same_array(rows["n"].to_numpy(fill=0), np.array([1, 0, 3]))


def test_masks_and_nat_are_stored_as_nulls(path):
    record = {"m": np.ma.array([[1, 2]], mask=[[0, 1]]).T, "t": np.array([1, "NaT"], "M8[ms]")}
    assert plain(log(path, record)[0]["m"]) == [[1], [None]]
    stored = read_with_pyarrow(path).to_pylist()[0]
    assert stored["m"] == {"data": [1, None], "shape": [2, 1]}
    assert stored["t"] == [datetime(1970, 1, 1, microsecond=1000), None]


@pytest.mark.parametrize(
    ("array", "wanted"),
    [
        (pa.array([True, False] * 11).slice(3), np.array([True, False] * 11)[3:]),
        (pa.array([7, 8, 7]).dictionary_encode(), np.array([7, 8, 7])),
        (pa.RunEndEncodedArray.from_arrays([2, 3], [1.5, 2]), np.array([1.5, 1.5, 2])),
        (pa.array([3], pa.date32()), np.array([3], "M8[D]")),
        (pa.array([3], pa.timestamp("s", "+02:00")), np.array([3], "M8[s]")),
        (pa.array([[1], [2]], pa.list_view(pa.int8()))[::-1], np.array([[2], [1]], "i1")),
        (pa.array([[[1, 2]]], pa.list_(pa.list_(pa.int8(), 2))), np.array([[[1, 2]]], "i1")),
        (pa.array([], pa.list_(pa.int8(), 5)), np.empty((0, 5), "i1")),
    ],
)
def test_to_numpy_of_every_spelling(array, wanted):
    assert_same_array(column_of(array).to_numpy(), wanted)


def test_to_numpy_needs_one_shape(path):
    rows = log(path, {"t": np.ones((2, 3)), "v": [1]}, {"t": np.ones((3, 2)), "v": [1, 2]})
    for name in ("t", "v"):
        with pytest.raises(ValueError, match=f"'{name}'.*not rectangular"):
            rows[name].to_numpy()


def test_columns_equal_their_rows(path):
    columns = {
        "n": np.arange(4),
        "v": np.arange(8.0).reshape(4, 2),
        "t": np.arange(24, dtype="f4").reshape(4, 3, 2),
        "s": ["a", None, "c", "d"],
        "r": batten.ragged([[1], [], [2, 3], [4]]),
        "nested": {"a": pa.chunked_array([[1], [2, None, 4]])},
    }
    batten.write(path, columns)
    rows = [
        {name: columns[name][i] for name in "nvtsr"} | {"nested": {"a": [1, 2, None, 4][i]}}
        for i in range(4)
    ]
    log(path.with_stem("rows"), *rows)
    assert read_with_pyarrow(path).equals(read_with_pyarrow(path.with_stem("rows")))
    with pytest.raises(batten.SchemaError, match=r"'b'.*1 rows.*2"):
        batten.write(path, {"a": [1, 2], "b": np.ones((1, 2))})


def test_a_declared_schema_takes_what_fits(path):
    schema = pa.schema(
        {
            "f": pa.float16(),
            "i": pa.int8(),
            "d": pa.decimal128(5, 2),
            "m": pa.map_(pa.string(), pa.int32()),
            "pairs": pa.map_(pa.int32(), pa.string()),
            "fixed": pa.list_(pa.float32(), 2),
            "nested": pa.list_(pa.list_(pa.float32())),
            "bytes": pa.binary(2),
            "text": pa.large_string(),
            "when": pa.timestamp("ms", "UTC"),
            "strict": pa.struct([pa.field("a", pa.string(), False)]),
        }
    )
    noon = datetime(2020, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    record = {"f": 0.1, "i": 2.0, "d": 7, "m": {"k": 1}, "pairs": [(1, "a")], "fixed": [1, 0.1]}
    record |= {"nested": np.full((1, 2), 0.1), "bytes": b"ab", "text": "x", "when": noon}
    log(path, record, schema=schema)
    table = read_with_pyarrow(path)
    tenth = float(np.float32(0.1))
    changed = {"f": float(np.float16(0.1)), "m": [("k", 1)], "fixed": [1, tenth], "strict": None}
    assert table.schema == schema
    assert table.to_pylist() == [record | changed | {"nested": [[tenth, tenth]]}]
    assert table["when"][0].as_py().utcoffset() == UTC.utcoffset(None)


@pytest.mark.parametrize(
    ("type_", "value"),
    [
        (pa.int8(), 128),
        (pa.uint8(), -1),
        (pa.int64(), 0.5),
        (pa.int64(), math.nan),
        (pa.int64(), 2.0**63),
        (pa.int64(), True),
        (pa.float32(), 2**24 + 1),
        (pa.float32(), 1e39),
        (pa.float16(), 65520.0),
        (pa.list_(pa.int8()), np.array([1, 300])),
        (pa.list_(pa.float32()), np.array([1e300])),
        (pa.list_(pa.int8(), 2), [1]),
        (pa.list_(pa.field("item", pa.int8(), False)), [None]),
        (pa.list_(pa.field("item", pa.int8(), False)), np.ma.array([1], "i1", mask=[1])),
        (pa.decimal128(3, 1), Decimal("1.25")),
        (pa.decimal128(3, 1), Decimal("100")),
        (pa.timestamp("ms"), datetime(2020, 1, 1, microsecond=1)),
        (pa.timestamp("ns"), datetime(1, 1, 1)),
        (pa.binary(2), b"abc"),
        (pa.string(), b"abc"),
        (pa.struct({"a": pa.int8()}), {"b": 1}),
        (pa.struct([pa.field("a", pa.int8(), False)]), {}),
        (pa.map_(pa.string(), pa.int8()), [(None, 1)]),
    ],
)
def test_a_declared_schema_changes_no_value_to_fit(tmp_path, type_, value):
    with batten.writer(tmp_path / "a.arrow", schema=pa.schema({"x": type_}), sync=False) as writer:
        with pytest.raises(batten.SchemaError, match="field 'x"):
            writer.append({"x": value})
        assert len(writer) == 0


def test_floats_round_to_half_as_numpy_does(tmp_path):
    halves = np.arange(0x7C00, dtype="u2").view("f2").astype("f8")
    ties = (halves[1:] + halves[:-1]) / 2
    values = np.concatenate([halves, ties, np.nextafter(ties, 0), -np.nextafter(ties, 1e9)])
    batten.write(tmp_path / "h.arrow", {"x": values}, schema={"x": np.float16})
    stored = read_with_pyarrow(tmp_path / "h.arrow")["x"].to_numpy()
    assert stored.tobytes() == values.astype("f2").tobytes()

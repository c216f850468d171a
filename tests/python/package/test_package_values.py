"""Each kind of Python value: what pyarrow finds in the file, and what comes back."""

import array
import collections
import enum
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import batten
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support.records import FILE_LAYOUTS, assert_same, read_with_pyarrow

OSLO = ZoneInfo("Europe/Oslo")


@pytest.fixture(params=FILE_LAYOUTS[:2])
def path(request, tmp_path):
    return tmp_path / request.param


def stored(path, value, **options):
    """What Batten reads back, and the scalar that pyarrow finds."""
    batten.write(path, [{"x": value}], sync=False, **options)
    return batten.open(path)[0]["x"], read_with_pyarrow(path)["x"][0]


def from_pyarrow(column):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, pa.schema({"x": column.type})) as file:
        file.write(pa.table({"x": column}))
    return batten.open(sink.getvalue().to_pybytes())["x"]


@pytest.mark.parametrize(
    ("value", "arrow_type"),
    [
        (None, pa.null()),
        (True, pa.bool_()),
        (-(2**63), pa.int64()),
        (2**64 - 1, pa.uint64()),
        (0.1, pa.float64()),
        (date(1, 1, 1), pa.date32()),
        (datetime.max, pa.timestamp("us")),
        (datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=OSLO), pa.timestamp("us", "Europe/Oslo")),
        (datetime(1969, 1, 1, 0, 0, 0, 1, tzinfo=UTC), pa.timestamp("us", "UTC")),
        (
            datetime(2024, 1, 1, tzinfo=timezone(-timedelta(hours=3, minutes=30))),
            pa.timestamp("us", "-03:30"),
        ),
        (time(23, 59, 59, 999_999), pa.time64("us")),
        (timedelta(days=-1, microseconds=1), pa.duration("us")),
        (pd.Timestamp(-1, tz=OSLO), pa.timestamp("ns", "Europe/Oslo")),
        (pd.Timedelta(1001), pa.duration("ns")),
    ],
    ids=repr,
)
def test_scalars(path, value, arrow_type):
    found, theirs = stored(path, value)
    assert_same(found, value)
    assert found is None or str(found) == str(value)
    assert theirs.type == arrow_type
    assert str(theirs.as_py()) == str(value)


@pytest.mark.parametrize("value", ["", "é\0😀", b"\xff\0", Decimal("-12.50"), Decimal("1E+30")])
def test_text_and_decimals(path, value):
    found, theirs = stored(path, value)
    assert_same(found, value)
    assert theirs.as_py() == value


@pytest.mark.parametrize("dtype", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 >i2 >f8".split())  # noqa: SIM905
def test_numpy_scalars_keep_their_width(path, dtype):
    for value in (np.array(3, dtype), np.array(3, dtype)[()]):
        found, theirs = stored(path, value)
        assert_same(found, value.item())
        assert theirs.type == pa.from_numpy_dtype(np.dtype(dtype).newbyteorder("="))
        assert theirs.as_py() == value.item()


class Level(enum.IntEnum):
    HIGH = 3


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return np.arange(3, dtype=np.int16)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Level.HIGH, 3),
        (np.str_("a"), "a"),
        (bytearray(b"ab"), b"ab"),
        (1 - 2j, 1 - 2j),
        (pd.NA, None),
        (pd.NaT, None),
        (np.ma.masked, None),
        (np.datetime64("NaT"), None),
        (np.datetime64("2024-02", "M"), date(2024, 2, 1)),
        (np.datetime64("2024-02-29T12:30"), datetime(2024, 2, 29, 12, 30)),
        (np.datetime64(1, "ns"), pd.Timestamp(1)),
        (np.datetime64(2000, "ps"), pd.Timestamp(2)),
        (np.timedelta64(2, "W"), timedelta(days=14)),
        (pd.Timestamp("2024-01-01"), datetime(2024, 1, 1)),
        (pa.scalar(5), 5),
        (collections.OrderedDict(b=1, a={}), {"b": 1, "a": {}}),
        ((1, 2), np.array([1, 2])),
        (range(2), np.array([0, 1])),
        ([1, 2.5], np.array([1, 2.5])),
        ([1, None], np.ma.array([1, 0], mask=[0, 1])),
        (["a", None], ["a", None]),
        ([{"a": 1}, {"a": None}], [{"a": 1}, {"a": None}]),
        (np.array([["a", "b"]]), [["a", "b"]]),
        (np.array([(1, 0.5)], [("a", "i1"), ("b", "f4")]), [{"a": 1, "b": 0.5}]),
        (array.array("h", [0, 1, 2]), np.arange(3, dtype=np.int16)),
        (memoryview(b"ab"), np.array([97, 98], np.uint8)),
        (OnlyArray(), np.arange(3, dtype=np.int16)),
        (OnlyDLPack(np.eye(2, 3).T), np.eye(3, 2)),
        (np.ma.array([[1, 2]], mask=False), np.array([[1, 2]])),
        (np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]]).T,) * 2,
        (np.array([[1, 2]], ">M8[ns]"), np.array([[1, 2]], "M8[ns]")),
        (np.array([1, "NaT"], "m8[s]"), np.ma.array([1, 0], "m8[s]", mask=[0, 1])),
        (np.array([[1.5, -2]], ml_dtypes.bfloat16),) * 2,
        (pd.Series([0.5, np.nan]), np.array([0.5, np.nan])),
        (pd.array([2**60 + 1, None]), np.ma.array([2**60 + 1, 0], mask=[0, 1])),
        (pa.chunked_array([[1], [2]], pa.int8()), np.array([1, 2], np.int8)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_spellings(path, value, expected):
    assert_same(stored(path, value)[0], expected)


def test_lists_of_lists_are_ragged(path):
    for value in ([[1, 2], [], [3]], batten.ragged([[1, 2], [], [3]])):
        found, theirs = stored(path, value)
        assert isinstance(found, batten.Ragged)
        assert found.tolist() == theirs.as_py() == [[1, 2], [], [3]]


@st.composite
def strided_arrays(draw):
    numbers = hnp.integer_dtypes() | hnp.unsigned_integer_dtypes() | hnp.floating_dtypes()
    dtype = draw(numbers | hnp.boolean_dtypes() | hnp.complex_number_dtypes())
    base = draw(hnp.arrays(dtype, hnp.array_shapes(min_side=0, max_side=4, max_dims=4)))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in base.shape]
    view = base[tuple(slice(None, None, step) for step in steps)]
    return view.transpose(draw(st.permutations(range(base.ndim))))


@given(value=strided_arrays(), is_lazy=st.booleans())
def test_arrays_of_any_byte_order_and_stride(path, value, is_lazy):
    batten.write(path, iter([{"x": value}]) if is_lazy else [{"x": value}], sync=False)
    native = value.astype(value.dtype.newbyteorder("="), order="C")
    assert_same(batten.open(path)[0]["x"], native)
    theirs = read_with_pyarrow(path)["x"][0]
    if value.ndim > 1:
        assert theirs["shape"].as_py() == list(value.shape)
        theirs = theirs["data"]
    elements = theirs.values.flatten() if value.dtype.kind == "c" else theirs.values
    assert elements.to_numpy(zero_copy_only=False).tobytes() == native.tobytes()


@pytest.mark.parametrize("name", [*FILE_LAYOUTS, "folder/"])
def test_hard_shapes_dtypes_and_keys(tmp_path, name):
    record = {
        "a.b": {"c/d": np.zeros((0, 3), np.float16), "": np.zeros((3, 0), np.uint64)},
        "a": {"b": np.array([[True, False, True]]), "half": np.array([[65504, 6e-8]], np.float16)},
        "big": np.array([[2**64 - 1]], np.uint64),
    }
    with batten.writer(f"{tmp_path}/{name}", sync=False) as log:
        log.append(record)
    ds = batten.open(tmp_path / name)
    assert_same(ds[0], record)
    assert_same(ds["a.b", "c/d"][0], record["a.b"]["c/d"])
    assert_same(ds.read([("a", "b")])[0], {"a": {"b": record["a"]["b"]}})


def test_columns_called_data_and_shape_are_no_tensor(path):
    record = {"data": np.array([1.0, 2.0]), "shape": np.array([2])}
    batten.write(path, [record])
    ds = batten.open(path)
    for found in (ds[0], ds[:][0], next(iter(ds)), ds.__getitems__([0])[0]):
        assert_same(found, record)


def holds_itself():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    "value",
    [
        2**64,
        -(2**63) - 1,
        "\ud800",
        object(),
        {1},
        {1.5: 2},
        Decimal("NaN"),
        time(1, tzinfo=UTC),
        timedelta.max,
        np.longdouble(1),
        np.datetime64(1, "ps"),
        np.timedelta64(1, "M"),
        np.datetime64(2**62, "h"),
        np.zeros(1, "V3"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_stored_is_refused_by_field(path, value):
    with batten.writer(path, sync=False) as log:
        log.append({"n": 0})
        before = path.read_bytes()
        with pytest.raises(batten.SchemaError, match=rf"{path.name}.*'outer\.inner"):
            log.append({"n": 1, "outer": {"inner": value}})
        assert path.read_bytes() == before
        log.append({"n": 2})
    assert read_with_pyarrow(path).to_pylist() == [{"n": 0}, {"n": 2}]


def test_endless_nesting_is_a_limit(path):
    with pytest.raises(batten.LimitError, match=f"{path.name}: field 'x'.*nested"):
        stored(path, holds_itself())


def test_a_declared_decimal_takes_a_huge_integer(path):
    found, theirs = stored(path, -(2**70), schema={"x": pa.decimal128(38, 0)})
    assert found == theirs.as_py() == -(2**70)
    with pytest.raises(batten.SchemaError, match="'x'"):
        stored(path, 2**70, schema={"x": int})


def test_maps_are_lists_of_pairs(path):
    schema = pa.schema({"x": pa.map_(pa.int32(), pa.string())})
    for value in ({1: "a", 2: None}, [(1, "a"), (2, None)]):
        found, theirs = stored(path, value, schema=schema)
        assert found == theirs.as_py() == [(1, "a"), (2, None)]


@pytest.mark.parametrize(
    ("count", "arrow_type", "expected"),
    [
        (1000, pa.timestamp("ns"), datetime(1970, 1, 1, 0, 0, 0, 1)),
        (-1, pa.timestamp("ns", "+01:00"), pd.Timestamp(-1, tz="+01:00")),
        (2**62, pa.timestamp("s"), np.datetime64(2**62, "s")),
        (2**31 - 1, pa.date32(), np.datetime64(2**31 - 1, "D")),
        (86_400_000, pa.date64(), date(1970, 1, 2)),
        (1, pa.date64(), datetime(1970, 1, 1, 0, 0, 0, 1000)),
        (1, pa.time64("ns"), np.timedelta64(1, "ns")),
        (61, pa.time32("s"), time(0, 1, 1)),
        (2**62, pa.duration("s"), np.timedelta64(2**62, "s")),
    ],
    ids=str,
)
def test_times_are_never_rounded(count, arrow_type, expected):
    storage = pa.int32() if arrow_type.bit_width == 32 else pa.int64()
    assert_same(from_pyarrow(pa.array([count], storage).view(arrow_type))[0], expected)


def test_an_unknown_zone_is_named():
    column = from_pyarrow(pa.array([0], pa.timestamp("s", "../Nowhere")))
    with pytest.raises(batten.UnsupportedError, match="Nowhere"):
        column[0]
    assert column.to_numpy().tolist() == [datetime(1970, 1, 1)]


def test_encoded_values_read_as_pyarrow_reads_them():
    kinds, children = pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]
    for column in [
        pa.array(["a", None, "a"]).dictionary_encode(),
        pa.RunEndEncodedArray.from_arrays([2, 3], ["a", None]),
        pa.UnionArray.from_sparse(kinds, children),
        pa.array(["a long text, beyond twelve bytes", ""], pa.string_view()),
        pa.array([b"ab"], pa.binary(2)),
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        pa.array([Decimal("-0.001")], pa.decimal256(70, 3)),
    ]:
        assert list(from_pyarrow(column)) == column.to_pylist()


def test_to_numpy_masks_only_real_nulls():
    assert_same(from_pyarrow(pa.array([1, 2])).to_numpy(), np.array([1, 2]))
    column = from_pyarrow(pa.array([1, None], pa.int8()))
    assert_same(column.to_numpy(), np.ma.array([1, 0], np.int8, mask=[0, 1]))
    assert_same(column.to_numpy(fill=-1), np.array([1, -1], np.int8))
    assert_same(np.asarray(column[:1]), np.array([1], np.int8))
    for fill in (300, 0.5, np.nan, "a"):
        with pytest.raises(ValueError, match="int8"):
            column.to_numpy(fill=fill)
    with pytest.raises(ValueError, match="null"):
        np.asarray(column)


@pytest.mark.parametrize(
    ("column", "fill", "expected"),
    [
        (pa.array([None], pa.float32()), 0.1, np.array([0.1], np.float32)),
        (pa.array([None], pa.float16()), np.nan, np.array([np.nan], np.float16)),
        (pa.array([None], pa.int8()), True, np.array([1], np.int8)),
        (pa.array([True, None]), 0, np.array([True, False])),
        (pa.array([[1, 2], None]), 0, np.array([[1, 2], [0, 0]])),
        (pa.array([None], pa.timestamp("s")), np.datetime64("NaT"), np.array(["NaT"], "M8[s]")),
        (pa.array([None], pa.date32()), date(1970, 1, 2), np.array([1], "M8[D]")),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_to_numpy_fills(column, fill, expected):
    assert_same(from_pyarrow(column).to_numpy(fill=fill), expected)


def test_to_numpy_gives_objects_for_the_rest():
    for values in (["a", "b"], [{"a": 1}], [["a"], ["b"]], [Decimal(1)], [time(1)]):
        found = from_pyarrow(pa.array(values)).to_numpy()
        assert (type(found), found.dtype, found.shape) == (np.ndarray, object, (len(values),))
        assert found.tolist() == values and not found.flags.writeable
    column = from_pyarrow(pa.array(["a", None]))
    assert column.to_numpy().mask.tolist() == [False, True]
    assert column.to_numpy(fill="").tolist() == ["a", ""]

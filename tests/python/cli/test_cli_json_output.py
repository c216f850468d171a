"""What `cat` prints into a pipe, against Python's and NumPy's spelling of pyarrow's values."""

import base64
import dataclasses
import datetime as dt
import math
from decimal import Decimal

import batten
import numpy as np
import pyarrow as pa
import pytest
from conftest import corpus_files
from hypothesis import given
from support import cli
from support.arrow_strategies import CONTAINERS, EVERYTHING, assert_same, tables, values_of
from support.cli import in_own_folder  # noqa: F401


def spelled(array):
    """The text of each value."""
    cli.write_with_pyarrow("t.arrow", pa.table({"x": array}))
    return [line[5:-1] for line in cli.output("cat", "t.arrow").splitlines()]


def finite_floats(dtype):
    """Every float16; for the others, each power of two with its neighbours, and random ones."""
    info = np.finfo(dtype)
    bits = np.dtype(f"u{info.bits // 8}")
    powers = np.arange(2**info.nexp, dtype=bits) << info.nmant
    rng = np.random.default_rng(8)
    anywhere = rng.integers(0, 2**info.bits - 1, 20000, bits)
    short = (rng.integers(1, 999, 5000) * 10.0 ** rng.integers(-7, 2, 5000)).astype(dtype)
    parts = [
        np.arange(2**16).astype(bits),
        powers - 1,
        powers,
        powers + 1,
        anywhere,
        short.view(bits),
    ]
    values = np.unique(np.concatenate(parts)).view(dtype)
    return values[np.isfinite(values)]


def test_doubles_are_spelled_as_python_spells_them():
    values = finite_floats(np.float64)
    assert spelled(values) == list(map(repr, values.tolist()))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_narrow_floats_have_numpys_shortest_digits_and_read_back(dtype):
    values = finite_floats(dtype)
    if dtype is np.float32:  # Through a double, this one's text rounds to its neighbour.
        values = np.append(values, np.uint32(0x15AE43FD).view(dtype))
    assert spelled(values) == [repr(float(np.format_float_scientific(x))) for x in values]
    cli.run("append", "t.arrow", stdin=cli.output("cat", "t.arrow"))
    assert cli.read_with_pyarrow("t.arrow")["x"].to_numpy().tobytes() == values.tobytes() * 2


@pytest.mark.parametrize(
    ("type_", "value", "text"),
    [
        (pa.uint64(), 2**64 - 1, "18446744073709551615"),
        (pa.int64(), -(2**63), "-9223372036854775808"),
        (pa.float32(), -math.inf, '"-Infinity"'),
        (pa.float64(), math.nan, '"NaN"'),
        (pa.string(), 'a"\\\n\0\x1b\x7f\x9bé', r'"a\"\\\n\u0000\u001b\u007f\u009bé"'),
        (pa.binary(), b"\xff\x00", '"/wA="'),
        (pa.decimal128(5, 2), Decimal("-0.50"), '"-0.50"'),
        (pa.date32(), dt.date(2024, 2, 29), '"2024-02-29"'),
        (pa.date32(), 2**31 - 1, '"+5881580-07-11"'),
        (pa.date32(), -719529, '"-0001-12-31"'),
        (pa.time64("ns"), 1, '"00:00:00.000000001"'),
        (pa.timestamp("ms"), -1, '"1969-12-31T23:59:59.999"'),
        (pa.timestamp("us", "Asia/Tokyo"), 0, '"1970-01-01T00:00:00Z"'),
        (pa.timestamp("s"), 2**63 - 1, '"+292277026596-12-04T15:30:07"'),
        (pa.timestamp("ns"), -(2**63), '"1677-09-21T00:12:43.145224192"'),
        (pa.duration("ms"), -90500, '"-PT90.500S"'),
        (pa.month_day_nano_interval(), (1, -2, 3), '{"months":1,"days":-2,"nanoseconds":3}'),
        (pa.map_(pa.int8(), pa.bool_()), [(1, True), (1, None)], "[[1,true],[1,null]]"),
    ],
)
def test_documented_spellings_go_both_ways(type_, value, text):
    assert spelled(pa.array([value], type_)) == [text]
    cli.run("append", "t.arrow", stdin=f'{{"x": {text}}}')
    assert_same(cli.read_with_pyarrow("t.arrow"), pa.table({"x": pa.array([value] * 2, type_)}))


def test_long_text_and_bytes_are_whole():
    text, raw = "é\x85😀" * 40000, bytes(range(256)) * 1000
    cli.write_with_pyarrow("t.arrow", pa.table({"text": [text], "raw": [raw]}))
    assert cli.records("cat", "t.arrow") == [{"text": text, "raw": base64.b64encode(raw).decode()}]


def test_tensors_are_nested_lists_and_keep_empty_shapes():
    arrays = [
        np.float32([[0.1, 2, 3], [4, 5, np.nan]]),
        np.zeros((0, 3), "f4"),
        np.ones((1, 1, 1), "f4"),
    ]
    assert spelled(cli.tensor_column(arrays, pa.float32())) == [
        '[[0.1,2.0,3.0],[4.0,5.0,"NaN"]]',
        '{"data":[],"shape":[0,3]}',
        "[[[1.0]]]",
    ]
    before = cli.read_with_pyarrow("t.arrow")
    cli.run("append", "t.arrow", stdin=cli.output("cat", "t.arrow"))
    assert_same(cli.read_with_pyarrow("t.arrow"), pa.concat_tables([before, before]))


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.complex64([[0.1 + 2j], [3]]), "[[[0.1,2.0]],[[3.0,0.0]]]"),
        (np.array([[1, 2]], "M8[s]"), '[["1970-01-01T00:00:01","1970-01-01T00:00:02"]]'),
    ],
)
def test_tensors_of_other_dtypes_go_both_ways(array, text):
    with batten.writer("t.arrow", sync=False) as log:
        log.append({"x": array})
    before = cli.read_with_pyarrow("t.arrow")
    assert cli.output("cat", "t.arrow") == f'{{"x":{text}}}\n'
    cli.run("append", "t.arrow", stdin=f'{{"x": {text}}}')
    assert_same(cli.read_with_pyarrow("t.arrow"), pa.concat_tables([before, before]))


def test_every_bfloat16_reads_back():
    bits = np.arange(2**16, dtype="u2")
    bits = bits[bits & 0x7F80 != 0x7F80]
    schema = pa.schema([pa.field("x", pa.uint16(), metadata={"batten:dtype": "bfloat16"})])
    cli.write_with_pyarrow("t.arrow", pa.table([bits], schema=schema))
    printed = cli.output("cat", "t.arrow")
    assert printed.splitlines()[0x3DCD] == '{"x":0.1}'
    cli.run("append", "t.arrow", stdin=printed)
    assert cli.read_with_pyarrow("t.arrow")["x"].to_pylist() == bits.tolist() * 2


def test_permuted_tensor_is_spelled_as_pyarrow_reads_it():
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(
        np.arange(12).reshape(2, 3, 2).swapaxes(1, 2)
    )
    assert list(map(cli.strict_json, spelled(column))) == column.to_numpy_ndarray().tolist()


def test_a_struct_that_only_looks_like_a_tensor_loses_nothing():
    layout = cli.tensor_column([], pa.int8()).type
    assert spelled(pa.array([{"data": [1], "shape": [2, 2]}], layout)) == [
        '{"data":[1],"shape":[2,2]}'
    ]


def nanoseconds(text):
    whole, _, fraction = text.partition(".")
    return int(whole) * 10**9 + int(fraction.ljust(9, "0"))


def parsed_time(value, type_):
    unit = getattr(type_, "unit", "D" if type_ == pa.date32() else "ms")
    if pa.types.is_date(type_) or pa.types.is_timestamp(type_):
        assert value.endswith("Z") == bool(getattr(type_, "tz", None))
        return int(np.datetime64(value.rstrip("Z"), unit).astype(np.int64))
    *larger, seconds = value.strip("-PTS").split(":")
    total = nanoseconds(seconds) + sum(
        int(n) * k * 10**9 for n, k in zip(larger, (3600, 60), strict=False)
    )
    count = total // {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[unit]
    return -count if value.startswith("-") else count


def parsed(value, type_):
    """What values_of() gives for the value that this JSON stands for."""
    is_ = pa.types
    if isinstance(type_, pa.BaseExtensionType):
        return parsed(value, type_.storage_type)
    if value is None:
        return None
    if is_.is_dictionary(type_) or is_.is_run_end_encoded(type_):
        return parsed(value, type_.value_type)
    if is_.is_floating(type_):
        return repr(float(type_.to_pandas_dtype()(float(value))))
    if is_.is_decimal(type_):
        return Decimal(value)
    if is_.is_interval(type_):
        return pa.MonthDayNano([number for _, number in value])
    if is_.is_temporal(type_):
        return parsed_time(value, type_)
    if is_.is_struct(type_):
        assert [key for key, _ in value] == [field.name for field in type_]
        return tuple(parsed(v, field.type) for (_, v), field in zip(value, type_, strict=True))
    if is_.is_map(type_):
        return [(parsed(k, type_.key_type), parsed(v, type_.item_type)) for k, v in value]
    if type_.num_fields:
        return [parsed(item, type_.value_type) for item in value]
    return base64.b64decode(value, validate=True) if "binary" in str(type_) else value


def assert_cat_gives(path, table):
    lines = cli.run("cat", path).stdout.splitlines()
    row_type = pa.struct(table.schema)
    got = [parsed(cli.strict_json(line, object_pairs_hook=list), row_type) for line in lines]
    assert got == list(zip(*map(values_of, table.columns), strict=True))


WITHOUT_UNIONS = dataclasses.replace(
    EVERYTHING, containers=tuple(name for name in CONTAINERS if "union" not in name)
)


@given(tables(WITHOUT_UNIONS, max_rows=30))
def test_any_table_is_printed_without_loss_and_read_back(table):
    cli.write_with_pyarrow("t.arrows", table)
    assert_cat_gives("t.arrows", table)
    cli.run(
        *("convert", "-", "back.arrows", "--like", "t.arrows", "--force", "--no-sync"),
        stdin=cli.run("cat", "t.arrows").stdout,
    )
    assert_same(cli.read_with_pyarrow("back.arrows"), table)


def test_a_union_is_its_value():
    children = [pa.array([1, None]), pa.array(["a"])]
    kinds, places = pa.array([0, 1, 0], pa.int8()), pa.array([0, 0, 1], pa.int32())
    assert spelled(pa.UnionArray.from_dense(kinds, places, children)) == ["1", '"a"', "null"]


@pytest.mark.parametrize(
    "path", corpus_files("parquet/alltypes_p*.parquet", "parquet/n*.parquet", "awkward/*.parquet")
)
def test_other_writers_files(corpus, path):
    assert_cat_gives(path, cli.read_with_pyarrow(path))

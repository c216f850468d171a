"""Random nested Arrow schemas and data, and a strict way to compare them.

    @given(tables(PARQUET))
    def test_something(table):
        assert_same(written_and_read(table), table)

Hypothesis picks the schema, the shape and a seed; the values come from that seed, which keeps large
examples quick. Arrays are slices at every level, and hold extreme values, NaN and runs of nulls.
To narrow a profile, use `dataclasses.replace(PARQUET, leaves=..., containers=...)`.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

INTEGERS = tuple(pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = (pa.float32(), pa.float64())
COMMON_LEAVES = (
    *INTEGERS,
    *FLOATS,
    pa.bool_(),
    pa.string(),
    pa.binary(),
    pa.date32(),
    pa.timestamp("us"),
    pa.timestamp("us", "UTC"),
    pa.decimal128(9, 2),
    pa.decimal128(18, 0),
    pa.decimal128(38, 10),
)
PARQUET_LEAVES = (
    *COMMON_LEAVES,
    pa.null(),
    pa.float16(),
    pa.large_string(),
    pa.large_binary(),
    pa.binary(3),
    pa.binary(16),
    pa.time32("ms"),
    pa.time64("us"),
    pa.time64("ns"),
    pa.timestamp("ms", "Europe/Oslo"),
    pa.timestamp("ns"),
    pa.duration("s"),
    pa.duration("ns"),
    pa.decimal32(7, 3),
    pa.decimal64(15, 1),
    pa.decimal256(60, 5),
)
ALL_LEAVES = (
    *PARQUET_LEAVES,
    pa.string_view(),
    pa.binary_view(),
    pa.date64(),
    pa.time32("s"),
    pa.timestamp("s", "+02:00"),
    pa.duration("ms"),
    pa.decimal128(5, -2),
    pa.month_day_nano_interval(),
    pa.binary(0),
)


@dataclass(frozen=True)
class Profile:
    """Which types to draw. A container is a key of CONTAINERS."""

    leaves: tuple
    containers: tuple
    max_depth: int = 3


# Each takes a strategy for fields, and gives one for a type around them.
CONTAINERS = {
    "struct": lambda fields: _siblings(fields).map(pa.struct),
    "list": lambda fields: _items(fields).map(pa.list_),
    "large_list": lambda fields: _items(fields).map(pa.large_list),
    "list_view": lambda fields: _items(fields).map(pa.list_view),
    "large_list_view": lambda fields: _items(fields).map(pa.large_list_view),
    "fixed_list": lambda fields: st.builds(pa.list_, _items(fields), st.integers(1, 3)),
    "map": lambda fields: st.builds(
        pa.map_,
        st.sampled_from([pa.string(), pa.int32()]),
        fields.map(lambda field: field.with_name("value")),
    ),
    "text_dictionary": lambda _: st.builds(
        pa.dictionary, st.just(pa.int32()), st.sampled_from([pa.string(), pa.binary()])
    ),
    "dictionary": lambda fields: st.builds(
        pa.dictionary, st.sampled_from(INTEGERS), _plain_types(fields), st.booleans()
    ),
    "sparse_union": lambda fields: _siblings(fields).map(lambda f: _union(f, "sparse")),
    "dense_union": lambda fields: _siblings(fields).map(lambda f: _union(f, "dense")),
    "run_end": lambda fields: st.builds(
        pa.run_end_encoded, st.sampled_from([pa.int32(), pa.int64()]), _plain_types(fields)
    ),
}

EVERYTHING = Profile(ALL_LEAVES, tuple(CONTAINERS))
# What pyarrow's Parquet keeps as it is. It cannot write nested views, or read a null fixed_list.
PARQUET = Profile(PARQUET_LEAVES, ("struct", "list", "large_list", "map", "text_dictionary"))
# What polars and DuckDB hold without changing a value.
COMMON = Profile(COMMON_LEAVES, ("struct", "list", "large_list"))

NAMES = ("a", "b.c", "d/e", "ünï 😀", "item")
WORDS = ("", "a", "né", "twelve bytes", "thirteen byte", "日本語のテキスト", "x" * 70, "\0\n")


def _siblings(fields, max_size=3):
    def name(drawn):
        return [field.with_name(name) for field, name in zip(drawn, NAMES, strict=False)]

    return st.lists(fields, min_size=1, max_size=max_size).map(name)


def _items(fields):
    return fields.map(lambda field: field.with_name("item"))


def _plain_types(fields):
    def is_plain(type_):
        return not (pa.types.is_dictionary(type_) or pa.types.is_run_end_encoded(type_))

    return fields.map(lambda field: field.type if is_plain(field.type) else pa.string())


def _union(fields, mode):
    codes = [5 * i + 2 for i in range(len(fields))]
    return pa.union([field.with_nullable(True) for field in fields], mode, codes)


def _field(type_, nullable):
    holds_nulls_anyway = (
        pa.types.is_null(type_) or pa.types.is_union(type_) or pa.types.is_run_end_encoded(type_)
    )
    return pa.field("", type_, nullable or holds_nulls_anyway)


def fields(profile=EVERYTHING, depth=None):
    depth = profile.max_depth if depth is None else depth
    types = st.sampled_from(profile.leaves)
    if depth > 0 and profile.containers:
        below = fields(profile, depth - 1)
        nested = st.one_of(*(CONTAINERS[name](below) for name in profile.containers))
        leaves = types
        types = st.booleans().flatmap(lambda is_nested: nested if is_nested else leaves)
    return st.builds(_field, types, st.booleans())


def schemas(profile=EVERYTHING):
    return _siblings(fields(profile), max_size=len(NAMES)).map(pa.schema)


@st.composite
def tables(draw, profile=EVERYTHING, max_rows=200, max_batches=3):
    """Tables of up to `max_batches` chunks, each with its own dictionaries."""
    schema = draw(schemas(profile))
    lengths = draw(st.lists(st.integers(0, max_rows), min_size=1, max_size=max_batches))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return pa.Table.from_batches([random_batch(schema, length, rng) for length in lengths], schema)


def random_batch(schema, length, rng):
    return pa.record_batch([random_array(field, length, rng) for field in schema], schema=schema)


def random_array(field, length, rng):
    """A slice, of `length` values, of a longer array."""
    before = int(rng.choice([0, 0, 1, 8, 11]))
    total = before + length + int(rng.integers(2))
    return _whole_array(field.type, total, field.nullable, rng).slice(before, length)


def _validity(length, nullable, rng):
    share = rng.choice([0, 0.1, 0.5, 1], p=[0.3, 0.35, 0.3, 0.05]) if nullable else 0
    if share == 0:
        return None
    run = int(rng.choice([1, 1, 20]))
    valid = np.repeat(rng.random(length // run + 1) >= share, run)[:length]
    return pa.py_buffer(np.packbits(valid, bitorder="little"))


def _numbers(dtype, length, rng, low=None, high=None):
    limits = np.iinfo(dtype)
    low, high = (limits.min, limits.max) if low is None else (low, high)
    anywhere = rng.integers(low, high, length, dtype, endpoint=True)
    match rng.integers(4):
        case 0:
            return rng.choice(np.array([low, high, 0, 1], dtype), length)
        case 1:
            return np.sort(anywhere)
        case 2:
            return rng.integers(0, 10, length, dtype)
    return anywhere


def _floats(dtype, length, rng):
    special = np.array([0.0, -0.0, np.nan, np.inf, -np.inf, np.finfo(dtype).max], dtype)
    ordinary = rng.normal(0, 100, length).round(rng.integers(5)).astype(dtype)
    return np.where(
        rng.random(length) < rng.choice([0, 0.3]), rng.choice(special, length), ordinary
    )


def _decimals(type_, length, rng):
    limit = 10**type_.precision - 1
    shares = _numbers(np.int64, length, rng, -(10**18), 10**18)
    numbers = (int(share) * limit // 10**18 for share in shares)
    return b"".join(n.to_bytes(type_.byte_width, "little", signed=True) for n in numbers)


def _fixed_values(type_, length, rng):
    if pa.types.is_boolean(type_):
        return np.packbits(rng.random(length) < rng.random(), bitorder="little")
    if pa.types.is_floating(type_):
        return _floats(type_.to_pandas_dtype(), length, rng)
    if pa.types.is_integer(type_):
        return _numbers(type_.to_pandas_dtype(), length, rng)
    if pa.types.is_decimal(type_):
        return _decimals(type_, length, rng)
    if pa.types.is_fixed_size_binary(type_) or pa.types.is_interval(type_):
        return rng.bytes(length * type_.byte_width)
    dtype = np.dtype(f"i{type_.byte_width}").type
    if pa.types.is_date(type_):
        days = _numbers(dtype, length, rng, -100_000, 100_000)
        return days * 86_400_000 if pa.types.is_date64(type_) else days
    second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[type_.unit]
    if pa.types.is_time(type_):
        return _numbers(dtype, length, rng, 0, 86_400 * second - 1)
    return _numbers(dtype, length, rng, -(2**32) * second, 2**32 * second)


def _text_array(type_, length, validity, rng):
    distinct = rng.choice([1, 1000])
    words = [WORDS[i] + str(rng.integers(distinct) or "") for i in rng.choice(len(WORDS), length)]
    if "binary" in str(type_):
        words = [word.encode().replace(b"a", b"\xff") for word in words]
    return pa.Array.from_buffers(type_, length, [validity, *pa.array(words, type_).buffers()[1:]])


def _list_array(type_, length, validity, rng):
    is_large = pa.types.is_large_list(type_) or pa.types.is_large_list_view(type_)
    sizes = rng.integers(0, rng.choice([1, 2, 5]) + 1, length)
    if validity is not None:
        sizes *= np.unpackbits(np.frombuffer(validity, np.uint8), count=length, bitorder="little")
    offsets = np.concatenate([[0], np.cumsum(sizes)]) + rng.integers(3)
    count = int(offsets[-1])
    if pa.types.is_map(type_):
        pair = [type_.key_field, type_.item_field]
        child = pa.StructArray.from_arrays([random_array(f, count, rng) for f in pair], fields=pair)
    else:
        child = random_array(type_.value_field, count, rng)
    numbers = [offsets]
    if pa.types.is_list_view(type_) or pa.types.is_large_list_view(type_):
        numbers = [rng.integers(0, count - sizes + 1), sizes]
    buffers = [pa.py_buffer(n.astype(np.int64 if is_large else np.int32)) for n in numbers]
    return pa.Array.from_buffers(type_, length, [validity, *buffers], children=[child])


def _union_array(type_, length, rng):
    picks = rng.integers(type_.num_fields, size=length)
    buffers = [None, pa.py_buffer(np.array(type_.type_codes, np.int8)[picks])]
    if type_.mode == "dense":
        buffers.append(pa.py_buffer(np.arange(length, dtype=np.int32) // 2))
    children = [random_array(field, length, rng) for field in type_]
    return pa.Array.from_buffers(type_, length, buffers, children=children)


def _run_end_array(type_, length, rng):
    ends = np.unique(np.append(rng.integers(1, length + 2, length // 3), length + 1))
    values = random_array(pa.field("", type_.value_type), len(ends), rng)
    children = [pa.array(ends, type_.run_end_type), values]
    return pa.Array.from_buffers(type_, length, [None], children=children)


def _dictionary_array(type_, length, validity, rng):
    values = random_array(_field(type_.value_type, False), int(rng.integers(1, 6)), rng)
    indices = rng.integers(len(values), size=length).astype(type_.index_type.to_pandas_dtype())
    return pa.DictionaryArray.from_buffers(type_, length, [validity, pa.py_buffer(indices)], values)


def _whole_array(type_, length, nullable, rng):
    if pa.types.is_null(type_):
        return pa.nulls(length)
    if pa.types.is_union(type_):
        return _union_array(type_, length, rng)
    if pa.types.is_run_end_encoded(type_):
        return _run_end_array(type_, length, rng)
    validity = _validity(length, nullable, rng)
    if pa.types.is_dictionary(type_):
        return _dictionary_array(type_, length, validity, rng)
    if pa.types.is_struct(type_):
        children = [random_array(field, length, rng) for field in type_]
        return pa.Array.from_buffers(type_, length, [validity], children=children)
    if pa.types.is_fixed_size_list(type_):
        child = random_array(type_.value_field, length * type_.list_size, rng)
        return pa.Array.from_buffers(type_, length, [validity], children=[child])
    if type_.num_fields > 0:
        return _list_array(type_, length, validity, rng)
    if str(type_).removeprefix("large_").removesuffix("_view") in ("string", "binary"):
        return _text_array(type_, length, validity, rng)
    values = pa.py_buffer(_fixed_values(type_, length, rng))
    return pa.Array.from_buffers(type_, length, [validity, values])


def _list_values(array):
    type_, items = array.type, values_of(array.values)
    if pa.types.is_fixed_size_list(type_):
        starts = [(array.offset + i) * type_.list_size for i in range(len(array))]
        return [items[start : start + type_.list_size] for start in starts]
    dtype = np.int64 if "large" in type(array).__name__.lower() else np.int32
    offsets = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    sizes = array.sizes if hasattr(array, "sizes") else np.diff(array.offsets)
    return [items[at : at + size] for at, size in zip(offsets, np.asarray(sizes), strict=True)]


def _union_values(array):
    type_, end = array.type, array.offset + len(array)
    codes = np.frombuffer(array.buffers()[1], np.int8, end)[array.offset :].tolist()
    places = range(len(array))
    if type_.mode == "dense":
        places = np.frombuffer(array.buffers()[2], np.int32, end)[array.offset :]
    children = {code: values_of(array.field(i)) for i, code in enumerate(type_.type_codes)}
    return [(code, children[code][at]) for code, at in zip(codes, places, strict=True)]


def values_of(array):
    """Python values that are equal only if the data is: floats by their text, times as integers."""
    type_ = array.type
    if isinstance(array, pa.ChunkedArray):
        return list(itertools.chain.from_iterable(map(values_of, array.chunks)))
    if len(array) == 0:
        return []
    if isinstance(array, pa.ExtensionArray):
        return values_of(array.storage)
    if pa.types.is_union(type_):
        return _union_values(array)
    if pa.types.is_dictionary(type_):
        words = values_of(array.dictionary)
        return [None if i is None else words[i] for i in array.indices.to_pylist()]
    if pa.types.is_run_end_encoded(type_):
        words, rows = values_of(array.values), array.offset + np.arange(len(array))
        return [words[i] for i in np.searchsorted(array.run_ends, rows, "right")]
    if pa.types.is_floating(type_):
        return [None if x is None else repr(x) for x in array.cast(pa.float64()).to_pylist()]
    if pa.types.is_temporal(type_) and not pa.types.is_interval(type_):
        return array.view(pa.int32() if type_.bit_width == 32 else pa.int64()).to_pylist()
    if pa.types.is_struct(type_):
        columns = [values_of(array.field(i)) for i in range(type_.num_fields)]
        values = list(zip(*columns, strict=True)) or [()] * len(array)
    elif type_.num_fields > 0:
        values = _list_values(array)
    else:
        return array.to_pylist()
    return [v if ok else None for v, ok in zip(values, array.is_valid().to_pylist(), strict=True)]


def assert_same(got, wanted, check_types=True):
    """Both tables are valid and hold the same values, however chunked or dictionary-encoded."""
    got.validate(full=True)
    assert got.column_names == wanted.column_names
    assert got.num_rows == wanted.num_rows
    if check_types:
        assert got.schema == wanted.schema, f"\n{got.schema}\n\ndiffers from\n\n{wanted.schema}"
    for name, ours, theirs in zip(got.column_names, got.columns, wanted.columns, strict=True):
        for row, (a, b) in enumerate(zip(values_of(ours), values_of(theirs), strict=True)):
            assert a == b, f"column {name!r}, row {row}: {a!r} is not {b!r}"

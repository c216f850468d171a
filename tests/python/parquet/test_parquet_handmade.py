"""Old shapes, new encodings and faults, in files that these tests build byte by byte."""

import base64
import io
import itertools
import struct
from decimal import Decimal

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import handmade_parquet as made
from support.handmade_parquet import (
    I64,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    Chunk,
    build,
    data_page,
    dictionary_page,
    group,
    int32s,
    leaf,
)
from support.parquet_layout import footer_start


def rows_of(stored):
    table = batten.open(stored).to_arrow()
    table.validate(full=True)
    return table.column(0).to_pylist()


def a_list(*repeated):
    return group("a", OPTIONAL, *repeated, converted=made.LIST)


PLAIN_LIST = a_list(leaf("x", REPEATED))
KEY_VALUE = group("kv", REPEATED, leaf("k"), leaf("v"))
OLD_SHAPES = {
    "repeated leaf": (PLAIN_LIST, [1, 2]),
    "several fields": (a_list(KEY_VALUE), [{"k": 1, "v": 1}, {"k": 2, "v": 2}]),
    "array": (a_list(group("array", REPEATED, leaf("x"))), [{"x": 1}, {"x": 2}]),
    "tuple": (a_list(group("a_tuple", REPEATED, leaf("x"))), [{"x": 1}, {"x": 2}]),
    "any other name": (a_list(group("bag", REPEATED, leaf("x"))), [1, 2]),
    "key-value map": (
        group("a", OPTIONAL, KEY_VALUE, converted=made.MAP_KEY_VALUE),
        [(1, 1), (2, 2)],
    ),
    "keys alone": (
        group("a", OPTIONAL, group("kv", REPEATED, leaf("k")), converted=made.MAP),
        [1, 2],
    ),
}


@pytest.mark.parametrize("shape", OLD_SHAPES)
def test_old_lists_and_maps(shape):
    field, first_row = OLD_SHAPES[shape]
    pages = [data_page(int32s(1, 2), repetitions=[0, 1, 0, 0], definitions=[2, 2, 1, 0])]
    stored = build([field], 3, *[pages] * sum(1 in element for element in field))
    assert rows_of(stored) == [first_row, [], None]
    assert batten.open(stored).to_arrow().equals(pq.read_table(io.BytesIO(stored)))


def test_bit_packed_levels_have_their_high_bit_first():
    # Definition levels 2, 0, 1, 2, 2 in two bits each.
    body = bytes([0b10_00_01_10, 0b10_000000]) + int32s(7, 8, 9)
    pages = [(made.page(body, {1: 5, 2: made.PLAIN, 3: made.BIT_PACKED, 4: made.BIT_PACKED}), 5)]
    stored = build([group("a", OPTIONAL, leaf("x", OPTIONAL))], 5, pages)
    assert rows_of(stored) == [{"x": 7}, None, {"x": None}, {"x": 8}, {"x": 9}]


def shred(rows):
    """(repetition, definition, value) for nullable lists of nullable lists of nullable numbers."""
    for row in rows:
        if not row:
            yield 0, int(row is not None), None
        for i, inner in enumerate(row or []):
            if not inner:
                yield min(i, 1), 2 + (inner is not None), None
            for k, value in enumerate(inner or []):
                yield 2 if k else min(i, 1), 4 + (value is not None), value


def nested_file(rows, page_size):
    def three_levels(name, element):
        return group(name, OPTIONAL, group("list", REPEATED, element), converted=made.LIST)

    levels, pages = list(shred(rows)), []
    for start in range(0, len(levels), page_size):
        repetitions, definitions, values = zip(*levels[start : start + page_size], strict=True)
        present = int32s(*(value for value in values if value is not None))
        pages.append(data_page(present, repetitions=repetitions, definitions=definitions))
    field = three_levels("a", three_levels("element", leaf("element", OPTIONAL)))
    return build([field], len(rows), pages)


def maybe_list(items):
    return st.none() | st.lists(items, max_size=5)


@given(
    st.lists(maybe_list(maybe_list(st.none() | st.integers(0, 99))), min_size=1, max_size=9),
    st.integers(1, 8),
)
def test_rows_that_span_pages(rows, page_size):
    stored = nested_file(rows, page_size)
    assert pq.read_table(io.BytesIO(stored)).column(0).to_pylist() == rows
    assert rows_of(stored) == rows
    for start, stop in itertools.combinations(range(len(rows) + 1), 2):
        assert batten.open(stored)[start:stop].to_arrow().column(0).to_pylist() == rows[start:stop]
    for chosen in itertools.combinations(range(len(rows)), min(len(rows), 3)):
        taken = batten.open(stored).take(chosen).to_arrow()
        assert taken.column(0).to_pylist() == [rows[i] for i in chosen]
    dataset = batten.open(stored)
    assert dataset[::2].to_arrow().column(0).to_pylist() == rows[::2]
    for i, row in enumerate(rows):
        for k, inner in enumerate(row or []):
            assert inner is None or dataset["a"][i, k, 1:4].tolist() == inner[1:4]


def test_a_slice_of_a_long_row_decodes_only_its_pages():
    field = group("a", REQUIRED, leaf("x", REPEATED), converted=made.LIST)
    pages = [
        data_page(int32s(0, 1), repetitions=[0, 1], definitions=[1, 1]),
        data_page(int32s(2, 3), repetitions=[1, 1], definitions=[1, 1]),
        data_page(b"", repetitions=[1, 1], definitions=[1, 1]),
    ]
    column = batten.open(build([field], 1, pages))["a"]
    assert column[0, 1:4].tolist() == [1, 2, 3]
    with pytest.raises(batten.CorruptError, match="fewer values"):
        column[0, 3:5]


@pytest.mark.parametrize(
    ("dtype", "physical"), [(np.float32, made.FLOAT), (np.float64, made.DOUBLE)]
)
@pytest.mark.parametrize(("log_size", "exponent", "factor"), [(3, 2, 0), (10, 9, 7), (9, 0, 0)])
def test_alp_gives_back_every_bit(dtype, physical, log_size, exponent, factor):
    values = np.random.default_rng(9).normal(0, 500, 1203).round(2).astype(dtype)
    values[8:16] = 1.5
    values[[0, 700, 701, 1100, 1101, 1202]] = [np.nan, -0.0, np.inf, 4e18, -4e18, 1 / 3]
    pages = [data_page(made.alp_page(values, log_size, exponent, factor), 1203, encoding=made.ALP)]
    got = batten.open(build([leaf("a", physical=physical)], 1203, pages))["a"].to_numpy()
    assert got.tobytes() == values.tobytes()


def test_old_writers_slips_are_forgiven():
    pages = [dictionary_page(int32s(5, 6), 2), data_page(b"", 0)]
    pages.append(data_page(b"\x01" + made.runs([1, 0, 1]), 3, encoding=made.RLE_DICTIONARY))
    too_short_and_no_dictionary = Chunk(pages, {7: I64(9), 11: I64(0)})
    unknown_fields = {40: [{1: "later", 2: True}], 41: [True, False]}
    stored = build([leaf("a")], 3, too_short_and_no_dictionary, extra={3: I64(0), **unknown_fields})
    assert rows_of(stored) == [6, 5, 6]
    assert batten.open(io.BytesIO(stored))[2] == {"a": 6}


def test_a_senseless_offset_index_is_left_aside():
    pages = [data_page(int32s(1, 2), 2), data_page(int32s(3), 1)]
    assert batten.open(build([leaf("a")], 3, Chunk(pages, first_rows=[0, 0])))[2] == {"a": 3}
    with pytest.raises(batten.CorruptError, match="other rows than its index"):
        batten.open(build([leaf("a")], 3, Chunk(pages, first_rows=[0, 1])))[0]


@pytest.mark.parametrize(
    ("field", "values", "wanted"),
    [
        (leaf("a", extra={10: {99: {}}}), int32s(-1), -1),
        (leaf("a", converted=made.UTF8), int32s(-1), -1),
        (leaf("a", converted=made.UINT_8), int32s(-1), 255),
        (
            leaf("a", physical=made.BYTE_ARRAY, converted=made.DECIMAL, extra={7: 1, 8: 5}),
            int32s(18) + b"\xff" * 17 + b"\x85",
            Decimal("-12.3"),
        ),
    ],
)
def test_odd_annotations(field, values, wanted):
    assert rows_of(build([field], 1, [data_page(values, 1)])) == [wanted]


def one_page(field, rows, *arguments, **options):
    return build([field], rows, [data_page(*arguments, **options)])


def list_page(repetitions, definitions):
    return [data_page(int32s(1, 2, 3), repetitions=repetitions, definitions=definitions)]


TEXT = leaf("a", physical=made.BYTE_ARRAY, converted=made.UTF8)
NULL_KEY = group("a", OPTIONAL, group("kv", REPEATED, leaf("k", OPTIONAL), leaf("v")), converted=1)
DAMAGED = {
    "fewer values": one_page(leaf("a"), 2, int32s(1), 2),
    "hold 1 rows, and the footer says 2": one_page(leaf("a"), 2, int32s(1), 1),
    "hold 3 rows, and the footer says 2": build([PLAIN_LIST], 2, list_page([0, 0, 0], [2, 2, 2])),
    "starts inside a row": build([PLAIN_LIST], 1, list_page([1, 0], [2, 2])),
    "greater than the schema": build([PLAIN_LIST], 2, list_page([0, 0], [2, 3])),
    "continue a list that is null": build([PLAIN_LIST], 1, list_page([0, 1], [0, 2])),
    "levels are cut short": one_page(leaf("a", OPTIONAL), 3, int32s(1), 3, definitions=[1]),
    "disagree": build(
        [a_list(KEY_VALUE)], 2, list_page([0, 1, 0], [2] * 3), list_page([0, 0, 1], [2] * 3)
    ),
    "null key": build([NULL_KEY], 1, list_page([0], [2]), list_page([0], [2])),
    "not valid UTF-8": one_page(TEXT, 2, int32s(1) + b"\xc3" + int32s(1) + b"\xa9", 2),
    "beyond the range of int8": one_page(leaf("a", converted=made.INT_8), 1, int32s(128), 1),
    "chunk has none": one_page(leaf("a"), 1, b"\x01\x02\x00", 1, encoding=made.RLE_DICTIONARY),
    "index 1 is beyond": build(
        [leaf("a")],
        1,
        [
            dictionary_page(int32s(5), 1),
            data_page(b"\x01\x02\x01", 1, encoding=made.RLE_DICTIONARY),
        ],
    ),
    "too short for a dictionary": build(
        [TEXT],
        1,
        [dictionary_page(b"", 2**31 - 1), data_page(b"\0\x02", 1, encoding=made.RLE_DICTIONARY)],
    ),
    "does not suit": one_page(leaf("a"), 1, int32s(1), 1, encoding=made.ALP),
    "beyond the data's end": build(
        [leaf("a")], 1, Chunk([data_page(int32s(1), 1)], {9: I64(2**62)})
    ),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named(tmp_path, cause):
    path = tmp_path / "bad.parquet"
    path.write_bytes(DAMAGED[cause])
    with pytest.raises(batten.CorruptError, match=f"bad.parquet: column 'a.*{cause}"):
        batten.open(path).read()


def test_unsupported_features_say_so_and_spare_other_columns():
    pages = [data_page(int32s(1), 1)]
    later = [data_page(int32s(1), 1, encoding=77)]
    dataset = batten.open(build(map(leaf, "abc"), 1, pages, Chunk(pages, {4: 3}), later))
    assert dataset["a"][0] == 1
    for name, words in [("b", "LZO"), ("c", "encoding 77")]:
        with pytest.raises(batten.UnsupportedError, match=f"column '{name}'.*{words}"):
            dataset[name][0]


def test_a_schema_too_deep_is_refused():
    field = leaf("x")
    for _ in range(5000):
        field = [{3: OPTIONAL, 4: "a", 5: 1}, *field]
    with pytest.raises(batten.LimitError, match="deep"):
        batten.open(one_page(field, 1, int32s(1), 1))


def test_a_few_bytes_cannot_claim_unbounded_memory():
    count = 2**31 - 1
    all_null = made.varint(count << 1) + b"\0"
    body = int32s(len(all_null)) + all_null
    pages = [(made.page(body, {1: count, 2: 0, 3: made.RLE, 4: made.RLE}), count)] * 2000
    with pytest.raises(batten.LimitError, match="one call"):
        batten.open(build([leaf("a", OPTIONAL, made.DOUBLE)], 2000 * count, pages)).read()


def with_statistics(field, values, statistics, writer, order=1):
    chunk = Chunk([data_page(values, 1)], {12: statistics})
    return build([field], 1, chunk, extra={6: writer, 7: order and [{order: {}}]})


NEW = "parquet-mr version 1.15.0 (build x)"
UNSIGNED = leaf("a", converted=made.UINT_32), int32s(5), 5
WORD = TEXT, int32s(1) + b"m", "m"
MONEY = leaf("a", REQUIRED, made.FIXED, made.DECIMAL, {2: 1, 7: 0, 8: 2}), b"\x05", Decimal(5)
REAL = leaf("a", physical=made.FLOAT), struct.pack("<f", 0.0), 0.0
NAN, ONE, MINUS_ZERO = (struct.pack("<f", x) for x in (np.nan, 1, -0.0))


@pytest.mark.parametrize(
    ("column", "statistics", "writer", "order", "is_believed"),
    [
        (UNSIGNED, {6: int32s(7), 5: int32s(9)}, NEW, 1, True),
        (UNSIGNED, {2: int32s(7), 1: int32s(9)}, NEW, 1, False),
        (UNSIGNED, {6: int32s(7), 5: int32s(9)}, NEW, None, False),
        (UNSIGNED, {6: int32s(7), 5: int32s(9)}, NEW, 9, False),
        (UNSIGNED, {6: int32s(7), 5: int32s(9)}, "parquet-cpp version 1.2.0", 1, False),
        (UNSIGNED, {6: b"\x07", 5: b"\x09"}, NEW, 1, False),
        ((leaf("a"), int32s(5), 5), {2: int32s(7), 1: int32s(9)}, "parquet-mr", None, True),
        (UNSIGNED, {6: int32s(-1), 5: int32s(9)}, NEW, 1, False),
        (MONEY, {6: b"\xfe", 5: b"\xff"}, NEW, 1, True),
        (MONEY, {6: b"\x07", 5: b"\xff"}, NEW, 1, False),
        (MONEY, {6: b"\xfe", 5: b"\xff"}, "parquet-cpp version 1.5.1-SNAPSHOT", 1, False),
        (REAL, {6: struct.pack("<f", -2), 5: struct.pack("<f", -1)}, NEW, 1, True),
        (WORD, {6: "x", 5: "z"}, NEW, 1, True),
        (WORD, {6: "x", 5: "z"}, "parquet-mr version 1.9.0", 1, False),
        (WORD, {6: "x", 5: b"z\xc3"}, NEW, 1, False),
        (WORD, {2: "x", 1: "x"}, "parquet-mr version 1.9.0", None, True),
        (WORD, {2: "x", 1: "x"}, "parquet-mr version 1.7.0", None, False),
        (REAL, {6: ONE, 5: ONE}, NEW, 1, True),
        (REAL, {6: ONE, 5: NAN}, NEW, 1, False),
        (REAL, {6: MINUS_ZERO, 5: MINUS_ZERO}, NEW, 1, False),
    ],
)
def test_which_statistics_are_believed(column, statistics, writer, order, is_believed):
    """The statistics rule out the one stored value, so it is found only if they are set aside."""
    field, values, value = column
    dataset = batten.open(with_statistics(field, values, statistics, writer, order))
    assert len(dataset.read(filters=[("a", "==", value)])) == (0 if is_believed else 1)


@pytest.mark.parametrize(
    "writer",
    [
        None,
        "github.com/segmentio/parquet-go",
        "parquet-go version latest",
        "parquet-rs version 5.1.0",
    ],
)
@pytest.mark.parametrize("statistics", [{6: "x", 5: "z"}, {2: "x", 1: "x"}])
def test_byte_bounds_of_an_unproven_writer_lose_no_rows(writer, statistics):
    field, values, value = WORD
    dataset = batten.open(with_statistics(field, values, statistics, writer, 1))
    assert list(dataset.read(filters=[("a", "==", value)])) == [{"a": value}]


def test_a_cut_maximum_in_the_page_index_loses_no_rows():
    word, sink = "a" * 16 + "z", io.BytesIO()
    pq.write_table(pa.table({"s": [word, ""]}), sink, write_page_index=True, store_schema=False)
    stored, writer = sink.getvalue(), pq.read_metadata(sink).created_by.encode()
    at = stored.rindex(b"\x11" + word.encode(), 0, footer_start(stored))
    cut = stored[:at] + b"\x90\x00" + word[:16].encode() + stored[at + 18 :]
    unproven = cut.replace(writer, b"parquet-go".ljust(len(writer)))
    assert len(batten.open(cut).read(filters=[("s", "==", word)])) == 0
    assert len(batten.open(unproven).read(filters=[("s", "==", word)])) == 1


@pytest.mark.parametrize("wrong", [True, 7, "text", [3], [{1: "x"}], {1: 2}])
def test_a_mistyped_optional_field_is_skipped(wrong):
    def rows_with(in_chunk=None, in_footer=None):
        chunk = Chunk([data_page(int32s(5), 1)], in_chunk or {})
        return list(batten.open(build([leaf("a")], 1, chunk, extra=in_footer)).read())

    for number in (8, 10, 11, 12, 13, 14, 15, 16):
        assert rows_with(in_chunk={number: wrong}) == [{"a": 5}], number
    for number in range(1, 9):
        assert rows_with(in_chunk={12: {number: wrong}}) == [{"a": 5}], number
    for number in (5, 6, 7, 9):
        assert rows_with(in_footer={number: wrong}) == [{"a": 5}], number
    assert rows_with(in_footer={5: [{1: "key", 2: wrong}]}) == [{"a": 5}]


@pytest.mark.parametrize(
    ("hollow", "value"),
    [
        (group("g", OPTIONAL), None),
        (group("g", REQUIRED), {}),
        (group("g", REPEATED), []),
        (
            group(
                "g", OPTIONAL, group("list", REPEATED, group("e", OPTIONAL)), converted=made.LIST
            ),
            None,
        ),
    ],
)
def test_a_group_with_no_columns_leaves_the_others_readable(tmp_path, hollow, value):
    fields = [
        hollow,
        leaf("a"),
        group("s", OPTIONAL, hollow, leaf("b")),
        [{**hollow[0], 4: "h"}, *hollow[1:]],
    ]
    stored = build(
        fields, 2, [data_page(int32s(5, 6), 2)], [data_page(int32s(7), definitions=[1, 0])]
    )
    rows = [
        {"g": value, "a": 5, "s": {"g": value, "b": 7}, "h": value},
        {"g": value, "a": 6, "s": None, "h": value},
    ]
    dataset = batten.open(stored)
    table = dataset.to_arrow()
    table.validate(full=True)
    assert table.to_pylist() == rows
    assert dataset.read(["g"]).to_arrow()["g"].to_pylist() == [value] * 2
    assert dataset.read([("s", "g")]).to_arrow()["s"].to_pylist() == [{"g": value}, None]
    assert dataset.read(filters=[("a", "==", 6)]).to_arrow().to_pylist() == rows[1:]
    path = tmp_path / "a.parquet"
    path.write_bytes(stored)
    batten.convert(path, tmp_path / "b.parquet")
    assert batten.open(tmp_path / "b.parquet").to_arrow().to_pylist() == rows


def test_categories_without_a_dictionary_page():
    schema = pa.schema([pa.field("a", pa.dictionary(pa.int8(), pa.string()), False)])
    pairs = [{1: "ARROW:schema", 2: base64.b64encode(schema.serialize())}]
    words = b"".join(int32s(1) + word for word in (b"x", b"y", b"x"))
    column = batten.open(build([TEXT], 3, [data_page(words, 3)], extra={5: pairs})).to_arrow()["a"]
    assert column.chunk(0).indices.to_pylist() == [0, 1, 0]
    assert column.chunk(0).dictionary.to_pylist() == ["x", "y"]


def test_over_two_billion_list_elements_come_in_chunks():
    def long_page(first_repetition):
        repetitions = made.runs([first_repetition]) + made.varint((2**30 - 1) << 1) + b"\x01"
        definitions = made.varint(2**30 << 1) + b"\x01"
        body = b"".join(int32s(len(stream)) + stream for stream in (repetitions, definitions))
        return made.page(body, {1: 2**30, 2: made.PLAIN, 3: made.RLE, 4: made.RLE}), 2**30

    # Elements of the null type take no memory.
    field = group("a", REQUIRED, leaf("x", REPEATED, extra={10: {11: {}}}), converted=made.LIST)
    column = batten.open(build([field], 3, [long_page(0)] * 3)).to_arrow()["a"]
    assert [chunk.offsets.to_pylist() for chunk in column.chunks] == [[0, 2**30]] * 3
    with pytest.raises(batten.LimitError, match=r"column 'a'.*one row holds over 2\^31"):
        batten.open(build([field], 1, [long_page(0), long_page(1)])).read()

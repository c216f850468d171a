"""Builds Parquet files from parts, for shapes and faults that no installed writer gives.

A Thrift struct is a dict from field ids to values. An int is an i32, unless it is an I64.
"""

import itertools
import struct
import zlib
from dataclasses import dataclass, field

import numpy as np

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, DECIMAL, UINT_8, UINT_32, INT_8 = 0, 1, 2, 3, 5, 11, 13, 15
PLAIN, RLE, BIT_PACKED, RLE_DICTIONARY, ALP = 0, 3, 4, 8, 10


class I64(int):
    pass


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def _type_of(value):
    return {bool: 1, int: 5, I64: 6, bytes: 8, str: 8, list: 9, dict: 12}[type(value)]


def thrift(value):
    match value:
        case bool():
            return bytes([2 - value])
        case int():
            return varint(value << 1 ^ value >> 63)
        case str():
            return thrift(value.encode())
        case bytes():
            return varint(len(value)) + value
        case list():
            kind = _type_of(value[0]) if value else 12
            return bytes([0xF0 | kind]) + varint(len(value)) + b"".join(map(thrift, value))
    parts = []
    for number, member in sorted(value.items()):
        if isinstance(member, bool):
            parts += [thrift(member), thrift(number)]
        elif member is not None:
            parts += [bytes([_type_of(member)]), thrift(number), thrift(member)]
    return b"".join(parts) + b"\0"


def leaf(name, repetition=REQUIRED, physical=INT32, converted=None, extra=None):
    return [{1: physical, 3: repetition, 4: name, 6: converted, **(extra or {})}]


def group(name, repetition, *children, converted=None):
    head = {3: repetition, 4: name, 5: len(children), 6: converted}
    return [head, *(element for child in children for element in child)]


def packed(numbers, width):
    """Least significant bit first."""
    whole = sum(int(number) << i * width for i, number in enumerate(numbers))
    return whole.to_bytes((len(numbers) * width + 7) // 8, "little")


def runs(numbers):
    """A run for each number, which reads the same at any width up to 8."""
    return b"".join(bytes([2, number]) for number in numbers)


def int32s(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def alp_vector(values, exponent, factor):
    real, integer = values.dtype.type, np.dtype(f"<i{values.itemsize}")
    with np.errstate(all="ignore"):
        scaled = np.rint(values.astype(np.float64) * 10.0 ** (exponent - factor)).astype(integer)
        decoded = scaled.astype(real) * real(f"1e{factor}") * real(f"1e-{exponent}")
    odd = np.flatnonzero(decoded.view(integer) != values.view(integer))
    scaled[odd] = 0
    frame = int(scaled.min())
    bits = (int(scaled.max()) - frame).bit_length()
    return (
        struct.pack("<BBH", exponent, factor, len(odd))
        + np.array(frame, integer).tobytes()
        + bytes([bits])
        + packed([int(number) - frame for number in scaled], bits)
        + odd.astype("<u2").tobytes()
        + values[odd].tobytes()
    )


def alp_page(values, log_size, exponent, factor):
    size = 1 << log_size
    vectors = [
        alp_vector(values[i : i + size], exponent, factor) for i in range(0, len(values), size)
    ]
    offsets = itertools.accumulate(map(len, vectors[:-1]), initial=4 * len(vectors))
    return struct.pack("<BBBi", 0, 0, log_size, len(values)) + int32s(*offsets) + b"".join(vectors)


def page(body, details, kind=0):
    crc = struct.unpack("<i", struct.pack("<I", zlib.crc32(body)))[0]
    return thrift({1: kind, 2: len(body), 3: len(body), 4: crc, 5 + kind: details}) + body


def data_page(values, count=None, repetitions=(), definitions=(), encoding=PLAIN):
    """A V1 page, with its number of levels."""
    count = len(definitions) if count is None else count
    streams = [runs(levels) for levels in (repetitions, definitions) if len(levels)]
    body = b"".join(int32s(len(stream)) + stream for stream in streams) + values
    return page(body, {1: count, 2: encoding, 3: RLE, 4: RLE}), count


def dictionary_page(values, count):
    return page(values, {1: count, 2: PLAIN}, kind=2), 0


@dataclass
class Chunk:
    pages: list
    extra: dict = field(default_factory=dict)  # For its ColumnMetaData.
    first_rows: list | None = None  # Of each page, to give it an offset index.


def _add_chunk(stored, chunk, physical):
    start, places = len(stored), []
    for content, _ in chunk.pages:
        places.append({1: I64(len(stored)), 2: len(content)})
        stored += content
    size, count = I64(len(stored) - start), I64(sum(count for _, count in chunk.pages))
    metadata = {1: physical, 2: [PLAIN], 3: ["a"], 4: 0, 5: count, 6: size, 7: size, 9: I64(start)}
    entry = {2: I64(start), 3: metadata | chunk.extra}
    if chunk.first_rows:
        rows = zip(places, chunk.first_rows, strict=True)
        index = thrift({1: [place | {3: I64(row)} for place, row in rows]})
        entry |= {4: I64(len(stored)), 5: len(index)}
        stored += index
    return entry


def build(fields, rows, *chunks, extra=None):
    """A file of one row group. A chunk is a Chunk or its pages, and `extra` adds to the footer."""
    schema, stored = group("root", REQUIRED, *fields), bytearray(b"PAR1")
    physicals = [element[1] for element in schema if 1 in element]
    entries = [
        _add_chunk(stored, chunk if isinstance(chunk, Chunk) else Chunk(chunk), physical)
        for chunk, physical in zip(chunks, physicals, strict=True)
    ]
    row_group = {1: entries, 2: I64(len(stored)), 3: I64(rows)}
    footer = thrift({1: 1, 2: schema, 3: I64(rows), 4: [row_group], **(extra or {})})
    return bytes(stored) + footer + int32s(len(footer)) + b"PAR1"

"""The numbers of the C API's enumerations, and the words that arguments use for them."""

from collections.abc import Mapping
from enum import IntEnum
from operator import index
from typing import Literal, SupportsIndex, TypeAlias


class Status(IntEnum):
    INVALID = 1
    NOT_FOUND = 2
    OUT_OF_RANGE = 3
    NO_MEMORY = 4
    IO = 5
    CORRUPT = 6
    UNSUPPORTED = 7
    SCHEMA = 8
    STALE = 9
    LOCKED = 10
    LIMIT = 11


class Type(IntEnum):
    NULL = 0
    DECIMAL256 = 16
    DATE32 = 17
    TIME64 = 20
    TIMESTAMP = 21
    DURATION = 22
    INTERVAL_MONTHS = 23
    INTERVAL_DAY_TIME = 24
    INTERVAL_MONTH_DAY_NANO = 25
    BINARY = 27
    LARGE_BINARY = 28
    STRING = 30
    LARGE_STRING = 31
    LIST_VIEW = 35
    LARGE_LIST_VIEW = 36
    STRUCT = 39
    SPARSE_UNION = 40
    DENSE_UNION = 41
    RUN_END = 42
    DICTIONARY = 43


class Kind(IntEnum):
    BFLOAT16 = 2
    COMPLEX = 3
    TENSOR = 5
    LIST = 7
    RECORD = 9
    UUID = 11


class Unit(IntEnum):
    s = 0
    ms = 1
    us = 2
    ns = 3


Format: TypeAlias = Literal["parquet", "arrow", "arrows"]
Compression: TypeAlias = Literal["auto", "none", "zstd", "lz4", "snappy", "gzip", "brotli"]
Encoding: TypeAlias = Literal["delta", "byte_stream_split"]
Checksums: TypeAlias = Literal["auto", "always", "never"]
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"]

FORMATS = {None: 0, "parquet": 1, "arrow": 2, "arrows": 3}
COMPRESSIONS = {"auto": 0, "none": 1, "zstd": 2, "lz4": 3, "snappy": 4, "gzip": 5, "brotli": 6}
ENCODINGS = {"delta": 1, "byte_stream_split": 2}
CHECKSUMS = {"auto": 0, "always": 1, "never": 2}
INT96_UNITS = {"ns": 0, "us": 1, "ms": 2, "s": 3}
COMPARISONS = {"==": 0, "=": 0, "!=": 1, "<": 2, "<=": 3, ">": 4, ">=": 5, "in": 6, "not in": 7}


def choose(
    argument: str, given: str | None, choices: Mapping[str, int] | Mapping[str | None, int]
) -> int:
    try:
        return choices[given]  # type: ignore[index]
    except (KeyError, TypeError):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{argument} must be one of {listed}, not {given!r}") from None


def positive(argument: str, given: SupportsIndex | None) -> int:
    """`given`, or for None the zero that the C API takes as its default."""
    if given is None:
        return 0
    if index(given) < 1:
        raise ValueError(f"{argument} must be at least 1, not {given!r}")
    return index(given)

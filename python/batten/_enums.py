"""The C API's enumerations, as python/ext/enums.c names them, and checks of arguments."""

from collections.abc import Mapping
from enum import IntEnum
from operator import index
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar

from ._core import enumeration

T = TypeVar("T")


def _enum(name: str, members: str) -> Any:
    return IntEnum(name, enumeration(members))


Status = _enum("Status", "statuses")
Type = _enum("Type", "types")
Kind = _enum("Kind", "kinds")
Unit = _enum("Unit", "time_units")
OpenMode = _enum("OpenMode", "open_modes")
Form = _enum("Form", "forms")
Storage = _enum("Storage", "capabilities")

Format: TypeAlias = Literal["parquet", "arrow", "arrows"]
Compression: TypeAlias = Literal["auto", "none", "zstd", "lz4", "snappy", "gzip", "brotli"]
Encoding: TypeAlias = Literal["delta", "byte_stream_split"]
Checksums: TypeAlias = Literal["auto", "always", "never"]
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"]

FORMATS: dict[str | None, int | None] = {None: None}
FORMATS.update(enumeration("formats").items())
COMPRESSIONS = enumeration("compressions")
ENCODINGS = enumeration("encodings")
CHECKSUMS = enumeration("checksums")
INT96_UNITS = enumeration("int96_units")
MERGING = enumeration("merging")
SHUFFLES = enumeration("shuffles")
COMPARISONS = enumeration("comparisons")
FINDING_KINDS = {number: kind for kind, number in enumeration("finding_kinds").items()}


def choose(argument: str, given: str | None, choices: Mapping[Any, T]) -> T:
    try:
        return choices[given]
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

"""The options of include/batten/encoding.h, which writing, converting and compacting share."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from . import _core
from ._enums import COMPRESSIONS, Compression, choose

T = TypeVar("T")
Access: TypeAlias = Literal["scan", "take"]
Compressions: TypeAlias = Compression | Mapping[str, Compression]
Levels: TypeAlias = int | Mapping[str, int] | None

_ACCESSES = _core.enumeration("accesses")


def _column_name(argument: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{argument} names columns by str, not {type(name).__qualname__}")
    return name


def _by_column(argument: str, given: T | Mapping[str, T]) -> list[tuple[str | None, T]]:
    """Pairs of a column and its value. The column is None for a value that all of them take."""
    if not isinstance(given, Mapping):
        return [(None, given)]
    return [(_column_name(argument, name), value) for name, value in given.items()]


def _level_of(given: int) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__"):
        raise TypeError(f"compression_level must be an integer, not {given!r}")
    if abs(level := operator.index(given)) >= 1 << 31:
        raise ValueError(f"compression_level {level} is out of every codec's range")
    return level


def encoding_options(
    compression: Compressions = "auto",
    compression_level: Levels = None,
    bloom_filters: str | Iterable[str] | None = (),
    optimize_for: Access = "scan",
    others: Iterable[_core.Options] = (),
) -> dict[str, Any]:
    """The members that batten_writer_options and batten_maintain_options have for these.

    `others` are more batten_column_options, which go to it as they are.
    """
    columns: list[_core.Options] = [
        {"name": name, "compression": choose("compression", codec, COMPRESSIONS)}
        for name, codec in _by_column("compression", compression)
    ]
    columns += (
        {"name": name, "has_compression_level": True, "compression_level": _level_of(level)}
        for name, level in _by_column("compression_level", compression_level)
        if level is not None
    )
    if isinstance(bloom_filters, bool | Mapping):
        raise TypeError(f"bloom_filters is a list of columns, not {bloom_filters!r}")
    names = [bloom_filters] if isinstance(bloom_filters, str) else bloom_filters
    columns += (
        {"name": _column_name("bloom_filters", name), "bloom_filter": True}
        for name in (() if names is None else names)
    )
    return {
        "optimize_for": choose("optimize_for", optimize_for, _ACCESSES),
        "column_options": (*columns, *others),
    }

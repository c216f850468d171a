"""Iterating over the values of a table or a scan as Python objects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import _core
from ._errors import naming

_VALUES_AT_ONCE = 256


def table_values(table: _core.TableHandle, are_rows: bool, path: str = "") -> Iterator[Any]:
    for start in range(0, _core.table_length(table), _VALUES_AT_ONCE):
        with naming(path):
            values = _core.table_values(table, start, start + _VALUES_AT_ONCE, are_rows)
        yield from values


def scanned_values(scanner: _core.ScannerHandle, are_rows: bool, path: str) -> Iterator[Any]:
    while (table := _core.scanner_next(scanner)) is not None:
        yield from table_values(table, are_rows, path)
        del table

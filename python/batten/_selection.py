"""Arguments that say what to read: rows, columns and filters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from operator import index
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from . import _arrays, _core
from ._builder import array_of
from ._enums import COMPARISONS, choose
from ._errors import SchemaError, UnsupportedError, warn
from ._libraries import adapter, library_of


class Expression(Protocol):
    """A `pyarrow.compute.Expression`."""

    def is_valid(self) -> Any: ...


FieldPath: TypeAlias = str | tuple[str, ...]
Columns: TypeAlias = Iterable[FieldPath]
Condition: TypeAlias = tuple[FieldPath, str, Any]
Filters: TypeAlias = str | Expression | Sequence[Condition] | Sequence[Sequence[Condition]]
Residual: TypeAlias = "Callable[[_core.TableHandle], _core.TableHandle]"
RowNumbers: TypeAlias = "Iterable[int] | _arrays.Array"


class Selection(NamedTuple):
    """A batten_selection. None stands for all columns, or all rows."""

    columns: tuple[tuple[str, ...], ...] | None = None
    filter: _core.FilterHandle | None = None
    rows: slice | None = None
    # What is left to do to the rows that the library reads, where it has only a part of an
    # expression as its filter. `columns` then includes the fields that the expression tests.
    residual: Residual | None = None

    def without_residual(self, caller: str) -> Selection:
        """For callers whose rows never pass through Python."""
        if self.residual is None:
            return self
        raise UnsupportedError(
            f"{caller} cannot apply {self.residual}, since only pyarrow can evaluate it. Compare"
            " each field with a constant of its own type, and join such tests with &, | and ~"
        )


EVERYTHING = Selection()


def is_position(key: object) -> bool:
    """Whether `key` is one integer. A bool is not, since it means a mask in NumPy."""
    if isinstance(key, bool | np.bool_):
        return False
    return hasattr(key, "__index__") and getattr(key, "ndim", 0) == 0


def is_path(key: object) -> bool:
    return isinstance(key, tuple) and len(key) > 0 and all(isinstance(name, str) for name in key)


def rows_of(rows: Any, length: int) -> bytes:
    """Row numbers, or a mask of `length` bools, as the extension takes them."""
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise TypeError(f"rows cannot be chosen by {type(rows).__qualname__}")
    if not hasattr(rows, "__array__") and not isinstance(rows, Sequence):
        rows = list(rows)
    numbers = np.asarray(rows)
    if numbers.ndim != 1 or (hasattr(rows, "mask") and np.ma.is_masked(rows)):
        raise IndexError("rows must be one flat run of integers or bools")
    if numbers.dtype.kind == "b":
        if len(numbers) != length:
            raise IndexError(f"a mask of {len(numbers)} bools does not fit {length} rows")
        numbers = np.flatnonzero(numbers)
    try:
        if not np.can_cast(numbers.dtype, np.int64):
            numbers = np.array([index(row) for row in rows], np.int64)
    except OverflowError:
        raise IndexError(f"a row number is out of range for {length} rows") from None
    return numbers.astype(np.int64, copy=False).tobytes()


def selection_of(
    columns: Columns | None,
    filters: Filters | None = None,
    schema: _core.SchemaHandle | None = None,
) -> Selection:
    """What an expression means depends on the `schema` of the rows."""
    if isinstance(columns, str):
        columns = [columns]
    paths = None if columns is None else tuple(map(_path_of, columns))
    if filters is not None and library_of(filters) == "pyarrow":
        schema = schema or _core.schema_of_record((), ())
        selection: Selection = adapter("expressions").selection_of(paths, filters, schema)
        return selection
    return Selection(paths, None if filters is None else _filter_of(filters))


def _path_of(column: Any) -> tuple[str, ...]:
    path = (column,) if isinstance(column, str) else column
    if isinstance(path, list):
        path = tuple(path)
    if not is_path(path):
        raise TypeError(f"a column is a name or a tuple of names, not {column!r}")
    return tuple(path)


def _is_condition(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 3 and isinstance(item[1], str)


def _filter_of(filters: Any) -> _core.FilterHandle | None:
    usage = (
        "filters are a list of (column, operator, value), a list of such lists, text,"
        " or a pyarrow.compute expression"
    )
    if isinstance(filters, str):
        return _core.filter_parse(filters)
    if not isinstance(filters, list | tuple):
        raise TypeError(usage)
    if not filters:
        return None
    handle = _core.filter_new()
    for at, group in enumerate([filters] if _is_condition(filters[0]) else filters):
        if not isinstance(group, list | tuple) or not group or not all(map(_is_condition, group)):
            raise ValueError(usage)
        if at > 0:
            _core.filter_or(handle)
        for condition in group:
            _add_condition(handle, *condition)
    return handle


def _add_condition(
    handle: _core.FilterHandle, column: FieldPath, operator: str, operand: Any
) -> None:
    comparison = choose("a filter's operator", operator, COMPARISONS)
    if operator not in ("in", "not in"):
        if operand is None:
            warn(
                f"the filter {(column, operator, None)} keeps no row, since nothing compares with "
                f"null; write {(column, 'in', [None])} or {(column, 'not in', [None])}"
            )
        operand = [operand]
    elif isinstance(operand, str | bytes) or not isinstance(operand, Iterable):
        raise TypeError(f"{operator!r} takes a list or a set of values, not {operand!r}")
    _core.filter_add(handle, _path_of(column), comparison, _operands_of(operand))


def _comparable(value: Any) -> Any:
    is_huge = isinstance(value, int) and not -(2**63) <= value < 2**64
    return Decimal(value) if is_huge else value


def _operands_of(values: Iterable[Any]) -> tuple[_core.ArrayHandle, ...]:
    """An array for each type among `values`, so that none is converted to another's."""
    by_type: dict[type, list[Any]] = {}
    for value in map(_comparable, values):
        by_type.setdefault(type(value), []).append(value)
    arrays = []
    for alike in by_type.values():
        try:
            arrays.append(array_of(alike))
        except SchemaError:  # Such as two time zones.
            arrays += [array_of([value]) for value in alike]
    return tuple(arrays)

"""Python objects into records. The extension takes the common types, and hands the rest here."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np

from . import _arrays, _core, _temporal
from ._arrow import arrow_source, copy_of, import_table, shaped_form
from ._enums import Type, Unit
from ._errors import SchemaError, Unstorable
from ._libraries import library_of
from ._state import Reducer, State

# These can be iterated over, but as a column each would be a mistake.
_NOT_COLUMNS = (str, bytes, bytearray, set, frozenset)


class Builder(_core.Builder):
    __slots__ = ()

    def other(self, value: Any) -> None:
        """Adds a value that is not None, a number, text, or a plain dict, list or ndarray."""
        if isinstance(value, State):
            self.state(Reducer().reduce(value.tree))
        elif _is_missing(value):
            self.value(None)
        elif isinstance(value, date | time | timedelta):
            self.temporal(*_temporal.counted(value))
        elif isinstance(value, Decimal):
            if not value.is_finite():
                raise Unstorable(f"a decimal cannot be {value}")
            self.decimal(str(value))
        elif isinstance(value, UUID):
            self.uuid(value.bytes)
        elif isinstance(value, np.ndarray | np.generic):
            self._array(np.asanyarray(value))
        elif isinstance(value, complex):
            self.value(np.complex128(value))
        elif isinstance(value, float):
            self.value(float(value))
        elif isinstance(value, bytearray):
            self.value(bytes(value))
        elif isinstance(value, Mapping):
            self.value(_dict_of(value))
        elif not self._foreign(value):
            if not isinstance(value, Sequence):
                raise Unstorable(f"a value of type {type(value).__qualname__} cannot be stored")
            self.value(list(value))

    def _foreign(self, value: Any) -> bool:
        """Adds another library's array, if `value` is one."""
        if isinstance(value, type):  # Such as np.float32, which has its instances' protocols.
            return False
        library = library_of(value)
        if library == "pyarrow" and hasattr(value, "as_py"):
            self._arrow_scalar(value)
        elif library == "awkward" and hasattr(value, "to_list") and not hasattr(value, "ndim"):
            self.value(value.to_list())  # One record.
        elif library == "pandas" and isinstance(getattr(value, "dtype", None), np.dtype):
            self._array(_without_nan_for_null(np.asarray(value)))
        elif library == "pandas" and not hasattr(value, "iloc") and hasattr(value, "dtype"):
            return self._foreign(sys.modules["pandas"].Series(value))  # An index, or a bare array.
        elif (shaped := shaped_form(value)) is not None:
            self._array(shaped)
        elif (source := arrow_source(value)) is not None:
            self._items(source)
        elif (array := _arrays.from_library(value)) is not None:
            self._array(array)
        else:
            return False
        return True

    def _arrow_scalar(self, scalar: Any) -> None:
        """`as_py` drops or refuses nanoseconds, so a scalar that may hold some is taken apart."""
        types, kind = sys.modules["pyarrow"].types, scalar.type
        is_time = types.is_temporal(kind)
        may_lose = scalar.is_valid and _may_hold_nanoseconds(kind)
        if not may_lose or (is_time and scalar.value % 1000 == 0):
            self.value(scalar.as_py())
        elif types.is_timestamp(kind):
            self.temporal(Type.TIMESTAMP, scalar.value, Unit.ns, kind.tz or "")
        elif is_time:
            which = Type.DURATION if types.is_duration(kind) else Type.TIME64
            self.temporal(which, scalar.value, Unit.ns, "")
        elif types.is_map(kind):
            self.value([tuple(entry.values()) for entry in scalar.values])
        elif hasattr(scalar, "values"):
            self.value(list(scalar.values))
        else:  # A dictionary, a union, run ends or an extension, around one scalar.
            self.value(scalar.value)

    def _items(self, source: Any) -> None:
        table = import_table(source)
        if self.copy_below:
            # Arrow memory and a Ragged may be views of a buffer that their maker reuses.
            table = copy_of(table)
        self.items(table)

    def _array(self, array: _arrays.Array | _arrays.Description) -> None:
        description = _arrays.describe(array)
        if description is not None:
            self.tensor(description)
            return
        assert isinstance(array, np.ndarray)
        if array.dtype.names is not None:
            names = array.dtype.names
            self.value({name: array[name] for name in names} if array.ndim == 0 else list(array))
        elif array.dtype.kind in "OSUT":
            self.value(array.tolist())
        else:
            raise Unstorable(f"no Arrow type holds the dtype {array.dtype} exactly")

    def columns(self, columns: Any) -> None:
        """Adds the records that a mapping of columns, or a structured array, holds."""
        self.begin_columns()
        for name in columns if isinstance(columns, Mapping) else columns.dtype.names:
            try:
                self.key(name)
                self._column(columns[name])
            except Unstorable as error:
                error.blame(name)
                raise
        self.end()

    def _column(self, values: Any) -> None:
        if isinstance(values, Mapping) or is_structured(values):
            self.columns(values)
        elif isinstance(values, list | tuple):
            self.value(values)
        elif isinstance(values, _NOT_COLUMNS) or getattr(values, "ndim", None) == 0:
            raise _not_a_column(values)
        elif not self._foreign(values):
            if not isinstance(values, Iterable):
                raise _not_a_column(values)
            self.value([_detached(value) for value in values])


def _dict_of(mapping: Any) -> dict[Any, Any]:
    if library_of(mapping) != "pyarrow" or not hasattr(mapping.type, "key_type"):
        return dict(mapping)
    # A map of pyarrow's takes any key but text for a position.
    keys, items = mapping.values.flatten() if mapping.is_valid else ([], [])
    if not _may_hold_nanoseconds(mapping.type.key_type):
        keys = [key.as_py() for key in keys]
    return dict(zip(keys, items, strict=True))


def _may_hold_nanoseconds(kind: Any) -> bool:
    """For a type of pyarrow's."""
    inner = getattr(kind, "storage_type", getattr(kind, "value_type", None))
    parts = [kind.field(i).type for i in range(kind.num_fields)] if inner is None else [inner]
    return getattr(kind, "unit", None) == "ns" or any(map(_may_hold_nanoseconds, parts))


def _without_nan_for_null(cells: _arrays.Array) -> _arrays.Array:
    """Among objects that are not numbers, such as text, pandas writes a missing one as NaN."""
    if cells.dtype != object or all(cell is None or isinstance(cell, Real) for cell in cells.flat):
        return cells
    return np.where(sys.modules["pandas"].isna(cells), np.array(None), cells)


def _not_a_column(values: object) -> Unstorable:
    kind = type(values).__qualname__
    return Unstorable(f"a column must be a list or an array, not {kind}; append() takes one record")


def _detached(value: Any) -> Any:
    """What an iterator gave, safe from the iterator's reuse of it."""
    if value is None or isinstance(value, int | float | str | bytes):
        return value
    _arrays.check_views(value)
    return copy.deepcopy(value.detach() if hasattr(value, "requires_grad") else value)


def _is_missing(value: object) -> bool:
    pandas, masked = sys.modules.get("pandas"), sys.modules.get("numpy.ma")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return True
    return masked is not None and value is masked.masked


def is_structured(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.names is not None


def array_of(values: Iterable[Any], schema: _core.SchemaHandle | None = None) -> _core.ArrayHandle:
    """An array with one row for each value, of the inferred type unless `schema` is given."""
    builder = Builder()
    try:
        for value in values:
            builder.value(value)
    except Unstorable as error:
        raise error.as_error() from None
    return builder.finish(schema)


def fill_of(fill: Any, dtype: int) -> _core.ArrayHandle | None:
    """`fill` as one element of a batten_dtype. Only a float may be rounded to fit."""
    if fill is None:
        return None
    kind = _arrays.DTYPES[dtype].kind
    if isinstance(fill, datetime) and not _is_missing(fill) and fill.utcoffset() is not None:
        fill = fill.astimezone(UTC).replace(tzinfo=None)
    elif isinstance(fill, int | float) and kind == "c":
        fill = complex(fill)
    elif isinstance(fill, int) and fill in (0, 1):
        fill = bool(fill) if kind == "b" else int(fill)
    try:
        return array_of([fill], _core.schema_of_dtype(dtype, False))
    except SchemaError as error:
        raise ValueError(f"fill={fill!r} does not fit {_arrays.dtype_of(dtype)}") from error

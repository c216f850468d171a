"""Lazy columns."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from datetime import date, time, timedelta
from numbers import Number
from typing import Any, Self
from uuid import UUID

import numpy as np

from . import _arrays, _core, _display
from ._arrays import Array
from ._arrow import check_request, detached
from ._builder import fill_of
from ._enums import Kind
from ._errors import Error, UnsupportedError, name_file, naming
from ._filesystem import bridge
from ._libraries import adapter, optional
from ._ragged import Ragged
from ._schema import Schema
from ._selection import RowNumbers, is_path, is_position, rows_of
from ._values import scanned_values

# The field that describes a state, or a part of one.
_TREE_FIELD = "batten:tree"
_VALUES = (Number, str, bytes, date, time, timedelta, UUID, list, tuple, dict)


class Column:
    """One field of some rows. Making one reads nothing, and reading one reads only that field.

    It keeps its dataset's files open, whether or not the dataset is closed.
    """

    __slots__ = ("__weakref__", "_filesystem", "_handle", "_origin", "_path")
    _handle: _core.ColumnHandle
    _filesystem: object | None
    _path: str  # For messages.
    # The schema of its table, whose metadata may describe it, and the keys that led here from that.
    _origin: tuple[Any, ...]

    def __init__(self) -> None:
        raise TypeError('a Column comes from a dataset or a table, as in ds["name"]')

    @classmethod
    def _of(cls, handle: _core.ColumnHandle, filesystem: object | None, path: str) -> Self:
        column = object.__new__(cls)
        column._handle = handle
        column._filesystem = filesystem
        column._path = path
        column._origin = ()
        return column

    def _part(self, handle: _core.ColumnHandle, *keys: str) -> Column:
        part = Column._of(handle, self._filesystem, self._path)
        part._origin = self._origin and self._origin + keys
        return part

    @property
    def schema(self) -> Schema:
        """The field's name and type."""
        return Schema._of(_core.column_schema(self._handle))

    def __len__(self) -> int:
        return _core.column_length(self._handle)

    def __eq__(self, other: object) -> bool:
        """A column equals only itself. Asking whether it equals a value is a mistake."""
        if isinstance(other, _VALUES) and not isinstance(
            other, np.generic
        ):  # NumPy compares those.
            raise TypeError(
                "a Column does not compare with a value; choose rows with"
                ' ds.read(filters="a == 5"), or compare the values with ds["a"].to_numpy() == 5'
            )
        return NotImplemented

    __hash__ = object.__hash__

    def __getitem__(self, key: Any) -> Any:
        """`[i]` and `[i, 0, :1000]` read a value, and `[[3, 1]]` a list of them.

        `["field"]` and `[a:b]` give a lazy `Column`.
        """
        if type(key) is int:
            return self._value(key)
        if isinstance(key, str):
            return self._part(_core.column_field(self._handle, key), key)
        if isinstance(key, slice):
            return self._part(_core.column_slice(self._handle, key))
        if isinstance(key, tuple) and key:
            return self._within(*key)
        if is_position(key):
            return self._value(key)
        if isinstance(key, tuple) or key is Ellipsis:  # These mean everything in NumPy and h5py.
            raise TypeError("to_numpy() reads a whole column")
        return self.__getitems__(key)

    def _value(self, *indices: Any) -> Any:
        try:
            try:
                return _core.column_value(self._handle, *indices)
            except UnsupportedError:
                if len(indices) > 1 or not self._holds_states():
                    raise
            return _core.column_state(self._handle, indices[0])
        except (Error, KeyError) as error:
            name_file(error, self._path)
            raise

    def _holds_states(self) -> bool:
        """A part of a state may have tied weights, whose elements lie in another field."""
        return _TREE_FIELD in self.schema

    def _within(self, first: Any, *rest: Any) -> Any:
        if not rest or is_path((first, *rest)):
            return self[first][rest] if rest else self[first]
        if not is_position(first):
            raise TypeError("indices into a value come after one row number, as in col[3, 0, :10]")
        if all(type(key) in (int, slice) or is_position(key) for key in rest):
            return self._value(first, *rest)
        names = [key for key in rest if isinstance(key, str)]
        if names:  # A field is the same whichever list levels come before it.
            return self[tuple(names)][(first, *(key for key in rest if not isinstance(key, str)))]
        value = self[first]  # NumPy's other indices, such as an ellipsis, are left to it.
        return None if value is None else value[rest]

    def __getitems__(self, rows: RowNumbers) -> list[Any]:
        """The values of these rows, fetched together, as PyTorch's `DataLoader` asks for them."""
        numbers = rows_of(rows, len(self))
        table = _core.column_take(self._handle, numbers)
        try:
            with naming(self._path):
                return _core.table_values(table, 0, sys.maxsize, False)
        except UnsupportedError:
            if not self._holds_states():
                raise
        return [self._value(row) for row in memoryview(numbers).cast("q")]

    def __iter__(self) -> Iterator[Any]:
        if self._holds_states():
            return map(self._value, range(len(self)))
        return scanned_values(_core.column_scan(self._handle), False, self._path)

    def to_numpy(self, fill: Any = None) -> Array:
        """The whole column, with the rows as its first axis; masked only if a value is null.

        `fill` stands in for nulls. Lists and tensors must all have one shape. What is neither a
        number nor a time gives an array of objects.
        """
        table = _core.column_read(self._handle)
        schema = _core.table_schema(table)
        kind, dtype = _core.schema_kind(schema), _core.schema_dtype(schema)
        with naming(self._path):
            if dtype != _arrays.NO_DTYPE and kind != Kind.LIST:
                return _core.table_to_numpy(table, fill_of(fill, dtype))
            return _objects_of(_core.table_values(table, 0, sys.maxsize, False), fill)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return _arrays.as_requested(self.to_numpy, dtype, copy)

    def to_ragged(self) -> Ragged:
        """A column of lists of numbers, or of tensors of one rank."""
        table = _core.column_read(self._handle)
        with naming(self._path):
            return Ragged._of(_core.ragged_from_column(table))

    def to_arrow(self, *, copy: bool | None = None) -> Any:
        """A `pyarrow.ChunkedArray`. `copy` is as for `Dataset.to_arrow`."""
        pyarrow = optional("pyarrow", "Column.to_arrow()", oldest="16")
        return pyarrow.chunked_array(self._in_memory(copy))

    def to_awkward(self, *, copy: bool | None = None) -> Any:
        """An Awkward array. Its type and `copy` are as for `Dataset.to_awkward`."""
        node = adapter("awkward_types").node_at(*self._origin) if self._origin else None
        return adapter("awkward").to_awkward(self._in_memory(copy), node=node)

    def _in_memory(self, copy: bool | None) -> _Values:
        """Read now, so that a failure is one of Batten's errors and not the consumer's."""
        return _Values(detached(_core.column_read(self._handle), copy))

    def __arrow_c_schema__(self) -> object:
        return _core.schema_export(_core.column_schema(self._handle))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        check_request(_core.column_schema(self._handle), requested_schema)
        return _core.scanner_export(_core.column_scan(self._handle), self._filesystem is not None)

    def __repr__(self) -> str:
        schema, rows = self.schema, _display.count(len(self), "row")
        return f"<batten.Column {schema.name[:60]!r}: {rows} of {_display.shorten(schema.type)}>"

    def __getstate__(self) -> tuple[Any, ...]:
        state = bytes(_core.column_serialize(self._handle)), self._filesystem, self._path
        schema, *keys = self._origin or (None,)
        if schema is None or not adapter("awkward_types").has_nodes(schema):
            return state
        return (*state, Schema._of(schema), *keys)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        content, self._filesystem, self._path, *origin = state
        self._origin = (origin[0]._handle, *origin[1:]) if origin else ()
        self._handle = _core.column_deserialize(content, bridge(self._filesystem))


class _Values:
    """A column in memory, as an Arrow stream."""

    def __init__(self, table: _core.TableHandle) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _core.table_export(self._table)


def _objects_of(values: list[Any], fill: Any) -> Array:
    if fill is not None:
        values = [fill if value is None else value for value in values]
    array = _arrays.read_only(np.fromiter(values, object, len(values)))
    mask = bytes(value is None for value in values)
    return _arrays.as_masked(array, mask) if 1 in mask else array

"""Ragged arrays: rows of numbers that differ in length."""

from __future__ import annotations

import copyreg
import operator
import pickle
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Self, SupportsIndex

import numpy as np

from . import _arrays, _core, _display
from ._arrays import Array
from ._arrow import arrow_source, check_request, import_table, shaped_form
from ._builder import array_of, fill_of
from ._enums import Kind, Type
from ._errors import SchemaError
from ._libraries import adapter
from ._selection import is_position, rows_of


class Ragged:
    """Rows of numbers that differ in length, at any depth. The innermost lists are ndarrays.

    Make one with `batten.ragged`, `Ragged.from_counts` or `Ragged.from_offsets`.
    """

    __slots__ = ("__weakref__", "_handle")
    _handle: _core.ArrayHandle

    def __init__(self) -> None:
        raise TypeError("use batten.ragged(), Ragged.from_counts() or Ragged.from_offsets()")

    @classmethod
    def _of(cls, handle: _core.ArrayHandle) -> Self:
        made = object.__new__(cls)
        made._handle = handle
        return made

    @classmethod
    def from_counts(cls, counts: Any, content: Any) -> Self:
        """Cuts `content`, an array or a `Ragged`, into rows of these lengths.

        The content is shared, and must not change while the result is in use.
        """
        return cls._of(
            _core.ragged_from_cuts(_cuts_of(counts, "counts"), _content_of(content), True)
        )

    @classmethod
    def from_offsets(cls, offsets: Any, content: Any) -> Self:
        """Makes `content[offsets[i]:offsets[i + 1]]` row `i`.

        Both are shared, and must not change while the result is in use.
        """
        cuts = _cuts_of(offsets, "offsets")
        return cls._of(_core.ragged_from_cuts(cuts, _content_of(content), False))

    @classmethod
    def concatenate(cls, parts: Iterable[Ragged]) -> Self:
        """The rows of all `parts`, in one copy."""
        handles = [(part if isinstance(part, Ragged) else ragged(part))._handle for part in parts]
        if not handles:
            raise ValueError("there is nothing to concatenate")
        return cls._of(_core.ragged_concatenate(*handles))

    @property
    def offsets(self) -> Array:
        """Where each row starts in `content`, and where the last ends. The first is 0."""
        return _core.ragged_cuts(self._handle, False)

    @property
    def counts(self) -> Array:
        """The length of each row."""
        return _core.ragged_cuts(self._handle, True)

    @property
    def content(self) -> Array | Ragged:
        """The items of just these rows, end to end."""
        content = _core.ragged_content(self._handle)
        if self.depth > 1:
            return Ragged._of(content)
        return _core.table_to_numpy(_core.table_of_array(content), None)

    @property
    def depth(self) -> int:
        """The levels of lists within a row: 1 if the rows are ndarrays."""
        return _core.ragged_depth(self._handle)

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of the innermost numbers."""
        return _arrays.dtype_of(self._dtype_code)

    @property
    def _dtype_code(self) -> int:
        return _core.schema_dtype(_core.array_schema(self._handle))

    def __len__(self) -> int:
        return _core.array_length(self._handle)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + _core.table_size(_core.table_of_array(self._handle))

    def __getitem__(self, key: Any) -> Any:
        """A row; a `Ragged` of a slice, of row numbers or of a mask; `[i, j, ...]` within a row."""
        length = _core.array_length(self._handle)
        if type(key) is int or is_position(key):
            row = operator.index(key)
            if not -length <= row < length:
                raise IndexError(f"row {row} is out of range for {length} rows")
            return _core.array_value(self._handle, row % length)
        if isinstance(key, tuple):
            return self._within(*key) if key else self
        if isinstance(key, slice):
            start, stop, step = key.indices(length)
            if step == 1:
                return Ragged._of(_core.array_slice(self._handle, start, max(stop - start, 0)))
            key = np.arange(start, stop, step)
        return Ragged._of(_core.ragged_take(self._handle, rows_of(key, length)))

    def _within(self, first: Any, *rest: Any) -> Any:
        chosen = self[first]
        if not rest or chosen is None:
            return chosen
        if is_position(first):
            return chosen[rest]
        rows = [None if row is None else row[rest] for row in chosen]
        if len(rest) == self.depth and all(map(is_position, rest)):
            schema = _core.schema_of_dtype(self._dtype_code, False)
            return _core.table_to_numpy(_core.table_of_array(array_of(rows, schema)), None)
        return ragged(rows)

    def __iter__(self) -> Iterator[Any]:
        return (_core.array_value(self._handle, row) for row in range(len(self)))

    def tolist(self) -> list[Any]:
        """Nested lists of Python scalars."""
        return [None if row is None else row.tolist() for row in self]

    def to_numpy(self, fill: Any = None) -> Array:
        """A view, if all rows have one shape; else `ValueError`. `fill` stands in for nulls."""
        table = _core.table_of_array(self._handle)
        return _core.table_to_numpy(table, fill_of(fill, self._dtype_code))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return _arrays.as_requested(self.to_numpy, dtype, copy)

    def padded(self, fill: Any = None) -> tuple[Array, Array]:
        """One batch in the same dtype, padded with `fill` or zero, and each innermost length."""
        return _core.ragged_padded(self._handle, fill_of(fill, self._dtype_code))

    def to_awkward(self) -> Any:
        """An Awkward array that shares the content."""
        return adapter("awkward").to_awkward(self)

    def __arrow_c_schema__(self) -> object:
        return _core.schema_export(_core.array_schema(self._handle))

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        check_request(_core.array_schema(self._handle), requested_schema)
        return self.__arrow_c_schema__(), _core.array_export(self._handle)

    def __repr__(self) -> str:
        shape = f"{len(self)} * {'var * ' * self.depth}{self.dtype}"
        return f"<batten.Ragged {shape}: {_display.preview(self)}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return reduce_table(type(self), _core.table_of_array(self._handle), protocol)

    def __setstate__(self, state: tuple[Any]) -> None:
        self._handle = _core.ragged_from_column(_core.table_deserialize(state[0]))


def reduce_table(kind: type, table: _core.TableHandle, protocol: SupportsIndex) -> tuple[Any, ...]:
    """Pickles `table` as one buffer, which protocol 5 may send out of band."""
    memory = _core.table_serialize(table)
    content = pickle.PickleBuffer(memory) if operator.index(protocol) >= 5 else bytes(memory)
    return copyreg.__newobj__, (kind,), (content,)  # type: ignore[attr-defined]


def _cuts_of(cuts: Any, role: str) -> _core.ArrayHandle:
    if isinstance(cuts, list | tuple | range) and len(cuts) == 0:
        cuts = np.empty(0, np.int64)
    return _core.array_from_tensor(_arrays.describe_numbers(cuts, role))


def _content_of(content: Any) -> _core.ArrayHandle:
    if isinstance(content, Ragged):
        return content._handle
    if isinstance(content, list | tuple) and content:
        return array_of(content)
    return _core.array_from_tensor(_arrays.describe_numbers(content, "content"))


# A described row takes some 500 bytes, so very many are copied in groups.
_ROWS_AT_ONCE = 1 << 15


def ragged(arrays: Iterable[Any]) -> Ragged:
    """Copies arrays of one rank, or nested lists of numbers, into a `Ragged`: a row for each.

    An Awkward or Arrow array of such lists is taken whole, and shared where its layout allows.
    """
    if isinstance(arrays, Ragged):
        return arrays
    if (shaped := shaped_form(arrays)) is not None:
        arrays = shaped
    elif (source := arrow_source(arrays)) is not None:
        return _from_column(import_table(source))
    rows = list(arrays)
    if any(row is None or isinstance(row, list | tuple | Ragged) for row in rows):
        return _from_lists(rows)
    rows = [
        row
        if type(row) is np.ndarray and row.dtype.type in _arrays.NUMPY_NUMBERS and 0 < row.ndim < 32
        else _arrays.describe_numbers(row, "each row")
        for row in rows
    ]
    parts = [
        _core.ragged_from_tensors(*rows[start : start + _ROWS_AT_ONCE])
        for start in range(0, len(rows) or 1, _ROWS_AT_ONCE)
    ]
    return Ragged._of(parts[0] if len(parts) == 1 else _core.ragged_concatenate(*parts))


def _from_column(column: _core.TableHandle) -> Ragged:
    try:
        return Ragged._of(_core.ragged_from_column(column))
    except SchemaError:  # It may merely hold no number yet.
        return _from_lists(_core.table_values(column, 0, sys.maxsize, False))


def _from_lists(rows: list[Any]) -> Ragged:
    rows = [ragged(row) if getattr(row, "ndim", 0) > 1 else row for row in rows]
    array = array_of(rows)
    if not _core.ragged_depth(array):
        array = array_of(rows, _as_floats(_core.array_schema(array)))
    return Ragged._of(array)


def _as_floats(schema: _core.SchemaHandle, depth: int = 0) -> _core.SchemaHandle:
    """Lists that hold no number at all are taken to be of float64, as in NumPy."""
    if _core.schema_kind(schema) == Kind.LIST:
        return _core.schema_of_list(_as_floats(_core.schema_child(schema, 0), depth + 1), True)
    if _core.schema_type(schema) != Type.NULL:
        raise SchemaError(
            f"a Ragged holds lists of numbers, not {_core.schema_text(schema, False)}"
        )
    floats = _core.schema_of_dtype(_arrays.code_of(np.dtype(np.float64)), False)
    return floats if depth else _core.schema_of_list(floats, True)

"""Rows in memory, and what they have in common with a dataset's."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator
from typing import Any, SupportsIndex, overload

from . import _core, _display
from ._arrays import Array
from ._arrow import check_request, detached
from ._column import Column
from ._errors import Error, name_file, naming
from ._libraries import adapter, optional
from ._ragged import reduce_table
from ._schema import Schema
from ._selection import (
    EVERYTHING,
    Columns,
    FieldPath,
    Filters,
    RowNumbers,
    Selection,
    is_path,
    is_position,
    rows_of,
    selection_of,
)
from ._values import scanned_values, table_values


class Rows:
    """The base of `Dataset` and `Table`."""

    __slots__ = ("__weakref__",)
    _path = ""  # For messages.

    @property
    def _dataset(self) -> _core.DatasetHandle:
        raise NotImplementedError

    def _column_of(self, handle: _core.ColumnHandle) -> Column:
        raise NotImplementedError

    @property
    def schema(self) -> Schema:
        """The columns and their types."""
        return Schema._of(_core.dataset_schema(self._dataset))

    @property
    def metadata(self) -> dict[str | bytes, str | bytes]:
        """The file's own keys and values: `str`, or `bytes` where they are not UTF-8."""
        return self.schema.metadata

    @property
    def num_batches(self) -> int:
        """The number of row groups or record batches."""
        return _core.dataset_num_batches(self._dataset)

    def batch(self, k: SupportsIndex) -> Table:
        """One row group or record batch."""
        return Table._of(_core.dataset_batch(self._dataset, k))

    def __len__(self) -> int:
        return _core.dataset_length(self._dataset)

    @overload
    def __getitem__(self, key: FieldPath) -> Column: ...
    @overload
    def __getitem__(self, key: slice | list[int] | list[str] | range | Array) -> Table: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, key: SupportsIndex) -> dict[str, Any]: ...

    def __getitem__(self, key: Any) -> Any:
        """A row as a dict; a `Table` of a slice, row numbers, a mask or names; a lazy `Column`."""
        if type(key) is int:
            try:
                return _core.dataset_row(self._dataset, key)
            except (Error, KeyError) as error:
                name_file(error, self._path)
                raise
        if isinstance(key, str):
            column = self._column_of(_core.dataset_column(self._dataset, key))
            column._origin = (_core.dataset_schema(self._dataset), key)
            return column
        if isinstance(key, slice):
            return Table._of(_core.dataset_slice(self._dataset, key))
        if is_position(key):
            return self[operator.index(key)]
        if is_path(key):
            return self[key[0]][key[1:]] if len(key) > 1 else self[key[0]]
        if isinstance(key, tuple):
            raise TypeError("a tuple names a nested field; give row numbers as a list")
        if isinstance(key, list) and key and isinstance(key[0], str | tuple):
            return self.read(key)
        return self.take(key)

    def __getitems__(self, rows: RowNumbers) -> list[dict[str, Any]]:
        """These rows, fetched together, as PyTorch's `DataLoader` asks for them."""
        table = _core.dataset_take(self._dataset, rows_of(rows, len(self)), EVERYTHING)
        with naming(self._path):
            return _core.table_values(table, 0, sys.maxsize, True)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return scanned_values(_core.dataset_scan(self._dataset, EVERYTHING), True, self._path)

    def __contains__(self, name: str) -> bool:
        """Whether there is such a column."""
        if not isinstance(name, str):
            raise TypeError("`in` tests for a column's name")
        return name in self.schema

    def read(self, columns: Columns | None = None, filters: Filters | None = None) -> Table:
        """Reads these columns of the rows that pass `filters`.

        A column is a name, which may have dots and wildcards, or a tuple of names. `filters` is
        text such as `"epoch >= 5"`, or a `pyarrow.compute` expression. It may also be a list such
        as `[("epoch", ">=", 5)]`, all of which must hold, or a list of such lists, of which one
        must.
        """
        selection = self._selection(columns, filters)
        if selection.residual:
            return Table._of(adapter("expressions").read_passing(self._dataset, selection))
        return Table._of(_core.dataset_read(self._dataset, selection))

    def _selection(self, columns: Columns | None, filters: Filters | None) -> Selection:
        return selection_of(columns, filters, _core.dataset_schema(self._dataset))

    def take(self, rows: RowNumbers, columns: Columns | None = None) -> Table:
        """Reads these rows in this order, repeats included."""
        numbers = rows_of(rows, len(self))
        return Table._of(_core.dataset_take(self._dataset, numbers, selection_of(columns)))

    def _in_memory(self) -> Table:
        return self.read()

    def _to_convert(self, copy: bool | None) -> Table:
        return Table._of(detached(self._in_memory()._handle, copy))

    def to_arrow(self, *, copy: bool | None = None) -> Any:
        """A `pyarrow.Table` that owns its memory, so that it can be saved over its source.

        If that would take over a quarter of the memory limit, it stays a view of the file, with a
        warning. `copy=True` and `copy=False` decide it.
        """
        pyarrow = optional("pyarrow", "to_arrow()")
        return pyarrow.RecordBatchReader.from_stream(self._to_convert(copy)).read_all()

    def to_pandas(self, *, copy: bool | None = None) -> Any:
        """A `pandas.DataFrame`. `copy` is as for `to_arrow`."""
        return adapter("pandas").to_pandas(self._to_convert(copy))

    def to_polars(self, *, copy: bool | None = None) -> Any:
        """A `polars.DataFrame`. `copy` is as for `to_arrow`."""
        return adapter("polars").to_polars(self._to_convert(copy))

    def to_awkward(self, *, copy: bool | None = None) -> Any:
        """An Awkward array of records, which has the type that it was stored with.

        A field that did not come from Awkward is optional only if it has nulls.
        `copy` is as for `to_arrow`.
        """
        return adapter("awkward").to_awkward(self._to_convert(copy), are_rows=True)

    def to_hugging_face(self, *, copy: bool | None = None) -> Any:
        """A `datasets.Dataset` with its features, whose tensors keep their shapes.

        `copy` is as for `to_arrow`.
        """
        return adapter("datasets").to_hugging_face(self._to_convert(copy))

    def __arrow_c_schema__(self) -> object:
        return _core.schema_export(_core.dataset_schema(self._dataset))

    def _summary(self) -> str:
        return f"{_display.count(len(self), 'row')}, {_display.columns(self.schema.names)}"

    def _repr_html_(self) -> str | None:
        schema = self.schema
        fields = ((schema[at].name, schema[at].type) for at in range(len(schema)))
        return _display.html(repr(self)[1:-1], fields, len(self), self._preview, self._trends())

    def _trends(self) -> list[_display.Trend]:
        """There are none if the values cannot be read."""
        try:
            return _core.dataset_trends(self._dataset, self._most_trend_values())
        except (Error, OSError):
            return []

    def _most_trend_values(self) -> int:
        return 8 << 20  # As for `batten info`.

    def _preview(self, name: str, row: int) -> str:
        """A value that cannot be read shows its error."""
        try:
            return _display.preview(self[name][row])
        except (Error, KeyError, OSError) as error:
            return f"({type(error).__name__})"


class Table(Rows):
    """Rows in memory, which index like a `Dataset`'s and outlive it."""

    __slots__ = ("_handle", "_indexed")
    _handle: _core.TableHandle
    _indexed: _core.DatasetHandle | None

    def __init__(self) -> None:
        raise TypeError("a Table comes from a dataset, as in ds.read() or ds[:10]")

    @staticmethod
    def _of(handle: _core.TableHandle) -> Table:
        table = object.__new__(Table)
        table._handle = handle
        table._indexed = None
        return table

    @property
    def _dataset(self) -> _core.DatasetHandle:
        if self._indexed is None:
            self._indexed = _core.dataset_from_table(self._handle)
        return self._indexed

    def _column_of(self, handle: _core.ColumnHandle) -> Column:
        return Column._of(handle, None, "")

    def _in_memory(self) -> Table:
        return self

    def to_awkward(self, *, copy: bool | None = False) -> Any:
        """As `Dataset.to_awkward`, but it shares this table's memory unless `copy` is given."""
        return super().to_awkward(copy=copy)

    def __len__(self) -> int:
        return _core.table_length(self._handle)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + _core.table_size(self._handle)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return table_values(self._handle, True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        check_request(_core.table_schema(self._handle), requested_schema)
        return _core.table_export(self._handle)

    def __repr__(self) -> str:
        return f"<batten.Table {self._summary()}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return reduce_table(Table, self._handle, protocol)

    def __setstate__(self, state: tuple[Any]) -> None:
        self._handle = _core.table_deserialize(state[0])
        self._indexed = None

"""Rows in memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, SupportsIndex

from . import _core
from ._column import Column
from ._ragged import reduce_table
from ._rows import Rows
from ._scan import table_values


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

    _table_of = _of

    @property
    def _dataset(self) -> _core.DatasetHandle:
        if self._indexed is None:
            self._indexed = _core.dataset_from_table(self._handle)
        return self._indexed

    def _column_of(self, handle: _core.ColumnHandle) -> Column:
        return Column._of(handle, None, "")

    def _in_memory(self) -> Table:
        return self

    def __len__(self) -> int:
        return _core.table_length(self._handle)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + _core.table_size(self._handle)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return table_values(self._handle, True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _core.table_export(self._handle)

    def __repr__(self) -> str:
        return f"<batten.Table {self._summary()}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return reduce_table(Table, self._handle, protocol)

    def __setstate__(self, state: tuple[Any]) -> None:
        self._handle = _core.table_deserialize(state[0])
        self._indexed = None

"""Reading in order, in bounded memory."""

from __future__ import annotations

import os
import threading
from typing import NoReturn, Self

from . import _core, _display
from ._arrow import check_request
from ._libraries import adapter
from ._schema import Schema
from ._selection import Residual, Selection
from ._table import Table


class Scan:
    """An iterator of `Table`s, and an Arrow stream. `Dataset.scan` makes one."""

    __slots__ = (
        "_calls_python",
        "_lock",
        "_process",
        "_put_back",
        "_residual",
        "_restart",
        "_scanner",
        "_schema",
    )
    _scanner: _core.ScannerHandle | None
    _restart: tuple[_core.DatasetHandle, Selection] | None
    _put_back: list[_core.TableHandle]  # Tables that an error kept from the caller.
    _residual: Residual | None
    _schema: Schema
    _calls_python: bool
    _lock: threading.Lock
    _process: int

    def __init__(self) -> None:
        raise TypeError("a Scan comes from Dataset.scan()")

    @classmethod
    def _of(cls, dataset: _core.DatasetHandle, selection: Selection, calls_python: bool) -> Self:
        scan = object.__new__(cls)
        scan._scanner = _core.dataset_scan(dataset, selection)
        scan._schema = Schema._of(_core.scanner_schema(scan._scanner))
        scan._residual = selection.residual
        if selection.residual:
            no_rows = _core.dataset_take(dataset, b"", Selection(selection.columns))
            scan._schema = Table._of(selection.residual(no_rows)).schema
        scan._put_back = []
        scan._restart = dataset, selection
        scan._calls_python = calls_python
        scan._lock = threading.Lock()
        scan._process = os.getpid()
        return scan

    def _locked(self) -> threading.Lock:
        if self._process != os.getpid():
            if self._lock.locked():
                raise RuntimeError("another thread was using this scan when the process forked")
            self._process = os.getpid()
        return self._lock

    @property
    def schema(self) -> Schema:
        """That of each `Table`."""
        return self._schema

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Table:
        while True:
            taken: list[_core.TableHandle] = []
            try:
                self._read_into(taken)
                table = self._residual(taken[0]) if self._residual else taken[0]
                if _core.table_length(table) == 0:
                    continue
                passing = Table._of(table)
            except BaseException:
                self._put_back += taken
                raise
            return passing

    def _read_into(self, taken: list[_core.TableHandle]) -> None:
        with self._locked():
            self._restart = None
            # Ctrl-C is raised as a call returns to Python. Under map(), the result is in the list
            # by then.
            if self._put_back:
                taken += map(self._put_back.pop, [0])
            elif self._scanner is not None:
                taken += filter(None, map(_core.scanner_next, [self._scanner]))
            if not taken:
                self._scanner = None
                raise StopIteration

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows not yet iterated over. Until iteration starts, each stream has them all."""
        check_request(self._schema._handle, requested_schema)
        if self._residual or self._put_back:
            restart = self._restart
            tables = Scan._of(*restart, self._calls_python) if restart else self
            return adapter("expressions").reader_of(self._schema, tables).__arrow_c_stream__()
        with self._locked():
            if self._restart is not None:  # Some consumers ask once just to see the schema.
                scanner = _core.dataset_scan(*self._restart)
            elif self._scanner is not None:
                scanner, self._scanner = self._scanner, None
            else:
                raise ValueError("the scan has ended")
        return _core.scanner_export(scanner, self._calls_python)

    def __repr__(self) -> str:
        return f"<batten.Scan {_display.columns(self._schema.names)}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Scan cannot be pickled; send its dataset, or pieces of it")

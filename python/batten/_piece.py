"""Units of parallel work."""

from __future__ import annotations

import pickle
from typing import Any, Self

from . import _core, _dask
from ._filesystem import bridge
from ._remote import Remote
from ._selection import EVERYTHING, Columns, Residual, selection_of
from ._table import Table


class Piece:
    """A run of a dataset's rows that pickles small, and holds no open file."""

    __slots__ = ("__weakref__", "_filesystem", "_handle", "_residual")
    _handle: _core.PieceHandle
    _filesystem: object | None
    _residual: Residual | None

    def __init__(self) -> None:
        raise TypeError("a Piece comes from Dataset.pieces()")

    @classmethod
    def _of(
        cls, handle: _core.PieceHandle, filesystem: object | None, residual: Residual | None = None
    ) -> Self:
        piece = object.__new__(cls)
        piece._handle = handle
        piece._filesystem = filesystem
        piece._residual = residual
        return piece

    @property
    def path(self) -> str:
        """The file or folder that the piece reads."""
        return _core.piece_path(self._handle)

    @property
    def rows(self) -> range:
        """Which of the dataset's rows it covers, before any filter."""
        first = _core.piece_first_row(self._handle)
        return range(first, first + _core.piece_length(self._handle))

    def read(self, columns: Columns | None = None) -> Table:
        """Reads the piece, or some of its columns. `StaleError` if its rows were replaced."""
        if self._residual is None:
            return Table._of(_core.piece_read(self._handle, selection_of(columns)))
        return Table._of(self._residual(_core.piece_read(self._handle, EVERYTHING))).read(columns)

    def __repr__(self) -> str:
        return f"<batten.Piece {self.path!r}: rows {self.rows.start}:{self.rows.stop}>"

    def __dask_tokenize__(self) -> str:
        content, filesystem, *residual = self.__getstate__()
        return _dask.token_of(content + b"".join(map(pickle.dumps, residual)), filesystem)

    def __getstate__(self) -> tuple[Any, ...]:
        filesystem = self._filesystem
        if isinstance(filesystem, Remote):
            filesystem = filesystem.only_for(self.path)
        state = bytes(_core.piece_serialize(self._handle)), filesystem
        return state if self._residual is None else (*state, self._residual)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        content, self._filesystem, *rest = state
        self._residual = rest[0] if rest else None
        self._handle = _core.piece_deserialize(content, bridge(self._filesystem))

"""Units of parallel work."""

from __future__ import annotations

from typing import Self

from . import _core, _dask
from ._filesystem import bridge
from ._remote import Remote
from ._selection import Columns, selection_of
from ._table import Table


class Piece:
    """A run of a dataset's rows that pickles small, and holds no open file."""

    __slots__ = ("__weakref__", "_filesystem", "_handle")
    _handle: _core.PieceHandle
    _filesystem: object | None

    def __init__(self) -> None:
        raise TypeError("a Piece comes from Dataset.pieces()")

    @classmethod
    def _of(cls, handle: _core.PieceHandle, filesystem: object | None) -> Self:
        piece = object.__new__(cls)
        piece._handle = handle
        piece._filesystem = filesystem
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
        return Table._of(_core.piece_read(self._handle, selection_of(columns)))

    def __repr__(self) -> str:
        return f"<batten.Piece {self.path!r}: rows {self.rows.start}:{self.rows.stop}>"

    def __dask_tokenize__(self) -> str:
        return _dask.token_of(*self.__getstate__())

    def __getstate__(self) -> tuple[bytes, object]:
        filesystem = self._filesystem
        if isinstance(filesystem, Remote):
            filesystem = filesystem.only_for(self.path)
        return bytes(_core.piece_serialize(self._handle)), filesystem

    def __setstate__(self, state: tuple[bytes, object]) -> None:
        content, self._filesystem = state
        self._handle = _core.piece_deserialize(content, bridge(self._filesystem))

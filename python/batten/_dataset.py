"""Opening datasets, and what only a dataset can do."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, Self, SupportsIndex, TypeAlias

from . import _core, _dask
from ._arrow import check_request
from ._column import Column
from ._display import printable
from ._enums import CHECKSUMS, INT96_UNITS, Checksums, TimeUnit, choose, positive
from ._errors import message_of, warn
from ._filesystem import FileObject, bridge
from ._libraries import adapter, optional
from ._piece import Piece
from ._remote import Path, StorageOptions, locate
from ._scan import Scan
from ._selection import EVERYTHING, Columns, Filters, Selection
from ._table import Rows, Table
from ._values import table_values

Source: TypeAlias = Path | Iterable[Path] | bytes | bytearray | memoryview | BinaryIO


class Dataset(Rows):
    """An unchanging snapshot of rows, which `batten.open` makes. Any thread may read it."""

    __slots__ = ("_filesystem", "_handle", "_path")
    _handle: _core.DatasetHandle | None
    _filesystem: object | None
    _path: str

    def __init__(self) -> None:
        raise TypeError("a Dataset comes from batten.open()")

    @staticmethod
    def _of(handle: _core.DatasetHandle, filesystem: object | None) -> Dataset:
        dataset = object.__new__(Dataset)
        dataset._handle = handle
        dataset._filesystem = filesystem
        dataset._path = _core.dataset_path(handle)
        if _core.dataset_is_cut(handle):
            rows = _core.dataset_length(handle)
            warn(f"{printable(dataset._path)}: the stream is cut short after {rows} whole rows")
        for message in _core.dataset_warnings(handle):
            warn(message_of(message))
        return dataset

    @property
    def _dataset(self) -> _core.DatasetHandle:
        handle = self._handle
        if handle is None:
            raise ValueError(f"{printable(self._path)}: the dataset is closed")
        return handle

    def _shared(self) -> Dataset:
        """The same snapshot, which stays open when this one is closed."""
        twin = object.__new__(Dataset)
        twin._handle, twin._filesystem, twin._path = self._dataset, self._filesystem, self._path
        return twin

    def _column_of(self, handle: _core.ColumnHandle) -> Column:
        return Column._of(handle, self._filesystem, self._path)

    @property
    def files(self) -> list[str]:
        """The absolute paths of the files, in row order."""
        return _core.dataset_files(self._dataset)

    @property
    def version(self) -> int | None:
        """The number of the last commit in a snapshot of a folder, and else None."""
        version = _core.dataset_version(self._dataset)
        return None if version < 0 else version

    @property
    def is_live(self) -> bool:
        """Whether a file was not closed: its writer is busy, or died."""
        return _core.dataset_is_live(self._dataset)

    @property
    def is_cut(self) -> bool:
        """Whether a stream ends inside a batch, which is left out."""
        return _core.dataset_is_cut(self._dataset)

    def layout(self, *, pages: bool = False) -> Table:
        """How the rows are stored, from metadata alone: a row for each column of each batch.

        It has the batch's `file`, `batch` and `rows`, and the column's path, sizes, codec and
        `nulls`. Parquet adds `min` and `max` as text, `encodings`, `has_bloom_filter` and `sorted`,
        and with `pages` the header of each page.
        """
        return Table._of(_core.dataset_layout(self._dataset, pages))

    def scan(self, columns: Columns | None = None, filters: Filters | None = None) -> Scan:
        """As `read`, but as an iterator of `Table`s in bounded memory, and an Arrow stream."""
        return self._scan(self._selection(columns, filters))

    def _scan(self, selection: Selection) -> Scan:
        return Scan._of(self._dataset, selection, self._filesystem is not None)

    def pieces(
        self,
        columns: Columns | None = None,
        filters: Filters | None = None,
        *,
        target_bytes: int | None = None,
    ) -> list[Piece]:
        """Cuts a `read` into units of parallel work, in row order, of about `target_bytes` each."""
        selection, size = self._selection(columns, filters), positive("target_bytes", target_bytes)
        pieces = _core.dataset_pieces(self._dataset, selection, size)
        return [Piece._of(piece, self._filesystem, selection.residual) for piece in pieces]

    def to_dask(
        self,
        columns: Columns | None = None,
        filters: Filters | None = None,
        *,
        target_bytes: int | None = None,
    ) -> Any:
        """A lazy Dask DataFrame of the `pieces`, which reads only the columns that get used."""
        return adapter("dask").to_dask(self, columns, filters, target_bytes)

    def to_dask_awkward(
        self,
        columns: Columns | None = None,
        filters: Filters | None = None,
        *,
        target_bytes: int | None = None,
        behavior: dict[Any, Any] | None = None,
    ) -> Any:
        """A lazy dask-awkward array of the `pieces`, which reads only the leaves that get used."""
        module = adapter("dask_awkward")
        return module.to_dask_awkward(self, columns, filters, target_bytes, behavior)

    def to_lazyframe(self) -> Any:
        """This snapshot as a `polars.LazyFrame`, whose queries read only what they need."""
        return adapter("lazyframe").to_lazyframe(self)

    def to_duckdb(self, connection: Any | None = None) -> Any:
        """This snapshot as a DuckDB relation, whose queries read only what they need.

        The relation belongs to `connection`, or else to DuckDB's default one.
        """
        optional("duckdb", "to_duckdb()")  # Its extra has pyarrow too, so it is named first.
        return adapter("duckdb").to_duckdb(self, connection)

    def refresh(self) -> Dataset:
        """A new, later snapshot of the same source. This one stays as it is."""
        return Dataset._of(_core.dataset_refresh(self._dataset), self._filesystem)

    def follow(
        self, start: SupportsIndex = 0, timeout: float | None = None
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yields `(row number, record)` from row `start` on, and waits for new commits.

        It ends once `timeout` seconds pass with no new row. After a `truncate` the numbers step
        back to the first row that changed.
        """
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"timeout must be None or at least 0, not {timeout!r}")
        follower = _core.dataset_follow(self._dataset, start)
        return _followed(follower, -1 if timeout is None or math.isinf(timeout) else timeout)

    def close(self) -> None:
        """Lets go of the files. Arrays, tables, columns and reads under way stay valid."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._handle = None

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        check_request(_core.dataset_schema(self._dataset), requested_schema)
        scanner = _core.dataset_scan(self._dataset, EVERYTHING)
        return _core.scanner_export(scanner, self._filesystem is not None)

    def __repr__(self) -> str:
        return f"<batten.Dataset {self._path!r}: {self._summary() if self._handle else 'closed'}>"

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self._handle else None

    def _most_trend_values(self) -> int:
        """Merely showing a remote dataset must not download much of it."""
        return super()._most_trend_values() if self._filesystem is None else 1 << 18

    def __dask_tokenize__(self) -> str:
        return _dask.token_of(*self.__getstate__())

    def __getstate__(self) -> tuple[bytes, object]:
        return bytes(_core.dataset_serialize(self._dataset)), self._filesystem

    def __setstate__(self, state: tuple[bytes, object]) -> None:
        content, self._filesystem = state
        self._handle = _core.dataset_deserialize(content, bridge(self._filesystem))
        self._path = _core.dataset_path(self._handle)


def _followed(
    follower: _core.FollowerHandle, timeout: float
) -> Iterator[tuple[int, dict[str, Any]]]:
    while True:
        first, rows = _core.follower_next(follower, timeout)
        if rows is None:
            return
        yield from enumerate(table_values(_core.table_of_array(rows), True), first)


def open(
    source: Source,
    *,
    checksums: Checksums = "auto",
    threads: int | None = None,
    storage_options: StorageOptions | None = None,
    int96_unit: TimeUnit = "ns",
    max_footer_bytes: int | None = None,
    max_decoded_bytes: int | None = None,
    mmap: bool = True,
    version: int | None = None,
    source_column: str | None = None,
) -> Dataset:
    """Opens a file, a folder, a glob, a URL, a list of those, bytes, or a binary file object.

    Only metadata is read, and content decides the format. `checksums="auto"` checks everything but
    views of large arrays. `threads` defaults to every core that the process may use.
    `storage_options` go to fsspec, for URLs. With `mmap=False` no result is a view of a file.
    `version` opens a folder as it was after that commit, if it still has those rows.
    `source_column` names a column to add, which holds the path of each row's file.
    """
    options: _core.Options = {
        "checksums": choose("checksums", checksums, CHECKSUMS),
        "threads": positive("threads", threads),
        "int96_unit": choose("int96_unit", int96_unit, INT96_UNITS),
        "max_footer_bytes": positive("max_footer_bytes", max_footer_bytes),
        "max_decoded_bytes": positive("max_decoded_bytes", max_decoded_bytes),
        "no_mmap": not mmap,
        "source_column": source_column,
    }
    if version is not None:
        if not isinstance(source, str | os.PathLike):
            raise TypeError("a version is that of one folder, so the source must be its path")
        (path,), remote = locate([source], storage_options)
        options["filesystem"] = bridge(remote)
        return Dataset._of(_core.dataset_open_version(path, version, options), remote)
    if isinstance(source, str | os.PathLike):
        (path,), remote = locate([source], storage_options)
        return Dataset._of(
            _core.dataset_open(path, {**options, "filesystem": bridge(remote)}), remote
        )
    if (content := _content_of(source)) is not None:
        return Dataset._of(_core.dataset_open_bytes(content, options), None)
    if hasattr(source, "read"):
        files = FileObject(source)  # type: ignore[arg-type]
        handle = _core.dataset_open(
            os.fsencode(files.path), {**options, "filesystem": bridge(files)}
        )
        return Dataset._of(handle, files)
    if not isinstance(source, Iterable):
        kind = type(source).__qualname__
        raise TypeError(f"a source is a path, a list of paths, bytes or a binary file, not {kind}")
    paths, remote = locate(source, storage_options)  # type: ignore[arg-type]
    return Dataset._of(
        _core.dataset_open_paths(paths, {**options, "filesystem": bridge(remote)}), remote
    )


def _content_of(source: Any) -> memoryview | bytes | None:
    """The bytes of `source`, copied if they could change; None if it has no buffer of bytes."""
    try:
        view = memoryview(source)
    except (TypeError, ValueError):
        return None
    if view.itemsize != 1:
        return None
    with memoryview(view.obj) as whole:
        return view if whole.readonly and view.c_contiguous else view.tobytes()

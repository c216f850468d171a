"""Appending to a file or a folder, and writing whole files."""

from __future__ import annotations

import contextlib
import functools
import importlib
import itertools
import operator
import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, Self, SupportsIndex, TypeVar

import numpy as np

from . import _core, _dataset, _display
from ._arrow import arrow_source, consume_stream, copy_of, import_array, import_table
from ._builder import Builder, is_structured
from ._display import printable
from ._encoding import Access, Compressions, Levels, encoding_options
from ._enums import (
    ENCODINGS,
    FORMATS,
    MERGING,
    Encoding,
    Format,
    choose,
    positive,
)
from ._errors import LockedError, SchemaError, Unstorable, message_of, warn
from ._filesystem import bridge
from ._inputs import batches_of, by_position, is_one_row, items_by_position, may_share_buffers
from ._libraries import adapter, library_of
from ._remote import Path, StorageOptions, locate
from ._schema import Schema, SchemaLike, handle_of
from ._selection import Filters, selection_of

T = TypeVar("T")
R = TypeVar("R")
Metadata = Mapping[str, str] | Mapping[bytes, bytes] | Mapping[str | bytes, str | bytes]

# How much of an iterable of records is gathered before it goes to the library.
_GATHERED_BYTES = 32 << 20


@functools.cache
def _flushed_early() -> weakref.WeakSet[Writer]:
    """Writers that are flushed at exit before Python shuts its thread pools down, which it does
    before any `atexit` handler. A store's client needs a pool to look a host's name up."""
    writers: weakref.WeakSet[Writer] = weakref.WeakSet()

    def flush_all() -> None:
        for writer in list(writers):
            with contextlib.suppress(Exception):  # Stopping its thread reports a failure.
                writer.flush()

    # No public hook runs so early. These run last to first, so the pools must register theirs now.
    with contextlib.suppress(RuntimeError):  # The exit has begun already.
        importlib.import_module("concurrent.futures.thread")
        threading._register_atexit(flush_all)  # type: ignore[attr-defined]
    return writers


class Writer:
    """Appends rows in atomic commits; `batten.writer` makes one. Threads may share it."""

    __slots__ = (
        "__weakref__",
        "_builders",
        "_handle",
        "_is_busy",
        "_is_declared",
        "_path",
        "_process",
        "_warnings",
    )
    _builders: list[Builder] | None  # Under `flush_every`: those that no thread is using.
    _handle: _core.WriterHandle | None
    _is_busy: bool
    _is_declared: bool
    _path: str
    _process: int
    _warnings: list[bytes]

    def __init__(self) -> None:
        raise TypeError("a Writer comes from batten.writer()")

    @classmethod
    def _open(cls, path: Path, options: _core.Options, is_whole: bool) -> Self:
        self = object.__new__(cls)
        self._path = printable(os.fsdecode(path))
        self._is_declared = options["schema"] is not None
        self._is_busy = False
        self._builders = [] if options.get("flush_every") else None
        self._process = os.getpid()
        self._warnings = []
        self._handle = _core.writer_open(os.fsencode(path), options, is_whole, self._warnings)
        if self._builders is not None:
            self._flush_at_exit(self._handle)
            if options.get("filesystem") is not None:
                _flushed_early().add(self)
        self._pass_warnings_on()
        return self

    def append(self, record: Mapping[str, Any], *, key: str | None = None) -> bool | None:
        """Commits one dict as one row. It is durable on return, or else within `flush_every`.

        In a folder, a commit whose `key` it has seen adds nothing, so a retry is safe. With a key,
        this returns whether it added the row.
        """
        if key is not None:
            return self._commit_once(key, self._append, record)
        builders, handle = self._builders, self._handle
        if builders is None or handle is None or type(record) is not dict:
            self._change(self._append, record)
            return None
        # A logger's every step comes here, so this is written out.
        try:
            builder = builders.pop()
        except IndexError:
            builder = Builder(self._is_declared)
        try:
            builder.value(record)
        except Unstorable as error:
            raise error.as_error(self._path) from error.__cause__
        if not _core.writer_try_append(handle, builder):
            self._change(_core.writer_append, builder)
        builders.append(builder)
        return None

    def extend(self, data: Any, *, key: str | None = None) -> bool | None:
        """Commits many rows at once: all of them, or none.

        `data` is a dict of columns, a table, or an iterable of dicts (a row each) and tables. A
        table is a data frame, a structured or Awkward array, or anything with `__arrow_c_stream__`
        or `__arrow_c_array__`. It streams in bounded memory. `key` is as for `append`.
        """
        if key is not None:
            return self._commit_once(key, functools.partial(self._extend, has_begun=True), data)
        self._change(self._extend, data)
        return None

    def truncate(self, keep: SupportsIndex) -> None:
        """Atomically keeps the first `keep` rows. More than there are is a `ValueError`."""
        try:
            self._change(_core.writer_truncate, operator.index(keep))
        except IndexError as error:
            raise ValueError(str(error)) from None

    def add_columns(self, data: Any, *, if_version: int | None = None) -> None:
        """Adds columns to the stored rows, in one commit, without rewriting the others.

        `data` is anything that `extend` takes, with one row for each stored row. A name that
        exists, or another length, is a `SchemaError`.
        """
        self._change(self._add_new_columns, (if_version, data))

    def drop_columns(self, names: str | Iterable[str], *, if_version: int | None = None) -> None:
        """Removes columns, in one commit."""
        columns = (names,) if isinstance(names, str) else tuple(names)
        self._edit(_core.writer_drop_columns, if_version, columns)

    def delete(self, filters: Filters, *, if_version: int | None = None) -> int:
        """Removes the rows that pass, in one commit, and returns how many there were."""
        schema = self.schema
        selection = selection_of(None, filters, schema._handle if schema else None)
        return self._edit(
            _core.writer_delete, if_version, selection.without_residual("delete").filter
        )

    def keep_last(self, count: SupportsIndex, *, if_version: int | None = None) -> None:
        """Removes all but the last `count` rows, in one commit. They are then numbered from 0."""
        self._edit(_core.writer_keep_last, if_version, min(operator.index(count), sys.maxsize))

    def update_metadata(self, pairs: Mapping[Any, str | bytes | None]) -> None:
        """Sets these keys of the metadata, in one commit. A value of None removes its key."""
        changes = tuple(
            (_bytes_of(key), None if value is None else _bytes_of(value))
            for key, value in pairs.items()
        )
        self._change(_core.writer_update_metadata, changes)

    def flush(self) -> None:
        """Waits until all accepted rows are durable."""
        _core.writer_flush(self._open_handle())
        self._pass_warnings_on()

    @property
    def durable_rows(self) -> int:
        """How many rows would survive a crash. Without `flush_every`, all would."""
        return _core.writer_durable_rows(self._open_handle())

    def last(self) -> dict[str, Any] | None:
        """The last record, durable or not, or None. In a folder it may be another writer's."""
        return self._change(lambda handle, _: _core.writer_last(handle), None)

    def __len__(self) -> int:
        """The accepted rows: those that are committed, and those that wait under `flush_every`."""
        return _core.writer_length(self._open_handle())

    def __bool__(self) -> bool:
        return True

    @property
    def schema(self) -> Schema | None:
        """None until a schema is declared, resumed or inferred."""
        handle = self._locked(lambda: _core.writer_schema(self._open_handle()))
        return None if handle is None else Schema._of(handle)

    def close(self) -> None:
        """Flushes, leaves an ordinary file, and lets another writer in. No commit is lost."""
        handle = self._handle
        if handle is not None and os.getpid() == self._process:
            _core.writer_locked(handle, self._close_unless_closed, ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        if getattr(self, "_handle", None) is not None and getpid() == self._process:
            self.close()
            warn(f"{self._path}: the writer was not closed", ResourceWarning)

    def __repr__(self) -> str:
        try:
            state = _display.count(len(self), "row")
        except (ValueError, LockedError):
            state = "closed"
        return f"<batten.Writer '{self._path}': {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Writer cannot be pickled; let each process open its own on one folder")

    def _locked(self, call: Callable[..., R], *arguments: object) -> R:
        return _core.writer_locked(self._open_handle(), call, arguments)

    def _change(self, call: Callable[[_core.WriterHandle, T], R], argument: T) -> R:
        result: R = self._locked(self._change_locked, call, argument)
        return result

    def _change_locked(self, call: Callable[[_core.WriterHandle, T], R], argument: T) -> R:
        handle = self._open_handle()
        if self._is_busy:  # Only this thread can be: in a generator, or a signal handler.
            raise RuntimeError(f"{self._path}: the writer is in the middle of another commit")
        try:
            self._is_busy = True
            result = call(handle, argument)
        except Unstorable as error:
            raise error.as_error(self._path) from error.__cause__
        finally:
            self._is_busy = False
        if self._warnings:
            self._pass_warnings_on()
        return result

    def _edit(
        self,
        call: Callable[[_core.WriterHandle, int | None, T], R],
        if_version: int | None,
        argument: T,
    ) -> R:
        return self._change(lambda handle, given: call(handle, if_version, given), argument)

    def _commit_once(
        self, key: str, add: Callable[[_core.WriterHandle, Any], None], data: Any
    ) -> bool:
        if not isinstance(key, str):
            raise TypeError(f"{self._path}: a key is a str, not {type(key).__qualname__}")

        def commit(handle: _core.WriterHandle, data: Any) -> bool:
            try:
                _core.writer_begin_with_key(handle, key)
                add(handle, data)
                _core.writer_commit(handle)
            except BaseException:
                _core.writer_rollback(handle)
                raise
            return _core.writer_key_was_new(handle)

        return self._change(commit, data)

    def _open_handle(self) -> _core.WriterHandle:
        if os.getpid() != self._process:
            raise LockedError(
                f"{self._path}: the writer belongs to the process that forked this one"
            )
        if self._handle is None:
            raise ValueError(f"{self._path}: the writer is closed")
        return self._handle

    def _pass_warnings_on(self) -> None:
        with contextlib.suppress(IndexError):  # Another thread may take the last one.
            while self._warnings:
                warn(message_of(self._warnings.pop(0)))

    def _flush_at_exit(self, handle: _core.WriterHandle) -> None:
        """The writer stays open for later exit handlers, but without its thread, which could no
        longer call a filesystem written in Python once the interpreter is being torn down."""
        weakref.finalize(self, _core.writer_stop_thread, handle)
        # A process that multiprocessing has forked runs only that package's exit handlers.
        if util := sys.modules.get("multiprocessing.util"):
            util.Finalize(self, _core.writer_stop_thread, (handle,), exitpriority=0)

    def _close_unless_closed(self) -> None:
        if self._handle is not None:
            self._change_locked(self._close, None)

    def _close(self, handle: _core.WriterHandle, _: None) -> None:
        try:
            _core.writer_close(handle)
        finally:
            self._handle = None

    def _abandon(self) -> None:
        handle, self._handle = self._handle, None
        if handle is not None:
            _core.writer_abandon(handle)

    def _append(self, handle: _core.WriterHandle, record: Any) -> None:
        builder = Builder(self._is_declared)
        builder.value(record if type(record) is dict else self._as_record(record))
        _core.writer_append(handle, builder)

    def _as_record(self, record: Any) -> Any:
        if not isinstance(record, Mapping):
            raise TypeError(f"{self._path}: a record is a dict, not {type(record).__qualname__}")
        return record

    def _extend(self, handle: _core.WriterHandle, data: Any, has_begun: bool = False) -> None:
        if isinstance(data, Mapping) or is_structured(data):
            self._add_columns(handle, data)
        elif (batches := batches_of(data, _GATHERED_BYTES)) is not None:
            self._extend_with_items(handle, batches, True, has_begun)
        elif (source := self._arrow_rows(data)) is not None:
            _add_arrow(handle, source)
        else:
            self._extend_with_items(handle, data, type(data) in (list, tuple), has_begun)

    def _add_columns(self, handle: _core.WriterHandle, columns: Any) -> None:
        builder = Builder(self._is_declared)
        builder.columns(columns)
        _core.writer_append(handle, builder)

    def _add_new_columns(self, handle: _core.WriterHandle, given: tuple[int | None, Any]) -> None:
        if_version, data = given
        add = functools.partial(_core.writer_add_columns, handle, if_version)
        data = by_position(data, self._adapted)
        batches = batches_of(data, _GATHERED_BYTES)
        if isinstance(data, Mapping) or is_structured(data):
            builder = Builder()
            builder.columns(data)
            add(_core.table_export(_core.table_of_array(builder.finish(None))))
        elif batches is None and (source := arrow_source(data, are_rows=True)) is not None:
            if hasattr(source, "__arrow_c_stream__"):
                consume_stream(source, add)
            else:
                add(_core.table_export(import_table(source)))
        else:
            self._check_iterable(batches or data)
            items = items_by_position(batches or data, self._adapted)
            # The types of records are known only after the last of them, so they wait in a file.
            with tempfile.TemporaryDirectory() as folder:
                path = os.path.join(folder, "columns.arrows")
                try:
                    write(path, items, sync=False)
                except (SchemaError, TypeError) as error:
                    if path in str(error):
                        error.args = (str(error).replace(path, self._path),)
                    raise
                with _dataset.open(path) as columns:
                    add(columns.__arrow_c_stream__())

    def _arrow_rows(self, data: Any) -> Any | None:
        if library_of(data) == "pandas":
            data = self._adapted(adapter("pandas").with_index_as_in, data)
        elif library_of(data) == "awkward":
            data = self._adapted(adapter("awkward").with_columns_as_in, data)
        return arrow_source(data, are_rows=True)

    def _adapted(self, adapt: Callable[[list[str], Any], Any], data: Any) -> Any:
        """Lets an adapter fit its library's table to the stored columns, if there are any yet."""
        try:
            return data if (schema := self.schema) is None else adapt(schema.names, data)
        except SchemaError as error:
            raise SchemaError(f"{self._path}: {error}") from None

    def _extend_with_items(
        self, handle: _core.WriterHandle, data: Any, is_stable: bool, has_begun: bool
    ) -> None:
        """Commits records and tables, which may reuse a buffer unless `is_stable`."""
        self._check_iterable(data)
        # An array so large that it is handed over before the next record need not be copied.
        builder = Builder(self._is_declared, 0 if is_stable else _GATHERED_BYTES)
        try:
            if not has_begun:
                _core.writer_begin(handle)
            items = itertools.chain(data)  # It stays exhausted, whatever `data` does.
            while True:
                count, tables = builder.records(items, _GATHERED_BYTES)
                if count:
                    _core.writer_append(handle, builder)
                elif not tables:
                    break
                for table in tables:
                    self._add_table(handle, table, is_stable)
            if not has_begun:
                _core.writer_commit(handle)
        except BaseException:
            _core.writer_rollback(handle)
            raise

    def _check_iterable(self, data: Any) -> None:
        is_iterable = isinstance(data, Iterable) or hasattr(data, "__getitem__")
        if not is_iterable or isinstance(data, str | bytes):
            raise TypeError(f"{self._path}: {type(data).__qualname__} holds no rows")
        dtype = getattr(data, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            raise TypeError(f'{self._path}: an array needs a column name, as in {{"x": array}}')

    def _add_table(self, handle: _core.WriterHandle, table: Any, is_stable: bool) -> None:
        if is_structured(table):
            self._add_columns(handle, table)
        elif (batches := batches_of(table, _GATHERED_BYTES)) is not None:
            for batch in batches:
                self._add_table(handle, batch, is_stable=True)
        elif is_one_row(table) or (source := self._arrow_rows(table)) is None:
            raise TypeError(
                f"{self._path}: an item is a dict for one record, or a table or data frame for "
                f"many, not {type(table).__qualname__}"
            )
        elif is_stable or not may_share_buffers(table):
            _add_arrow(handle, source)
        else:
            _core.writer_extend(handle, _core.table_export(copy_of(import_table(source))))


def _add_arrow(handle: _core.WriterHandle, source: Any) -> None:
    if hasattr(source, "__arrow_c_stream__"):
        consume_stream(source, functools.partial(_core.writer_extend, handle))
    else:
        _core.writer_append_array(handle, import_array(source))


def _bytes_of(text: object) -> bytes:
    if not isinstance(text, str | bytes):
        raise TypeError(f"metadata holds str or bytes, not {type(text).__qualname__}")
    return text.encode() if isinstance(text, str) else text


def _options_of(
    schema: SchemaLike | None,
    metadata: Metadata | None,
    format: Format | None,
    compression: Compressions,
    batch_rows: int | None,
    sync: bool,
    encodings: Iterable[Encoding],
    threads: int | None,
    filesystem: object | None = None,
    partition_by: str | Iterable[str] | None = None,
    compression_level: Levels = None,
    bloom_filters: str | Iterable[str] = (),
    optimize_for: Access = "scan",
    **members: object,
) -> _core.Options:
    """A batten_writer_options. `members` need no checking, and go to it as they are."""
    names = [encodings] if isinstance(encodings, str) else encodings
    pairs = (metadata or {}).items()
    keys = [partition_by] if isinstance(partition_by, str) else partition_by or ()
    return {
        "schema": None if schema is None else handle_of(schema),
        "metadata": tuple((_bytes_of(key), _bytes_of(value)) for key, value in pairs),
        "format": choose("format", format, FORMATS),
        "encodings": sum({choose("an encoding", name, ENCODINGS) for name in names}),
        "threads": positive("threads", threads),
        "batch_rows": positive("batch_rows", batch_rows),
        "no_sync": not sync,
        "filesystem": bridge(filesystem),
        "partition_by": tuple(keys),
        **encoding_options(compression, compression_level, bloom_filters, optimize_for),
        **members,
    }


def writer(
    path: Path,
    *,
    schema: SchemaLike | None = None,
    metadata: Metadata | None = None,
    format: Format | None = None,
    compression: Compressions = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    encodings: Iterable[Encoding] = (),
    threads: int | None = None,
    storage_options: StorageOptions | None = None,
    merge: bool | None = None,
    flush_every: float | None = None,
    partition_by: str | Iterable[str] | None = None,
    compression_level: Levels = None,
    bloom_filters: str | Iterable[str] = (),
    optimize_for: Access = "scan",
) -> Writer:
    """Creates or resumes a file or a folder for appending.

    The path decides the layout: `.parquet` or `.pq`, `.arrow` or `.feather`, `.arrows`, or a folder
    (it exists, or the path ends in `/`). With no `schema`, types are inferred and widen without
    loss, and a new file appears at the first commit. `sync=False` survives a killed process, but a
    power cut may then lose the whole file. A folder may be a URL on S3, GCS or Azure.

    With `merge=True`, small commits are merged into large batches as the log grows, and at close.

    With `flush_every`, in seconds, `append` and `extend` check and copy their rows and return, and
    a thread commits what has gathered within that time. A crash leaves a prefix of the calls. This
    turns `merge` on, unless that is False.
    With `partition_by` it is a folder, with a level of `name=value` folders for each such column.
    `compression`, `compression_level`, `bloom_filters` and `optimize_for` are as for `write`.
    """
    if merge is None and flush_every is not None:
        merge = True
    (place,), remote = locate([path], storage_options)
    options = _options_of(
        flush_every=flush_every,
        merge=None if merge is None else MERGING["always" if merge else "never"],
        schema=schema,
        metadata=metadata,
        format=format,
        batch_rows=batch_rows,
        sync=sync,
        encodings=encodings,
        threads=threads,
        filesystem=remote,
        partition_by=partition_by,
        compression=compression,
        compression_level=compression_level,
        bloom_filters=bloom_filters,
        optimize_for=optimize_for,
    )
    return Writer._open(os.fsdecode(place), options, is_whole=False)


def write(
    path: Path,
    data: Any,
    *,
    schema: SchemaLike | None = None,
    metadata: Metadata | None = None,
    format: Format | None = None,
    compression: Compressions = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    encodings: Iterable[Encoding] = (),
    threads: int | None = None,
    partition_by: str | Iterable[str] | None = None,
    storage_options: StorageOptions | None = None,
    if_version: int | None = None,
    compression_level: Levels = None,
    bloom_filters: str | Iterable[str] = (),
    optimize_for: Access = "scan",
) -> None:
    """Writes `data`, which is anything that `Writer.extend` takes, as a whole file.

    The file is put in place by an atomic rename, so a failure leaves what was there before.
    `path` may be a URL, for which `storage_options` go to fsspec. With `partition_by` it is a new
    or empty folder, which gets a level of `name=value` folders for each of those columns.
    `if_version` raises `StaleError` if a folder has changed since that version.

    `compression` and `compression_level` may be dicts by column. `bloom_filters` names the columns
    that get one. `optimize_for="take"` lays the file out for reading scattered rows.
    """
    (place,), remote = locate([path], storage_options)
    options = _options_of(
        schema=schema,
        metadata=metadata,
        format=format,
        batch_rows=batch_rows,
        sync=sync,
        encodings=encodings,
        threads=threads,
        filesystem=remote,
        partition_by=partition_by,
        has_if_version=if_version is not None,
        if_version=if_version,
        compression=compression,
        compression_level=compression_level,
        bloom_filters=bloom_filters,
        optimize_for=optimize_for,
    )
    write_whole(os.fsdecode(place), data, options)


def write_whole(path: Path, data: Any, options: _core.Options) -> None:
    if library_of(data) == "awkward":
        data = adapter("awkward").as_whole_table(data)
    whole = Writer._open(path, options, is_whole=True)
    try:
        whole.extend(data)
        whole.close()
    finally:
        whole._abandon()

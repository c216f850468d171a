"""A stand-in for pyarrow's ParquetWriter, whose every write is a durable commit."""

from __future__ import annotations

import contextlib
import errno
import operator
import os
from collections.abc import Mapping
from typing import Any, Self

from . import _core, _urls
from ._display import printable
from ._errors import UnsupportedError
from ._libraries import adapter, optional
from ._writer import Writer, write_whole

# pyarrow's default and largest numbers of rows in a row group.
_DEFAULT_ROWS, _MOST_ROWS = 1 << 20, 64 << 20


class ParquetWriter:
    """Takes the place of `pyarrow.parquet.ParquetWriter`, and replaces any file at `where`.

    Each write is atomic, and durable when it returns, so the file opens after a crash with every
    finished write. An option of pyarrow's is honoured, or is an `UnsupportedError` that names it.
    """

    def __init__(
        self,
        where: str | os.PathLike[str],
        schema: Any,
        filesystem: Any = None,
        flavor: str | None = None,
        version: str = "2.6",
        use_dictionary: Any = True,
        compression: Any = "snappy",
        write_statistics: Any = True,
        use_deprecated_int96_timestamps: bool | None = None,
        compression_level: Any = None,
        use_byte_stream_split: Any = False,
        column_encoding: Any = None,
        writer_engine_version: Any = None,
        data_page_version: str = "1.0",
        use_compliant_nested_type: bool = True,
        encryption_properties: Any = None,
        write_batch_size: int | None = None,
        dictionary_pagesize_limit: int | None = None,
        store_schema: bool = True,
        write_page_index: bool = False,
        write_page_checksum: bool = False,
        sorting_columns: Any = None,
        store_decimal_as_integer: bool = False,
        write_time_adjusted_to_utc: bool = False,
        max_rows_per_page: int | None = None,
        bloom_filter_options: Mapping[str, Any] | None = None,
        use_content_defined_chunking: Any = False,
        min_compression_savings: float = 0.01,
        *,
        coerce_timestamps: str | None = None,
        allow_truncated_timestamps: bool = False,
        data_page_size: int | None = None,
        metadata_collector: Any = None,
    ) -> None:
        given = dict(locals())
        self.is_open = False
        self._pyarrow = optional("pyarrow", "ParquetWriter")
        if not isinstance(schema, self._pyarrow.Schema):
            raise TypeError(f"schema is a pyarrow.Schema, not {type(schema).__qualname__}")
        self._path = _local_file(where, filesystem)
        self._plan = adapter("pyarrow_writer").Plan(printable(self._path), given)
        self._collector = metadata_collector
        self.where, self.flavor, self.schema = where, flavor, self._plan.schema
        self.schema_changed = self.schema.names != schema.names
        # An empty file takes the old one's place atomically, and only if the options are sound.
        options = self._plan.writer_options()
        write_whole(self._path, (), options)
        self._writer = Writer._open(self._path, options, is_whole=False)
        self.is_open = True

    def write_table(self, table: Any, row_group_size: int | None = None) -> None:
        """Commits a table, in row groups of at most `row_group_size` rows, by default 1,048,576."""
        rows = _DEFAULT_ROWS if row_group_size in (None, -1) else operator.index(row_group_size)
        if rows < 1 and len(table) > 0:
            raise ValueError(f"row_group_size must be at least 1, not {row_group_size}")
        self._writer._locked(self._commit, self._plan.stored_form(table), min(rows, _MOST_ROWS))

    def write_batch(self, batch: Any, row_group_size: int | None = None) -> None:
        """As `write_table`, for a record batch."""
        self.write_table(self._pyarrow.Table.from_batches([batch]), row_group_size)

    def write(self, table_or_batch: Any, row_group_size: int | None = None) -> None:
        """As `write_table`, for a table or a record batch."""
        if isinstance(table_or_batch, self._pyarrow.RecordBatch):
            self.write_batch(table_or_batch, row_group_size)
        elif isinstance(table_or_batch, self._pyarrow.Table):
            self.write_table(table_or_batch, row_group_size)
        else:
            raise TypeError(type(table_or_batch))

    def add_key_value_metadata(self, key_value_metadata: Mapping[Any, str | bytes]) -> None:
        """Commits these keys of the file's metadata, in place of any that it has by those names."""
        self._writer.update_metadata(key_value_metadata)

    def close(self) -> None:
        """Leaves an ordinary file, and gives its footer to the `metadata_collector`."""
        if not self.is_open:
            return
        self.is_open = False
        self._writer.close()
        if self._collector is not None:
            self._collector.append(adapter("pyarrow_writer").read_footer(self._path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):  # Its arguments were wrong.
            self.close()

    def _commit(self, table: Any, batch_rows: int) -> None:
        self._writer._change(_core.writer_set_batch_rows, max(batch_rows, 0))
        self._writer.extend(table)


def _local_file(where: Any, filesystem: Any) -> str:
    """Only a file on a disk can be synced and changed in place, which a commit needs."""
    if not isinstance(where, str | os.PathLike):
        raise UnsupportedError(
            f"`where` must be a path, since a write to a {type(where).__qualname__} cannot be made "
            "durable"
        )
    shown = printable(os.fsdecode(where))
    if filesystem is not None and type(filesystem).__name__ != "LocalFileSystem":
        raise UnsupportedError(f"{shown}: `filesystem` must be local, for writes to be durable")
    if (found := _urls.local_path(where)) is None:
        raise UnsupportedError(
            f"{shown}: `where` must be local, since an object cannot be appended to; "
            "batten.writer() appends to a folder on an object store"
        )
    path = os.path.join(os.getcwd(), os.fsdecode(found))
    if path.endswith("/") or os.path.isdir(path):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    return path

"""What a writer must know of other libraries' tables, beyond Arrow's protocols."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ._libraries import adapter, library_of


def batches_of(data: Any, batch_bytes: int) -> Iterator[Any] | None:
    """The rows of a table that is not in memory, a batch at a time; None for anything else.

    There is always a first batch, so that a table of no rows still gives its columns.
    """
    if _is_a(data, "polars", "LazyFrame"):
        return _polars_batches(data)
    if _is_a(data, "dask.dataframe", "DataFrame"):
        return (partition.compute() for partition in data.partitions)
    if _is_a(data, "pyarrow.dataset", "Dataset"):
        return iter([data.scanner().to_reader()])
    dtype = getattr(data, "dtype", None)
    is_compound = isinstance(dtype, np.dtype) and dtype.names is not None
    if is_compound and not isinstance(data, np.ndarray) and getattr(data, "ndim", None) == 1:
        step = max(batch_bytes // max(data.dtype.itemsize, 1), 1)
        return (data[start : start + step] for start in range(0, data.shape[0] or 1, step))
    return None


def _polars_batches(frame: Any) -> Iterator[Any]:
    is_empty = True
    for batch in frame.collect_batches() if hasattr(frame, "collect_batches") else ():
        is_empty = False
        yield batch
    if is_empty:
        yield frame.collect()


def is_one_row(item: Any) -> bool:
    """Whether it is what iterating over a library's table gives, though it may speak Arrow."""
    return _is_a(item, "pandas", "Series") or _is_a(item, "awkward", "Record")


def may_share_buffers(table: Any) -> bool:
    """Whether it is in memory, and perhaps a view of arrays that its maker will fill again."""
    is_in_memory = library_of(table) not in ("", "datasets")
    return is_in_memory and not _is_a(table, "pyarrow", "RecordBatchReader")


def by_position(data: Any, adapted: Callable[..., Any]) -> Any:
    """A table or a mapping of new columns, with its pandas frames and series checked for order.

    `adapted(check, frame)` runs a check against the stored columns.
    """
    if isinstance(data, Mapping):
        return {name: by_position(column, adapted) for name, column in data.items()}
    return next(items_by_position([data], adapted))


def items_by_position(items: Iterable[Any], adapted: Callable[..., Any]) -> Iterator[Any]:
    """The same for records and tables that follow one another."""
    frames = None
    for item in items:
        if library_of(item) == "pandas":
            frames = frames or adapter("pandas").NewColumns()
            yield adapted(frames.checked, item)
        else:
            yield item


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))

"""From Hugging Face's datasets, whose rows come as Python objects that have lost their types."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

_BATCH_BYTES = 32 << 20
_ROWS_IF_SIZE_IS_UNKNOWN = 1000


def arrow_source(value: Any, are_rows: bool) -> Any | None:
    """None for a dataset that has a format or a transform: its rows are then what was asked for."""
    datasets, pyarrow = sys.modules["datasets"], sys.modules["pyarrow"]
    if isinstance(value, datasets.Dataset):
        batches = _stored_batches(value)
    elif isinstance(value, datasets.IterableDataset):
        batches = _streamed_batches(value)
    elif hasattr(value, "column_name") and _is_plain(getattr(value, "source", None)):
        return value.source.select_columns(value.column_name).with_format("arrow")[:].column(0)
    else:
        return None
    if batches is None or (first := next(batches, None)) is None:
        return None
    rows = chain.from_iterable(table.to_batches() for table in chain([first], batches))
    return pyarrow.RecordBatchReader.from_batches(first.schema, rows)


def _is_plain(dataset: Any) -> bool:
    is_stored = isinstance(dataset, sys.modules["datasets"].Dataset)
    return is_stored and dataset.format["type"] in (None, "arrow")


def _stored_batches(dataset: Any) -> Iterator[Any] | None:
    """The rows in their present order, after any shuffle or filter."""
    if not _is_plain(dataset):
        return None
    columns = None if dataset.format["output_all_columns"] else dataset.format["columns"]
    tables = dataset.with_format("arrow", columns=columns)
    step = max(_BATCH_BYTES * dataset.data.num_rows // max(dataset.data.nbytes, 1), 1)
    return (tables[start : start + step] for start in range(0, len(dataset) or 1, step))


def _streamed_batches(dataset: Any) -> Iterator[Any] | None:
    """Without features, each batch would have types of its own."""
    if dataset.features is None or getattr(dataset, "_formatting", None) is not None:
        return None
    batches: Iterator[Any] = dataset.with_format("arrow").iter(_ROWS_IF_SIZE_IS_UNKNOWN)
    return batches

"""To and from Hugging Face's datasets, as Arrow, since their rows as objects have lost types."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from .. import _core
from .._enums import Kind
from .._libraries import optional
from .._table import Table
from .levels import Exported, children_of, combined, is_bool8
from .plain import Simplifier

_BATCH_BYTES = 32 << 20
_ROWS_IF_SIZE_IS_UNKNOWN = 1000
_LARGEST_CHUNK = 1 << 27  # In bytes. Even of bools, that is fewer than 2**31 elements.


def to_hugging_face(table: Table) -> Any:
    """Tensors become an ArrayND where one can hold them, and otherwise nested lists."""
    datasets = optional("datasets", "to_hugging_face()")
    pa = optional("pyarrow", "to_hugging_face()")
    arrow = table.to_arrow(copy=False)
    for at, schema in enumerate(children_of(table.schema._handle)):
        if not _needs_converting(schema):
            continue
        name = arrow.column_names[at]
        column = pa.array(Exported(Simplifier(_needs_converting)(combined(table[name]), (name,))))
        if _core.schema_kind(schema) == Kind.TENSOR:
            column = _as_array_nd(column)
        arrow = arrow.set_column(at, name, column)
    return datasets.Dataset(arrow)


def _needs_converting(schema: _core.SchemaHandle) -> bool:
    kind = _core.schema_kind(schema)
    if kind == Kind.TENSOR:
        extension = dict(_core.schema_metadata(schema)).get(b"ARROW:extension:name", b"")
        return not extension.startswith(b"datasets.")  # An ArrayND stays as it is.
    is_unknown_there = kind in (Kind.BFLOAT16, Kind.FLOAT8) or is_bool8(schema)
    return is_unknown_there or any(map(_needs_converting, children_of(schema)))


def _as_array_nd(lists: Any) -> Any:
    """An ArrayND has two to five axes, of which only the first may vary. Other lists stay."""
    datasets, pa = sys.modules["datasets"], sys.modules["pyarrow"]
    shape: list[int | None] = []
    elements = lists
    while pa.types.is_large_list(elements.type):
        lengths = elements.value_lengths().drop_null().unique().to_pylist()
        shape.append(lengths[0] if len(lengths) == 1 else None)
        elements = elements.flatten()
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    is_numeric = any(is_kind(elements.type) for is_kind in kinds)
    if not 2 <= len(shape) <= 5 or not all(shape[1:]) or not is_numeric or elements.null_count:
        return lists
    dtype = np.dtype(elements.type.to_pandas_dtype()).name
    kind = getattr(datasets, f"Array{len(shape)}D")(tuple(shape), dtype)()
    return pa.chunked_array(_with_short_offsets(lists, kind), kind)


def _with_short_offsets(lists: Any, kind: Any) -> Iterator[Any]:
    """The lists as arrays of the type `kind`, whose offsets have only 32 bits."""
    if lists.nbytes > _LARGEST_CHUNK and len(lists) > 1:
        half = len(lists) // 2
        yield from _with_short_offsets(lists[:half], kind)
        yield from _with_short_offsets(lists[half:], kind)
    else:
        # Batten's cast starts the offsets of every level at 0, which pyarrow's does not.
        storage = _core.schema_import(kind.storage_type.__arrow_c_schema__())
        converted = _core.array_convert(combined(lists), storage)
        yield kind.wrap_array(sys.modules["pyarrow"].array(Exported(converted)))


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

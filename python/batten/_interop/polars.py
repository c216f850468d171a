"""To and from polars, which has no tensors and no bfloat16."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._arrow import arrow_source as arrow_source_of
from .._arrow import speaks_arrow
from .._builder import array_of
from .._display import printable
from .._enums import Kind, Type
from .._errors import SchemaError, UnsupportedError
from .._libraries import optional
from .._table import Table
from .levels import (
    Exported,
    Level,
    children_of,
    combined,
    fields_in,
    holds,
    holds_bool8,
    is_bool8,
    lists_of,
    records_of,
)

_NOT_IN_POLARS = frozenset(
    {Type.DECIMAL256, Type.INTERVAL_MONTHS, Type.INTERVAL_DAY_TIME, Type.INTERVAL_MONTH_DAY_NANO}
    | {Type.LIST_VIEW, Type.LARGE_LIST_VIEW, Type.SPARSE_UNION, Type.DENSE_UNION, Type.RUN_END}
)


def to_polars(table: Table) -> Any:
    """Tensors become nested lists, bfloat16 becomes float32, and arrow.bool8 becomes bool."""
    polars = optional("polars", "to_polars()")
    # An Enum that cannot be kept shows as a Categorical, and the rest concerns only pandas.
    table = Table._of(_core.table_repair_metadata(table._handle)[0])
    schemas = children_of(table.schema._handle)
    for name, schema in zip(table.schema.names, schemas, strict=True):
        _check_polars_holds(name, schema)
    frame = polars.DataFrame(table)
    for at, schema in enumerate(schemas):
        if _needs_converting(schema):
            name = frame.columns[at]
            column = polars.Series(Exported(_plain(Level(combined(table[name])))))
            frame.replace_column(at, column.alias(name))
    return frame


def _check_polars_holds(name: str, schema: _core.SchemaHandle) -> None:
    """polars would panic."""
    for field in fields_in(schema):
        if (stored := _core.schema_type(field)) in _NOT_IN_POLARS:
            raise UnsupportedError(
                f"field '{printable(name)}': polars has no {Type(stored).name.lower()} type"
            )


def _needs_converting(schema: _core.SchemaHandle) -> bool:
    return holds(schema, (Kind.TENSOR, Kind.BFLOAT16, Kind.FLOAT8)) or holds_bool8(schema)


def _plain(level: Level) -> _core.ArrayHandle:
    if not _needs_converting(level.schema):
        return level.array
    if is_bool8(level.schema):
        return _core.array_convert(level.array, _core.schema_of_dtype(level.dtype, False))
    if level.kind in (Kind.BFLOAT16, Kind.FLOAT8):
        float32 = _core.schema_of_dtype(_arrays.code_of(np.dtype(np.float32)), False)
        return _core.array_convert(level.array, float32)
    if level.kind == Kind.TENSOR:
        try:
            return _plain(Level(_core.ragged_from_column(_core.table_of_array(level.array))))
        except SchemaError:
            pass  # Their ranks differ, so they stay structs of data and shape.
    children = [_plain(Level(child)) for child in level.children]
    if level.format == "+s":
        return records_of(_core.schema_names(level.schema), children, level.length, level.valid)
    if level.has_offsets:
        return lists_of(level.offsets(), children[0], True, level.valid)
    return level.array


def arrow_source(data: Any, are_rows: bool) -> Any | None:
    polars = sys.modules["polars"]
    if not isinstance(data, polars.DataFrame | polars.Series):
        return None
    if not speaks_arrow(data):
        # Its NumPy form would turn integers beside a null into floats.
        optional("pyarrow", f"taking data from polars {polars.__version__}, which is before 1.3,")
    return _with_objects_converted(data)


class _Stream:
    """In polars 1.3, `requested_schema` has no default."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._data.__arrow_c_stream__(requested_schema)


def _exported(data: Any) -> Any:
    return _Stream(data) if speaks_arrow(data) else arrow_source_of(data.to_arrow())


def _with_objects_converted(data: Any) -> Any:
    """polars would export a column of Python objects as their addresses."""
    objects = sys.modules["polars"].Object
    if not hasattr(data, "columns"):
        return Exported(array_of(data.to_list())) if data.dtype == objects else _exported(data)
    if objects not in data.dtypes:
        return _exported(data)
    fields = [combined(_with_objects_converted(column)) for column in data]
    return Exported(records_of(data.columns, fields, len(data), None))

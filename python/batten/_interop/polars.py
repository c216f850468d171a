"""To and from polars, which has no tensors and no bfloat16."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from .. import _core
from .._arrow import arrow_source as arrow_source_of
from .._arrow import speaks_arrow
from .._builder import array_of
from .._display import printable
from .._enums import Kind, Type
from .._errors import UnsupportedError
from .._libraries import optional
from .._table import Table
from .levels import Exported, children_of, combined, fields_in, holds, holds_bool8, records_of
from .plain import Path, Simplifier

_NOT_IN_POLARS = frozenset(
    {Type.DECIMAL256, Type.INTERVAL_MONTHS, Type.INTERVAL_DAY_TIME, Type.INTERVAL_MONTH_DAY_NANO}
    | {Type.LIST_VIEW, Type.LARGE_LIST_VIEW, Type.SPARSE_UNION, Type.DENSE_UNION, Type.RUN_END}
)


def to_polars(table: Table, ranks: Mapping[Path, int] | None = None) -> Any:
    """Tensors become nested lists, bfloat16 becomes float32, and arrow.bool8 becomes bool.

    `ranks` is as for a `Simplifier`.
    """
    polars = optional("polars", "to_polars()")
    # An Enum that cannot be kept shows as a Categorical, and the rest concerns only pandas.
    table = Table._of(_core.table_repair_metadata(table._handle)[0])
    schemas = children_of(table.schema._handle)
    for name, schema in zip(table.schema.names, schemas, strict=True):
        check_polars_holds(name, schema)
    frame = polars.DataFrame(table)
    simplify = Simplifier(_needs_converting, ranks)
    for at, schema in enumerate(schemas):
        if _needs_converting(schema):
            name = frame.columns[at]
            column = polars.Series(Exported(simplify(combined(table[name]), (name,))))
            frame.replace_column(at, column.alias(name))
    return frame


def polars_holds(schema: _core.SchemaHandle) -> bool:
    return _NOT_IN_POLARS.isdisjoint(map(_core.schema_type, fields_in(schema)))


def check_polars_holds(name: str, schema: _core.SchemaHandle) -> None:
    """polars would panic."""
    for field in fields_in(schema):
        if (stored := _core.schema_type(field)) in _NOT_IN_POLARS:
            raise UnsupportedError(
                f"field '{printable(name)}': polars has no {Type(stored).name.lower()} type"
            )


def _needs_converting(schema: _core.SchemaHandle) -> bool:
    return holds(schema, (Kind.TENSOR, Kind.BFLOAT16, Kind.FLOAT8)) or holds_bool8(schema)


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

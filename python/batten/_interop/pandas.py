"""To and from pandas, by way of pyarrow, except for tensors, bfloat16 and complex numbers."""

from __future__ import annotations

import json
import sys
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from .. import _core
from .._arrow import import_table
from .._builder import array_of
from .._enums import Kind
from .._errors import SchemaError
from .._libraries import optional
from .levels import Exported, Level, children_of, holds

# What pyarrow calls an index that has no name.
_UNNAMED_INDEX = "__index_level_0__"
# Object columns of just one of these go through pyarrow, which is faster. It would bend any mixture
# to one type, such as a datetime to a date.
_PLAIN_CELLS = frozenset({str, bytes, bool, date, Decimal})


def to_pandas(table: Any) -> Any:
    """pyarrow converts the columns that it understands. The cells of others are Batten's values."""
    optional("pandas", "to_pandas()")
    pa = optional("pyarrow", "to_pandas()")
    arrow, own = _without_outdated_notes(table.to_arrow()), {}
    schemas = children_of(table.schema._handle)
    for at, schema in enumerate(schemas):
        if holds(schema, (Kind.TENSOR, Kind.BFLOAT16, Kind.COMPLEX, Kind.UUID)):
            own[at] = _cells_of(import_table(arrow.select([at])), schema)
        elif pa.types.is_integer(arrow.field(at).type) and arrow.column(at).null_count:
            own[at] = _nullable_integers(arrow.column(at))
    try:
        return _frame_of(arrow, own)
    except (ValueError, NotImplementedError):
        for at, schema in enumerate(schemas):
            if at not in own and not _pyarrow_converts(arrow.column(at)):
                own[at] = _cells_of(import_table(arrow.select([at])), schema)
    return _frame_of(arrow, own)


def _frame_of(arrow: Any, own: dict[int, Any]) -> Any:
    """`own` has the values of some columns, by their place."""
    indices = (arrow.schema.pandas_metadata or {}).get("index_columns", [])
    places = [at for at, name in enumerate(arrow.column_names) if name not in indices]
    nulls = sys.modules["pyarrow"].nulls(len(arrow))
    for at in own.keys() & places:
        arrow = arrow.set_column(at, arrow.column_names[at], nulls)
    # By default, integers beside a null would be rounded to floats.
    frame = arrow.to_pandas(integer_object_nulls=True)
    for place, at in enumerate(places):
        if at in own:
            frame.isetitem(place, own[at])
    return frame


def _pyarrow_converts(column: Any) -> bool:
    try:
        column.to_pandas()
    except (ValueError, NotImplementedError):
        return False
    return True


def _without_outdated_notes(arrow: Any) -> Any:
    """pandas notes its dtypes in a file, and pyarrow would cast a widened column back to them."""
    notes = arrow.schema.pandas_metadata
    if not notes:
        return arrow
    types = {field.name: field.type for field in arrow.schema}
    for note in notes.get("columns", []):
        held = types.pop(note.get("field_name", note["name"]), None)
        if held is not None and _pinned_type(note["numpy_type"]) not in (None, held):
            note["numpy_type"] = "object"
    if types:  # Later columns, whose names need not be of the labels' dtype.
        notes["column_indexes"] = []
    return arrow.replace_schema_metadata({"pandas": json.dumps(notes)})


def _pinned_type(dtype_name: str) -> Any:
    """The Arrow type to which a nullable or Arrow-backed dtype of pandas casts, or None."""
    try:
        dtype = sys.modules["pandas"].api.types.pandas_dtype(dtype_name)
    except (TypeError, NotImplementedError):
        return None
    if hasattr(dtype, "pyarrow_dtype"):
        return dtype.pyarrow_dtype
    is_number = hasattr(dtype, "numpy_dtype") and dtype.kind in "iuf"
    return sys.modules["pyarrow"].from_numpy_dtype(dtype.numpy_dtype) if is_number else None


def _nullable_integers(column: Any) -> Any:
    values, mask = column.fill_null(0).to_numpy(), column.is_null().to_numpy()
    return sys.modules["pandas"].arrays.IntegerArray(values, mask, copy=True)


def _cells_of(rows: _core.TableHandle, schema: _core.SchemaHandle) -> Any:
    """The values of the only column."""
    level = Level(Level(_core.table_combine(rows)).children[0])
    if _core.schema_kind(schema) not in (Kind.BFLOAT16, Kind.COMPLEX):
        return np.fromiter(level.to_list(), object, level.length)
    numbers = level.to_numpy()
    dtype = np.float32 if level.kind == Kind.BFLOAT16 else numbers.dtype
    return np.ma.filled(numbers.astype(dtype), np.nan)


def arrow_source(data: Any) -> Any:
    """An Arrow source with the values of a DataFrame or a Series."""
    if not hasattr(data, "columns"):
        return Exported(_array_of(data)) if _needs_builder(data) else data
    pa = optional("pyarrow", "taking a pandas DataFrame")
    columns = (data.iloc[:, at] for at in range(data.shape[1]))
    own = {at: _array_of(column) for at, column in enumerate(columns) if _needs_builder(column)}
    if own:
        data = data.copy(deep=False)
    for at in own:
        data.isetitem(at, np.full(len(data), None))
    try:
        # By default a range is only noted in the metadata, and an append would lose it.
        is_named = any(name is not None for name in data.index.names)
        table = pa.Table.from_pandas(data, preserve_index=True if is_named else None)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise SchemaError(": ".join(map(str, reversed(error.args)))) from error
    for at, array in own.items():
        field = pa.field(Exported(array)).with_name(table.column_names[at])
        table = table.set_column(at, field, pa.array(Exported(array)))
    return table


def with_index_as_in(names: list[str], data: Any) -> Any:
    """A pandas frame's unnamed row numbers are stored only where such a column already is."""
    if not hasattr(data, "columns") or data.index.names != [None] or data.index.dtype.kind != "i":
        return data
    if _UNNAMED_INDEX in names:
        return data.set_axis(sys.modules["pandas"].Index(data.index.to_numpy()))
    return data.reset_index(drop=True)


def _needs_builder(column: Any) -> bool:
    """Whether a pandas column holds what pyarrow would refuse, or store in another way."""
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind != "O":
        return bool(column.dtype.kind == "c")
    cells = set(map(type, column.dropna().to_numpy()))
    return len(cells) > 1 or not cells <= _PLAIN_CELLS


def _is_missing(cell: Any) -> bool:
    pandas = sys.modules["pandas"]
    return cell is None or cell is pandas.NA or (isinstance(cell, float) and cell != cell)


def _array_of(column: Any) -> _core.ArrayHandle:
    """As a field of a record, which is nullable."""
    cells = (None if _is_missing(cell) else cell for cell in column.to_numpy())
    return (
        Level(array_of({str(column.name): cell} for cell in cells)).children[0]
        if len(column)
        else array_of([])
    )

"""To and from pandas, by way of pyarrow, except for tensors, bfloat16 and complex numbers."""

from __future__ import annotations

import math
import sys
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np

from .. import _core
from .._arrow import arrow_source as arrow_source_of
from .._arrow import import_table
from .._builder import array_of
from .._enums import Kind
from .._errors import SchemaError, message_of, warn
from .._libraries import check_version, optional
from .._table import Table
from .levels import Exported, Level, children_of, holds, holds_bool8, is_bool8

# What pyarrow calls an index that has no name.
_UNNAMED_INDEX = "__index_level_0__"
# Object columns of just one of these go through pyarrow, which is faster. It would bend any mixture
# to one type, such as a datetime to a date.
_PLAIN_CELLS = frozenset({str, bytes, bool, date, Decimal})


def to_pandas(table: Table) -> Any:
    """pyarrow converts the columns that it understands. The cells of others are Batten's values."""
    pandas = optional("pandas", "to_pandas()")
    pa = optional("pyarrow", "to_pandas()")
    handle, warning = _core.table_repair_metadata(table._handle)
    if warning is not None:
        warn(message_of(warning))
    table = Table._of(handle)
    arrow, own = table.to_arrow(copy=False), {}
    schemas = children_of(table.schema._handle)
    if not schemas:  # pyarrow forgets how many rows a table with no columns has.
        return pandas.DataFrame(index=pandas.RangeIndex(len(table)))
    for at, schema in enumerate(schemas):
        if holds(
            schema, (Kind.TENSOR, Kind.BFLOAT16, Kind.FLOAT8, Kind.COMPLEX, Kind.UUID)
        ) or holds_bool8(schema):
            own[at] = _cells_of(import_table(arrow.select([at])), schema)
        elif pa.types.is_integer(arrow.field(at).type) and arrow.column(at).null_count:
            own[at] = _nullable_integers(arrow.column(at))
    try:
        return _frame_of(arrow, own)
    except (ValueError, TypeError, NotImplementedError):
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
    except (ValueError, TypeError, NotImplementedError):
        return False
    return True


def _nullable_integers(column: Any) -> Any:
    values, mask = column.fill_null(0).to_numpy(), column.is_null().to_numpy()
    return sys.modules["pandas"].arrays.IntegerArray(values, mask, copy=True)


def _cells_of(rows: _core.TableHandle, schema: _core.SchemaHandle) -> Any:
    """The values of the only column."""
    level = Level(Level(_core.table_combine(rows)).children[0])
    if is_bool8(schema) and level.valid is None:
        return level.to_numpy().copy()
    if _core.schema_kind(schema) not in (Kind.BFLOAT16, Kind.FLOAT8, Kind.COMPLEX):
        return np.fromiter(level.to_list(), object, level.length)
    numbers = level.to_numpy()
    dtype = numbers.dtype if level.kind == Kind.COMPLEX else np.float32
    return np.ma.filled(numbers.astype(dtype), np.nan)


def arrow_source(data: Any, are_rows: bool) -> Any | None:
    pandas = sys.modules["pandas"]
    if isinstance(data, pandas.DataFrame):
        return _from_frame(data)
    return _from_series(data) if isinstance(data, pandas.Series) else None


def _from_series(column: Any) -> Any:
    """Not by its NumPy form, in which integers beside a null are floats."""
    if _needs_builder(column):
        return Exported(_array_of(column))
    pa = optional("pyarrow", f"taking a pandas Series of {column.dtype}")
    return arrow_source_of(pa.array(column))


def _from_frame(data: Any) -> Any:
    check_version("pandas", "taking a DataFrame")
    _check_labels(data)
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


def _check_labels(data: Any) -> None:
    """pyarrow would convert an index's or a categorical's mixed objects to the first one's type."""
    levels = getattr(data.index, "levels", [data.index])
    categories = (dtype.categories for dtype in data.dtypes if hasattr(dtype, "categories"))
    for labels in (*levels, *categories):
        kinds = set(map(type, labels.dropna())) if labels.dtype == object else set()
        if len(kinds) > 1 or any(issubclass(kind, datetime | time) for kind in kinds):
            _array_of(labels.to_series(name=labels.name or "index"))


def with_index_as_in(names: list[str], data: Any) -> Any:
    """A pandas frame's unnamed row numbers are stored only where such a column already is."""
    if not hasattr(data, "columns") or data.index.names != [None] or data.index.dtype.kind != "i":
        return data
    if _UNNAMED_INDEX in names:
        return data.set_axis(sys.modules["pandas"].Index(data.index.to_numpy()))
    return data.reset_index(drop=True)


class NewColumns:
    """Checks the frames of one `add_columns`, in their order.

    New columns go to the stored rows by position, where pandas would go by the index. So row
    numbers must rise throughout, unless each frame just counts its own rows from 0.
    """

    def __init__(self) -> None:
        self._last_number = -math.inf
        self._all_rise = self._all_count_from_zero = True

    def checked(self, names: list[str], data: Any) -> Any:
        pandas = sys.modules["pandas"]
        if not isinstance(data, pandas.DataFrame | pandas.Series):
            return data
        index = data.index
        is_stored = any((name or _UNNAMED_INDEX) in names for name in index.names)
        is_numbering = index.names == [None] and index.dtype.kind in "iu"
        is_in_order = is_numbering and self._follows(index)
        if is_in_order and (not is_stored or isinstance(index, pandas.RangeIndex)):
            return data.reset_index(drop=True)
        if is_numbering or is_stored:
            raise SchemaError(
                "new columns are matched with rows by position, and not by pandas' index; "
                "put them in the stored order, and call reset_index(drop=True)"
            )
        return data

    def _follows(self, index: Any) -> bool:
        if len(index) > 0:
            self._all_rise &= index.is_monotonic_increasing and index[0] > self._last_number
            self._all_count_from_zero &= np.array_equal(index, np.arange(len(index)))
            self._last_number = index[-1]
        return bool(self._all_rise or self._all_count_from_zero)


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

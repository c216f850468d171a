"""A dataset as a DuckDB relation.

DuckDB pushes nothing into an Arrow stream. To a pyarrow dataset it passes the columns that a query
needs, and as many conditions as it can say exactly in a `pyarrow.compute` expression. It does not
apply those again. So a dataset poses as one of pyarrow's.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import _arrays, _core
from .._dataset import Dataset
from .._display import printable
from .._enums import Kind, Type
from .._errors import UnsupportedError
from .._libraries import optional
from .._schema import Schema
from .._table import Table
from .expressions import columns_tested_by, reader_of
from .levels import children_of, combined, fields_in, holds, records_of
from .plain import Simplifier

# Earlier releases pass conditions on NaN and on times that mean something else to pyarrow.
duckdb = optional("duckdb", "to_duckdb()", oldest="2.0")
pa = optional("pyarrow", "to_duckdb()")
_ArrowDataset = optional("pyarrow.dataset", "to_duckdb()").Dataset

_NOT_IN_DUCKDB = frozenset({Type.DECIMAL256, Type.DENSE_UNION})


def to_duckdb(dataset: Dataset, connection: Any | None) -> Any:
    return (duckdb if connection is None else connection).from_arrow(_Source(dataset._shared()))


def _holds_narrow_floats(schema: _core.SchemaHandle) -> bool:
    """DuckDB would refuse a float16, and show the others as integers."""
    halves = _arrays.CODE_OF_NAME["float16"]
    holds_halves = any(_core.schema_dtype(field) == halves for field in fields_in(schema))
    return holds_halves or holds(schema, (Kind.BFLOAT16, Kind.FLOAT8))


def _widened(table: Table) -> Table:
    simplify = Simplifier(_holds_narrow_floats, ranks={})
    names = table.schema.names
    columns = [simplify(combined(table[name]), (name,)) for name in names]
    return Table._of(_core.table_of_array(records_of(names, columns, len(table), None)))


def _missing_type(column: Schema) -> str | None:
    types = _NOT_IN_DUCKDB.intersection(map(_core.schema_type, fields_in(column._handle)))
    return min(Type(stored).name.lower() for stored in types) if types else None


def _filterable(field: Any) -> Any:
    """DuckDB passes no condition at all if any field is a string view, as polars writes text."""
    types, kind = pa.types, field.type
    if types.is_string_view(kind):
        return field.with_type(pa.large_string())
    if types.is_binary_view(kind):
        return field.with_type(pa.large_binary())
    if types.is_struct(kind):
        return field.with_type(pa.struct(map(_filterable, kind)))
    if types.is_list(kind) or types.is_large_list(kind):
        list_of = pa.list_ if types.is_list(kind) else pa.large_list
        return field.with_type(list_of(_filterable(kind.value_field)))
    return field


class _Scanner(NamedTuple):
    reader: Any

    def to_reader(self) -> Any:
        return self.reader


class _Source(_ArrowDataset):  # type: ignore[misc,valid-type]
    """Only DuckDB gets to see this. No other method of the base class would work."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        no_rows = dataset.take([])
        self._has_narrow_floats = _holds_narrow_floats(no_rows.schema._handle)
        if self._has_narrow_floats:
            no_rows = _widened(no_rows)
        # A column that DuckDB has no type for is refused only if a query uses it.
        columns = map(Schema._of, children_of(no_rows.schema._handle))
        self._schema = pa.schema(
            pa.field(column.name, pa.binary())
            if _missing_type(column)
            else _filterable(pa.field(column))
            for column in columns
        )

    @property
    def schema(self) -> Any:
        return self._schema

    def scanner(self, columns: Iterable[str] | None = None, filter: Any = None) -> _Scanner:
        if filter is not None and self._has_narrow_floats:
            tested = columns_tested_by(filter, self._schema)
            if any(_holds_narrow_floats(self._dataset.schema[name]._handle) for name in tested):
                names = list(columns or self._schema.names)
                return self._filtered_once_widened(names, filter, tested)
        scan = self._dataset.scan(columns, filter)
        for name in scan.schema:
            if missing := _missing_type(scan.schema[name]):
                raise UnsupportedError(f"field '{printable(name)}': DuckDB has no {missing} type")
        if _holds_narrow_floats(scan.schema._handle):
            no_rows = _widened(self._dataset.take([], scan.schema.names))
            reader = reader_of(no_rows.schema, map(_widened, scan))
        else:
            reader = pa.RecordBatchReader.from_stream(scan)
        declared = pa.schema(map(_filterable, reader.schema))
        return _Scanner(reader if reader.schema == declared else reader.cast(declared))

    def _filtered_once_widened(self, names: list[str], filter: Any, tested: list[str]) -> _Scanner:
        """DuckDB's condition is on the float32 that it was shown, and not on the stored numbers."""
        rows = self.scanner(dict.fromkeys([*names, *tested])).reader
        passing = (pa.table(batch).filter(filter).select(names) for batch in rows)
        return _Scanner(reader_of(Schema(pa.schema(map(rows.schema.field, names))), passing))

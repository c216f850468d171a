"""`pyarrow.compute` expressions as filters. They keep the rows that they keep in pyarrow."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any

from .. import _core
from .._arrow import import_array, import_table
from .._builder import array_of
from .._display import printable, shorten
from .._errors import SchemaError, UnsupportedError
from .._libraries import optional
from .._scan import Scan
from .._schema import Schema
from .._selection import Selection, rows_of
from .._table import Table
from .pushdown import (
    EVERY_ROW,
    MIRRORED,
    NO_ROW,
    OPPOSITE,
    UNKNOWN,
    Path,
    Pushdown,
    compared_as_float,
    is_nan,
    is_null,
    where,
)

pa = optional("pyarrow", "a filter that is an expression")

_OPERATORS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_JOINS = ("and_kleene", "or_kleene")
# Values of SetLookupOptions' null_matching_behavior. Under these two, is_in is never null.
_MATCH_NULLS, _SKIP_NULLS = 0, 1


@dataclass
class _Field:
    path: Path
    type: Any  # Of its values, behind any dictionary.


@dataclass
class _Call:
    function: str
    arguments: list[Any]  # Each is a _Call, a _Field, or a literal as an array of one value.
    options: Any = None  # A struct scalar.


def _parse(expression: Any, schema: Any) -> tuple[Any, tuple[Path, ...]]:
    """The expression's tree, and the fields that it tests.

    pyarrow shows the tree only in a pickle. That is an Arrow file whose metadata lists the nodes in
    prefix order, and whose columns hold the literals and the options.
    """
    try:
        stored = pa.ipc.open_file(expression.__reduce__()[1][0]).get_batch(0)
    except pa.ArrowNotImplementedError:
        raise UnsupportedError("a filter must name its fields, and not number them") from None
    pairs = deque(_core.schema_metadata(Schema(stored.schema)._handle))
    tested: dict[Path, None] = {}
    calls = [_Call("", [])]
    while pairs:
        key, value = pairs.popleft()
        if key == b"call":
            calls.append(_Call(value.decode(), []))
        elif key == b"options":
            calls[-1].options = stored.column(int(value))[0]
        elif key == b"literal":
            calls[-1].arguments.append(stored.column(int(value)))
        elif key == b"end":
            call = calls.pop()
            _add_argument(calls[-1], call)
        else:
            is_nested = key == b"nested_field_ref"
            names = [pairs.popleft()[1] for _ in range(int(value))] if is_nested else [value]
            path = tuple(name.decode() for name in names)
            tested[path] = None
            calls[-1].arguments.append(_Field(path, _type_at(schema, path)))
    return calls[0].arguments[0], tuple(tested)


def columns_tested_by(expression: Any, schema: Any) -> list[str]:
    return list(dict.fromkeys(path[0] for path in _parse(expression, schema)[1]))


def _add_argument(parent: _Call, call: _Call) -> None:
    """Flattens a chain of ANDs or of ORs, which may be longer than Python can recurse."""
    if call.function == parent.function and call.function in _JOINS:
        parent.arguments += call.arguments
    else:
        parent.arguments.append(call)


def _type_at(schema: Any, path: Path) -> Any:
    found = schema
    for name in path:
        has_fields = found is schema or pa.types.is_struct(found)
        if not has_fields or found.get_field_index(name) < 0:
            raise KeyError(f"no field, or more than one, is named '{printable('.'.join(path))}'")
        found = found.field(name).type
    return found.value_type if pa.types.is_dictionary(found) else found


def _rows_where(node: Any, outcome: bool) -> Pushdown:
    match node:
        case _Call("and_kleene" | "or_kleene" as function, arguments):
            join = and_ if (function == "and_kleene") == outcome else or_
            return reduce(join, (_rows_where(argument, outcome) for argument in arguments))
        case _Call("invert", [argument]):
            return _rows_where(argument, not outcome)
        case _Call("if_else", [test, then, otherwise]):
            first = _rows_where(test, True) & _rows_where(then, outcome)
            return first | (_rows_where(test, False) & _rows_where(otherwise, outcome))
        case _Call("is_valid", [_Field() as field]):
            return is_null(field.path, not outcome)
        case _Call("is_null", [_Field() as field], options):
            nulls = is_null(field.path, outcome)
            if not (
                pa.types.is_floating(field.type) and options and options["nan_is_null"].as_py()
            ):
                return nulls
            return nulls | is_nan(field.path, True) if outcome else is_nan(field.path, False)
        case _Call("is_nan", [_Field() as field]) if pa.types.is_floating(field.type):
            return is_nan(field.path, outcome)
        case _Call("is_in", [_Field() as field], options):
            return _membership(field, options, outcome)
        case _Call(function, [_Field() as field, pa.Array() as value]) if function in _OPERATORS:
            return _comparison(field, _OPERATORS[function], value, outcome)
        case _Call(function, [pa.Array() as value, _Field() as field]) if function in _OPERATORS:
            return _comparison(field, MIRRORED[_OPERATORS[function]], value, outcome)
        case _Field() if pa.types.is_boolean(node.type):
            return where(node.path, "==", array_of([outcome]))
        case pa.BooleanArray():
            return EVERY_ROW if node[0].as_py() is outcome else NO_ROW
    return UNKNOWN


def _family_of(kind: Any) -> str | None:
    """pyarrow compares types of one family by their exact values, as Batten does."""
    types = pa.types
    if types.is_timestamp(kind):
        return "zoned" if kind.tz else "local"
    if types.is_integer(kind) or types.is_decimal(kind):
        return "exact"
    if str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary"):
        return "bytes"
    families = {
        "bytes": types.is_fixed_size_binary,
        "float": types.is_floating,
        "bool": types.is_boolean,
        "local": types.is_date,
        "time": types.is_time,
        "duration": types.is_duration,
    }
    return next((family for family, includes in families.items() if includes(kind)), None)


def _compare_alike(a: Any, b: Any) -> bool:
    if {_family_of(a), _family_of(b)} == {"exact", "float"}:
        return any(map(pa.types.is_integer, (a, b)))  # pyarrow refuses to round those.
    return _family_of(a) is not None and _family_of(a) == _family_of(b)


def _comparison(field: _Field, operator: str, value: Any, outcome: bool) -> Pushdown:
    if value.null_count:
        return NO_ROW
    operator = operator if outcome else OPPOSITE[operator]
    if pa.types.is_decimal(field.type) and pa.types.is_float64(value.type):
        return compared_as_float(field.path, operator, value[0].as_py())
    is_float = pa.types.is_floating(value.type)
    if not _compare_alike(field.type, value.type) or (is_float and math.isnan(value[0].as_py())):
        return UNKNOWN
    rows = where(field.path, operator, import_array(value))
    # NaN is neither below nor above anything, so those comparisons are all false of it.
    if not outcome and pa.types.is_floating(field.type) and operator not in ("==", "!="):
        return rows | is_nan(field.path, True)
    return rows


def _membership(field: _Field, options: Any, outcome: bool) -> Pushdown:
    listed, nulls = options["value_set"].values, options["null_matching_behavior"].as_py()
    values = listed.drop_null()
    if nulls not in (_MATCH_NULLS, _SKIP_NULLS):
        return UNKNOWN
    if len(values) > 0 and not _are_looked_up_exactly(values, field.type):
        return UNKNOWN
    operands = [import_array(values)] if len(values) > 0 else []
    if listed.null_count and nulls == _MATCH_NULLS:
        operands.append(array_of([None]))
    return where(field.path, "in" if outcome else "not in", *operands)


def _are_looked_up_exactly(values: Any, kind: Any) -> bool:
    if not _compare_alike(kind, values.type):
        return False
    if not pa.types.is_floating(kind):  # pyarrow rounds a timestamp to look it up among dates.
        return not (pa.types.is_date(kind) and pa.types.is_timestamp(values.type))
    # pyarrow may round the values to the field's type, and it looks floats up by their bits.
    is_rounded = values.type != kind and not pa.types.is_float64(kind)
    return not is_rounded and all(abs(number) > 0 for number in values.to_pylist())


@dataclass(frozen=True)
class ExpressionTest:
    """Has pyarrow apply an expression to rows that were read with the fields that it tests.

    The pickles of pieces name this class, so its place and its fields must stay.
    """

    expression: Any
    tested: tuple[Path, ...]
    kept: tuple[Path, ...] | None

    def __call__(self, table: _core.TableHandle) -> _core.TableHandle:
        rows = Table._of(table)
        tested = rows.read(self.tested)
        # A projection needs no kernel that moves values, which some of Arrow's types lack.
        source = optional("pyarrow.dataset", "this filter").dataset(tested.to_arrow(copy=False))
        mask = source.to_table({"": self.expression}, use_threads=False)[0]
        if mask.type not in (pa.bool_(), pa.null()):
            raise SchemaError(f"the filter {self} gives {mask.type}, and not true or false")
        passing = rows_of(mask.cast(pa.bool_()).fill_null(False).to_numpy(), len(rows))
        return _core.dataset_take(rows._dataset, passing, Selection(self.kept))

    def __str__(self) -> str:
        return shorten(str(self.expression), 200)


def selection_of(
    columns: tuple[Path, ...] | None, expression: Any, schema: _core.SchemaHandle
) -> Selection:
    if not isinstance(expression, optional("pyarrow.compute", "a filter").Expression):
        raise TypeError(f"a pyarrow {type(expression).__qualname__} is no filter")
    arrow_schema = pa.schema(Schema._of(schema))
    tree, tested = _parse(expression, arrow_schema)
    pushdown = _rows_where(tree, True)
    if pushdown.is_exact:
        return Selection(columns, pushdown.filter(schema))
    test = ExpressionTest(expression, tested, columns)
    try:  # A mistake shows now, whether or not any row is read.
        test(import_table(pa.RecordBatchReader.from_batches(arrow_schema, [])))
    except pa.ArrowException as error:
        raise SchemaError(f"the filter {test} does not fit the columns: {error}") from None
    needed = None if columns is None else (*columns, *tested)
    return Selection(needed, pushdown.filter(schema), residual=test)


def read_passing(dataset: _core.DatasetHandle, selection: Selection) -> _core.TableHandle:
    """Scans, so that the rows which fail are never all in memory."""
    scan = Scan._of(dataset, selection, calls_python=False)
    return import_table(reader_of(scan.schema, list(scan)))


def reader_of(schema: Schema, tables: Iterable[Any]) -> Any:
    """A `pyarrow.RecordBatchReader` of tables that Python makes as they are asked for."""

    def batches() -> Iterator[Any]:
        for table in tables:
            yield from pa.RecordBatchReader.from_stream(table)

    return pa.RecordBatchReader.from_batches(pa.schema(schema), batches())

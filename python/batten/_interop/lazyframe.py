"""A dataset as a polars LazyFrame.

polars does not apply a predicate that it has handed to a source. So the source always applies it,
and its translation into a filter only serves to read less.
"""

from __future__ import annotations

import atexit
import io
import json
import os
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any, Self

from .. import _core
from .._builder import array_of
from .._dataset import Dataset
from .._errors import SchemaError
from .._libraries import optional
from .._scan import Scan
from .._selection import Selection
from .levels import combined
from .plain import find_ranks
from .polars import check_polars_holds, polars_holds, to_polars
from .pushdown import (
    MIRRORED,
    OPPOSITE,
    UNKNOWN,
    Path,
    Pushdown,
    compared_as_float,
    is_nan,
    is_null,
    where,
)

pl = optional("polars", "to_lazyframe()", oldest="1.39")

_OPERATORS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
# polars' thread needs Python for a moment more, to take its last frame.
_HANDOVER_SECONDS = 0.1


def to_lazyframe(dataset: Dataset) -> Any:
    source = _Source(dataset._shared())
    plugins = optional("polars.io.plugins", "to_lazyframe()")
    return plugins.register_io_source(source, schema=source.schema)


class _Frames:
    """The frames of one query.

    polars reads ahead on a thread of its own, and may still be doing so when a query with a limit
    has returned. If that thread wakes while Python exits, the process aborts. So exit waits for it.
    """

    def __init__(self, frames: Iterator[Any]) -> None:
        self._frames = frames
        self._lock = threading.Lock()
        _unfinished.add(self)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with self._lock:
            return next(self._frames)

    def end(self) -> None:
        with self._lock:
            self._frames = iter(())


_unfinished: weakref.WeakSet[_Frames] = weakref.WeakSet()
os.register_at_fork(after_in_child=_unfinished.clear)


@atexit.register
def _end_queries() -> None:
    queries = list(_unfinished)
    for frames in queries:
        frames.end()
    if queries:
        time.sleep(_HANDOVER_SECONDS)


class _Source:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._ranks = find_ranks(dataset)
        stored = dataset.schema
        held = [name for name in stored if polars_holds(stored[name]._handle)]
        types = to_polars(dataset.take([], held), self._ranks).schema
        # A column that polars has no type for is refused only if a query uses it.
        self.schema = {name: types.get(name, pl.Binary) for name in stored}

    def __call__(
        self, columns: list[str] | None, predicate: Any, limit: int | None, batch_size: int | None
    ) -> Iterator[Any]:
        return _Frames(self._read(columns, predicate, limit))

    def _read(self, columns: list[str] | None, predicate: Any, limit: int | None) -> Iterator[Any]:
        """`columns` includes those of the predicate. The limit comes before the predicate."""
        tests = [] if predicate is None else _binding_parts(predicate)
        types = self.schema if columns is None else {name: self.schema[name] for name in columns}
        for name in types:
            check_polars_holds(name, self._dataset.schema[name]._handle)
        yield pl.DataFrame(schema=types)  # polars needs a frame even if no row passes.
        for table in self._scan(tuple((name,) for name in types), tests, limit):
            # A collected frame owns its memory, so that it can be saved over its source.
            frame = to_polars(table._to_convert(copy=True), self._ranks)
            frame = frame if frame.schema == types else frame.cast(types)
            yield frame.filter(*tests) if tests else frame

    def _scan(self, columns: tuple[Path, ...], tests: list[Any], limit: int | None) -> Scan:
        pushdown = UNKNOWN
        for test in tests:
            pushdown &= _Translator(self.schema).translate(test)
        selection = Selection(columns, rows=slice(limit))
        try:
            filtered = selection._replace(filter=pushdown.filter(self._dataset.schema._handle))
            return self._dataset._scan(filtered)
        except SchemaError:  # polars has one type for several of Arrow's, and not all compare.
            return self._dataset._scan(selection)


def _binding_parts(predicate: Any) -> list[Any]:
    """Some releases add a hint from a later sort, which they cannot evaluate and do not need."""
    if "dynamic_pred" not in str(predicate):
        return [predicate]
    match _tree_of(predicate):
        case {"Display": {"fmt_str": str(label)}} if label.startswith("dynamic_pred"):
            return []
        case {"BinaryExpr": {"op": "And"}}:
            return [part for side in predicate.meta.pop() for part in _binding_parts(side)]
    return [predicate]


def _tree_of(expression: Any) -> Any:
    try:
        return json.loads(expression.meta.serialize(format="json"))
    except (pl.exceptions.PolarsError, RecursionError):  # As with a function that does not pickle.
        return None


def _expression_of(node: Any) -> Any:
    return pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")


def _value_of(node: Any) -> Any | None:
    """A literal as a Series, or None for a null or a NaN. JSON turns an infinity into a null."""
    if "Literal" not in node:
        return None
    try:
        series = pl.select(_expression_of(node)).to_series()
    except pl.exceptions.PolarsError:
        return None
    if len(series) != 1 or series.has_nulls():
        return None
    return None if series.dtype.is_float() and series.is_nan().any() else series


class _Translator:
    """Reads a predicate in polars' JSON form. That may change, so unknown nodes are skipped."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._no_rows = pl.DataFrame(schema=schema)

    def translate(self, predicate: Any) -> Pushdown:
        try:
            return self._rows_where(_tree_of(predicate), True)
        except RecursionError:
            return UNKNOWN

    def _type_of(self, node: Any) -> Any:
        return self._no_rows.select(_expression_of(node)).dtypes[0]

    def _rows_where(self, node: Any, outcome: bool) -> Pushdown:
        match node:
            case {"BinaryExpr": {"op": "And" | "Or" as name, "left": left, "right": right}}:
                a, b = self._rows_where(left, outcome), self._rows_where(right, outcome)
                return a & b if (name == "And") == outcome else a | b
            case {"BinaryExpr": {"op": name, "left": left, "right": right}} if name in _OPERATORS:
                operator = _OPERATORS[name] if outcome else OPPOSITE[_OPERATORS[name]]
                if "Literal" in left:
                    return self._comparison(right, MIRRORED[operator], left)
                return self._comparison(left, operator, right)
            case {"Function": {"function": {"Boolean": function}, "input": arguments}}:
                return self._call(function, arguments, outcome)
        path = _path_of(node)
        return where(path, "==", array_of([outcome])) if path else UNKNOWN

    def _call(self, function: Any, arguments: list[Any], outcome: bool) -> Pushdown:
        subject, *others = arguments
        path = _path_of(subject)
        match function:
            case "Not":
                return self._rows_where(subject, not outcome)
            case "IsNull" | "IsNotNull" if path:
                return is_null(path, (function == "IsNull") == outcome)
            case "IsNan" | "IsNotNan" if path and self._type_of(subject).is_float():
                return is_nan(path, (function == "IsNan") == outcome)
            case {"IsBetween": {"closed": closed}}:
                low = ">=" if closed in ("Both", "Left") else ">"
                high = "<=" if closed in ("Both", "Right") else "<"
                a, b = (
                    self._comparison(subject, operator if outcome else OPPOSITE[operator], bound)
                    for operator, bound in zip((low, high), others, strict=True)
                )
                return a & b if outcome else a | b
            case {"IsIn": _} if path and outcome:
                return self._membership(path, self._type_of(subject), _value_of(others[0]))
        return UNKNOWN

    def _membership(self, path: Path, dtype: Any, listed: Any | None) -> Pushdown:
        if listed is None or listed.dtype != pl.List:
            return UNKNOWN
        operand = _operand_of(listed[0], dtype, is_equality=True)
        return UNKNOWN if operand is None else where(path, "in", operand)

    def _comparison(self, subject: Any, operator: str, literal: Any) -> Pushdown:
        stored = subject["Cast"]["expr"] if "Cast" in subject else subject
        path, value = _path_of(stored), _value_of(literal)
        if not path or value is None:
            return UNKNOWN
        dtype, compared = self._type_of(stored), self._type_of(subject)
        if (dtype.is_decimal() or dtype.is_integer()) and compared == value.dtype == pl.Float64:
            return compared_as_float(path, operator, value[0])
        operand = _operand_of(value, compared, is_equality=operator in ("==", "!="))
        if operand is None or not _keeps_values(dtype, compared):
            return UNKNOWN
        rows = where(path, operator, operand)
        # To polars, NaN is above every number.
        return rows | is_nan(path, True) if dtype.is_float() and ">" in operator else rows


def _path_of(node: Any) -> Path:
    """Empty unless the node is a column, or a field of one."""
    match node:
        case {"Column": str(name)}:
            return (name,)
        case {"Function": {"function": {"StructExpr": {"FieldByName": name}}, "input": [record]}}:
            return (*path, name) if (path := _path_of(record)) else ()
    return ()


def _keeps_values(source: Any, target: Any) -> bool:
    """Whether a cast leaves each value as it compares, or else makes it null."""
    if source.is_integer() and target.is_integer():
        return bool(source == target or (target == pl.Int64 and source != pl.UInt64))
    if source == pl.Date and target == pl.Datetime:
        return target.time_zone is None and target.time_unit != "ns"
    return bool(source == target or (source, target) == (pl.Float32, pl.Float64))


def _operand_of(values: Any, dtype: Any, is_equality: bool) -> _core.ArrayHandle | None:
    """None unless polars compares a column of this type with the values as Batten does."""
    if dtype in (pl.Categorical, pl.Enum):  # They may have an order of their own.
        is_text = values.dtype in (pl.String, pl.Categorical, pl.Enum)
        return combined(values.cast(pl.String)) if is_text and is_equality else None
    is_alike = values.dtype == dtype or (values.dtype.is_decimal() and dtype.is_decimal())
    is_scalar = (
        dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.String, pl.Binary, pl.Boolean)
    )
    return combined(values) if is_alike and is_scalar else None

"""Taking and giving data through Arrow's PyCapsule interface."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import _arrays, _core
from ._display import printable
from ._enums import Kind
from ._errors import LimitError, Unstorable, warn
from ._libraries import adapter, library_of


def arrow_source(value: Any, are_rows: bool = False) -> Any | None:
    """An object with `__arrow_c_stream__` or `__arrow_c_array__` that holds `value`, or None."""
    if library := library_of(value):
        return adapter(library).arrow_source(value, are_rows)
    return value if speaks_arrow(value) else None


def speaks_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


def shaped_form(value: Any) -> _arrays.Array | None:
    """The NumPy form of an object that also speaks Arrow, if only that form has its shape.

    An image, for one, is flat in Arrow. Where the two forms agree, Arrow's has the nulls.
    """
    is_own = type(value).__module__ == "batten"
    if is_own or not speaks_arrow(value) or library_of(value) or getattr(value, "ndim", 0) == 1:
        return None
    try:
        array = _arrays.from_library(value)
    except (TypeError, ValueError, NotImplementedError, Unstorable):
        return None  # It has no NumPy form after all.
    if not isinstance(array, np.ndarray) or array.ndim < 2 or array.dtype.kind == "O":
        return None
    if hasattr(value, "__array_interface__"):  # It is a strided array first of all.
        return array
    table = import_table(value)
    is_nested = _core.schema_kind(_core.table_schema(table)) not in (Kind.SCALAR, Kind.NULL)
    return None if is_nested and _core.table_length(table) == len(array) else array


def import_array(source: Any) -> _core.ArrayHandle:
    schema, array = source.__arrow_c_array__()
    return _core.array_import(_core.schema_import(schema), array)


def import_table(source: Any) -> _core.TableHandle:
    if hasattr(source, "__arrow_c_array__"):
        return _core.table_of_array(import_array(source))
    return _core.table_import(source.__arrow_c_stream__())


def copy_of(table: _core.TableHandle) -> _core.TableHandle:
    return _core.table_detach(table, True)


def detached(table: _core.TableHandle, copy: bool | None) -> _core.TableHandle:
    """Applies the `copy` argument of a conversion."""
    try:
        return table if copy is not None and not copy else _core.table_detach(table, bool(copy))
    except LimitError as error:
        if copy:
            raise
        warn(
            f"the result is a view of its file, since {error}: do not save it over that file."
            " Pass copy=True or copy=False to decide this yourself"
        )
        return table


def check_request(schema: _core.SchemaHandle, requested_schema: object) -> None:
    """A consumer may ask for other types, and casts if it does not get them; not other fields."""
    if requested_schema is None:
        return
    have, asked = _core.schema_names(schema), _core.schema_import(requested_schema)
    if sorted(have) != sorted(names := _core.schema_names(asked)):
        cause = f"the requested schema has the fields {names}, but the data has {have}"
        raise ValueError(printable(cause))


def consume_stream(source: Any, consume: Callable[[object], None]) -> None:
    """Calls `consume` on the capsule of an Arrow stream.

    A stream reports a failure only as text. Where a Python generator may be behind it, its own
    exception is kept and raised instead, so that Ctrl-C stays a KeyboardInterrupt.
    """
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow is None or type(source) is not pyarrow.RecordBatchReader:
        consume(source.__arrow_c_stream__())
        return
    raised: list[BaseException] = []

    def batches() -> Iterator[Any]:
        try:
            while True:
                yield source.read_next_batch()
        except (StopIteration, GeneratorExit):
            return
        except BaseException as error:
            raised.append(error)
            raise

    try:
        consume(
            pyarrow.RecordBatchReader.from_batches(source.schema, batches()).__arrow_c_stream__()
        )
    except Exception:
        if raised:
            raise raised.pop() from None
        raise

"""Taking data through Arrow's PyCapsule interface, and importing optional libraries."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _core


def optional(module: str, purpose: str) -> Any:
    """Imports a library that Batten does not depend on."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        message = f"{purpose} needs {module}: pip install {module}"
        raise ModuleNotFoundError(message, name=module) from None


def library_of(value: object) -> str:
    """The package that made `value`, if it is one whose objects need more than their protocols."""
    for kind in type(value).__mro__:
        package = str(kind.__module__).partition(".")[0]
        if package in ("awkward", "pandas", "polars", "pyarrow"):
            return package
    return ""


def arrow_source(value: Any, are_rows: bool = False) -> Any | None:
    """An object with `__arrow_c_stream__` or `__arrow_c_array__` that holds `value`, or None."""
    library = library_of(value)
    if library == "awkward":
        from ._awkward import as_rows, from_awkward

        return from_awkward(as_rows(value) if are_rows else value)
    if not hasattr(value, "__arrow_c_stream__") and not hasattr(value, "__arrow_c_array__"):
        return None
    if library in ("pandas", "polars"):
        from ._frames import from_frame

        return from_frame(value)
    return value


def import_array(source: Any) -> _core.ArrayHandle:
    schema, array = source.__arrow_c_array__()
    return _core.array_import(_core.schema_import(schema), array)


def import_table(source: Any) -> _core.TableHandle:
    if hasattr(source, "__arrow_c_array__"):
        return _core.table_of_array(import_array(source))
    return _core.table_import(source.__arrow_c_stream__())


def copy_of(table: _core.TableHandle) -> _core.TableHandle:
    return _core.table_deserialize(_core.table_serialize(table))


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

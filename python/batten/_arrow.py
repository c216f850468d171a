"""Taking data through Arrow's PyCapsule interface."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _core
from ._libraries import adapter, library_of


def arrow_source(value: Any, are_rows: bool = False) -> Any | None:
    """An object with `__arrow_c_stream__` or `__arrow_c_array__` that holds `value`, or None."""
    library = library_of(value)
    if library == "awkward":
        return adapter(library).arrow_source(value, are_rows)
    if not hasattr(value, "__arrow_c_stream__") and not hasattr(value, "__arrow_c_array__"):
        return None
    if library in ("pandas", "polars"):
        return adapter(library).arrow_source(value)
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

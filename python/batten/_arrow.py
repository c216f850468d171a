"""Taking data through Arrow's PyCapsule interface, and importing optional libraries."""

from __future__ import annotations

import importlib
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


def arrow_source(value: Any) -> Any | None:
    """An object with `__arrow_c_stream__` or `__arrow_c_array__` that holds `value`, or None."""
    library = library_of(value)
    if library == "awkward":
        from ._awkward import from_awkward

        return from_awkward(value)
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

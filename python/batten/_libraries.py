"""The libraries that Batten works with but does not depend on."""

import importlib
from typing import Any


def optional(module: str, purpose: str) -> Any:
    """Imports a library that Batten does not depend on."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        message = f"{purpose} needs {module}: pip install {module}"
        raise ModuleNotFoundError(message, name=module) from None


def adapter(library: str) -> Any:
    """The module of `_interop` for a library."""
    return importlib.import_module(f"._interop.{library}", __package__)


def library_of(value: object) -> str:
    """The package that made `value`, if it is one whose objects need more than their protocols."""
    for kind in type(value).__mro__:
        package = str(kind.__module__).partition(".")[0]
        if package in ("awkward", "pandas", "polars", "pyarrow"):
            return package
    return ""

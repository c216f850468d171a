"""The libraries that Batten works with but does not depend on."""

import functools
import importlib
import re
import sys
from typing import Any

# The oldest releases that are tested. docs/install.md lists them too.
OLDEST = {
    "awkward": "2.6",
    "dask": "2025.1",
    "fsspec": "2024.2",
    "pandas": "2.1",
    "polars": "1.3",
    "pyarrow": "15",
}
# The extra in pyproject.toml that installs a library, where it is not named after it.
_EXTRAS = {
    "adlfs": "azure",
    "aiohttp": "http",
    "botocore": "s3",
    "dask_awkward": "dask-awkward",
    "datasets": "huggingface",
    "fsspec": "http",
    "gcsfs": "gcs",
    "s3fs": "s3",
}
# The package that fsspec needs for the URLs of a scheme.
_STORES = {
    **dict.fromkeys(("s3", "s3a"), "s3fs"),
    **dict.fromkeys(("gs", "gcs"), "gcsfs"),
    **dict.fromkeys(("az", "abfs", "abfss"), "adlfs"),
    **dict.fromkeys(("http", "https"), "aiohttp"),
}
# Each has an adapter, since its objects need more than their protocols.
_KNOWN = frozenset({"awkward", "datasets", "pandas", "polars", "pyarrow"})


def optional(module: str, purpose: str, oldest: str | None = None) -> Any:
    """Imports a library. `oldest` is for a purpose that needs a later release than most do."""
    try:
        library = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name not in (module, package := module.partition(".")[0]):
            raise
        extra = _EXTRAS.get(package, package)
        message = f"{purpose} needs {package}: pip install {package}, or 'batten[{extra}]'"
        raise ModuleNotFoundError(message, name=package) from None
    check_version(module, purpose, oldest)
    return library


def check_scheme(scheme: str) -> None:
    """Names the extra that such URLs need, unless fsspec has a class for them, of any origin."""
    if scheme in _STORES:
        try:
            importlib.import_module("fsspec").get_filesystem_class(scheme)
        except ImportError:
            optional(_STORES[scheme], f"a URL that starts with {scheme}://")


def installed(module: str) -> Any:
    """Imports a library that can be done without, or gives None."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def check_version(module: str, purpose: str, oldest: str | None = None) -> None:
    """Raises `ImportError` if a library that is already imported is too old."""
    oldest = oldest or OLDEST.get(module, "0")
    found = getattr(sys.modules[module], "__version__", oldest)
    if _release_of(found) < _release_of(oldest):
        message = f"{purpose} needs {module} {oldest} or later, but {found} is installed"
        raise ImportError(message, name=module)


@functools.cache
def _release_of(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def adapter(library: str) -> Any:
    """The module of `_interop` for a library."""
    return importlib.import_module(f"._interop.{library}", __package__)


def library_of(value: object) -> str:
    """The package that made `value`, if it is one whose objects need more than their protocols."""
    for kind in type(value).__mro__:
        package = str(kind.__module__).partition(".")[0]
        if package in _KNOWN:
            return package
    return ""

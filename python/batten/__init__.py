"""Nested records, tensors and ragged arrays in plain Parquet and Arrow files.

with batten.writer("run.parquet") as log:
    log.append({"epoch": 0, "weights": {"fc1": w1}})
batten.open("run.parquet")[0]["weights"]["fc1"]
"""

from . import _core, _hooks
from ._column import Column
from ._config import configure
from ._dataset import Dataset, open
from ._errors import (
    CorruptError,
    Error,
    LimitError,
    LockedError,
    SchemaError,
    StaleError,
    UnsupportedError,
)
from ._loader import Loader
from ._maintain import compact, convert, history, recover, verify
from ._parquet_writer import ParquetWriter
from ._piece import Piece
from ._ragged import Ragged, ragged
from ._report import Finding, Report
from ._scan import Scan
from ._schema import Schema
from ._state import state
from ._table import Table
from ._torch import to_torch
from ._writer import Writer, write, writer

__version__ = _core.VERSION

__all__ = [
    "Column",
    "CorruptError",
    "Dataset",
    "Error",
    "Finding",
    "LimitError",
    "Loader",
    "LockedError",
    "ParquetWriter",
    "Piece",
    "Ragged",
    "Report",
    "Scan",
    "Schema",
    "SchemaError",
    "StaleError",
    "Table",
    "UnsupportedError",
    "Writer",
    "compact",
    "configure",
    "convert",
    "history",
    "open",
    "ragged",
    "recover",
    "state",
    "to_torch",
    "verify",
    "write",
    "writer",
]

# Pickles name a class by its module, and must not depend on how the package is laid out.
for _name in __all__:
    globals()[_name].__module__ = __name__

_core.install_hooks(_hooks)

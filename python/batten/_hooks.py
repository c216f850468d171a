"""The Python objects that the extension uses, under the names that it looks for."""

import os
import threading
from decimal import Decimal
from uuid import UUID

from numpy import ndarray

from . import _core
from ._arrays import DTYPES, NUMPY_NUMBERS, as_floats, as_masked
from ._errors import TooDeep, Unstorable, error_of, failure_of
from ._ragged import Ragged
from ._state import Labelled, restore_labelled, restore_tensor
from ._temporal import date_of, duration_of, time_of, timestamp_of

__all__ = [
    "DTYPES",
    "NUMPY_NUMBERS",
    "Decimal",
    "Labelled",
    "TooDeep",
    "Unstorable",
    "as_floats",
    "as_masked",
    "date_of",
    "duration_of",
    "error_of",
    "failure_of",
    "ndarray",
    "ragged_of",
    "restore_labelled",
    "restore_tensor",
    "time_of",
    "timestamp_of",
    "uuid_of",
]

ragged_of = Ragged._of


def uuid_of(content: bytes) -> UUID:
    return UUID(bytes=content)


_core.set_main_thread(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=lambda: _core.set_main_thread(threading.get_ident()))

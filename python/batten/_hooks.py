"""The Python objects that the extension uses, under the names that it looks for."""

import os
import threading
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

from numpy import ndarray

from . import _core
from ._arrays import DTYPES, NUMPY_NUMBERS, as_floats, as_masked
from ._errors import TooDeep, Unstorable, error_of, failure_of
from ._ragged import Ragged
from ._state import Labelled, restore_labelled, restore_tensor
from ._temporal import (
    EPOCH,
    UTC_EPOCH,
    date_of,
    duration_of,
    lasting_name_of,
    time_of,
    timestamp_of,
    zone_of,
)

__all__ = [
    "DTYPES",
    "EPOCH",
    "NUMPY_NUMBERS",
    "UTC_EPOCH",
    "Decimal",
    "Labelled",
    "Mapping",
    "TooDeep",
    "Unstorable",
    "as_floats",
    "as_masked",
    "combine",
    "date",
    "date_of",
    "date_of_ordinal",
    "datetime",
    "duration_of",
    "error_of",
    "failure_of",
    "lasting_name_of",
    "ndarray",
    "ordinal_of_date",
    "ragged_of",
    "restore_labelled",
    "restore_tensor",
    "time",
    "time_of",
    "timedelta",
    "timestamp_of",
    "uuid_of",
    "zone_of",
]

ragged_of = Ragged._of
ordinal_of_date = date.toordinal
date_of_ordinal = date.fromordinal
combine = datetime.combine


def uuid_of(content: bytes) -> UUID:
    return UUID(bytes=content)


_core.set_main_thread(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=lambda: _core.set_main_thread(threading.get_ident()))

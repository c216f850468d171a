"""Dates, times and durations, between Python's objects and counts of a unit.

Nothing is rounded. What the standard library's types cannot hold comes back as pandas' subclass
of them, or else as NumPy's scalar. python/ext/temporal.c converts the usual values by itself.
"""

import functools
import importlib
import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from ._enums import Type, Unit
from ._errors import Unstorable, UnsupportedError

# A batten_type, a count, its unit, and a time zone or "".
Counted: TypeAlias = tuple[int, int, int, str]

EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
_EPOCH_DAY = EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_NANOSECONDS = (10**9, 10**6, 10**3, 1)
_MILLISECONDS_A_DAY = 86_400_000
_NANOSECONDS_A_DAY = _MILLISECONDS_A_DAY * 10**6
_INT64 = range(-(2**63) + 1, 2**63)  # The lowest is NumPy's NaT.
_OFFSET = re.compile(r"([+-])(\d\d)(?::?(\d\d))?")


@functools.cache
def _pandas() -> ModuleType | None:
    try:
        return importlib.import_module("pandas")
    except ImportError:
        return None


@functools.lru_cache(maxsize=256)
def zone_of(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    if name in ("UTC", "Z"):
        return UTC
    try:
        if match := _OFFSET.fullmatch(name):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(-offset if match[1] == "-" else offset)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UnsupportedError(
            f"the time zone {name!r} is unknown here; install tzdata, or read the column in UTC"
            " with to_numpy()"
        ) from None


def _numpy_time(kind: str, count: int, unit: str) -> Any:
    return np.int64(count).view(f"{kind}8[{unit}]")


def date_of(count: int, in_milliseconds: bool) -> object:
    days, rest = divmod(count, _MILLISECONDS_A_DAY) if in_milliseconds else (count, 0)
    if rest:
        return timestamp_of(count, Unit.ms, "")
    try:
        return date.fromordinal(days + _EPOCH_DAY)
    except (ValueError, OverflowError):
        return _numpy_time("M", days, "D")


def time_of(count: int, unit: int) -> object:
    nanoseconds = count * _NANOSECONDS[unit]
    if nanoseconds % 1000 or not 0 <= nanoseconds < _NANOSECONDS_A_DAY:
        return _numpy_time("m", count, Unit(unit).name)
    return (EPOCH + nanoseconds // 1000 * _MICROSECOND).time()


def timestamp_of(count: int, unit: int, zone: str) -> object:
    microseconds, rest = divmod(count * _NANOSECONDS[unit], 1000)
    try:
        if not rest and zone:
            return (UTC_EPOCH + microseconds * _MICROSECOND).astimezone(zone_of(zone))
        if not rest:
            return EPOCH + microseconds * _MICROSECOND
        if pandas := _pandas():
            return pandas.Timestamp(count, unit="ns", tz=zone_of(zone) if zone else None)
    except (OverflowError, ValueError):
        pass
    return _numpy_time("M", count, Unit(unit).name)


def duration_of(count: int, unit: int) -> object:
    microseconds, rest = divmod(count * _NANOSECONDS[unit], 1000)
    try:
        if not rest:
            return microseconds * _MICROSECOND
        if pandas := _pandas():
            return pandas.Timedelta(count, unit="ns")
    except OverflowError:
        pass
    return _numpy_time("m", count, Unit(unit).name)


def _zone_name(moment: datetime) -> str:
    zone, offset = moment.tzinfo, moment.utcoffset()
    if offset is None:
        return ""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's, and pytz's.
    if isinstance(name, str):
        return name
    _, found, name = str(getattr(zone, "_filename", "")).partition("/zoneinfo/")  # dateutil's.
    if found:
        return name
    return _name_of_offset(offset)


@functools.lru_cache(maxsize=256)
def _name_of_offset(offset: timedelta) -> str:
    if not offset:
        return "UTC"
    minutes, rest = divmod(abs(offset), timedelta(minutes=1))
    if rest:
        raise Unstorable(f"the offset from UTC, {offset}, is not a whole number of minutes")
    return f"{'-' if offset.days < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"


def lasting_name_of(zone: tzinfo) -> str | None:
    """The name that a zone has at every moment, if it is the standard library's and has one."""
    if zone is UTC:
        return "UTC"
    if type(zone) is timezone:
        return _name_of_offset(zone.utcoffset(None))
    key = getattr(zone, "key", None) if type(zone).__module__ == "zoneinfo" else None
    return key if isinstance(key, str) and key and "\0" not in key else None


def _count_of(value: datetime | timedelta, span: timedelta) -> tuple[int, int]:
    microseconds = (span.days * 86_400 + span.seconds) * 10**6 + span.microseconds
    if microseconds not in _INT64:
        raise Unstorable(f"{value!r} does not fit 64 bits of microseconds")
    return microseconds, Unit.us


def _count_of_pandas(value: Any) -> tuple[int, int]:
    """Whole microseconds count as datetime's own do, so that the two mix in one field."""
    count, unit = int(value.asm8.view(np.int64)), Unit[np.datetime_data(value.asm8.dtype)[0]]
    microseconds, rest = divmod(count * _NANOSECONDS[unit], 1000)
    return (count, unit) if rest or microseconds not in _INT64 else (microseconds, Unit.us)


def counted(value: date | time | timedelta) -> Counted:
    if isinstance(value, datetime):
        zone = _zone_name(value)
        if hasattr(value, "asm8"):
            return (Type.TIMESTAMP, *_count_of_pandas(value), zone)
        since = value - UTC_EPOCH if zone else value.replace(tzinfo=None) - EPOCH
        return (Type.TIMESTAMP, *_count_of(value, since), zone)
    if isinstance(value, date):
        return Type.DATE32, value.toordinal() - _EPOCH_DAY, Unit.s, ""
    if isinstance(value, timedelta):
        count = _count_of_pandas(value) if hasattr(value, "asm8") else _count_of(value, value)
        return (Type.DURATION, *count, "")
    if value.tzinfo is not None:
        raise Unstorable("a time of day cannot keep its time zone")
    seconds = (value.hour * 60 + value.minute) * 60 + value.second
    return Type.TIME64, seconds * 10**6 + value.microsecond, Unit.us, ""

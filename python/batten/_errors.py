"""Exceptions and warnings, and how they map to the C library's statuses."""

import errno
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from ._display import printable
from ._enums import Status
from ._report import Report


class Error(Exception):
    """The base of Batten's own errors. Failures of the system are the usual `OSError`s."""

    report: Report | None = None
    """Every damaged place, if `verify` raised this."""


class CorruptError(Error):
    """Stored bytes break their format."""


class UnsupportedError(Error):
    """The data is valid, but beyond what Batten or the format can do."""


class OtherFormatError(UnsupportedError, CorruptError):
    """A sound file of another format. Programs may still expect a `CorruptError` for one."""


class SchemaError(Error):
    """A value or a type does not fit the schema. Nothing was written."""


class StaleError(Error):
    """The rows that a handle stands for were replaced."""


class LockedError(Error):
    """Another writer holds the file."""


class LimitError(Error):
    """A stated limit was reached."""


class OutOfMemoryError(LimitError, MemoryError):
    """The library could not allocate what a call needs. Pickles name this class by its place."""


class Unstorable(Exception):
    """A value that no type holds. It learns its field as it unwinds, then becomes a SchemaError."""

    keys: tuple[object, ...] = ()
    public: type[Error] = SchemaError

    def blame(self, key: object) -> None:
        self.keys = (key, *self.keys)

    def as_error(self, path: str | None = None) -> Error:
        field = ".".join(map(str, self.keys))[:500]
        places = [path] if path else []
        if self.keys:
            places.append(f"field '{field}'")
        return self.public(printable(": ".join([*places, str(self)])))


class TooDeep(Unstorable):
    public = LimitError


_CLASSES: dict[int, type[Exception]] = {
    Status.INVALID: ValueError,
    Status.NOT_FOUND: KeyError,
    Status.OUT_OF_RANGE: IndexError,
    Status.NO_MEMORY: OutOfMemoryError,
    Status.CORRUPT: CorruptError,
    Status.UNSUPPORTED: UnsupportedError,
    Status.SCHEMA: SchemaError,
    Status.STALE: StaleError,
    Status.LOCKED: LockedError,
    Status.LIMIT: LimitError,
}


def name_file(error: Exception, path: str) -> None:
    """Puts `path` before a message that came from values in memory, which know of no file."""
    if path and len(error.args) == 1 and printable(path) not in str(error.args[0]):
        error.args = (f"{printable(path)}: {error.args[0]}",)


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Applies `name_file` to what is raised inside."""
    try:
        yield
    except (Error, KeyError, ValueError) as error:
        name_file(error, path)
        raise


def message_of(raw: bytes) -> str:
    return printable(raw.decode(errors="backslashreplace"))


def error_of(status: int, code: int, message: bytes, path: bytes | None) -> Exception:
    """The exception for a batten_error. `path` is what the call was given, if anything."""
    if status == Status.CORRUPT and code == errno.ENOTSUP:
        return OtherFormatError(message_of(message))
    if status != Status.IO:
        return _CLASSES.get(status, Error)(message_of(message))
    filename, cause = _split_filename(message, path)
    return OSError(code or errno.EIO, message_of(cause), filename and os.fsdecode(filename))


def _split_filename(message: bytes, path: bytes | None) -> tuple[bytes | None, bytes]:
    if path is not None:
        for form in (path, os.path.abspath(path), os.path.realpath(path)):
            if message.startswith(form + b": "):
                return path, message[len(form) + 2 :]
        return path, message
    head, separator, rest = message.partition(b": ")
    return (head, rest) if separator else (None, message)


_ERRNOS: dict[type[Exception], int] = {
    StaleError: errno.ESTALE,
    FileNotFoundError: errno.ENOENT,
    FileExistsError: errno.EEXIST,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
    PermissionError: errno.EACCES,
    TimeoutError: errno.ETIMEDOUT,
    MemoryError: errno.ENOMEM,
    NotImplementedError: errno.ENOTSUP,
}


def failure_of(error: Exception) -> tuple[int, bytes]:
    """The errno and the words for what a filesystem written in Python raised."""
    code = error.errno if isinstance(error, OSError) else None
    if not isinstance(code, int) or code <= 0:
        code = next((n for kind, n in _ERRNOS.items() if isinstance(error, kind)), errno.EIO)
    text = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
    return code, printable(str(text)).encode()


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("batten."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)

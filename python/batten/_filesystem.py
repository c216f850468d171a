"""Storage that is reached through Python, as the C library's table of file operations.

A filesystem is any object with some of these methods; the others count as unsupported. Reading one
file needs the first four. They are called from any thread, the reading ones from several at once,
and fail by raising. An `OSError` keeps its errno, and a `StaleError` says that a file has changed.

    open(path, mode) -> file            mode is READ, UPDATE or CREATE; file is any object
    close(file)
    file_info(file) -> Info
    read(file, offset, size) -> bytes   fewer bytes may come, but none only at the end
    read_many(file, ranges) -> bytes for each (offset, size), whole; it may fetch them at once.
    path_info(path) -> Info
    resolve(path) -> str                the absolute form
    list(folder) -> (name, is_folder) for each entry
    write(file, offset, content)        all of it
    truncate(file, size), sync(file), lock(file)
    rename(source, target, replace), remove(path), make_folder(path), sync_folder(path)
    create_object(path, content), get_object(path) -> bytes, list_first(folder, count)

Its attribute `capabilities` holds `Storage` flags, and without one the library infers them from the
methods: see batten/filesystem.h.
A handle's pickle includes its filesystem's, so one that cannot travel refuses to pickle.
"""

from __future__ import annotations

import io
import os
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, NoReturn

from . import _core
from ._enums import OpenMode, Storage

READ, UPDATE, CREATE = OpenMode.READ, OpenMode.UPDATE, OpenMode.CREATE


class Info(NamedTuple):
    size: int
    version: int = 0  # Any number that changes with the content. Its low 64 bits are used.
    is_folder: bool = False


def bridge(filesystem: object | None) -> _core.FilesystemHandle | None:
    """None stands for the operating system's files, here and wherever a filesystem is taken."""
    if filesystem is None:
        return None
    return _core.filesystem_new(filesystem, getattr(filesystem, "capabilities", 0))


class FileObject:
    """A filesystem in which every path leads to one file, which the caller opened and closes."""

    # Not immutable: a writer may be appending to the file behind the object.
    capabilities = Storage.HIGH_LATENCY

    def __init__(self, file: BinaryIO) -> None:
        if isinstance(file, io.TextIOBase):
            raise TypeError("the file is open as text; open it with mode 'rb'")
        name = getattr(file, "name", None)
        self.path = os.fsdecode(name) if isinstance(name, str | bytes) and name else "<file>"
        is_seekable = file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")
        self._file = file if is_seekable else io.BytesIO(file.read())
        self._locks: dict[int, threading.Lock] = {}
        # Anything else with a descriptor, such as a GzipFile, may give other bytes than it holds.
        self._is_plain = type(file.raw if type(file) is io.BufferedReader else file) is io.FileIO
        self._is_plain &= is_seekable

    def _lock(self) -> threading.Lock:
        """One for each process, since a forked child may inherit its parent's while it is held."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def open(self, path: str, mode: int) -> BinaryIO:
        return self._file

    def close(self, file: BinaryIO) -> None:
        pass

    def path_info(self, path: str) -> Info:
        return self.file_info(self._file)

    def file_info(self, file: BinaryIO) -> Info:
        if self._is_plain:
            found = os.fstat(file.fileno())
            return Info(found.st_size, found.st_mtime_ns)
        with self._lock():
            position = file.tell()
            file.seek(0, os.SEEK_END)
            size = file.tell()
            file.seek(position)
        return Info(size)

    def read(self, file: BinaryIO, offset: int, size: int) -> Any:
        if self._is_plain:
            # A forked child shares the file's position, so it must not be used.
            return os.pread(file.fileno(), size, offset)
        with self._lock():
            position = file.tell()
            file.seek(offset)
            content = file.read(size)
            file.seek(position)
        return content

    def read_many(self, file: BinaryIO, ranges: list[tuple[int, int]]) -> Iterator[Any]:
        for offset, size in ranges:
            content = self.read(file, offset, size)
            if 0 < len(content) < size:
                content = bytearray(content)
                while len(content) < size and (
                    more := self.read(file, offset + len(content), size - len(content))
                ):
                    content += more
            yield content

    def __reduce__(self) -> NoReturn:
        raise TypeError("what was opened from a file object cannot be pickled; use a path or bytes")

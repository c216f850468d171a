"""Filesystems for which one of fsspec's usual calls is wrong or wasteful."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
from collections.abc import Sequence
from typing import Any

from .._filesystem import Info
from .._libraries import optional
from .base import Entry, Range, Store, system_error


class MemoryStore(Store):
    def create(self, content: bytes) -> None:
        memory = optional("fsspec.implementations.memory", "a URL")
        file = memory.MemoryFile(self.fs, self.path, content)
        if self.fs.store.setdefault(self.path, file) is not file:
            raise system_error(errno.EEXIST)


class CachedStore(Store):
    """A local copy, as `simplecache::` keeps. It may be older than the object."""

    is_async = False

    def info(self) -> Info:
        """fsspec asks the store for the size, but reads the copy."""
        stored = super().info()
        if stored.is_folder:
            return stored
        with self.fs.open(self.path, "rb") as copy:
            size = copy.seek(0, os.SEEK_END)
        return Info(size, stored.version if size == stored.size else size)


class HubStore(Store):
    """The Hugging Face Hub describes a file by listing its whole folder, and rations requests."""

    def forget(self) -> None:
        folder = ("folder", self.path.rstrip("/").rpartition("/")[0])
        if not self.hints.get(folder):
            self.fs.invalidate_cache(self.path)
            self.hints.add(folder, True)

    def list(self) -> Sequence[Entry]:
        self.fs.invalidate_cache(self.path)
        self.hints.add(("folder", self.path.rstrip("/")), True)
        return super().list()

    def list_first(self, count: int) -> Sequence[Entry]:
        return self.list() if self.info().is_folder else ()

    def _read_range(self, wanted: Range) -> bytes:
        part: bytes = self.fs.cat_file(self.path, wanted[0], sum(wanted), cache_type="none")
        return part


class _Sibling:
    """A file under a hidden name beside its target, with the calls of an uncommitted one."""

    def __init__(self, fs: Any, path: str) -> None:
        folder, slash, _ = path.rpartition("/")
        self._fs, self._path = fs, path
        self._temporary = f"{folder}{slash}_{secrets.token_hex(8)}.batten.tmp"
        self._file = fs.open(self._temporary, "wb")
        self.write, self.close = self._file.write, self._file.close

    def commit(self) -> None:
        self._fs.mv(self._temporary, self._path)

    def discard(self) -> None:
        with contextlib.suppress(Exception):  # The failure that led here is the one to report.
            self._file.close()
            self._fs.rm_file(self._temporary)


class FileServerStore(Store):
    """FTP and SFTP. fsspec stages their uploads in the server's /tmp, which a user may not have."""

    def open_uncommitted(self) -> Any:
        self._make_folder()
        return _Sibling(self.fs, self.path)

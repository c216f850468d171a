"""One path of any filesystem of fsspec's, by way of the calls that all of them have."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import hashlib
import os
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._errors import StaleError
from .._filesystem import Info
from .._libraries import optional
from .retry import retrying, retrying_async
from .upload import Upload, discard

Range = tuple[int, int]

FOLDER = Info(0, is_folder=True)
_CONCURRENT_REQUESTS = 16
# The stores' names for what changes with an object's content, the most reliable first.
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "sha", "md5Hash", "CRC"),
    *("mtime", "LastModified", "last_modified", "Last-Modified", "updated", "modify", "created"),
)


class Entry(NamedTuple):
    name: str
    is_folder: bool


class ShortRead(OSError):
    def __init__(self, wanted: Range, size: int | None = None) -> None:
        got = "ended early" if size is None else f"has {size}"
        text = f"short read: the answer for {wanted[1]} bytes at {wanted[0]} {got}"
        super().__init__(errno.EIO, text)


def system_error(code: int, text: str | None = None) -> OSError:
    return OSError(code, text or os.strerror(code))


def changed(how: str = "replaced") -> StaleError:
    return StaleError(f"the object was {how} since it was opened; open it again")


def ranges_ignored() -> OSError:
    text = "the server ignores range requests; download the file, or open its bytes"
    return system_error(errno.ENOTSUP, text)


def version_of(details: Mapping[str, Any]) -> int:
    """The same in every process."""
    mark = next((details[key] for key in _VERSION_KEYS if details.get(key)), "")
    return int.from_bytes(hashlib.blake2b(str(mark).encode(), digest_size=8).digest())


class Hints:
    """What recent listings said about paths, so that one `open` does not ask twice."""

    _LIFETIME = 10.0

    def __init__(self) -> None:
        self._known: dict[object, tuple[float, Any]] = {}

    def add(self, key: object, value: object) -> None:
        self._known[key] = time.monotonic() + self._LIFETIME, value

    def get(self, key: object) -> Any:
        expiry, value = self._known.get(key, (0.0, None))
        return value if time.monotonic() < expiry else None

    def clear(self) -> None:
        """A write may make any of them wrong."""
        self._known.clear()

    def take(self, key: object) -> Any:
        """A second question about a path is about a later moment, so it must reach the store."""
        value = self.get(key)
        self._known.pop(key, None)
        return value


class Store:
    """Each method is one attempt, but for `read` and uploads, which repeat their own requests."""

    # Whether a large upload can be taken back, so that it may start before the file is whole.
    streams_uploads = False

    def __init__(self, fs: Any, path: str, hints: Hints) -> None:
        self.fs = fs
        self.path = path
        self.hints = hints

    @property
    def is_async(self) -> bool:
        return bool(self.fs.async_impl)

    def forget(self) -> None:
        """fsspec would answer from its cached listing of the path, or of the path's folder."""
        self.fs.invalidate_cache(self.path)
        self.fs.invalidate_cache(self.path.rstrip("/"))
        self.fs.invalidate_cache(self.path.rstrip("/").rpartition("/")[0])

    def info(self) -> Info:
        self.forget()
        return self._info_of(self.fs.info(self.path))

    @staticmethod
    def _info_of(details: Mapping[str, Any]) -> Info:
        if details["type"] == "directory":
            return FOLDER
        if details.get("size") is None:
            raise system_error(errno.ENOTSUP, "the store does not tell the object's size")
        return Info(details["size"], version_of(details))

    def list(self) -> Sequence[Entry]:
        self.forget()
        found = [(each["name"].rstrip("/"), each) for each in self.fs.ls(self.path, detail=True)]
        return [
            Entry(name.rpartition("/")[2], details["type"] == "directory")
            for name, details in found
            # Some consoles make an empty object that stands for the folder itself.
            if name.strip("/") != self.path.strip("/")
        ]

    def list_first(self, count: int) -> Sequence[Entry]:
        """At least the first `count` entries in the order of their bytes."""
        return self.list()

    def get(self) -> bytes:
        try:
            content: bytes = self.fs.cat_file(self.path)
        except OSError:
            raise
        except Exception:
            self.info()  # FTP, for one, has errors of its own for a missing file.
            raise
        return content

    def read(self, ranges: Sequence[Range], opened: Info) -> Sequence[bytes]:
        if self.is_async:
            parts = self._fetch_all(ranges, opened)
        else:
            parts = [retrying(self._read_range, wanted) for wanted in ranges]
        if retrying(self.info) != opened:
            raise changed()
        for wanted, part in zip(ranges, parts, strict=True):
            if len(part) != wanted[1]:
                raise ranges_ignored() if len(part) > wanted[1] else ShortRead(wanted, len(part))
        return parts

    def upload(self) -> Upload:
        return Upload(self, self.streams_uploads)

    def put(self, content: bytes) -> None:
        file = self.open_uncommitted()
        try:
            file.write(content)
            file.close()
            file.commit()
        except BaseException:
            discard(file)
            raise

    def open_uncommitted(self) -> Any:
        self._make_folder()
        file = self.fs.open(self.path, "wb", autocommit=False)
        with contextlib.suppress(ValueError):
            self.fs.transaction.files.remove(file)
        return file

    def create(self, content: bytes) -> None:
        """fsspec's own "create" mode looks and then writes, so two writers could both succeed."""
        raise system_error(errno.ENOTSUP, "of fsspec's stores, only S3, GCS and Azure can")

    def remove(self) -> None:
        self.fs.rm_file(self.path)

    def _make_folder(self) -> None:
        if not self.is_async:  # The others are object stores, which have no folders to make.
            with contextlib.suppress(NotImplementedError):
                self.fs.makedirs(self.fs._parent(self.path), exist_ok=True)

    def _read_range(self, wanted: Range) -> bytes:
        part: bytes = self.fs.cat_file(self.path, wanted[0], sum(wanted))
        return part

    async def _fetch(self, wanted: Range, opened: Info) -> bytes:
        part: bytes = await self.fs._cat_file(self.path, start=wanted[0], end=sum(wanted))
        return part

    async def _fetch_whole(self, wanted: Range, opened: Info) -> bytes:
        return await retrying_async(self._fetch, wanted, opened)

    def _run(self, call: Any, *arguments: object) -> Any:
        return optional("fsspec.asyn", "a URL").sync(self.fs.loop, call, *arguments)

    def _fetch_all(self, ranges: Sequence[Range], opened: Info) -> Sequence[bytes]:
        parts = [b""] * len(ranges)
        waiting = iter(enumerate(ranges))

        async def work() -> None:
            for index, wanted in waiting:
                parts[index] = await self._fetch_whole(wanted, opened)

        async def run() -> None:
            count = min(len(ranges), _CONCURRENT_REQUESTS)
            workers = [asyncio.ensure_future(work()) for _ in range(count)]
            try:
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()

        self._run(run)
        return parts


def range_in(headers: Mapping[str, Any], offset: int) -> tuple[int, int] | None:
    """The sizes of the answer and of its object, if it answers a request from `offset` on."""
    found = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", headers.get("Content-Range") or "")
    if not found or not int(found[1]) == offset <= int(found[2]):
        return None
    return int(found[2]) + 1 - offset, int(found[3])


class VersionedStore(Store):
    """One whose every answer names its version, so that a read takes no second request.

    fsspec's `cat_file` does not say which version it read, nor whether the server honoured the
    range, so these stores are asked directly.
    """

    def read(self, ranges: Sequence[Range], opened: Info) -> Sequence[bytes]:
        return self._fetch_all(ranges, opened)

    async def _fetch_whole(self, wanted: Range, opened: Info) -> bytes:
        """A server may answer with only the start of a range (RFC 9110, 15.3.7)."""
        parts, (offset, left) = [], wanted
        while left > 0:
            parts.append(await retrying_async(self._fetch, (offset, left), opened))
            offset, left = offset + len(parts[-1]), left - len(parts[-1])
        return b"".join(parts)

    @staticmethod
    def _check(headers: Mapping[str, Any], wanted: Range, opened: Info, is_range: bool) -> Range:
        """The start of `wanted` that the answer claims to hold."""
        if not is_range and wanted != (0, opened.size):
            raise ranges_ignored()
        sizes = range_in(headers, wanted[0]) if is_range else (opened.size, opened.size)
        if sizes is None:
            raise system_error(errno.EIO, f"asked for bytes at {wanted[0]}, the server sent others")
        if Info(sizes[1], version_of(headers)) != opened:
            raise changed()
        return wanted[0], min(wanted[1], sizes[0])

    @staticmethod
    async def _body(stream: Any, wanted: Range) -> bytes:
        """Takes no more than was asked for, whatever the server sends."""
        parts, left = [], wanted[1]
        try:
            while left > 0 and (part := await stream.read(left)):
                parts.append(part)
                left -= len(part)
        except TimeoutError:
            raise
        except Exception as error:
            raise ShortRead(wanted) from error
        if left > 0:
            raise ShortRead(wanted, wanted[1] - left)
        return b"".join(parts)

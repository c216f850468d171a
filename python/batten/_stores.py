"""What Batten needs of fsspec's filesystems: versions, exact ranges, and all-or-nothing uploads.

fsspec's own `cat_file` does not say which version of an object it read, nor whether a server
honoured the range. S3 and HTTP answers do say so, and are therefore asked for directly.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from ._errors import StaleError
from ._filesystem import Info
from ._libraries import optional

Range = tuple[int, int]

_CONCURRENT_REQUESTS = 16
_ATTEMPTS = 3
_COPY_SIZE = 8 << 20
# The stores' names for what changes with an object's content, the most reliable first.
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "sha", "md5Hash", "CRC"),
    *("mtime", "LastModified", "last_modified", "Last-Modified", "updated", "modify", "created"),
)
_FOLDER = Info(0, is_folder=True)

# A forked child must never finalize these, which would take their sockets from its parent's loop.
_kept_alive: dict[int, Any] = {}


class ShortRead(OSError):
    def __init__(self, wanted: Range, size: int | None = None) -> None:
        got = "ended early" if size is None else f"has {size}"
        text = f"short read: the answer for {wanted[1]} bytes at {wanted[0]} {got}"
        super().__init__(errno.EIO, text)


def system_error(code: int, text: str | None = None) -> OSError:
    return OSError(code, text or os.strerror(code))


def changed(how: str = "replaced") -> StaleError:
    return StaleError(f"the object was {how} since it was opened; open it again")


def _version_of(details: Mapping[str, Any]) -> int:
    """The same in every process."""
    mark = next((details[key] for key in _VERSION_KEYS if details.get(key)), "")
    return int.from_bytes(hashlib.blake2b(str(mark).encode(), digest_size=8).digest())


def _ranges_ignored() -> OSError:
    text = "the server ignores range requests; download the file, or open its bytes"
    return system_error(errno.ENOTSUP, text)


def _size_in(content_range: str | None, offset: int) -> int | None:
    """The object's size, if this answers a request that starts at `offset`."""
    found = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", content_range or "")
    return int(found[2]) if found and int(found[1]) == offset else None


class Upload:
    """An object that nobody sees before `publish`."""

    def __init__(self, store: Store, is_spooled: bool) -> None:
        self._store = store
        self._spool = tempfile.TemporaryFile() if is_spooled else None  # noqa: SIM115
        self._remote = None if is_spooled else store.open_uncommitted()

    def write(self, content: bytes) -> None:
        target: Any = self._spool or self._remote
        target.write(content)

    def publish(self) -> None:
        remote = self._remote = self._remote or self._store.open_uncommitted()
        if self._spool:
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, remote, _COPY_SIZE)
        remote.close()
        remote.commit()
        self._remote = None

    def close(self) -> None:
        remote, self._remote = self._remote, None
        if self._spool:
            self._spool.close()
        if remote is not None:
            # Otherwise fsspec would send what is buffered when the file is collected.
            with contextlib.suppress(AttributeError):
                remote.closed = True
            remote.discard()


class Store:
    """One path of any filesystem."""

    def __init__(self, fs: Any, path: str) -> None:
        self.fs = fs
        self.path = path

    def info(self) -> Info:
        self.fs.invalidate_cache(self.path)
        details = self.fs.info(self.path)
        if details["type"] == "directory":
            return _FOLDER
        if details.get("size") is None:
            raise system_error(errno.ENOTSUP, "the store does not tell the object's size")
        return Info(details["size"], _version_of(details))

    def list(self) -> Iterator[tuple[str, bool]]:
        self.fs.invalidate_cache(self.path)
        for entry in self.fs.ls(self.path, detail=True):
            name = entry["name"].rstrip("/")
            # Some consoles make an empty object that stands for the folder itself.
            if name.strip("/") != self.path.strip("/"):
                yield name.rpartition("/")[2], entry["type"] == "directory"

    def read(self, ranges: Sequence[Range], opened: Info) -> Sequence[bytes]:
        if self.fs.async_impl:
            parts = self._fetch_all(ranges, opened)
        else:
            parts = [self.fs.cat_file(self.path, at, at + size) for at, size in ranges]
        if self.info() != opened:
            raise changed()
        for wanted, part in zip(ranges, parts, strict=True):
            if len(part) != wanted[1]:
                raise _ranges_ignored() if len(part) > wanted[1] else ShortRead(wanted, len(part))
        return parts

    def upload(self) -> Upload:
        """Not every filesystem can take back a write, so none starts before the file is whole."""
        return Upload(self, is_spooled=True)

    def open_uncommitted(self) -> Any:
        if not self.fs.async_impl:  # The others are object stores, which have no folders to make.
            with contextlib.suppress(NotImplementedError):
                self.fs.makedirs(self.fs._parent(self.path), exist_ok=True)
        file = self.fs.open(self.path, "wb", autocommit=False)
        with contextlib.suppress(ValueError):
            self.fs.transaction.files.remove(file)
        return file

    def remove(self) -> None:
        self.fs.rm_file(self.path)

    async def _fetch(self, wanted: Range, opened: Info) -> bytes:
        part: bytes = await self.fs._cat_file(self.path, start=wanted[0], end=sum(wanted))
        return part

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

    async def _fetch_whole(self, wanted: Range, opened: Info) -> bytes:
        for _ in range(_ATTEMPTS - 1):
            with contextlib.suppress(ShortRead):
                return await self._fetch(wanted, opened)
        return await self._fetch(wanted, opened)


class VersionedStore(Store):
    """One whose every answer names its version, so that a read takes no second request."""

    def read(self, ranges: Sequence[Range], opened: Info) -> Sequence[bytes]:
        return self._fetch_all(ranges, opened)

    @staticmethod
    def _check(headers: Mapping[str, Any], wanted: Range, opened: Info, is_range: bool) -> None:
        if not is_range and wanted != (0, opened.size):
            raise _ranges_ignored()
        size = _size_in(headers.get("Content-Range"), wanted[0]) if is_range else opened.size
        if size is None:
            raise system_error(errno.EIO, f"asked for bytes at {wanted[0]}, the server sent others")
        if Info(size, _version_of(headers)) != opened:
            raise changed()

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


class S3Store(VersionedStore):
    def upload(self) -> Upload:
        return Upload(self, is_spooled=False)

    async def _fetch(self, wanted: Range, opened: Info) -> bytes:
        bucket, key, version = self.fs.split_path(self.path)
        answer = await self.fs._call_s3(
            "get_object",
            Bucket=bucket,
            Key=key,
            Range=f"bytes={wanted[0]}-{sum(wanted) - 1}",
            **({"VersionId": version} if version else {}),
            **self.fs.req_kw,
        )
        try:
            headers = {**answer, "Content-Range": answer.get("ContentRange")}
            self._check(headers, wanted, opened, "ContentRange" in answer)
            return await self._body(answer["Body"], wanted)
        finally:
            answer["Body"].close()


class HttpStore(VersionedStore):
    """A URL that ends in '/', or is sent on to one, is a folder whose page links to its entries."""

    def info(self) -> Info:
        info: Info = _FOLDER if self.path.endswith("/") else self._run(self._probe)
        return info

    def list(self) -> Iterator[tuple[str, bool]]:
        address, _, query = self.path.partition("?")
        if query:
            raise system_error(errno.ENOTSUP, "a folder's URL cannot have a query")
        folder = address.rstrip("/") + "/"
        for link in self.fs.ls(folder, detail=False):
            name = unquote(link.removeprefix(folder).removeprefix("./"))
            entry = name.removesuffix("/")
            if link.startswith(folder) and entry and not re.search("[/?#]|^[.]+$", entry):
                yield entry, name.endswith("/")

    def upload(self) -> Upload:
        raise system_error(errno.EROFS, "an HTTP URL can only be read")

    async def _get(self, wanted: Range) -> Any:
        options = dict(self.fs.kwargs)
        options["headers"] = {
            **options.get("headers", {}),
            "Range": f"bytes={wanted[0]}-{sum(wanted) - 1}",
            "Accept-Encoding": "identity",
        }
        session = await self.fs.set_session()
        return await session.get(self.fs.encode_url(self.path), **options)

    @staticmethod
    def _check_status(answer: Any) -> None:
        codes = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
        if answer.status not in (200, 206):
            text = f"the server answered {answer.status} {answer.reason}"
            raise system_error(codes.get(answer.status, errno.EIO), text)

    async def _probe(self) -> Info:
        """Not by HEAD, which a signed URL does not allow, and which would not try a range."""
        async with await self._get((0, 1)) as answer:
            if answer.status == 416 or (answer.status == 200 and answer.content_length == 0):
                return Info(0)
            self._check_status(answer)
            if answer.url.path.endswith("/") and answer.content_type == "text/html":
                return _FOLDER
            size = _size_in(answer.headers.get("Content-Range"), 0)
            if answer.status != 206 or size is None:
                raise _ranges_ignored()
            await self._body(answer.content, (0, 1))  # Lets the connection serve again.
            return Info(size, _version_of(answer.headers))

    async def _fetch(self, wanted: Range, opened: Info) -> bytes:
        async with await self._get(wanted) as answer:
            self._check_status(answer)
            self._check(answer.headers, wanted, opened, answer.status == 206)
            return await self._body(answer.content, wanted)


def store_of(url: str, options: Mapping[str, Any]) -> Store:
    """For this process and thread. fsspec keeps the connections between calls."""
    fsspec = optional("fsspec", "a URL")
    if url.lower().startswith(("http://", "https://")):
        store: Store = HttpStore(fsspec.filesystem("http", **options), url)
    else:
        fs, path = fsspec.core.url_to_fs(url, **options)
        is_s3 = type(fs).__module__.partition(".")[0] == "s3fs"
        store = (S3Store if is_s3 else Store)(fs, path)
    if store.fs.async_impl:
        _kept_alive[id(store.fs)] = store.fs
    return store

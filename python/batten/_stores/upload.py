"""An object in the making, which nobody sees before it is published."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from typing import Any, Protocol

from .retry import retrying

# Up to this size an object waits in memory, and is then stored by one request.
_SMALL_OBJECT = 48 << 20
_COPY_SIZE = 8 << 20


class Target(Protocol):
    def put(self, content: bytes) -> None: ...
    def open_uncommitted(self) -> Any: ...


def discard(file: Any) -> None:
    """Takes back a file from `open_uncommitted`."""
    # Otherwise fsspec would send what is buffered when the file is collected.
    with contextlib.suppress(AttributeError):
        file.closed = True
    file.discard()


class Upload:
    """A large object streams to a store that can take it back. For others it waits on the disk."""

    def __init__(self, target: Target, streams: bool) -> None:
        self._target = target
        self._streams = streams
        self._size = 0
        self._parts: list[bytes] = []
        self._spool: Any = None
        self._remote: Any = None

    def write(self, content: bytes) -> None:
        self._parts.append(content)
        self._size += len(content)
        if self._size <= _SMALL_OBJECT:
            return
        if self._streams:
            sink = self._remote = self._remote or self._target.open_uncommitted()
        else:
            sink = self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115
        while self._parts:
            sink.write(self._parts.pop(0))

    def publish(self) -> None:
        if self._size <= _SMALL_OBJECT:
            retrying(self._target.put, b"".join(self._parts))
            return
        if self._spool:
            self._remote = self._target.open_uncommitted()
            self._spool.seek(0)
            shutil.copyfileobj(self._spool, self._remote, _COPY_SIZE)
        self._remote.close()
        self._remote.commit()
        self._remote = None

    def close(self) -> None:
        remote, self._remote, self._parts = self._remote, None, []
        if self._spool:
            self._spool.close()
        if remote is not None:
            discard(remote)

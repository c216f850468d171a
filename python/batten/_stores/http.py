"""Files behind a web server, which can only be read."""

from __future__ import annotations

import errno
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from .._filesystem import Info
from .base import (
    FOLDER,
    Entry,
    Range,
    VersionedStore,
    range_in,
    ranges_ignored,
    system_error,
    version_of,
)
from .retry import BadStatus
from .upload import Upload


class HttpStore(VersionedStore):
    """A URL that ends in '/', or is sent on to one, is a folder whose page links to its entries."""

    def info(self) -> Info:
        info: Info = FOLDER if self.path.endswith("/") else self._run(self._probe)
        return info

    def list(self) -> Sequence[Entry]:
        address, _, query = self.path.partition("?")
        if query:
            raise system_error(errno.ENOTSUP, "a folder's URL cannot have a query")
        folder = address.rstrip("/") + "/"
        entries = []
        for link in self.fs.ls(folder, detail=False):
            name = unquote(link.removeprefix(folder).removeprefix("./"))
            entry = name.removesuffix("/")
            if link.startswith(folder) and entry and not re.search("[/?#]|^[.]+$", entry):
                entries.append(Entry(entry, name.endswith("/")))
        return entries

    def list_first(self, count: int) -> Sequence[Entry]:
        """Without an index page, a folder would seem to be empty."""
        raise system_error(errno.ENOTSUP, "a web server need not list its folders")

    def get(self) -> bytes:
        content: bytes = self._run(self._get_whole)
        return content

    def upload(self) -> Upload:
        raise system_error(errno.EROFS, "an HTTP URL can only be read")

    def create(self, content: bytes) -> None:
        raise system_error(errno.ENOTSUP, "an HTTP URL can only be read")

    async def _get(self, wanted: Range | None) -> Any:
        options = dict(self.fs.kwargs)
        options["headers"] = {**options.get("headers", {}), "Accept-Encoding": "identity"}
        if wanted:
            options["headers"]["Range"] = f"bytes={wanted[0]}-{sum(wanted) - 1}"
        session = await self.fs.set_session()
        return await session.get(self.fs.encode_url(self.path), **options)

    @staticmethod
    def _check_status(answer: Any) -> None:
        codes = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
        text = f"the server answered {answer.status} {answer.reason}"
        if answer.status in codes:
            raise system_error(codes[answer.status], text)
        if answer.status not in (200, 206):
            raise BadStatus(answer.status, text, answer.headers.get("Retry-After", ""))

    async def _probe(self) -> Info:
        """Not by HEAD, which a signed URL does not allow, and which would not try a range."""
        async with await self._get((0, 1)) as answer:
            if answer.status == 416 or (answer.status == 200 and answer.content_length == 0):
                return Info(0)
            self._check_status(answer)
            if answer.url.path.endswith("/") and answer.content_type == "text/html":
                return FOLDER
            sizes = range_in(answer.headers, 0)
            if answer.status != 206 or sizes is None:
                raise ranges_ignored()
            await self._body(answer.content, (0, 1))  # Lets the connection serve again.
            return Info(sizes[1], version_of(answer.headers))

    async def _get_whole(self) -> Any:
        async with await self._get(None) as answer:
            self._check_status(answer)
            return await answer.read()

    async def _fetch(self, wanted: Range, opened: Info) -> bytes:
        async with await self._get(wanted) as answer:
            self._check_status(answer)
            sent = self._check(answer.headers, wanted, opened, answer.status == 206)
            return await self._body(answer.content, sent)

"""The stores that can create an object on condition that it is absent: S3, GCS and Azure."""

from __future__ import annotations

import base64
import errno
import functools
import hashlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._filesystem import Info
from .base import FOLDER, Entry, Range, Store, VersionedStore, system_error, version_of
from .retry import http_status_of
from .shortcut import shortcut_to

_PAGE = 1000  # The most keys that S3 gives in one answer.
_SMALL_PUT = 1 << 20  # Beyond this size, botocore is a small share of the time that a PUT takes.


class CloudStore(Store):
    def put(self, content: bytes) -> None:
        self._pipe(content)

    def create(self, content: bytes) -> None:
        try:
            # Not open("xb"), for which s3fs leaves the condition out if the object is empty.
            self._pipe(content, mode="create")
        except Exception as error:
            status = http_status_of(error)
            if status == 412:  # s3fs knows it only by a detail that other servers than AWS omit.
                raise system_error(errno.EEXIST) from None
            if status == 501:
                raise system_error(errno.ENOTSUP, "the server lacks If-None-Match") from None
            raise

    def _pipe(self, content: bytes, **options: str) -> None:
        self.fs.pipe_file(self.path, content, **options)

    def _bucket_and_prefix(self) -> tuple[str, str]:
        bucket, key, _ = self.fs.split_path(self.path)
        return bucket, key.rstrip("/") + "/" if key else ""


class GcsStore(CloudStore):
    def list_first(self, count: int) -> Sequence[Entry]:
        bucket, prefix = self._bucket_and_prefix()
        page = self.fs.call("GET", "b/{}/o", bucket, prefix=prefix, maxResults=count, json_out=True)
        names = [item["name"].removeprefix(prefix) for item in page.get("items", [])]
        if len(names) < count and "nextPageToken" in page:
            return self.list()
        return [Entry(name, False) for name in names]


class AzureStore(CloudStore):
    def list_first(self, count: int) -> Sequence[Entry]:
        entries: Sequence[Entry] = self._run(self._list_first, count)
        return entries

    async def _list_first(self, count: int) -> Sequence[Entry]:
        container, prefix = self._bucket_and_prefix()
        entries = []
        async with self.fs.service_client.get_container_client(container) as client:
            async for blob in client.list_blobs(name_starts_with=prefix, results_per_page=count):
                entries.append(Entry(blob.name.removeprefix(prefix), False))
                if len(entries) == count:
                    break
        return entries


class S3Store(CloudStore, VersionedStore):
    """Its listings give sizes and ETags, which spare a request for each file and each partition."""

    streams_uploads = True

    def info(self) -> Info:
        """Opening asks several times about a folder or a glob, which takes two requests."""
        if hinted := self.hints.take(("info", self.path)):
            assert isinstance(hinted, Info)
            return hinted
        if self.hints.get(("is folder", self.path)):
            return FOLDER
        if self.hints.get(("is glob", self.path)):
            raise FileNotFoundError
        try:
            info = self._info_of(self.fs.info(self.path, refresh=True))
        except FileNotFoundError:
            if re.search(r"[*?[]", self.path.rpartition("/")[2]):
                self.hints.add(("is glob", self.path), True)
            raise
        if info.is_folder:
            self.hints.add(("is folder", self.path), True)
        return info

    def list(self) -> Sequence[Entry]:
        bucket, prefix = self._bucket_and_prefix()
        if not bucket:
            return super().list()
        if hinted := self.hints.take(("list", bucket, prefix)):
            return tuple(hinted)
        entries = [self._entry_of(item, bucket, prefix) for item in self._items(Delimiter="/")]
        if not entries and prefix:
            self.fs.info(self.path, refresh=True)  # Raises if there is no such folder.
        partitions = [entry.name for entry in entries if entry.is_folder and "=" in entry.name]
        if len(partitions) > 2:
            # A glob may want few partitions of a huge tree, but a writer checks all its folder's.
            most = None if Entry("_COMMITS", True) in entries else _PAGE
            stem = os.path.commonprefix(partitions)  # noqa: RUF071, since it is to end at "day=".
            self._hint_partitions(stem, most)
        # Some consoles make an empty object that stands for the folder itself.
        return [entry for entry in entries if entry.name]

    def list_first(self, count: int) -> Sequence[Entry]:
        if self._is_directory_bucket():  # It lists its keys in no order.
            return self.list()
        _, prefix = self._bucket_and_prefix()
        items = zip(range(count), self._items(MaxKeys=count), strict=False)
        return [Entry(item["Key"].removeprefix(prefix), False) for _, item in items]

    def get(self) -> bytes:
        content: bytes = self._run(self._get)
        return content

    def _is_directory_bucket(self) -> bool:
        return self._bucket_and_prefix()[0].endswith("--x-s3")

    def _pipe(self, content: bytes, **options: str) -> None:
        if self._is_directory_bucket():  # It takes no MD5.
            super()._pipe(content, **options)
            return
        # Without a digest, SeaweedFS stores an empty object if the client dies before the body.
        digest = base64.b64encode(hashlib.md5(content, usedforsecurity=False).digest()).decode()
        put = functools.partial(
            self.fs._pipe_file, self.path, content, ContentMD5=digest, **options
        )
        headers = {"Content-MD5": digest}
        if options.get("mode") == "create":
            headers["If-None-Match"] = "*"
        bucket, key, _ = self.fs.split_path(self.path)
        shortcut, is_small = shortcut_to(self.fs, bucket), len(content) <= _SMALL_PUT
        if is_small and shortcut.try_put(key, content, headers):
            self.fs.invalidate_cache(self.path)
        elif is_small and shortcut.is_due:
            self._run(shortcut.learn, self.fs, bucket, key, put)
        else:
            self._run(put)

    def _items(self, stem: str = "", **options: object) -> Iterator[Mapping[str, Any]]:
        """The objects and folders under the path. s3fs's own listing cannot stop early."""
        bucket, prefix = self._bucket_and_prefix()
        options = {"Prefix": prefix + stem, **self.fs.req_kw, **options}
        while True:
            page = self.fs.call_s3("list_objects_v2", Bucket=bucket, **options)
            yield from page.get("CommonPrefixes", [])
            yield from page.get("Contents", [])
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _entry_of(self, item: Mapping[str, Any], bucket: str, prefix: str) -> Entry:
        if "Prefix" in item:
            return Entry(item["Prefix"].removeprefix(prefix).rstrip("/"), True)
        name, tag = item["Key"].removeprefix(prefix), item.get("ETag", "")
        # Manifests and logs change. Servers list the ETags of multipart objects in several forms.
        if not name.startswith("_") and tag.startswith('"') and "-" not in tag:
            self.hints.add(
                ("info", f"{bucket}/{item['Key']}"), Info(item["Size"], version_of(item))
            )
        return Entry(name, False)

    def _hint_partitions(self, stem: str, most: int | None) -> None:
        """A recursive listing answers for every partition whose name starts with `stem`, unless
        they hold `most` objects or more."""
        bucket, top = self._bucket_and_prefix()
        items = list(itertools.islice(self._items(stem, MaxKeys=_PAGE), most))
        if len(items) == most:
            return
        folders: dict[str, set[Entry]] = {}
        for item in items:
            prefix = top
            *above, name = item["Key"].removeprefix(top).split("/")
            for folder in above:
                folders.setdefault(prefix, set()).add(Entry(folder, True))
                prefix += folder + "/"
            if name:
                folders.setdefault(prefix, set()).add(self._entry_of(item, bucket, prefix))
        for prefix, entries in folders.items():
            # Another library's log, or a Batten folder's, must be listed when it is asked for.
            if prefix != top and "=" in prefix.split("/")[-2]:
                self.hints.add(("list", bucket, prefix), entries)

    async def _request(self, **options: object) -> Any:
        bucket, key, version = self.fs.split_path(self.path)
        if version:
            options["VersionId"] = version
        return await self.fs._call_s3(
            "get_object", Bucket=bucket, Key=key, **self.fs.req_kw, **options
        )

    async def _get(self) -> bytes:
        """s3fs's `cat_file` may ask for the size first."""
        answer = await self._request()
        try:
            content: bytes = await answer["Body"].read()  # It checks the length.
            return content
        finally:
            answer["Body"].close()

    async def _fetch(self, wanted: Range, opened: Info) -> bytes:
        answer = await self._request(Range=f"bytes={wanted[0]}-{sum(wanted) - 1}")
        try:
            headers = {**answer, "Content-Range": answer.get("ContentRange")}
            sent = self._check(headers, wanted, opened, "ContentRange" in answer)
            return await self._body(answer["Body"], sent)
        finally:
            answer["Body"].close()

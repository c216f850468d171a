"""URLs as a filesystem for the library (see _filesystem.py): an object store, by way of fsspec."""

from __future__ import annotations

import errno
import functools
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from . import _urls
from ._enums import Storage
from ._errors import StaleError, failure_of
from ._filesystem import CREATE, READ, Info
from ._libraries import check_scheme, optional
from ._stores import store_of
from ._stores.base import Hints, Range, Store, changed, system_error
from ._stores.retry import is_forbidden, retrying
from ._stores.upload import Upload
from ._urls import Mount

Path: TypeAlias = str | os.PathLike[str]
StorageOptions: TypeAlias = Mapping[str, Any]
P = ParamSpec("P")
T = TypeVar("T")

# One connection is slower than several, so a longer range is fetched in parts.
_PART_SIZE = 16 << 20
# These would shut off fsspec's reuse of connections, or its own event loop.
_IGNORED_OPTIONS = ("skip_instance_cache", "asynchronous")


@dataclass
class _File:
    path: str
    info: Info
    upload: Upload | None = None


def _discreet(
    method: Callable[Concatenate[Remote, P], T],
) -> Callable[Concatenate[Remote, P], T]:
    """Replaces a failure by one that holds no secret, and is chained to none that does."""

    @functools.wraps(method)
    def call(self: Remote, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return method(self, *arguments, **keywords)
        except StaleError as error:
            code, text = errno.ESTALE, str(error)
        except Exception as error:
            code, words = failure_of(error)
            code = errno.EACCES if is_forbidden(error) else code
            is_bare = isinstance(error, FileNotFoundError) and not error.strerror
            text = "there is no such object" if is_bare else self.redact(words.decode())
        raise system_error(code, text)

    return call


class Remote:
    """Holds no connection and no lock, so it serves any thread, and a forked child too."""

    capabilities = Storage.OBJECTS | Storage.IMMUTABLE | Storage.HIGH_LATENCY

    def __init__(self, mounts: Iterable[Mount], options: StorageOptions) -> None:
        self._mounts = {mount.shown: mount for mount in mounts}
        self._options = dict(options)
        self._hints = Hints()

    def __repr__(self) -> str:
        return "<batten remote storage>"

    def __reduce__(self) -> tuple[object, ...]:
        return restore, (tuple(map(tuple, self._mounts.values())), self._options)

    def only_for(self, path: str) -> Remote:
        """What a piece takes along: not the URLs of its dataset's other files."""
        return Remote([self._mount_of(path)], self._options)

    def redact(self, text: str) -> str:
        return _urls.redact(text, self._mounts.values(), self._options)

    def _mount_of(self, path: str) -> Mount:
        above = path
        while above not in self._mounts:
            if not above:
                raise system_error(errno.ENOENT)
            above = above[:-1] if above.endswith("/") else above[: above.rfind("/") + 1]
        return self._mounts[above]

    def _store_of(self, path: str) -> Store:
        url = self._mount_of(path).url_of(path)
        return store_of(url, self._options if _urls.is_url(url) else {}, self._hints)

    @_discreet
    def path_info(self, path: str) -> Info:
        return retrying(self._store_of(path).info)

    @_discreet
    def list(self, folder: str) -> Sequence[tuple[str, bool]]:
        return retrying(self._store_of(folder).list)

    @_discreet
    def list_first(self, folder: str, count: int) -> Sequence[tuple[str, bool]]:
        return retrying(self._store_of(folder).list_first, count)

    @_discreet
    def get_object(self, path: str) -> bytes:
        return retrying(self._store_of(path).get)

    @_discreet
    def create_object(self, path: str, content: bytes) -> None:
        """One attempt. After a failure the library reads the object, to see what happened."""
        self._hints.clear()
        self._store_of(path).create(content)

    @_discreet
    def open(self, path: str, mode: int) -> _File:
        store = self._store_of(path)
        if mode == CREATE:
            return _File(path, Info(0), store.upload())
        if mode != READ:
            raise system_error(errno.ENOTSUP, "an object cannot be changed in place")
        info = retrying(store.info)
        if info.is_folder:
            raise system_error(errno.EISDIR)
        return _File(path, info)

    @_discreet
    def close(self, file: _File) -> None:
        if file.upload is not None:
            file.upload.close()

    def file_info(self, file: _File) -> Info:
        return file.info

    def read(self, file: _File, offset: int, size: int) -> bytes:
        return self.read_many(file, [(offset, max(min(size, file.info.size - offset), 0))])[0]

    @_discreet
    def read_many(self, file: _File, ranges: Sequence[Range]) -> Sequence[bytes]:
        cuts = [
            [
                (at, min(_PART_SIZE, start + size - at))
                for at in range(start, start + size, _PART_SIZE)
            ]
            for start, size in ranges
        ]
        wanted = [part for cut in cuts for part in cut]
        parts = iter(self._fetch(file, wanted) if wanted else ())
        return [b"".join([next(parts) for _ in cut]) for cut in cuts]

    def _fetch(self, file: _File, ranges: Sequence[Range]) -> Sequence[bytes]:
        store = self._store_of(file.path)
        try:
            return store.read(ranges, file.info)
        except FileNotFoundError:
            raise changed("removed") from None
        except OSError:
            # Such as for a range beyond the end of a shorter object.
            if retrying(store.info) != file.info:
                raise changed() from None
            raise

    @_discreet
    def write(self, file: _File, offset: int, content: bytes) -> None:
        if file.upload is None or offset != file.info.size:
            raise system_error(errno.ENOTSUP, "an object is written once, in order")
        file.upload.write(content)
        file.info = Info(offset + len(content))

    @_discreet
    def sync(self, file: _File) -> None:
        if file.upload is not None:
            self._hints.clear()
            file.upload.publish()

    @_discreet
    def remove(self, path: str) -> None:
        retrying(self._store_of(path).remove)


_restored: weakref.WeakValueDictionary[object, Remote] = weakref.WeakValueDictionary()


def restore(mounts: tuple[tuple[str, str, str], ...], options: StorageOptions) -> Remote:
    """Pickles name this function, so its place and its arguments must stay.

    Equal handles share one object, by which the library knows that it has a file's footer already.
    """
    remote = _restored.get(mounts)
    if remote is None or remote._options != options:
        remote = _restored[mounts] = Remote((Mount(*mount) for mount in mounts), options)
    return remote


def _add_mount(mounts: dict[str, Mount], path: str | os.PathLike[str]) -> str:
    if (local := _urls.local_path(path)) is not None:
        mounts[""] = Mount("", "", "")
        return os.path.abspath(local)
    shown, mount = _urls.split(os.fsdecode(path))
    if mounts.setdefault(mount.shown, mount) == mount:
        return shown
    # URLs that differ only in what is hidden are told apart by a number.
    numbered = f"{mount.shown}#{len(mounts) + 1}"
    mounts[numbered] = mount._replace(shown=numbered)
    return numbered + shown[len(mount.shown) :]


def locate(
    paths: Iterable[str | os.PathLike[str]], options: StorageOptions | None
) -> tuple[tuple[bytes, ...], Remote | None]:
    """The paths for the library, and their filesystem, which is None if all are local."""
    paths = list(paths)
    local = [os.fsencode(found) for found in map(_urls.local_path, paths) if found is not None]
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"storage_options is a dict, not {type(options).__qualname__}")
    if len(local) == len(paths):
        return tuple(local), None
    for url in filter(_urls.is_url, paths):
        check_scheme(str(url).partition("://")[0].rpartition("::")[2].lower())
    optional("fsspec", "a URL")
    mounts: dict[str, Mount] = {}
    shown = tuple(os.fsencode(_add_mount(mounts, path)) for path in paths)
    kept = {key: value for key, value in (options or {}).items() if key not in _IGNORED_OPTIONS}
    return shown, Remote(mounts.values(), kept)

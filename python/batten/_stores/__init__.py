"""What Batten needs of fsspec's filesystems: versions, exact ranges, all-or-nothing uploads, and
creating an object only if it is absent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._libraries import optional
from .base import Hints, Store
from .cloud import AzureStore, GcsStore, S3Store
from .http import HttpStore
from .others import CachedStore, FileServerStore, HubStore, MemoryStore

# By the name of a filesystem's class, or of one that it extends, so that nothing is imported.
_KINDS: dict[str, type[Store]] = {
    "S3FileSystem": S3Store,
    "GCSFileSystem": GcsStore,
    "AzureBlobFileSystem": AzureStore,
    "MemoryFileSystem": MemoryStore,
    "WholeFileCacheFileSystem": CachedStore,
    "HfFileSystem": HubStore,
    "FTPFileSystem": FileServerStore,
    "SFTPFileSystem": FileServerStore,
}
# A forked child must never finalize these, which would take their sockets from its parent's loop.
_kept_alive: dict[int, Any] = {}


def _store_for(fs: Any, path: str, hints: Hints) -> Store:
    classes = [each.__name__ for each in type(fs).__mro__]
    if "DirFileSystem" in classes:  # It claims to be asynchronous, whatever it wraps.
        return _store_for(fs.fs, f"{fs.path.rstrip('/')}/{path.lstrip('/')}", hints)
    kind = next((_KINDS[name] for name in classes if name in _KINDS), Store)
    return kind(fs, path, hints)


def store_of(url: str, options: Mapping[str, Any], hints: Hints) -> Store:
    """For this process and thread. fsspec keeps the connections between calls."""
    fsspec = optional("fsspec", "a URL")
    if url.lower().startswith(("http://", "https://")):
        store: Store = HttpStore(fsspec.filesystem("http", **options), url, hints)
    else:
        fs, path = fsspec.core.url_to_fs(url, **options)
        store = _store_for(fs, path, hints)
    if store.fs.async_impl:
        _kept_alive[id(store.fs)] = store.fs
    return store

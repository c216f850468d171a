"""The limits that the whole process works within."""

from __future__ import annotations

from operator import index
from types import EllipsisType

from . import _core
from ._enums import positive

_SPECIAL = _core.enumeration("config_values")


def _setting(name: str, given: int | EllipsisType | None) -> int | None:
    if given is ...:
        return None
    if given is None:
        return _SPECIAL["default"]
    if name != "cache_bytes":
        return positive(name, given)
    if index(given) < 0:
        raise ValueError(f"{name} must be at least 0, not {given!r}")
    return index(given) or _SPECIAL["no cache"]


def configure(
    *,
    threads: int | EllipsisType | None = ...,
    cache_bytes: int | EllipsisType | None = ...,
    memory_limit: int | EllipsisType | None = ...,
) -> dict[str, int]:
    """Sets the process's defaults, and returns all three as they then are.

    An argument that is left out stays as it is, and `None` goes back to the default.

    `threads` serves calls that name no number of their own. It defaults to the least of the CPU
    affinity, the cgroup's CPU quota and `OMP_NUM_THREADS`. `cache_bytes` bounds what is kept
    between calls, and defaults to 256 MiB or an eighth of `memory_limit`, whichever is less.
    `memory_limit` is the default of `max_decoded_bytes`, and itself defaults to the lesser of the
    machine's memory and the cgroup's limit.
    """
    given = {"threads": threads, "cache_bytes": cache_bytes, "memory_limit": memory_limit}
    _core.configure({name: _setting(name, value) for name, value in given.items()})
    return _core.config_in_force()

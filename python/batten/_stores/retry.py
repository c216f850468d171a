"""Repeating a request after a passing failure, with exponential back-off and jitter.

The stores' clients repeat some failures themselves, but each has its own gaps.
"""

from __future__ import annotations

import asyncio
import errno
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

_ATTEMPTS = 8
# In seconds. No attempt starts once the patience is used up.
_FIRST_PAUSE, _PATIENCE = 0.02, 60.0
_PASSING_STATUSES = frozenset({408, 409, 429, 500, 502, 503, 504})
# By name, since any of their packages may be absent: aiohttp, botocore, Azure's and httpx.
_PASSING_CLASSES = frozenset(
    {
        *("TimeoutError", "ConnectionResetError", "BrokenPipeError", "ShortRead"),
        *("ServerDisconnectedError", "ClientPayloadError", "HTTPClientError"),
        *("IncompleteReadError", "ServiceResponseError", "TimeoutException", "RemoteProtocolError"),
    }
)
# A server that is restarting takes no connections, and needs seconds rather than milliseconds.
_UNREACHABLE_CLASSES = frozenset(
    {
        "ConnectionRefusedError",
        "EndpointConnectionError",
        "ClientConnectorError",
        "ServiceRequestError",
        "ConnectError",
    }
)
_PAUSE_IF_UNREACHABLE = 1.0
_jitter = random.SystemRandom()  # Forked workers must not all pause alike.


class BadStatus(OSError):
    """An HTTP server's answer that is no success, and no verdict on the path either."""

    def __init__(self, status: int, text: str, retry_after: str) -> None:
        super().__init__(errno.EIO, text)
        self.status = status
        self.least_pause = int(retry_after) if retry_after.isdecimal() else 0


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def http_status_of(error: BaseException) -> int | None:
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        if isinstance(response, dict):  # botocore's
            found = [response.get("ResponseMetadata", {}).get("HTTPStatusCode")]
        else:
            found = [getattr(cause, name, None) for name in ("status", "status_code", "code")]
            found.append(getattr(response, "status_code", None))
        for status in found:
            if isinstance(status, int):
                return status
    return None


def is_forbidden(error: BaseException) -> bool:
    """Only s3fs raises PermissionError for that. gcsfs tells it by its words alone."""
    return http_status_of(error) in (401, 403) or str(error).startswith("Forbidden: ")


def _is_among(error: BaseException, classes: frozenset[str]) -> bool:
    return any(kind.__name__ in classes for cause in _causes(error) for kind in type(cause).__mro__)


def _is_passing(error: BaseException) -> bool:
    is_listed = _is_among(error, _PASSING_CLASSES | _UNREACHABLE_CLASSES)
    return is_listed or http_status_of(error) in _PASSING_STATUSES


class _Attempts:
    def __init__(self) -> None:
        self._failures = 0
        self._give_up_at = time.monotonic() + _PATIENCE

    def pause_after(self, error: Exception) -> float:
        """Raises `error` unless another attempt should follow."""
        pause = _jitter.uniform(0, _FIRST_PAUSE * 2**self._failures)
        pause += error.least_pause if isinstance(error, BadStatus) else 0
        pause += _PAUSE_IF_UNREACHABLE if _is_among(error, _UNREACHABLE_CLASSES) else 0
        self._failures += 1
        is_last = self._failures == _ATTEMPTS or time.monotonic() + pause > self._give_up_at
        if is_last or not _is_passing(error):
            raise error
        return pause


def retrying(request: Callable[..., T], *arguments: object) -> T:
    attempts = _Attempts()
    while True:
        try:
            return request(*arguments)
        except Exception as error:
            pause = attempts.pause_after(error)
        time.sleep(pause)


async def retrying_async(request: Callable[..., Awaitable[T]], *arguments: object) -> T:
    attempts = _Attempts()
    while True:
        try:
            return await request(*arguments)
        except Exception as error:
            pause = attempts.pause_after(error)
        await asyncio.sleep(pause)

"""A shortcut past botocore for a quick run of small PUTs to one S3 bucket.

botocore and its event loop take longer over a small PUT than a nearby server does, and most of that
goes on working out what they worked out for the PUT before. So one ordinary PUT is watched for its
address and its signer. Those that follow are signed by that signer, and sent by `http.client`.

1. Only a plain client is bypassed: it has no proxy, no hooks, and no option that changes requests.
2. What was learned holds for a few seconds. botocore renews credentials minutes before they expire.
3. Anything unexpected ends the shortcut, so botocore handles redirects and words refusals.
"""

from __future__ import annotations

import asyncio
import collections
import errno
import functools
import http.client
import os
import re
import ssl
import time
import weakref
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from .._libraries import optional
from .base import system_error
from .retry import BadStatus

# In seconds. It is below the time after which servers close an idle connection.
_LIFETIME = 10.0
# Fewer PUTs in that time would not repay a second connection.
_PUTS_BEFORE_SHORTCUT = 4
_HARMLESS_OPTIONS = {
    *("aws_access_key_id", "aws_secret_access_key", "aws_session_token", "region_name"),
    *("endpoint_url", "use_ssl", "verify", "signature_version", "s3", "retries"),
    *("connect_timeout", "read_timeout", "max_pool_connections"),
}
_HOOKS = [
    f"{step}.s3.PutObject"
    for step in (
        *("provide-client-params", "before-parameter-build", "before-call"),
        *("request-created", "before-sign", "before-send", "after-call"),
    )
]


def _has_hooks(client: Any) -> bool:
    """botocore has no public way to tell."""
    hooks = client.meta.events._emitter._handlers
    return any(
        not str(getattr(hook, "__module__", "")).startswith(("botocore.", "aiobotocore."))
        for event in _HOOKS
        for hook in hooks.prefix_search(event)
    )


def _is_plain(fs: Any, url: str) -> bool:
    return (
        type(fs).__name__ == "S3FileSystem"
        and not (fs.s3_additional_kwargs or fs.req_kw or "session" in fs.storage_options)
        and {*fs.client_kwargs, *fs.config_kwargs} <= _HARMLESS_OPTIONS
        and fs.client_kwargs.get("verify") is not False
        and not optional("botocore.utils", "S3").get_environ_proxies(url)
    )


@functools.cache
def _tls_trusting(bundle: str | bool) -> ssl.SSLContext:
    path = optional("botocore.httpsession", "S3").get_cert_path(bundle)
    return ssl.create_default_context(cafile=path)


def _bundle_of(fs: Any) -> str | bool:
    """The certificates that botocore trusts, where True stands for its own."""
    chosen = fs.client_kwargs.get("verify") or fs.session.get_config_variable("ca_bundle")
    return chosen or os.environ.get("REQUESTS_CA_BUNDLE") or True


def _close_all(connections: collections.deque[http.client.HTTPConnection]) -> None:
    while connections:
        connections.pop().close()


class _Route:
    """Where a bucket's objects are, how to sign for them, and the idle connections to there."""

    def __init__(self, fs: Any, client: Any, base_url: str, signer: Any) -> None:
        self.client = client
        self._base_url, self._base = base_url, urlsplit(base_url)
        self._signer = signer
        self._bundle = _bundle_of(fs)
        self._request_class = optional("botocore.awsrequest", "S3").AWSRequest
        self._idle: collections.deque[http.client.HTTPConnection] = collections.deque()
        weakref.finalize(self, _close_all, self._idle)

    def _connection(self) -> http.client.HTTPConnection:
        try:
            return self._idle.pop()
        except IndexError:
            host, timeout = self._base.netloc, self.client.meta.config.read_timeout
        if self._base.scheme == "http":
            return http.client.HTTPConnection(host, timeout=timeout)
        context = _tls_trusting(self._bundle)
        return http.client.HTTPSConnection(host, timeout=timeout, context=context)

    def put(self, key: str, content: bytes, headers: Mapping[str, str]) -> int:
        """Returns the answer's status."""
        name = quote(key)
        request = self._request_class("PUT", self._base_url + name, headers, content)
        self._signer.add_auth(request)
        connection = self._connection()
        try:
            connection.request("PUT", self._base.path + name, content, request.headers)
            answer = connection.getresponse()
            answer.read()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return answer.status


class Shortcut:
    """For one filesystem and bucket, and so for one process. Any thread may use it."""

    def __init__(self) -> None:
        self._route: _Route | None = None
        self._expiry = 0.0
        self._puts = 0

    def try_put(self, key: str, content: bytes, headers: Mapping[str, str]) -> bool:
        """False if nothing was stored, and the PUT must go the ordinary way."""
        if (now := time.monotonic()) > self._expiry:
            self._route, self._expiry, self._puts = None, now + _LIFETIME, 0
        self._puts += 1
        route = self._route
        if route is None or _has_hooks(route.client):
            return False
        try:
            status = route.put(key, content, headers)
        except (OSError, http.client.HTTPException) as error:
            self._route = None
            raise system_error(errno.ECONNRESET, f"the connection failed: {error}") from None
        if status == 412 and "If-None-Match" in headers:
            raise system_error(errno.EEXIST)
        if status != 200:
            self._route = None
        if status >= 500:  # The object may have been stored all the same.
            raise BadStatus(status, f"the server answered {status}", "")
        return status == 200

    @property
    def is_due(self) -> bool:
        """Whether the PUT that `try_put` has just declined should go through `learn`."""
        return self._puts == _PUTS_BEFORE_SHORTCUT

    async def learn(
        self, fs: Any, bucket: str, key: str, put: Callable[[], Awaitable[None]]
    ) -> None:
        """Makes the ordinary PUT, and opens the shortcut if that allows it."""
        await fs.set_session()
        client, task, seen = await fs.get_s3(bucket), asyncio.current_task(), []

        def watch(request: Any, request_signer: Any, **_: object) -> None:
            if asyncio.current_task() is task:
                seen.append((request, request_signer))

        client.meta.events.register("before-sign.s3.PutObject", watch)
        try:
            await put()
        finally:
            client.meta.events.unregister("before-sign.s3.PutObject", watch)
        if not seen:
            return
        request, signers = seen[-1]
        authorization = request.headers.get("Authorization", "")
        scope = re.match(r"AWS4-HMAC-SHA256 Credential=\S+/([^/]+)/s3/aws4_request", authorization)
        base_url = request.url.removesuffix(quote(key))
        if scope and base_url != request.url and _is_plain(fs, base_url):
            signer = await signers.get_auth_instance("s3", scope[1], "s3v4")
            self._route = _Route(fs, client, base_url, signer)


_shortcuts: dict[tuple[int, int, str], Shortcut] = collections.defaultdict(Shortcut)


def shortcut_to(fs: Any, bucket: str) -> Shortcut:
    """A filesystem is never freed (see __init__.py), so its id stays its own."""
    return _shortcuts[os.getpid(), id(fs), bucket]

"""Taking URLs apart, so that the library sees and reports only what is no secret."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

# One letter would be a drive. What leads to "::" is a wrapper in one of fsspec's chains.
_START = re.compile(r"(?P<wrappers>(?:[A-Za-z][\w+.-]+::)*)(?P<scheme>[A-Za-z][\w+.-]+)://")
# Secret keys often hold a '/' that nobody escaped.
_USER = re.compile(r"[^/?]*@|[^/:?\[]*:(?!\d*(?:[/?#]|$))[^@]*@(?:[^/?]*@)?")
_CHAIN = re.compile(r"::(?=(?:[A-Za-z][\w+.-]+::)*[A-Za-z][\w+.-]+://)")
# Outside HTTP a '?' is a wildcard, unless a parameter follows it.
_QUERY = re.compile(r"\?(?=\w[\w-]+=)")
_WILDCARD = re.compile(r"[*?\[]")
_SECRETS_IN_TEXT = re.compile(r"(?<=://)[^/\s'\"]*@|\?[\w%-]+=[^\s'\"]*")
_ARCHIVES = ("zip", "tar", "libarchive")
_HIDDEN = "***"
_SHORTEST_SECRET = 4


class Mount(NamedTuple):
    """The library's paths under `shown` stand for URLs of `head`, the rest, and `tail`."""

    shown: str
    head: str
    tail: str

    @property
    def is_http(self) -> bool:
        return self.shown.lower().startswith(("http://", "https://"))

    def url_of(self, path: str) -> str:
        rest = path[len(self.shown) :]
        return self.head + (quote(rest, safe="/=") if self.is_http else rest) + self.tail


def is_url(path: object) -> bool:
    return isinstance(path, str) and _START.match(path) is not None


def local_path(path: str | os.PathLike[str]) -> str | None:
    """What a path or a `file://` URL names; None for any other URL."""
    text = os.fsdecode(path)
    if not is_url(text):
        return os.path.expanduser(text) if text.startswith("~/") else text
    found = re.match(r"(?:file|local)://(?:localhost(?=/))?", text, re.IGNORECASE)
    if not found:
        return None
    # Browsers and pathlib escape such URLs, but fsspec does not.
    text = text[found.end() :]
    return text if os.path.lexists(text) else unquote(text, errors="surrogateescape")


def split(url: str) -> tuple[str, Mount]:
    """The path that the library is given for `url`, and the mount that leads back from it."""
    start = _START.match(url)
    assert start is not None
    rest, tail = url[start.end() :], ""
    if chain := _CHAIN.search(rest):
        rest, tail = rest[: chain.start()], rest[chain.start() :]
    elif start["scheme"] in _ARCHIVES and "::" in rest:  # A handle needs the whole path.
        rest, _, archive = rest.partition("::")
        tail = "::file://" + os.path.abspath(os.path.expanduser(archive))
    user = found.group() if (found := _USER.match(rest)) else ""
    rest = rest[len(user) :]
    is_http = start["scheme"].lower() in ("http", "https")
    if query := (re.search("[?#]", rest) if is_http else _QUERY.search(rest)):
        rest, tail = rest[: query.start()], rest[query.start() :] + tail
    host = rest.partition("/")[0] if is_http else ""
    wildcard = _WILDCARD.search(rest, len(host))
    fixed = rest[: max(rest.rfind("/", 0, wildcard.start()), 0)] if wildcard else rest.rstrip("/")
    scheme = start["scheme"] + "://"
    return scheme + rest, Mount(scheme + fixed, start.group() + user + fixed, tail)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(item)


def redact(text: str, mounts: Iterable[Mount], options: Mapping[str, object]) -> str:
    """Another library's message, without the options' values and the URLs' credentials."""
    secrets = set(_texts_in(options))
    for mount in mounts:
        for link in _CHAIN.split(mount.head + mount.tail):
            user = _USER.match(link.partition("://")[2])
            secrets.update(user.group()[:-1].split(":", 1) if user else ())
        secrets.update(part.partition("=")[2] for part in re.split("[?&]", mount.tail))
    secrets |= {recode(secret) for secret in secrets for recode in (unquote, quote)}
    text = _SECRETS_IN_TEXT.sub("", text)
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, _HIDDEN)
    return text

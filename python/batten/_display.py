"""Short texts for reprs, and the notebook view. Stored text is escaped in both."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

_ITEMS, _NAMES, _ROWS, _COLUMNS, _WIDTH = 3, 6, 5, 20, 60

# The names that lead to a field, its sparkline or the reason for having none, and which it is.
Trend: TypeAlias = tuple[tuple[str, ...], str, bool]


def printable(text: str) -> str:
    """`text` with escapes for the characters that a terminal would obey, or could not show."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shorten(text: str, width: int = _WIDTH) -> str:
    text = printable(text[: width + 1])
    return text if len(text) <= width else text[: width - 3] + "..."


def _listed(texts: Iterable[str], total: int, most: int) -> str:
    return ", ".join([*islice(texts, most), *(["..."] if total > most else [])])


def columns(names: Sequence[str]) -> str:
    listed = _listed((shorten(name, 24) for name in names), len(names), _NAMES)
    return f"{count(len(names), 'column')}" + (f" ({listed})" if names else "")


def preview(value: Any, levels: int = 3) -> str:
    """The first few items of a value, a few levels deep."""
    if isinstance(value, str | bytes):
        return shorten(repr(value[:_WIDTH]))
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return f"{value.dtype}{list(value.shape)}"
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0:
        return shorten(str(value))
    if isinstance(value, dict):
        fields = (f"{shorten(key, 24)}: {preview(item, levels - 1)}" for key, item in value.items())
        return "{" + _listed(fields, len(value), _ITEMS if levels else 0) + "}"
    items = (preview(item, levels - 1) for item in value)
    return "[" + _listed(items, len(value), _ITEMS if levels else 0) + "]"


def _trend_cell(column: str, trends: Iterable[Trend]) -> str:
    """A column's trend, or those of the first fields in a column of records."""
    texts = []
    for (name, *inner), text, is_blank in trends:
        if name == column:
            drawn = f"({text})" if is_blank else text.replace(" ", "\N{EM SPACE}")
            texts.append(f"{shorten('.'.join(inner), 24)}: {drawn}" if inner else drawn)
    return _listed(texts, len(texts), _ITEMS)


def html(
    caption: str,
    fields: Iterable[tuple[str, str]],
    length: int,
    cell: Callable[[str, int], str],
    trends: Sequence[Trend],
) -> str:
    """A table of the first rows and fields. A field is a name and a type."""
    from html import escape

    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    shown = list(islice(fields, _COLUMNS))
    head = line("th", ["", *(shorten(name) for name, _ in shown)])
    head += line("td", ["", *(shorten(kind) for _, kind in shown)])
    if trends and length > 1:
        head += line("td", ["trend", *(_trend_cell(name, trends) for name, _ in shown)])
    body = "".join(
        line("td", [str(row), *(shorten(cell(name, row), 2 * _WIDTH) for name, _ in shown)])
        for row in range(min(length, _ROWS))
    )
    caption = escape(caption)
    return f"<table><caption>{caption}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"

"""Verify, recover, compact, convert and history."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from . import _core
from ._encoding import Access, Compressions, Levels, encoding_options
from ._enums import FINDING_KINDS, FORMATS, Compression, Format, choose, positive
from ._errors import message_of
from ._filesystem import bridge
from ._remote import Path, StorageOptions, locate
from ._report import Finding, Report
from ._schema import SchemaLike, handle_of
from ._table import Table

Progress: TypeAlias = Callable[[int, int], object]


def _finding_of(kind: int, path: str, message: bytes, **numbers: int) -> Finding:
    fields: dict[str, Any] = {name: None if n < 0 else n for name, n in numbers.items()}
    fields["kind"] = FINDING_KINDS[kind]
    return Finding(path=path, message=message_of(message), **fields)


def _report_of(fields: dict[str, Any]) -> Report:
    error = fields.pop("error")
    findings = tuple(_finding_of(**finding) for finding in fields.pop("findings"))
    report = Report(findings=findings, **fields)
    if error is not None:
        error.report = report
        raise error
    return report


def _options_of(
    *,
    threads: int | None,
    batch_rows: int | None = None,
    sync: bool = True,
    format: Format | None = None,
    **members: object,
) -> _core.Options:
    """A batten_maintain_options. `members` need no checking, and go to it as they are."""
    return {
        "threads": positive("threads", threads),
        "batch_rows": positive("batch_rows", batch_rows),
        "no_sync": not sync,
        "format": choose("format", format, FORMATS),
        **members,
    }


def verify(
    path: Path,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    storage_options: StorageOptions | None = None,
) -> Report:
    """Checks every checksum and all structure of a file or a folder.

    Damage raises `CorruptError`, whose `report` has every damaged place. The remains of an
    unfinished commit are reported, and are no damage. `progress(done, total)` is told of the work.
    """
    (place,), remote = locate([path], storage_options)
    options = _options_of(threads=threads, filesystem=bridge(remote))
    return _report_of(_core.verify(place, options, progress))


def recover(
    source: Path,
    target: Path,
    *,
    schema: SchemaLike | None = None,
    sibling: Path | None = None,
    format: Format | None = None,
    compression: Compression = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    storage_options: StorageOptions | None = None,
) -> Report:
    """Copies every whole and sound batch of `source`, which is never altered, to `target`.

    The report's findings say what was lost. A Parquet file with no footer needs its `schema`, or a
    `sibling`: a whole file that the same program wrote.
    """
    sources, reading = locate([source] if sibling is None else [source, sibling], storage_options)
    (place,), writing = locate([target], storage_options)
    options = _options_of(
        threads=threads,
        batch_rows=batch_rows,
        sync=sync,
        format=format,
        overwrite=overwrite,
        filesystem=bridge(reading),
        target_filesystem=bridge(writing),
        schema=None if schema is None else handle_of(schema),
        sibling=None if sibling is None else sources[1],
        **encoding_options(compression),
    )
    return _report_of(_core.recover(sources[0], place, options, progress))


def compact(
    path: Path,
    *,
    compression: Compressions = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
    part_bytes: int | None = None,
    storage_options: StorageOptions | None = None,
    compression_level: Levels = None,
    bloom_filters: str | Iterable[str] = (),
    optimize_for: Access = "scan",
) -> Report:
    """Merges a file's small batches, or a folder's small parts, crash-safely and in place.

    A folder's parts grow to about `part_bytes`, by default 256 MiB. Those near it stay as they are.
    On an object store it also removes the parts that dead writers left.
    Bloom filters are kept, and so is a sort order wherever the merged rows still have it.
    """
    (place,), remote = locate([path], storage_options)
    options = _options_of(
        filesystem=bridge(remote),
        part_bytes=positive("part_bytes", part_bytes),
        threads=threads,
        batch_rows=batch_rows,
        sync=sync,
        **encoding_options(compression, compression_level, bloom_filters, optimize_for),
    )
    return _report_of(_core.compact(place, options, progress))


def convert(
    source: Path,
    target: Path,
    *,
    format: Format | None = None,
    compression: Compressions = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    storage_options: StorageOptions | None = None,
    compression_level: Levels = None,
    bloom_filters: str | Iterable[str] = (),
    optimize_for: Access = "scan",
) -> Report:
    """Copies a snapshot of `source`, which may have a writer at work, to another layout."""
    (origin,), reading = locate([source], storage_options)
    (place,), writing = locate([target], storage_options)
    options = _options_of(
        threads=threads,
        batch_rows=batch_rows,
        sync=sync,
        format=format,
        overwrite=overwrite,
        filesystem=bridge(reading),
        target_filesystem=bridge(writing),
        **encoding_options(compression, compression_level, bloom_filters, optimize_for),
    )
    return _report_of(_core.convert(origin, place, options, progress))


def history(folder: Path, *, storage_options: StorageOptions | None = None) -> Table:
    """A row for each of a folder's commits, oldest first.

    It has the commit's `version`, `time`, `operation` and `key`, the `rows` that it added, its
    `removed_rows`, and the folder's `total_rows` after it.
    """
    (place,), remote = locate([folder], storage_options)
    return Table._of(_core.history(place, {"filesystem": bridge(remote)}))

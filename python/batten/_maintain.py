"""Verify, recover, compact and convert."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from . import _core, _display
from ._dataset import Path
from ._enums import COMPRESSIONS, FORMATS, Compression, Format, choose, positive
from ._errors import UnsupportedError, message_of
from ._filesystem import bridge
from ._remote import StorageOptions, locate
from ._schema import SchemaLike, handle_of

Progress: TypeAlias = Callable[[int, int], object]
FindingKind: TypeAlias = Literal["damage", "uncommitted", "note"]

_KINDS: tuple[FindingKind, ...] = ("damage", "uncommitted", "note")
# In the order in which the extension gives their numbers.
_PLACES = ("batch", "first_row", "rows", "offset", "size")
_COUNTS = (
    *("files", "batches", "rows"),
    *("source_files", "source_batches", "source_rows"),
    *("unchecksummed_batches", "damage_count"),
)


# Fields are given by name, so that more can come. A new one needs a default, for old pickles.
@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that maintenance noticed. A number is None if it is unknown or does not apply."""

    kind: FindingKind
    """Committed data that cannot be read, the remains of an unfinished commit, or no fault."""
    path: str
    message: str
    batch: int | None
    first_row: int | None
    rows: int | None
    offset: int | None
    size: int | None

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """What `verify` found sound, or what the other calls left in their target, and the source's."""

    files: int
    batches: int
    rows: int
    source_files: int
    source_batches: int
    source_rows: int
    unchecksummed_batches: int
    """Sound batches that carry no checksum, so that only their structure was checked."""
    damage_count: int
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        rows, files = _display.count(self.rows, "row"), _display.count(self.files, "file")
        findings = _display.count(len(self.findings), "finding")
        return f"<batten.Report {rows} in {files}; {findings}, {self.damage_count} of damage>"


def _finding_of(kind: int, path: str, text: bytes, numbers: Iterable[int]) -> Finding:
    known = {name: None if n < 0 else n for name, n in zip(_PLACES, numbers, strict=True)}
    return Finding(kind=_KINDS[kind], path=path, message=message_of(text), **known)


def _report_of(outcome: _core.Outcome) -> Report:
    counts, found, error = outcome
    findings = tuple(_finding_of(*finding) for finding in found)
    report = Report(findings=findings, **dict(zip(_COUNTS, counts, strict=True)))
    if error is not None:
        error.report = report
        raise error
    return report


def _options_of(
    threads: int | None,
    progress: Progress | None,
    compression: Compression = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    format: Format | None = None,
    overwrite: bool = False,
    schema: SchemaLike | None = None,
    sibling: bytes | None = None,
    filesystems: tuple[object, object] = (None, None),
) -> tuple[object, ...]:
    return (
        positive("threads", threads),
        progress,
        choose("compression", compression, COMPRESSIONS),
        positive("batch_rows", batch_rows),
        sync,
        choose("format", format, FORMATS),
        overwrite,
        None if schema is None else handle_of(schema),
        sibling,
        *map(bridge, filesystems),  # The source's and the target's.
    )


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
    options = _options_of(threads, progress, filesystems=(remote, None))
    return _report_of(_core.verify(place, options))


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
        threads,
        progress,
        compression,
        batch_rows,
        sync,
        format,
        overwrite,
        schema,
        None if sibling is None else sources[1],
        (reading, writing),
    )
    return _report_of(_core.recover(sources[0], place, options))


def compact(
    path: Path,
    *,
    compression: Compression = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Merges a file's small batches, or a folder's small parts, crash-safely and in place."""
    (place,), remote = locate([path], None)
    if remote is not None:
        cause = "an object store takes only whole files: convert it to another URL"
        raise UnsupportedError(f"{message_of(place)}: {cause}")
    options = _options_of(threads, progress, compression, batch_rows, sync)
    return _report_of(_core.compact(place, options))


def convert(
    source: Path,
    target: Path,
    *,
    format: Format | None = None,
    compression: Compression = "auto",
    batch_rows: int | None = None,
    sync: bool = True,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    storage_options: StorageOptions | None = None,
) -> Report:
    """Copies a snapshot of `source`, which may have a writer at work, to another layout."""
    (origin,), reading = locate([source], storage_options)
    (place,), writing = locate([target], storage_options)
    options = _options_of(
        threads,
        progress,
        compression,
        batch_rows,
        sync,
        format,
        overwrite,
        filesystems=(reading, writing),
    )
    return _report_of(_core.convert(origin, place, options))

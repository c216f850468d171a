"""What `verify`, `recover`, `compact` and `convert` return."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from . import _display

FindingKind: TypeAlias = Literal["damage", "uncommitted", "note"]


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

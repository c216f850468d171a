"""Another library's predicate, as far as a Batten filter can say it.

A filter is an OR of groups, each an AND of conditions. A translation keeps every row that the
predicate keeps. Unless it is exact it keeps others too, and the predicate must then be applied to
what is read.

Predicates have three values: true, false and null. So NOT cannot be applied to a translation.
Instead, the translators are asked either for the rows where a node is true, or for those where it
is false.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from .. import _core
from .._builder import array_of
from .._enums import COMPARISONS

# An AND of ORs multiplies the groups.
_MOST_GROUPS = 256
# Far more than any library's error in turning a decimal or an integer into a float64.
_ROUNDING = 1e-12

OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

Path = tuple[str, ...]


class Condition(NamedTuple):
    path: Path
    operator: str
    operands: tuple[_core.ArrayHandle, ...]


@dataclass(frozen=True)
class Pushdown:
    groups: tuple[tuple[Condition, ...], ...]
    is_exact: bool = True

    def __and__(self, other: Pushdown) -> Pushdown:
        fewer, more = sorted((self, other), key=lambda side: len(side.groups))
        if len(fewer.groups) > 1 and len(fewer.groups) * len(more.groups) > _MOST_GROUPS:
            return fewer.inexact()
        groups = tuple(ours + theirs for ours in self.groups for theirs in other.groups)
        return Pushdown(groups, self.is_exact and other.is_exact)

    def __or__(self, other: Pushdown) -> Pushdown:
        groups = self.groups + other.groups
        return Pushdown(groups if all(groups) else ((),), self.is_exact and other.is_exact)

    def inexact(self) -> Pushdown:
        return Pushdown(self.groups, False)

    def filter(self, schema: _core.SchemaHandle) -> _core.FilterHandle | None:
        """None keeps every row."""
        if not all(self.groups):
            return None
        # No row has a value that is in an empty set.
        nothing = [[Condition((name,), "in", ()) for name in _core.schema_names(schema)[:1]]]
        handle = _core.filter_new()
        for group in self.groups or nothing:
            _core.filter_or(handle)
            for path, operator, operands in group:
                _core.filter_add(handle, path, COMPARISONS[operator], operands)
        return handle


EVERY_ROW = Pushdown(((),))
NO_ROW = Pushdown(())
UNKNOWN = EVERY_ROW.inexact()


def where(path: Path, operator: str, *operands: _core.ArrayHandle) -> Pushdown:
    return Pushdown(((Condition(path, operator, operands),),))


def is_null(path: Path, outcome: bool) -> Pushdown:
    return where(path, "in" if outcome else "not in", array_of([None]))


def is_nan(path: Path, outcome: bool) -> Pushdown:
    """Neither outcome includes the nulls."""
    if outcome:
        return where(path, "in", array_of([math.nan]))
    return where(path, "not in", array_of([math.nan, None]))


def compared_as_float(path: Path, operator: str, number: float) -> Pushdown:
    """For an exact number that the other library rounds to a float64 before it compares."""
    margin = abs(number) * _ROUNDING
    if operator == "!=" or not math.isfinite(number):
        return UNKNOWN
    above = where(path, ">=", array_of([number - margin])) if "<" not in operator else EVERY_ROW
    below = where(path, "<=", array_of([number + margin])) if ">" not in operator else EVERY_ROW
    return (above & below).inexact()

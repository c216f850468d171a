"""Columns in plainer types, for query engines that have no tensors or no narrow floats."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from .. import _arrays, _core
from .._dataset import Dataset
from .._enums import Kind, Type
from .._errors import SchemaError
from .levels import Level, children_of, combined, is_bool8, lists_of, records_of

Path = tuple[str, ...]


@dataclass(frozen=True)
class Simplifier:
    """Narrow floats become float32, arrow.bool8 becomes bool, and tensors become nested lists."""

    # Whether a field is or holds something that the engine lacks.
    is_needed: Callable[[_core.SchemaHandle], bool]
    # With this, types depend on the schema alone: it has the rank of each field of tensors that is
    # to become lists. Without it, the tensors at hand become lists if they have one rank.
    ranks: Mapping[Path, int] | None = None

    def __call__(self, array: _core.ArrayHandle, path: Path) -> _core.ArrayHandle:
        level = Level(array)
        if not self.is_needed(level.schema):
            return array
        if is_bool8(level.schema):
            return _core.array_convert(array, _core.schema_of_dtype(level.dtype, False))
        if level.kind in (Kind.BFLOAT16, Kind.FLOAT8) or level.format == "e":
            float32 = _core.schema_of_dtype(_arrays.code_of(np.dtype(np.float32)), False)
            return _core.array_convert(array, float32)
        if level.kind == Kind.TENSOR and (lists := self._as_lists(level, path)) is not None:
            return self(lists, path)
        if level.format == "+s":
            names = _core.schema_names(level.schema)
            named = zip(names, level.children, strict=True)
            fields = [self(child, (*path, name)) for name, child in named]
            return records_of(names, fields, level.length, level.valid)
        if level.has_offsets:
            return lists_of(level.offsets(), self(level.children[0], path), True, level.valid)
        return array

    def _as_lists(self, tensors: Level, path: Path) -> _core.ArrayHandle | None:
        """None where the tensors stay structs of data and shape."""
        depends_on_values = self.ranks is not None and tensors.format == "+s"
        rank = self.ranks.get(path) if self.ranks else None
        if depends_on_values and rank is None:
            return None
        if rank is not None and len(_ranks_of(tensors)) == 0:
            return _null_lists(tensors, rank)
        try:
            return _core.ragged_from_column(_core.table_of_array(tensors.array))
        except SchemaError:
            if rank is not None:
                raise
            return None


def _field_of(tensors: Level, name: str) -> Level:
    return Level(tensors.children[_core.schema_find(tensors.schema, name)])


def _ranks_of(tensors: Level) -> _arrays.Array:
    """Those of the tensors that are not null."""
    ranks = np.diff(_field_of(tensors, "shape").offsets())
    return ranks if tensors.valid is None else ranks[tensors.valid]


def _null_lists(tensors: Level, rank: int) -> _core.ArrayHandle:
    items = _field_of(tensors, "data").children[0]
    for _ in range(rank - 1):
        items = lists_of(np.zeros(1, np.int64), items, True, None)
    return lists_of(np.zeros(tensors.length + 1, np.int64), items, True, tensors.valid)


def _tensor_paths(field: _core.SchemaHandle, path: Path) -> Iterator[Path]:
    is_struct = _core.schema_type(field) == Type.STRUCT
    if is_struct and _core.schema_kind(field) == Kind.TENSOR:
        yield path
    elif is_struct or _core.schema_kind(field) == Kind.LIST:
        for child in children_of(field):
            yield from _tensor_paths(
                child, (*path, _core.schema_name(child)) if is_struct else path
            )


def find_ranks(dataset: Dataset) -> dict[Path, int]:
    """Reads the tensors' shapes, to find the fields in which all have one rank above 0."""
    paths = _tensor_paths(dataset.schema._handle, ())
    found: dict[Path, set[int]] = {path: set() for path in paths}
    for table in dataset.scan([(*path, "shape") for path in found]) if found else ():
        for path, ranks in found.items():
            level = Level(combined(table.read([(*path, "shape")])))
            for _ in path:
                level = Level(level.children[0])
                while level.has_offsets:
                    level = Level(level.children[0])
            ranks.update(np.unique(_ranks_of(level)).tolist())
    return {path: min(ranks) for path, ranks in found.items() if len(ranks) == 1 and min(ranks) > 0}

"""Arrays taken apart into their buffers and put together again, with no copy."""

from __future__ import annotations

import struct
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import DTYPES, Array
from .._arrow import import_table
from .._enums import Type


class Level:
    """The outermost level of an array. Its buffers and children cover just its own rows."""

    def __init__(self, array: _core.ArrayHandle) -> None:
        self.array = array
        self.length = _core.array_length(array)
        self.schema = _core.array_schema(array)
        self.type = _core.schema_type(self.schema)
        self.kind = _core.schema_kind(self.schema)
        self.dtype = _core.schema_dtype(self.schema)
        level = _core.array_level(array)
        # As in Arrow's C Data interface. A dictionary has the format of its indices.
        self.format: str = level["format"]
        self.children: list[_core.ArrayHandle] = level["children"]
        self._offsets, self._values = memoryview(level["offsets"]), memoryview(level["values"])
        bits = np.frombuffer(memoryview(level["validity"]), np.uint8)
        self.valid: Array | None = None
        if bits.size:
            self.valid = np.unpackbits(bits, count=self.length, bitorder="little").view(np.bool_)

    def values(self, dtype: Any) -> Array:
        return np.frombuffer(self._values, dtype)

    def offsets(self) -> Array:
        if self.format.startswith("+w:"):
            return np.arange(self.length + 1) * self.fixed_size
        is_large = self.format in ("U", "Z", "+L", "+vL")
        return np.frombuffer(self._offsets, np.int64 if is_large else np.int32)

    @property
    def fixed_size(self) -> int:
        return int(self.format.partition(":")[2])

    @property
    def has_offsets(self) -> bool:
        """Whether this is a list or a map whose rows lie end to end in its child."""
        return self.format[:2] in ("+l", "+L", "+m", "+w")

    def to_numpy(self) -> Array:
        return _core.table_to_numpy(_core.table_of_array(self.array), None)

    def to_list(self) -> list[Any]:
        return _core.table_values(_core.table_of_array(self.array), 0, sys.maxsize, False)


class Exported:
    """An array behind Arrow's PyCapsule interface, perhaps under another schema of its layout."""

    def __init__(self, array: _core.ArrayHandle, schema: _core.SchemaHandle | None = None) -> None:
        self._array = array
        self._schema = _core.array_schema(array) if schema is None else schema

    def __arrow_c_schema__(self) -> object:
        return _core.schema_export(self._schema)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.__arrow_c_schema__(), _core.array_export(self._array)


def combined(source: Any) -> _core.ArrayHandle:
    """All rows of an Arrow source as one array: a copy only if it has several chunks."""
    return _core.table_combine(import_table(source))


def packed(valid: Array | None) -> Array | bytes:
    return b"" if valid is None else np.packbits(valid, bitorder="little")


def records_of(
    names: Sequence[str], fields: Sequence[_core.ArrayHandle], length: int, valid: Array | None
) -> _core.ArrayHandle:
    schema = _core.schema_of_record(tuple(names), tuple(map(_core.array_schema, fields)))
    return _core.array_from_buffers(schema, length, (packed(valid), b"", b""), tuple(fields))


def lists_of(
    offsets: Array, items: _core.ArrayHandle, items_may_be_null: bool, valid: Array | None
) -> _core.ArrayHandle:
    schema = _core.schema_of_list(_core.array_schema(items), items_may_be_null)
    buffers = (packed(valid), np.ascontiguousarray(offsets, np.int64), b"")
    return _core.array_from_buffers(schema, len(offsets) - 1, buffers, (items,))


def altered(
    model: _core.SchemaHandle,
    is_nullable: bool,
    metadata: Mapping[bytes, bytes],
    children: Sequence[_core.SchemaHandle],
) -> _core.SchemaHandle:
    """`model` with these children, and with this metadata beside its own."""
    pairs = {**dict(_core.schema_metadata(model)), **metadata}
    texts = (struct.pack("i", len(text)) + text for pair in pairs.items() for text in pair)
    encoded = struct.pack("i", len(pairs)) + b"".join(texts)
    capsules = tuple(map(_core.schema_export, children))
    return _core.schema_altered(model, is_nullable, encoded, capsules)


def holds(schema: _core.SchemaHandle, kinds: tuple[int, ...]) -> bool:
    """Whether a field is of one of these kinds, or has one at any depth."""
    return any(_core.schema_kind(field) in kinds for field in fields_in(schema))


def is_bool8(schema: _core.SchemaHandle) -> bool:
    """Whether a field is an arrow.bool8, which pandas and polars would show as integers."""
    return _core.schema_type(schema) == Type.INT8 and DTYPES[_core.schema_dtype(schema)].kind == "b"


def holds_bool8(schema: _core.SchemaHandle) -> bool:
    return any(map(is_bool8, fields_in(schema)))


def fields_in(schema: _core.SchemaHandle) -> Iterator[_core.SchemaHandle]:
    yield schema
    for child in children_of(schema):
        yield from fields_in(child)


def children_of(schema: _core.SchemaHandle) -> list[_core.SchemaHandle]:
    children: list[_core.SchemaHandle] = []
    while True:
        try:
            children.append(_core.schema_child(schema, len(children)))
        except IndexError:
            return children

"""Schemas, and the shorthand that declares one."""

from __future__ import annotations

import types
import typing
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Protocol, Self, TypeAlias
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._display import printable
from ._enums import Kind, Type, Unit
from ._errors import TooDeep, Unstorable


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


SchemaLike: TypeAlias = ArrowSchema | Mapping[str, Any]

MAX_DEPTH = 128


class Schema:
    """The columns of a dataset, or one field with its type. It never changes.

    `Schema(spec)` takes anything with `__arrow_c_schema__`, or a dict of names to types.
    Two schemas are equal if their names, types and nullability are; metadata does not count.
    """

    __slots__ = ("_handle",)
    _handle: _core.SchemaHandle

    def __init__(self, spec: SchemaLike) -> None:
        self._handle = handle_of(spec)

    @classmethod
    def _of(cls, handle: _core.SchemaHandle) -> Self:
        schema = object.__new__(cls)
        schema._handle = handle
        return schema

    @property
    def name(self) -> str:
        """The field's name. A dataset's schema has none."""
        return _core.schema_name(self._handle)

    @property
    def type(self) -> str:
        """The type as its values read, such as `tensor<float32>`."""
        return _core.schema_text(self._handle, False)

    @property
    def nullable(self) -> bool:
        """Whether the field may hold nulls."""
        return _core.schema_is_nullable(self._handle)

    @property
    def names(self) -> list[str]:
        """The names of the columns, or of a record's fields."""
        return _core.schema_names(self._handle)

    @property
    def metadata(self) -> dict[str | bytes, str | bytes]:
        """Keys and values are `str`, or `bytes` where they are not UTF-8."""
        return {_text(key): _text(value) for key, value in _core.schema_metadata(self._handle)}

    def __len__(self) -> int:
        return len(self.names)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str) or _core.schema_type(self._handle) != Type.STRUCT:
            return name in self.names
        try:
            return _core.schema_has(self._handle, name)
        except ValueError:  # No field's name has a NUL or a lone surrogate in it.
            return False

    def __getitem__(self, key: str | int) -> Schema:
        """The field of that name, or at that position."""
        if _core.schema_type(self._handle) != Type.STRUCT:
            raise KeyError(f"{printable(self.type)} has no fields")
        at = _core.schema_find(self._handle, key) if isinstance(key, str) else range(len(self))[key]
        return Schema._of(_core.schema_child(self._handle, at))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Schema):
            return NotImplemented
        return _core.schema_equals(self._handle, other._handle)

    def __hash__(self) -> int:
        return hash(tuple(self.names))

    def __str__(self) -> str:
        is_struct = _core.schema_type(self._handle) == Type.STRUCT
        if is_struct and (_core.schema_kind(self._handle) == Kind.RECORD or not self.name):
            return _core.schema_text(self._handle, True)
        return printable(self.type)

    def __repr__(self) -> str:
        lines = str(self).splitlines()
        if len(lines) <= 1:
            return f"<batten.Schema {''.join(lines)}>"
        shown = lines if len(lines) <= 40 else [*lines[:39], f"... {len(lines) - 39:,} more"]
        return "\n  ".join(["<batten.Schema", *shown]) + ">"

    def __arrow_c_schema__(self) -> object:
        return _core.schema_export(self._handle)

    def __getstate__(self) -> bytes:
        return bytes(_core.schema_serialize(self._handle))

    def __setstate__(self, state: bytes) -> None:
        self._handle = _core.schema_deserialize(state)


def _text(raw: bytes) -> str | bytes:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


def handle_of(spec: SchemaLike) -> _core.SchemaHandle:
    if not isinstance(spec, Mapping) and not hasattr(spec, "__arrow_c_schema__"):
        kind = type(spec).__qualname__
        raise TypeError(
            f"a schema is a dict of types, or has __arrow_c_schema__; {kind} is neither"
        )
    try:
        return _field_of(spec, 0)
    except Unstorable as error:
        raise error.as_error() from None


def _field_of(spec: Any, depth: int) -> _core.SchemaHandle:
    if depth > MAX_DEPTH:
        raise TooDeep(f"a schema is nested more than {MAX_DEPTH} deep, or holds itself")
    if isinstance(spec, Schema):
        return spec._handle
    if hasattr(type(spec), "__arrow_c_schema__"):
        return _core.schema_import(spec.__arrow_c_schema__())
    if isinstance(spec, Mapping):
        return _record_of(spec, depth)
    spec, _ = _without_none(spec)
    origin, arguments = typing.get_origin(spec), typing.get_args(spec)
    if origin is list and len(arguments) == 1:
        return _list_of(arguments[0], depth)
    if isinstance(spec, list) and len(spec) == 1:
        return _list_of(spec[0], depth)
    if origin is np.ndarray and len(arguments) == 2:
        return _core.schema_of_dtype(_dtype_code(*typing.get_args(arguments[1])), True)
    if origin is NDArray:  # An alias, in newer NumPy.
        return _core.schema_of_dtype(_dtype_code(*arguments), True)
    return _scalar_of(spec)


def _without_none(spec: Any) -> tuple[Any, bool]:
    """`X` for `X | None`, and whether None was there."""
    if typing.get_origin(spec) in (typing.Union, types.UnionType):
        others = [option for option in typing.get_args(spec) if option is not types.NoneType]
        if len(others) == 1:
            return others[0], True
    return spec, False


def _record_of(spec: Mapping[Any, Any], depth: int) -> _core.SchemaHandle:
    fields = []
    for name, field in spec.items():
        try:
            if not isinstance(name, str):
                raise Unstorable("a name must be a str")
            fields.append(_field_of(field, depth + 1))
        except Unstorable as error:
            error.blame(name)
            raise
    return _core.schema_of_record(tuple(spec), tuple(fields))


def _list_of(spec: Any, depth: int) -> _core.SchemaHandle:
    spec, may_be_null = _without_none(spec)
    return _core.schema_of_list(_field_of(spec, depth + 1), may_be_null)


def _scalar_of(spec: Any) -> _core.SchemaHandle:
    if spec is None or spec is types.NoneType:
        return _core.schema_of_type(Type.NULL)
    if spec is date:
        return _core.schema_of_type(Type.DATE32)
    for python_type, stored in _TIME_TYPES:
        if spec is python_type:
            return _core.schema_of_time(stored, Unit.us)
    if spec is UUID:
        return _core.schema_of_uuid()
    if spec is Decimal:
        return _core.schema_of_decimal(38, 18)
    if (dtype := _numpy_dtype(spec)) is not None and dtype.kind in "SUT":
        return _core.schema_of_type(Type.BINARY if dtype.kind == "S" else Type.STRING)
    return _core.schema_of_dtype(_dtype_code(spec), False)


_TIME_TYPES = ((datetime, Type.TIMESTAMP), (time, Type.TIME64), (timedelta, Type.DURATION))


def _numpy_dtype(spec: Any) -> np.dtype[Any] | None:
    try:
        return np.dtype(spec)  # type: ignore[no-any-return]
    except (TypeError, ValueError, SyntaxError):
        return None


def _dtype_code(spec: Any = object) -> int:
    if isinstance(spec, str) and spec in _arrays.NARROW_FLOATS.values():
        return _arrays.CODE_OF_NAME[spec]
    dtype = _numpy_dtype(spec)
    if dtype is None or (code := _arrays.code_of(dtype)) == _arrays.NO_DTYPE:
        raise Unstorable(
            f"{spec!r} names no type; give a dtype, a Python or Arrow type, a dict, list[...] for"
            " a list, or numpy.typing.NDArray[...] for a tensor"
        )
    return code

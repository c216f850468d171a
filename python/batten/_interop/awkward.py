"""To and from Awkward Array. Numbers and text are shared both ways, and pyarrow is not needed."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _arrays, _core
from .._arrays import Array
from .._builder import array_of
from .._enums import Kind, Type
from .._errors import SchemaError, Unstorable
from .._libraries import optional
from .._ragged import ragged
from .levels import (
    Exported,
    Level,
    combined,
    lists_of,
    packed,
    records_of,
)

# From Arrow's letters for integers to NumPy's.
_INTEGER_CODES = str.maketrans("cCsSlL", "bBhHqQ")
# As in Awkward's own files, an array that is not of records is one column of this name.
_ONLY_COLUMN = ""
_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_INTERVALS = {
    "tiM": [("months", "i4")],
    "tiD": [("days", "i4"), ("milliseconds", "i4")],
    "tin": [("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")],
}


def to_awkward(source: Any, are_rows: bool = False) -> Any:
    """An Awkward array of an Arrow source. Rows are records, whatever their columns are called."""
    ak = optional("awkward", "to_awkward()")
    level = Level(combined(source))
    maker = _LayoutMaker(ak)
    if are_rows and _core.schema_names(level.schema) == [_ONLY_COLUMN]:
        level, are_rows = Level(level.children[0]), False
    return ak.Array(maker.records(level, None) if are_rows else maker.layout(level, None))


class _LayoutMaker:
    """`shown` says which values lie beneath no null, if any do. Only their nulls are real."""

    def __init__(self, ak: Any) -> None:
        self._contents = ak.contents
        self._index = ak.index

    def layout(self, level: Level, shown: Array | None) -> Any:
        if level.type == Type.NULL:
            return self._chosen(np.full(level.length, -1), self._contents.EmptyArray())
        if level.type == Type.DICTIONARY:
            return self._dictionary(level, shown)
        if level.format == "+r":
            ends, values = map(Level, level.children)
            runs = np.repeat(np.arange(ends.length), np.diff(ends.to_numpy(), prepend=0))
            return self._chosen(runs, self.layout(values, None))
        if level.kind == Kind.TENSOR:
            return self._tensors(level, shown)
        valid = level.valid
        if valid is None:
            return self._values(level, shown)
        content = self._values(level, valid if shown is None else valid & shown)
        if shown is not None and valid[shown].all():
            return content
        mask = self._index.Index8(valid.view(np.int8))
        return self._contents.ByteMaskedArray.simplified(mask, content, valid_when=True)

    def records(self, level: Level, shown: Array | None) -> Any:
        fields = [self.layout(Level(child), shown) for child in level.children]
        names = _core.schema_names(level.schema)
        if len(set(names)) < len(names):
            raise SchemaError(f"Awkward cannot tell apart fields of one name, as in {names}")
        return self._contents.RecordArray(fields, names, length=level.length)

    def _values(self, level: Level, shown: Array | None) -> Any:
        if level.format == "+s":
            return self.records(level, shown)
        if level.format.startswith("+u"):
            return self._union(level)
        if level.format.startswith("+") and level.kind != Kind.COMPLEX:
            return self._lists(level, shown)
        if level.dtype != _arrays.NO_DTYPE:
            numbers = np.asarray(level.to_numpy())
            is_narrow = level.dtype in _arrays.NARROW_FLOATS
            return self._contents.NumpyArray(numbers.astype(np.float32) if is_narrow else numbers)
        if level.format.startswith("tt"):
            unit = _TIME_UNITS[level.format[2]]
            ticks = level.values(np.int32 if unit in ("s", "ms") else np.int64)
            return self._contents.NumpyArray(ticks.astype(f"m8[{unit}]"))
        if level.format in _INTERVALS:
            parts = level.values(_INTERVALS[level.format])
            names = [name for name, _ in _INTERVALS[level.format]]
            fields = [self._contents.NumpyArray(parts[name].copy()) for name in names]
            return self._contents.RecordArray(fields, names)
        return self._text(level)

    def _text(self, level: Level) -> Any:
        if level.format.startswith("d:"):  # Awkward has no decimals, and floats would round them.
            texts = [b"" if value is None else str(value).encode() for value in level.to_list()]
            offsets = np.cumsum([0, *map(len, texts)])
            return self._strings(offsets, np.frombuffer(b"".join(texts), np.uint8), True)
        is_string = level.format in ("u", "U", "vu")
        if level.format not in ("u", "U", "z", "Z"):
            plain = _core.schema_of_type(Type.LARGE_STRING if is_string else Type.LARGE_BINARY)
            level = Level(_core.array_convert(level.array, plain))
        return self._strings(level.offsets(), level.values(np.uint8), is_string)

    def _strings(self, offsets: Array, text: Array, is_string: bool) -> Any:
        outer, inner = ("string", "char") if is_string else ("bytestring", "byte")
        content = self._contents.NumpyArray(text, parameters={"__array__": inner})
        index = self._index.Index(offsets)
        return self._contents.ListOffsetArray(index, content, parameters={"__array__": outer})

    def _lists(self, level: Level, shown: Array | None) -> Any:
        offsets, child = level.offsets(), Level(level.children[0])
        if not level.has_offsets:  # A list view, whose rows Level has laid end to end.
            offsets = np.append(offsets[: level.length].astype(np.int64), child.length)
        shown = None if shown is None else np.repeat(shown, np.diff(offsets))
        items = self.records(child, shown) if level.format == "+m" else self.layout(child, shown)
        if level.format.startswith("+w"):
            return self._contents.RegularArray(items, level.fixed_size, zeros_length=level.length)
        return self._contents.ListOffsetArray(self._index.Index(offsets), items)

    def _chosen(self, positions: Array, content: Any) -> Any:
        """The items of `content` at `positions`, where -1 is null."""
        is_option = (positions < 0).any()
        kind = self._contents.IndexedOptionArray if is_option else self._contents.IndexedArray
        return kind.simplified(self._index.Index64(positions), content)

    def _dictionary(self, level: Level, shown: Array | None) -> Any:
        values = Level(level.children[0])
        positions = level.values(level.format.translate(_INTEGER_CODES)).astype(np.int64)
        if level.valid is not None:
            is_hidden = shown is not None and level.valid[shown].all() and values.length > 0
            positions[~level.valid] = 0 if is_hidden else -1
        return self._chosen(positions, self.layout(values, None))

    def _union(self, level: Level) -> Any:
        codes = [int(code) for code in level.format[4:].split(",") if code]
        child_of_code = np.zeros(128, np.int8)
        child_of_code[codes] = np.arange(len(codes))
        is_dense = level.format.startswith("+ud")
        positions = level.offsets()[: level.length] if is_dense else np.arange(level.length)
        contents = [self.layout(Level(child), None) for child in level.children]
        return self._either(child_of_code[level.values(np.int8)], positions, contents)

    def _either(self, tags: Array, positions: Array, contents: list[Any]) -> Any:
        positions = positions.astype(np.int64)
        if len(contents) < 2:
            return self._chosen(positions, contents[0] if contents else self._contents.EmptyArray())
        return self._contents.UnionArray.simplified(
            self._index.Index8(tags), self._index.Index64(positions), contents
        )

    def _tensors(self, level: Level, shown: Array | None) -> Any:
        try:
            lists = _core.ragged_from_column(_core.table_of_array(level.array))
        except SchemaError:
            return self._tensors_by_rank(level.to_list())
        return self.layout(Level(lists), shown)

    def _tensors_by_rank(self, tensors: list[Array | None]) -> Any:
        ranks = np.array([-1 if tensor is None else tensor.ndim for tensor in tensors])
        tags, positions = np.zeros(len(ranks), np.int8), np.zeros(len(ranks), np.int64)
        contents = []
        for tag, rank in enumerate(np.unique(ranks[ranks >= 0])):
            group = [tensor for tensor in tensors if tensor is not None and tensor.ndim == rank]
            tags[ranks == rank], positions[ranks == rank] = tag, np.arange(len(group))
            rows = ragged(group if rank else [np.ma.stack(group)])
            lists = self.layout(Level(rows._handle), None)
            contents.append(lists if rank else lists.content)
        either = self._either(tags, positions, contents)
        return self._chosen(np.where(ranks < 0, -1, np.arange(len(ranks))), either)


def _as_rows(array: Any) -> Any:
    """The same values as an Awkward array of records that are not null."""
    ak = optional("awkward", "taking an Awkward array")
    layout = ak.to_layout(array, allow_record=False)
    items = layout.content if layout.is_indexed or layout.is_option else layout
    if items.is_record and not (layout.is_option and ak.any(ak.is_none(array))):
        return array
    return ak.Array(ak.contents.RecordArray([layout], [_ONLY_COLUMN]))


def arrow_source(array: Any, are_rows: bool) -> Any:
    """An Arrow source with the same values."""
    array = _as_rows(array) if are_rows else array
    ak = optional("awkward", "taking an Awkward array")
    layout = ak.to_layout(array, allow_record=False)
    if _has_unions(layout.form):
        optional("pyarrow", "storing a union")
        if layout.is_record:
            return ak.to_arrow_table(array, extensionarray=False)
        return ak.to_arrow(array, extensionarray=False)
    try:
        return Exported(_array_of(ak.to_backend(ak.Array(layout), "cpu").layout, None))
    except Unstorable as error:
        raise error.as_error() from None


def _has_unions(form: Any) -> bool:
    inner = form.contents if form.is_record else [getattr(form, "content", None)]
    return bool(form.is_union) or any(_has_unions(part) for part in inner if part is not None)


def _array_of(layout: Any, valid: Array | None) -> _core.ArrayHandle:
    if layout.is_unknown or (layout.is_option and layout.content.is_unknown):
        nulls = _core.schema_of_type(Type.NULL)
        return _core.array_from_buffers(nulls, layout.length, (b"", b"", b""), ())
    if layout.is_option:
        masked = layout.to_ByteMaskedArray(True)
        return _array_of(masked.content[: masked.length], np.asarray(masked.mask_as_bool(True)))
    if layout.is_indexed:
        return _array_of(layout.project(), valid)
    if layout.is_record:
        fields = [_field_of(layout, name) for name in layout.fields]
        return records_of(layout.fields, fields, layout.length, valid)
    if layout.is_numpy and layout.data.ndim == 1:
        numbers = layout.data if valid is None else np.ma.MaskedArray(layout.data, ~valid)
        description = _arrays.describe(numbers)
        if description is None:
            raise Unstorable(f"no Arrow type holds the dtype {layout.dtype} exactly")
        return _core.array_from_tensor(description)
    return _lists_of(layout.to_RegularArray() if layout.is_numpy else layout, valid)


def _field_of(records: Any, name: str) -> _core.ArrayHandle:
    try:
        return _array_of(records.content(name)[: records.length], None)
    except Unstorable as error:
        error.blame(name)
        raise


def _lists_of(layout: Any, valid: Array | None) -> _core.ArrayHandle:
    lists = layout.to_ListOffsetArray64(True)
    offsets = np.asarray(lists.offsets.data)
    content = lists.content[: int(offsets[-1])]
    meaning = layout.parameter("__array__")
    if meaning in ("string", "bytestring"):
        schema = _core.schema_of_type(
            Type.LARGE_STRING if meaning == "string" else Type.LARGE_BINARY
        )
        buffers = (packed(valid), np.ascontiguousarray(offsets), np.ascontiguousarray(content.data))
        return _core.array_from_buffers(schema, layout.length, buffers, ())
    if content.is_unknown:
        return lists_of(offsets, array_of([]), True, valid)
    items = _array_of(content, None)
    has_nulls = content.is_option or (content.is_numpy and Level(items).valid is not None)
    return lists_of(offsets, items, has_nulls, valid)

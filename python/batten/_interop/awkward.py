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
from .awkward_types import (
    NO_OPTION,
    ONLY_COLUMN,
    Node,
    attrs_of,
    child_nodes,
    is_option,
    needs_nodes,
    node_of_rows,
    own_node,
    parameters,
    promises_no_nulls,
    schema_of_column,
    schema_of_rows,
)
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
_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_INTERVALS = {
    "tiM": [("months", "i4")],
    "tiD": [("days", "i4"), ("milliseconds", "i4")],
    "tin": [("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")],
}


def to_awkward(source: Any, are_rows: bool = False, node: Node | None = None) -> Any:
    """An Awkward array of an Arrow source. Rows are records, whatever their columns are called.

    `node` describes a source that is one field of a table.
    """
    ak = optional("awkward", "to_awkward()")
    level = Level(combined(source))
    if not are_rows:
        return ak.Array(LayoutMaker(ak).layout(level, None, node or {}))
    return ak.Array(LayoutMaker(ak).rows(level), attrs=attrs_of(level.schema) or None)


class LayoutMaker:
    """Makes Awkward's layouts of Batten's arrays.

    `shown` says which values lie beneath no null, if any do. Only their nulls are real. `node` is
    what Awkward's metadata says of a field. It is believed only as far as the values bear it out.

    With `by_schema` a layout's form follows from the schema alone, so that parts of a table agree.
    """

    def __init__(self, ak: Any, by_schema: bool = False) -> None:
        self._contents = ak.contents
        self._index = ak.index
        self._by_schema = by_schema

    def rows(self, level: Level) -> Any:
        node = node_of_rows(level.schema)
        if _core.schema_names(level.schema) == [ONLY_COLUMN]:
            return self.layout(Level(level.children[0]), None, *child_nodes(level.schema, node))
        if not is_option(node) or self._by_schema:
            return self._records(level, None, node)
        # Awkward stores a missing row as a null in every column.
        valid = np.full(level.length, "optiontype_fields" not in node)
        for column in map(Level, level.children):
            if column.type != Type.NULL:
                valid |= True if column.valid is None else column.valid
        columns = map(Level, level.children)
        nodes = child_nodes(level.schema, node)
        optional_fields = node.get("optiontype_fields")
        if isinstance(optional_fields, list):
            nodes = [
                child if _core.schema_name(column.schema) in optional_fields else child | NO_OPTION
                for column, child in zip(columns, nodes, strict=True)
            ]
        return self._masked(self._records(level, valid, node, nodes), valid, node)

    def layout(self, level: Level, shown: Array | None, node: Node) -> Any:
        node = own_node(level.schema) | node
        if level.type == Type.NULL:
            if level.length == 0 and promises_no_nulls(node):
                return self._contents.EmptyArray()
            nothing = self._index.Index64(np.full(level.length, -1))
            return self._contents.IndexedOptionArray(
                nothing, self._contents.EmptyArray(), parameters=parameters(node, "mask")
            )
        if level.format == "+r":
            ends, values = map(Level, level.children)
            runs = np.repeat(np.arange(ends.length), np.diff(ends.to_numpy(), prepend=0))
            return self._chosen(runs, self.layout(values, None, {}))
        # An ArrayND is nested lists already. The rank of a struct's tensors is not in the schema.
        as_stored = level.format == "+l" or (self._by_schema and level.format == "+s")
        if level.kind == Kind.TENSOR and not as_stored:
            return self._tensors(level, shown)
        valid = level.valid
        has_nulls = valid is not None and not (valid if shown is None else valid[shown]).all()
        is_optional = has_nulls or self._is_optional(level, node)
        if level.type == Type.DICTIONARY:
            return self._dictionary(level, is_optional, node)
        if valid is not None:
            shown = valid if shown is None else valid & shown
        content = self._values(level, shown, node)
        if own := parameters(node, "node"):
            content = content.copy(parameters=content.parameters | own)
        if not is_optional:
            return content
        return self._masked(content, np.ones(level.length, bool) if valid is None else valid, node)

    def _is_optional(self, level: Level, node: Node) -> bool:
        """Whether a field that shows no nulls still has an option type."""
        if not _core.schema_is_nullable(level.schema) or level.format.startswith("+u"):
            return False
        return not promises_no_nulls(node) if self._by_schema else is_option(node)

    def _masked(self, content: Any, valid: Array, node: Node) -> Any:
        mask = self._index.Index8(valid.view(np.int8))
        return self._contents.ByteMaskedArray.simplified(
            mask, content, valid_when=True, parameters=parameters(node, "mask")
        )

    def _records(
        self, level: Level, shown: Array | None, node: Node, nodes: list[Node] | None = None
    ) -> Any:
        children = zip(level.children, nodes or child_nodes(level.schema, node), strict=True)
        fields = [self.layout(Level(child), shown, its) for child, its in children]
        names = _core.schema_names(level.schema)
        if len(set(names)) < len(names):
            raise SchemaError(f"Awkward cannot tell apart fields of one name, as in {names}")
        is_tuple = node.get("record_is_tuple") and names == [str(at) for at in range(len(names))]
        return self._contents.RecordArray(
            fields, None if is_tuple else names, level.length, parameters=parameters(node, "node")
        )

    def _values(self, level: Level, shown: Array | None, node: Node) -> Any:
        if level.format == "+s":
            return self._records(level, shown, node)
        if level.format.startswith("+u"):
            return self._union(level, node)
        if level.format.startswith("+") and level.kind != Kind.COMPLEX:
            return self._lists(level, shown, node)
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

    def _lists(self, level: Level, shown: Array | None, node: Node) -> Any:
        offsets, child = level.offsets(), Level(level.children[0])
        if not level.has_offsets:  # A list view, whose rows Level has laid end to end.
            offsets = np.append(offsets[: level.length].astype(np.int64), child.length)
        inner = None if shown is None else np.repeat(shown, np.diff(offsets))
        if level.format == "+m":
            items = self._records(child, inner, {})
        else:
            items = self.layout(child, inner, *child_nodes(level.schema, node))
        if level.format.startswith("+w"):
            return self._contents.RegularArray(items, level.fixed_size, zeros_length=level.length)
        if type(size := node.get("size")) is int and 0 <= size < 1 << 31:
            fits = np.diff(offsets) == size
            if (fits if shown is None else fits[shown]).all():
                return self._regular(items, offsets, fits, size)
        return self._contents.ListOffsetArray(self._index.Index(offsets), items)

    def _regular(self, items: Any, offsets: Array, fits: Array, size: int) -> Any:
        """Lists that do not fit lie beneath a null, so any items will do for them."""
        if not fits.all():
            items = items if items.length else items.form.length_one_array()
            positions = (offsets[:-1, None] + np.arange(size)) * fits[:, None]
            items = items._carry(self._index.Index64(positions.ravel()), False)
        return self._contents.RegularArray(items, size, zeros_length=len(fits))

    def _chosen(self, positions: Array, content: Any, is_optional: bool = False) -> Any:
        """The items of `content` at `positions`, where -1 is null."""
        is_optional = is_optional or bool((positions < 0).any())
        kind = self._contents.IndexedOptionArray if is_optional else self._contents.IndexedArray
        return kind.simplified(self._index.Index64(positions), content)

    def _dictionary(self, level: Level, is_optional: bool, node: Node) -> Any:
        values = self.layout(Level(level.children[0]), None, *child_nodes(level.schema, node))
        positions = level.values(level.format.translate(_INTEGER_CODES)).astype(np.int64)
        if level.valid is not None:
            positions[~level.valid] = -1 if is_optional else 0
            if not is_optional and values.length == 0:
                values = values.form.length_one_array()
        chosen = self._chosen(positions, values, is_optional)
        own = parameters(node, "node") | parameters(node, "mask")
        return chosen.copy(parameters=own) if own else chosen

    def _union(self, level: Level, node: Node) -> Any:
        codes = [int(code) for code in level.format[4:].split(",") if code]
        child_of_code = np.zeros(128, np.int8)
        child_of_code[codes] = np.arange(len(codes))
        is_dense = level.format.startswith("+ud")
        positions = level.offsets()[: level.length] if is_dense else np.arange(level.length)
        children = zip(level.children, child_nodes(level.schema, node), strict=True)
        contents = [self.layout(Level(child), None, its) for child, its in children]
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
        return self.layout(Level(lists), shown, {})

    def _tensors_by_rank(self, tensors: list[Array | None]) -> Any:
        ranks = np.array([-1 if tensor is None else tensor.ndim for tensor in tensors])
        tags, positions = np.zeros(len(ranks), np.int8), np.zeros(len(ranks), np.int64)
        contents = []
        for tag, rank in enumerate(np.unique(ranks[ranks >= 0])):
            group = [tensor for tensor in tensors if tensor is not None and tensor.ndim == rank]
            tags[ranks == rank], positions[ranks == rank] = tag, np.arange(len(group))
            rows = ragged(group if rank else [np.ma.stack(group)])
            lists = self.layout(Level(rows._handle), None, {})
            contents.append(lists if rank else lists.content)
        either = self._either(tags, positions, contents)
        return self._chosen(np.where(ranks < 0, -1, np.arange(len(ranks))), either)


def _in_one_column(array: Any) -> Any:
    ak = optional("awkward", "taking an Awkward array")
    records = ak.contents.RecordArray([ak.to_layout(array, allow_record=False)], [ONLY_COLUMN])
    return ak.Array(records, attrs=getattr(array, "attrs", None))


def _has_columns(array: Any) -> bool:
    """Whether the array is of records that are not null, whose fields can be a table's columns."""
    ak = optional("awkward", "taking an Awkward array")
    layout = ak.to_layout(array, allow_record=False)
    items = layout.content if layout.is_indexed or layout.is_option else layout
    return bool(items.is_record and not (layout.is_option and ak.any(ak.is_none(array))))


def _has_no_type(array: Any) -> bool:
    ak = optional("awkward", "taking an Awkward array")
    layout = getattr(array, "layout", array)
    return isinstance(layout, ak.contents.EmptyArray)


def as_whole_table(array: Any) -> Any:
    """No rows will follow, so even an array of no type gets its column, and can come back."""
    return _in_one_column(array) if _has_no_type(array) else array


def with_columns_as_in(names: list[str], array: Any) -> Any:
    """Keeps more rows in the form of a table's earlier ones, lest each form get its own columns."""
    if len(array) == 0:
        return array
    if names == [ONLY_COLUMN]:
        is_alike = _has_columns(array) and array.fields == names
        return array if is_alike else _in_one_column(array)
    if not names or ONLY_COLUMN in names or _has_columns(array):
        return array
    raise SchemaError(
        "the stored rows are records, but this array has rows that are missing or are no records; "
        "leave the missing ones out with ak.drop_none, or store every array as a named column"
    )


def arrow_source(array: Any, are_rows: bool) -> Any:
    """An Arrow source with the same values, whose metadata has the rest of their type."""
    ak = optional("awkward", "taking an Awkward array")
    attrs = getattr(array, "attrs", {})
    if are_rows and _has_no_type(array):
        # It has no rows and no type, so it must not decide the columns of the rows that follow.
        array = ak.contents.RecordArray([], [], length=0)
    elif are_rows and not _has_columns(array):
        array = _in_one_column(array)
    layout = ak.to_layout(array, allow_record=False)
    if _has_unions(layout.form):
        optional("pyarrow", "storing a union")
        convert = ak.to_arrow_table if layout.is_record else ak.to_arrow
        return convert(array, extensionarray=needs_nodes(layout.form))
    try:
        values = _array_of(ak.to_backend(ak.Array(layout), "cpu").layout, None)
    except Unstorable as error:
        raise error.as_error() from None
    if are_rows:
        return Exported(values, schema_of_rows(values, layout.form, attrs))
    return Exported(values, schema_of_column(values, layout.form))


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

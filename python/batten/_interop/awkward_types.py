"""What an Awkward type says beyond Arrow's, to and from the metadata that Awkward itself reads.

A node is the JSON object that describes one field. src/metadata/awkward.h says where nodes lie, and
the C library keeps them true while a table changes.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .. import _core
from .._enums import Kind, Type
from .._errors import SchemaError, warn
from .levels import Level, altered, children_of

Node = dict[str, Any]

# As in Awkward's own files, an array that is not of records is one column of this name.
ONLY_COLUMN = ""
NO_OPTION: Node = {"option_type": "False"}

_TREE_KEY = b"awkward_array_metadata"
_NODE_KEY = b"awkward:node"
_ROWS_KEY = b"ak:parameters"
_ATTRS_KEY = b"AWKWARD_ATTRS"
_MASKS = ("UnmaskedArray", "BitMaskedArray", "ByteMaskedArray", "IndexedOptionArray")
_TEXT = ("string", "bytestring")


def _json_under(schema: _core.SchemaHandle, key: bytes, kind: type) -> Any:
    """Metadata that is not what Awkward would have written counts as absent."""
    text = dict(_core.schema_metadata(schema)).get(key)
    try:
        value = text and json.loads(text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, kind) else kind()


def has_nodes(rows: _core.SchemaHandle) -> bool:
    return any(key == _TREE_KEY for key, _ in _core.schema_metadata(rows))


def attrs_of(rows: _core.SchemaHandle) -> dict[str, Any]:
    return dict(_json_under(rows, _ATTRS_KEY, dict))


def node_of_rows(rows: _core.SchemaHandle) -> Node:
    node: Node = {}
    for item in _json_under(rows, _ROWS_KEY, list):
        for key, value in item.items() if isinstance(item, dict) else ():
            if key in _MASKS:
                node |= {"mask_type": key, "mask_parameters": value}
            else:
                node["node_parameters" if key == "RecordArray" else key] = value
    columns = _json_under(rows, _TREE_KEY, dict).items()
    nodes = [child | {"field_name": name} for name, child in columns if isinstance(child, dict)]
    return node | {"subfield_metadata": nodes}


def own_node(field: _core.SchemaHandle) -> Node:
    """The node that a field carries in its own metadata."""
    metadata = dict(_core.schema_metadata(field))
    is_extension = metadata.get(b"ARROW:extension:name") == b"awkward"
    node: Node = _json_under(
        field, b"ARROW:extension:metadata" if is_extension else _NODE_KEY, dict
    )
    return node | NO_OPTION if metadata.get(b"option_type") == b"False" else node


def child_nodes(field: _core.SchemaHandle, node: Node) -> list[Node]:
    """A node for each child of `field`, which is empty where nothing is noted."""
    listed = node.get("subfield_metadata")
    nodes = [child for child in listed if isinstance(child, dict)] if type(listed) is list else []
    if _core.schema_type(field) == Type.STRUCT:
        named = {str(child.get("field_name")): child for child in nodes}
        return [named.get(name, {}) for name in _core.schema_names(field)]
    count = len(children_of(field))
    return nodes if len(nodes) == count else [{}] * count


def node_at(rows: _core.SchemaHandle, *keys: str) -> Node:
    """The node of the column that these keys select in turn. A key may be a dotted path."""
    return _node_within(rows, node_of_rows(rows), ".".join(keys))


def _node_within(field: _core.SchemaHandle, node: Node, path: str) -> Node:
    if _core.schema_kind(field) == Kind.LIST:  # A field of records in lists is read as lists.
        (items,) = child_nodes(field, node)
        inner = _node_within(_core.schema_child(field, 0), items, path)
        return node | {"subfield_metadata": [inner]}
    names = _core.schema_names(field)
    if not (starts := [name for name in names if f"{path}.".startswith(f"{name}.")]):
        return {}
    at = names.index(name := max(starts, key=len))
    inner = child_nodes(field, node)[at]
    if name != path:
        inner = _node_within(_core.schema_child(field, at), inner, path[len(name) + 1 :])
    # A field of optional records is optional too.
    is_inherited = is_option(node) and not is_option(inner)
    return inner | {"mask_type": node["mask_type"], "option_type": None} if is_inherited else inner


def promises_no_nulls(node: Node) -> bool:
    return node.get("option_type") == "False" or node.get("is_nonnullable_nulltype") is True


def is_option(node: Node) -> bool:
    """Whether Awkward gave the field an option type."""
    has_mask = node.get("mask_type") in _MASKS
    return has_mask and not promises_no_nulls(node) and not node.get("is_inferred")


def parameters(node: Node, of: str) -> dict[str, Any]:
    """Those of a field's values, for "node", or of its option type, for "mask"."""
    found = node.get(f"{of}_parameters")
    return found if isinstance(found, dict) else {}


def _node_of(form: Any) -> tuple[Node, Any]:
    """What Arrow's type cannot say of a form, and the form inside its option and its indices."""
    node: Node = {}
    own: dict[str, Any] = {}
    while form.is_option or form.is_indexed:
        # A categorical is stored as its values, as Awkward stores it by default.
        kept = {key: value for key, value in form.parameters.items() if key != "__array__"}
        if form.is_option:
            node |= {"mask_type": "BitMaskedArray", "mask_parameters": kept}
        else:
            own |= kept
        form = form.content
    if form.is_numpy and form.inner_shape:
        form = form.to_RegularForm()
    own = form.parameters | own
    if own and own not in ({"__array__": kind} for kind in _TEXT):
        node["node_parameters"] = own
    if form.is_record and form.is_tuple:
        node["record_is_tuple"] = True
    if form.is_regular and own.get("__array__") not in _TEXT:
        node["size"] = int(form.size)
    if form.is_unknown and not node:
        node["is_nonnullable_nulltype"] = True
    return node, form


def _inner_forms(form: Any) -> list[Any]:
    if form.is_record or form.is_union:
        return list(form.contents)
    return [form.content] if form.is_list and form.parameter("__array__") not in _TEXT else []


def needs_nodes(form: Any) -> bool:
    """Whether a form has a name, a parameter or a tuple anywhere."""
    node, form = _node_of(form)
    is_special = node.get("mask_parameters") or node.keys() & {"node_parameters", "record_is_tuple"}
    return bool(is_special) or any(map(needs_nodes, _inner_forms(form)))


def _encoded(value: Any) -> bytes:
    try:
        return json.dumps(value).encode()
    except (TypeError, ValueError) as error:
        raise SchemaError(f"Awkward's parameters are stored as JSON, but {error}") from None


def _children_of(level: Level, form: Any) -> list[_core.SchemaHandle]:
    if not (forms := _inner_forms(form)):
        return children_of(level.schema)
    return [_field_of(Level(child), its) for child, its in zip(level.children, forms, strict=True)]


def _field_of(level: Level, form: Any, is_column: bool = False) -> _core.SchemaHandle:
    node, form = _node_of(form)
    # NaT is stored as a null, whatever its type says.
    is_nullable = "mask_type" in node or level.valid is not None or level.type == Type.NULL
    if is_column and not is_nullable:
        node |= NO_OPTION
    metadata = {_NODE_KEY: _encoded(node)} if node else {}
    return altered(level.schema, is_nullable or is_column, metadata, _children_of(level, form))


def schema_of_column(values: _core.ArrayHandle, form: Any) -> _core.SchemaHandle:
    """The schema of `values`, which were made from an array of this form."""
    return _field_of(Level(values), form, is_column=True)


def schema_of_rows(
    values: _core.ArrayHandle, form: Any, attrs: Mapping[str, Any]
) -> _core.SchemaHandle:
    """The same for an array of records, none of which is missing."""
    level, (node, form) = Level(values), _node_of(form)
    metadata = {}
    if node:
        # Awkward reads only the last of these. Its own way to note optional rows would turn a row
        # whose fields are all missing into a missing row.
        items = [{key: value} for key, value in node.items() if key != "node_parameters"]
        metadata[_ROWS_KEY] = _encoded([*items, {"RecordArray": node.get("node_parameters")}])
    if lasting := {key: value for key, value in attrs.items() if not key.startswith("@")}:
        try:
            metadata[_ATTRS_KEY] = json.dumps(lasting).encode()
        except (TypeError, ValueError) as error:
            warn(f"the array's attrs are not stored, since {error}")
    return altered(level.schema, False, metadata, _children_of(level, form))

"""A dataset as a dask-awkward array, with one partition for each of its pieces."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .. import _core
from .._dataset import Dataset
from .._enums import Kind, Type
from .._libraries import optional
from .._piece import Piece
from .._selection import Columns, Filters
from .._table import Table
from .awkward import LayoutMaker
from .awkward_types import ONLY_COLUMN, attrs_of
from .levels import Level, children_of, combined

_PURPOSE = "to_dask_awkward()"
dak = optional("dask_awkward", _PURPOSE)
ak = optional("awkward", _PURPOSE)
_columnar = optional("dask_awkward.lib.io.columnar", _PURPOSE)
_unproject = optional("dask_awkward.lib.unproject_layout", _PURPOSE).unproject_layout

Leaf = tuple[str, ...]


def _layout_of(table: Table) -> Any:
    return LayoutMaker(ak, by_schema=True).rows(Level(combined(table)))


def _leaves_of(field: _core.SchemaHandle, path: Leaf) -> Iterator[Leaf]:
    """The smallest parts of a field that can be read alone. A map or a tensor is one."""
    while _core.schema_kind(field) == Kind.LIST and not _is_encoded(field):
        field = _core.schema_child(field, 0)
    names = _core.schema_names(field)
    if path and (not names or _core.schema_kind(field) != Kind.RECORD):
        yield path
        return
    for name, child in zip(names, children_of(field), strict=True):
        yield from _leaves_of(child, (*path, name))


def _is_encoded(field: _core.SchemaHandle) -> bool:
    return _core.schema_type(field) in (Type.DICTIONARY, Type.RUN_END)


class PieceReader(_columnar.ColumnProjectionMixin):  # type: ignore[misc,name-defined]
    """Reads some leaves of a piece. The others are placeholders, so that the form stays whole.

    dask-awkward runs a computation on `form` alone, and tells `project_columns` what it touched.
    Pickled graphs name this class, so its place and its attributes must stay.
    """

    use_optimization = True

    def __init__(
        self, form: Any, leaves: list[Leaf], behavior: Mapping[Any, Any] | None, attrs: Any
    ) -> None:
        self.form = form
        self.leaves = leaves
        self.behavior = behavior
        self.attrs = attrs

    def __call__(self, piece: Piece) -> Any:
        layout = _unproject(self.form, _layout_of(piece.read(self.leaves)))
        return ak.Array(layout, behavior=self.behavior, attrs=self.attrs)

    def project_columns(self, columns: frozenset[str]) -> PieceReader:
        """Each of `columns` is a dotted path: to a leaf, into one, or to several."""
        is_nameless = all(leaf[0] == ONLY_COLUMN for leaf in self.leaves)
        wanted = [f".{column}." if is_nameless else f"{column}." for column in columns]

        def is_wanted(leaf: Leaf) -> bool:
            own = ".".join(leaf) + "."
            return any(own.startswith(path) or path.startswith(own) for path in wanted)

        leaves = list(filter(is_wanted, self.leaves))
        if is_nameless and not leaves:  # The form has no record around it that could be empty.
            leaves = self.leaves[:1]
        return PieceReader(self.form, leaves, self.behavior, self.attrs)


def to_dask_awkward(
    dataset: Dataset,
    columns: Columns | None,
    filters: Filters | None,
    target_bytes: int | None,
    behavior: Mapping[Any, Any] | None,
) -> Any:
    columns = columns if columns is None or isinstance(columns, str) else list(columns)
    empty = dataset.take([], columns)
    layout, schema = _layout_of(empty), empty.schema._handle
    attrs = attrs_of(schema) or None
    pieces = dataset.pieces(columns, filters, target_bytes=target_bytes)
    if not pieces:
        return dak.from_awkward(ak.Array(layout), 1, behavior=behavior, attrs=attrs)
    return dak.from_map(
        PieceReader(layout.form, list(_leaves_of(schema, ())), behavior, attrs),
        pieces,
        label="batten",
        divisions=None if filters is not None else (*(p.rows.start for p in pieces), len(dataset)),
    )

"""A dataset as a Dask DataFrame, with one partition for each of its pieces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._arrow import import_table
from .._dask import read_partition
from .._dataset import Dataset
from .._libraries import optional
from .._piece import Piece
from .._selection import Columns, Filters
from .._table import Table


def _frame_of(table: Table) -> Any:
    """Columns and dtypes depend on the schema alone, so that all partitions agree."""
    pa = optional("pyarrow", "to_dask()")
    arrow = table.to_arrow(copy=False).replace_schema_metadata()
    frame = Table._of(import_table(arrow)).to_pandas()
    for at, field in enumerate(arrow.schema):
        column = frame.iloc[:, at]
        if field.nullable and pa.types.is_boolean(field.type):
            frame.isetitem(at, column.astype("boolean"))
        elif field.nullable and pa.types.is_integer(field.type) and column.dtype.kind in "iu":
            sign = "U" if column.dtype.kind == "u" else ""
            frame.isetitem(at, column.astype(f"{sign}Int{field.type.bit_width}"))
    return frame


def frame_of_piece(piece: Piece, columns: Sequence[str], is_whole: bool) -> Any:
    """Dask passes `columns`, the ones that the computation needs."""
    pandas, table = optional("pandas", "to_dask()"), piece.read(columns)
    index = pandas.RangeIndex.from_range(piece.rows if is_whole else range(len(table)))
    return _frame_of(table).set_axis(index) if columns else pandas.DataFrame(index=index)


def to_dask(
    dataset: Dataset, columns: Columns | None, filters: Filters | None, target_bytes: int | None
) -> Any:
    dask = optional("dask", "to_dask()")
    frames = optional("dask.dataframe", "to_dask()")
    columns = columns if columns is None or isinstance(columns, str) else list(columns)
    meta = _frame_of(dataset.take([], columns))
    pieces = dataset.pieces(columns, filters, target_bytes=target_bytes)
    is_whole = filters is None or (isinstance(filters, Sequence) and not filters)
    # Dask would otherwise turn every list, dict and tensor into a string.
    with dask.config.set({"dataframe.convert-string": False}):
        if not pieces:
            return frames.from_pandas(meta, npartitions=1)
        return frames.from_map(
            read_partition,
            pieces,
            meta=frames.utils.clear_known_categories(meta),  # Each piece has its own dictionary.
            divisions=(*(p.rows.start for p in pieces), len(dataset) - 1) if is_whole else None,
            label="batten",
            enforce_metadata=False,
            is_whole=is_whole,
        )

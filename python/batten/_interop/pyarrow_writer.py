"""What the options of pyarrow's ParquetWriter mean in Batten's terms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

from .. import _core
from .._encoding import encoding_options
from .._enums import ENCODINGS, FORMATS, choose, positive
from .._errors import UnsupportedError, warn
from .._libraries import optional
from .._schema import handle_of

pa, pc, pq = (optional(f"pyarrow{part}", "ParquetWriter") for part in ("", ".compute", ".parquet"))

# The options that Batten has only some values of.
_SUPPORTED: dict[str, tuple[object, ...]] = {
    "version": ("2.4", "2.6", None),
    "data_page_version": ("1.0", None),
    "use_compliant_nested_type": (True,),
    "encryption_properties": (None,),
    "dictionary_pagesize_limit": (None, 1 << 20),
    "store_schema": (True,),
    "use_content_defined_chunking": (False, None),
    "min_compression_savings": (0.01, 0),
}
_CODECS = {name: name for name in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")}
_CODECS["lz4_raw"] = "lz4"
_DEFAULT_FALSE_POSITIVE_RATE = 0.05
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class Leaf(NamedTuple):
    """A Parquet column."""

    path: str  # As pyarrow names it, such as "muons.list.element.pt".
    name: str  # As Batten does, such as "muons.pt".
    type: Any


def _leaves(type_: Any, path: str, name: str) -> Iterator[Leaf]:
    if isinstance(type_, pa.BaseExtensionType):
        yield from _leaves(type_.storage_type, path, name)
    elif pa.types.is_dictionary(type_) or pa.types.is_run_end_encoded(type_):
        yield from _leaves(type_.value_type, path, name)
    elif pa.types.is_map(type_):
        for part, field in (("key", type_.key_field), ("value", type_.item_field)):
            yield from _leaves(field.type, f"{path}.key_value.{part}", f"{name}.{field.name}")
    elif type_.num_fields == 0:
        yield Leaf(path, name, type_)
    elif pa.types.is_struct(type_):
        for field in type_:
            yield from _leaves(field.type, f"{path}.{field.name}", f"{name}.{field.name}")
    else:
        yield from _leaves(type_.field(0).type, f"{path}.list.element", name)


def _with_units(field: Any, unit_for: Callable[[str], str]) -> Any:
    """The field with each of its timestamps in another unit."""
    type_ = field.type
    if pa.types.is_timestamp(type_):
        return field.with_type(pa.timestamp(unit_for(type_.unit), type_.tz))
    if pa.types.is_struct(type_):
        return field.with_type(pa.struct([_with_units(child, unit_for) for child in type_]))
    if pa.types.is_map(type_):
        key, item = (_with_units(part, unit_for) for part in (type_.key_field, type_.item_field))
        return field.with_type(pa.map_(key, item, type_.keys_sorted))
    if not isinstance(type_, _LISTS):
        return field
    item = _with_units(type_.value_field, unit_for)
    if pa.types.is_large_list(type_):
        return field.with_type(pa.large_list(item))
    return field.with_type(pa.list_(item, getattr(type_, "list_size", -1)))


def _leaves_of(schema: Any) -> list[Leaf]:
    return [leaf for field in schema for leaf in _leaves(field.type, field.name, field.name)]


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name


def _is_float(type_: Any) -> bool:
    return type_ in (pa.float32(), pa.float64())


def _is_stored_as_integer(type_: Any) -> bool:
    return bool(pa.types.is_integer(type_) or pa.types.is_temporal(type_))


def _is_stored_as_byte_array(type_: Any) -> bool:
    return re.fullmatch("(large_)?(string|binary)(_view)?", str(type_)) is not None


# For each of pyarrow's encodings that Batten writes: the types that take it, and its flags.
_ENCODINGS: dict[str, tuple[Callable[[Any], bool], int]] = {
    "PLAIN": (lambda type_: True, 0),
    "BYTE_STREAM_SPLIT": (_is_float, ENCODINGS["byte_stream_split"]),
    "DELTA_BINARY_PACKED": (_is_stored_as_integer, ENCODINGS["delta"]),
    "DELTA_BYTE_ARRAY": (_is_stored_as_byte_array, ENCODINGS["delta"]),
}


class Plan:
    """How one ParquetWriter stores its tables. `given` has all of its arguments, by name."""

    def __init__(self, path: str, given: Mapping[str, Any]) -> None:
        self._path, self._given = path, given
        self._is_for_spark = "spark" in (given["flavor"] or "")
        self.schema = pa.schema(map(self._renamed, given["schema"]), given["schema"].metadata)
        fields = [_with_units(field, self._unit_for) for field in self.schema]
        self._stored_schema = pa.schema(fields, self.schema.metadata)
        self._leaves = _leaves_of(self._stored_schema)
        self._check_supported()

    def stored_form(self, table: Any) -> Any:
        if not isinstance(table, pa.Table):
            raise TypeError(
                f"{self._path}: expected a pyarrow.Table, not {type(table).__qualname__}"
            )
        if not pa.schema(map(self._renamed, table.schema)).equals(self.schema):
            raise ValueError(
                f"{self._path}: Table schema does not match schema used to create file.\n"
                f"The table has:\n{table.schema}\nThe file has:\n{self.schema}"
            )
        may_truncate = (
            self._given["allow_truncated_timestamps"] and self._given["coerce_timestamps"]
        )
        columns = [
            column
            if column.type == type_
            else pc.cast(
                column, options=pc.CastOptions(type_, allow_time_truncate=bool(may_truncate))
            )
            for column, type_ in zip(table.columns, self._stored_schema.types, strict=True)
        ]
        return pa.Table.from_arrays(columns, schema=self._stored_schema)

    def writer_options(self) -> _core.Options:
        given = self._given
        positive("write_batch_size", given["write_batch_size"])  # Pages are cut at any value.
        common = {
            "page_bytes": positive("data_page_size", given["data_page_size"]),
            "page_rows": positive("max_rows_per_page", given["max_rows_per_page"]),
            "full_page_index": given["write_page_index"],
        }
        others = [
            common,
            *self._switches(),
            *self._encodings(),
            *self._bloom_filters(),
            *self._sort_keys(),
        ]
        codecs = self._by_leaf("compression")
        levels = self._by_leaf("compression_level")
        return {
            "schema": handle_of(self._stored_schema),
            "format": FORMATS["parquet"],
            **encoding_options(
                {leaf.name: self._codec(codecs.get(leaf.path)) for leaf in self._leaves},
                {leaf.name: levels[leaf.path] for leaf in self._leaves if leaf.path in levels},
                others=others,
            ),
        }

    def _refuse(self, option: str, reason: str) -> NoReturn:
        raise UnsupportedError(f"{self._path}: `{option}` is not supported: {reason}")

    def _check_supported(self) -> None:
        given = self._given
        for option, values in _SUPPORTED.items():
            if given[option] not in values:
                self._refuse(option, f"it must be {' or '.join(map(repr, values))}")
        wants_int96 = given["use_deprecated_int96_timestamps"]
        for leaf in self._leaves:
            if pa.types.is_timestamp(leaf.type):
                if wants_int96 or (wants_int96 is None and self._is_for_spark):
                    self._refuse(
                        "use_deprecated_int96_timestamps",
                        "timestamps are stored as INT64; give False, also with a `flavor`",
                    )
                if leaf.type.unit != self._unit_for(leaf.type.unit):
                    self._refuse(
                        "coerce_timestamps", f'the unit of "{leaf.path}" cannot be changed'
                    )
            is_short_decimal = pa.types.is_decimal(leaf.type) and leaf.type.precision <= 18
            if given["store_decimal_as_integer"] and is_short_decimal:
                self._refuse("store_decimal_as_integer", "decimals are stored as bytes")
            if given["write_time_adjusted_to_utc"] and pa.types.is_time(leaf.type):
                self._refuse("write_time_adjusted_to_utc", "times of day are stored as local")

    def _renamed(self, field: Any) -> Any:
        """Spark takes none of these characters in a column's name."""
        return (
            field.with_name(re.sub(r"[ ,;{}()\n\t=]", "_", field.name))
            if self._is_for_spark
            else field
        )

    def _unit_for(self, unit: str) -> str:
        if unit == "ns" and self._given["version"] == "2.4":
            unit = "us"
        units = {None: unit, "ms": "ms", "us": "us"}
        return choose("coerce_timestamps", self._given["coerce_timestamps"], units)

    def _by_leaf(self, option: str, default: object = None) -> dict[str, Any]:
        """An option's values by path. It is one value for all, a dict, or a list of paths."""
        given = self._given[option]
        if isinstance(given, Mapping):
            values = {_text(path): value for path, value in given.items()}
        elif isinstance(given, list | tuple | set):
            values = dict.fromkeys(map(_text, given), True)
        else:
            given = default if given is None else given
            return {} if given is None else {leaf.path: given for leaf in self._leaves}
        # pyarrow passes over such a path in silence, so a program may well have one.
        for path in sorted(values.keys() - {leaf.path for leaf in self._leaves}):
            warn(f'{self._path}: `{option}` names "{path}", which is no Parquet column')
        return values

    def _codec(self, name: str | bytes | None) -> Any:
        return choose("compression", "none" if name is None else _text(name).lower(), _CODECS)

    def _switches(self) -> Iterator[_core.Options]:
        dictionaries, statistics = (
            self._by_leaf("use_dictionary", True),
            self._by_leaf("write_statistics", True),
        )
        for leaf in self._leaves:
            yield {
                "name": leaf.name,
                "no_dictionary": not dictionaries.get(leaf.path),
                "no_statistics": not statistics.get(leaf.path),
            }

    def _encodings(self) -> Iterator[_core.Options]:
        splits, encodings = self._by_leaf("use_byte_stream_split"), self._by_leaf("column_encoding")
        if encodings and any(splits.values()):
            raise ValueError(
                f"{self._path}: give `column_encoding` or `use_byte_stream_split`, not both"
            )
        if encodings and self._given["use_dictionary"] is True:
            raise ValueError(f"{self._path}: `column_encoding` needs `use_dictionary=False`")
        splits_all = self._given["use_byte_stream_split"] is True
        for leaf in self._leaves:
            if leaf.path in encodings:
                option, encoding = "column_encoding", _text(encodings[leaf.path]).upper()
            elif splits.get(leaf.path) and (_is_float(leaf.type) or not splits_all):
                option, encoding = "use_byte_stream_split", "BYTE_STREAM_SPLIT"
            else:
                continue
            if encoding not in _ENCODINGS or not _ENCODINGS[encoding][0](leaf.type):
                self._refuse(option, f'"{leaf.path}" cannot be written as {encoding}')
            yield {"name": leaf.name, "encodings": _ENCODINGS[encoding][1]}

    def _bloom_filters(self) -> Iterator[_core.Options]:
        wanted = self._by_leaf("bloom_filter_options")
        for leaf in self._leaves:
            if (given := wanted.get(leaf.path, False)) is False:
                continue
            sizing = {} if given is True else given
            if not isinstance(sizing, Mapping):
                raise TypeError(f"{self._path}: `bloom_filter_options` holds dicts or bools")
            positive("ndv", sizing.get("ndv"))  # A filter is sized for the values that it has.
            rate = sizing.get("fpp", _DEFAULT_FALSE_POSITIVE_RATE)
            if not 0 < rate < 1:
                raise ValueError(f"{self._path}: `fpp` must lie between 0 and 1, not {rate!r}")
            yield {"name": leaf.name, "bloom_filter": True, "bloom_false_positive_rate": rate}

    def _sort_keys(self) -> Iterator[_core.Options]:
        for place, key in enumerate(self._given["sorting_columns"] or (), 1):
            if not 0 <= key.column_index < len(self._leaves):
                raise ValueError(
                    f"{self._path}: `sorting_columns` has no column {key.column_index}"
                )
            yield {
                "name": self._leaves[key.column_index].name,
                "sort_key": place,
                "descending": key.descending,
                "nulls_first": key.nulls_first,
            }


def read_footer(path: str) -> Any:
    return pq.read_metadata(path)

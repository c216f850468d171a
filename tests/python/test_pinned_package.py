"""The package's interface as it was released. Add to these tables, and never change an entry."""

import dataclasses
import inspect
import pkgutil
import typing

import batten
import pytest

RULE = (
    "Released programs rely on this. Adding a name, or an argument that has a default and moves no"
    " other, is fine: add it to this file too. Changing or removing one is not."
)

WRITING = (
    "schema=None, metadata=None, format=None, compression='auto', batch_rows=None, sync=True,"
    " encodings=(), threads=None"
)
ENCODING = "compression_level=None, bloom_filters=(), optimize_for='scan'"
WORK = "threads=None, progress=None"
TARGET = (
    f"format=None, compression='auto', batch_rows=None, sync=True, overwrite=False, {WORK},"
    " storage_options=None"
)
FUNCTIONS = {
    "writer": f"path, *, {WRITING}, storage_options=None, merge=None, flush_every=None,"
    f" partition_by=None, {ENCODING}",
    "write": f"path, data, *, {WRITING}, partition_by=None, storage_options=None, if_version=None,"
    f" {ENCODING}",
    "open": "source, *, checksums='auto', threads=None, storage_options=None, int96_unit='ns',"
    " max_footer_bytes=None, max_decoded_bytes=None, mmap=True, version=None, source_column=None",
    "history": "folder, *, storage_options=None",
    "ragged": "arrays",
    "state": "tree",
    "to_torch": "value",
    "configure": "*, threads=Ellipsis, cache_bytes=Ellipsis, memory_limit=Ellipsis",
    "verify": f"path, *, {WORK}, storage_options=None",
    "recover": f"source, target, *, schema=None, sibling=None, {TARGET}",
    "compact": f"path, *, compression='auto', batch_rows=None, sync=True, {WORK}, part_bytes=None, "
    f"storage_options=None, {ENCODING}",
    "convert": f"source, target, *, {TARGET}, {ENCODING}",
}

COPY = "*, copy=None"
SELECTION = "columns=None, filters=None"
ROWS = {
    "schema": property,
    "metadata": property,
    "num_batches": property,
    "batch": "k",
    "read": SELECTION,
    "take": "rows, columns=None",
    "to_arrow": COPY,
    "to_awkward": COPY,
    "to_hugging_face": COPY,
    "to_pandas": COPY,
    "to_polars": COPY,
}
MEMBERS = {
    "Writer": {
        "append": "record, *, key=None",
        "extend": "data, *, key=None",
        "truncate": "keep",
        "flush": "",
        "last": "",
        "durable_rows": property,
        "add_columns": "data, *, if_version=None",
        "drop_columns": "names, *, if_version=None",
        "delete": "filters, *, if_version=None",
        "keep_last": "count, *, if_version=None",
        "update_metadata": "pairs",
        "close": "",
        "schema": property,
    },
    "Dataset": {
        **ROWS,
        "scan": SELECTION,
        "layout": "*, pages=False",
        "pieces": f"{SELECTION}, *, target_bytes=None",
        "to_dask": f"{SELECTION}, *, target_bytes=None",
        "to_dask_awkward": f"{SELECTION}, *, target_bytes=None, behavior=None",
        "to_duckdb": "connection=None",
        "to_lazyframe": "",
        "refresh": "",
        "follow": "start=0, timeout=None",
        "close": "",
        **dict.fromkeys(["files", "is_cut", "is_live", "version"], property),
    },
    "Table": {**ROWS, "to_awkward": "*, copy=False"},
    "Column": {
        "schema": property,
        "to_arrow": COPY,
        "to_awkward": COPY,
        "to_numpy": "fill=None",
        "to_ragged": "",
    },
    "Loader": {"set_epoch": "epoch", "state_dict": "consumed=None", "load_state_dict": "state"},
    "ParquetWriter": {
        "write": "table_or_batch, row_group_size=None",
        "write_table": "table, row_group_size=None",
        "write_batch": "batch, row_group_size=None",
        "add_key_value_metadata": "key_value_metadata",
        "close": "",
    },
    "Piece": {"read": "columns=None", "path": property, "rows": property},
    "Scan": {"schema": property},
    "Schema": dict.fromkeys(["metadata", "name", "names", "nullable", "type"], property),
    "Ragged": {
        "concatenate": "parts",
        "from_counts": "counts, content",
        "from_offsets": "offsets, content",
        "padded": "fill=None",
        "to_awkward": "",
        "to_numpy": "fill=None",
        "tolist": "",
        **dict.fromkeys(["content", "counts", "depth", "dtype", "offsets"], property),
    },
}

INDEXED = "len getitem iter"
ARROW = "arrow_c_schema arrow_c_stream"
PROTOCOLS = {
    "Writer": "len enter exit",
    "Dataset": f"{INDEXED} {ARROW} getitems contains enter exit dask_tokenize",
    "Table": f"{INDEXED} {ARROW} getitems contains sizeof",
    "Column": f"{INDEXED} {ARROW} getitems array eq hash",
    "Loader": "len iter",
    "ParquetWriter": "enter exit",
    "Piece": "dask_tokenize",
    "Scan": f"iter next {ARROW}",
    "Schema": f"{INDEXED} eq hash str arrow_c_schema",
    "Ragged": f"{INDEXED} array arrow_c_schema arrow_c_array sizeof",
}
FIELDS = {
    "Finding": "kind path message batch first_row rows offset size",
    "Report": "files batches rows source_files source_batches source_rows unchecksummed_batches"
    " damage_count findings",
}
ERRORS = "CorruptError UnsupportedError SchemaError StaleError LockedError LimitError"
# The words that arguments take.
CHOICES = {
    ("writer", "format"): "parquet arrow arrows",
    ("writer", "compression"): "auto none zstd lz4 snappy gzip brotli",
    ("writer", "encodings"): "delta byte_stream_split",
    ("writer", "optimize_for"): "scan take",
    ("open", "checksums"): "auto always never",
    ("open", "int96_unit"): "s ms us ns",
}


def public(names):
    return {name for name in names if not name.startswith("_")}


def arguments_of(function):
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return str(inspect.Signature(bare))[1:-1]


def test_names():
    expected = {*FUNCTIONS, *MEMBERS, *FIELDS, *ERRORS.split(), "Error"}
    assert public(dir(batten)) == set(batten.__all__) == expected, RULE
    assert public(module.name for module in pkgutil.iter_modules(batten.__path__)) == set(), RULE
    assert isinstance(batten.__version__, str)
    assert [name for name in expected if not getattr(batten, name).__doc__] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    assert arguments_of(getattr(batten, name)) == FUNCTIONS[name], RULE


@pytest.mark.parametrize("name", MEMBERS)
def test_class(name):
    kind = getattr(batten, name)
    members = {each: getattr(kind, each) for each in public(dir(kind))}
    found = {
        each: property if isinstance(member, property) else arguments_of(member)
        for each, member in members.items()
    }
    assert found == MEMBERS[name], RULE
    assert [each for each, member in members.items() if not member.__doc__] == []
    own = {each for base in kind.__mro__[:-1] for each in vars(base)}
    assert own >= {f"__{each}__" for each in PROTOCOLS[name].split()}, RULE


def test_only_a_few_objects_are_made_by_calling_their_class():
    assert arguments_of(batten.Schema) == "spec", RULE
    assert arguments_of(batten.Loader) == (
        "source, batch_size, *, columns=None, filters=None, shuffle=False, seed=0, rank=0,"
        " world_size=1, drop_last=False, pad=None, tensors='numpy'"
    ), RULE
    for name in MEMBERS.keys() - {"Schema", "Loader", "ParquetWriter"}:
        assert arguments_of(getattr(batten, name)) == ""
        with pytest.raises(TypeError):
            getattr(batten, name)()


@pytest.mark.parametrize("name", FIELDS)
def test_fields(name):
    fields = dataclasses.fields(getattr(batten, name))
    assert {field.name for field in fields} == set(FIELDS[name].split()), RULE


def test_errors():
    assert batten.Error.__bases__ == (Exception,), RULE
    assert public(dir(batten.Error)) - public(dir(Exception)) == {"report"}, RULE
    for name in ERRORS.split():
        assert issubclass(getattr(batten, name), batten.Error), RULE


def literals_in(hint):
    if typing.get_origin(hint) is typing.Literal:
        return set(typing.get_args(hint))
    return {word for inner in typing.get_args(hint) for word in literals_in(inner)}


@pytest.mark.parametrize(("name", "argument"), CHOICES)
def test_choices(tmp_path, name, argument):
    function, words = getattr(batten, name), CHOICES[name, argument].split()
    assert literals_in(typing.get_type_hints(function)[argument]) == set(words), RULE
    batten.write(tmp_path / "a.parquet", {"a": [1]}, sync=False)
    for word in words:
        path = tmp_path / ("a.parquet" if name == "open" else f"{word}.parquet")
        function(path, **{argument: word}).close()

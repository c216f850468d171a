"""Codecs and levels by column, and the layout for takes."""

import os

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli
from support.arrow_strategies import PARQUET, assert_same, tables
from support.layouts import LAYOUTS, place, read_with_pyarrow


def sample(rows=50_000):
    random = np.random.default_rng(0)
    words = [random.bytes(3).hex() for _ in range(300)]
    return pa.table(
        {
            "id": np.arange(rows) * 3,
            "wide": random.integers(1 << 40, size=rows),
            "kind": random.integers(7, size=rows),
            "x": random.random(rows),
            "text": [
                " ".join(words[i] for i in row) for row in random.integers(300, size=(rows, 5))
            ],
            "hits": [[{"pt": 1.5, "id": n}] for n in range(rows)],
        }
    )


TABLE = sample()
SMALL = TABLE.slice(0, 3000)


def stored(path, member):
    """By column, in the last batch."""
    chunks = batten.open(path).layout(pages=member == "pages")
    return {".".join(chunk["column"]): chunk[member] for chunk in chunks}


def by_write(path, table, **options):
    batten.write(path, table, sync=False, **options)


def by_writer(path, table, **options):
    with batten.writer(path, sync=False, **options) as log:
        log.extend(table)


def by_convert(path, table, **options):
    source = os.path.join(os.path.dirname(path.rstrip("/")), "source.parquet")
    batten.write(source, table, sync=False)
    batten.convert(source, path, sync=False, **options)


def by_compact(path, table, **options):
    by_writer(path, table)
    batten.compact(path, sync=False, **options)


every_call = pytest.mark.parametrize("call", [by_write, by_writer, by_convert, by_compact])


@every_call
@pytest.mark.parametrize("layout", ["run.parquet", "run/"])
def test_each_call_takes_the_options(tmp_path, call, layout):
    path = place(tmp_path, layout)
    codecs = {"id": "gzip", "text": "brotli", "x": "none", "hits": "snappy", "hits.id": "lz4"}
    options = {"compression_level": 5, "bloom_filters": ["wide"], "optimize_for": "take"}
    call(path, SMALL, compression=codecs, **options)
    assert_same(read_with_pyarrow(path), SMALL)
    group = pq.read_metadata(batten.open(path).files[0]).row_group(0)
    found = [group.column(i).compression for i in (0, 3, 4, 5, 6)]
    assert found == ["GZIP", "UNCOMPRESSED", "BROTLI", "SNAPPY", "LZ4"]
    assert [name for name, has in stored(path, "has_bloom_filter").items() if has] == ["wide"]
    assert len(stored(path, "pages")["x"]) == 3


@pytest.mark.parametrize(
    ("layout", "codec", "low", "high"),
    [(layout, "zstd", -20, 12) for layout in LAYOUTS]
    + [(layout, "lz4", 1, 9) for layout in ("run.parquet", "run.arrow")]
    + [("run.parquet", "gzip", 1, 9), ("run.parquet", "brotli", 0, 7)],
)
def test_a_higher_level_makes_a_smaller_file(tmp_path, layout, codec, low, high):
    path, sizes = place(tmp_path, layout), []
    for level in (low, high):
        by_write(path, SMALL, compression=codec, compression_level=level)
        sizes.append(stored(path, "stored_bytes")["text"])
        assert_same(batten.open(path).to_arrow(), SMALL)
    assert sizes[1] < sizes[0]


def test_levels_by_column(tmp_path):
    path = tmp_path / "t.parquet"
    by_write(
        path,
        {"a": SMALL["text"], "b": SMALL["text"]},
        compression="zstd",
        compression_level={"a": -50},
    )
    sizes = stored(path, "stored_bytes")
    assert sizes["a"] > 1.5 * sizes["b"]


@every_call
@pytest.mark.parametrize("layout", ["run.arrow", "run.arrows"])
@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"bloom_filters": ["id"]}, "bloom_filters"),
        ({"compression": {"id": "zstd"}}, "`compression` by column"),
        ({"compression": "zstd", "optimize_for": "take"}, "optimize_for"),
    ],
)
def test_arrow_refuses_what_it_cannot_have(tmp_path, call, layout, options, named):
    with pytest.raises(batten.UnsupportedError, match=named):
        call(place(tmp_path, layout), SMALL, **options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"compression": "snappy", "compression_level": 3}, ValueError, "takes no `compression_l"),
        ({"compression": "none", "compression_level": 3}, ValueError, "takes no `compression_l"),
        ({"compression": {"x": "gzip"}, "compression_level": 19}, ValueError, '"x".*1 to 12'),
        ({"compression_level": 23}, ValueError, "to 22, not 23"),
        ({"compression_level": 1.5}, TypeError, "compression_level"),
        ({"compression": {"x": "zip"}}, ValueError, "compression must be"),
        ({"optimize_for": "size"}, ValueError, "optimize_for must be"),
        ({"bloom_filters": True}, TypeError, "bloom_filters"),
        ({"bloom_filters": ["flag"]}, batten.SchemaError, "boolean"),
        ({"bloom_filters": ["y"]}, batten.SchemaError, 'bloom_filters` names "y"'),
        ({"compression": {"x.y": "lz4"}}, batten.SchemaError, 'names "x.y"'),
    ],
)
@pytest.mark.parametrize("call", [by_write, by_convert, by_compact])
def test_wrong_options_change_nothing(tmp_path, call, options, error, message):
    path = str(tmp_path / "t.parquet")
    with pytest.raises(error, match=message):
        call(path, {"x": [1], "flag": [True]}, **options)
    assert os.path.exists(path) == (call is by_compact)


def test_a_log_may_gain_a_named_column_later(tmp_path):
    path = tmp_path / "t.parquet"
    with batten.writer(path, sync=False, bloom_filters=["late"]) as log:
        log.append({"step": 0})
        log.append({"step": 1, "late": "a"})
    assert stored(path, "has_bloom_filter") == {"step": False, "late": True}
    with pytest.warns(UserWarning, match='names "never"'):
        by_writer(path, {"step": [2]}, bloom_filters=["never"])
    with pytest.raises(batten.SchemaError, match='names "never"'):
        batten.writer(path, schema=batten.open(path).schema, bloom_filters=["never"])


def test_the_command_line_takes_the_options(tmp_path):
    source, target = tmp_path / "source.arrow", tmp_path / "t.parquet"
    by_write(source, SMALL)
    by_write(
        expected := tmp_path / "e.parquet",
        SMALL,
        compression=dict.fromkeys(SMALL.column_names, "zstd") | {"x": "none"},
        compression_level={"text": 9},
        bloom_filters=["id"],
        optimize_for="take",
    )
    flags = "--compression zstd --compression x=none --compression-level text=9"
    flags += " --bloom-filter id --optimize-for take"
    for words in (["convert", source, target], ["append", target, source], ["compact", target]):
        if words[0] == "append":
            target.unlink()
        cli.run(*words, *flags.split(), "--no-sync")
        for member in ("codec", "plain_bytes", "has_bloom_filter"):
            assert stored(target, member) == stored(expected, member)
    assert "--bloom-filter" in cli.failure(
        "convert", source, tmp_path / "t.jsonl", "--bloom-filter", "id", status=2
    )
    assert "whole number" in cli.failure("compact", target, "--compression-level", "x=", status=2)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_gives_the_sizes_of_batches(tmp_path, layout):
    by_write(path := place(tmp_path, layout), SMALL.select(["id"]), batch_rows=2000)
    chunks = list(batten.open(path).layout())
    assert [(chunk["batch"], chunk["rows"], chunk["nulls"]) for chunk in chunks] == [
        (0, 2000, 0),
        (1, 1000, 0),
    ]
    if "arrow" not in layout:
        assert [(chunk["min"], chunk["max"]) for chunk in chunks] == [
            ("0", "5997"),
            ("6000", "8997"),
        ]


# ---- The layout for takes ----


def test_a_file_for_takes_has_small_pages_that_everyone_reads(tmp_path):
    by_write(path := tmp_path / "t.parquet", TABLE, optimize_for="take")
    for got in (
        read_with_pyarrow(path),
        pl.read_parquet(path).to_arrow(),
        duckdb.read_parquet(str(path)).to_arrow_table(),
    ):
        assert got.cast(TABLE.schema) == TABLE
    pages = stored(path, "pages")
    assert max(page["plain_bytes"] for chunk in pages.values() for page in chunk) < 9000
    encodings = [pages[name][-1]["encoding"].lower() for name in ("id", "kind", "x")]
    assert encodings == ["delta_binary_packed", "rle_dictionary", "plain"]
    group = pq.read_metadata(path).row_group(0)
    assert all(group.column(i).has_offset_index for i in range(group.num_columns))
    assert [group.column(i).compression for i in (0, 2, 3)] == ["UNCOMPRESSED"] * 3
    rows = np.random.default_rng(1).integers(len(TABLE), size=300)
    assert_same(batten.open(path).take(rows).to_arrow(), TABLE.take(rows))


def test_text_is_compressed_only_where_it_would_bloat_the_file(tmp_path):
    path, text = tmp_path / "t.parquet", TABLE["text"]
    by_write(path, {"text": text}, optimize_for="take")
    assert path.stat().st_size < 0.6 * text.nbytes
    assert read_with_pyarrow(path)["text"] == text
    by_write(path, {"text": text} | {f"x{i}": TABLE["x"] for i in range(20)}, optimize_for="take")
    assert len(set(stored(path, "codec").values())) == 1
    assert stored(path, "stored_bytes")["text"] > text.nbytes


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4", "i8", "u8"])
def test_integers_at_the_ends_of_their_range(tmp_path, dtype):
    limits, steps = np.iinfo(dtype), np.arange(6000).astype(dtype)
    middle = np.array(limits.max // 2 - 100, dtype)
    table = pa.table(
        {"low": limits.min + steps, "middle": middle + steps, "high": limits.max - steps}
    )
    by_write(path := tmp_path / "t.parquet", table, optimize_for="take")
    assert read_with_pyarrow(path) == table == pl.read_parquet(path).to_arrow()


def may_have_bloom_filter(type_):
    type_ = type_.value_type if pa.types.is_dictionary(type_) else type_
    return type_ not in (pa.bool_(), pa.float16()) and getattr(type_, "precision", 0) <= 38


@given(tables(PARQUET), st.sampled_from([1, 40]), st.sampled_from(["auto", "none", "lz4"]))
def test_random_tables_for_takes(tmp_path_factory, table, repeats, codec):
    path = tmp_path_factory.getbasetemp() / "takes.parquet"
    table = pa.concat_tables([table] * repeats)
    names = [field.name for field in table.schema if may_have_bloom_filter(field.type)]
    by_write(path, table, optimize_for="take", compression=codec, bloom_filters=names)
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        groups = [file.read_row_group(i) for i in range(file.num_row_groups)]
    if groups:
        assert_same(pa.concat_tables(groups), table)
        rows = np.arange(0, len(table), 37)
        picked = pa.concat_tables(table.slice(row, 1) for row in rows)
        assert_same(batten.open(path).take(rows).to_arrow(), picked)

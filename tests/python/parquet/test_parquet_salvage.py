"""Recovering Parquet files that have no footer. Rows may be lost, but never wrong."""

import io

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import corpus_files
from hypothesis import given
from hypothesis import strategies as st
from support import parquet_layout as layout
from support.arrow_strategies import COMMON, assert_same, tables


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("salvage")


def recovered(folder, data, **hints):
    """The rows that `recover` finds in these bytes, or None if it finds none."""
    source, target = folder / "cut.parquet", folder / "kept.parquet"
    source.write_bytes(data)
    try:
        batten.recover(source, target, overwrite=True, sync=False, **hints)
    except batten.CorruptError:
        return None
    table = pq.read_table(target)
    return table if table.num_rows else None


def pyarrow_file(groups, **options):
    """The whole file, and its size after each row group."""
    sink, ends = io.BytesIO(), []
    with pq.ParquetWriter(sink, groups[0].schema, **options) as writer:
        for group in groups:
            writer.write_table(group)
            ends.append(sink.tell())
    return sink.getvalue(), ends


def steps(start, count):
    numbers = np.arange(start, start + count)
    return pa.table(
        {
            "step": numbers,
            "loss": 1 / (numbers + 1),
            "done": numbers % 3 == 0,
            "note": [None if n % 4 == 0 else f"note {n % 50}" for n in numbers],
            "values": [[float(n)] * (n % 5) for n in numbers],
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"data_page_version": "1.0"},
        {"use_dictionary": False, "compression": "none"},
        {"dictionary_pagesize_limit": 200, "data_page_size": 500, "write_batch_size": 50},
        *({"compression": codec} for codec in ("zstd", "gzip", "brotli", "lz4")),
    ],
    ids=str,
)
def test_every_whole_row_group_of_a_crashed_pyarrow_writer(folder, options):
    groups = [steps(0, 300), steps(0, 9)[:0], steps(300, 300), steps(600, 7)]
    data, ends = pyarrow_file(groups, **options)
    table = pa.concat_tables(groups)
    for size, rows in [(ends[3], 607), (ends[3] - 1, 600), (ends[2], 600), (ends[2] - 900, 300)]:
        assert recovered(folder, data[:size], schema=table.schema).equals(table[:rows])
    assert recovered(folder, data[:-1], schema=table.schema).equals(table)


def test_a_sibling_gives_the_physical_layout(folder):
    table = pa.table({"when": pa.array(range(50), pa.timestamp("ns")), "n": range(50)})
    pq.write_table(table[:1], folder / "sibling.parquet", use_deprecated_int96_timestamps=True)
    data, ends = pyarrow_file([table, table], use_deprecated_int96_timestamps=True)
    assert recovered(folder, data[: ends[1] - 5], sibling=folder / "sibling.parquet").equals(table)


def test_pages_that_could_be_either_column_are_not_guessed(folder):
    table = pa.table({"a": range(20), "b": range(100, 120)})
    data, _ = pyarrow_file([table], use_dictionary=False, max_rows_per_page=10)
    first_column_end = layout.row_groups(data)[0][0].pages[-1].end
    assert recovered(folder, data[:first_column_end], schema=table.schema) is None


def test_the_wrong_schema_gives_no_rows(folder):
    data, ends = pyarrow_file([steps(0, 100)])
    assert recovered(folder, data[: ends[0]], schema=steps(0, 1).schema.remove(0)) is None


def test_a_row_that_may_go_on_in_a_lost_page_is_not_kept(folder):
    table = pa.table({"n": [1], "x": [np.arange(1_200_000, dtype="f4")]})
    batten.write(folder / "spanning.parquet", table, compression="lz4", sync=False)
    data = (folder / "spanning.parquet").read_bytes()
    first, second = layout.row_groups(data)[0]
    for extra in (0, 1, 50):  # The pages alone are what any V1 writer might leave.
        pages = data[first.pages[0].offset : second.pages[2].end + extra]
        assert recovered(folder, b"PAR1" + pages, schema=table.schema) is None


WRITER_OPTIONS = st.fixed_dictionaries(
    {
        "use_dictionary": st.booleans(),
        "compression": st.sampled_from(["none", "snappy", "zstd"]),
        "data_page_version": st.sampled_from(["1.0", "2.0"]),
        "max_rows_per_page": st.sampled_from([10, 20_000]),
    }
)


@given(tables(COMMON, max_rows=40), WRITER_OPTIONS, st.integers(0, 1000))
def test_a_cut_anywhere_gives_leading_rows_or_none(folder, table, options, place):
    data, ends = pyarrow_file([table, table], **options)
    page_ends = [p.end for g in layout.row_groups(data) for chunk in g for p in chunk.pages] or [4]
    for size in (page_ends[place % len(page_ends)], 4 + ends[1] * place // 1000):
        if (got := recovered(folder, data[:size], schema=table.schema)) is not None:
            assert_same(got, pa.concat_tables([table, table])[: got.num_rows])


# Each has columns that only their dictionaries, levels or types tell apart.
@pytest.mark.parametrize(
    "source",
    corpus_files("parquet/alltypes_*.parquet", "parquet/*null*.parquet", "awkward/l*.parquet"),
)
def test_other_writers_files_without_their_footers(corpus, source, folder):
    data = source.read_bytes()
    got = recovered(folder, data[: layout.footer_start(data)], sibling=source)
    assert_same(got, pq.read_table(source), check_types=False)


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_cut_batten_file_needs_no_schema(folder, is_whole):
    table, path = steps(0, 40), folder / "ours.parquet"
    path.unlink(missing_ok=True)
    if is_whole:
        batten.write(path, table, batch_rows=10, sync=False)
    else:
        with batten.writer(path, batch_rows=10, sync=False) as log:
            log.extend(table)
    data = path.read_bytes()
    groups = layout.row_groups(data)
    for number, group in enumerate(groups[1:], 1):
        for size in (group[0].pages[0].offset, group[-1].pages[-1].end - 1):
            assert recovered(folder, data[:size]).equals(table[: 10 * number])
    assert recovered(folder, data[:-1]).equals(table)
    assert recovered(folder, data[: groups[3][0].pages[0].offset] + bytes(999)).equals(table[:30])


def test_a_cut_file_that_batten_resumed(folder):
    table, path = steps(0, 30), folder / "mixed.parquet"
    pq.write_table(table[:20], path, row_group_size=10)
    with batten.writer(path, sync=False) as log:
        log.extend(table[20:])
    assert recovered(folder, path.read_bytes()[:-9], schema=table.schema).equals(table)

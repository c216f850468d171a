"""Arrow IPC files and streams, judged by pyarrow and polars."""

import io
import itertools
import pickle
import random
import re
import struct
import subprocess
import sys
from dataclasses import replace

import batten
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from conftest import corpus_files
from hypothesis import given
from hypothesis import strategies as st
from support.arrow_strategies import COMMON, assert_same, tables

ENDINGS = [".arrow", ".arrows"]
CODECS = st.sampled_from([None, "lz4", "zstd"])


def pyarrow_reader(data):
    return (pa.ipc.open_file if data[:6] == b"ARROW1" else pa.ipc.open_stream)(data)


def pyarrow_reads(path):
    return pyarrow_reader(path.read_bytes()).read_all()


def pyarrow_writes(table, ending, **options):
    sink = io.BytesIO()
    new = pa.ipc.new_file if ending == ".arrow" else pa.ipc.new_stream
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in table.to_batches():
            writer.write_batch(batch)
    return sink.getvalue()


def batten_reads(source, **options):
    return pa.table(batten.open(source, **options).read())


def numbered(rows, per_batch):
    table = pa.table({"n": np.arange(rows), "text": [f"row {n}" for n in range(rows)]})
    return pa.Table.from_batches(table.to_batches(per_batch))


def categories(*batches):
    """One batch for each pair of indices and values."""
    arrays = [pa.DictionaryArray.from_arrays(pa.array(i, pa.int8()), v) for i, v in batches]
    return pa.table({"kind": pa.chunked_array(arrays)})


def test_the_corpus_is_complete(corpus):
    assert len([*corpus.glob("arrow/*/*.arrow_file"), *corpus.glob("arrow/*/*.stream")]) == 138


@pytest.mark.parametrize("path", corpus_files("arrow/*/*.arrow_file", "arrow/*/*.stream"))
def test_corpus_file_reads_and_rewrites_equal(corpus, path, tmp_path):
    wanted = pyarrow_reads(path)
    assert batten_reads(path, checksums="always").equals(wanted, check_metadata=True)
    for name, compression in [("out.arrow", "none"), ("out.arrows", "zstd")]:
        batten.write(tmp_path / name, batten.open(path), compression=compression, sync=False)
        assert pyarrow_reads(tmp_path / name).equals(wanted, check_metadata=True)


@given(tables(), CODECS, st.booleans(), st.data())
def test_reads_what_pyarrow_wrote(table, compression, is_legacy, data):
    stored = pyarrow_writes(table, ".arrows", compression=compression, use_legacy_format=is_legacy)
    dataset = batten.open(stored)
    assert_same(pa.table(dataset.read()), table)
    start = data.draw(st.integers(0, table.num_rows))
    count = data.draw(st.integers(0, table.num_rows - start))
    assert_same(pa.table(dataset[start : start + count]), table.slice(start, count))
    names = data.draw(st.permutations(table.column_names))[:2]
    assert_same(pa.table(dataset.read(names)), table.select(names))


@given(tables(), CODECS, st.sampled_from([None, 1, 50]))
def test_pyarrow_reads_what_batten_wrote(tmp_path, table, compression, batch_rows):
    table = table.slice(0, 20) if batch_rows == 1 else table
    for ending in ENDINGS:
        path = tmp_path / f"out{ending}"
        options = {"compression": compression or "none", "batch_rows": batch_rows, "sync": False}
        batten.write(path, table, **options)
        assert_same(pyarrow_reads(path), table)
        assert_same(batten_reads(path, checksums="always"), table)
    embedded_stream = (tmp_path / "out.arrow").read_bytes()[8:]
    assert_same(pa.ipc.open_stream(embedded_stream).read_all(), table)


@given(tables(replace(COMMON, containers=(*COMMON.containers, "fixed_list"))), CODECS)
def test_polars_both_ways(tmp_path, table, compression):
    for ending, read, write in [
        (".arrow", pl.read_ipc, pl.DataFrame.write_ipc),
        (".arrows", pl.read_ipc_stream, pl.DataFrame.write_ipc_stream),
    ]:
        path = tmp_path / f"out{ending}"
        batten.write(path, table, compression=compression or "none", batch_rows=64, sync=False)
        frame = read(path.read_bytes())
        assert_same(frame.to_arrow(), table, check_types=False)
        stored = write(frame, None, compression=compression or "uncompressed").getvalue()
        assert_same(batten_reads(stored), table, check_types=False)


@pytest.mark.parametrize("ending", ENDINGS)
def test_dictionary_deltas_are_read(ending):
    table = categories(([1, 0], ["a", "b"]), ([2, None], ["a", "b", "c"]), ([3], list("abcd")))
    stored = pyarrow_writes(table, ending, emit_dictionary_deltas=True)
    assert batten_reads(stored).equals(pyarrow_reader(stored).read_all())


def test_replaced_dictionaries_are_read_in_any_order():
    table = categories(([1, 0], ["a", "b"]), ([0], ["c"]), ([1, 0], ["c", "d"]), ([0], ["e"]))
    dataset = batten.open(pyarrow_writes(table, ".arrows", emit_dictionary_deltas=True))
    assert [dataset[row]["kind"] for row in (5, 0, 3, 2, 1, 4)] == list("ebdcac")


@pytest.mark.parametrize("compression", ["none", "lz4"])
def test_a_file_unifies_dictionaries_for_every_reader(tmp_path, compression):
    table = categories(([2, 0], ["a", "b", "a"]), ([0, 1], ["c", "b"]), ([None, 0], ["d"]))
    wanted = ["a", "a", "c", "b", None, "d"]
    path = tmp_path / "out.arrow"
    batten.write(path, table, batch_rows=2, compression=compression)
    reader = pa.ipc.open_file(path)
    assert reader.read_all()["kind"].to_pylist() == wanted
    assert (reader.num_record_batches, reader.stats.num_dictionary_batches) == (3, 1)
    assert pl.read_ipc(path)["kind"].to_list() == wanted
    assert pa.ipc.open_stream(path.read_bytes()[8:]).read_all()["kind"].to_pylist() == wanted


def test_a_stream_replaces_dictionaries_for_every_reader(tmp_path):
    path = tmp_path / "out.arrows"
    batten.write(path, categories(([1], ["a", "b"]), ([0], ["a", "b"]), ([0], ["c"])), batch_rows=1)
    reader = pa.ipc.open_stream(path)
    assert reader.read_all()["kind"].to_pylist() == ["b", "a", "c"]
    assert (reader.stats.num_dictionary_batches, reader.stats.num_dictionary_deltas) == (2, 0)
    assert pl.read_ipc_stream(path)["kind"].to_list() == ["b", "a", "c"]


def test_dictionaries_that_overflow_their_indices_are_refused(tmp_path):
    table = categories(*((range(100), [f"{b} {i}" for i in range(100)]) for b in "xy"))
    with pytest.raises(batten.LimitError, match=r"kind.*int8"):
        batten.write(tmp_path / "out.arrow", table, batch_rows=100)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("ending", ENDINGS)
def test_tensors_are_aligned_views_of_the_file(tmp_path, ending):
    path = tmp_path / f"log{ending}"
    with batten.writer(path, sync=False) as log:
        for size in range(17, 23):
            log.append({"name": "x" * size, "weights": np.arange(size, dtype=np.float32)})
    dataset = batten.open(path)
    for row in range(len(dataset)):
        first, second = dataset[row]["weights"], dataset[row]["weights"]
        assert first.ctypes.data == second.ctypes.data
        assert first.ctypes.data % 64 == 0


def test_bytes_at_any_address_are_read():
    table = numbered(100, 30)
    stored = pyarrow_writes(table, ".arrow")
    assert batten_reads(memoryview(b"\0\0\0" + stored)[3:]).equals(table)


@pytest.mark.filterwarnings("ignore:.*(cut|ends inside)")
def test_a_torn_stream_opens_up_to_its_last_whole_batch():
    table = numbered(6, 2)
    stored = pyarrow_writes(table, ".arrows")
    ends = [len(pyarrow_writes(table.slice(0, rows), ".arrows")) - 8 for rows in (2, 4, 6)]
    ends.insert(0, len(table.schema.serialize()))
    for size in range(len(stored) + 1):
        if size < ends[0]:
            with pytest.raises(batten.CorruptError):
                batten.open(stored[:size])
            continue
        dataset = batten.open(stored[:size])
        whole = sum(end <= size for end in ends[1:])
        assert pa.table(dataset.read()).equals(table.slice(0, 2 * whole))
        assert dataset.is_cut == (size not in [*ends, len(stored)]), size


@pytest.mark.filterwarnings("ignore:.*(cut|ends inside)")
@pytest.mark.parametrize("kept", [0, 8, 12])
def test_a_stream_whose_size_outran_its_bytes_is_cut(kept):
    table = numbered(4, 2)
    end = len(pyarrow_writes(table.slice(0, 2), ".arrows")) - 8
    dataset = batten.open(pyarrow_writes(table, ".arrows")[: end + kept] + bytes(5000))
    assert (len(dataset), dataset.is_cut) == (2, True)


def test_bytes_after_the_marker_are_ignored():
    dataset = batten.open(pyarrow_writes(numbered(4, 2), ".arrows") + b"\xff" * 100)
    assert (len(dataset), dataset.is_cut) == (4, False)


def message_starts(stream):
    source, starts = pa.BufferReader(stream), [0]
    for _ in pa.ipc.MessageReader.open_stream(source):
        starts.append(source.tell())
    return starts


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_no_flipped_bit_in_a_batch_changes_a_value_or_hides_a_row(tmp_path, ending, compression):
    table, path = numbered(9, 3), tmp_path / f"out{ending}"
    batten.write(path, table, batch_rows=3, compression=compression)
    stored = path.read_bytes()
    skipped = 8 if ending == ".arrow" else 0
    start, end = (skipped + at for at in message_starts(stored[skipped:])[2:4])
    passed = []
    for at, bit in itertools.product(range(start, end), (0, 4, 7)):
        damaged = bytearray(stored)
        damaged[at] ^= 1 << bit
        try:
            assert batten_reads(bytes(damaged), checksums="always").equals(table), (at, bit)
            passed.append(at - start)
        except batten.Error as error:
            assert "batch 1 at byte" in str(error)
    assert set(passed) <= {12, 13, 14, 15}, "only the identifier may change unnoticed"


@pytest.mark.filterwarnings("ignore:.*(cut|ends inside)")
@given(tables(max_rows=20), CODECS, st.integers(0, 2**32))
def test_damage_to_any_type_gives_an_error_or_a_valid_table(table, compression, seed):
    stored, rng = pyarrow_writes(table, ".arrows", compression=compression), random.Random(seed)
    start = len(table.schema.serialize())
    for _ in range(40):
        damaged = bytearray(stored)
        damaged[rng.randrange(start, len(stored))] = rng.choice(
            [0, 1, 0x7F, 0xFF, rng.randrange(256)]
        )
        try:
            batten_reads(bytes(damaged)).validate(full=True)
        except batten.Error:
            continue
        except pa.ArrowInvalid as error:  # Values outside their type's range read as they are.
            assert re.search("precision|whole number of days|acceptable range", str(error))


def test_auto_checks_compressed_buffers_and_only_the_projected_ones(tmp_path):
    noise = np.random.default_rng(0).bytes(4000)
    path = tmp_path / "out.arrow"
    batten.write(path, pa.table({"n": [1], "noise": [noise]}), compression="lz4")
    damaged = path.read_bytes().replace(noise[100:108], b"XXXXXXXX")
    assert batten.open(damaged)["n"].to_numpy().tolist() == [1]
    with pytest.raises(batten.CorruptError, match=r"'noise'.*checksum"):
        batten.open(damaged).read()
    assert b"XXXXXXXX" in batten.open(damaged, checksums="never")[0]["noise"]


def test_a_checksum_that_pyarrow_copied_is_not_taken_for_one(tmp_path):
    batten.write(tmp_path / "out.arrows", numbered(4, 4))
    reader = pa.ipc.open_stream(tmp_path / "out.arrows")
    batch, metadata = reader.read_next_batch_with_custom_metadata()
    assert b"batten:xxh3" in metadata
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch.slice(1), custom_metadata=metadata)
    assert batten_reads(sink.getvalue(), checksums="always").equals(numbered(4, 4).slice(1))


def test_one_row_is_checked_without_the_rest_of_its_batch():
    stored = pyarrow_writes(numbered(1000, 1000), ".arrow").replace(b"row 500", b"\xffow 500")
    dataset = batten.open(stored)
    assert dataset[499] == {"n": 499, "text": "row 499"}
    with pytest.raises(batten.CorruptError, match=r"batch 0 at byte \d+.*'text'.*UTF-8"):
        dataset[500]


def test_a_damaged_row_hint_gives_way_to_the_header(tmp_path):
    table, path = numbered(9, 3), tmp_path / "out.arrow"
    batten.write(path, table, batch_rows=3)
    first_hint = -10 - 3 * 24 + 12
    assert path.read_bytes()[first_hint] == 3
    for bit in range(32):
        damaged = bytearray(path.read_bytes())
        damaged[first_hint + bit // 8] ^= 1 << bit % 8
        assert batten.open(bytes(damaged))[4]["n"] == 4


def test_a_batch_with_too_many_rows_for_a_hint(tmp_path):
    rows = 2**23 + 5
    with batten.writer(tmp_path / "log.arrow", batch_rows=rows, sync=False) as log:
        log.extend(pa.table({"flag": np.zeros(rows, bool)}))
        log.append({"flag": True})
    dataset = batten.open(tmp_path / "log.arrow")
    assert (len(dataset), dataset[rows - 1], dataset[rows]) == (rows + 1, {"flag": 0}, {"flag": 1})


def test_a_size_that_a_buffer_merely_claims_is_refused():
    table = pa.table({"n": np.zeros(1234, np.int64)})
    stored = pyarrow_writes(table, ".arrows", compression="lz4")
    with pytest.raises(batten.LimitError, match="9000"):
        batten.open(stored, max_decoded_bytes=9000).read()
    lying = stored.replace(struct.pack("<q", 8 * 1234), struct.pack("<q", 2**45))
    with pytest.raises(batten.CorruptError, match=r"'n'.*impossible size"):
        batten.open(lying).read()


def test_nesting_beyond_the_limit_is_refused():
    type_ = pa.int8()
    for _ in range(200):
        type_ = pa.list_(type_)
    with pytest.raises(batten.LimitError, match="128"):
        batten.open(pa.schema({"deep": type_}).serialize().to_pybytes())


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("options", "is_in_place"),
    [
        ({}, True),
        ({"compression": "zstd"}, True),
        ({"use_legacy_format": True}, False),
        ({"metadata_version": pa.ipc.MetadataVersion.V4}, False),
    ],
)
def test_resumes_pyarrows_files(tmp_path, ending, options, is_in_place):
    table = numbered(5, 2).replace_schema_metadata({"run": "7"})
    path = tmp_path / f"log{ending}"
    path.write_bytes(pyarrow_writes(table.slice(0, 4), ending, **options))
    inode = path.stat().st_ino
    with batten.writer(path, sync=False) as log:
        log.append({"n": 4, "text": "row 4"})
    assert pyarrow_reads(path).equals(table, check_metadata=True)
    assert (path.stat().st_ino == inode) == is_in_place
    assert batten.verify(path).findings == ()


def test_resuming_keeps_a_footers_own_metadata(tmp_path):
    path, table = tmp_path / "log.arrow", numbered(2, 2)
    with pa.ipc.new_file(path, table.schema, metadata={"by": "hand"}) as writer:
        writer.write_table(table)
    with batten.writer(path, sync=False) as log:
        log.append({"n": 2, "text": "row 2"})
    assert pa.ipc.open_file(path).metadata == {b"by": b"hand"}


def test_resumes_polars_files_with_a_valid_embedded_stream(tmp_path):
    path = tmp_path / "log.arrow"
    pl.DataFrame({"n": [0, 1], "text": ["row 0", "a row with a long text"]}).write_ipc(path)
    with batten.writer(path, sync=False) as log:
        log.append({"n": 2, "text": "row 2"})
    assert pl.read_ipc(path)["n"].to_list() == [0, 1, 2]
    assert pa.ipc.open_stream(path.read_bytes()[8:]).read_all()["n"].to_pylist() == [0, 1, 2]


def test_a_handle_notices_that_only_a_dictionary_changed(tmp_path):
    path = tmp_path / "out.arrow"
    batten.write(path, categories(([0], ["a"])))
    handle = pickle.dumps(batten.open(path))
    batten.write(path, categories(([0], ["a"])))
    assert pickle.loads(handle)[0] == {"kind": "a"}
    batten.write(path, categories(([0], ["b"])))
    with pytest.raises(batten.StaleError):
        pickle.loads(handle)[0]


def test_refresh_notices_a_stream_that_was_overwritten_in_place(tmp_path):
    path = tmp_path / "out.arrows"
    path.write_bytes(pyarrow_writes(numbered(4, 2), ".arrows"))
    dataset = batten.open(path)
    path.write_bytes(pyarrow_writes(numbered(90, 30), ".arrows"))
    assert pa.table(dataset.refresh().read()).equals(numbered(90, 30))


@pytest.mark.slow
@pytest.mark.parametrize("compression", ["none", "lz4", "zstd"])
def test_a_buffer_of_over_4_gib(tmp_path, compression):
    values, path = np.zeros(2**32 + 100, np.uint8), tmp_path / "large.arrow"
    values[-3:] = [1, 2, 3]
    column = pa.LargeListArray.from_arrays([0, len(values)], values)
    batten.write(path, pa.table({"x": column}), compression=compression, sync=False)
    assert pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)["x"].equals(column)
    assert np.array_equal(batten.open(path, checksums="always")[0]["x"][2**32 :], values[2**32 :])
    path.unlink()


MEASURE_ONE_ROW = """
import resource, sys, batten
batten.open(sys.argv[2])[0]
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before = resident()
dataset = batten.open(sys.argv[1])
assert dataset[1000]["x"].sum() == 4096
print(resident() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("ending", "per_batch"), [(".arrow", 1), (".arrows", 1), (".arrow", 2000)])
def test_one_row_costs_memory_for_that_row(tmp_path, ending, per_batch):
    values = pa.FixedSizeListArray.from_arrays(np.ones(2000 * 4096), 4096)
    table = pa.Table.from_batches(pa.table({"x": values}).to_batches(per_batch))
    large, small = tmp_path / f"large{ending}", tmp_path / f"small{ending}"
    large.write_bytes(pyarrow_writes(table, ending))
    small.write_bytes(pyarrow_writes(table.slice(0, 1), ending))
    grown = subprocess.check_output([sys.executable, "-c", MEASURE_ONE_ROW, large, small])
    assert int(grown) < large.stat().st_size / 8

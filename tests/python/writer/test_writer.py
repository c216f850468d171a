"""The writer's promises in each layout: atomic commits, the lock, resuming, truncating."""

import contextlib
import gc
import os
import struct
import subprocess
import sys
from pathlib import Path

import batten
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import loggers
from support.layouts import (
    FILES,
    LAYOUTS,
    column_by_each_reader,
    place,
    read_with_pyarrow,
)
from support.loggers import ids_in, log_range, record_of

each_layout = pytest.mark.parametrize("layout", LAYOUTS)
each_file = pytest.mark.parametrize("layout", FILES)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def pyarrow_ids(path):
    return read_with_pyarrow(path)["id"].to_pylist()


@each_file
def test_a_second_writer_is_locked_out_before_and_after_the_file_exists(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path) as log:
        assert not os.path.exists(path)
        for record in ({"id": 0}, {"id": 1}, {"id": 2, "wider": 1}):
            with pytest.raises(batten.LockedError, match=layout):
                batten.writer(path)
            with pytest.raises(batten.LockedError):
                batten.write(path, [{"other": 1}])
            log.append(record)
        with pytest.raises(batten.LockedError):
            batten.compact(path)
    with batten.writer(path) as log:
        assert len(log) == 3
    assert os.listdir(tmp_path) == [layout]


@each_file
def test_a_forked_child_neither_writes_nor_keeps_the_lock(tmp_path, layout):
    program = """
import os, sys, batten
log = batten.writer(sys.argv[1])
log.append({"id": 0})
log.append({"id": 1})
view = batten.open(sys.argv[1])[0]
if os.fork() == 0:
    try:
        log.append({"id": -1})
    except batten.LockedError:
        log.close()
        print("refused", flush=True)
    sys.stdin.read()
os._exit(0)
"""
    path = place(tmp_path, layout)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, path], **pipes) as parent:
        assert parent.stdout.readline() == b"refused\n"
        parent.wait()
        with batten.writer(path) as log:  # The child is still alive.
            log.append({"id": 2})
    assert pyarrow_ids(path) == [0, 1, 2]


@each_layout
@pytest.mark.parametrize("schema", [None, {"id": int, "model": {"rate": float}}])
def test_a_refused_record_changes_nothing(tmp_path, layout, schema):
    path = place(tmp_path, layout)
    with batten.writer(path, schema=schema) as log:
        log.extend([{"id": 0, "model": {"rate": 0.5}}])
        log.append({"id": 1, "model": {"rate": 0.25}})
        before = contents(tmp_path)
        with pytest.raises(batten.SchemaError, match=r"run.*model\.rate"):
            log.append({"id": 2, "model": {"rate": "fast"}})
        assert contents(tmp_path) == before
        log.append({"id": 2})
    assert pyarrow_ids(path) == [0, 1, 2]


@each_layout
@pytest.mark.parametrize("widens", [False, True])
@pytest.mark.parametrize("fails", [False, True])
def test_a_long_extend_is_one_atomic_commit(tmp_path, layout, widens, fails):
    path = place(tmp_path, layout)
    log_range(path, [0, 1])
    big = np.zeros((2, 1 << 20), np.float32)

    def records():
        for number in range(2, 13):
            yield {"id": number, "layer": {"weights": big}} | (
                {"late": 1} if widens and number > 6 else {}
            )
            assert len(batten.open(path)) == 2
        if fails:
            raise KeyError("the job failed")

    with batten.writer(path, sync=False, batch_rows=2) as log:
        if fails:
            with pytest.raises(KeyError):
                log.extend(records())
            assert log.schema.names == ["id", "layer"]
        elif widens and layout == "run/":
            with pytest.warns(match="union_by_name"):
                log.extend(records())
        else:
            log.extend(records())
        log.append({"id": 99})
    assert pyarrow_ids(path) == [*range(2 if fails else 13), 99]
    assert not list(tmp_path.rglob("*.tmp"))


@each_layout
def test_truncate_keeps_a_prefix_and_views_stay_valid(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path) as log:
        log.extend(record_of(number) for number in range(4))
        log.extend(record_of(number) for number in range(4, 8))
        view = batten.open(path)[7]["layer"]["weights"]
        before = contents(tmp_path)
        log.truncate(8)
        with pytest.raises(ValueError, match="9 rows of 8"):
            log.truncate(9)
        assert contents(tmp_path) == before
        for keep in (6, 4, 0):
            log.truncate(keep)
            assert len(log) == keep
            assert pyarrow_ids(path) == ids_in(batten.open(path)) == list(range(keep))
        log.append(record_of(50))
    gc.collect()
    assert np.array_equal(view, loggers.weights_of(7))
    assert pyarrow_ids(path) == [50]


@each_layout
def test_a_declared_schema_gives_a_file_with_no_rows(tmp_path, layout):
    path = place(tmp_path, layout)
    batten.writer(path, schema={"id": np.int32}, metadata={"run": "a"}).close()
    table = read_with_pyarrow(path)
    assert (table.num_rows, table.schema.field("id").type) == (0, pa.int32())
    assert table.schema.metadata[b"run"] == b"a"
    with pytest.raises(batten.SchemaError, match=r"'id'.*int64.*int32"):
        batten.writer(path, schema={"id": int})
    with pytest.warns(match="'run' is not stored"):
        batten.writer(path, metadata={"run": "b"}).close()


@each_file
def test_closing_leaves_no_slack_and_an_idle_writer_changes_nothing(tmp_path, layout):
    path = place(tmp_path, layout)
    log_range(path, range(1, 6))
    closed = Path(path).read_bytes()
    assert len(closed) < 20_000
    assert not batten.open(path).is_live
    batten.writer(path).close()
    assert Path(path).read_bytes() == closed


def write_with(library, path, table):
    if library == "polars":
        frame = pl.from_arrow(table)
        {".arrow": frame.write_ipc, ".arrows": frame.write_ipc_stream}[Path(path).suffix](path)
        return
    options = pa.ipc.IpcWriteOptions(
        compression="zstd" if library == "compressed" else None,
        use_legacy_format=library == "legacy",
    )
    opener = pa.ipc.new_stream if path.endswith("s") else pa.ipc.new_file
    with opener(path, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=2)


@pytest.mark.parametrize("layout", ["run.arrow", "run.arrows"])
@pytest.mark.parametrize("library", ["pyarrow", "compressed", "legacy", "polars"])
@pytest.mark.parametrize("has_dictionary", [False, True])
def test_other_libraries_arrow_files_resume(tmp_path, layout, library, has_dictionary):
    path = place(tmp_path, layout)
    names = pa.array(["a", "b", None])
    write_with(
        library,
        path,
        pa.table({"id": [0, 1, 2], "name": names.dictionary_encode() if has_dictionary else names}),
    )
    with batten.writer(path) as log:
        log.append({"id": 3, "name": "c"})
        log.extend(pa.table({"name": pa.array(["d"]).dictionary_encode(), "id": [4]}))
        for found in column_by_each_reader(path, "name").values():
            assert found == ["a", "b", None, "c", "d"]
    assert pyarrow_ids(path) == list(range(5))


def test_a_cut_stream_resumes_but_a_damaged_one_is_left_alone(tmp_path):
    path = place(tmp_path, "run.arrows")
    write_with("pyarrow", path, pa.table({"id": range(6)}))
    whole = Path(path).read_bytes()
    last_message = whole.rindex(b"\xff\xff\xff\xff", 0, -8)
    damaged = whole[: last_message + 4] + struct.pack("<i", 4096) + whole[last_message + 8 :]
    Path(path).write_bytes(damaged)
    with pytest.raises(batten.CorruptError, match="recover"):
        batten.writer(path)
    assert Path(path).read_bytes() == damaged

    Path(path).write_bytes(whole[:-12])
    with pytest.warns(match="cut"), batten.writer(path) as log:
        log.append({"id": 9})
    assert pyarrow_ids(path) == [0, 1, 2, 3, 9]


@each_file
def test_a_file_of_another_kind_is_never_overwritten_but_an_empty_one_is_used(tmp_path, layout):
    path = tmp_path / layout
    path.write_text("id,loss\n1,0.5\n")
    with pytest.raises(batten.CorruptError, match="CSV"):
        batten.writer(path)
    assert path.read_text() == "id,loss\n1,0.5\n"
    path.write_bytes(b"")
    log_range(path, [1, 2])
    assert pyarrow_ids(path) == [1, 2]


@each_file
def test_a_rewrite_follows_links_and_keeps_permissions(tmp_path, layout, monkeypatch):
    target, link = tmp_path / layout, tmp_path / f"latest-{layout}"
    link.symlink_to(layout)
    monkeypatch.chdir(tmp_path)
    with batten.writer(link.name) as log:
        log.append({"id": 0})
        target.chmod(0o600)
        monkeypatch.chdir("/")
        log.append({"id": 1, "wider": True})
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert pyarrow_ids(target) == [0, 1]


@each_layout
def test_write_replaces_everything_or_nothing(tmp_path, layout):
    path = place(tmp_path, layout)
    log_range(path, [0, 1])
    before = contents(tmp_path)
    with pytest.raises(batten.SchemaError):
        batten.write(path, [{"id": 1}, {"id": "two"}])
    assert contents(tmp_path) == before
    batten.write(path, {"name": ["a", "b", "c"]}, batch_rows=2)
    assert read_with_pyarrow(path).to_pydict() == {"name": ["a", "b", "c"]}
    assert batten.open(path).num_batches == 2


def test_write_never_replaces_a_pipe(tmp_path):
    path = tmp_path / "run.arrows"
    os.mkfifo(path)
    with pytest.raises(OSError, match=r"run\.arrows"):
        batten.write(path, [{"id": 1}])
    assert path.is_fifo()


@each_file
def test_a_rewrite_gives_damaged_values_no_fresh_checksum(tmp_path, layout):
    path = tmp_path / layout
    log_range(path, [23])
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(batten.CorruptError, match=r"checksum|CRC"):
        batten.compact(path)
    assert path.read_bytes() == damaged
    # A Parquet file widens in place, and leaves the damaged page as it is.
    with batten.writer(path) as log, contextlib.suppress(batten.CorruptError):
        log.append({"wider": 1})
    with pytest.raises(batten.CorruptError, match=r"checksum|CRC"):
        batten.open(path, checksums="always").read()


@pytest.mark.parametrize("layout", ["run.parquet", "run.arrow"])
def test_a_tail_of_zeros_falls_back_to_the_trailer_before_it(tmp_path, layout):
    path = tmp_path / layout
    log_range(path, range(3))
    os.truncate(path, 1 << 20)
    assert ids_in(batten.open(path)) == [0, 1, 2]
    log_range(path, [3])
    assert pyarrow_ids(path) == [0, 1, 2, 3]


def io_counter(name):
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counters[name])


needs_io_counters = pytest.mark.skipif(
    not Path("/proc/self/io").exists(), reason="needs Linux's I/O counters"
)


@needs_io_counters
def test_rows_of_a_page_each_are_written_many_at_a_time(tmp_path):
    images = np.random.default_rng(0).random((200, 3, 101, 101), np.float32)
    before = io_counter("syscw")
    batten.write(tmp_path / "a.parquet", {"image": images}, sync=False)
    assert io_counter("syscw") - before < len(images) / 4
    stored = pq.read_table(tmp_path / "a.parquet", page_checksum_verification=True)
    elements = stored["image"].combine_chunks().field("data").flatten()
    assert np.array_equal(elements, images.ravel())


@each_layout
@needs_io_counters
def test_a_commit_writes_no_more_as_the_log_grows(tmp_path, layout):
    """Invariant 4."""
    marks = []
    with batten.writer(place(tmp_path, layout), sync=False) as log:
        for number in range(2501):
            if number % 500 == 0:
                marks.append(io_counter("wchar"))
            log.append({"id": number, "weights": np.zeros((32, 32), np.float32)})
    assert marks[-1] - marks[-2] < 2 * (marks[1] - marks[0])


@each_file
def test_one_row_of_a_large_file_costs_memory_for_that_row(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, sync=False) as log:
        for number in range(200):
            log.append({"id": number, "weights": np.full((512, 512), number, np.float32)})
    program = """
import resource, sys, batten
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before = peak()
assert batten.open(sys.argv[1])[147]["weights"].mean() == 147
print(peak() - before)
"""
    kilobytes = int(subprocess.check_output([sys.executable, "-c", program, path]))
    os.remove(path)
    assert kilobytes < 12_000


def test_ctrl_c_stops_a_long_write_and_leaves_the_file_valid(tmp_path):
    program = """
import os, signal, sys, numpy as np, pyarrow as pa, batten
noise = pa.table({"id": np.random.default_rng(0).integers(0, 1 << 40, 1 << 20)})
with batten.writer(sys.argv[1], compression="brotli") as log:
    log.append({"id": 0})
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        log.extend(pa.concat_tables([noise] * 2000))
    except KeyboardInterrupt:
        log.append({"id": 1})
"""
    path = place(tmp_path, "run.parquet")
    subprocess.run([sys.executable, "-c", program, path], check=True, timeout=60)
    assert pyarrow_ids(path) == [0, 1]

"""What `extend` and `write` take, and a Writer's life among threads, forks and signals."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import types
import warnings

import awkward as ak
import batten
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.records import FILE_LAYOUTS, assert_same, read_with_pyarrow

ROWS = [{"n": 1, "s": "a"}, {"n": 2, "s": "b"}]
COLUMNS = {"n": [1, 2], "s": ["a", "b"]}


@pytest.fixture(params=FILE_LAYOUTS[:2])
def path(request, tmp_path):
    return tmp_path / request.param


def in_memory():
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, pa.table(COLUMNS).schema) as stream:
        stream.write(pa.table(COLUMNS))
    return batten.open(sink.getvalue())


INPUTS = {
    "list": lambda: ROWS,
    "generator": lambda: (types.MappingProxyType(row) for row in ROWS),
    "lists": lambda: COLUMNS,
    "arrays": lambda: {name: np.array(values) for name, values in COLUMNS.items()},
    "iterators": lambda: {"n": range(1, 3), "s": iter("ab")},
    "series": lambda: {"n": pl.Series([1, 2]), "s": pd.Series(["a", "b"])},
    "arrow columns": lambda: {"n": pa.chunked_array([[1], [2]]), "s": pa.array(["a", "b"])},
    "structured": lambda: np.array([(1, "a"), (2, "b")], [("n", "i8"), ("s", "U1")]),
    "arrow table": lambda: pa.table(COLUMNS),
    "arrow reader": lambda: pa.table(COLUMNS).to_reader(max_chunksize=1),
    "arrow structs": lambda: pa.array([ROWS[1], *ROWS])[1:],
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "awkward": lambda: ak.Array(ROWS),
    "awkward columns": lambda: {"n": ak.Array([1, 2]), "s": ak.Array(["a", "b"])},
    "dataset": in_memory,
    "table": lambda: in_memory().read(),
    "scan": lambda: in_memory().scan(),
    "columns": lambda: {name: in_memory()[name] for name in COLUMNS},
}


@pytest.mark.parametrize("kind", INPUTS)
def test_every_kind_of_input(path, kind):
    batten.write(path, INPUTS[kind](), sync=False)
    assert read_with_pyarrow(path).to_pylist() == ROWS
    with batten.writer(path, sync=False) as log:
        log.extend(INPUTS[kind]())
        log.extend([])
        assert len(log) == 4
    assert read_with_pyarrow(path).to_pylist() == ROWS * 2


def test_columns_of_tensors_ragged_arrays_and_records(path):
    cube, rows = np.arange(12, dtype=np.int16).reshape(2, 3, 2), [[0.5], []]
    batten.write(path, {"cube": cube, "in": {"rows": batten.ragged(rows), "flat": cube[:, 0]}})
    assert read_with_pyarrow(path).to_pylist()[1] == {
        "cube": {"data": [6, 7, 8, 9, 10, 11], "shape": [3, 2]},
        "in": {"rows": [], "flat": [6, 7]},
    }
    assert_same(batten.open(path)["cube"].to_numpy(), cube)


@pytest.mark.parametrize(
    ("data", "kind", "words"),
    [
        ({"n": 1, "s": "a"}, batten.SchemaError, r"'n'.*append\(\)"),
        ({"n": [1], "s": "a"}, batten.SchemaError, "'s'"),
        ({"n": [1], "s": ["a", "b"]}, batten.SchemaError, "'s'"),
        ([ROWS[0], 5], TypeError, "int"),
        ("rows", TypeError, "str"),
        (pa.array([1]), batten.SchemaError, "data"),
    ],
)
def test_bad_input_changes_nothing(path, data, kind, words):
    batten.write(path, ROWS)
    with pytest.raises(kind, match=words):
        batten.write(path, data)
    with batten.writer(path, sync=False) as log:
        with pytest.raises(kind, match=words):
            log.extend(data)
        log.append(ROWS[0])
    assert read_with_pyarrow(path).to_pylist() == [*ROWS, ROWS[0]]
    assert list(path.parent.iterdir()) == [path]


@pytest.fixture
def small_flushes(monkeypatch):
    monkeypatch.setattr(batten._writer, "_GATHERED_BYTES", 4096)


@pytest.mark.parametrize("length", [4, 300, 1000])
def test_a_generator_may_reuse_its_buffers(path, small_flushes, length):
    def records():
        buffer, record = np.zeros(length, np.int64), {}
        for n in range(20):
            buffer[:] = n
            record["plain"], record["strided"] = buffer, buffer[::-2]
            record["times"] = buffer.view("m8[s]")
            record["arrow"] = pa.array(buffer)
            record["ragged"] = batten.Ragged.from_counts([length], buffer)
            yield record

    batten.write(path, records(), sync=False)
    for n, row in enumerate(read_with_pyarrow(path).to_pylist()):
        assert row["plain"] == row["arrow"] == row["ragged"][0] == [n] * length
        assert row["strided"] == [n] * (length // 2)
        assert {span.seconds for span in row["times"]} == {n}
    assert n == 19


def test_a_generator_streams_in_bounded_memory(path, monkeypatch):
    monkeypatch.setattr(batten._writer, "_GATHERED_BYTES", 1 << 20)
    tracemalloc.start()
    try:
        batten.write(path, ({"x": np.full(1 << 14, n)} for n in range(200)), sync=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 << 20 < path.stat().st_size / 8
    assert batten.open(path)["x"][199, -1] == 199


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failing_generator_commits_nothing(path, small_flushes, failure):
    def records():
        yield from ({"n": n, "s": "x" * 1000} for n in range(50))
        assert len(log) == 2
        raise failure

    with batten.writer(path, sync=False) as log:
        log.extend(ROWS)
        with pytest.raises(failure):
            log.extend(records())
        batches = (pa.RecordBatch.from_pylist([record]) for record in records())
        with pytest.raises(failure):
            log.extend(pa.RecordBatchReader.from_batches(pa.table(COLUMNS).schema, batches))
        log.append(ROWS[0])
    assert read_with_pyarrow(path).to_pylist() == [*ROWS, ROWS[0]]


def test_a_generator_cannot_use_its_own_writer(path):
    with batten.writer(path, sync=False) as log:
        for meddle in (lambda: log.append(ROWS[0]), log.close):
            with pytest.raises(RuntimeError, match="another commit"):
                log.extend(meddle() for _ in range(1))
        log.extend(ROWS)
    assert read_with_pyarrow(path).to_pylist() == ROWS


def test_a_record_that_does_not_fit_changes_nothing(path):
    with batten.writer(path, schema={"n": np.int8, "in": {"x": float}}) as log:
        assert len(log) == 0 and log.schema.names == ["n", "in"]
        log.append({"n": 1})
        before = path.read_bytes()
        for record, field in [({"n": 128}, "n"), ({"in": {"x": "a"}}, "in.x"), ({"new": 1}, "new")]:
            with pytest.raises(batten.SchemaError, match=f"{path.name}.*{field}"):
                log.append(record)
        with pytest.raises(ValueError, match=path.name):
            log.truncate(2)
        assert path.read_bytes() == before


def test_one_writer_at_a_time(path):
    with batten.writer(path) as log:
        assert log.schema is None
        log.extend(ROWS)
        with pytest.raises(batten.LockedError, match=path.name):
            batten.writer(path)
        with pytest.raises(batten.LockedError, match=path.name):
            batten.write(path, ROWS)
        with pytest.raises(TypeError, match="pickled"):
            pickle.dumps(log)
    log.close()
    with pytest.raises(ValueError, match="closed"):
        log.append(ROWS[0])
    with batten.writer(path) as log:
        assert len(log) == 2


def test_threads_share_a_writer_until_one_closes_it(path):
    log, acknowledged = batten.writer(path, sync=False), []

    def work(thread):
        for step in range(1000):
            try:
                log.extend({"thread": thread, "step": step} for _ in range(2))
            except ValueError:
                return
            acknowledged.extend([(thread, step)] * 2)
            if len(acknowledged) > 300:
                log.close()

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    rows = [tuple(row.values()) for row in read_with_pyarrow(path).to_pylist()]
    assert sorted(rows) == sorted(acknowledged) and len(rows) > 300
    assert rows[::2] == rows[1::2]


def test_a_collected_writer_closes_and_warns(path):
    log = batten.writer(path)
    log.extend(ROWS)
    log.extend(ROWS)
    assert batten.open(path).is_live
    with pytest.warns(ResourceWarning, match=path.name):
        del log
    assert not batten.open(path).is_live


def test_a_writer_left_open_at_exit_ends_quietly(path):
    script = "import batten, sys; log = batten.writer(sys.argv[1]); log.append({'n': 1})"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert read_with_pyarrow(path).to_pylist() == [{"n": 1}]


def test_a_forked_child_leaves_the_writer_alone(path):
    def records():
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if child == 0:
            try:
                log.append(ROWS[0])
            except batten.LockedError:
                log.close()
                log.__del__()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        yield ROWS[1]

    with batten.writer(path) as log:
        log.append(ROWS[0])
        log.extend(records())
        assert batten.open(path).is_live
    assert read_with_pyarrow(path).to_pylist() == ROWS


def test_the_librarys_warnings_point_at_the_caller(tmp_path):
    with batten.writer(f"{tmp_path}/run/", sync=False) as log:
        log.append({"x": 1})
        with pytest.warns(UserWarning, match="compact") as caught:
            log.append({"x": 0.5})
    assert [warning.filename for warning in caught] == [__file__]


@pytest.fixture
def interrupt_soon():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_REAL, 0.1)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def test_ctrl_c_stops_a_long_write(path, interrupt_soon):
    chunk = pa.record_batch({"n": np.random.default_rng(0).integers(0, 2**40, 20_000)})
    endless = pa.Table.from_batches([chunk] * 20_000)
    codec = "gzip" if path.suffix == ".parquet" else "zstd"
    with batten.writer(path, compression=codec, sync=False) as log:
        log.append({"n": 1})
        with pytest.raises(KeyboardInterrupt):
            interrupt_soon()
            log.extend(endless)
        log.append({"n": 2})
    assert read_with_pyarrow(path)["n"].to_pylist() == [1, 2]


def test_ctrl_c_stops_the_conversion_of_many_short_lists(tmp_path, interrupt_soon):
    start = time.thread_time()
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        batten.write(tmp_path / "a.arrow", [{"x": [[[[None] * 100] * 100] * 200] * 200}])
    assert time.thread_time() - start < 2
    assert not (tmp_path / "a.arrow").exists()


def test_ctrl_c_stops_a_follower(path, interrupt_soon):
    batten.write(path, ROWS)
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        follower = batten.open(path).follow(2, timeout=60)
        interrupt_soon()
        next(follower)
    assert time.monotonic() - start < 30


def test_an_error_in_progress_stops_maintenance(path):
    batten.write(path, {"n": np.arange(1000)}, batch_rows=10)
    with pytest.raises(ZeroDivisionError):
        batten.verify(path, progress=lambda done, total: 1 / 0)

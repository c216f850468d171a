"""Logging under `flush_every`. tests/c/writer/test_queue.c has the tests that need a slow disk."""

import datetime as dt
import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
import uuid
import warnings
from decimal import Decimal

import batten
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, queued_logger
from support.layouts import FILES, LAYOUTS, place, read_with_pyarrow
from support.loggers import processes
from support.plain import plain

NEVER = 3600

pytestmark = pytest.mark.filterwarnings("ignore:.*the schema has widened")


@pytest.fixture(params=LAYOUTS)
def path(request, tmp_path):
    return place(tmp_path, request.param)


def queued(path, **options):
    return batten.writer(path, **{"flush_every": NEVER, "sync": False} | options)


def column(path, name):
    return [row[name] for row in batten.open(path)]


def run_script(script, *arguments):
    command = [sys.executable, "-c", f"import batten, sys\n{script}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_rows_are_accepted_at_once_and_durable_after_a_flush(path):
    with queued(path) as log:
        log.append({"step": 0})
        log.extend([{"step": 1}, {"step": 2}])
        log.extend({"step": np.arange(3, 5)})
        log.extend(pa.table({"step": [5]}))
        log.append({"step": 6})
        assert (len(log), log.durable_rows, log.schema.names) == (7, 0, ["step"])
        log.flush()
        assert (len(log), log.durable_rows) == (7, 7)
        table = read_with_pyarrow(path)
        assert table["step"].to_pylist() == list(range(7))
        assert table["step"].num_chunks == 1
        log.append({"step": 7})
    assert column(path, "step") == list(range(8))


def test_rows_become_durable_by_themselves(path):
    with queued(path, flush_every=0.02) as log:
        for step in range(3):
            log.append({"step": step})
            cli.wait_until(lambda: log.durable_rows == len(log))
            assert len(batten.open(path)) == step + 1


@pytest.mark.parametrize("flush_every", [None, 0])
def test_without_a_queue_every_row_is_durable(path, flush_every):
    with queued(path, flush_every=flush_every) as log:
        log.append({"step": 0})
        assert log.durable_rows == len(batten.open(path)) == 1
        log.flush()


@pytest.mark.parametrize("seconds", [-1, float("nan")])
def test_a_period_must_be_a_time(path, seconds):
    with pytest.raises(ValueError, match="flush_every"):
        queued(path, flush_every=seconds)


@pytest.mark.parametrize(("merge", "is_merged"), [(None, True), (False, False)])
def test_it_merges_unless_told_not_to(tmp_path, merge, is_merged):
    with queued(path := tmp_path / "run.parquet", merge=merge) as log:
        for step in range(40):
            log.append({"step": step})
            log.flush()
    assert (read_with_pyarrow(path)["step"].to_pylist()) == list(range(40))
    groups = pa.parquet.read_metadata(path).num_row_groups
    assert groups < 10 if is_merged else groups == 40


@pytest.mark.parametrize(
    ("misfit", "words"),
    [
        ({"step": "two"}, "field 'step'"),
        ({"step": 2, "new": 1, "box": {"x": [1]}}, "field 'box.x'"),
        ({"step": 2, "new": object()}, "field 'new'"),
        ({"step": 0.5}, "9007199254740993"),  # It is a waiting value that cannot be a float.
    ],
)
def test_a_misfit_raises_at_its_own_call_and_harms_no_other(path, misfit, words):
    rows = [{"step": step, "box": {"x": 1}} for step in (0, 2**53 + 1, 3)]
    with queued(path) as log:
        log.append(rows[0])
        log.append(rows[1])
        with pytest.raises(batten.SchemaError, match=words):
            log.append(misfit)
        with pytest.raises(batten.SchemaError):
            log.extend([rows[0], pa.table({"step": [9]}), misfit])
        assert (len(log), log.schema.names) == (2, ["step", "box"])
        log.append(rows[2])
    assert list(batten.open(path)) == rows


def test_a_type_that_the_format_lacks_raises_at_its_own_call(tmp_path):
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    with queued(path := tmp_path / "run.parquet") as log:
        log.append({"step": 0})
        with pytest.raises(batten.UnsupportedError):
            log.extend(pa.table({"step": [1], "either": union}))
    assert list(batten.open(path)) == [{"step": 0}]


def test_a_time_that_parquet_cannot_hold_raises_at_its_own_call(tmp_path):
    with queued(path := tmp_path / "run.parquet") as log:
        log.append({"at": np.datetime64(1, "s")})
        with pytest.raises(batten.SchemaError, match="cannot hold"):
            log.append({"at": np.datetime64(2**62, "s")})
        assert (len(log), log.durable_rows) == (1, 0)
    assert column(path, "at") == [dt.datetime(1970, 1, 1, 0, 0, 1)]


def test_a_partition_key_that_cannot_name_a_folder_raises_at_its_own_call(tmp_path):
    with queued(path := f"{tmp_path}/run/", partition_by="site") as log:
        log.append({"site": "b", "step": 0})
        with pytest.raises(batten.Error, match="site"):
            log.append({"site": "x" * 300, "step": 1})
        log.append({"site": "a", "step": 2})
        assert log.last() == batten.open(path)[-1]
    assert sorted(column(path, "step")) == [0, 2]


def test_the_callers_arrays_are_copied(path):
    small, large = np.zeros((2, 3), np.float32), np.zeros(300_000)
    with queued(path) as log:
        for step in range(3):
            small[:] = large[:] = step
            log.append({"small": small, "flat": small[0]})
            log.append({"large": large})
            log.append({"arrow": pa.array(large[:4])})
            log.extend(pa.table({"column": pa.array(large[:1])}))
            log.extend({"column": large[:1]})
        small[:] = large[:] = -1
        assert log.durable_rows == 0
    for number, row in enumerate(batten.open(path)):
        values = [value for value in row.values() if value is not None]
        assert values
        assert all(np.all(np.asarray(value) == number // 5) for value in values)


@pytest.mark.parametrize("kind", ["categories", "list views"])
def test_what_a_few_rows_hold_on_to_counts_towards_the_limit(tmp_path, kind):
    if kind == "categories":
        column = pa.array([f"{n:0100}" for n in range(20_000)]).dictionary_encode()
    else:
        column = pa.array([[1.0] * 16] * 20_000, pa.list_view(pa.float64()))
    table = pa.table({"x": column})  # A slice of it keeps 2 MB.
    with batten.writer(tmp_path / "a.parquet", flush_every=1000, sync=False) as log:
        for row in range(60):
            log.extend(table.slice(row, 1))
            assert len(log) - log.durable_rows <= 34
    assert batten.open(tmp_path / "a.parquet").to_arrow().to_pylist() == table[:60].to_pylist()


def test_a_late_key_waits_and_a_retyping_commits_at_once(path):
    with queued(path) as log:
        log.append({"rate": 1, "note": None, "peaks": [], "box": {"x": 1}})
        log.append({"rate": 1, "late": 0.5})
        log.append({"note": "text", "peaks": [1.5], "box": {"y": "late too"}})
        assert log.durable_rows == 0
        log.append({"rate": 0.5})
        assert log.durable_rows == 4
        log.append({"rate": 2})
        assert log.durable_rows == 4
    assert column(path, "rate") == [1.0, 1.0, None, 0.5, 2.0]


def test_a_large_call_commits_at_once_and_whole(tmp_path):
    def rows(count, last):
        yield from ({"bytes": np.zeros(8 << 20, np.uint8)} for _ in range(count))
        yield last

    with queued(path := tmp_path / "run.arrows") as log:
        log.append({"step": 0})
        with pytest.raises(batten.SchemaError):
            log.extend(rows(12, {"step": "one"}))
        assert len(log) == log.durable_rows == 1
        log.append({"step": 1, "bytes": np.zeros(65 << 20, np.uint8)})
        assert len(log) == log.durable_rows == 2
    assert column(path, "step") == [0, 1]


def test_a_call_with_a_key_flushes_and_commits_at_once(tmp_path):
    with queued(path := f"{tmp_path}/run/") as log:
        log.append({"step": 0})
        assert log.append({"step": 1}, key="one") is True
        assert log.durable_rows == 2
        assert log.extend([{"step": 1}], key="one") is False
        log.append({"step": 2})
    assert column(path, "step") == [0, 1, 2]


@pytest.mark.parametrize(
    ("edit", "steps"),
    [
        (lambda log: log.truncate(2), [0, 1]),
        (lambda log: log.keep_last(1), [2]),
        (lambda log: log.delete([("step", "==", 2)]), [0, 1]),
        (lambda log: log.add_columns({"score": [1, 2, 3]}), [0, 1, 2]),
        (lambda log: log.drop_columns("loss"), [0, 1, 2]),
        (lambda log: log.update_metadata({"run": "a"}), [0, 1, 2]),
    ],
)
def test_an_edit_flushes_first(path, edit, steps):
    with queued(path) as log:
        for step in range(3):
            log.append({"step": step, "loss": 0.5})
        edit(log)
        assert len(log) == log.durable_rows == len(steps)
        assert log.last()["step"] == steps[-1]
        log.append({"step": 9, "loss": 0.25})
    assert column(path, "step") == [*steps, 9]


@pytest.mark.parametrize("flush_every", [None, NEVER])
def test_last_is_the_last_accepted_record(path, flush_every):
    with queued(path, flush_every=flush_every) as log:
        assert log.last() is None
        for step in range(3):
            log.append({"step": step, "weights": np.full((1, 2), step)})
            assert plain(log.last()) == {"step": step, "weights": [[step, step]]}
        log.extend(pa.table({"step": pa.array([3, 4], pa.int8())}))
        assert log.last() == {"step": 4, "weights": None}
        assert log.durable_rows == (0 if flush_every else 5)
    with queued(path, flush_every=flush_every) as log:
        assert log.last() == {"step": 4, "weights": None}
        log.truncate(0)
        assert log.last() is None


def test_last_of_a_folder_may_be_another_writers(tmp_path):
    with queued(f"{tmp_path}/run/") as first, batten.writer(f"{tmp_path}/run/") as second:
        second.append({"step": 1})
        assert first.last() == {"step": 1}


SCALARS = [
    st.integers(-3, 300) | st.sampled_from([2**53 + 1, 2**63]),
    st.sampled_from([0.1, 0.5, 2.0]),
    st.sampled_from([np.float32(0.1), np.float64(3), np.int8(-1), np.uint8(200), np.int64(7)]),
    st.booleans(),
    st.text("aé", max_size=3),
    st.sampled_from([b"", b"sixteen bytes...", uuid.UUID(int=5)]),
    st.sampled_from([Decimal("1.5"), Decimal("2.125"), Decimal(3)]),
    st.sampled_from([dt.datetime(2026, 1, 1), np.datetime64(5, "ns"), np.datetime64(5, "ms")]),
    st.sampled_from([dt.datetime(2026, 1, 1, tzinfo=dt.UTC), dt.date(2026, 1, 1)]),
]
ARRAYS = st.builds(
    np.ones,
    st.sampled_from([(0,), (3,), (2, 2), (0, 2), (1, 2, 1)]),
    st.sampled_from(["f4", "f4", "f8", "i2", "?"]),
)
KINDS = st.recursive(
    st.sampled_from([*SCALARS, st.one_of(SCALARS[:3]), ARRAYS, ARRAYS]),
    lambda kinds: (
        kinds.map(lambda kind: st.lists(kind | st.none(), max_size=2))
        | st.builds(lambda x, y: st.fixed_dictionaries({"x": x}, optional={"y": y}), kinds, kinds)
    ),
    max_leaves=3,
)


@st.composite
def logs(draw):
    """Records that mostly agree in their types, as a log's do, and have their keys in any order."""
    kinds = {name: draw(KINDS) for name in "abc"}
    records = []
    for step in range(draw(st.integers(4, 14))):
        if draw(st.integers(0, 9)) == 9:
            kinds[draw(st.sampled_from("abc"))] = draw(KINDS)
        names = draw(st.lists(st.sampled_from("abc"), unique=True, min_size=1))
        records.append({"step": step} | {name: draw(kinds[name] | st.none()) for name in names})
    return records


def outcome(path, records, **options):
    refused = []
    for half in (records[:7], records[7:]):
        with queued(path, **options) as log:
            for record in half:
                try:
                    log.append(record)
                except batten.SchemaError:
                    refused.append(record["step"])
    return refused, None if len(refused) == len(records) else read_with_pyarrow(path)


@given(logs(), st.sampled_from(FILES))
def test_the_queue_stores_and_refuses_what_commits_do(tmp_path_factory, records, layout):
    folder = tmp_path_factory.mktemp("logs")
    wanted = outcome(folder / f"direct-{layout}", records, flush_every=None)
    assert outcome(folder / f"queued-{layout}", records) == wanted


def test_a_declared_schema_rounds_and_refuses_as_it_does_without_a_queue(path):
    fields = [pa.field("step", pa.int8(), False), ("loss", pa.float32())]
    schema = pa.schema([*fields, ("pair", pa.list_(pa.int64(), 2))])
    with queued(path, schema=schema) as log:
        log.append({"step": 1, "loss": 0.1, "pair": np.array([1, 2])})
        for misfit in ({"step": 300}, {"step": None}, {"loss": 1.0}, {"step": 1, "pair": [1]}):
            with pytest.raises(batten.SchemaError):
                log.append(misfit)
    assert plain(list(batten.open(path))) == [{"step": 1, "loss": np.float32(0.1), "pair": [1, 2]}]


def test_threads_share_a_queue(path):
    def work(thread):
        for step in range(0, 600, 3):
            log.append({"thread": thread, "step": step})
            log.extend({"thread": thread, "step": step + i} for i in (1, 2))
            if step % 150 == 0:
                log.flush()

    with queued(path, flush_every=0.002) as log:
        threads = [threading.Thread(target=work, args=(number,)) for number in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    rows = [(row["thread"], row["step"]) for row in batten.open(path)]
    for number in range(3):
        assert [step for thread, step in rows if thread == number] == list(range(600))
    assert all(rows[i + 1] == (t, step + 1) for i, (t, step) in enumerate(rows) if step % 3 == 1)


def test_the_threads_warning_reaches_the_next_call(tmp_path):
    with queued(f"{tmp_path}/run/", flush_every=0.001) as log:
        log.append({"step": 0})
        log.flush()
        with pytest.warns(UserWarning, match="the schema has widened"):
            log.append({"step": 1, "late": 1})
            cli.wait_until(lambda: log.durable_rows == 2)
            log.append({"step": 2})


def test_a_failure_of_the_thread_is_raised_by_every_later_call(tmp_path):
    script = """
import os, resource, signal, time, numpy as np, pytest
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
log = batten.writer(sys.argv[1], flush_every=0.001)
log.append({"step": 0})
log.flush()
resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))
log.append({"step": 1, "noise": np.random.default_rng(0).random(1 << 20)})
for call in (log.flush, lambda: log.append({"step": 2}), log.last, lambda: log.truncate(0)):
    with pytest.raises(OSError, match="the last 1 accepted row is not durable"):
        call()
assert (len(log), log.durable_rows) == (2, 1)
with pytest.raises(OSError, match="too large"):
    log.close()
"""
    done = run_script(script, path := tmp_path / "run.parquet")
    assert (done.returncode, done.stderr) == (0, "")
    assert read_with_pyarrow(path).to_pylist() == [{"step": 0}]


@pytest.mark.parametrize("ending", ["", "raise KeyboardInterrupt"])
def test_a_normal_exit_flushes(tmp_path, ending):
    script = f"""
import atexit, threading
atexit.register(lambda: log.append({{"step": 2}}))
log = batten.writer(sys.argv[1], flush_every={NEVER})
log.extend([{{"step": 0}}, {{"step": 1}}])
stuck = threading.Event()
def rows():
    yield {{"step": -1}}
    stuck.set()
    threading.Event().wait()
other = batten.writer(sys.argv[2], flush_every={NEVER})
other.append({{"step": 0}})
threading.Thread(target=other.extend, args=(rows(),), daemon=True).start()
stuck.wait()
{ending}
"""
    done = run_script(script, tmp_path / "a.parquet", tmp_path / "b.parquet")
    assert "Exception ignored" not in done.stderr
    assert column(tmp_path / "a.parquet", "step") == [0, 1, 2]
    assert column(tmp_path / "b.parquet", "step") == [0]


def test_the_exit_of_a_multiprocessing_child_flushes(tmp_path):
    path = tmp_path / "run.parquet"
    child = processes.Process(target=queued_logger.log_without_closing, args=(path,))
    child.start()
    child.join()
    assert list(batten.open(path)) == queued_logger.rows_of(0)


def test_a_forked_child_neither_hangs_nor_writes(tmp_path):
    script = """
import os
log = batten.writer(sys.argv[1], flush_every=0.0005, sync=False)
for step in range(2000):
    log.append({"step": step})
    if step % 400 == 1:
        if os.fork() == 0:
            for call in (lambda: log.append({"step": -1}), log.flush, log.last):
                try:
                    call()
                except batten.LockedError:
                    continue
                os._exit(1)
            log.close()
            sys.exit(0)
        assert os.wait()[1] == 0
log.close()
"""
    done = run_script(script, path := tmp_path / "run.parquet")
    assert (done.returncode, done.stderr) == (0, "")
    assert column(path, "step") == list(range(2000))


def test_ctrl_c_ends_a_wait_for_another_threads_commit(tmp_path):
    has_begun, may_end = threading.Event(), threading.Event()

    def rows():
        has_begun.set()
        may_end.wait(60)
        yield {"step": 0}

    with queued(path := tmp_path / "run.parquet") as log:
        (other := threading.Thread(target=log.extend, args=(rows(),))).start()
        has_begun.wait()
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            log.append({"step": -1})
        may_end.set()
        other.join()
        log.append({"step": 1})
    assert column(path, "step") == [0, 1]


def test_a_killed_logger_leaves_whole_calls_and_all_that_was_durable(path):
    rng = random.Random(path[-5:])
    for seed in range(4):
        receiver, sender = processes.Pipe(duplex=False)
        child = processes.Process(target=queued_logger.log_until_killed, args=(path, seed, sender))
        child.start()
        sender.close()
        durable = max(receiver.recv() for _ in range(rng.randrange(1, 40)))
        time.sleep(rng.random() * 0.003)
        child.kill()
        child.join()
        rows = [{k: v for k, v in row.items() if v is not None} for row in batten.open(path)]
        calls = range(-(-len(rows) // queued_logger.ROWS_PER_CALL))
        assert len(rows) >= durable
        assert rows == [row for call in calls for row in queued_logger.rows_of(call)]
        if path.endswith(".parquet"):
            assert read_with_pyarrow(path)["row"].to_pylist() == list(range(len(rows)))


def test_a_log_that_is_mostly_overhead_warns_once_and_info_says_so(path):
    record = {f"metric number {i}": i % 2 == 0 for i in range(1500)}
    with warnings.catch_warnings(record=True) as caught, batten.writer(path, sync=False) as log:
        warnings.simplefilter("always")
        while not caught:
            assert len(log) < 1000
            log.append(record)
        assert "--merge" in cli.output("info", path)
        for _ in range(70 if path.endswith(".parquet") else 0):
            log.append(record)
    assert ["merge=True" in str(warning.message) for warning in caught] == [True]


def test_a_large_log_of_large_commits_does_not_warn(tmp_path):
    with warnings.catch_warnings(), batten.writer(tmp_path / "run.arrow", sync=False) as log:
        warnings.simplefilter("error")
        for _ in range(2200):
            log.append({"bytes": np.zeros(16_000, np.uint8)})
    assert "--merge" not in cli.output("info", tmp_path / "run.arrow")


def log_a_million_steps(path, pipe):
    """Sends the CPU time and the peak memory after each fifth."""
    record = {f"metric{i}": 0.0 for i in range(200)}
    values = np.random.default_rng(0).random((997, 200)).tolist()
    rows = [dict(zip(record, row, strict=True)) for row in values]
    with batten.writer(path, flush_every=1) as log:
        for step in range(1_000_000):
            row = rows[step % len(rows)]
            row["step"] = step
            log.append(row | {f"late{step}": 0.5} if step % 1000 == 999 else row)
            if step % 200_000 == 199_999:
                pipe.send((time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))


@pytest.mark.slow
def test_a_million_steps_take_flat_memory_and_linear_time(tmp_path):
    receiver, sender = processes.Pipe(duplex=False)
    child = processes.Process(target=log_a_million_steps, args=(tmp_path / "run.parquet", sender))
    child.start()
    sender.close()
    seconds, peaks = zip(*(receiver.recv() for _ in range(5)), strict=True)
    child.join()
    print(seconds, peaks)
    assert child.exitcode == 0
    assert seconds[-1] - seconds[-2] < 2.5 * seconds[0]
    assert peaks[-1] < peaks[0] + 256 * 1024
    table = pa.parquet.read_table(tmp_path / "run.parquet", columns=["step", "late999999"])
    assert np.array_equal(table["step"], np.arange(1_000_000))
    assert table["late999999"].null_count == 999_999

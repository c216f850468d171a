"""Logs that merge their small commits, with other libraries as the judges."""

import contextlib
import os
import pickle
import shutil
from pathlib import Path

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import loggers
from support.layouts import FILES, LAYOUTS, column_by_each_reader, place, read_with_pyarrow
from support.loggers import processes, step_of

pytestmark = pytest.mark.filterwarnings("ignore:.*union_by_name")


def check_steps(path, count):
    assert [row["loss"] for row in batten.open(path, checksums="always")] == [
        step_of(step)["loss"] for step in range(count)
    ]
    if path.endswith("/"):
        assert read_with_pyarrow(path)["step"].to_pylist() == list(range(count))
        return
    for reader, steps in column_by_each_reader(path, "step").items():
        assert steps == list(range(count)), reader


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_log_stays_tidy_while_it_is_open(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, merge=True, sync=False) as log:
        for step in range(700):
            log.append(step_of(step))
            if step % 97 == 0:
                check_steps(path, step + 1)
                assert batten.open(path).num_batches <= 50
        assert batten.verify(path).damage_count == 0
    check_steps(path, 700)
    assert batten.open(path).num_batches <= (1 if layout == "run.parquet" else 5)
    assert batten.verify(path).findings == ()


def test_a_closed_log_is_about_as_small_as_a_whole_file(tmp_path):
    steps = [step_of(step) for step in range(3000)]
    with batten.writer(tmp_path / "log.parquet", merge=True, sync=False) as log:
        for step in steps:
            log.append(step)
    batten.write(tmp_path / "whole.parquet", steps, sync=False)
    assert pq.read_table(tmp_path / "log.parquet") == pq.read_table(tmp_path / "whole.parquet")
    size, whole = (os.path.getsize(tmp_path / f"{name}.parquet") for name in ("log", "whole"))
    assert size < 1.2 * whole


@pytest.mark.parametrize("layout", LAYOUTS)
def test_without_merge_each_commit_stays_one_batch(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, sync=False) as log:
        for step in range(40):
            log.append(step_of(step))
    assert batten.open(path).num_batches == 40
    loggers.log_steps(path, [40])
    assert batten.open(path).num_batches == 1
    check_steps(path, 41)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_large_commits_are_left_alone_and_small_ones_between_them_merge(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, merge=True, sync=False) as log:
        for step in range(60):
            weights = np.full(1 << 18, step, np.float32) if step % 10 == 0 else None
            log.append({"step": step, "weights": weights})
    run = batten.open(path)
    assert [row["step"] for row in run] == list(range(60))
    assert run[50]["weights"][-1] == 50
    if layout == "run.parquet":
        assert [len(run.batch(k)) for k in range(run.num_batches)] == [1, 9] * 6
        assert os.path.getsize(path) < 6.1 * (1 << 20)


def test_batch_rows_limits_merged_batches(tmp_path):
    with batten.writer(tmp_path / "a.parquet", merge=True, sync=False, batch_rows=10) as log:
        for step in range(95):
            log.append({"step": step})
    run = batten.open(tmp_path / "a.parquet")
    sizes = [len(run.batch(k)) for k in range(run.num_batches)]
    assert max(sizes) <= 10
    assert len(sizes) < 20


@pytest.mark.parametrize("layout", LAYOUTS)
def test_snapshots_views_and_handles_outlive_merging(tmp_path, layout):
    path = place(tmp_path, layout)
    with batten.writer(path, merge=True, sync=False) as log:
        for number in range(5):
            log.append(loggers.record_of(number + 1))
        snapshot = batten.open(path)
        view = snapshot[3]["layer"]["weights"]
        handles = pickle.dumps((snapshot, snapshot.pieces()))
        for number in range(5, 300):
            log.append(loggers.record_of(number + 1) | {f"late{number // 100}": 1})
    dataset, pieces = pickle.loads(handles)
    assert loggers.ids_in(snapshot) == loggers.ids_in(dataset) == [1, 2, 3, 4, 5]
    assert [row["id"] for piece in pieces for row in piece.read()] == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(view, loggers.weights_of(4))


@pytest.mark.parametrize("layout", FILES)
def test_batches_that_state_no_terms_are_not_merged(tmp_path, layout):
    """A handle from Batten 0.1 names such batches by their checksums."""
    path = place(tmp_path, layout)
    batten.write(path, [step_of(step) for step in range(100)], batch_rows=5, sync=False)
    with batten.writer(path, merge=True, sync=False) as log:
        for step in range(100, 400):
            log.append(step_of(step))
    run = batten.open(path)
    assert [len(run.batch(k)) for k in range(20)] == [5] * 20
    assert run.num_batches < 60
    check_steps(path, 400)


def test_dead_bytes_are_reclaimed_while_the_file_is_open(tmp_path):
    path, files = tmp_path / "saves.parquet", set()
    with batten.writer(path, sync=False) as saves:
        for number in range(24):
            saves.append({"number": number, "weights": np.full(1 << 20, number, np.float32)})
            saves.keep_last(2)
            files.add(os.stat(path).st_ino)
            if number == 1:
                first = batten.open(path)[0]["weights"]
            assert os.path.getsize(path) < 120 << 20
    assert len(files) > 1
    assert os.path.getsize(path) < 8.1 * (1 << 20)
    assert not first.any()
    last = batten.open(path)[1]["weights"]
    assert (last[-1], last.ctypes.data % 64, last.flags.owndata) == (23, 0, False)
    assert pq.read_table(path, page_checksum_verification=True)["number"].to_pylist() == [22, 23]


def test_damage_stops_merging_but_not_logging(tmp_path):
    path = tmp_path / "run.parquet"
    with batten.writer(path, sync=False) as log:
        for step in range(20):
            log.append({"text": f"step {step} of the run"})
    path.write_bytes(path.read_bytes().replace(b"step 7 of", b"step 7 oF", 1))
    with (
        pytest.warns(UserWarning, match="could not be tidied.*checksum"),
        batten.writer(path, merge=True, sync=False) as log,
    ):
        for step in range(20, 60):
            log.append({"text": f"step {step} of the run"})
    assert batten.open(path)[59] == {"text": "step 59 of the run"}
    with pytest.raises(batten.CorruptError):
        batten.verify(path)


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_a_file_that_is_overwritten_at_the_same_size_stops_its_writer(tmp_path, ending):
    path, other = tmp_path / f"run.{ending}", tmp_path / f"other.{ending}"
    writers = [batten.writer(each, sync=False) for each in (path, other)]
    for number in range(6):
        for offset, log in enumerate(writers):
            log.append({"number": 10 * offset + number})
    os.utime(path)
    for log in writers:
        log.append({"number": 6})
    content = other.read_bytes()
    if len(content) == os.path.getsize(path):  # Terms are random, and may differ in length.
        shutil.copyfile(other, path)
    else:
        path.write_bytes(content[: os.path.getsize(path)].ljust(os.path.getsize(path)))
    overwritten = path.read_bytes()
    with pytest.raises(batten.StaleError, match="another program"):
        writers[0].append({"number": 7})
    with pytest.raises(batten.StaleError):
        writers[0].close()
    writers[1].close()
    assert path.read_bytes() == overwritten


def steps_by_other_readers(path):
    """A read may fail while the writer is busy, but one that succeeds must be right."""
    with contextlib.suppress(OSError, pa.ArrowException), pa.OSFile(path) as file:
        yield pq.read_table(file, columns=["step"])["step"].to_pylist()
    with contextlib.suppress(duckdb.Error):
        rows = duckdb.connect().execute("select step from read_parquet(?)", [path]).fetchall()
        yield [step for (step,) in rows]
    with contextlib.suppress(OSError, pl.exceptions.PolarsError):
        yield pl.read_parquet(Path(path).read_bytes(), columns=["step"])["step"].to_list()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_readers_that_race_merging_never_see_wrong_rows(tmp_path, layout):
    path = place(tmp_path, layout)
    count = 3000 if layout == "run.parquet" else 800
    loggers.log_steps(path, range(1))
    writer = processes.Process(target=loggers.log_steps, args=(path, range(1, count)))
    followed, lengths = batten.open(path), [1]
    writer.start()
    try:
        while writer.is_alive():
            followed = followed.refresh()
            for dataset in (followed, batten.open(path, checksums="always")):
                lengths.append(len(dataset))
                assert np.array_equal(dataset["step"].to_numpy(), np.arange(len(dataset)))
            for steps in steps_by_other_readers(path) if layout == "run.parquet" else ():
                assert steps == list(range(max(len(steps), lengths[-1])))
    finally:
        writer.kill()
        writer.join()
    assert lengths == sorted(lengths)
    check_steps(path, count)

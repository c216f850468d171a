"""Writers that are killed, raced and resumed, with other libraries as the judges."""

import contextlib
import os
import random
import shutil
import subprocess
import time
import warnings
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pytest
from support import loggers
from support.layouts import (
    FILES,
    LAYOUTS,
    column_by_each_reader,
    manifest_lines,
    part_files,
    place,
    read_with_pyarrow,
)
from support.loggers import ids_in, processes

KILLS_PER_LOG = 10


@contextlib.contextmanager
def running(job, *arguments):
    """Yields a pipe to the job, and ends it with SIGKILL."""
    ours, theirs = processes.Pipe()
    process = processes.Process(target=job, args=(*arguments, theirs))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()
    assert process.exitcode == -9


def receive(pipe):
    assert pipe.poll(60)
    return pipe.recv()


def kill_a_logger(path, ids, kill, rewrites):
    """Returns the acknowledged ids, and those of the step in flight."""
    rng = random.Random(kill)
    with running(loggers.keep_logging, path, ids, 10_000 * kill, kill, rewrites) as pipe:
        states = [ids, *(receive(pipe) for _ in range(rng.randint(1, 6)))]
        time.sleep(rng.uniform(0, 0.002))
    with contextlib.suppress(EOFError, OSError):
        while True:
            states.append(pipe.recv())
    return states[-2:]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("kills", "rewrites"), [(200, False), (80, True)], ids=["appends", "rewrites"]
)
def test_a_killed_logger_leaves_every_acknowledged_row(tmp_path, layout, kills, rewrites):
    ids, kills_with_rows = [], 0
    for kill in range(10 * kills):
        folder = tmp_path / str(kill // KILLS_PER_LOG)
        if not folder.exists():
            shutil.rmtree(tmp_path / str(kill // KILLS_PER_LOG - 1), ignore_errors=True)
            folder.mkdir()
            ids = []
        path = place(folder, layout)
        allowed = kill_a_logger(path, ids, kill, rewrites)
        if not os.path.exists(path) or (layout == "run/" and not part_files(path)):
            assert allowed[0] == []
            continue
        ids = ids_in(batten.open(path, checksums="always"))
        assert ids in allowed
        if layout in FILES:
            for reader, found in column_by_each_reader(path, "id").items():
                assert found == ids, reader
        else:
            found = read_with_pyarrow(path)["id"].to_pylist()
            assert set(found) >= set(ids)
            if not rewrites:  # A glob also sees the part of a commit that died before its line.
                assert found[: len(ids)] == ids
                assert len(part_files(path)) <= len(manifest_lines(path)) + 1
        kills_with_rows += 1
        if kills_with_rows == kills:
            break
    assert kills_with_rows == kills

    batten.writer(path).close()
    assert read_with_pyarrow(path)["id"].to_pylist() == ids
    assert not list(folder.rglob("*.tmp"))


def kill_an_editor(path, state, kill, edit):
    """Kills it during `edit`, or soon after. Returns the acknowledged state, and that in flight."""
    states, step = [state], None
    with running(loggers.keep_editing, path, state, 1000 * (kill + 1)) as pipe:
        while step != edit:
            step, state = receive(pipe)
            states.append(state)
        time.sleep(random.Random(kill).uniform(0, 0.002))
    with contextlib.suppress(EOFError, OSError):
        while True:
            states.append(pipe.recv()[1])
    return states[-2:]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rounds", [1, pytest.param(30, marks=pytest.mark.slow)])
def test_a_killed_merge_reclaim_or_edit_is_whole_or_absent(tmp_path, layout, rounds):
    path = place(tmp_path, layout)
    state = ([], None, None)
    for kill, edit in enumerate(loggers.EDITS * rounds):
        allowed = kill_an_editor(path, state, kill, edit)
        log = batten.open(path, checksums="always")
        ids, (added, *more) = ids_in(log), log.schema.names[2:] or [None]
        state = (ids, added, log.metadata.get("note"))
        assert state in allowed and not more, edit
        if added:
            assert list(log[added]) == [-number for number in ids]
        assert batten.verify(path).damage_count == 0
        if layout in FILES:
            for reader, found in column_by_each_reader(path, "id").items():
                assert found == ids, (edit, reader)

    batten.writer(path).close()
    assert read_with_pyarrow(path)["id"].to_pylist() == ids
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_reader_that_races_the_writer_never_fails(tmp_path, layout):
    """Invariant 7, through commits, Grow, Close and Resume."""
    path = place(tmp_path, layout)
    loggers.log_range(path, [0])
    writer = processes.Process(
        target=loggers.log_range, args=(path, range(1, 1500), 100), kwargs={"sync": False}
    )
    followed = batten.open(path)
    lengths = [1]
    writer.start()
    try:
        while writer.is_alive():
            followed = followed.refresh()
            for dataset in (followed, batten.open(path, checksums="always")):
                lengths.append(len(dataset))
                last = dataset[-1]
                assert last["id"] == len(dataset) - 1
                assert np.array_equal(last["layer"]["weights"], loggers.weights_of(last["id"]))
    finally:
        writer.kill()
        writer.join()
    assert lengths == sorted(lengths)
    assert len(set(lengths)) > 3
    assert len(batten.open(path)) == 1500


def test_four_processes_commit_to_one_folder(tmp_path):
    path = place(tmp_path, "run/")
    shares = [range(first, 400, 4) for first in range(4)]
    writers = [
        processes.Process(target=loggers.log_range, args=(path, share, 30)) for share in shares
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 4

    ids = ids_in(batten.open(path))
    for share in shares:
        assert [number for number in ids if number in share] == list(share)
    assert len(ids) == 400
    assert read_with_pyarrow(path)["id"].to_pylist() == ids
    assert [line["commit"] for line in manifest_lines(path)] == list(range(400))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_run_that_widens_dies_and_resumes_from_a_checkpoint(tmp_path, layout):
    path = place(tmp_path, layout)
    with contextlib.ExitStack() as stack:
        with running(loggers.log_epochs_and_wait, path, 9) as logger:
            receive(logger)
            follower = stack.enter_context(running(loggers.follow_epochs, path))
            followed = [receive(follower)]
            for _ in range(7):
                logger.send("go on")
                receive(logger)
                followed.append(receive(follower))
        with warnings.catch_warnings(action="ignore"), batten.writer(path) as log:
            assert len(log) == 8
            log.truncate(4)
            for epoch in range(len(log), 10):
                log.append(loggers.epoch_of(epoch, attempt=2))
        while followed[-1][0] < 9:
            followed.append(receive(follower))

    expected = [loggers.epoch_of(epoch, 1 if epoch < 4 else 2) for epoch in range(10)]
    for found, record in zip(batten.open(path), expected, strict=True):
        record["model"].setdefault("weights", None)
        np.testing.assert_equal(found, record)
        assert type(found["rate"]) is float
        assert found["peaks"].dtype == np.int64
    assert batten.open(path)[9]["model"]["weights"].dtype == np.float16
    assert read_with_pyarrow(path)["rate"].to_pylist() == [record["rate"] for record in expected]
    assert [number for number, *_ in followed] == [*range(8), *range(4, 10)]
    latest = {number: tuple(rest) for number, *rest in followed}
    assert list(latest.values()) == [(r["epoch"], r["attempt"], r["rate"]) for r in expected]


def test_pyarrow_reads_a_sample_of_the_power_cut_images(tmp_path):
    build = os.environ.get("BATTEN_C_TESTS")
    if not build:
        pytest.skip("set BATTEN_C_TESTS to the folder of the built C tests")
    environment = os.environ | {"BATTEN_IMAGES": str(tmp_path)}
    environment.setdefault("BATTEN_LIVES", "3")
    subprocess.run(Path(build, "test_power_cuts"), env=environment, check=True, capture_output=True)

    files = list(tmp_path.glob("*/run.*"))
    assert {file.name for file in files} == set(FILES)
    for file in files:
        lines = (file.parent / "allowed_ids").read_text().splitlines()
        allowed = [[int(word) for word in line.split()] for line in lines]
        assert read_with_pyarrow(file)["id"].to_pylist() in allowed, file
        if file.suffix == ".arrow":
            embedded = pa.ipc.open_stream(file.read_bytes()[8:]).read_all()
            assert embedded["id"].to_pylist() in allowed, file
    for folder in tmp_path.glob("*/run"):
        acknowledged, in_flight = (folder.parent / "allowed_ids").read_text().splitlines()
        needed = {int(word) for word in set(acknowledged.split()) & set(in_flight.split())}
        found = read_with_pyarrow(folder)["id"].to_pylist() if part_files(folder) else []
        assert set(found) >= needed, folder

"""refresh() and follow(), in every layout."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time

import batten
import numpy as np
import pyarrow as pa
import pytest
from support.sources import write_with_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore")  # A folder that widens warns.


@pytest.fixture(params=["run.parquet", "run.arrow", "run.arrows", "run/"])
def path(request, tmp_path):
    return f"{tmp_path}/{request.param}"


def record(n):
    return {"n": n, "w": np.full((2, 2), n, np.float32), "loss": float("nan")}


def log(path, *numbers, keep=None):
    with batten.writer(path, sync=False) as writer:
        if keep is not None:
            writer.truncate(keep)
        for n in numbers:
            writer.append(record(n))


def next_few(follower, count):
    return [(row, values["n"]) for row, values in (next(follower) for _ in range(count))]


def test_a_refresh_is_a_new_snapshot(path):
    with batten.writer(path, sync=False) as writer:
        writer.append(record(0))
        snapshots = [batten.open(path)]
        for n in range(1, 40):
            writer.append(record(n))
            snapshots.append(snapshots[-1].refresh())
    snapshots.append(snapshots[-1].refresh())
    assert not snapshots[-1].is_live
    for count, snapshot in zip([*range(1, 41), 40], snapshots, strict=True):
        assert list(snapshot["n"]) == list(range(count))


def test_refreshes_of_one_snapshot_share_what_they_add(path):
    with batten.writer(path, sync=False) as writer:
        snapshots, count = [], 0
        for step in range(40):
            for _ in range(step % 4 + 1):
                writer.append({"n": count, "kind": "x" * count})
                count += 1
            snapshots.append(
                snapshots[step * 7 % 11 % step].refresh() if step else batten.open(path)
            )
            assert len(snapshots[-1]) == count
        for snapshot in snapshots:
            for copy in (snapshot, pickle.loads(pickle.dumps(snapshot))):
                assert list(copy) == [{"n": n, "kind": "x" * n} for n in range(len(snapshot))]


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_a_refreshed_handle_of_another_librarys_rows_is_not_stale(tmp_path, ending):
    path = write_with_pyarrow(tmp_path / f"f.{ending}", pa.table({"n": [0]}))
    with batten.writer(path, sync=False) as writer:
        writer.append({"n": 1})
        dataset = batten.open(path)
        writer.append({"n": 2})
        pieces = pickle.loads(pickle.dumps(dataset.refresh().pieces(target_bytes=1)))
        assert [n for piece in pieces for n in piece.read()["n"]] == [0, 1, 2]


def test_rows_come_once_each_as_another_thread_commits_them(path):
    log(path, 0, 1)
    follower = batten.open(path).follow(1, timeout=20)
    writer = threading.Thread(target=log, args=(path, *range(2, 150)))
    writer.start()
    assert next_few(follower, 149) == [(n, n) for n in range(1, 150)]
    writer.join()


def test_following_ends_at_the_timeout(path):
    log(path, 0, 1, 2)
    started = time.monotonic()
    assert [row for row, _ in batten.open(path).follow(-2, timeout=0.05)] == [1, 2]
    assert time.monotonic() - started >= 0.05


def test_a_start_beyond_the_end_waits_for_that_row(path):
    log(path, 0)
    follower = batten.open(path).follow(3, timeout=0)
    log(path, 1, 2, 3)
    assert [row for row, _ in follower] == [3]


@pytest.mark.parametrize("redone", [[12], [12, 13, 14], [12, 13, 14, 15, 16]])
def test_after_a_truncate_the_numbers_step_back(path, redone):
    with batten.writer(path, sync=False) as writer:
        writer.append(record(0))
        writer.extend(record(n) for n in range(1, 5))
    follower = batten.open(path).follow(timeout=0)
    next_few(follower, 5)
    log(path, *redone, keep=2)
    assert [(row, values["n"]) for row, values in follower] == list(enumerate(redone, 2))


def test_widening_and_compaction_repeat_no_row(path):
    log(path, 0, 1, 2)
    follower = batten.open(path).follow(timeout=0)
    next_few(follower, 3)
    with batten.writer(path, sync=False) as writer:
        writer.append({"n": 3.5, "late": "x"})
    assert next(follower) == (3, {"n": 3.5, "w": None, "loss": None, "late": "x"})
    batten.compact(path)
    log(path, 4)
    assert [(row, values["n"]) for row, values in follower] == [(4, 4)]


def test_parts_that_are_compacted_under_a_slow_follower_still_come(tmp_path):
    log(f"{tmp_path}/", 0, 1, 2)
    follower = batten.open(tmp_path).follow(timeout=0)
    assert next_few(follower, 1) == [(0, 0)]
    batten.compact(tmp_path)
    assert [(row, values["n"]) for row, values in follower] == [(1, 1), (2, 2)]


def test_a_run_that_is_deleted_and_started_again_is_followed_from_its_start(path):
    log(path, 0, 1)
    follower = batten.open(path).follow(timeout=20)
    next_few(follower, 2)
    (shutil.rmtree if path.endswith("/") else os.remove)(path)
    later = threading.Timer(0.03, log, (path, 7, 8, 9))
    later.start()
    assert next_few(follower, 3) == [(0, 7), (1, 8), (2, 9)]
    later.join()


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_a_replaced_file_steps_back_to_the_first_row_that_differs(tmp_path, ending):
    path = write_with_pyarrow(tmp_path / f"f.{ending}", pa.table({"n": [0, 1, 2, 3]}))
    follower = batten.open(path).follow(4, timeout=0)
    batten.write(path, {"n": [0, 1, 9, 3]})
    assert list(follower) == [(2, {"n": 9}), (3, {"n": 3})]


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
@pytest.mark.parametrize("count", [2, 3000, 4000])
def test_a_file_overwritten_in_place_is_followed_from_its_start(tmp_path, ending, count):
    path = write_with_pyarrow(tmp_path / f"f.{ending}", pa.table({"n": range(3000)}))
    os.utime(path, (0, 0))
    follower = batten.open(path).follow(3000, timeout=0)
    write_with_pyarrow(path, pa.table({"n": range(1, count + 1)}))
    assert list(follower) == [(row, {"n": row + 1}) for row in range(count)]


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_resuming_another_librarys_file_repeats_no_row(tmp_path, ending):
    path = write_with_pyarrow(tmp_path / f"f.{ending}", pa.table({"n": [0, 1]}))
    follower = batten.open(path).follow(2, timeout=0)
    with batten.writer(path, sync=False) as writer:
        writer.append({"n": 2})
    assert list(follower) == [(2, {"n": 2})]


def test_new_files_of_another_tools_folder_are_followed(tmp_path):
    write_with_pyarrow(tmp_path / "day=1/0.parquet", pa.table({"n": [0]}))
    write_with_pyarrow(tmp_path / "day=3/0.parquet", pa.table({"n": [1]}))
    follower = batten.open(tmp_path).follow(2, timeout=0)
    write_with_pyarrow(tmp_path / "day=10/0.parquet", pa.table({"n": [2]}))
    assert next(follower) == (2, {"n": 2, "day": 10})
    write_with_pyarrow(tmp_path / "day=2/0.parquet", pa.table({"n": [3]}))
    assert [(row, values["day"]) for row, values in follower] == [(1, 2), (2, 3), (3, 10)]


def test_ctrl_c_stops_a_waiting_follower(tmp_path):
    log(tmp_path / "run.arrow", 0)
    script = "import batten, sys\nfor row in batten.open(sys.argv[1]).follow(): print(flush=True)"
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path / "run.arrow"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()


def follower_at_the_end(path):
    follower = batten.open(path).follow(timeout=0)
    for _ in range(len(batten.open(path))):
        next(follower)
    return follower


@pytest.mark.parametrize("removal", ["keep_last", "delete"])
@pytest.mark.parametrize("stored", [100, 1000])
def test_a_follower_goes_on_after_more_removals_than_a_file_notes(path, stored, removal):
    with batten.writer(path, sync=False) as writer:
        writer.extend({"n": np.arange(stored)})
        follower = follower_at_the_end(path)
        writer.extend({"n": np.arange(stored, 1010)})
        kept = list(range(1010))
        for step in range(320):
            if removal == "keep_last":
                writer.keep_last(len(kept := kept[1:]))
            else:
                writer.delete([("n", "==", kept.pop(0 if stored == 100 else step))])
    new = [(row, {"n": n}) for row, n in enumerate(kept) if n >= stored]
    assert list(follower) == new


def test_a_follower_goes_on_after_a_delete_of_very_many_ranges(path):
    with batten.writer(path, sync=False) as writer:
        writer.extend({"n": np.arange(100), "odd": np.arange(100) % 2})
        follower = follower_at_the_end(path)
        writer.extend({"n": np.arange(100, 5000), "odd": np.arange(100, 5000) % 2})
        writer.delete("odd == 1")
        writer.append({"n": 5000, "odd": 0})
    assert [(row, values["n"]) for row, values in follower] == [
        (row, 2 * row) for row in range(50, 2501)
    ]


def test_equal_rows_are_neither_skipped_nor_repeated_after_many_removals(path):
    with batten.writer(path, sync=False) as writer:
        writer.extend({"n": [7] * 400})
        follower = follower_at_the_end(path)
        writer.extend({"n": [7] * 5})
        for count in range(404, 54, -1):
            writer.keep_last(count)
    assert [row for row, _ in follower] == list(range(50, 55))


def test_a_follower_that_cannot_tell_which_rows_are_new_is_stale(tmp_path):
    with batten.writer(path := tmp_path / "run.parquet", sync=False) as writer:
        writer.extend({"n": [0, 1]})
        follower = follower_at_the_end(path)
        for _ in range(320):
            writer.delete("n == 1")
            writer.append({"n": 1})
    with pytest.raises(batten.StaleError, match=r"^[^ ]*run.parquet: it has had too many edits"):
        next(follower)

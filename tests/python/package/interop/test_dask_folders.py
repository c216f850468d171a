"""A folder under a Dask cluster whose workers die, and beside a compaction."""

import os
import signal
from pathlib import Path

import batten
import numpy as np
import pytest
from support.cluster import local_client

TASKS = 12


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with local_client(2, tmp_path_factory.mktemp("workers"), allowed_failures=TASKS) as client:
        yield client


def test_each_task_commits_once_though_its_worker_is_killed(client, tmp_path):
    def die_once(name):
        if not (mark := Path(tmp_path, name)).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def commit(task):
        def rows():
            yield from ({"task": task, "row": row} for row in range(50))
            if task == 3:
                die_once("within")

        with batten.writer(f"{tmp_path}/out/") as out:
            is_new = out.extend(rows(), key=f"task-{task}")
        if task == 7:
            die_once("after")
        return is_new

    added = client.gather(client.map(commit, range(TASKS), pure=False))
    assert (added[7], sorted(os.listdir(tmp_path))) == (False, ["after", "out", "within"])
    found = sorted((row["task"], row["row"]) for row in batten.open(tmp_path / "out"))
    assert found == [(task, row) for task in range(TASKS) for row in range(50)]


def test_a_frame_is_computed_after_appends_and_compaction(client, tmp_path):
    with batten.writer(tmp_path, sync=False) as log:
        for first in range(0, 1000, 100):
            log.extend({"n": np.arange(first, first + 100)})
        frame = batten.open(tmp_path).to_dask(target_bytes=1000)
        log.append({"n": -1})
    batten.compact(tmp_path, sync=False)
    assert frame.npartitions > 1
    assert list(client.compute(frame["n"]).result()) == list(range(1000))

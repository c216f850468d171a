"""examples/train_torch.py, killed at random, ends exactly as an unbroken run does."""

import os
import random
import subprocess
import sys
import time
import uuid

import batten
import pytest
from conftest import ROOT

pytest.importorskip("torch")


def run(folder, world_size, killer=None):
    """With `killer`, a random generator, all ranks are killed some steps after they begin."""
    meeting = f"file://{folder.parent}/{uuid.uuid4()}"
    command = [sys.executable, ROOT / "examples" / "train_torch.py", folder, "--meet-at", meeting]
    shared = {**os.environ, "WORLD_SIZE": str(world_size), "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen(command, env={**shared, "RANK": str(rank)}, stdout=subprocess.PIPE)
        for rank in range(world_size)
    ]
    try:
        if killer:
            assert all(ranks[0].stdout.readline() for _ in range(killer.randrange(8, 16)))
            time.sleep(killer.uniform(0, 0.005))
        else:
            ranks[0].stdout.read()
            assert [rank.wait(120) for rank in ranks] == [0] * world_size
    finally:
        for rank in ranks:
            rank.kill()
            rank.communicate()


def outcome(folder):
    with batten.open(folder / "checkpoints") as saves, batten.open(folder / "log.parquet") as log:
        weights = {name: x.numpy().tobytes() for name, x in saves[-1]["state"]["model"].items()}
        return weights, list(saves["step"]), list(log)


@pytest.mark.slow
@pytest.mark.parametrize("world_size", [1, 2])
def test_a_killed_run_ends_with_the_same_bits(tmp_path, world_size):
    run(tmp_path / "unbroken", world_size)
    killer, steps = random.Random(world_size), []
    for _ in range(3):
        run(tmp_path / "killed", world_size, killer)
        steps.append(batten.open(tmp_path / "killed" / "checkpoints")["step"][-1])
    run(tmp_path / "killed", world_size)

    weights, saved, log = expected = outcome(tmp_path / "unbroken")
    assert outcome(tmp_path / "killed") == expected
    assert 0 < steps[0] < steps[1] < steps[2] < saved[-1] == len(log) == 160 // world_size
    assert (len(weights), len(saved)) == (4, 3)
    assert sum(row["loss"] for row in log[-10:]) < 0.8 * sum(row["loss"] for row in log[:10])

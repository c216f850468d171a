"""Files of every layout, as they lie while open, after a crash, and once closed."""

import subprocess
import sys

import pytest

WRITER = """
import sys
import numpy as np
import batten

with batten.writer(sys.argv[1], format=sys.argv[2] or None) as log:
    for step in range(int(sys.argv[3])):
        weights = np.full((2, 20 + step), step, np.float32)
        log.append({"step": step, "loss": 1 / (step + 1), "note": f"n{step}", "weights": weights})
    print("ready", flush=True)
    sys.stdin.read()
"""
ROWS = 300  # Enough commits for a single file to grow its footer slots.
LAYOUTS = {
    "parquet": ("run.parquet", ""),
    "parquet folder": ("run/", "parquet"),
    "arrow": ("run.arrow", ""),
    "arrow folder": ("run/", "arrow"),
    "arrows": ("run.arrows", ""),
}


@pytest.fixture(scope="session")
def records():
    """What the writer logs, as other libraries see it."""
    return [
        {
            "step": step,
            "loss": 1 / (step + 1),
            "note": f"n{step}",
            "weights": {"data": [float(step)] * 2 * (20 + step), "shape": [2, 20 + step]},
        }
        for step in range(ROWS)
    ]


@pytest.fixture(scope="session", params=["open", "crashed", "closed"])
def logs(request, tmp_path_factory):
    """The path of each layout's log."""
    paths, writers = {}, []
    for layout, (name, format_) in LAYOUTS.items():
        folder = tmp_path_factory.mktemp("log")
        paths[layout] = folder / name
        command = [sys.executable, "-c", WRITER, f"{folder}/{name}", format_, str(ROWS)]
        writers.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    try:
        for writer in writers:
            assert writer.stdout.readline() == b"ready\n"
            if request.param == "crashed":
                writer.kill()
            if request.param != "open":
                writer.communicate()
        yield paths
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()

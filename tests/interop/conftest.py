"""Files of every layout, as they lie while open, after a crash, and once closed."""

import subprocess
import sys

import pytest

WRITER = """
import sys
import numpy as np
import batten

def record_of(step):
    weights = np.full((2, 20 + abs(step)), step, np.float32)
    return {"step": step, "loss": 1 / (abs(step) + 1), "note": f"n{step}", "weights": weights}


path, format, rows, life = sys.argv[1:]
with batten.writer(path, format=format or None, merge=life != "plain") as log:
    if life == "edited":  # The first column is dropped, and the next ends up last in the file.
        early = [record_of(step) for step in range(-7, 200)]
        for record in early:
            log.append({"scratch": 0, "step": np.int16(record["step"]), "loss": record["loss"]})
        log.add_columns({name: [record[name] for record in early] for name in ("note", "weights")})
        log.drop_columns("scratch")
        log.delete([("step", "in", [-1, -2])])
        log.keep_last(200)
    for step in range(len(log), int(rows)):
        log.append(record_of(step))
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


@pytest.fixture(scope="session", params=["plain", "merged", "edited"])
def life(request):
    return request.param


@pytest.fixture(scope="session", params=["open", "crashed", "closed"])
def logs(request, life, tmp_path_factory):
    """The path of each layout's log."""
    paths, writers = {}, []
    for layout, (name, format_) in LAYOUTS.items():
        folder = tmp_path_factory.mktemp("log")
        paths[layout] = folder / name
        command = [sys.executable, "-c", WRITER, f"{folder}/{name}", format_, str(ROWS), life]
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

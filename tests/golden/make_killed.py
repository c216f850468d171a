"""Writes tests/golden/tail-2/: Parquet logs whose writer edited them in place and was then killed.

Run it once. A folder that exists is never remade.
"""

import multiprocessing
import time
from pathlib import Path

import batten

FOLDER = Path(__file__).resolve().parent / "tail-2"


def step(number):
    return {"step": number, "loss": 1 / (number + 1), "late": number if number >= 20 else None}


def expected(name):
    """The rows of each file."""
    if name == "merged":
        return [step(number) for number in range(40)]
    return [
        {"step": n, "late": step(n)["late"], "even": n % 2 == 0} for n in range(10, 40) if n != 25
    ]


def log_and_wait(name, ready):
    log = batten.writer(FOLDER / f"{name}.parquet", merge=True)
    for number in range(40):
        log.append({key: value for key, value in step(number).items() if value is not None})
    if name == "edited":
        log.add_columns({"even": [number % 2 == 0 for number in range(40)]})
        log.drop_columns("loss")
        log.delete([("step", "==", 25)])
        log.keep_last(29)
    ready.set()
    time.sleep(60)


if __name__ == "__main__":
    FOLDER.mkdir()
    for name in ("merged", "edited"):
        ready = multiprocessing.Event()
        writer = multiprocessing.Process(target=log_and_wait, args=(name, ready))
        writer.start()
        assert ready.wait(30)
        writer.kill()
        writer.join()

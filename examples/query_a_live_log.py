"""Logs every step of a run to run.parquet, and has DuckDB query it in mid-run and after a kill."""

import itertools
import multiprocessing
import random
import tempfile
import time
from pathlib import Path

import batten
import duckdb


def train(path: Path, last_step: int | None = None) -> None:
    with batten.writer(path, flush_every=0.25) as log:  # Creates it, or resumes it.
        for step in itertools.islice(itertools.count(), len(log), last_step):
            record = {"step": step, "loss": random.gauss(1, 0.02) / (1 + step / 2000)}
            if step % 1000 == 999:
                record["accuracy"] = 1 - record["loss"] / 2  # A key that first comes late.
            log.append(record)
            time.sleep(0.00005)  # The training step.


def query(path: Path, when: str) -> int:
    # Another library may meet the instant of a commit, and then succeeds at its next try.
    for tries_left in reversed(range(5)):
        try:
            sql = "select count(*), arg_max(loss, step), max(accuracy) from read_parquet(?)"
            [(steps, loss, accuracy)] = duckdb.connect().execute(sql, [str(path)]).fetchall()
            break
        except duckdb.Error:
            if not tries_left:
                raise
    print(f"  DuckDB, {when}: {steps:,} steps, loss {loss:.3f}, best accuracy {accuracy:.3f}")
    return steps


def main(path: Path) -> None:
    print(f"Training, and logging every step to {path.name}")
    job = multiprocessing.get_context("spawn").Process(target=train, args=(path,), daemon=True)
    job.start()
    while job.is_alive() and not (path.exists() and len(batten.open(path)) > 1000):
        time.sleep(0.05)
    for _ in range(3):
        query(path, "in mid-run")
        time.sleep(0.5)
    job.kill()
    job.join()
    steps = query(path, "after SIGKILL")

    print(f"Resuming at step {steps:,}")
    train(path, steps + 5000)
    query(path, "once it is closed")
    print(f"  The file takes {path.stat().st_size / (steps + 5000):.0f} bytes a step.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "run.parquet"))

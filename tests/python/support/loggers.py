"""Jobs for other processes, which tests kill, race and follow."""

import itertools
import multiprocessing
import random
import warnings

import batten
import numpy as np

# Children fork from a small server, which is quick, and safe whatever threads the tests run.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["batten", "numpy.testing", "pytest", "pkgutil", "random"])


def weights_of(number):
    width = 40_000 if number % 23 == 0 else number * 7 % 200
    return np.arange(2 * width, dtype=np.float32).reshape(2, width) + number % 1000


def record_of(number):
    return {"id": number, "layer": {"weights": weights_of(number)}}


def ids_in(dataset):
    """The ids of all rows, each checked against its tensor."""
    rows = list(dataset)
    for row in rows:
        np.testing.assert_array_equal(row["layer"]["weights"], weights_of(row["id"]), strict=True)
    return [row["id"] for row in rows]


def keep_logging(path, ids, first_number, seed, rewrites, pipe):
    """Resumes a log that holds `ids`. Before each step it sends the ids that the step will leave,
    which also acknowledges the step before."""
    warnings.simplefilter("ignore")
    rng = random.Random(seed)
    pipe.send(ids)
    log = batten.writer(path)
    for number in range(first_number, first_number + 10_000, 2):
        step = rng.choices(
            ["append", "extend", "reopen", "widen", "truncate", "compact"],
            [6, 2, 1, *([3, 3, 3] if rewrites and ids else [0, 0, 0])],
        )[0]
        if step == "truncate":
            ids = ids[: rng.randrange(len(ids) // 2, len(ids))]
        elif step not in ("reopen", "compact"):
            ids = [*ids, number, number + 1] if step == "extend" else [*ids, number]
        pipe.send(ids)
        if step == "append":
            log.append(record_of(number))
        elif step == "extend":
            log.extend([record_of(number), record_of(number + 1)])
        elif step == "widen":
            log.append(record_of(number) | {f"late{number}": 0.5})
        elif step == "truncate":
            log.truncate(len(ids))
        else:
            log.close()
            if step == "compact":
                batten.compact(path)
            log = batten.writer(path)


EDITS = ["merge", "reclaim", "delete", "keep_last", "add_columns", "drop_columns", "metadata"]


def keep_editing(path, state, first_number, pipe):
    """Resumes a merging log, and makes each of EDITS in turn. A state is the ids, the name of the
    added column or None, and a note. Before each call it sends its name and the state after it."""
    warnings.simplefilter("ignore")
    rng = random.Random(first_number)
    ids, added, note = state
    numbers = itertools.count(first_number)
    log = batten.writer(path, merge=True)

    def announce(step):
        pipe.send((step, (ids, added, note)))

    while True:
        for count in range(17):  # The last append starts by merging the 16 before it.
            ids = [*ids, number := next(numbers)]
            announce("merge" if count == 16 else "append")
            log.append(record_of(number) | ({added: -number} if added else {}))
        if not added:
            added = f"added{next(numbers)}"
            announce("add_columns")
            log.add_columns({added: [-number for number in ids]})
        gone = rng.sample(ids, 3)
        ids = [number for number in ids if number not in gone]
        announce("delete")
        log.delete([("id", "in", gone)])
        note = str(next(numbers))
        announce("metadata")
        log.update_metadata({"note": note})
        dropped, added = added, None
        announce("drop_columns")
        log.drop_columns(dropped)
        ids = ids[-8:]
        announce("keep_last")
        log.keep_last(8)
        announce("reclaim")
        log.close()
        log = batten.writer(path, merge=True)


def log_range(path, numbers, reopen_every=None, **options):
    log = batten.writer(path, **options)
    for count, number in enumerate(numbers, 1):
        log.append(record_of(number))
        if reopen_every and count % reopen_every == 0:
            log.close()
            log = batten.writer(path, **options)
    log.close()


def epoch_of(epoch, attempt):
    """A record whose schema grows as real ones do."""
    record = {
        "epoch": epoch,
        "attempt": attempt,
        "rate": 1 if epoch < 2 else 0.5,
        "note": None if epoch < 3 else f"epoch {epoch}",
        "peaks": list(range(epoch - 3)),
        "model": {"bias": epoch},
    }
    if epoch >= 5:
        record["model"]["weights"] = np.full((2, epoch), attempt, np.float16)
    return record


def log_epochs_and_wait(path, count, pipe):
    warnings.simplefilter("ignore")
    log = batten.writer(path)
    for epoch in range(count):
        log.append(epoch_of(epoch, attempt=1))
        pipe.send(epoch)
        pipe.recv()


def follow_epochs(path, pipe):
    for number, record in batten.open(path).follow(timeout=60):
        pipe.send((number, record["epoch"], record["attempt"], record["rate"]))


def step_of(step):
    """A record of a training step, with a metric that comes only now and then."""
    rng = random.Random(step)
    record = {"step": step, "loss": rng.random(), "rate": rng.random()}
    return record | {"accuracy": rng.random()} if step % 100 == 99 else record


def log_steps(path, steps):
    with batten.writer(path, merge=True, sync=False) as log:
        for step in steps:
            log.append(step_of(step))

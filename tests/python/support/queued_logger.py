"""A logger under `flush_every`, for another process to run until it is killed."""

import itertools
import random
import warnings

import batten

ROWS_PER_CALL = 3


def rows_of(call):
    """A new key comes now and then, and most rows lack it."""
    late = {f"late{call // 500}": call} if call % 100 == 0 else {}
    return [
        {"row": call * ROWS_PER_CALL + i, "note": f"call {call}", **late}
        for i in range(ROWS_PER_CALL)
    ]


def log_until_killed(path, seed, pipe):
    """Resumes the log, and keeps sending how many of its rows are durable."""
    warnings.simplefilter("ignore")
    rng = random.Random(seed)
    log = batten.writer(path, flush_every=0.001)
    for call in itertools.count(len(log) // ROWS_PER_CALL):
        log.extend(rows_of(call))
        if rng.random() < 0.2:
            log.flush()
            pipe.send(log.durable_rows)


_unclosed = []


def log_without_closing(path):
    _unclosed.append(batten.writer(path, flush_every=3600))
    _unclosed[0].extend(rows_of(0))

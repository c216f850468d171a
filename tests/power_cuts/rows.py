"""The rows that a life stores. All of a row's values follow from its id."""

import functools
import random
from typing import NamedTuple

# Most rows are small enough to be merged, and some are large enough to make a file grow.
PAYLOAD_SIZES = [0, 10, 10, 100, 100, 700, 700, 5000, 5000, 20_000, 150_000]


class State(NamedTuple):
    ids: tuple[int, ...] = ()
    has_twin: bool = False  # A column that repeats the ids, and that is added and dropped.
    note: str | None = None  # In the metadata.


def new_id(serial, is_late):
    """A late row brings a new column, and a float where the others have integers."""
    return 2 * serial + is_late


def partition_of(id):
    return id // 2 % 3


@functools.cache
def payload_of(id):
    rng = random.Random(id)
    return rng.randbytes(rng.choice(PAYLOAD_SIZES))


def record_of(id, has_twin):
    record = {"id": id, "k": partition_of(id), "payload": payload_of(id), "rate": 1}
    if id % 2:
        record |= {"rate": 0.5, "late": str(id)}
    return record | {"twin": id} if has_twin else record

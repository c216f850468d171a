"""A random life of a file or a folder, and the states that a power cut may leave of it."""

import bisect
import errno
import os
import random
import time
from typing import NamedTuple

import batten

from power_cuts import check
from power_cuts.machine import sync_filesystem
from power_cuts.rows import State, new_id, partition_of, record_of

STEPS = 20
BALLAST = "ballast"


class Scenario(NamedTuple):
    name: str
    path: str
    options: dict


LAYOUTS = [
    Scenario("parquet", "run.parquet", {}),
    Scenario("arrow", "run.arrow", {}),
    Scenario("arrows", "run.arrows", {}),
    Scenario("folder", "run/", {}),
    Scenario("arrow-folder", "run/", {"format": "arrow"}),
    Scenario("partitioned", "run/", {"partition_by": "k"}),
]
MODES = {"": {}, "-merge": {"merge": True}, "-thread": {"flush_every": 0.002}}
# The thread joins calls into commits as it likes, and a partitioned commit is ordered by partition.
# So the order of the rows cannot be foretold where the two meet.
SCENARIOS = {
    name + mode: Scenario(name + mode, path, options | more)
    for name, path, options in LAYOUTS
    for mode, more in MODES.items()
    if name + mode != "partitioned-thread"
}


class Timeline:
    """The states that a life goes through, and the moments at which each began and was durable."""

    def __init__(self, now):
        self.now = now
        self.states, self.steps, self.begun = [State()], ["open"], [0]
        self.acknowledged = [(0, 0)]  # A moment, and the index of a state.

    def begin(self, step, state):
        self.states.append(state)
        self.steps.append(step)
        self.begun.append(self.now())

    def acknowledge(self, steps_back=0):
        index = max(len(self.states) - 1 - steps_back, self.acknowledged[-1][1])
        self.acknowledged.append((self.now(), index))

    def _last_begun(self, moment):
        return bisect.bisect_right(self.begun, moment) - 1

    def allowed_at(self, moment):
        """The last state that was acknowledged by then, and those begun after it."""
        known = bisect.bisect_right(self.acknowledged, moment, key=lambda mark: mark[0])
        return self.states[self.acknowledged[known - 1][1] : self._last_begun(moment) + 1]

    def step_at(self, moment):
        return self.steps[self._last_begun(moment)]


def fill_disk(folder, room):
    """Takes all free space but about `room` bytes. Allocating writes no data, so it is quick."""
    with open(folder / BALLAST, "wb") as ballast:
        size, step = 0, 1 << 28
        while step >= 4096:
            try:
                os.posix_fallocate(ballast.fileno(), size, step)
                size += step
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                step //= 2
        ballast.truncate(max(size - room, 0))


def free_disk(folder):
    if (folder / BALLAST).exists():
        (folder / BALLAST).unlink()
        sync_filesystem(folder)  # Some filesystems count the space as free only then.


class Life:
    def __init__(self, folder, scenario, seed, timeline, sync=True):
        self.folder, self.scenario, self.timeline = folder, scenario, timeline
        self.path = f"{folder}/{scenario.path}"
        self.options = scenario.options | {"sync": sync}
        self.rng = random.Random(seed)
        self.writer = None
        self.serial = 0
        self.refusals = 0  # For want of space.

    @property
    def state(self):
        return self.timeline.states[-1]

    def run(self, fills_disk):
        additions = [self.append, self.append_many, self.extend, self.widen]
        edits = [self.truncate, self.keep_last, self.delete, self.change_columns, self.set_note]
        restarts = [self.close, self.compact, self.replace]
        steps = additions + edits + restarts
        steps += self.rng.choices([self.append, self.extend, *edits], k=STEPS - len(steps))
        self.rng.shuffle(steps)
        first = self.rng.choice([self.append, self.write])
        for number, step in enumerate([first, *steps, self.close]):
            if fills_disk and number % 4 == 2 and not (self.folder / BALLAST).exists():
                fill_disk(self.folder, self.rng.choice([0, 8 << 10, 64 << 10, 512 << 10]))
            try:
                step()
            except OSError as error:
                if error.errno != errno.ENOSPC or not fills_disk:
                    raise
                self.recover_from_full_disk()

    def recover_from_full_disk(self):
        """While the disk is still full, the writer must close, and no commit may be lost."""
        self.refusals += 1
        writer, self.writer = self.writer, None
        try:
            if writer is not None:
                writer.close()
        except OSError as error:  # Closing repeats the failure of the thread.
            if error.errno != errno.ENOSPC or "flush_every" not in self.options:
                raise
        found = check.read(self.path, self.timeline.allowed_at(self.timeline.now()))
        self.timeline.begin("full disk", found)
        free_disk(self.folder)

    def open(self):
        if self.writer is None:
            self.timeline.begin("open", self.state)
            self.writer = batten.writer(self.path, **self.options)
        return self.writer

    def commit(self, step, call, **changes):
        """Runs a call that is durable when it returns."""
        self.timeline.begin(step, self.state._replace(**changes))
        call()
        self.timeline.acknowledge()

    def new_ids(self, count, is_late=False):
        """In the order in which a partitioned commit stores them."""
        self.serial += count
        ids = (new_id(serial, is_late) for serial in range(self.serial - count, self.serial))
        return tuple(sorted(ids, key=partition_of))

    def add(self, step, ids):
        writer = self.open()
        records = [record_of(id, self.state.has_twin) for id in ids]
        self.timeline.begin(step, self.state._replace(ids=self.state.ids + ids))
        if len(ids) == 1:
            writer.append(records[0])
        else:
            writer.extend(records)
        if "flush_every" in self.options:
            time.sleep(self.rng.choice([0, 0, 0.004]))
        # The calls that still wait only added rows, so the count tells which state is durable.
        durable = writer.durable_rows
        states = enumerate(reversed(self.timeline.states))
        self.timeline.acknowledge(next(back for back, old in states if len(old.ids) == durable))

    def append(self):
        self.add("append", self.new_ids(1))

    def append_many(self):
        """Enough commits to set off a merge."""
        for _ in range(40 if "flush_every" in self.options else 18):
            self.append()

    def extend(self):
        self.add("extend", self.new_ids(self.rng.randrange(2, 9)))

    def widen(self):
        self.add("widen", self.new_ids(1, is_late=True))

    def truncate(self):
        writer, ids = self.open(), self.state.ids
        if keep := len(ids) * 2 // 3:
            self.commit("truncate", lambda: writer.truncate(keep), ids=ids[:keep])

    def keep_last(self):
        writer, ids = self.open(), self.state.ids
        if keep := len(ids) * 3 // 4:
            self.commit("keep_last", lambda: writer.keep_last(keep), ids=ids[-keep:])

    def delete(self):
        writer, ids = self.open(), self.state.ids
        if gone := self.rng.sample(ids, len(ids) // 4):
            kept = tuple(id for id in ids if id not in gone)
            self.commit("delete", lambda: writer.delete([("id", "in", gone)]), ids=kept)

    def change_columns(self):
        writer, ids = self.open(), self.state.ids
        if self.state.has_twin:
            self.commit("drop_columns", lambda: writer.drop_columns("twin"), has_twin=False)
        elif ids:
            self.commit("add_columns", lambda: writer.add_columns({"twin": ids}), has_twin=True)

    def set_note(self):
        writer, note = self.open(), str(len(self.timeline.states))
        self.commit("update_metadata", lambda: writer.update_metadata({"note": note}), note=note)

    def close(self):
        writer, self.writer = self.writer, None
        if writer is not None:
            self.commit("close", writer.close)

    def compact(self):
        self.open()  # The partitions of a whole write get their manifest from the first writer.
        self.close()
        self.commit("compact", lambda: batten.compact(self.path, sync=self.options["sync"]))

    def write(self):
        options = {k: v for k, v in self.options.items() if k not in ("merge", "flush_every")}
        state = State(self.new_ids(5))
        records = [record_of(id, has_twin=False) for id in state.ids]
        self.commit("write", lambda: batten.write(self.path, records, **options), **state._asdict())

    def replace(self):
        """A whole write over the rows, which `write` does not offer with partitions."""
        self.close()
        if "partition_by" not in self.options:
            self.write()

"""Random lives of a dataset beside a list of its rows, with every kind of reader watching."""

import contextlib
import os
import pickle
import random
import warnings

import batten
import pytest
from support.layouts import LAYOUTS, place, read_with_pyarrow

LIVES = int(os.environ.get("BATTEN_LIVES", "4"))


class Life:
    def __init__(self, path, seed):
        self.path, self.random = path, random.Random(seed)
        self.rows, self.columns, self.serial = [], ["id"], 0
        self.watchers = []  # Each is a reader, the rows that it must give, and if it may be stale.
        self.open()
        self.append()

    def open(self):
        self.log = batten.writer(self.path, merge=self.random.random() < 0.7, sync=False)
        assert len(self.log) == len(self.rows)

    def new_row(self):
        self.serial += 1
        return {name: self.serial * (k + 1) for k, name in enumerate(self.columns)} | {
            "id": self.serial
        }

    def append(self):
        for _ in range(self.random.choice([1, 2, 20])):
            self.rows.append(self.new_row())
            self.log.append(self.rows[-1])

    def extend(self):
        rows = [self.new_row() for _ in range(self.random.randrange(1, 30))]
        self.log.extend(rows)
        self.rows += rows

    def late_field(self):
        self.columns.append(name := f"late{self.serial}")
        self.rows = [row | {name: None} for row in self.rows]
        self.append()

    def widen(self):
        self.rows.append(self.new_row())
        if len(self.columns) > 1:
            self.rows[-1][self.columns[-1]] = 0.5
        self.log.append(self.rows[-1])

    def add_columns(self):
        if self.rows:
            self.serial += 1
            self.columns.append(name := f"added{self.serial}")
            self.log.add_columns({name: [row["id"] * 7 for row in self.rows]})
            self.rows = [row | {name: row["id"] * 7} for row in self.rows]

    def drop_columns(self):
        if len(self.columns) > 1:
            name = self.columns.pop(self.random.randrange(1, len(self.columns)))
            self.log.drop_columns([name])
            self.rows = [{key: row[key] for key in self.columns} for row in self.rows]
            self.allow_staleness()

    def delete(self):
        gone = {row["id"] for row in self.rows if self.random.random() < 0.2} | {-1}
        assert self.log.delete([("id", "in", gone)]) == len(gone) - 1
        self.remove([row for row in self.rows if row["id"] not in gone])

    def keep_last(self):
        count = self.random.randint(0, len(self.rows) + 1)
        self.log.keep_last(count)
        self.remove(self.rows[max(len(self.rows) - count, 0) :])

    def truncate(self):
        count = self.random.randint(0, len(self.rows))
        self.log.truncate(count)
        self.remove(self.rows[:count])

    def update_metadata(self):
        self.log.update_metadata({"serial": str(self.serial)})
        assert batten.open(self.path).metadata["serial"] == str(self.serial)

    def reopen(self):
        self.log.close()
        self.open()

    def die(self):
        self.log._abandon()
        self.open()

    def compact(self):
        self.log.close()
        batten.compact(self.path, sync=False)
        self.open()

    def watch(self):
        dataset = batten.open(self.path)
        pickled, pieces = pickle.dumps(dataset), dataset.pieces()
        readers = [
            lambda: list(dataset),
            lambda: list(pickle.loads(pickled)),
            lambda: [row for piece in pieces for row in piece.read()],
        ]
        self.watchers = self.watchers[-6:] + [[each, list(self.rows), False] for each in readers]

    def remove(self, kept):
        first = next(
            (k for k, (a, b) in enumerate(zip(self.rows, kept, strict=False)) if a is not b),
            len(kept),
        )
        if len(kept) < len(self.rows):
            self.allow_staleness(first)
        self.rows = kept

    def allow_staleness(self, first_row=-1):
        for watcher in self.watchers:
            watcher[2] |= len(watcher[1]) > first_row

    def check(self):
        assert list(batten.open(self.path, checksums="always")) == self.rows
        if not self.path.endswith("/"):
            assert read_with_pyarrow(self.path).to_pylist() == self.rows
        for read, rows, may_be_stale in self.watchers:
            with contextlib.suppress(*[batten.StaleError] * may_be_stale):
                assert read() == rows


STEPS = [
    "append",
    "append",
    "extend",
    "late_field",
    "widen",
    "add_columns",
    "drop_columns",
    "delete",
    "keep_last",
    "truncate",
    "update_metadata",
    "reopen",
    "die",
    "compact",
    "watch",
    "watch",
]


@pytest.mark.parametrize("seed", range(LIVES))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_random_life(tmp_path, layout, seed):
    with warnings.catch_warnings(action="ignore"):
        life = Life(place(tmp_path, layout), seed)
        for _ in range(60):
            step = life.random.choice(STEPS)
            print(step)
            getattr(life, step)()
            life.check()
        life.log.close()
    life.check()
    assert batten.verify(life.path).findings == ()

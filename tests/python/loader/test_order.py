"""Which rows come when: shuffles, ranks, and resuming."""

import collections
import hashlib
import json
import pickle
import shutil

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

SHUFFLES = [False, True, "blocks"]
LAYOUTS = ["rows.parquet", "rows.arrow", "rows.arrows", "rows/"]


def numbered(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"id": np.arange(rows)}), sink, row_group_size=50 + rows // 7)
    return batten.open(sink.getvalue().to_pybytes())


def ids(batches):
    return [row for batch in batches for row in batch["id"].tolist()]


def digest(rows):
    return hashlib.sha256(np.array(rows, "<i8").tobytes()).hexdigest()[:16]


def test_the_order_is_pinned():
    """Saved states and published results rely on these numbers. They never change."""
    assert ids(batten.Loader(numbered(10), 4, shuffle=True)) == [7, 1, 3, 5, 8, 2, 9, 6, 0, 4]
    loader = batten.Loader(numbered(100_003), 4096, shuffle=True, seed=7)
    loader.set_epoch(3)
    assert digest(ids(loader)) == "3cb749a21d16ca44"

    loader = batten.Loader(numbered(100_003), 4096, shuffle="blocks", seed=7)
    assert digest(ids(loader)) == "868935aa5ca4ea5b"
    loader.load_state_dict({**loader.state_dict(0), "epoch": 3, "block_rows": 1000})
    assert digest(ids(loader)) == "f338e7c5ea797d84"


def test_every_permutation_is_equally_likely():
    loader, counts = batten.Loader(numbered(4), 4, shuffle=True), collections.Counter()
    for epoch in range(2400):
        loader.set_epoch(epoch)
        counts[tuple(ids(loader))] += 1
    assert len(counts) == 24
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 49.7  # Chi-square, 0.1%.


def test_a_uniform_shuffle_leaves_no_trace_of_the_stored_order():
    order = np.array(ids(batten.Loader(numbered(2**16), 4096, shuffle=True)))
    assert abs(np.corrcoef(order, np.arange(len(order)))[0, 1]) < 0.02
    assert abs(np.corrcoef(order[1:], order[:-1])[0, 1]) < 0.02


def test_blocks_are_shuffled_and_mixed_within_a_window(tmp_path):
    rows = 2_500
    table = {"id": np.arange(rows), "x": np.zeros((rows, 60_000), np.uint8)}
    batten.write(tmp_path / "a.arrow", table, compression="lz4", batch_rows=100, sync=False)
    loader = batten.Loader(tmp_path / "a.arrow", 50, columns="id", shuffle="blocks")
    assert loader.state_dict()["block_rows"] == 64
    order = ids(loader)
    assert sorted(order) == list(range(rows))
    first = {row // 64 for row in order[:500]}
    assert 10 < len(first) <= 32
    assert max(first) - min(first) > 20
    assert ids(batten.Loader(tmp_path / "a.arrow", 7, shuffle="blocks")) == order


@given(
    rows=st.integers(0, 300),
    shuffle=st.sampled_from(SHUFFLES),
    block_rows=st.integers(1, 9),
    filters=st.sampled_from([None, "id >= 7 and id != 100"]),
    stages=st.lists(
        st.tuples(st.integers(1, 9), st.integers(1, 5), st.floats(0, 1)), min_size=1, max_size=3
    ),
)
def test_a_resume_under_other_ranks_gives_each_row_once(rows, shuffle, block_rows, filters, stages):
    dataset = numbered(rows)
    options = {"shuffle": shuffle, "filters": filters, "seed": 5}
    alone = batten.Loader(dataset, 16, **options)
    state = {**alone.state_dict(), "epoch": 2, "block_rows": block_rows * (shuffle == "blocks")}
    alone.load_state_dict(state)
    epoch, seen = ids(alone), []
    assert sorted(epoch) == [i for i in range(rows) if not filters or (i >= 7 and i != 100)]

    for size, world, share in [*stages[:-1], (*stages[-1][:2], 1)]:
        ranks = [
            batten.Loader(dataset, size, rank=r, world_size=world, **options) for r in range(world)
        ]
        for loader in ranks:
            loader.load_state_dict(json.loads(json.dumps(state)))
            loader.set_epoch(2)
        steps = list(zip(*ranks, strict=True))
        steps = steps[: round(share * len(steps))]
        assert all(0 < len(batch["id"]) <= size for step in steps for batch in step)
        seen += ids(batch for step in steps for batch in step)
        state = ranks[0].state_dict(len(steps))
        assert all(loader.state_dict(len(steps)) == state for loader in ranks)
    assert seen == epoch[: len(seen)]
    assert len(epoch) - len(seen) < world


@pytest.mark.parametrize(
    ("rows", "drop_last", "sizes"),
    [
        (24, False, [[4, 4], [4, 4], [4, 4]]),
        (14, False, [[4], [4], [4]]),
        (17, False, [[4, 2], [4, 2], [4, 1]]),
        (23, True, [[4], [4], [4]]),
        (2, False, [[], [], []]),
    ],
)
def test_the_last_step(rows, drop_last, sizes):
    for rank, expected in enumerate(sizes):
        loader = batten.Loader(numbered(rows), 4, rank=rank, world_size=3, drop_last=drop_last)
        assert [len(batch["id"]) for batch in loader] == expected
        assert len(loader) == len(expected)


def test_a_loaded_state_counts_for_one_pass():
    loader = batten.Loader(numbered(50), 8, shuffle=True, seed=1)
    whole, batches = ids(loader), iter(loader)
    next(batches), next(batches)
    resumed = batten.Loader(numbered(50), 8, shuffle=True)
    resumed.load_state_dict(loader.state_dict())
    assert resumed.state_dict() == loader.state_dict()
    assert ids(pickle.loads(pickle.dumps(resumed))) == whole[16:]
    assert ids(resumed) == whole[16:]
    assert resumed.state_dict()["position"] == 50
    assert ids(resumed) == whole
    resumed.load_state_dict(loader.state_dict())
    resumed.set_epoch(1)
    assert whole != ids(resumed)
    assert sorted(ids(resumed)) == sorted(whole)


def logged(path, first=0):
    with batten.writer(path, sync=False) as log:
        for start in range(first, first + 60, 10):
            log.extend({"id": np.arange(start, start + 10)})
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_a_state_survives_all_that_keeps_the_rows(tmp_path, layout, shuffle):
    path = logged(f"{tmp_path}/{layout}")
    loader = batten.Loader(path, 7, shuffle=shuffle)
    rest, state = ids(loader)[14:], loader.state_dict(2)
    batten.compact(path, sync=False)
    with batten.writer(path, sync=False) as log:
        log.add_columns({"score": np.ones(60)})
    moved = shutil.move(tmp_path / layout, tmp_path / f"moved-{layout}")
    resumed = batten.Loader(moved, 7, shuffle=shuffle)
    resumed.load_state_dict(state)
    assert ids(resumed) == rest


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("change", ["append", "replace", "slide", "filter"])
def test_a_state_of_other_rows_is_stale(tmp_path, layout, change):
    path = logged(f"{tmp_path}/{layout}")
    state = batten.Loader(path, 7, filters="id != 3" if change == "filter" else None).state_dict()
    if change == "replace":
        batten.write(path, {"id": np.arange(60)[::-1]}, sync=False)
    elif change != "filter":
        with batten.writer(path, sync=False) as log:
            log.append({"id": 60})
            log.keep_last(61 if change == "append" else 60)
    with pytest.raises(batten.StaleError, match=layout.rstrip("/")):
        batten.Loader(path, 7, filters="id != 4" if change == "filter" else None).load_state_dict(
            state
        )


@pytest.mark.parametrize(
    "change",
    [
        {"position": 51},
        {"position": -1},
        {"block_rows": 3},
        {"shuffle": 0},
        {"version": 2},
        {"terms": 5},
        {"epoch": "1"},
    ],
)
def test_a_state_that_makes_no_sense_is_refused(change):
    loader = batten.Loader(numbered(50), 8, shuffle=True)
    with pytest.raises(ValueError, match="state"):
        loader.load_state_dict({**loader.state_dict(), **change})
    with pytest.raises(ValueError, match="8 batches cannot have been consumed"):
        loader.state_dict(8)

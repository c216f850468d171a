"""Handles, snapshots and followers across the changes that keep rows, and those that do not."""

import pickle
import random
import shutil
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pytest
from support.sources import write_with_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore")  # A folder that widens warns.

FILES = ["run.parquet", "run.arrow", "run.arrows"]


@pytest.fixture(params=[*FILES, "run/"])
def path(request, tmp_path):
    return f"{tmp_path}/{request.param}"


def rows_of(numbers):
    return [{"n": n, "m": -n} for n in numbers]


def log(path, rows, **options):
    with batten.writer(path, sync=False, **options) as writer:
        for row in rows:
            writer.append(row)


def edit(path, name, *arguments):
    with batten.writer(path, sync=False) as writer:
        getattr(writer, name)(*arguments)


def handles_of(source, **selection):
    """Each of these gives the rows when it is called."""
    dataset = batten.open(source)
    sent = pickle.dumps(dataset), pickle.dumps(dataset.pieces(**selection, target_bytes=100))
    return [
        lambda: dataset.read(**selection).to_arrow(),
        lambda: pickle.loads(sent[0]).read(**selection).to_arrow(),
        lambda: pa.concat_tables(piece.read().to_arrow() for piece in pickle.loads(sent[1])),
    ]


def assert_all_give(handles, table):
    for handle in handles:
        assert handle().equals(table)


def assert_stale(handles):
    for handle in handles[1:]:
        with pytest.raises(batten.StaleError, match="run"):
            handle()


HARMLESS = {
    "merge": lambda path: log(path, rows_of(range(20, 120)), merge=True),
    "compact": batten.compact,
    "late column": lambda path: log(path, [{"n": 1, "m": 1, "late": "x"}]),
    "widen": lambda path: log(path, [{"n": 0.5, "m": None}]),
    "add columns": lambda path: edit(path, "add_columns", {"x": range(len(batten.open(path)))}),
    "metadata": lambda path: edit(path, "update_metadata", {"k": "v"}),
}


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize("origin", ["log", "whole"])
def test_handles_survive_what_keeps_their_rows(path, origin, change):
    rows = rows_of(range(20))
    log(path, rows) if origin == "log" else batten.write(path, rows, sync=False)
    wanted, handles = batten.open(path).to_arrow(), handles_of(path)
    filtered = handles_of(path, columns=["m"], filters=[("n", ">", 14)])
    follower = batten.open(path).follow(20, timeout=0)
    HARMLESS[change](path)
    batten.compact(path)
    assert_all_give(handles, wanted)
    assert_all_give(filtered, wanted.select(["m"]).slice(15))
    assert [row for row, _ in follower] == list(range(20, len(batten.open(path))))


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (np.int8(1), 2**40),
        (np.float32(0.1), 0.1),
        (Decimal("1.5"), Decimal("1000.125")),
        (None, "text"),
        (None, {"a": [1]}),
        ([], [0.5]),
        ({"a": 1}, {"a": 0.5, "b": "x"}),
        ([{"a": 1}], [{"b": 2}]),
        (np.ones((2, 2), np.int16), np.full((3, 1), 0.5)),
        (np.datetime64(1, "s"), datetime(2026, 1, 1, microsecond=1)),
    ],
    ids=repr,
)
def test_handles_keep_their_types_when_a_column_widens(path, narrow, wide):
    log(path, [{"n": 0, "v": narrow}] * 2)
    wanted, handles = batten.open(path).to_arrow(), handles_of(path)
    log(path, [{"n": 1, "v": wide}])
    batten.compact(path)
    assert_all_give(handles, wanted)


def test_a_piece_of_many_columns_is_small_and_survives_widening(path):
    row = {np.random.default_rng(i).bytes(8).hex(): i if i % 50 else "x" for i in range(300)}
    log(path, [row])
    (piece,) = batten.open(path).pieces()
    assert len(pickle.dumps(piece)) < 1000
    log(path, [{**row, list(row)[7]: 0.5, "late": 1}])
    batten.compact(path)
    assert repr(list(piece.read())) == repr([row])


@pytest.mark.parametrize("change", ["widen", "add columns"])
def test_an_edit_of_another_librarys_file_keeps_handles_and_followers(tmp_path, change):
    wanted = pa.Table.from_pylist(rows_of(range(20)))
    path = write_with_pyarrow(tmp_path / "run.parquet", wanted, 7)
    handles, follower = handles_of(path), batten.open(path).follow(20, timeout=0)
    HARMLESS[change](path)
    assert_all_give(handles, wanted)
    assert [row for row, _ in follower] == list(range(20, len(batten.open(path))))


def test_handles_survive_the_removal_of_later_rows_only(path):
    log(path, rows_of(range(10)))
    wanted, handles = batten.open(path).to_arrow(), handles_of(path)
    log(path, rows_of(range(10, 20)))
    batten.compact(path)
    edit(path, "delete", [("n", "in", [10, 13])])
    edit(path, "truncate", 12)
    assert_all_give(handles, wanted)
    edit(path, "delete", [("n", "==", 3)])
    assert_stale(handles)


def test_a_dropped_column_makes_handles_stale_even_if_its_name_returns(path):
    log(path, rows_of(range(10)))
    wanted = batten.open(path).read(["n"]).to_arrow()
    handles, of_other = handles_of(path), handles_of(path, columns=["n"])
    filtering = handles_of(path, columns=["n"], filters=[("m", "<", 0)])
    edit(path, "drop_columns", ["m"])
    edit(path, "add_columns", {"m": range(10)})
    assert_stale(handles)
    assert_stale(filtering)
    if not path.endswith("/"):
        assert of_other[2]().equals(wanted)


def test_a_column_that_was_added_differently_to_a_copy_is_another_column(path, tmp_path):
    copy = shutil.copytree if path.endswith("/") else shutil.copy
    log(path, rows_of(range(3)))
    copy(path, tmp_path / "backup")
    edit(path, "add_columns", {"score": [1, 1, 1]})
    handles = handles_of(path)
    Path(path).rename(tmp_path / "first")
    copy(tmp_path / "backup", path)
    edit(path, "add_columns", {"score": [2, 2, 2]})
    assert_stale(handles)


def test_a_handle_of_an_earlier_version_keeps_its_rows_and_its_number(tmp_path):
    log(f"{tmp_path}/", rows_of(range(5)))
    sent = pickle.dumps(batten.open(tmp_path, version=2))
    batten.compact(tmp_path)
    dataset = pickle.loads(sent)
    assert (dataset.version, list(dataset)) == (2, rows_of(range(3)))
    assert list(dataset.refresh()) == rows_of(range(5))


def test_every_way_of_reading_a_folder_survives_compaction(tmp_path):
    rows = rows_of(range(12))
    for day in (1, 2):
        log(f"{tmp_path}/day={day}/", rows)
    alone = [batten.open(tmp_path / "day=1") for _ in range(6)]
    scan, handles = iter(alone[0].scan()), handles_of(tmp_path)
    assert alone[1].num_batches == 12
    for day in (1, 2):
        log(f"{tmp_path}/day={day}/", rows)
        batten.compact(tmp_path / f"day={day}")
    assert [row for table in scan for row in table] == rows
    assert [list(alone[1].batch(k)) for k in range(12)] == [[row] for row in rows]
    assert list(alone[2].take([11, 0, 5])) == [rows[11], rows[0], rows[5]]
    assert list(alone[3]["n"][::-5]) == [11, 6, 1]
    assert (alone[4][-1], alone[5].num_batches) == (rows[-1], 12)
    for handle in handles:
        assert handle().to_pylist() == [{**row, "day": day} for day in (1, 2) for row in rows]


@pytest.mark.parametrize("seed", range(3))
def test_a_follower_goes_on_past_removals_and_repeats_no_row(path, seed):
    chance, seen, last = random.Random(seed), [], 0
    with batten.writer(path, sync=False, merge=seed > 0) as writer:
        writer.append({"n": 0})
        kept, follower = [0], batten.open(path).follow(timeout=5)
        for _ in range(15):
            for _ in range(chance.randrange(1, 4)):
                for _ in range(chance.randrange(1, 12)):
                    kept.append(last := last + 1)
                    writer.append({"n": last})
                if chance.random() < 0.5:
                    kept = kept[-chance.randrange(1, 20) :]
                    writer.keep_last(len(kept))
                else:
                    gone = chance.sample(kept[:-1], len(kept) // 4)
                    kept = [n for n in kept if n not in gone]
                    writer.delete([("n", "in", gone or [-1])])
            got = []
            while not got or got[-1] != last:
                got.append(next(follower)[1]["n"])
            assert got == sorted(set(got) - set(seen))
            seen += got
            assert set(kept) <= set(seen)


def test_a_partitioned_folder_is_read_in_commit_order_after_compaction(tmp_path):
    rows = [{"n": n, "site": "abc"[n * n % 7 % 3]} for n in range(40)]
    log(f"{tmp_path}/", rows, partition_by=["site"])
    handles = handles_of(tmp_path)
    batten.compact(tmp_path)
    dataset = batten.open(tmp_path)
    assert len(dataset.files) == 3
    for handle in handles + handles_of(tmp_path):
        assert handle().to_pylist() == rows
    assert [row for table in dataset.scan() for row in table] == list(dataset) == rows
    assert [row for _, row in dataset.follow(timeout=0)] == rows
    assert list(dataset.take([30, 2, 31, 9])) == [rows[n] for n in (30, 2, 31, 9)]
    wanted = [row for row in rows if row["site"] != "b" and row["n"] > 8]
    assert list(dataset.read(filters=[("site", "!=", "b"), ("n", ">", 8)])) == wanted


@pytest.mark.parametrize("condition", [("n", "==", 7), ("tag", "==", "t7"), ("site", "==", 7)])
def test_a_filter_opens_only_the_parts_that_can_match(tmp_path, condition):
    rows = [{"n": n, "tag": f"t{n}", "site": n} for n in range(10)]
    log(f"{tmp_path}/", rows, partition_by=["site"])
    dataset = batten.open(tmp_path)
    for other in dataset.files[:7] + dataset.files[8:]:
        Path(other).write_bytes(b"never opened")
    assert list(dataset.read(filters=[condition])) == [rows[7]]
    assert [list(table) for table in dataset.scan(filters=[condition])] == [[rows[7]]]
    assert [list(piece.read()) for piece in dataset.pieces(filters=[condition])] == [[rows[7]]]

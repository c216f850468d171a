"""Folders as tables: partitions, merging, compaction, and edits beside other writers."""

import datetime
import multiprocessing
import pickle
import random
import shutil
from pathlib import Path

import batten
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from support import cli
from support.layouts import part_files
from support.tables import append_merging, append_pairs, ids_in

pytestmark = pytest.mark.filterwarnings("ignore:.*union_by_name")
GOLDEN = Path(ROOT, "tests/golden/0.1.0")


def all_parts(folder):
    return sorted(str(part.relative_to(folder)) for part in folder.rglob("part-*"))


def test_other_libraries_read_appended_partitions(tmp_path):
    with batten.writer(tmp_path, partition_by=["site", "n"], sync=False) as log:
        log.extend({"id": [0, 1, 2], "site": ["b", "a/x", "b"], "n": [10, 2, 2]})
    with batten.writer(tmp_path, sync=False) as log:
        log.append({"id": 3, "site": "a/x", "n": 2})
    rows = [(1, "a/x", 2), (2, "b", 2), (0, "b", 10), (3, "a/x", 2)]
    for _ in range(2):
        assert [tuple(row.values()) for row in batten.open(tmp_path)] == rows
        files = f"{tmp_path}/**/*.parquet"
        arrow = pyarrow.dataset.dataset(tmp_path, partitioning="hive").to_table()
        polars = pl.scan_parquet(files, hive_partitioning=True).sort("id").collect()
        duck = duckdb.execute("select id, site, n from read_parquet(?) order by id", [files])
        assert [tuple(row.values()) for row in arrow.sort_by("id").to_pylist()] == sorted(rows)
        assert polars.rows() == duck.fetchall() == sorted(rows)
        batten.compact(tmp_path)
    assert len(all_parts(tmp_path)) == 3
    assert batten.verify(tmp_path).findings == ()


def test_a_folder_keeps_to_its_keys(tmp_path):
    with batten.writer(tmp_path, partition_by="k") as log:
        log.append({"id": 0, "k": 1, "j": 1})
        with pytest.raises(batten.SchemaError, match="cannot change its type"):
            log.append({"id": 1, "k": 0.5})
        with pytest.raises(batten.SchemaError, match="partition key"):
            log.drop_columns(["k"])
    with pytest.raises(ValueError, match="partitioned by 'k', not by 'j'"):
        batten.writer(tmp_path, partition_by="j")
    batten.write(tmp_path, {"id": [1], "k": [2], "j": [3]})
    assert all_parts(tmp_path) == ["k=2/part-000001.parquet"]
    batten.write(tmp_path, {"id": [1], "k": [2], "j": [3]}, partition_by="j")
    assert all_parts(tmp_path) == ["j=3/part-000002.parquet"]
    assert not (tmp_path / "k=2").exists()


def test_a_commit_to_many_partitions_keeps_few_files_open(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 80, limits[1])
    )
    try:
        with batten.writer(tmp_path, partition_by="k", sync=False) as log:
            log.extend({"id": np.arange(200), "k": np.arange(200)})
            log.add_columns({"x": np.arange(200)})
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert list(batten.open(tmp_path)["x"]) == list(range(200))


def test_deleting_whole_partitions_reads_no_part(tmp_path):
    days = [datetime.date(2026, 1, day) for day in (1, 2, 3)]
    with batten.writer(tmp_path, partition_by="day", sync=False) as log:
        for first in (0, 3):
            log.extend({"id": range(first, first + 3), "day": days})
        for part in tmp_path.glob("day=2026-01-0[12]/*"):
            part.write_bytes(b"unreadable")
        assert log.delete([("day", "<", days[2])]) == 4
    assert ids_in(batten.open(tmp_path)) == [2, 5]
    assert [each.name for each in tmp_path.glob("day=*")] == ["day=2026-01-03"]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([-5, 0, 7, None], pa.int8()),
        pa.array([1, 2**63, 2**64 - 1, None], pa.uint64()),
        pa.array([-1.5, 0.1, float("inf"), float("nan")], pa.float32()),
        pa.array(["", "a" * 70 + "é", "é" * 50, None]),
        pa.array(["b", "c", "d", "e"]).dictionary_encode(),
        pa.array([b"\0", b"\x7f" * 80, b"\xfe" * 80, None]),
        pa.array([-1, 0, 10**20, None], pa.decimal128(30, 2)),
        pa.array([-1, 0, 5, None], pa.timestamp("ms")),
    ],
    ids=lambda values: str(values.type),
)
def test_bounds_spare_the_parts_that_cannot_match(tmp_path, values):
    with batten.writer(tmp_path, sync=False) as log:
        for i in range(4):
            column = values.take([i, i])
            log.extend(pa.table({"id": [i, i], "a": pa.StructArray.from_arrays([column], ["v"])}))
        part_files(tmp_path)[0].write_bytes(b"unreadable")
        for i in (2, 1):
            assert log.delete([(("a", "v"), "==", values[i].as_py())]) == 2


def test_partitions_that_were_written_whole_can_be_appended_to(tmp_path):
    folder = shutil.copytree(GOLDEN / "partitioned", tmp_path / "hive")
    before = list(batten.open(folder))
    keys = [name.split("=")[0] for name in all_parts(folder)[0].split("/")[:-1]]
    with pytest.raises(batten.UnsupportedError, match="convert"):
        batten.writer(folder, partition_by="n")
    with batten.writer(folder, partition_by=keys) as log:
        log.append(before[0])
    batten.compact(folder)
    assert list(batten.open(folder)) == [*before, before[0]]
    assert batten.verify(folder).findings == ()


def test_the_command_line_appends_to_partitions_once(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"id": 0, "k": "a"}\n{"id": 1, "k": "b"}\n')
    for _ in range(2):
        cli.output("append", "--partition-by=k", "--key=x", tmp_path / "t", tmp_path / "in.jsonl")
    assert all_parts(tmp_path / "t") == ["k=a/part-000000.parquet", "k=b/part-000000.parquet"]
    assert "empty" in cli.failure(
        "append", "--key=", tmp_path / "t", tmp_path / "in.jsonl", status=2
    )


@pytest.mark.parametrize("partition_by", [None, "k"])
def test_a_merging_folder_has_few_parts(tmp_path, partition_by):
    with batten.writer(tmp_path, merge=True, sync=False, partition_by=partition_by) as log:
        for number in range(600):
            log.append({"id": number, "k": number % 2})
            if number == 20:
                early = batten.open(tmp_path)
        assert len(all_parts(tmp_path)) < 48
    assert len(all_parts(tmp_path)) == (2 if partition_by else 1)
    assert ids_in(batten.open(tmp_path)) == list(range(600))
    assert ids_in(early) == list(range(21))


def test_the_first_release_s_parts_merge_only_when_asked(tmp_path):
    folder = shutil.copytree(GOLDEN / "history", tmp_path / "run")
    old, before = part_files(folder), batten.open(folder)
    rows = list(before)
    with batten.writer(folder, merge=True, sync=False) as log:
        for number in range(20):
            log.append({"n": number})
    assert part_files(folder)[:-1] == old
    handle = pickle.dumps(before)
    batten.compact(folder)
    assert len(part_files(folder)) == 1
    assert list(pickle.loads(handle)) == list(batten.open(folder, version=8)) == rows
    operations = " ".join(batten.history(folder)[:9]["operation"])
    assert operations == "append write append compact append append truncate truncate append"


def test_merging_writers_and_compaction_lose_nothing(tmp_path):
    shares = [range(first, 450, 3) for first in range(3)]
    append_merging(tmp_path, [450])
    context = multiprocessing.get_context("spawn")
    writers = [context.Process(target=append_merging, args=(tmp_path, ids)) for ids in shares]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        batten.compact(tmp_path, sync=False)
        writers[0].join(0.02)
    assert [writer.exitcode for writer in writers] == [0] * 3
    ids = ids_in(batten.open(tmp_path))
    assert [[number for number in ids if number in share] for share in shares] == [
        list(share) for share in shares
    ]
    assert batten.verify(tmp_path).findings == ()


def test_compaction_aims_at_a_part_size(tmp_path):
    rng = np.random.default_rng(0)
    with batten.writer(tmp_path, sync=False) as log:
        for rows in [100] * 60 + [2300] + [100] * 3:
            log.extend({"x": rng.random(rows)})
    near, values = part_files(tmp_path)[60], list(batten.open(tmp_path)["x"])
    batten.compact(tmp_path, part_bytes=22_000, sync=False)
    parts = part_files(tmp_path)
    assert near in parts
    assert len(parts) <= 7
    assert max(part.stat().st_size for part in parts) <= 22_000
    batten.compact(tmp_path, part_bytes=22_000, sync=False)
    assert part_files(tmp_path) == parts
    assert list(batten.open(tmp_path)["x"]) == values


def test_an_edit_replaces_only_the_parts_that_it_touches(tmp_path):
    with batten.writer(tmp_path, sync=False) as log:
        for first in range(0, 8, 2):
            log.extend({"id": [first, first + 1]})
        log.append({"id": 8, "late": 1})
        log.keep_last(7)
        log.delete([("id", "==", 4)])
        log.drop_columns(["late"])
    names = ["000001", "000002-000006", "000003", "000004-000007"]
    assert all_parts(tmp_path) == [f"part-{name}.parquet" for name in names]
    assert list(batten.open(tmp_path)) == [{"id": number} for number in (2, 3, 5, 6, 7, 8)]


@pytest.mark.parametrize("flush_every", [None, 10])
@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.update_metadata({"stage": "final"}),
        lambda log: log.drop_columns("v"),
        lambda log: log.append({"id": 2, "v": 2.0}),
        lambda log: log.append({"id": 2, "new": 5}),
    ],
)
def test_an_append_after_a_refused_edit_undoes_no_other_commit(tmp_path, change, flush_every):
    batten.write(folder := f"{tmp_path}/t/", [{"id": 1, "v": 1}])
    with batten.writer(folder, flush_every=flush_every) as late:
        with batten.writer(folder) as other:
            change(other)
        before = batten.open(folder)
        with pytest.raises(batten.StaleError):
            late.delete("id = 1", if_version=0)
        late.append({"id": 3})
    after = batten.open(folder)
    assert (pa.schema(after.schema).types, after.metadata) == (
        pa.schema(before.schema).types,
        before.metadata,
    )
    assert list(after["id"]) == [*before["id"], 3]


@pytest.mark.filterwarnings("ignore:.*has widened")
@pytest.mark.parametrize("look", [lambda log: log.append({"id": 4}), lambda log: log.truncate(1)])
def test_a_declared_schema_never_undoes_another_writers_commit(tmp_path, look):
    schema = pa.schema({"id": pa.int64(), "v": pa.int64()})
    batten.write(folder := f"{tmp_path}/t/", [{"id": 1, "v": 1}], schema=schema)
    with batten.writer(folder, schema=schema) as declared:
        with batten.writer(folder) as other:
            other.update_metadata({"stage": "final"})
            other.append({"id": 2, "v": 2.0, "new": 5})
        look(declared)
        declared.append({"id": 3, "v": 7})
    after = batten.open(folder)
    assert after.metadata == {"stage": "final"}
    assert pa.schema(after.schema).types == [pa.int64(), pa.float64(), pa.int64()]
    assert after[-1] == {"id": 3, "v": 7.0, "new": None}


def test_new_columns_are_stale_once_another_writer_has_changed_the_rows(tmp_path):
    def column_with_an_append():
        yield pa.record_batch({"x": [0, 1]})
        other.append({"id": 2})

    with batten.writer(tmp_path) as log, batten.writer(tmp_path) as other:
        log.append({"id": 0})
        other.append({"id": 1})
        reader = pa.RecordBatchReader.from_batches(
            pa.schema({"x": pa.int64()}), column_with_an_append()
        )
        for data in ({"x": [0]}, reader):
            with pytest.raises(batten.StaleError, match="changed its rows"):
                log.add_columns(data)
        batten.compact(tmp_path)
        log.add_columns({"x": [0, 1, 2]})
        other.append({"id": 3})
    assert list(batten.open(tmp_path)["x"]) == [0, 1, 2, None]
    assert batten.verify(tmp_path).findings == ()


@pytest.mark.parametrize("partition_by", [None, "k"])
@pytest.mark.parametrize("flush_every", [None, 50])
@pytest.mark.parametrize("by_write", [False, True])
def test_another_writer_s_nulls_do_not_bring_a_dropped_column_back(
    tmp_path, partition_by, flush_every, by_write
):
    with batten.writer(tmp_path, partition_by=partition_by, flush_every=flush_every) as log:
        log.append({"id": 0, "k": 0, "secret": "x"})
        log.flush()
        if by_write:
            batten.write(tmp_path, [{"id": 0, "k": 0}], partition_by=partition_by)
        with batten.writer(tmp_path) as other:
            if not by_write:
                other.drop_columns(["secret"])
            other.update_metadata({"a": "b"})
        log.extend({"id": [1, 2], "k": [0, 1]})
        log.flush()
        log.append({"id": 3, "k": 1})
        log.flush()
        dataset = batten.open(tmp_path)
        assert (dataset.schema.names, dataset.metadata) == (["id", "k"], {"a": "b"})
        assert ids_in(dataset) == [0, 1, 2, 3]
        log.append({"id": 4, "k": 1, "secret": "y"})
    assert list(batten.open(tmp_path)["secret"]) == [None] * 4 + ["y"]


@pytest.mark.parametrize("flush_every", [None, 50])
@pytest.mark.parametrize(
    ("theirs", "ours"), [(93.0, 67), (93.5, 67), (5, np.int8(3)), (0.5, np.float32(3))]
)
def test_a_writer_that_saw_no_rows_narrows_no_others(tmp_path, flush_every, theirs, ours):
    with batten.writer(tmp_path, flush_every=flush_every) as log:
        log.append({"x": theirs})
        log.keep_last(0)
        with batten.writer(tmp_path) as other:
            other.append({"x": theirs})
        log.append({"x": ours})
    stored = batten.open(tmp_path).to_arrow()["x"]
    assert (stored.type, stored.to_pylist()) == (pa.array([theirs]).type, [theirs, ours])


@pytest.mark.filterwarnings("ignore:.*has widened")
@pytest.mark.parametrize("edit", [lambda log: log.keep_last(1), lambda log: log.delete("id == 1")])
def test_an_edit_takes_an_empty_part_along(tmp_path, edit):
    with batten.writer(tmp_path, sync=False) as log:
        log.append({"id": 0})
        log.truncate(0)
        log.append({"id": 1})
        log.append({"id": 2, "loss": 0.5})
        edit(log)
    assert pq.read_table(tmp_path).to_pylist() == [{"id": 2, "loss": 0.5}]
    assert list(batten.open(tmp_path)) == [{"id": 2, "loss": 0.5}]
    assert not batten.verify(tmp_path).findings


def test_truncating_all_rows_takes_an_empty_part_along(tmp_path):
    with batten.writer(tmp_path, sync=False) as log:
        for rows in ([{"id": 0}], [{"id": 1}, {"id": 2, "loss": 0.5}]):
            for row in rows:
                log.append(row)
            log.truncate(0)
        log.append({"id": 3, "loss": 0.5})
    assert pq.read_table(tmp_path).to_pylist() == [{"id": 3, "loss": 0.5}]


@pytest.mark.parametrize("flush_every", [None, 50])
def test_a_writer_learns_the_types_that_another_has_given(tmp_path, flush_every):
    with batten.writer(tmp_path, flush_every=flush_every) as log:
        log.append({"id": 0, "x": 1})
        log.flush()
        with batten.writer(tmp_path) as other:
            other.drop_columns("x")
            other.append({"id": 1, "x": "text"})
        log.append({"id": 2})
        log.flush()
        with pytest.raises(batten.SchemaError, match="'x'"):
            log.append({"id": 9, "x": 3})
        log.append({"id": 3, "x": "more"})
        assert log.durable_rows == (3 if flush_every else 4)
    assert list(batten.open(tmp_path)["x"]) == [None, "text", None, "more"]


@pytest.mark.parametrize("flush_every", [None, 50])
def test_a_declared_schema_goes_on_without_a_dropped_column(tmp_path, flush_every):
    with batten.writer(tmp_path, schema={"id": int, "x": int}, flush_every=flush_every) as log:
        log.append({"id": 0, "x": 1})
        log.flush()
        with batten.writer(tmp_path) as other:
            other.drop_columns("x")
        for number in (1, 2):
            log.append({"id": number})
            log.flush()
        with pytest.raises(batten.SchemaError, match="declared"):
            log.append({"id": 3, "x": 1}, key="so that it commits at once")
    assert list(batten.open(tmp_path)) == [{"id": 0}, {"id": 1}, {"id": 2}]


def test_metadata_for_a_new_partitioned_folder_waits_for_its_keys(tmp_path):
    with batten.writer(tmp_path, partition_by="k") as log:
        with pytest.raises(batten.SchemaError, match="append a row first"):
            log.update_metadata({"a": "b"})
        log.append({"id": 0, "k": 0})
        log.update_metadata({"a": "b"})
    assert batten.open(tmp_path).metadata == {"a": "b"}


def test_deleting_beside_another_process_loses_none_of_its_rows(tmp_path):
    writer = multiprocessing.get_context("spawn").Process(target=append_pairs, args=(tmp_path, 600))
    writer.start()
    deleted = 0
    with batten.writer(tmp_path, sync=False) as log:
        while writer.is_alive():
            deleted += log.delete([("odd", "==", True)])
            writer.join(0.005)
        deleted += log.delete([("odd", "==", True)])
    assert (writer.exitcode, deleted) == (0, 300)
    assert ids_in(batten.open(tmp_path)) == list(range(0, 600, 2))


@pytest.mark.parametrize("seed", range(12))
def test_a_partitioned_folder_follows_a_list(tmp_path, seed):
    rng, rows, keys, columns = random.Random(seed), [], {}, []
    options = {"partition_by": "k", "sync": False, "format": ["parquet", "arrow"][seed % 2]}
    writers = [batten.writer(tmp_path, merge=bool(i), **options) for i in range(2)]
    next_id, snapshots = 0, []
    for step in range(70):
        log, choice = rng.choice(writers), rng.random() if rows else 0
        if choice < 0.65:
            ids, key = (
                range(next_id, next_id := next_id + rng.randint(1, 4)),
                str(rng.randrange(60)),
            )
            added = [{"id": number, "k": rng.randrange(3)} for number in ids]
            assert log.extend(added, key=key) == (key not in keys)
            if key not in keys:
                keys[key] = set(ids)
                rows += [
                    dict.fromkeys(columns) | row for row in sorted(added, key=lambda r: r["k"])
                ]
        elif choice < 0.75:
            batten.compact(tmp_path, sync=False)
        elif choice < 0.82:
            k, cut = rng.randrange(3), rng.randrange(next_id)
            kept = [
                row for row in rows if not ((row["k"] == k and row["id"] > cut) or row["id"] == cut)
            ]
            passing = [[("k", "==", k), ("id", ">", cut)], [("id", "==", cut)]]
            assert log.delete(passing) == len(rows) - len(kept)
            rows = kept
        elif choice < 0.86:
            rows = rows[rng.randrange(len(rows)) // 2 :]
            log.keep_last(len(rows))
        elif choice < 0.9:
            before = {row["id"] for row in rows}
            rows = rows[: len(rows) * 2 // 3]
            log.truncate(len(rows))
            after = {row["id"] for row in rows}
            keys = {key: ids for key, ids in keys.items() if ids & after or not ids & before}
        else:
            with batten.writer(tmp_path, sync=False) as editor:
                if columns and choice < 0.93:
                    editor.drop_columns([name := columns.pop(0)])
                    rows = [{key: row[key] for key in row if key != name} for row in rows]
                else:
                    columns.append(name := f"c{step}")
                    editor.add_columns({name: [row["id"] * 2 for row in rows]})
                    rows = [row | {name: row["id"] * 2} for row in rows]
        dataset = batten.open(tmp_path)
        assert list(dataset) == rows
        snapshots.append((pickle.dumps(dataset), list(rows), dataset.version))
    for writer in writers:
        writer.close()
    assert list(batten.open(tmp_path)) == rows
    assert batten.verify(tmp_path).findings == ()
    history = list(batten.history(tmp_path))
    for handle, wanted, version in snapshots:
        try:
            assert list(pickle.loads(handle)) == wanted
        except batten.StaleError:
            later = history[version + 1 :]
            assert any(c["removed_rows"] or c["operation"] == "drop_columns" for c in later)

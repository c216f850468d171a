"""Folders of parts, and their manifest."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import batten
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from support.layouts import manifest_lines, part_files, place, read_with_pyarrow
from support.loggers import ids_in, log_range


@pytest.fixture
def folder(tmp_path):
    log_range(place(tmp_path, "run/"), range(3))
    return tmp_path / "run"


@pytest.mark.parametrize("format", ["parquet", "arrow", "arrows"])
def test_each_commit_is_a_part_with_its_line(tmp_path, format):
    path = place(tmp_path, "deep/er/run/")
    log_range(path, range(2), format=format)
    log_range(path, [2])
    lines = manifest_lines(path)
    assert [line["file"] for line in lines] == [f"part-00000{i}.{format}" for i in range(3)]
    for commit, line in enumerate(lines):
        digest = hashlib.sha256(Path(path, line["file"]).read_bytes()).hexdigest()
        assert (line["commit"], line["rows"], line["sha256"]) == (commit, 1, digest)
    assert read_with_pyarrow(path)["id"].to_pylist() == [0, 1, 2]


def test_other_libraries_read_the_folder_in_order_after_compaction(folder):
    with batten.writer(folder) as log, pytest.warns(match="union_by_name") as caught:
        log.append({"id": 0.5})
        log.append({"id": 4, "late": "x"})
    assert len(caught) == 1
    batten.compact(folder)
    with batten.writer(folder) as log:
        log.append({"id": 5})
    expected = [0, 1, 2, 0.5, 4, 5]
    assert len(part_files(folder)) == 2
    assert pyarrow.dataset.dataset(folder).to_table()["id"].to_pylist() == expected
    assert pl.read_parquet(folder / "*.parquet")["id"].to_list() == expected
    rows = duckdb.execute("select id from read_parquet(?)", [f"{folder}/*.parquet"]).fetchall()
    assert [value for (value,) in rows] == expected


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "start",
    [
        lambda log: log.update_metadata({"lr": "0.1"}),
        lambda log: (log.append({"id": 9}), log.keep_last(0)),
        lambda log: (log.append({"id": 9}), log.truncate(0)),
    ],
)
def test_an_empty_part_hides_no_later_column_from_other_libraries(tmp_path, start):
    path, rows = f"{tmp_path}/run/", [{"id": i, "loss": 0.5} for i in range(3)]
    with batten.writer(path, sync=False) as log:
        start(log)
        before = batten.open(path)
        for row in rows:
            log.append(row)
    assert pq.read_table(path).to_pylist() == rows
    assert pl.read_parquet(f"{path}*.parquet").to_dicts() == rows
    assert duckdb.sql(f"select sum(loss) from '{path}*.parquet'").fetchall() == [(1.5,)]
    assert list(before.refresh()) == rows
    assert [row for _, row in before.follow(0, timeout=0)] == rows
    assert len(batten.open(path, version=before.version)) == 0
    assert not batten.verify(path).findings


def test_numbers_are_never_reused(folder):
    with batten.writer(folder) as log:
        log.truncate(1)
    log_range(folder, [7])
    assert [part.name for part in part_files(folder)] == [
        "part-000000.parquet",
        "part-000004.parquet",
    ]


@pytest.mark.parametrize(
    "torn", [b'{"commit": 3, "fi', b"12 old", b"\0" * 40, b'\0\0\0"rows": 1}\n']
)
def test_a_torn_line_and_its_part_are_cleared_away(folder, torn):
    with batten.writer(folder) as log:
        shutil.copy(folder / "part-000000.parquet", folder / "part-000003.parquet")
        with (folder / "_MANIFEST.jsonl").open("ab") as manifest:
            manifest.write(torn)
        assert ids_in(batten.open(folder)) == [0, 1, 2]
        log.append({"id": 3})
    assert [line["commit"] for line in manifest_lines(folder)] == [0, 1, 2, 3]
    assert read_with_pyarrow(folder)["id"].to_pylist() == [0, 1, 2, 3]


def test_lines_that_lost_their_line_feeds_are_not_one_torn_line(folder):
    manifest = folder / "_MANIFEST.jsonl"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r"))
    for action in (batten.open, batten.writer):
        with pytest.raises(batten.CorruptError, match="line 1: more follows"):
            action(folder)


def test_a_last_line_without_its_newline_still_counts(folder):
    manifest = folder / "_MANIFEST.jsonl"
    manifest.write_bytes(manifest.read_bytes().rstrip())
    log_range(folder, [3])
    assert ids_in(batten.open(folder)) == [0, 1, 2, 3]


@pytest.mark.parametrize("line", [0, 2])
def test_a_damaged_line_is_an_error_and_costs_no_part(folder, line):
    manifest = folder / "_MANIFEST.jsonl"
    lines = manifest.read_bytes().splitlines(keepends=True)
    lines[line] = lines[line].replace(b'"rows": 1', b'"rows": 3')
    manifest.write_bytes(b"".join(lines))
    for opener in (batten.open, batten.writer):
        with pytest.raises(batten.CorruptError, match=f"_MANIFEST.jsonl: line {line + 1}"):
            opener(folder)
    assert len(part_files(folder)) == 3


def test_an_outdated_or_missing_manifest_costs_no_part(folder):
    manifest = folder / "_MANIFEST.jsonl"
    manifest.write_bytes(manifest.read_bytes().splitlines(keepends=True)[0])
    with pytest.raises(batten.CorruptError, match="recover"):
        batten.writer(folder)
    manifest.unlink()
    with pytest.raises(batten.UnsupportedError, match="would hide"):
        batten.writer(folder)
    assert len(part_files(folder)) == 3


@pytest.mark.parametrize("debris", [b"\0", b"x", b"7", b"}", b"\0" * 40, b'\0\0"rows": 1}\n'])
def test_a_line_whose_line_feed_a_power_cut_took_still_counts(folder, debris):
    manifest = folder / "_MANIFEST.jsonl"
    manifest.write_bytes(manifest.read_bytes().rstrip() + debris)
    assert ids_in(batten.open(folder)) == [0, 1, 2]
    log_range(folder, [3])
    assert [line["commit"] for line in manifest_lines(folder)] == [0, 1, 2, 3]
    assert read_with_pyarrow(folder)["id"].to_pylist() == [0, 1, 2, 3]


@pytest.mark.parametrize("is_compacted", [False, True])
@pytest.mark.parametrize("left", [b"", b"\n", b"\0" * 100])
def test_an_emptied_manifest_is_refused(folder, tmp_path, left, is_compacted):
    if is_compacted:
        batten.compact(folder)
    (folder / "_MANIFEST.jsonl").write_bytes(left)
    for action in (batten.open, batten.writer, batten.compact, batten.verify):
        with pytest.raises(batten.CorruptError, match=r"_MANIFEST\.jsonl"):
            action(folder)
    batten.recover(folder, tmp_path / "saved.parquet")
    assert pq.read_table(tmp_path / "saved.parquet")["id"].to_pylist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["MANIFEST.jsonl", "_MANIFEST.jsonl"])
def test_an_empty_manifest_does_not_hide_files_in_silence(tmp_path, name):
    folder = tmp_path / "run"
    batten.write(tmp_path / "a.parquet", {"id": [1]})
    folder.mkdir()
    (tmp_path / "a.parquet").rename(folder / "a.parquet")
    (folder / name).touch()
    for source in (folder, tmp_path):
        with pytest.warns(match=f"{name}: it is empty"):
            assert len(batten.open(source)) == 0
    assert list(batten.open(folder / "*.parquet")) == [{"id": 1}]


@pytest.mark.parametrize("is_open", [False, True])
def test_an_only_part_beside_an_empty_manifest_is_kept(tmp_path, is_open):
    folder = tmp_path / "run"
    folder.mkdir()
    for turn in range(2):
        early = batten.writer(folder) if is_open else None
        log_range(folder, [turn])
        (folder / "_MANIFEST.jsonl").write_bytes(b"")
        assert len(batten.open(folder)) == 0  # Just as after a crash in the first commit.
        with pytest.warns(match="unlisted"), early or batten.writer(folder) as log:
            log.append({"id": 9})
        assert read_with_pyarrow(folder)["id"].to_pylist() == [9]
        (folder / "_MANIFEST.jsonl").unlink()
        (folder / "part-000000.parquet").unlink()
    for turn in range(2):
        assert pq.read_table(folder / f"_{turn}.unlisted")["id"].to_pylist() == [turn]
        assert ids_in(batten.open(folder / f"_{turn}.unlisted")) == [turn]


@pytest.mark.parametrize("kept", [0, 3])
def test_an_open_writer_stops_when_its_manifest_loses_lines(folder, kept):
    manifest = folder / "_MANIFEST.jsonl"
    with batten.writer(folder) as log:
        log.append({"id": 3})
        manifest.write_bytes(b"".join(manifest.read_bytes().splitlines(keepends=True)[:kept]))
        for _ in range(2):
            with pytest.raises(batten.StaleError, match="cut or replaced"):
                log.append({"id": 4})
    assert read_with_pyarrow(folder)["id"].to_pylist() == [0, 1, 2, 3]


def test_a_writer_that_never_saw_the_lost_lines_stops_too(folder):
    manifest = folder / "_MANIFEST.jsonl"
    outdated = manifest.read_bytes()
    with batten.writer(folder) as log:
        log_range(folder, [3, 4])
        manifest.write_bytes(outdated)
        with pytest.raises(batten.CorruptError, match="lacks the lines of commits 3"):
            log.append({"id": 9})
    assert read_with_pyarrow(folder)["id"].to_pylist() == [0, 1, 2, 3, 4]


def test_a_crash_beyond_another_program_s_file_is_no_damage(folder):
    pq.write_table(pa.table({"theirs": [1]}), folder / "part-000003.parquet")
    shutil.copy(folder / "part-000000.parquet", folder / "part-000004.parquet")
    log_range(folder, [3])
    assert ids_in(batten.open(folder)) == [0, 1, 2, 3]


def test_a_missing_part_is_not_said_to_be_mended_by_opening_again(folder, tmp_path):
    (folder / "part-000001.parquet").unlink()
    with pytest.raises(batten.StaleError, match=r"000001.*no such file, but _MANIFEST"):
        batten.open(folder).read()
    (tmp_path / "MANIFEST.jsonl").write_text('{"file": "typo.parquet", "rows": 1}\n')
    with pytest.raises(batten.CorruptError, match=r"typo\.parquet: .*no such file, but MANIFEST"):
        batten.open(tmp_path)


def test_other_peoples_files_are_left_alone(folder):
    foreign = folder / "part-000003.parquet"
    pq.write_table(pa.table({"theirs": [1]}), foreign)
    (folder / "_notes.tmp").write_text("mine")
    log_range(folder, [3])
    batten.compact(folder)
    assert ids_in(batten.open(folder)) == [0, 1, 2, 3]
    assert pq.read_table(foreign).to_pydict() == {"theirs": [1]}
    assert (folder / "_notes.tmp").exists()


@pytest.mark.filterwarnings("ignore:.*union_by_name")
def test_writers_that_widen_apart_agree_or_are_refused(tmp_path):
    path = place(tmp_path, "run/")
    with batten.writer(path) as first, batten.writer(path) as second:
        first.append({"id": 0, "a": 1})
        second.append({"id": 1, "b": "x"})
        first.append({"id": 2.5})
        with pytest.raises(batten.SchemaError, match="'id'"):
            second.append({"id": 2**60 + 1})
        second.append({"id": 3, "a": 2**60 + 1})
        with pytest.raises(batten.SchemaError, match="'a'"):
            first.append({"a": 0.5})
    assert [(row["id"], row["a"], row["b"]) for row in batten.open(path)] == [
        (0, 1, None),
        (1, None, "x"),
        (2.5, None, None),
        (3, 2**60 + 1, None),
    ]
    assert len(part_files(path)) == 4


@pytest.mark.parametrize(
    "file", ["../outside.parquet", "a/../../outside.parquet", "/outside.parquet"]
)
def test_a_manifest_cannot_lead_outside_its_folder(folder, file):
    (folder / "_MANIFEST.jsonl").write_text(f'{{"file": "{file}", "rows": 1}}\n')
    with pytest.raises(batten.CorruptError, match="not within the folder"):
        batten.open(folder)


@pytest.mark.parametrize("seed", range(10))
def test_lines_edit_the_parts_as_slices_edit_a_list(tmp_path, seed):
    rng, listed, dataset = random.Random(seed), [], None
    parts = {f"{i}.arrow": [i] * (1 + i % 3) for i in range(9)}
    for name, ids in parts.items():
        batten.write(tmp_path / name, {"id": ids}, sync=False)
    for _ in range(6):
        lines = []
        for _ in range(rng.choice([1, 5, 200])):
            name = rng.choice(list(parts))
            line, added = {"file": name, "rows": len(parts[name])}, [name]
            keep, drop = len(listed), 0
            if len(listed) > 4 and rng.random() < 0.3:
                keep = rng.randrange(len(listed))
                drop = rng.randint(1, min(3, len(listed) - keep))
                line, added = rng.choice([(line, added), ({}, [])])
                line |= {"keep": keep, "drop": drop}
            listed[keep : keep + drop] = added
            lines.append(json.dumps(line) + "\n")
        with (tmp_path / "_MANIFEST.jsonl").open("a") as manifest:
            manifest.writelines(lines)
        dataset = batten.open(tmp_path) if dataset is None else dataset.refresh()
        wanted = [id for name in listed for id in parts[name]]
        assert [dataset[i]["id"] for i in range(len(dataset))] == wanted


def test_a_part_that_replaces_none_can_only_go_last(folder):
    with (folder / "_MANIFEST.jsonl").open("a") as manifest:
        manifest.write('{"file": "part-000000.parquet", "rows": 1, "keep": 1}\n')
    with pytest.raises(batten.CorruptError, match="line 4: commit 3 does not follow"):
        batten.open(folder)

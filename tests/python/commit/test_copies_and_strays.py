"""Folders that were copied, restored or overwritten while they were written."""

import os
import shutil
import warnings

import batten
import pytest
from support.layouts import manifest_lines, part_files, read_with_pyarrow
from support.loggers import log_range
from support.tables import ids_in

MANIFEST = "_MANIFEST.jsonl"


@pytest.fixture
def folder(tmp_path):
    log_range(f"{tmp_path}/run/", range(3), sync=False)
    return tmp_path / "run"


def copy_with_later_manifest(folder, change):
    """As a copier that listed and copied the parts, and came to the manifest after `change`."""
    copy = shutil.copytree(folder, folder.with_name("copy"))
    with warnings.catch_warnings(action="ignore"), batten.writer(folder, sync=False) as log:
        change(log)
    shutil.copy(folder / MANIFEST, copy / MANIFEST)
    return copy


def append_two(log):
    log.append({"id": 3}, key="three")
    log.append({"id": 4, "late": "x"})


def append_and_compact(log):
    log.append({"id": 3}, key="three")
    batten.compact(log._path)


def add_column(log):
    log.add_columns({"late": ["a", "b", "c"]})


@pytest.mark.parametrize("change", [append_two, append_and_compact, add_column])
def test_a_live_copy_has_the_rows_before_its_missing_commits(folder, tmp_path, change):
    names = batten.open(folder).schema.names
    copy = copy_with_later_manifest(folder, change)
    with pytest.warns(match="holds the 3 rows before them"):
        dataset = batten.open(copy)
    assert (ids_in(dataset), dataset.schema.names, dataset.version) == ([0, 1, 2], names, 2)
    with pytest.raises(batten.CorruptError):
        batten.verify(copy)
    batten.recover(copy, tmp_path / "saved.parquet")
    assert ids_in(batten.open(tmp_path / "saved.parquet")) == [0, 1, 2]

    with pytest.warns(match="holds the 3 rows before them"), batten.writer(copy) as log:
        assert len(log) == 3
        assert log.append({"id": 9}, key="three")
    with warnings.catch_warnings(action="error"):
        assert ids_in(dataset.refresh()) == ids_in(batten.open(copy)) == [0, 1, 2, 9]
    assert batten.open(copy).schema.names == names
    assert list(batten.history(copy)["operation"])[-2:] == ["restore", "append"]
    assert batten.verify(copy).findings == ()


def test_a_live_copy_of_a_new_folder_is_empty(tmp_path):
    batten.writer(f"{tmp_path}/run/").close()
    copy = copy_with_later_manifest(tmp_path / "run", append_two)
    with pytest.warns(match="holds the 0 rows"), batten.writer(copy) as log:
        log.append({"other": 1})
    assert list(batten.open(copy)) == [{"other": 1}]


def test_a_live_copy_has_no_half_of_a_partitioned_commit(tmp_path):
    with batten.writer(tmp_path, partition_by="k", sync=False) as log:
        log.extend({"id": [0, 1], "k": [1, 2]})
        log.extend({"id": [2, 3], "k": [1, 2]})
    (tmp_path / "k=1" / "part-000001.parquet").unlink()
    with pytest.warns(match="holds the 2 rows"):
        assert ids_in(batten.open(tmp_path)) == [0, 1]
    with pytest.warns() as caught:
        batten.writer(tmp_path).close()
    assert "set aside" in str(caught[-1].message)
    assert ids_in(batten.open(tmp_path / "k=2" / "_0.unlisted")) == [3]


@pytest.mark.parametrize("gap", ["middle", "removal", "merged"])
def test_any_other_gap_is_refused(folder, gap):
    if gap == "middle":
        part_files(folder)[1].unlink()
    elif gap == "removal":
        folder = copy_with_later_manifest(
            folder, lambda log: (log.extend({"id": [3, 4]}), log.delete([("id", "==", 3)]))
        )
    else:
        batten.compact(folder)
        part_files(folder)[0].unlink()
    before = (folder / MANIFEST).read_bytes()
    with pytest.raises(batten.StaleError, match="recover"):
        batten.open(folder).read()
    with pytest.raises(batten.CorruptError, match="recover"):
        batten.writer(folder)
    assert (folder / MANIFEST).read_bytes() == before


@pytest.mark.parametrize("left", [0, 40])
def test_a_part_whose_line_was_lost_is_set_aside(folder, tmp_path, left):
    lines = (folder / MANIFEST).read_bytes().splitlines(keepends=True)
    (folder / MANIFEST).write_bytes(b"".join(lines[:2]) + lines[2][:left])
    with pytest.warns(match=r"part-000002.*_0\.unlisted"):
        log_range(folder, [7])
    assert read_with_pyarrow(folder)["id"].to_pylist() == [0, 1, 7]
    assert ids_in(batten.open(folder / "_0.unlisted")) == [2]
    for report in (batten.verify(folder), batten.recover(folder, tmp_path / "saved.parquet")):
        assert [found.path for found in report.findings] == [str(folder / "_0.unlisted")]


def test_only_the_very_part_that_was_dropped_is_removed(folder):
    first, second, third = (part.read_bytes() for part in part_files(folder))
    batten.compact(folder)
    (folder / "part-000000.parquet").write_bytes(first)  # As a crash after the commit leaves it.
    (folder / "part-000001.parquet").write_bytes(third)
    with pytest.warns(match="part-000001") as caught:
        batten.writer(folder).close()
    assert (len(caught), len(part_files(folder))) == (1, 1)
    assert (folder / "_0.unlisted").read_bytes() == third != second


@pytest.mark.parametrize("line", [0, 2])
def test_a_manifest_overwritten_at_its_size_stops_the_writer(folder, line):
    with batten.writer(folder, sync=False) as log:
        lines = (folder / MANIFEST).read_bytes().splitlines(keepends=True)
        lines[line] = lines[line].replace(b'"rows": 1', b'"rows": 2')
        (folder / MANIFEST).write_bytes(b"".join(lines))
        os.utime(folder / MANIFEST, (1, 1))
        for _ in range(2):
            with pytest.raises(batten.StaleError, match="replaced"):
                log.append({"id": 3})
    assert len(part_files(folder)) == 3


def test_a_manifest_that_was_only_touched_does_not(folder):
    with batten.writer(folder, sync=False) as log:
        os.utime(folder / MANIFEST, (1, 1))
        log.append({"id": 3})
    assert len(manifest_lines(folder)) == 4


def test_an_overwritten_part_is_never_merged_into_a_sound_one(tmp_path):
    with (
        pytest.warns(match="stay unmerged.*SHA-256"),
        batten.writer(tmp_path, merge=True, sync=False) as log,
    ):
        for number in range(40):
            log.append({"id": number})
            if number == 2:
                shutil.copy(tmp_path / "part-000000.parquet", tmp_path / "part-000001.parquet")
    dataset = batten.open(tmp_path)
    assert ids_in(dataset[2:]) == list(range(2, 40))
    with pytest.raises(batten.StaleError, match="000001"):
        dataset[1]


def test_a_failed_write_leaves_no_new_folder(tmp_path):
    def rows():
        yield {"id": 0}
        raise KeyError

    with pytest.raises(KeyError):
        batten.write(f"{tmp_path}/new/", rows())
    assert os.listdir(tmp_path) == []
    with pytest.raises(KeyError):
        batten.write(tmp_path, rows())
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("extra", [0, 1], ids=["its_size", "another_size"])
def test_a_dropped_part_that_comes_back_with_other_bytes_is_set_aside(folder, extra):
    """As on ext4 with data=writeback, when a power cut undoes the removal of the part."""
    last = part_files(folder)[-1]
    garbage = b"A" * (last.stat().st_size + extra)
    with batten.writer(folder, sync=False) as log:
        log.truncate(2)
    last.write_bytes(garbage)
    with warnings.catch_warnings(action="ignore"):
        log_range(folder, [5], sync=False)
    assert ids_in(batten.open(folder)) == [0, 1, 5]
    assert (last if extra else folder / "_0.unlisted").read_bytes() == garbage
    if not extra:
        assert read_with_pyarrow(folder)["id"].to_pylist() == [0, 1, 5]

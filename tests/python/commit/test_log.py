"""A folder's commit log: keys, versions, history and checkpoints."""

import json
import pickle
import shutil

import batten
import numpy as np
import pyarrow as pa
import pytest
from support import cli
from support.layouts import FILES, manifest_lines, part_files
from support.tables import ids_in

CHECKPOINT = "_CHECKPOINT.jsonl"


def fill(folder, ids, **options):
    with batten.writer(folder, sync=False, **options) as log:
        return [log.append({"id": number}, key=f"k{number}") for number in ids]


def test_a_key_commits_once(tmp_path):
    with batten.writer(tmp_path, sync=False) as log, batten.writer(tmp_path, sync=False) as other:
        assert log.append({"id": 0}) is None
        assert log.extend({"id": [1]}, key='"é\n\0') is True
        assert other.extend(iter([{"id": 9, "late": 1}]), key='"é\n\0') is False
        assert other.extend(pa.table({"id": [2]}), key="") is True
        assert log.append({"id": 9}, key="") is False
        assert log.extend([], key="empty") is False
        with pytest.raises(batten.SchemaError):
            log.append({"id": "text"}, key="failed")
        assert log.append({"id": 3}, key="failed") is True
        other.append({"id": 4})
    assert list(batten.open(tmp_path)) == [{"id": number} for number in range(5)]
    assert len(list(tmp_path.iterdir())) == 6


def test_which_changes_forget_keys(tmp_path):
    assert all(fill(tmp_path, range(50)))
    with batten.writer(tmp_path, sync=False) as log:
        log.extend({"id": [50, 51]}, key="k50")
        log.append({"id": 52}, key="k52")
        log.delete([("id", "==", 48)])
        log.keep_last(5)
    batten.compact(tmp_path, sync=False)
    assert (tmp_path / CHECKPOINT).exists()
    with batten.writer(tmp_path, sync=False) as log:
        log.truncate(3)
    assert fill(tmp_path, [0, 48, 49, 50, 52]) == [False, False, False, False, True]
    assert ids_in(batten.open(tmp_path)) == [47, 49, 50, 52]
    batten.write(tmp_path, {"id": [7]})
    assert fill(tmp_path, [0]) == [True]


@pytest.mark.parametrize("name", FILES)
def test_a_file_has_no_keys_or_versions(tmp_path, name):
    path = tmp_path / name
    with batten.writer(path) as log:
        with pytest.raises(batten.UnsupportedError, match="folder"):
            log.append({"id": 9}, key="a")
        log.append({"id": 0})
    assert batten.open(path).version is None
    for call in (
        lambda: batten.history(path),
        lambda: batten.open(path, version=0),
        lambda: batten.write(path, {"id": [9]}, if_version=0),
    ):
        with pytest.raises(batten.UnsupportedError, match="versions"):
            call()
    assert ids_in(batten.open(path)) == [0]


def test_history_has_each_commit(tmp_path):
    batten.write(tmp_path, {"id": [0, 1, 2]})
    with batten.writer(tmp_path) as log:
        log.extend({"id": [3, 4]}, key="a")
        log.add_columns({"x": np.arange(5)})
        log.delete([("id", "==", 1)])
        log.update_metadata({"a": "b"})
        log.drop_columns(["x"])
        batten.compact(tmp_path)
        log.keep_last(3)
        log.truncate(1)
    history = batten.history(tmp_path)
    assert [(c["operation"], c["rows"], c["removed_rows"], c["total_rows"]) for c in history] == [
        ("write", 3, 0, 3),
        ("append", 2, 0, 5),
        ("add_columns", 0, 0, 5),
        ("delete", 0, 1, 4),
        ("update_metadata", 0, 0, 4),
        ("drop_columns", 0, 0, 4),
        ("compact", 0, 0, 4),
        ("keep_last", 0, 1, 3),
        ("truncate", 0, 2, 1),
    ]
    assert list(history["version"]) == list(range(9))
    assert list(history["key"])[:3] == [None, "a", None]
    times = history.to_arrow()["time"].to_pylist()
    assert times == sorted(times)
    assert abs(times[0].timestamp() - tmp_path.stat().st_mtime) < 60
    printed = [json.loads(line) for line in cli.output("history", tmp_path).splitlines()]
    assert [line["operation"] for line in printed] == list(history["operation"])


def test_a_version_opens_while_its_rows_are_stored(tmp_path):
    fill(tmp_path, range(60), merge=True)
    with batten.writer(tmp_path, sync=False) as log:
        log.add_columns({"x": np.arange(60)})
        log.delete([("id", "==", 30)])
    for commit in batten.history(tmp_path)[:-1]:
        if commit["total_rows"] > 30:
            with pytest.raises(batten.StaleError, match="removed"):
                batten.open(tmp_path, version=commit["version"])
            continue
        old = batten.open(tmp_path, version=commit["version"])
        assert list(old) == [{"id": number} for number in range(commit["total_rows"])]
        assert old.version == commit["version"]
    assert list(pickle.loads(pickle.dumps(old))) == list(old)
    assert old.refresh().version == batten.history(tmp_path)[-1]["version"]
    with pytest.raises(batten.StaleError, match="no version 999"):
        batten.open(tmp_path, version=999)


def test_if_version_ignores_merging_and_nothing_else(tmp_path):
    fill(tmp_path, range(3))
    version = batten.open(tmp_path).version
    batten.compact(tmp_path)
    batten.write(tmp_path, {"id": [5, 6]}, if_version=version)
    with batten.writer(tmp_path) as log:
        version = batten.open(tmp_path).version
        log.update_metadata({"a": "b"})
        for stale in (version, version + 2):
            for change in (
                lambda: batten.write(tmp_path, {"id": [9]}, if_version=stale),  # noqa: B023
                lambda: log.keep_last(1, if_version=stale),  # noqa: B023
                lambda: log.delete([("id", "==", 99)], if_version=stale),  # noqa: B023
            ):
                with pytest.raises(batten.StaleError, match="version"):
                    change()
        log.keep_last(1, if_version=version + 1)
    assert ids_in(batten.open(tmp_path)) == [6]


def test_a_commit_during_a_conditional_write_makes_it_stale(tmp_path):
    def rows():
        yield {"id": 9}
        fill(tmp_path, [1])

    fill(tmp_path, [0])
    with pytest.raises(batten.StaleError, match="commit 1"):
        batten.write(tmp_path, rows(), if_version=0)
    assert ids_in(batten.open(tmp_path)) == [0, 1]
    assert len(list(tmp_path.iterdir())) == 3


@pytest.fixture
def compacted(tmp_path):
    folder = tmp_path / "run"
    fill(f"{folder}/", range(100))
    batten.compact(folder, sync=False)
    fill(folder, [100])
    return folder


def test_opening_reads_only_the_lines_after_the_checkpoint(compacted):
    manifest = compacted / "_MANIFEST.jsonl"
    manifest.write_bytes(manifest.read_bytes().replace(b'"k7"', b'"k8"'))
    assert ids_in(batten.open(compacted)) == list(range(101))
    with pytest.raises(batten.CorruptError, match="line 8"):
        batten.verify(compacted)


@pytest.mark.parametrize("harm", ["gone", "cut", "flipped", "zeros", "another's"])
def test_a_checkpoint_is_only_a_short_cut(compacted, tmp_path, harm):
    checkpoint, handle = compacted / CHECKPOINT, pickle.dumps(batten.open(compacted))
    content = checkpoint.read_bytes()
    if harm == "gone":
        checkpoint.unlink()
    elif harm == "another's":
        fill(f"{tmp_path}/other/", range(100, 200))
        batten.compact(tmp_path / "other", sync=False)
        shutil.copy(tmp_path / "other" / CHECKPOINT, checkpoint)
    else:
        flipped = content.replace(b'"rows": 100', b'"rows": 101')
        checkpoint.write_bytes({"cut": content[:-50], "flipped": flipped}.get(harm, b"\0" * 999))
    assert ids_in(pickle.loads(handle)) == list(range(101))
    assert fill(compacted, [7, 101]) == [False, True]
    assert ids_in(batten.open(compacted)) == list(range(102))
    assert json.loads(checkpoint.read_bytes().splitlines()[0])["commit"] >= 101


def test_lines_state_version_2_only_where_the_first_release_would_misread_them(tmp_path):
    batten.write(tmp_path, {"id": [0, 1]})
    fill(tmp_path, range(2, 40), merge=True)
    with batten.writer(tmp_path) as log:
        log.truncate(5)
        assert {line.get("version", 1) for line in manifest_lines(tmp_path)} == {1}
        log.keep_last(2)
        log.update_metadata({"a": "b"})
    assert [line["version"] for line in manifest_lines(tmp_path)[-2:]] == [2, 2]
    assert len(part_files(tmp_path)) == 1

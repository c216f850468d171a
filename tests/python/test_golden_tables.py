"""What each release since 0.2.0 stored of merges, edits, tables, states and loaders opens, whole.

A failure here is a broken promise: mend the code, never the files or the values expected of them.
"""

import itertools
import json
import lzma
import os
import pickle
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import batten
import duckdb
import fsspec
import numpy as np
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from support.layouts import read_with_pyarrow
from support.records import is_view_of_file
from support.states import assert_exact

GOLDEN = ROOT / "tests" / "golden"
VERSIONS = sorted(folder.parent.name for folder in GOLDEN.glob("[0-9]*/tables"))
contents = SimpleNamespace(**runpy.run_path(GOLDEN / "contents.py"))
LOGS = [f"{state}{ending}" for state in ("closed", "killed") for ending in contents.ENDINGS]

pytestmark = pytest.mark.filterwarnings("ignore:.*the schema has widened")
through_proc = pytest.mark.skipif(not os.path.isdir(contents.HERE), reason="there is no /proc")


@pytest.fixture(params=VERSIONS, autouse=True)
def in_a_copy(request, tmp_path, monkeypatch):
    shutil.copytree(GOLDEN / request.param / "tables", tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    store = fsspec.filesystem("memory")
    for path in Path().glob("objects*/**/*"):
        if path.is_file():
            store.pipe(f"{contents.URL}/{path}", path.read_bytes())
    yield
    store.rm(contents.URL, recursive=True)


def unpickled(name):
    return pickle.loads(Path(f"pickles/{name}.pickle").read_bytes())


def rows_of(pieces):
    return [row for piece in pieces for row in piece.read()]


def test_the_release_that_added_these_is_kept():
    assert "0.2.0" in VERSIONS


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("kind", ["merged", "edited"])
def test_logs_read_verify_and_resume(kind, name):
    path, rows = f"{kind}/{name}", getattr(contents, kind.upper())
    log = batten.open(path, checksums="always")
    assert_exact(list(log), rows)
    assert log.metadata == (contents.METADATA if kind == "merged" else contents.EDITED_METADATA)
    assert log.num_batches < 20
    assert batten.verify(path).damage_count == 0
    if name.endswith((".parquet", ".arrow")):
        assert log.is_live == name.startswith("killed")
    if not name.endswith("/"):
        assert read_with_pyarrow(path).to_pylist() == rows

    with batten.writer(path, merge=True, sync=False) as writer:
        writer.append(rows[0])
        assert writer.delete("step == 11") == 1
    batten.compact(path, sync=False)
    kept = [row for row in [*rows, rows[0]] if row["step"] != 11]
    assert list(batten.open(path)) == read_with_pyarrow(path).to_pylist() == kept


@pytest.mark.parametrize("kind", ["merged", "edited"])
def test_recovery_brings_back_nothing_that_was_merged_or_removed(kind):
    content = Path(f"{kind}/killed.parquet").read_bytes()
    assert content[-64:-56] == b"BATTEN\0\2"  # Version 2 of the live tail.
    Path("cut.parquet").write_bytes(content[:-4096] + b"cut")
    batten.recover("cut.parquet", "saved.parquet", sync=False)
    assert list(batten.open("saved.parquet")) == getattr(contents, kind.upper())


FOLDERS = [*contents.TASK_FOLDERS, f"{contents.URL}/objects", f"{contents.URL}/objects-edited"]


@pytest.mark.parametrize("path", FOLDERS)
def test_folders_keep_their_order_keys_and_history(path):
    name = path.rpartition("/")[2]
    rows = contents.TASK_FOLDERS[name]
    assert Path(name, "_CHECKPOINT.jsonl").exists()
    assert Path(name, "_COMMITS").exists() == name.startswith("objects")
    assert list(batten.open(path, checksums="always")) == rows
    assert batten.verify(path).findings == ()

    history = batten.history(path)
    edits = ["add_columns", "delete"] * name.endswith("edited")
    operations = [kind for kind, _ in itertools.groupby(c["operation"] for c in history)]
    assert operations == ["append", "compact", "update_metadata", "append", *edits]
    assert [c["key"] for c in history if c["key"]] == [f"task é {k}" for k in range(4)]
    if edits:
        with pytest.raises(batten.StaleError):
            batten.open(path, version=history[2]["version"])
    else:
        assert list(batten.open(path, version=history[1]["version"])) == rows[:4]

    with batten.writer(path, sync=False) as log:
        assert [log.append(rows[0], key=f"task é {k}") for k in range(5)] == [False] * 4 + [True]
    assert list(batten.open(path)) == [*rows, rows[0]]
    assert all("/site=" in file for file in batten.open(path).files)


@pytest.mark.parametrize("name", ["tasks-edited", "objects-edited"])
def test_a_folder_without_its_checkpoint(name):
    Path(name, "_CHECKPOINT.jsonl").unlink()
    assert list(batten.open(name)) == contents.TASKS_EDITED


@pytest.mark.parametrize("ending", [".parquet", ".arrow"])
def test_states(ending):
    with batten.writer(f"values/states{ending}", sync=False) as saves:
        saves.append({"step": 2, "state": batten.state(contents.checkpoint(2))})
    trees = list(batten.open(f"values/states{ending}", checksums="always")["state"])
    assert_exact(trees, [contents.checkpoint(number) for number in range(3)])
    model = trees[0]["model"]
    model["weight"][1, 2] = -1
    assert model["tied"][1, 2] == model["row"][0] == -1


def test_a_state_of_torch():
    pytest.importorskip("torch")
    tree = batten.open("values/torch.parquet")[0]["state"]
    assert_exact(tree, contents.torch_checkpoint())
    assert tree["weight"].data_ptr() == tree["transposed"].data_ptr()


@pytest.mark.parametrize("ending", [".parquet", ".arrow"])
def test_integer_keys_and_8_bit_floats(ending):
    rows = list(batten.open(f"values/new{ending}", checksums="always"))
    assert_exact(rows, [contents.NEW_VALUES, dict.fromkeys(contents.NEW_VALUES)])


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_narrow_numbers_are_views(dtype):
    path, rows = Path(f"values/{dtype}.parquet"), contents.narrow_rows(dtype)
    if not path.exists():
        path.write_bytes(lzma.decompress(path.with_suffix(".parquet.xz").read_bytes()))
    column = batten.open(path, checksums="always")["v"]
    assert_exact(list(column), rows)
    assert all(is_view_of_file(column[row], path) for row in range(len(rows)))
    theirs = pq.read_table(path)["v"].combine_chunks().field("data").flatten()
    assert np.array_equal(theirs, np.concatenate(rows, axis=None))


@pytest.mark.parametrize("name", ["take", "bloom"])
def test_layouts_for_finding_rows(name):
    path, rows = f"orders/{name}.parquet", [4999, 0, 2048, 2047, 2500]
    orders = batten.open(path, checksums="always")
    assert orders.to_arrow() == pq.read_table(path) == contents.ORDERS
    assert orders.take(rows).to_arrow() == contents.ORDERS.take(rows)
    found = orders.read(["key"], [("key", "in", [*(n * n for n in rows), 2]), ("kind", "!=", "")])
    assert list(found["key"]) == sorted(n * n for n in rows)
    assert batten.verify(path).findings == ()


def test_bloom_filters_rule_out_only_what_is_absent():
    def ruled_out(key):
        probe = f"parquet_bloom_probe('orders/bloom.parquet', 'key', {key}::bigint)"
        return [
            row[0] for row in duckdb.sql(f"select bloom_filter_excludes from {probe}").fetchall()
        ]

    assert [ruled_out(key) for key in (49, 50)] == [[False, True], [True, True]]


def keys_of(loader, count):
    return [batch["key"].tolist() for batch in itertools.islice(loader, count)]


@pytest.mark.parametrize("name", contents.LOADERS)
def test_an_epoch_keeps_its_order_and_resumes(name):
    saved = json.loads(Path("loaders.json").read_text())[name]
    loader = batten.Loader("orders/take.parquet", 4, columns=["key"], **contents.LOADERS[name])
    loader.set_epoch(3)
    assert keys_of(loader, 6) == saved["start"]
    loader.set_epoch(0)
    loader.load_state_dict(saved["state"])
    assert keys_of(loader, 4) == saved["start"][2:]


@through_proc
def test_pickled_loaders():
    for name, saved in json.loads(Path("loaders.json").read_text()).items():
        assert keys_of(unpickled(f"loader-{name}"), 4) == saved["start"][2:]
    ((padded, lengths),) = (batch["hits"] for batch in unpickled("loader-padded"))
    assert (padded.tolist(), lengths.tolist()) == ([[1.5, 2.5], [-1, -1], [3.5, -1]], [2, 0, 1])


@through_proc
@pytest.mark.parametrize("ending", contents.ENDINGS)
def test_handles_from_before_the_merges(ending):
    dataset, pieces = unpickled(f"early-closed{ending.rstrip('/')}")
    assert list(dataset.read(["step", "loss"])) == [
        {"step": n, "loss": 1 / (n + 1)} for n in range(5)
    ]
    assert rows_of(pieces) == [{"step": 3}, {"step": 4}]


@through_proc
@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("edited-file", contents.EDITED),
        ("edited-folder", contents.EDITED),
        ("version", contents.TASKS[:4]),
        ("objects", contents.TASKS_EDITED),
    ],
)
def test_handles_of_edited_and_versioned_tables(name, rows):
    dataset, pieces = unpickled(name)
    assert list(dataset) == rows_of(pieces) == rows


@through_proc
@pytest.mark.parametrize(
    ("name", "path"),
    [("edited-file", "edited/killed.parquet"), ("edited-folder", "edited/closed-parquet")],
)
def test_handles_survive_new_columns_and_notice_removed_rows(name, path):
    with batten.writer(path, sync=False) as log:
        log.add_columns({"more": range(len(log))})
        assert list(unpickled(name)[0]) == contents.EDITED
        log.keep_last(3)
        log.extend(contents.EDITED)
    with pytest.raises(batten.StaleError):
        unpickled(name)[0].read()


@through_proc
def test_handles_with_a_source_column_an_expression_or_states():
    assert rows_of(unpickled("expression")) == [{"site": "a/b"}, {"site": "c"}]
    dataset, pieces = unpickled("sources")
    for rows in (list(dataset), rows_of(pieces)):
        runs = [Path(row.pop("run")).name for row in rows]
        assert runs == ["closed.parquet"] * 40 + ["closed.arrow"] * 40
        assert rows == contents.MERGED * 2
    assert_exact(unpickled("state")[1], contents.checkpoint(1))

"""What each release stored opens, whole, in this one.

A failure here is a broken promise: mend the code, never the files or the values expected of them.
"""

import dataclasses
import os
import pickle
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import batten
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from support.layouts import manifest_lines, read_with_pyarrow
from support.plain import plain

GOLDEN = ROOT / "tests" / "golden"
VERSIONS = sorted(folder.name for folder in GOLDEN.glob("[0-9]*"))
contents = SimpleNamespace(**runpy.run_path(GOLDEN / "contents.py"))
LOG = contents.records(0, 1, 2)

SOURCES = ["parquet", "arrow", "arrows", "folder", "glob", "paths", "bytes", "url"]
pytestmark = pytest.mark.filterwarnings("ignore:.*crashed.*is set aside")
through_proc = pytest.mark.skipif(not os.path.isdir(contents.HERE), reason="there is no /proc")


@pytest.fixture(params=VERSIONS, autouse=True)
def in_a_copy(request, tmp_path, monkeypatch):
    tested_elsewhere = shutil.ignore_patterns("tables")  # By test_golden_tables.py.
    shutil.copytree(GOLDEN / request.param, tmp_path / "copy", ignore=tested_elsewhere)
    monkeypatch.chdir(tmp_path / "copy")
    os.utime("foreign.parquet", (contents.FOREIGN_TIME,) * 2)
    store = fsspec.filesystem("memory")
    store.pipe(f"{contents.URL}/closed.parquet", Path("closed.parquet").read_bytes())
    yield
    store.rm(contents.URL, recursive=True)


def exactly(value):
    """A form that compares types, dtypes, shapes, masks, zones and digits too."""
    if isinstance(value, dict):
        return [(key, exactly(item)) for key, item in value.items()]
    if isinstance(value, list | batten.Dataset | batten.Table | batten.Column):
        return [exactly(item) for item in value]
    if isinstance(value, np.ndarray):
        return type(value), value.dtype, value.shape, value.tolist()
    if isinstance(value, batten.Ragged):
        return type(value), value.dtype, value.tolist()
    return repr(value)


def assert_pyarrow_reads(path, records):
    tensors = [record["weights"]["fc1"] for record in records]
    stored = [{"fc1": {"data": each.ravel().tolist(), "shape": [2, 3]}} for each in tensors]
    expected = [record | {"weights": each} for record, each in zip(records, stored, strict=True)]
    assert read_with_pyarrow(path).to_pylist() == expected


def assert_sound(name):
    """Since 0.2.0, a writer sets a crashed commit's part aside, and `verify` mentions that."""
    found = [(each.kind, Path(each.path).name) for each in batten.verify(name).findings]
    is_set_aside = name.startswith("crashed") and Path(name, "_0.unlisted").exists()
    assert found == [("uncommitted", "_0.unlisted")] * is_set_aside


def unpickled(name):
    return pickle.loads(Path(f"pickles/{name}.pickle").read_bytes())


def rows_of(pieces):
    return [row for piece in pieces for row in piece.read()]


def test_the_first_release_is_kept():
    assert "0.1.0" in VERSIONS


@pytest.mark.parametrize("name", contents.CLOSED + contents.CRASHED)
def test_logs_read_and_verify(name):
    log = batten.open(name, checksums="always")
    assert exactly(log) == exactly(LOG)
    assert (log.metadata, log.num_batches) == (contents.METADATA, 2)
    if name.endswith((".parquet", ".arrow")):
        assert log.is_live == (name in contents.CRASHED)
    report = batten.verify(name)
    assert (report.rows, report.damage_count, report.unchecksummed_batches) == (3, 0, 0)
    left_over = any(finding.kind == "uncommitted" for finding in report.findings)
    assert left_over == (name in contents.CRASHED)
    if not name.endswith("/"):  # A glob would find a crashed folder's unlisted part.
        assert_pyarrow_reads(name, LOG)


@pytest.mark.parametrize("name", contents.CLOSED + contents.CRASHED)
def test_logs_resume(name):
    with batten.writer(name, sync=False) as log:
        assert len(log) == 3
        log.append(contents.record(9))
    assert_pyarrow_reads(name, contents.records(0, 1, 2, 9))
    assert exactly(batten.open(name)) == exactly(contents.records(0, 1, 2, 9))
    assert_sound(name)


@pytest.mark.parametrize("name", contents.CLOSED + contents.CRASHED)
def test_logs_truncate_and_compact(name):
    with batten.writer(name, sync=False) as log:
        log.truncate(2)
    assert batten.compact(name, sync=False).batches == 1
    assert_pyarrow_reads(name, LOG[:2])
    assert batten.open(name).metadata == contents.METADATA


def take_every_edit(name, column):
    """Edits a log of at least three rows, and returns the values that `column` should have."""
    values = list(batten.open(name)[column])
    with batten.writer(name, sync=False) as log:
        log.add_columns({"score": range(len(values)), "spare": range(len(values))})
        assert log.delete("score == 1") == 1
        log.drop_columns("spare")
        log.keep_last(2)
        log.update_metadata({"stage": "edited"})
    edited = batten.open(name, checksums="always")
    scores = [score for score in range(len(values)) if score != 1][-2:]
    assert list(edited["score"]) == scores
    assert "spare" not in edited.schema.names and edited.metadata["stage"] == "edited"
    table = (
        pq.read_table(name, partitioning=None) if name == "partitioned" else read_with_pyarrow(name)
    )
    assert sorted(table["score"].to_pylist()) == scores
    assert_sound(name)
    return [values[score] for score in scores]


@pytest.mark.parametrize("name", contents.CLOSED + contents.CRASHED)
def test_logs_take_every_edit(name):
    assert take_every_edit(name, "epoch") == [0, 2]
    assert exactly(batten.open(name).read(list(LOG[0]))) == exactly(LOG[::2])
    assert batten.open(name).metadata == contents.METADATA | {"stage": "edited"}


@pytest.mark.parametrize(
    "name", [*(name for name in contents.CLOSED + contents.CRASHED if name[-1] == "/"), "history"]
)
def test_folders_are_tables(name):
    first = batten.open(name)
    rows, column = list(first), first.schema.names[0]
    assert [commit["version"] for commit in batten.history(name)][-1] == first.version
    with batten.writer(name, sync=False, merge=True) as log:
        assert [log.append(rows[0], key="again") for _ in range(2)] == [True, False]
        with pytest.raises(batten.StaleError):
            log.keep_last(1, if_version=first.version)
    batten.compact(name, sync=False)
    assert exactly(first) == exactly(batten.open(name, version=first.version)) == exactly(rows)
    kept = take_every_edit(name, column)
    assert list(batten.open(name)[column]) == kept
    batten.write(name, rows, if_version=batten.open(name).version, sync=False)
    assert exactly(batten.open(name)) == exactly(rows)


def test_a_tree_of_partitions_is_appended_to_and_edited():
    with batten.writer("partitioned", partition_by=["site", "day"], sync=False) as log:
        assert log.append({"site": "7", "n": 4}, key="new")
    assert_partitioned(list(batten.open("partitioned"))[:4])
    batten.compact("partitioned", sync=False)
    kept = take_every_edit("partitioned", "site")
    assert list(batten.open("partitioned")["site"]) == kept


@pytest.mark.parametrize("name", ["closed.parquet", "closed.arrow"])
def test_a_lost_footer_is_recovered(name):
    Path("cut").write_bytes(Path(name).read_bytes()[:-20])
    sibling = name if name.endswith(".parquet") else None
    batten.recover("cut", f"saved-{name}", sibling=sibling, sync=False)
    assert_pyarrow_reads(f"saved-{name}", LOG)


def test_a_manifest_with_every_kind_of_line():
    kinds = {
        " ".join(sorted({"file", "schema", "drop", "replace"} & set(line)))
        for line in manifest_lines("history")
    }
    assert kinds == {"file", "file schema", "drop", "drop file", "drop file replace schema"}
    assert exactly(batten.open("history", checksums="always")) == exactly(contents.HISTORY)
    assert batten.verify("history").findings == ()
    with batten.writer("history", sync=False) as log:
        log.append({"n": 17})
    assert manifest_lines("history")[-1]["commit"] == 9
    assert read_with_pyarrow("history").to_pylist() == [*contents.HISTORY, {"n": 17, "x": None}]


def test_a_manifests_checksums_still_count():
    manifest = Path("history/_MANIFEST.jsonl")
    manifest.write_text(manifest.read_text().replace('"keep": 2', '"keep": 1'))
    with pytest.raises(batten.CorruptError, match="checksum"):
        batten.open("history")


def assert_partitioned(rows):
    assert sorted(rows, key=lambda row: row["n"]) == contents.PARTITIONED.to_pylist()
    assert list(rows[0]) == ["site", "n", "day"]


def test_partitions_keep_their_types_and_places():
    assert_partitioned(list(batten.open("partitioned")))
    assert batten.verify("partitioned").rows == 4


def assert_values(rows):
    scalars = {name: value.item() for name, value in contents.SCALARS.items()}
    expected = {**contents.VALUES, **scalars, "ragged": batten.ragged(contents.RAGGED)}
    assert exactly(list(rows)) == exactly([expected, dict.fromkeys(expected)])
    assert [rows.schema[name].type for name in scalars] == list(scalars)


@pytest.mark.parametrize("name", ["values.parquet", "values.arrow"])
def test_every_kind_of_value(name):
    assert_values(batten.open(name, checksums="always"))
    with batten.writer(name, sync=False) as log:  # What was only None, [] or {} still widens.
        log.append({"none": 1, "empty list": [1.5], "empty record": {"a": 1}})
    log = batten.open(name)
    assert plain(list(log["empty list"])) == [[], None, [1.5]]
    assert list(log["empty record"]) == [{"a": None}, None, {"a": 1}]


@pytest.mark.parametrize("name", ["types.parquet", "types.arrow"])
def test_arrows_other_types(name):
    expected = contents.ARROW_TYPES
    if name.endswith(".parquet"):  # It has one kind of date.
        expected = contents.PARQUET_TYPES
        at = expected.column_names.index("date64[ms]")
        expected = expected.set_column(at, "date64[ms]", expected[at].cast(pa.date32()))
    assert batten.open(name, checksums="always").to_arrow() == expected
    assert batten.verify(name).findings == ()


@pytest.mark.parametrize("name", contents.CODECS)
def test_codecs_and_encodings(name):
    assert batten.open(f"codecs/{name}").to_arrow().to_pydict() == contents.REPETITIVE
    assert batten.verify(f"codecs/{name}").unchecksummed_batches == 0


@through_proc
@pytest.mark.parametrize("source", SOURCES)
def test_pickled_datasets_and_pieces(source):
    assert exactly(unpickled(f"dataset-{source}")) == exactly(LOG)
    chosen = [{"weights": row["weights"], "epoch": row["epoch"]} for row in LOG[1:]]
    assert exactly(rows_of(unpickled(f"pieces-{source}"))) == exactly(chosen)


@through_proc
@pytest.mark.parametrize("source", ["parquet", "folder", "bytes", "url"])
def test_pickled_columns(source):
    expected = [row["weights"]["fc1"] for row in LOG[::-2]]
    assert exactly(unpickled(f"column-{source}")) == exactly(expected)


@through_proc
def test_pickles_of_other_sources():
    for name, expected in [
        ("foreign", [{"epoch": i} for i in range(3)]),
        ("history", contents.HISTORY),
    ]:
        dataset, pieces = unpickled(f"other-{name}")
        assert list(dataset) == rows_of(pieces) == expected
    dataset, pieces = unpickled("other-partitioned")
    assert_partitioned(list(dataset))
    assert_partitioned(rows_of(pieces))


@through_proc
@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("parquet", "closed.parquet"),
        ("arrow", "crashed.arrow"),
        ("arrows", "closed.arrows"),
        ("folder", "closed-parquet"),
    ],
)
def test_pickled_handles_survive_appends_and_notice_replaced_rows(source, name):
    with batten.writer(name, sync=False) as log:
        log.append(contents.record(9))
        assert exactly(unpickled(f"dataset-{source}")) == exactly(LOG)
        assert unpickled(f"dataset-{source}").refresh()[3]["epoch"] == 9
        log.truncate(1)
        log.extend(contents.records(5, 6))
    with pytest.raises(batten.StaleError):
        unpickled(f"dataset-{source}").read()
    with pytest.raises(batten.StaleError):
        rows_of(unpickled(f"pieces-{source}"))


@through_proc
@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("parquet", "closed.parquet"),
        ("arrow", "crashed.arrow"),
        ("arrows", "closed.arrows"),
        ("folder", "closed-parquet"),
    ],
)
def test_pickled_handles_survive_appends_that_merge(source, name):
    with batten.writer(name, sync=False, merge=True) as log:
        for epoch in range(40):
            log.append(contents.record(epoch))
    assert batten.open(name).num_batches < 20
    assert exactly(unpickled(f"dataset-{source}")) == exactly(LOG)
    assert [row["epoch"] for row in rows_of(unpickled(f"pieces-{source}"))] == [1, 2]


def test_a_pickled_url_keeps_its_storage_options(monkeypatch):
    seen, store = [], type(fsspec.filesystem("memory"))

    def noting_info(self, path, info=store.info, **more):
        seen.append(self.storage_options)
        return info(self, path, **more)

    monkeypatch.setattr(store, "info", noting_info)
    assert len(unpickled("dataset-url").read()) == 3
    assert {"key": "kept"} in seen


def test_pickled_values():
    assert_values(unpickled("table-values"))
    assert unpickled("table-types").to_arrow() == contents.ARROW_TYPES
    assert pa.schema(unpickled("schema")) == contents.ARROW_TYPES.schema
    ragged = unpickled("ragged")
    assert (ragged.dtype, ragged.tolist()) == (np.float64, contents.RAGGED)


def test_pickled_errors_and_reports():
    *errors, out_of_memory = unpickled("errors")
    names = ["Corrupt", "", "Limit", "Locked", "Schema", "Stale", "Unsupported"]
    assert [type(error) for error in errors] == [getattr(batten, f"{name}Error") for name in names]
    assert isinstance(out_of_memory, batten.LimitError) and isinstance(out_of_memory, MemoryError)
    assert {str(error) for error in [*errors, out_of_memory]} == {"why"}

    damage = unpickled("damage")
    report = dataclasses.asdict(damage.report)  # Fails on a field that old pickles cannot fill.
    (finding,) = report["findings"]
    assert (report["rows"], report["source_rows"], report["damage_count"]) == (2, 3, 1)
    assert (finding["kind"], finding["batch"], finding["rows"]) == ("damage", 0, 1)
    assert finding["path"] == f"{contents.URL}/damaged.arrow"

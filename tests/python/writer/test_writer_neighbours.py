"""The writer among other programs: their files, their metadata, and what they do to its file."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import batten
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.layouts import FILES, LAYOUTS, part_files, place, read_with_pyarrow
from support.loggers import ids_in, log_range, record_of

each_file = pytest.mark.parametrize("layout", FILES)
SECONDS = pa.array([1, 86400, None], pa.timestamp("s"))


@pytest.mark.parametrize("layout", ["run.parquet", "run/"])
@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        SECONDS,
        SECONDS.dictionary_encode(),
        pa.array([[1], [2, 3], None], pa.list_(pa.timestamp("s", "UTC"))),
        pa.array([1, 2, None], pa.time32("s")),
        pa.array([86_400_000, 0, None], pa.date64()),
        pa.array([10, 20, None]).dictionary_encode(),
        pa.RunEndEncodedArray.from_arrays([2, 3], ["a", "b"]),
    ],
    ids=lambda values: str(values.type),
)
def test_types_that_parquet_respells_keep_their_values(tmp_path, layout, is_declared, values):
    path, table = place(tmp_path, layout), pa.table({"x": values})
    for _ in range(2):
        with batten.writer(path, schema=table.schema if is_declared else None, sync=False) as log:
            log.extend(table)
            log.extend(table)
            log.truncate(len(log) - 3)
            log.extend(table)
    assert read_with_pyarrow(path)["x"].to_pylist() == values.to_pylist() * 4


@pytest.mark.filterwarnings("ignore:.*union_by_name")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_pandas_reads_its_frame_after_widening(tmp_path, layout):
    path = place(tmp_path, layout)
    columns = {"rate": pd.array([1], "Int64"), "count": pd.array([7], "Int8"), "épo/ch": [5]}
    with batten.writer(path, sync=False) as log:
        log.extend(pd.DataFrame(columns).set_index("épo/ch"))
        log.append({"rate": 0.5, "épo/ch": 6})
    batten.compact(path, sync=False)
    frame = read_with_pyarrow(path).to_pandas()
    assert frame["rate"].to_dict() == {5: 1.0, 6: 0.5}
    assert frame["count"].dtype == "Int8"


@pytest.mark.parametrize("note", ["mine", "[]", '{"columns": [1, {"field_name": "id"}]}'])
def test_widening_drops_only_the_metadata_that_it_outdates(tmp_path, note):
    path = tmp_path / "theirs.parquet"
    spark = "org.apache.spark.sql.parquet.row.metadata"
    metadata = {spark: json.dumps({"type": "struct"}), "pandas": note, "run": "a"}
    pq.write_table(pa.table({"id": [0]}).replace_schema_metadata(metadata), path)
    with batten.writer(path) as log:
        log.append({"id": 1})
        log.truncate(1)
        assert spark.encode() in pq.read_metadata(path).metadata
        log.append({"id": 0.5})
    assert spark.encode() not in pq.read_metadata(path).metadata
    assert pq.read_schema(path).metadata == {b"pandas": note.encode(), b"run": b"a"}


@pytest.mark.parametrize("is_legacy", [False, True])
def test_streams_that_follow_each_other_are_not_cut_off(tmp_path, is_legacy):
    path, table = tmp_path / "run.arrows", pa.table({"id": [1, 2]})
    options = pa.ipc.IpcWriteOptions(use_legacy_format=is_legacy)
    for _ in range(2):
        with path.open("ab") as file, pa.ipc.new_stream(file, table.schema, options=options) as out:
            out.write(table)
    before = path.read_bytes()
    message = f"another stream starts at byte {len(before) // 2}"
    for change in (batten.writer, batten.compact):
        with pytest.raises(batten.UnsupportedError, match=message):
            change(path)
    assert path.read_bytes() == before
    (finding,) = batten.verify(path).findings
    assert message in finding.message


@each_file
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_moved_file_takes_no_more_commits(tmp_path, layout, is_replaced):
    path, moved = tmp_path / layout, tmp_path / f"old-{layout}"
    with batten.writer(path) as log:
        log.append({"id": 0})
        log.append({"id": 1})
        path.rename(moved)
        if is_replaced:
            batten.write(path, [{"id": 9}])
        for record in ({"id": 2}, {"wider": 2}):
            with pytest.raises(batten.StaleError, match="moved"):
                log.append(record)
        with pytest.raises(batten.StaleError, match="moved"):
            log.truncate(1)
    assert read_with_pyarrow(moved)["id"].to_pylist() == [0, 1]
    assert not batten.open(moved).is_live
    assert path.exists() == is_replaced
    if is_replaced:
        assert read_with_pyarrow(path)["id"].to_pylist() == [9]


@each_file
def test_an_overwritten_file_is_left_as_it_is(tmp_path, layout):
    path = tmp_path / layout
    log = batten.writer(path)
    log.append({"id": 0})
    log.append({"id": 1})
    pq.write_table(pa.table({"theirs": range(1000)}), path)
    before = path.read_bytes()
    for call in (lambda: log.append({"id": 2}), lambda: log.append({"wider": 2}), log.close):
        with pytest.raises(batten.StaleError, match="another program"):
            call()
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["2024/05/a.parquet", "000000_0", "_key=1/a.parquet"])
def test_a_manifest_hides_no_rows(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": [1]}), tmp_path / name)
    for change in (batten.writer, batten.compact):
        with pytest.raises(batten.UnsupportedError, match="convert"):
            change(tmp_path)
    assert len(batten.open(tmp_path)) == 1


def test_a_folder_of_other_things_takes_a_log(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints" / "model.pt").write_bytes(b"PK\3\4")
    (tmp_path / "checkpoints" / "up").symlink_to("..")
    (tmp_path / "config.yaml").write_text("rate: 0.5\n")
    log_range(tmp_path, [0, 1])
    assert ids_in(batten.open(tmp_path)) == [0, 1]


@pytest.mark.parametrize(("change", "ids"), [("compact", [0, 1]), ("truncate", [0, 1, 2, 4])])
def test_an_old_copy_of_the_manifest_costs_no_part(tmp_path, tmp_path_factory, change, ids):
    log_range(tmp_path, range(2))
    manifest = tmp_path / "_MANIFEST.jsonl"
    old = manifest.read_bytes()
    if change == "compact":
        batten.compact(tmp_path)
    else:
        log_range(tmp_path, [2, 3])
        with batten.writer(tmp_path) as log:
            log.truncate(3)
            log.append(record_of(4))
    manifest.write_bytes(old)
    parts = part_files(tmp_path)
    with pytest.raises(batten.CorruptError, match="recover"):
        batten.writer(tmp_path)
    assert part_files(tmp_path) == parts
    saved = tmp_path_factory.mktemp("saved") / "run.parquet"
    batten.recover(tmp_path, saved)
    assert pq.read_table(saved)["id"].to_pylist() == ids


def test_a_folder_keeps_to_one_format(tmp_path):
    with batten.writer(tmp_path) as first, batten.writer(tmp_path, format="arrow") as second:
        second.append({"id": 0})
        with pytest.raises(ValueError, match='"arrow", not "parquet"'):
            first.append({"id": 1})
    assert [Path(part).suffix for part in part_files(tmp_path)] == [".arrow"]


def test_parts_dropped_under_a_compaction_make_it_stale(tmp_path):
    log_range(tmp_path, range(3))
    with batten.writer(tmp_path) as log, pytest.raises(batten.StaleError, match="try again"):
        batten.compact(tmp_path, progress=lambda done, total: log.truncate(1))
    assert ids_in(batten.open(tmp_path)) == [0]


def test_a_declared_schema_never_widens_a_folder(tmp_path):
    with (
        batten.writer(tmp_path, schema={"id": int}) as first,
        batten.writer(tmp_path, schema={"id": float}) as second,
    ):
        first.append({"id": 1})
        with pytest.raises(batten.SchemaError, match="declared"):
            second.append({"id": 0.5})
    assert read_with_pyarrow(tmp_path).equals(pa.table({"id": [1]}))


def test_a_folder_inside_an_unreadable_one_takes_a_log():
    program = """
import os, sys, batten
if os.geteuid() == 0:  # Who can read anything.
    os.seteuid(65534)
with batten.writer(sys.argv[1]) as log:
    log.append({"id": 1})
"""
    with tempfile.TemporaryDirectory() as parent:  # Others cannot reach pytest's folders.
        path = Path(parent, "run")
        path.mkdir()
        path.chmod(0o777)
        path.parent.chmod(0o311)
        subprocess.run([sys.executable, "-c", program, path], check=True, timeout=60)
        path.parent.chmod(0o700)
        assert read_with_pyarrow(path)["id"].to_pylist() == [1]


@pytest.mark.parametrize("count", [10, 100])
def test_categories_of_many_commits_convert_to_one_arrow_file(tmp_path, count):
    source, target = tmp_path / "run.parquet", tmp_path / "run.arrow"
    names = [f"name {number}" for number in range(2 * count)]
    with batten.writer(source) as log:
        log.extend(pd.DataFrame({"name": pd.Categorical(names[:count])}))
        log.extend(pd.DataFrame({"name": pd.Categorical(names[count:])}))
    report = batten.convert(source, target)
    table = read_with_pyarrow(target)
    assert table.to_pandas()["name"].tolist() == names
    fits_int8 = len(names) < 128
    assert pa.types.is_dictionary(table["name"].type) == fits_int8
    assert [finding.kind for finding in report.findings] == ([] if fits_int8 else ["note"])

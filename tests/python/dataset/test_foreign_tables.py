"""Other libraries' table formats: the right rows, or a refusal that says what the folder is."""

import json
import pickle
from datetime import UTC, date, datetime
from decimal import Decimal

import batten
import fsspec
import pyarrow as pa
import pytest
from support.sources import write_with_pyarrow

pytestmark = pytest.mark.filterwarnings("ignore:The pyarrow engine:DeprecationWarning")


def put(path, *numbers):
    write_with_pyarrow(path, pa.table({"n": numbers}))


def numbers(source):
    return sorted(batten.open(source)["n"])


def ways_to(table):
    """The folder itself, its parent, globs, and a copy behind a URL."""
    url = f"memory://{table.parent.name}/t"
    fsspec.filesystem("memory").put(str(table), url, recursive=True)
    return [table, table.parent, f"{table}/**/*.*", f"{table.parent}/*/**/*", url, f"{url}/**/*"]


def assert_refused(table, message):
    for source in ways_to(table):
        with pytest.raises(batten.UnsupportedError, match=message):
            batten.open(source)


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_delta_table_gives_the_rows_that_deltalake_gives(tmp_path, has_checkpoint):
    deltalake = pytest.importorskip("deltalake")
    table = tmp_path / "t"
    for start in range(0, 12, 4):
        rows = pa.table({"n": range(start, start + 4), "site": ["a b%", "c"] * 2})
        deltalake.write_deltalake(table, rows, mode="append", partition_by=["site"])
    assert numbers(table) == list(range(12))
    deltalake.DeltaTable(table).delete("n = 1")
    if has_checkpoint:
        deltalake.DeltaTable(table).create_checkpoint()
        for version in range(3):
            (table / f"_delta_log/{version:020}.json").unlink()
    deltalake.DeltaTable(table).delete("n = 6")
    wanted = [n for n in range(12) if n not in (1, 6)]
    assert [numbers(source) for source in ways_to(table)] == [wanted] * 6
    assert set(batten.open(table)["site"]) == {"a b%", "c"}
    assert numbers(table / "site=c") == numbers(f"{table}/site=c/*.parquet") == [3, 5, 7, 9, 11]


def test_links_and_dots_do_not_hide_the_table_that_they_lead_into(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    rows = pa.table({"k": [1, 1, 2], "j": [7, 7, 7], "n": [1, 2, 3]})
    deltalake.write_deltalake(tmp_path / "t", rows, partition_by=["k", "j"])
    deltalake.DeltaTable(tmp_path / "t").delete("n = 1")
    (tmp_path / "latest").symlink_to("t/k=1")
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen/first").symlink_to("../t/k=1")
    ways = ["latest", "latest/*/*.parquet", "chosen", "chosen/**/*.parquet", "t/k=1/."]
    for way in [*ways, "t/k=1/./*/*.parquet", "t/k=1/j=7/..", "t/k=1//j=7"]:
        assert list(batten.open(f"{tmp_path}/{way}")) == [{"k": 1, "j": 7, "n": 2}], way


@pytest.mark.parametrize("key", ["Country/Region", "a=b", "a%20b"])
def test_a_delta_partition_that_its_path_misspells_is_refused_by_name(tmp_path, key):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path / "t", pa.table({key: ["US"], "n": [1]}), partition_by=[key])
    assert_refused(tmp_path / "t", f"partition values of '{key}'")


def assert_as_in_deltalake(table):
    deltalake = pytest.importorskip("deltalake")
    theirs = deltalake.DeltaTable(table).to_pyarrow_table().sort_by("n")
    opened = batten.open(table)
    for ds in (opened, pickle.loads(pickle.dumps(opened))):
        assert ds.schema.names == theirs.column_names
        ours = ds.to_arrow()
        ours.validate(full=True)
        assert ours.sort_by("n").to_pylist() == theirs.to_pylist()
        assert sorted(ds, key=lambda row: row["n"]) == theirs.to_pylist()
    return ds, theirs


@pytest.mark.parametrize(
    "keys",
    [
        pa.array(["1", "02", None]),
        pa.array(["", "a/b=c", "é"]),
        pa.array([1, -2, None], pa.int64()),
        pa.array([True, False, None]),
        pa.array([0.5, 1e30, 2.0]),
        pa.array([Decimal("1.50"), Decimal("20.00"), None]),
        pa.array([date(2024, 2, 29), date(1960, 1, 1), None]),
        pa.array([datetime(2024, 2, 29, 1, 2, 3, 40), datetime(2000, 1, 1), None]),
        pa.array([datetime(2024, 2, 29, 1, 2, 3, 40, UTC), datetime(2000, 1, 1, tzinfo=UTC), None]),
    ],
    ids=lambda keys: str(keys.type),
)
def test_delta_partitions_have_the_type_and_place_that_the_log_gives(tmp_path, keys):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path, pa.table({"key": keys, "n": [0, 1, 2]}), partition_by="key")
    ds, theirs = assert_as_in_deltalake(tmp_path)
    assert pa.schema(ds.schema).field("key").type == keys.type
    assert list(ds.read(["n"], [("key", "==", keys[1].as_py())])) == [{"n": 1}]
    one_by_one = [row for part in tmp_path.glob("key=*") for row in batten.open(part)]
    assert sorted(one_by_one, key=lambda row: row["n"]) == theirs.to_pylist()


def test_a_delta_table_has_the_columns_that_no_file_has(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path, pa.table({"n": [1, 2]}))
    late = {
        "tags": pa.list_(pa.string()),
        "scores": pa.map_(pa.string(), pa.float32()),
        "place": pa.struct({"x": pa.decimal128(9, 2), "seen": pa.timestamp("us", "UTC")}),
    }
    fields = deltalake.Schema.from_arrow(pa.schema(late)).fields
    deltalake.DeltaTable(tmp_path).alter.add_columns(fields)
    ds, theirs = assert_as_in_deltalake(tmp_path)
    assert pa.schema(ds.schema).types == theirs.schema.types
    deltalake.DeltaTable(tmp_path).delete()
    assert len(assert_as_in_deltalake(tmp_path)[0]) == 0


def test_a_delta_table_after_updates_merging_and_a_new_schema(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path, pa.table({"n": [1, 2], "old": ["a", "b"]}))
    deltalake.write_deltalake(
        tmp_path, pa.table({"x": [0.5], "n": [3]}), mode="append", schema_mode="merge"
    )
    deltalake.DeltaTable(tmp_path).update({"old": "'z'"}, predicate="n = 2")
    earlier, _ = assert_as_in_deltalake(tmp_path)
    deltalake.DeltaTable(tmp_path).optimize.compact()
    assert_as_in_deltalake(tmp_path)
    deltalake.write_deltalake(
        tmp_path, pa.table({"n": ["text"]}), mode="overwrite", schema_mode="overwrite"
    )
    assert (len(earlier), list(earlier.refresh())) == (3, [{"n": "text"}])


def test_a_delta_table_whose_files_store_text_as_views(tmp_path):
    """An update writes string views, where the log declares strings."""
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path, pa.table({"n": [1, 2], "text": ["a", "b"]}))
    deltalake.DeltaTable(tmp_path).update({"text": "'z'"}, predicate="n = 2")
    ds, _ = assert_as_in_deltalake(tmp_path)
    assert pa.schema(ds.schema).field("text").type == pa.string()


def test_binary_partitions_of_a_delta_table_are_refused_by_name(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(tmp_path, pa.table({"k": [b"ab"], "n": [1]}), partition_by=["k"])
    with pytest.raises(batten.UnsupportedError, match=r"Delta.*binary column 'k'"):
        batten.open(tmp_path)


def test_a_delta_table_has_the_inner_fields_that_no_file_has(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for n, point in enumerate([{"x": 1}, {"x": 2, "y": "late"}]):
        rows = pa.table({"n": [n], "at": [point], "path": [[point]]})
        deltalake.write_deltalake(tmp_path, rows, mode="append", schema_mode="merge")
    deltalake.DeltaTable(tmp_path).delete("n = 1")
    ds, _ = assert_as_in_deltalake(tmp_path)
    assert list(ds.read(["at.y"], "at.y is null")) == [{"at": {"y": None}}]


ADD = {"add": {"path": "a.parquet"}}


@pytest.mark.parametrize(
    ("versions", "reason"),
    [
        (
            {0: [{"add": {"path": "a.parquet", "deletionVector": {"storageType": "u"}}}]},
            "deletion vectors",
        ),
        (
            {0: [ADD, {"metaData": {"schemaString": '"delta.columnMapping.physicalName"'}}]},
            "column mapping",
        ),
        ({0: [ADD, {"metaData": {"partitionColumns": ["day"]}}]}, "partition values"),
        ({0: [ADD, {"protocol": {"readerFeatures": ["catalogManaged"]}}]}, "catalogManaged"),
        ({0: [{"add": {"path": "../a.parquet"}}]}, "outside"),
        ({0: [ADD], 2: []}, "lacks a version"),
    ],
)
def test_a_delta_table_that_its_files_do_not_describe_is_refused(tmp_path, versions, reason):
    put(tmp_path / "t/a.parquet", 1)
    (tmp_path / "t/_delta_log").mkdir()
    for version, actions in versions.items():
        lines = "".join(json.dumps(action) + "\n" for action in actions)
        (tmp_path / f"t/_delta_log/{version:020}.json").write_text(lines)
    assert_refused(tmp_path / "t", f"Delta table.*{reason}")


def iceberg(table, data_files=2, delete_files=0, name="n"):
    put(table / "data/a.parquet", 1)
    put(table / "data/b.parquet", 2)
    summary = {"total-data-files": str(data_files), "total-delete-files": str(delete_files)}
    metadata = {
        "current-snapshot-id": 7,
        "snapshots": [{"snapshot-id": 3}, {"snapshot-id": 7, "summary": summary}],
        "current-schema-id": 1,
        "schemas": [
            {"schema-id": i, "fields": [{"id": 1, "name": each, "type": "long"}]}
            for i, each in enumerate(["n", name])
        ],
    }
    (table / "metadata").mkdir()
    (table / "metadata/snap-7.avro").write_bytes(b"Obj\x01")
    (table / "metadata/v9.metadata.json").write_text("{}")
    (table / "metadata/v10.metadata.json").write_text(json.dumps(metadata))
    return table


def test_an_iceberg_table_that_was_only_appended_to_reads(tmp_path):
    table = iceberg(tmp_path / "t")
    assert [numbers(source) for source in [*ways_to(table), table / "data"]] == [[1, 2]] * 7


@pytest.mark.parametrize("change", [{"data_files": 1}, {"delete_files": 1}, {"name": "m"}])
def test_any_other_iceberg_table_is_refused(tmp_path, change):
    table = iceberg(tmp_path / "t", **change)
    assert_refused(table, "Iceberg table")
    with pytest.raises(batten.UnsupportedError, match="Iceberg table"):
        batten.open(f"{table}/data/*.parquet")


@pytest.mark.parametrize(
    "change",
    [
        "x/a-0_0-1-1_200.parquet",
        "x/c-0_0-1-1_300.parquet",
        "x/.a-0_100.log.1_0-1-1",
        ".hoodie/300.replacecommit",
    ],
)
def test_a_hudi_table_reads_until_a_row_of_it_changes(tmp_path, change):
    table = tmp_path / "t"
    put(table / "x/a-0_0-1-1_100.parquet", 1)
    put(table / "x/b-0_0-1-1_200.parquet", 2)
    (table / ".hoodie").mkdir()
    for name in ("100.commit", "200.commit", "300.inflight"):
        (table / ".hoodie" / name).write_text("{}")
    assert numbers(table) == [1, 2]
    (table / change).write_text("changed")
    assert_refused(table, "Hudi table")


@pytest.mark.parametrize("is_saved", [True, False])
def test_hugging_faces_cached_results_are_not_its_rows(tmp_path, is_saved):
    table = tmp_path / "t"
    put(table / "data-0.arrow", 1, 2)
    put(table / "cache-1a.arrow", 10, 20)
    (table / "dataset_info.json").write_text("{}")
    if is_saved:
        (table / "state.json").write_text('{"_data_files": [{"filename": "data-0.arrow"}]}')
    assert [numbers(source) for source in ways_to(table)] == [[1, 2]] * 6
    assert numbers(f"{table}/cache-*") == [10, 20]

"""Parquet types that Arrow lacks survive every rewrite."""

import pickle

import batten
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import parquet_layout as layout
from support.handmade_parquet import REPEATED, REQUIRED, build, data_page, group, int32s, leaf

INT32, BYTE_ARRAY = 1, 6
NUMBERS = data_page(int32s(1, 2), 2)
POINT = b"\1" + int32s(1) + bytes(16)
BYTES = data_page((int32s(len(POINT)) + POINT) * 2, 2)


def converted(path):
    batten.convert(path, target := path.with_name("b.parquet"))
    return target


def recovered(path):
    batten.recover(path, target := path.with_name("b.parquet"))
    return target


def compacted(path):
    batten.compact(path)
    return path


def truncated(path):
    with batten.writer(path, sync=False) as log:
        log.extend(batten.open(path))
        log.truncate(3)
        log.truncate(2)
    return path


def widened(path):
    with batten.writer(path, sync=False) as log:
        log.append({**batten.open(path)[0], "late": 1})
        log.truncate(2)
    return path


def written_again(path):
    batten.write(target := path.with_name("b.parquet"), batten.open(path), sync=False)
    return target


def through_arrow(path):
    batten.convert(path, arrow := path.with_name("a.arrow"))
    return converted(arrow)


def through_a_folder(path):
    folder = f"{path.parent}/parts/"
    for row in range(2):
        with batten.writer(folder, sync=False) as log:
            log.extend(batten.open(path)[row : row + 1])
    batten.compact(folder)
    (part,) = (path.parent / "parts").glob("*.parquet")
    return part


REWRITES = [converted, recovered, compacted, truncated, widened]
REWRITES += [written_again, through_arrow, through_a_folder]


def element(path, name):
    """The physical type, the converted type and the logical type."""
    (found,) = (e for e in layout.footer(path.read_bytes())[2] if e[4] == name.encode())
    return found.get(1), found.get(6), found.get(10)


def annotated(path, logical, physical=BYTE_ARRAY, converted=None):
    page = BYTES if physical == BYTE_ARRAY else NUMBERS
    path.write_bytes(build([leaf("a", REQUIRED, physical, converted, {10: logical})], 2, [page]))
    return path


@pytest.mark.parametrize("rewrite", REWRITES)
def test_duckdb_reads_its_types_back(tmp_path, rewrite):
    path = tmp_path / "a.parquet"
    columns = """{'a': 1, 'd': 1.5}::VARIANT as v, interval 3 day as i, '10:00:00+00'::TIMETZ as t,
        [interval 1 month] as l, {'wait': interval 2 second} as s, map {1: interval 1 day} as m"""
    duckdb.sql(f"copy (select {columns} from range(2)) to '{path}'")
    query = "select typeof(columns('^.$')), columns('^.$')::text from '{}'"
    before = duckdb.sql(query.format(path)).fetchall()
    assert duckdb.sql(query.format(rewrite(path))).fetchall() == before


@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize(
    "annotation",
    [
        (BYTE_ARRAY, 4, {4: {}}),
        (BYTE_ARRAY, 20, {13: {}}),
        (BYTE_ARRAY, None, {17: {1: b"EPSG:3857"}}),
        (BYTE_ARRAY, None, {18: {1: b"OGC:CRS84", 2: 1}}),
        (INT32, 7, {7: {1: True, 2: {1: {}}}}),
        (INT32, 17, {2555: {1: [1, 2], 3: {1: b"x"}}}),
        (INT32, 99, None),
    ],
    ids=["enum", "bson", "geometry", "geography", "zoned time", "unknown", "unknown legacy"],
)
def test_an_annotation_is_written_as_it_was_read(tmp_path, annotation, rewrite):
    physical, legacy, logical = annotation
    path = annotated(tmp_path / "a.parquet", logical, physical, legacy)
    before = batten.open(path).to_arrow().to_pydict()["a"]
    path = rewrite(path)
    assert element(path, "a") == annotation
    assert batten.open(path).to_arrow()["a"].to_pylist() == before
    if logical:  # pyarrow refuses an unknown converted type.
        assert pq.read_table(path)["a"].to_pylist() == before


def test_polars_reads_a_rewritten_enum(tmp_path):
    path = converted(annotated(tmp_path / "a.parquet", {4: {}}, converted=4))
    assert pl.read_parquet(path)["a"].cast(pl.Binary).to_list() == [POINT] * 2


def test_a_column_reads_as_its_storage_type(tmp_path):
    dataset = batten.open(annotated(tmp_path / "a.parquet", {17: {}}))
    storage = pa.schema([pa.field("a", pa.binary(), nullable=False)])
    assert pa.schema(dataset.schema).equals(storage, check_metadata=True)
    assert pickle.loads(pickle.dumps(dataset))[1] == {"a": POINT}


def test_a_zoned_time_may_get_a_finer_unit(tmp_path):
    path = annotated(tmp_path / "a.parquet", {7: {1: True, 2: {1: {}}}}, INT32)
    with batten.writer(path, sync=False) as log:
        log.extend(pa.table({"a": pa.array([1], pa.time64("us"))}))
    assert element(path, "a") == (2, 8, {7: {1: True, 2: {2: {}}}})


def test_values_of_another_type_are_refused(tmp_path):
    unknown = annotated(tmp_path / "a.parquet", {2555: {}}, INT32)
    places = annotated(tmp_path / "b.parquet", {17: {1: b"EPSG:3857"}})
    elsewhere = batten.open(annotated(tmp_path / "c.parquet", {17: {1: b"EPSG:4326"}}))
    for path, rows in [(unknown, {"a": [0.5]}), (places, elsewhere)]:
        before = path.read_bytes()
        with batten.writer(path) as log, pytest.raises(batten.SchemaError, match="Arrow lacks"):
            log.extend(rows)
        assert path.read_bytes() == before


@pytest.mark.parametrize("call", [batten.convert, batten.recover])
@pytest.mark.parametrize("second", [None, {17: {1: b"EPSG:4326"}}])
def test_files_that_disagree_are_reported(tmp_path, call, second):
    (tmp_path / "in").mkdir()
    annotated(tmp_path / "in/a.parquet", {17: {1: b"EPSG:3857"}})
    annotated(tmp_path / "in/b.parquet", second)
    findings = call(tmp_path / "in", tmp_path / "out.parquet").findings
    (finding,) = (f for f in findings if "Parquet type" in f.message)
    assert "b.parquet" in finding.message
    assert '"a" does not keep its Parquet type' in finding.message


def test_an_unknown_group_that_would_change_its_shape_is_refused(tmp_path):
    field = group("a", REQUIRED, leaf("x", REPEATED))
    field[0][10] = {2555: {}}
    page = data_page(int32s(1), repetitions=[0], definitions=[1])
    (path := tmp_path / "a.parquet").write_bytes(build([field], 1, [page]))
    assert batten.open(path)[0] == {"a": {"x": [1]}}
    with pytest.raises(batten.UnsupportedError, match='"a" has an unknown Parquet type'):
        converted(path)


# For another storage type, malformed, cut short, and the null type posing as an unknown one.
@pytest.mark.parametrize("text", ["ENUM", "1,0", "1,0,0,-1,0,0,DCI=", "1,0,0,-1,0,0,vAAA", "\0"])
def test_metadata_that_does_not_describe_the_column_is_ignored(tmp_path, text):
    schema = pa.schema([pa.field("a", pa.int32(), metadata={"PARQUET:annotation": text})])
    batten.write(path := tmp_path / "a.parquet", pa.table({"a": [1]}, schema), sync=False)
    assert element(path, "a") == (INT32, None, None)
    assert batten.open(path)[0] == {"a": 1}


def test_no_rewrite_turns_128_bit_integers_into_bytes_unannounced(tmp_path):
    path, copy = tmp_path / "a.parquet", tmp_path / "b.parquet"
    frame = pl.DataFrame({"big": pl.Series([1, 2**100], dtype=pl.Int128)})
    frame.write_parquet(path)
    for report in (batten.convert(path, copy), batten.compact(path)):
        assert any("'big' had a type" in finding.message for finding in report.findings)
    frame.write_parquet(path)
    with batten.writer(path) as log, pytest.warns(UserWarning, match="'big' had a type"):
        log.add_columns({"n": [1, 2]})
    for each in (path, copy):
        stored = pq.read_table(each)["big"].to_pylist()
        assert [int.from_bytes(value, "little") for value in stored] == [1, 2**100]

"""Other libraries' metadata stays true as rows and columns change, as they themselves judge."""

import json
import struct
from contextlib import nullcontext

import awkward as ak
import batten
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.layouts import LAYOUTS, place, read_with_pyarrow

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*union_by_name")
LEVELS = ["lo", "mid", "hi"]


@pytest.fixture(params=LAYOUTS)
def path(request, tmp_path):
    return place(tmp_path, request.param)


@pytest.fixture
def parquet(tmp_path):
    return tmp_path / "a.parquet"


def extended(path, *tables):
    with batten.writer(path, sync=False) as log:
        for table in tables:
            log.extend(table)
    return batten.open(path)


def ordered(values, categories=LEVELS):
    return pd.DataFrame({"c": pd.Categorical(values, categories, ordered=True)})


def assert_ordered(frame, values, categories=LEVELS):
    assert frame["c"].tolist() == values
    assert frame["c"].cat.ordered
    assert frame["c"].cat.categories.tolist() == categories


@pytest.mark.parametrize("categories", [LEVELS, [30, 10, 20]])
def test_any_rows_keep_the_order_of_categories(path, tmp_path, categories):
    low, middle, high = categories
    extended(path, ordered([middle], categories))
    dataset = extended(path, {"c": [high, low]})
    assert_ordered(dataset[1:].to_pandas(), [high, low], categories)
    batten.compact(path, sync=False)
    batten.convert(path, tmp_path / "b.arrow")
    assert_ordered(batten.open(tmp_path / "b.arrow").to_pandas(), [middle, high, low], categories)


@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
def test_a_file_of_pandas_keeps_its_order(tmp_path, name):
    path = tmp_path / name
    getattr(ordered(["mid"]), f"to_{path.suffix[1:]}")(path)
    assert_ordered(extended(path, {"c": ["hi", "lo"]})[1:].to_pandas(), ["hi", "lo"])
    if name == "a.parquet":
        assert_ordered(pq.ParquetFile(path).read_row_group(1).to_pandas(), ["hi", "lo"])


def test_a_longer_list_in_the_same_order_takes_over(path):
    dataset = extended(path, ordered(["hi"], ["lo", "hi"]), ordered(["mid"]))
    assert_ordered(dataset.to_pandas(), ["hi", "mid"])


@pytest.mark.parametrize("later", [ordered(["lo"], LEVELS[::-1]), {"c": ["new"]}])
def test_an_order_that_no_longer_holds_is_given_up(path, later):
    with pytest.warns(UserWarning, match="'c'.* unordered"):
        column = extended(path, ordered(["hi"]), later).to_pandas()["c"]
    assert column.tolist() == ["hi", *later["c"]]
    assert not getattr(column.dtype, "ordered", False)


def test_files_whose_orders_differ_are_unordered(tmp_path):
    ordered(["hi"], ["lo", "hi"]).to_parquet(tmp_path / "a.parquet")
    ordered(["mid"]).to_parquet(tmp_path / "b.parquet")
    assert_ordered(batten.open(tmp_path).to_pandas(), ["hi", "mid"])
    ordered(["lo"], LEVELS[::-1]).to_parquet(tmp_path / "c.parquet")
    with pytest.warns(UserWarning, match="unordered"):
        assert not batten.open(tmp_path).to_pandas()["c"].cat.ordered


def enum(values, categories):
    return pl.DataFrame({"e": pl.Series(values, dtype=pl.Enum(categories))})


def test_an_enum_stays_one_while_its_values_are_listed(path):
    frame = extended(path, enum(["b"], ["é;1", "b"]), {"e": ["é;1", None]}).to_polars()
    assert frame.schema == {"e": pl.Enum(["é;1", "b"])}
    assert frame["e"].to_list() == ["b", "é;1", None]


@pytest.mark.parametrize("later", [enum(["x"], ["x"]), {"e": ["x"]}])
def test_no_value_outside_an_enum_becomes_null(path, later):
    with pytest.warns(UserWarning, match="'e'"):
        dataset = extended(path, enum(["b"], ["a", "b"]), later)
    assert dataset.to_polars()["e"].to_list() == pl.DataFrame(dataset)["e"].to_list() == ["b", "x"]


def test_polars_reads_a_nested_enum_that_was_outgrown(parquet):
    pl.DataFrame({"l": pl.Series([["a"]], dtype=pl.List(pl.Enum(["a"])))}).write_parquet(parquet)
    with pytest.warns(UserWarning, match="'l'"):
        extended(parquet, {"l": [["a", "x"]]})
    assert pl.read_parquet(parquet)["l"].to_list() == [["a"], ["a", "x"]]


@pytest.mark.parametrize(("categories", "is_kept"), [(["a", "x"], True), (["x"], False)])
def test_files_with_different_enums(tmp_path, categories, is_kept):
    enum(["a"], ["a"]).write_parquet(tmp_path / "a.parquet")
    enum(["x"], categories).write_parquet(tmp_path / "b.parquet")
    with nullcontext() if is_kept else pytest.warns(UserWarning, match="b.parquet: field 'e'"):
        column = pl.DataFrame(batten.open(tmp_path))["e"]
    assert column.to_list() == ["a", "x"]
    assert (column.dtype == pl.Enum(categories)) == is_kept


def test_a_note_that_is_already_stale_does_no_harm(parquet):
    field = pa.table(enum(["a"], ["a"])).field("e")
    stale = pa.table([pa.array(["a", "x"]).dictionary_encode()], names=["e"])
    pq.write_table(stale.cast(pa.schema([stale.field("e").with_metadata(field.metadata)])), parquet)
    assert batten.open(parquet).to_polars()["e"].to_list() == ["a", "x"]


YEARS = pd.DataFrame({"a": range(5)}, index=pd.RangeIndex(2020, 2030, 2, name="year"))


@pytest.mark.parametrize("rows", [slice(None, None, -1), slice(1, 4), slice(3, 3), [4, 2], [3]])
def test_a_range_index_follows_evenly_spaced_rows(parquet, rows):
    YEARS.to_parquet(parquet)
    pd.testing.assert_frame_equal(batten.open(parquet)[rows].to_pandas(), YEARS.iloc[rows])


def test_a_range_index_never_labels_other_rows(parquet):
    YEARS.to_parquet(parquet)
    dataset = batten.open(parquet)
    for table in (dataset[[1, 0, 2, 3, 4]], dataset.read(filters=[("a", ">", 2)])):
        assert table.to_arrow().to_pandas().index.tolist() == list(range(len(table)))
        with pytest.warns(UserWarning, match="numbered from 0"):
            table.to_pandas()


@pytest.mark.parametrize("name", ["year", None])
@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_appending_stores_a_range_index(tmp_path, kind, name):
    path, frame = tmp_path / f"a.{kind}", YEARS.rename_axis(name)
    getattr(frame, f"to_{kind}")(path)
    later = pd.DataFrame({"a": [9]}, index=pd.Index([1999], name=name))
    extended(path, later)
    pd.testing.assert_frame_equal(getattr(pd, f"read_{kind}")(path), pd.concat([frame, later]))


def test_a_range_index_that_is_outgrown_is_reported(path):
    with pytest.warns(UserWarning, match="range of 5 labels from 2020"):
        dataset = extended(path, pa.table(YEARS), {"a": [5]})
    assert dataset[:5].to_pandas().index.tolist() == list(range(5))


def test_pandas_does_not_cast_another_files_values(tmp_path):
    pd.DataFrame({0: pd.array([1], "Int8")}).to_parquet(tmp_path / "a.parquet")
    pq.write_table(pa.table({"0": [0.5], "b": [1]}), tmp_path / "b.parquet")
    frame = pa.table(batten.open(tmp_path)).to_pandas()
    assert frame["0"].tolist() == [1, 0.5]


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize(
    "later",
    [
        {"a": 2, "p": [], "t": "b", "new": [{"s": "x"}]},
        {"a": None, "p": [{"x": None}], "t": None},
        {"a": 0.5, "p": [{"x": 2.0, "y": 1}], "t": "b"},
    ],
)
def test_awkward_reads_its_file_after_widening(tmp_path, kind, later):
    path, first = tmp_path / f"a.{kind}", {"a": 1, "p": [{"x": 1.5}], "t": "a"}
    getattr(ak, f"to_{kind}")(ak.Array([first], with_name="Event"), path)
    extended(path, [later])
    array = getattr(ak, f"from_{kind}")(path)
    assert array.to_list() == read_with_pyarrow(path).to_pylist()
    assert array.to_list()[1] == later
    assert ak.parameters(array)["__record__"] == "Event"


def test_awkward_keeps_the_names_of_widened_records(parquet):
    ak.to_parquet(ak.Array({"p": ak.Array([[{"x": 1}]], with_name="Point")}), parquet)
    extended(parquet, [{"p": [{"x": 2, "y": 3}]}])
    assert ak.from_parquet(parquet).p.layout.purelist_parameter("__record__") == "Point"


def test_awkward_reads_all_rows_after_one_record(parquet):
    ak.to_parquet(ak.Record({"a": 1}), parquet)
    extended(parquet, [{"a": 2}])
    assert ak.from_parquet(parquet).to_list() == [{"a": 1}, {"a": 2}]


def point(at):
    return struct.pack("<BIdd", 1, 1, at, at)


def places(at, kind="Point", **more):
    column = {"encoding": "WKB", "geometry_types": [kind], "bbox": [at] * 4, **more}
    geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": column}}
    return pa.table({"g": [point(at)], "n": [1]}, metadata={"geo": json.dumps(geo)})


def geo_of(rows):
    return json.loads(rows.metadata["geo"])["columns"]["g"]


def epsg(code, **more):
    return {"id": {"authority": "EPSG", "code": code}, **more}


@pytest.mark.parametrize("later", [places(50.5), {"g": [point(50.5)]}])
def test_bounds_do_not_outlast_an_append(path, later):
    assert geo_of(extended(path, places(0, crs=epsg(4326))))["bbox"] == [0] * 4
    wanted = {"encoding": "WKB", "geometry_types": [], "crs": epsg(4326)}
    assert geo_of(extended(path, later)) == wanted


def test_bounds_of_many_files_are_united(tmp_path):
    (tmp_path / "t").mkdir()
    pq.write_table(places(0, crs=epsg(3857)), tmp_path / "t/a.parquet")
    pq.write_table(places(-7.5, "Polygon", crs=epsg(3857, name="")), tmp_path / "t/b.parquet")
    pq.write_table(places(1e2, crs=epsg(3857)), tmp_path / "t/c.parquet")
    batten.convert(tmp_path / "t", tmp_path / "all.parquet")
    for source in ("t", "all.parquet"):
        geo = geo_of(batten.open(tmp_path / source))
        assert geo["bbox"] == [-7.5, -7.5, 100, 100]
        assert geo["geometry_types"] == ["Point", "Polygon"]


@pytest.mark.parametrize("other", [{"crs": epsg(3857)}, {"crs": None}, {"edges": "spherical"}])
def test_coordinates_of_two_meanings_are_not_mixed(tmp_path, other):
    pq.write_table(places(0), tmp_path / "a.parquet")
    pq.write_table(places(0, **other), tmp_path / "b.parquet")
    with pytest.raises(batten.SchemaError, match=r"b\.parquet: field 'g'"):
        batten.open(tmp_path)
    with pytest.raises(batten.SchemaError, match="field 'g'"):
        extended(tmp_path / "a.parquet", places(0, **other))


def test_a_selection_describes_only_its_columns(parquet):
    pq.write_table(places(0, covering={"bbox": {"xmin": ["n"]}}), parquet)
    dataset = batten.open(parquet)
    assert "covering" in geo_of(dataset) and "covering" not in geo_of(dataset.read(["g"]))
    assert "geo" not in dataset.read(["n"]).metadata


def test_hugging_face_keeps_the_features_that_still_hold(parquet):
    label = {"names": ["cat", "dog"], "_type": "ClassLabel"}
    features = {"label": label, "x": {"dtype": "int64", "_type": "Value"}}
    note = {"huggingface": json.dumps({"info": {"features": features}})}
    dataset = extended(parquet, pa.table({"label": [1], "x": [1]}, metadata=note), {"x": [0.5]})
    assert json.loads(dataset.metadata["huggingface"])["info"]["features"] == {"label": label}


def test_geometry_is_described_while_its_column_is_there(path):
    with batten.writer(path, sync=False) as log:
        log.extend({"id": [0]})
        log.add_columns(places(0, crs=epsg(3857)))
        assert geo_of(batten.open(path))["crs"] == epsg(3857)
        log.drop_columns(["g"])
    assert "geo" not in batten.open(path).metadata


def test_labels_stay_with_their_rows_when_others_are_deleted(parquet):
    YEARS.to_parquet(parquet)
    with batten.writer(parquet) as log:
        log.delete([("a", "in", [0, 3])])
    assert pd.read_parquet(parquet)["a"].to_dict() == {2022: 1, 2024: 2, 2028: 4}


def test_two_writers_of_a_folder_both_leave_the_bounds_true(tmp_path):
    folder = f"{tmp_path}/run/"
    with batten.writer(folder) as first, batten.writer(folder) as second:
        first.extend(places(0))
        second.extend(places(5))
    assert geo_of(batten.open(folder)).get("bbox") in (None, [0, 0, 5, 5])


def test_convert_reports_what_it_cannot_keep(tmp_path):
    (tmp_path / "t").mkdir()
    for value in "ab":
        enum([value], [value]).write_parquet(tmp_path / f"t/{value}.parquet")
    (finding,) = batten.convert(tmp_path / "t", tmp_path / "all.parquet").findings
    assert finding.kind == "note" and "field 'e'" in finding.message
    assert pl.read_parquet(tmp_path / "all.parquet")["e"].to_list() == ["a", "b"]


@pytest.mark.parametrize("categories", [LEVELS, [30, 10, 20]])
def test_an_added_column_keeps_the_order_of_its_categories(path, categories):
    first, second, third = categories
    extended(path, {"n": [0, 1]}, {"n": [2, 3]})
    with batten.writer(path, sync=False) as log:
        log.add_columns(ordered([third, third, second, first], categories))
        assert_ordered(batten.open(path).to_pandas(), [third, third, second, first], categories)
        log.delete("n == 3")
        log.append({"n": 4, "c": second})
    batten.compact(path, sync=False)
    assert_ordered(batten.open(path).to_pandas(), [third, third, second, second], categories)


def test_added_batches_whose_orders_differ_are_refused(path):
    parts = [pa.table(ordered(["lo"], order)) for order in (LEVELS, LEVELS[::-1])]
    extended(path, {"n": [0, 1]})
    with batten.writer(path, sync=False) as log:
        with pytest.raises(batten.SchemaError, match="'c': its batches do not share one ordered"):
            log.add_columns(pa.concat_tables(parts))
        assert log.schema.names == batten.open(path).schema.names == ["n"]


def test_polars_reads_added_dictionaries_of_an_arrow_file(tmp_path):
    words = pa.chunked_array([pa.array([word]).dictionary_encode() for word in "ab"])
    extended(path := tmp_path / "a.arrow", {"n": [0]}, {"n": [1]})
    with batten.writer(path, sync=False) as log:
        log.add_columns(pa.table({"word": words}))
    assert pl.read_ipc(path)["word"].to_list() == ["a", "b"]


def test_pandas_reads_its_own_dtypes_and_labels_after_every_edit(path):
    frame = pd.DataFrame({"n": range(6), "x": pd.array([1, None] * 3, "Int8")}, list("abcdef"))
    added = pd.DataFrame(
        {"x": pd.array([2**60 + 1, None] * 3, "Int64"), "on": pd.array([True, None] * 3)}
    )
    batten.write(path, frame, sync=False)
    with batten.writer(path, sync=False) as log:
        log.drop_columns("x")
        log.add_columns(added)
        log.delete("n == 2")
        log.keep_last(4)
        log.truncate(3)
    wanted = frame[["n"]].join(added.set_axis(frame.index)).iloc[[1, 3, 4]]
    pd.testing.assert_frame_equal(read_with_pyarrow(path).to_pandas(), wanted)


def test_awkward_reads_its_file_after_every_edit(parquet):
    ak.to_parquet(ak.Array([{"n": n, "x": [n] * n, "y": [0.5]} for n in range(5)]), parquet)
    with batten.writer(parquet, sync=False) as log:
        log.drop_columns("x")
        log.add_columns({"x": list("abcde")})
        log.delete("n == 2")
        log.keep_last(3)
        log.truncate(2)
    assert ak.from_parquet(parquet).tolist() == [
        {"n": 1, "y": [0.5], "x": "b"},
        {"n": 3, "y": [0.5], "x": "d"},
    ]


def test_a_range_index_becomes_a_column_without_a_rewrite(tmp_path):
    path = tmp_path / "frame.parquet"
    values = np.random.default_rng(0).random(100_000)
    frame = pd.DataFrame({"x": values}, pd.RangeIndex(5, 200_005, 2, name="tick"))
    frame.to_parquet(path)
    inode = path.stat().st_ino
    with batten.writer(path, sync=False) as log:
        log.add_columns({"flag": values > 0.5})
    assert path.stat().st_ino == inode
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame.assign(flag=values > 0.5))

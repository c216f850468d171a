"""Extension types and Batten's own marks, where their storage alone would mislead."""

import batten
import numpy as np
import pyarrow as pa
import pytest
from support.layouts import FILES, LAYOUTS, column_by_each_reader, place, read_with_pyarrow
from support.plain import log, plain, write_with_pyarrow


def extended(values, parameters, name="example.unit", nest=False):
    marks = {"ARROW:extension:name": name, "ARROW:extension:metadata": parameters}
    field = pa.field("x", pa.int64(), metadata=marks)
    if nest:
        field, values = pa.field("x", pa.list_(field)), [values]
    return pa.table({"x": values}, pa.schema([field]))


@pytest.mark.parametrize("nest", [False, True])
@pytest.mark.parametrize(
    "parameters", [('{"unit": "m"}', '{"unit": "ft"}'), ("m", "ft"), ("", "m")]
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_parameters_are_refused(tmp_path, layout, parameters, nest):
    first, second = (extended([1], text, nest=nest) for text in parameters)
    path, refusal = place(tmp_path, layout), "field 'x': .*example.unit.*other parameters"
    with batten.writer(path, sync=False) as writer:
        writer.extend(first)
        with pytest.raises(batten.SchemaError, match=refusal):
            writer.extend(second)
    assert len(batten.open(path)) == 1
    with pytest.raises(batten.SchemaError, match=refusal):
        batten.write(path, second, schema=first.schema)
    with pytest.raises(batten.SchemaError, match=refusal):
        batten.open([path, write_with_pyarrow(tmp_path / "other.arrow", second)])


def test_parameters_are_compared_as_json(tmp_path):
    texts = ['{"a": [1, {"b": 2}], "c": "d"}', '{"c":"d","e":null,"a":[1,{"b":2}]}']
    batten.write(tmp_path / "a.arrow", iter([extended([i], text) for i, text in enumerate(texts)]))
    table = read_with_pyarrow(tmp_path / "a.arrow")
    assert table.equals(extended([0, 1], texts[0]), check_metadata=True)


def test_the_parameters_of_nulls_have_no_say(tmp_path):
    tables = [extended([None], "m"), extended([1], "ft"), extended([None], "yd")]
    batten.write(tmp_path / "a.arrow", iter(tables))
    table = read_with_pyarrow(tmp_path / "a.arrow")
    assert table.equals(extended([None, 1, None], "ft"), check_metadata=True)


def test_tensors_whose_axes_mean_other_things_are_refused(tmp_path):
    def images(*names):
        type_ = pa.fixed_shape_tensor(pa.int8(), [1, 1], dim_names=names)
        return pa.table({"x": type_.wrap_array(pa.array([[1]], type_.storage_type))})

    with pytest.raises(batten.SchemaError, match="other parameters"):
        batten.write(tmp_path / "a.arrow", iter([images("H", "W"), images("W", "H")]))


@pytest.mark.parametrize("name", FILES)
def test_bool8_holds_bools(tmp_path, name):
    flags = pa.bool8().wrap_array(pa.array([0, 1, -1, None], pa.int8()))
    lists = pa.ListArray.from_arrays([0, 3, 3, 3, 3], flags)
    path = write_with_pyarrow(tmp_path / name, pa.table({"ok": flags, "all": lists}))
    rows = batten.open(path)
    assert repr(list(rows["ok"])) == "[False, True, True, None]"
    assert rows["ok"].to_numpy(fill=False).view("u1").tolist() == [0, 1, 1, 0]
    assert rows[0]["all"].dtype == bool and rows[0]["all"].view("u1").tolist() == [0, 1, 1]
    assert len(rows.read(filters=[("ok", "==", True)])) == 2
    assert rows.to_awkward()["ok"].to_list() == [False, True, True, None]
    assert repr(rows.to_polars()["ok"].to_list()) == "[False, True, True, None]"
    assert repr(rows.to_pandas()["ok"].tolist()) == "[False, True, True, None]"
    assert rows[:3].to_pandas()["ok"].dtype == bool

    plain_bools = write_with_pyarrow(tmp_path / "0.arrow", pa.table({"ok": [True]}))
    assert list(batten.open([plain_bools, path])["ok"]) == [True, False, True, True, None]
    with batten.writer(path, sync=False) as writer:
        writer.append({"ok": True, "all": np.array([True, False])})
        writer.extend(pa.table({"ok": [False]}))
        with pytest.raises(batten.SchemaError, match="holds bool"):
            writer.append({"ok": 2})
    table = read_with_pyarrow(path)
    assert table["ok"].type == pa.bool8()
    assert table["ok"].to_pylist()[4:] == [True, False]
    assert table["all"].to_pylist()[4] == [True, False]


@pytest.mark.filterwarnings("ignore:.*widened")
@pytest.mark.parametrize("how", ["first", "late", "column", "declared"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bfloat16_scalar_is_a_number_to_other_libraries(tmp_path, layout, how):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    path, losses = place(tmp_path, layout), np.array([0.25, -3e38], bfloat16)
    if how == "late":
        log(path, {"step": 0})
    if how == "column":
        batten.write(path, {"loss": losses}, sync=False)
    else:
        for loss in losses:
            log(path, {"loss": loss}, schema={"loss": "bfloat16"} if how == "declared" else None)
    wanted = losses.astype("f4").tolist()
    for reader, values in column_by_each_reader(path, "loss").items():
        assert values[-2:] == wanted, reader
    rows = batten.open(path)[-2:]
    assert list(rows["loss"]) == wanted
    assert rows["loss"].to_numpy().dtype == bfloat16
    assert rows["loss"].to_numpy().tobytes() == losses.tobytes()


@pytest.mark.parametrize("wider", [np.float32(0.1), float(np.float32(0.1))])
def test_a_bfloat16_scalar_widens(tmp_path, wider):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    rows = log(tmp_path / "a.parquet", {"r": {"x": bfloat16(0.25)}}, {"r": {"x": 2}})
    assert rows.schema["r"]["x"].type == "bfloat16"
    rows = log(tmp_path / "a.parquet", {"r": {"x": wider}})
    assert rows["r"]["x"].to_numpy().tolist() == [0.25, 2, float(wider)]


@pytest.mark.filterwarnings("ignore:.*(wide|schema)")
@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_dicts_with_integer_keys_are_maps_and_come_back_as_dicts(tmp_path, layout, at_once):
    dicts = [{}, None, {7: {"n": 1}, -1: None}, {}, {np.int8(2): {"n": 0.5}}]
    records = [{"row": i, "by_class": value, "l": [{0: {1: [2]}}]} for i, value in enumerate(dicts)]
    path = place(tmp_path, layout)
    batten.write(path, records, sync=False) if at_once else log(path, *records)
    rows = batten.open(path)
    assert plain(list(rows)) == records
    assert list(rows[2]["by_class"]) == [7, -1]
    if layout in FILES:
        assert read_with_pyarrow(path)["by_class"].to_pylist(maps_as_pydicts="strict") == dicts
    for wrong in ({"a": None}, {1: None, "a": None}, {True: None}):
        with pytest.raises(batten.SchemaError, match="by_class"):
            log(path, {"by_class": wrong})

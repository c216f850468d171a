"""Objects that offer several protocols, of which only one has their shape or their types."""

from datetime import date, datetime

import batten
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from support.plain import assert_same_array, read_with_pyarrow


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.parquet"


class TwoForms:
    def __init__(self, array, arrow):
        self.array, self.arrow = array, arrow

    def __array__(self, dtype=None, copy=None):
        return self.array

    def __arrow_c_array__(self, requested_schema=None):
        return self.arrow.__arrow_c_array__()


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA", "I;16", "I", "F"])
@pytest.mark.parametrize("width", [1, 3])
def test_an_image_keeps_its_shape(path, mode, width):
    image = Image.linear_gradient("L").resize((width, 4)).convert(mode)
    batten.write(path, [{"image": image}])
    stored = batten.open(path)[0]["image"]
    assert stored.dtype == np.asarray(image).dtype
    assert stored.tolist() == np.asarray(image).tolist()


@pytest.mark.parametrize("shape", [(2, 3), (6, 1), (1, 2, 3)])
def test_a_flat_arrow_form_gives_way_to_a_shaped_one(path, shape):
    array = np.arange(6, dtype="i2").reshape(shape)
    grid = TwoForms(array, pa.array(array.ravel()))
    batten.write(path, [{"x": grid}])
    assert_same_array(batten.open(path)[0]["x"], array)
    batten.write(path, {"x": grid})
    assert_same_array(batten.open(path)["x"].to_numpy(), array)
    assert batten.ragged(grid).tolist() == array.tolist()


@pytest.mark.parametrize(
    ("array", "values"),
    [([2.0**60, np.nan], [2**60 + 1, None]), ([[1.0, 2.0]], [{"a": 1, "b": 2}])],
)
def test_an_arrow_form_with_the_same_rows_keeps_its_nulls_and_names(path, array, values):
    batten.write(path, {"x": TwoForms(np.array(array), pa.array(values))})
    assert read_with_pyarrow(path)["x"].to_pylist() == values


def test_a_hugging_face_dataset_keeps_its_types_and_its_order(path):
    datasets = pytest.importorskip("datasets")
    table = pa.table({"n": pa.array([1, 2, 3], "int8"), "x": pa.array([0.1, None, 3], "float32")})
    source = datasets.Dataset(table).select([2, 0, 1])
    wanted = table.take([2, 0, 1])
    for data in (source, [source], source.to_iterable_dataset(), {n: source[n] for n in "nx"}):
        batten.write(path, data)
        assert read_with_pyarrow(path).equals(wanted)
    batten.write(path, source.with_transform(lambda rows: {"y": [-n for n in rows["n"]]}))
    assert read_with_pyarrow(path).to_pydict() == {"y": [-3, -1, -2]}


def test_a_pandas_series_keeps_its_missing_values(path):
    columns = {
        "n": pd.Series([2**60 + 1, None], dtype="Int64"),
        "s": pd.Series(["a", np.nan], dtype=object),
    }
    batten.write(path, columns)
    assert read_with_pyarrow(path).to_pydict() == {"n": [2**60 + 1, None], "s": ["a", None]}


def test_mixed_labels_are_not_bent_to_one_type(path):
    labels = [date(2024, 1, 1), datetime(2024, 1, 1, 5)]
    for frame in (
        pd.DataFrame({"a": [1, 2]}, index=labels),
        pd.DataFrame({"a": pd.Categorical.from_codes([0, 1], pd.Index(labels, dtype=object))}),
    ):
        with pytest.raises(batten.SchemaError):
            batten.write(path, frame)


def test_a_class_is_no_array(path):
    with pytest.raises(batten.SchemaError, match="type type cannot be stored"):
        batten.write(path, [{"dtype": np.float32}])


def test_pandas_gets_rows_that_have_no_columns(path):
    batten.write(path, {"a": [1, 2, 3]})
    assert batten.open(path).read([]).to_pandas().shape == (3, 0)

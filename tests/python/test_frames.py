"""pandas and polars, both ways."""

import batten
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.plain import SUFFIXES, assert_same_array, log, plain, read_with_pyarrow

WEIGHTS = np.arange(6, dtype="f4").reshape(2, 3)
RUN = [
    {
        "step": 2**62 + 1,
        "w": WEIGHTS,
        "net": {"fc": WEIGHTS.T, "n": 1},
        "z": 1j,
        "ids": [2**62 + 1],
    },
    {"ids": [None]},
]


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"frame{request.param}"


def test_pandas_gets_tensors_and_exact_integers(path):
    frame = log(path, *RUN).to_pandas()
    assert list(frame.columns) == list(RUN[0])
    assert frame["step"].tolist() == [2**62 + 1, pd.NA]
    assert plain(frame["ids"].tolist()) == [[2**62 + 1], [None]]
    assert_same_array(frame["w"][0], WEIGHTS)
    assert_same_array(frame["net"][0]["fc"], WEIGHTS.T)
    assert frame["w"][1] is None
    assert frame["z"].dtype == np.complex128
    assert frame["z"][0] == 1j


def test_a_pandas_frame_of_tensors_is_stored_as_records_are(path):
    frame = log(path, *RUN).to_pandas().drop(columns="z")
    batten.write(path.with_stem("again"), frame)
    wanted = read_with_pyarrow(path).drop_columns("z").to_pylist()
    assert read_with_pyarrow(path.with_stem("again")).to_pylist() == wanted
    assert_same_array(batten.open(path.with_stem("again"))[0]["w"], WEIGHTS)


def test_a_pandas_frame_keeps_its_index_and_dtypes(path):
    columns = {
        "n": pd.array([1, None], "Int8"),
        "s": ["a", None],
        "kind": pd.Categorical(["x", "y"]),
        "when": pd.to_datetime(["2020-01-01", None], utc=True),
        "z": np.array([1j, 2], "c8"),
    }
    frame = pd.DataFrame(columns, index=pd.Index([10, 5], name="key"))
    batten.write(path, frame)
    pd.testing.assert_frame_equal(batten.open(path).to_pandas(), frame)
    pd.testing.assert_frame_equal(
        read_with_pyarrow(path).drop_columns("z").to_pandas(), frame.drop(columns="z")
    )


def test_a_mixed_pandas_column_is_refused_by_name(path):
    with pytest.raises(batten.SchemaError, match="mixed"):
        batten.write(path, pd.DataFrame({"mixed": [1, "a"]}))


def test_polars_gets_tensors_as_nested_lists(path):
    frame = log(path, *RUN).to_polars()
    assert frame.schema["w"] == pl.List(pl.List(pl.Float32))
    assert frame["w"].to_list() == [WEIGHTS.tolist(), None]
    assert frame["net"].to_list() == [{"fc": WEIGHTS.T.tolist(), "n": 1}, None]
    assert frame["step"].to_list() == [2**62 + 1, None]


def test_polars_gets_tensors_of_several_ranks_as_they_are_stored(path):
    frame = log(path, {"t": np.ones((1, 1))}, {"t": np.ones((1, 1, 1))}).to_polars()
    assert frame["t"].to_list() == read_with_pyarrow(path)["t"].to_pylist()


def test_bfloat16_comes_out_as_numbers(path):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    rows = log(path, {"s": bfloat16(1.5), "v": np.array([-2], bfloat16)})
    assert rows.to_polars().to_dicts() == [{"s": 1.5, "v": [-2]}]
    assert rows.to_awkward().to_list() == [{"s": 1.5, "v": [-2]}]
    assert plain(rows.to_pandas().to_dict("records")) == [{"s": 1.5, "v": [-2]}]


def test_a_polars_frame_goes_both_ways(path):
    columns = {"s": ["more than twelve bytes", None], "l": [[1.5], []], "r": [{"a": 1}, None]}
    frame = pl.DataFrame(columns)
    batten.write(path, frame)
    assert read_with_pyarrow(path).to_pydict() == columns
    assert batten.open(path).to_polars().equals(frame)


def test_python_objects_in_polars_are_stored_as_values(path):
    objects = pl.Series("w", [WEIGHTS, None], pl.Object)
    batten.write(path, pl.DataFrame([objects, pl.Series("n", [1, 2])]))
    assert_same_array(batten.open(path)[0]["w"], WEIGHTS)
    assert read_with_pyarrow(path)["n"].equals(pa.chunked_array([[1, 2]]))

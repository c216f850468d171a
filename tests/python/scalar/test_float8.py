"""The 8-bit floats are numbers wherever they go. ml_dtypes is the judge of their values."""

import json

import batten
import ml_dtypes
import numpy as np
import pytest
from support.cli import run
from support.records import is_view_of_file

NAMES = ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]


@pytest.fixture(params=NAMES)
def every(request):
    return np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, f"float8_{request.param}"))


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_rows_are_views(tmp_path, every, name):
    tensors = np.random.default_rng(0).choice(every, (3, 100, 101))
    batten.write(tmp_path / name, {"x": tensors}, sync=False)
    row = batten.open(tmp_path / name)[1]["x"]
    assert (row.dtype, row.tobytes()) == (every.dtype, tensors[1].tobytes())
    assert is_view_of_file(row, tmp_path / name)


def test_a_column_reads_filters_and_widens_as_numbers(tmp_path, every):
    path, numbers = tmp_path / "a.parquet", every.astype(np.float32)
    batten.write(path, {"x": every}, sync=False)
    ds = batten.open(path)
    for found in (list(ds["x"]), ds.to_polars()["x"], ds.to_pandas()["x"], ds.to_awkward()["x"]):
        np.testing.assert_array_equal(np.asarray(found), numbers)
    assert list(ds.read(filters="x < 0.25")["x"]) == numbers[numbers < 0.25].tolist()
    with batten.writer(path, sync=False) as log:
        log.append({"x": np.float32(0.1)})
    np.testing.assert_array_equal(batten.open(path)["x"].to_numpy()[:256], numbers)


def test_the_command_line_gives_numbers(tmp_path, every):
    batten.write(tmp_path / "a.arrow", [{"x": every}], sync=False)
    for target in ("a.jsonl", "a.npy"):
        run("convert", tmp_path / "a.arrow", tmp_path / target)
    printed = json.loads((tmp_path / "a.jsonl").read_text())["x"]
    for found in (np.array([float(x) for x in printed], np.float32), np.load(tmp_path / "a.npy")):
        np.testing.assert_array_equal(found.ravel(), every.astype(np.float32))


@pytest.mark.parametrize("name", NAMES[:4])
def test_a_declared_type_rounds_to_the_nearest(tmp_path, name):
    dtype, path = getattr(ml_dtypes, f"float8_{name}"), tmp_path / "a.arrow"
    steps = np.arange(128, dtype=np.uint8).view(dtype).astype(float)
    steps = steps[np.isfinite(steps)]
    values = np.concatenate([steps, (steps[1:] + steps[:-1]) / 2, steps[:-1] * -1.01])
    batten.write(path, {"x": values}, schema={"x": dtype}, sync=False)
    assert batten.open(path)["x"].to_numpy().tobytes() == values.astype(dtype).tobytes()
    with pytest.raises(batten.SchemaError, match="does not fit"):
        batten.write(path, {"x": [1e6]}, schema={"x": dtype}, sync=False)

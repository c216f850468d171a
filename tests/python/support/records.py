"""Layouts to test in, and exact comparison of what is read with what was written."""

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILE_LAYOUTS = ["data.parquet", "data.arrow", "data.arrows"]


def read_with_pyarrow(path):
    path = str(path)
    if path.endswith(".arrow"):
        return pa.ipc.open_file(path).read_all()
    if path.endswith(".arrows"):
        return pa.ipc.open_stream(path).read_all()
    return pq.read_table(path)


def assert_same(found, expected):
    """Equal in type, dtype, shape, mask and bits, at every depth."""
    assert type(found) is type(expected), (found, expected)
    if isinstance(expected, np.ndarray):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert np.array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
        if isinstance(expected, np.ma.MaskedArray):
            found, expected = found.compressed(), expected.compressed()
        assert found.tobytes() == expected.tobytes(), (found, expected)
    elif isinstance(expected, dict):
        assert list(found) == list(expected)
        for key, value in expected.items():
            assert_same(found[key], value)
    elif isinstance(expected, list | tuple | batten.Ragged):
        for found_item, expected_item in zip(found, expected, strict=True):
            assert_same(found_item, expected_item)
    else:
        assert found == expected or (found != found and expected != expected), (found, expected)


def is_view_of_file(array, path):
    """Whether the array's first element lies in a mapping of the file. Needs Linux."""
    with open("/proc/self/maps") as mappings:
        spans = [line.split()[0] for line in mappings if line.rstrip().endswith(str(path))]
    return any(
        int(s.split("-")[0], 16) <= array.ctypes.data < int(s.split("-")[1], 16) for s in spans
    )

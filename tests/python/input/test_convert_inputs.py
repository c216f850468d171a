"""`convert` takes JSON Lines and NumPy's files, in Python as on the command line."""

import batten
import numpy as np
import pyarrow.parquet as pq
import pytest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_json_lines(tmp_path, encoding):
    (tmp_path / "in").write_text('{"a": 1}\r\n{"a": 2.5, "b": "é😀"}\r\n', encoding)
    report = batten.convert(tmp_path / "in", tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == {"a": [1, 2.5], "b": [None, "é😀"]}
    assert (report.source_rows, report.rows) == (2, 2)


def test_numpy_files(tmp_path):
    np.savez(tmp_path / "in.npz", x=np.arange(3), y=np.ones(3, bool))
    batten.convert(tmp_path / "in.npz", tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == {"x": [0, 1, 2], "y": [True] * 3}


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ('{"a": 1}\n{"a": oops}\n', batten.CorruptError, "in: line 2: not JSON"),
        ("[]", batten.SchemaError, "no records"),
        ("a,b\n1,2\n", batten.UnsupportedError, "CSV"),
    ],
)
def test_a_source_that_fails_leaves_no_target(tmp_path, text, error, cause):
    (tmp_path / "in").write_text(text)
    with pytest.raises(error, match=cause):
        batten.convert(tmp_path / "in", tmp_path / "t.parquet")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]

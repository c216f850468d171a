"""An error names the file and the cause, however long the names that it quotes."""

import json

import batten
import pyarrow as pa
import pytest
from support.cli import failure

LONG_NAMES = pytest.mark.parametrize("name", ["x" * 1000, "€" * 5000], ids=["ascii", "euros"])


@LONG_NAMES
@pytest.mark.parametrize("use", [batten.open, batten.verify])
def test_a_long_part_outside_the_folder(tmp_path, name, use):
    line = json.dumps({"file": f"{name}/../../part.parquet", "rows": 1})
    (tmp_path / "_MANIFEST.jsonl").write_text(f"{line}\n")
    with pytest.raises(batten.CorruptError, match="is not within the folder") as caught:
        use(tmp_path)
    assert str(caught.value).startswith(f"{tmp_path}/_MANIFEST.jsonl: line 1: ")


@LONG_NAMES
def test_a_long_field_in_a_file_and_in_a_pipe(tmp_path, name):
    table = pa.table({name: pa.array([1, None] * 40_000, pa.int8())})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write(table)
    nulls, too_many = (count.to_bytes(8, "little") for count in (40_000, 90_000))
    damaged = sink.getvalue().to_pybytes().replace(nulls, too_many)
    path = tmp_path / "t.arrows"
    path.write_bytes(damaged)
    for place, message in [
        (path, failure("cat", path)),
        ("standard input", failure("append", tmp_path / "log.arrow", stdin=damaged)),
    ]:
        assert f"{place}: " in message
        assert "it cannot have 90000 nulls" in message


def test_a_long_path_keeps_its_last_name(tmp_path):
    message = failure("cat", tmp_path.joinpath(*["d" * 200] * 10, "missing.parquet"))
    assert "missing.parquet: " in message
    assert "No such file" in message


@LONG_NAMES
def test_a_warning_about_a_long_key(tmp_path, name):
    path = tmp_path / "t.arrow"
    batten.write(path, {"id": [1]})
    with pytest.warns(match="' is not stored$") as caught:
        batten.writer(path, metadata={name: "value"}).close()
    assert str(caught[0].message).startswith(f"{path}: it keeps the metadata")

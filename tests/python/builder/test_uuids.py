"""UUIDs are UUIDs in Python and on the command line, as they are in pyarrow and DuckDB."""

import json
import random
from uuid import UUID

import batten
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.cli import failure, output, run

IDS = [UUID(int=random.Random(seed).getrandbits(128)) for seed in range(3)] + [UUID(int=0)]
RECORDS = [
    {"id": None, "links": [], "owner": None},
    *({"id": one, "links": [one, None], "owner": {"id": one}} for one in IDS),
]


@pytest.fixture
def from_duckdb(tmp_path):
    path = tmp_path / "duck.parquet"
    rows = "select id, [id, null] as links from (select unnest(?::uuid[]) as id)"
    duckdb.sql(rows, params=[IDS]).write_parquet(str(path))
    return path


def test_other_libraries_read_them(tmp_path):
    path = tmp_path / "ids.parquet"
    with batten.writer(path, sync=False) as log:
        for record in RECORDS:
            log.append(record)
    assert pq.read_table(path).to_pylist() == RECORDS
    assert duckdb.sql(f"from '{path}'").fetchall() == [tuple(r.values()) for r in RECORDS]
    assert list(batten.open(path)) == RECORDS


def test_those_of_duckdb_are_read_and_filtered(from_duckdb):
    ds = batten.open(from_duckdb)
    assert list(ds) == [{"id": one, "links": [one, None]} for one in IDS]
    assert ds.schema["id"].type == "uuid"
    assert list(ds.read(filters=[("id", "in", IDS[1:3])])["id"]) == IDS[1:3]
    assert sorted(ds.read(filters=[("id", "<", max(IDS))])["id"]) == sorted(IDS)[:-1]
    assert ds.to_pandas().to_dict("records") == list(ds)


@pytest.mark.parametrize("spelling", [UUID, pa.uuid(), None])
def test_declared_or_from_pandas(tmp_path, spelling):
    path = tmp_path / "ids.arrow"
    data = {"id": IDS} if spelling else pd.DataFrame({"id": IDS})
    batten.write(path, data, schema=spelling and {"id": spelling}, sync=False)
    table = pa.ipc.open_file(path).read_all()
    assert table["id"].type == pa.uuid()
    assert table["id"].to_pylist() == IDS


@pytest.mark.parametrize(
    "values", [(b"x" * 16, IDS[0]), ("text", IDS[0]), (IDS[0], str(IDS[0])), (IDS[0], b"short")]
)
def test_they_do_not_mix_with_text_or_bytes(tmp_path, values):
    with batten.writer(tmp_path / "ids.arrow", sync=False) as log:
        log.append({"id": values[0]})
        with pytest.raises(batten.SchemaError, match="field 'id'"):
            log.append({"id": values[1]})
        assert len(log) == 1


def test_the_command_line_spells_and_reads_them(from_duckdb):
    text = output("cat", from_duckdb)
    wanted = [{"id": str(one), "links": [str(one), None]} for one in IDS]
    assert list(map(json.loads, text.splitlines())) == wanted
    for spelling in (str(IDS[1]), IDS[1].hex.upper()):
        assert json.loads(run("cat", from_duckdb, "-w", f"id == {spelling}").stdout) == wanted[1]
    assert str(IDS[0]) in output("head", "--table", "-c", "id", from_duckdb)
    run("append", from_duckdb, stdin=text)
    assert pq.read_table(from_duckdb)["id"].to_pylist() == IDS * 2


@pytest.mark.parametrize("text", ["", str(IDS[0])[:-1], f"{IDS[0]}0", "g" * 32])
def test_other_text_is_no_uuid(from_duckdb, text):
    assert "not a value of type uuid" in failure("cat", from_duckdb, "-w", f"id = '{text}'")
    assert "not a UUID" in failure("append", from_duckdb, stdin=json.dumps({"id": text}))

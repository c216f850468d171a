"""Selecting and following rows, and what info, schema and meta say."""

import datetime as dt
import os
import shlex
import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import cli
from support.cli import in_own_folder  # noqa: F401

TABLE = pa.table(
    {
        "id": range(30),
        "loss": [None if i % 10 == 9 else 1 / (i + 1) for i in range(30)],
        "split": ["train", "it's val", "null"] * 10,
        "day": [dt.date(2024, 1, i + 1) for i in range(30)],
        "a.b": range(30, 60),
        "a": [{"b": 0, "c.d": -i} for i in range(30)],
        "w": cli.tensor_column(np.ones((30, 20, 5), "f4"), pa.float32()),
    }
)


@pytest.fixture(params=["t.parquet", "t.arrow"])
def path(request):
    return cli.write_with_pyarrow(request.param, TABLE, batch_rows=8)


@pytest.mark.parametrize(
    ("line", "ids"),
    [
        ("cat", range(30)),
        ("head", range(10)),
        ("head -3", range(3)),
        ("head -n0", []),
        ("tail", range(20, 30)),
        ("tail --count=99", range(30)),
        ("cat --rows 7:9", [7, 8]),
        ("cat --rows -2:", [28, 29]),
        ("cat --rows :-28", [0, 1]),
        ("cat --rows 9:7", []),
        ("cat -r -1", [29]),
        ("tail -n 2 --rows 3:9", [7, 8]),
        ("cat -w 'loss>=0.25'", range(4)),
        ("cat -w 'loss is null'", [9, 19, 29]),
        ("cat -r 8:11 -w 'loss IS NOT NULL'", [8, 10]),
        ("cat -w 'day = 2024-01-05 or a.b > 57 and id != 28'", [4, 29]),
        ("cat -w 'id < 2 or id > 27' -w 'id = 1 or id == 29 or id = 5'", [1, 29]),
        ("cat -w 'a.c.d in (-3, -4)'", [3, 4]),
        ("head -2 -w \"split = 'it''s val'\"", [1, 4]),
        ("head -2 -w 'split = train\r\n'", [0, 3]),
        ("tail -3 -w \"split not in [train, 'null']\"", [22, 25, 28]),
    ],
)
def test_rows_are_selected(path, line, ids):
    assert cli.records(*shlex.split(line), path, "-c", "id") == [{"id": i} for i in ids]


def test_columns_are_selected_in_order_and_whole_names_win(path):
    assert cli.output("cat", path, "-r2", "-c", "a.b, id", "-c", "a.c.d") == (
        '{"a.b":32,"id":2,"a":{"c.d":-2}}\n'
    )


def test_what_is_not_there_is_a_failure(path):
    assert "'los'; there are: id, loss, split" in cli.failure("cat", path, "-c", "los")
    assert "there are 30" in cli.failure("cat", path, "--rows", "30")
    assert "soon" in cli.failure("cat", path, "-w", "day > soon")


def test_tail_looks_far_back_for_rows_that_pass():
    cli.write_with_pyarrow("t.parquet", pa.table({"id": range(50_000)}))
    got = cli.records("tail", "t.parquet", "-n3", "-w", "id in (1, 2, 40000, 49999)")
    assert got == [{"id": 2}, {"id": 40000}, {"id": 49999}]


def test_several_paths_and_standard_input(path):
    got = cli.records("cat", path, "-", "-c", "id", stdin=Path(path).read_bytes())
    assert got == [{"id": i} for i in range(30)] * 2
    assert os.listdir() == [path]


def test_a_cut_stream_says_so():
    whole = Path(cli.write_with_pyarrow("t.arrows", TABLE, batch_rows=8)).read_bytes()
    Path("t.arrows").write_bytes(whole[:-100])
    done = cli.run("cat", "t.arrows")
    assert len(done.stdout.splitlines()) == 24
    assert b"cut short" in done.stderr
    assert cli.records("info", "--json", "t.arrows")[0]["cut"]


def test_info(path):
    (info,) = cli.records("info", path, "--json")
    assert (info["rows"], info["batches"], info["closed"]) == (30, 4, True)
    assert (info["format"], info["bytes"]) == (path[2:], os.path.getsize(path))
    columns = {tuple(column["path"]): column for column in info["columns"]}
    assert list(columns)[4:] == [("a.b",), ("a", "b"), ("a", "c.d"), ("w",)]
    assert columns["w",]["type"] == "tensor<float32>"
    assert (columns["loss",]["min"], columns["loss",]["max"]) == (1 / 29, 1.0)
    assert columns["id",]["trend"] == [
        np.mean([i for i in range(30) if i * 16 // 30 == k]) for k in range(16)
    ]
    assert "trend" not in columns["split",]


def test_info_and_meta_agree_with_pyarrow_on_bytes():
    pq.write_table(TABLE, "t.parquet", row_group_size=8, compression="zstd")
    footer = pq.read_metadata("t.parquet")
    theirs = [[footer.row_group(g).column(c) for c in range(footer.num_columns)] for g in range(4)]
    sizes = np.sum([[chunk.total_compressed_size for chunk in group] for group in theirs], axis=0)
    (info,) = cli.records("info", "t.parquet", "--json")
    assert [column["bytes"] for column in info["columns"]] == [*sizes[:-2], sum(sizes[-2:])]

    (meta,) = cli.records("meta", "t.parquet", "--json", "--pages", "--batches", "2:")
    assert [(batch["batch"], batch["rows"]) for batch in meta["layout"]] == [(2, 8), (3, 6)]
    for ours, chunk in zip(meta["layout"][0]["columns"], theirs[2], strict=True):
        assert (ours["stored_bytes"], ours["values"]) == (
            chunk.total_compressed_size,
            chunk.num_values,
        )
        assert {name.upper() for name in ours["encodings"]} == set(chunk.encodings)
        assert ours["pages"][0]["offset"] == chunk.dictionary_page_offset

    lines = [
        line.split()
        for line in cli.output("meta", "t.parquet", "--pages", "--batches=2").splitlines()
    ]
    assert ["batch", "2:", "8", "rows"] in lines
    storage, statistics, first_page = (line for line in lines if line[:1] == ["id"])
    assert (storage[5], statistics) == ("zstd", ["id", "8", "0", "16", "23"])
    assert first_page[2] == str(theirs[2][0].dictionary_page_offset)


def test_schema():
    table = TABLE.select(["id", "a", "w"]).replace_schema_metadata({"by": 'a "b"', b"raw": b"\xff"})
    cli.write_with_pyarrow("t.arrow", table)
    assert cli.output("schema", "t.arrow") == (
        "id: int64\na: record\n  b: int64\n  c.d: int64\nw: tensor<float32>\n"
    )
    assert "w: struct\n  data: large_list<float32>\n" in cli.output("schema", "t.arrow", "--stored")
    (schema,) = cli.records("schema", "t.arrow", "--json")
    assert schema["metadata"] == {"by": 'a "b"', "raw": "\udcff"}
    assert [field["name"] for field in schema["fields"][1]["fields"]] == ["b", "c.d"]


@pytest.mark.parametrize("target", cli.LAYOUTS)
def test_follow_waits_filters_and_survives_widening(target):
    with cli.started("tail", "-f", target, "-w", "n != 2") as tail:
        assert "waiting" in cli.next_line(tail.stderr)
        cli.run("append", target, "--no-sync", stdin='{"n": 1}')
        assert cli.next_line(tail.stdout) == '{"n":1}\n'
        cli.run("append", target, "--no-sync", stdin='{"n": 2} {"n": 3, "new": true}')
        assert cli.next_line(tail.stdout) == '{"n":3,"new":true}\n'
        tail.send_signal(signal.SIGINT)
        assert (tail.wait(), tail.stdout.read()) == (-signal.SIGINT, b"")


def test_follow_notices_replaced_rows_and_a_reader_that_left():
    cli.run("append", "t.arrow", "--no-sync", stdin='{"n": 1} {"n": 2}')
    with cli.started("tail", "-fn1", "t.arrow") as tail:
        assert cli.next_line(tail.stdout) == '{"n":2}\n'
        cli.run("convert", "-", "t.arrow", "--force", stdin='{"n": 7}')
        assert cli.next_line(tail.stdout) == '{"n":7}\n'
        assert "from 0 on were replaced" in cli.next_line(tail.stderr)
        tail.stdout.close()
        assert tail.wait(cli.PATIENCE_SECONDS) == 0

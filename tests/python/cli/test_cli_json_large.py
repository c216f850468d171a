"""JSON that is large enough to be parsed, built and printed on several threads."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import cli
from support.cli import in_own_folder  # noqa: F401

ROWS = [
    {"n": n, "text": "é{\n" * (n % 7) + "x" * 150, "in": [{"a": n / 2}] * (n % 3)}
    for n in range(6000)
]
LINES = [json.dumps(row) for row in ROWS]
SAVED = {
    "lines": "\n".join(LINES),
    "CRLF and blank lines": "\r\n\r\n".join(LINES),
    "an array": "[\n" + ",\n".join(LINES) + "\n]",
    "two arrays": "[\n" + ",\n".join(LINES[:3000]) + "\n][\n" + ",\n".join(LINES[3000:]) + "\n]",
    "inner braces that start lines": "\n".join(json.dumps(row, indent=0) for row in ROWS),
    "one line": json.dumps(ROWS),
}


def convert(text, *flags, **options):
    Path("t.jsonl").write_text(text, newline="")
    return cli.run("convert", "t.jsonl", "t.arrow", "--force", "--no-sync", *flags, **options)


@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(way):
    convert(SAVED[way], "--threads", "4")
    assert cli.read_with_pyarrow("t.arrow").to_pylist() == ROWS
    cli.run("convert", "-", "piped.arrow", "--no-sync", stdin=SAVED[way])
    assert cli.read_with_pyarrow("piped.arrow").to_pylist() == ROWS


@pytest.mark.parametrize("way", [way for way in SAVED if way != "one line"])
@pytest.mark.parametrize(
    ("bad", "cause"), [("05432", "not JSON"), ('"text"', "field 'n'"), ("1e999", "too large")]
)
def test_a_fault_has_its_line_and_the_rows_before_it_are_kept(way, bad, cause):
    before, _, after = SAVED[way].partition('"n": 5432')
    at_fault = before if cause == "not JSON" else before[: before.rindex("{")]
    Path("t.jsonl").write_text(f'{before}"n": {bad}{after}', newline="")
    said = cli.failure("append", "t.arrow", "t.jsonl", "--no-sync", "--threads", "4")
    assert f"line {at_fault.count(chr(10)) + 1}: " in said
    assert cause in said
    assert cli.read_with_pyarrow("t.arrow").to_pylist() == ROWS[:5432]


SCALARS = st.sampled_from([None, True, 0, -1, 2**53 + 1, 2**63, 0.5, 1.0, "NaN", "text"])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


def outcome(rows, padding):
    """The schema and the rows, or else the message."""
    Path("t.jsonl").write_text(cli.json_lines({"pad": "x" * padding} | row for row in rows))
    words = ["convert", "t.jsonl", "t.arrow", "--force", "--no-sync", "--threads", "3"]
    with cli.started(*words) as process:
        said = process.communicate()[1]
    if process.returncode:
        return said
    table = cli.read_with_pyarrow("t.arrow").drop_columns("pad")
    return table.schema, repr(table.to_pylist())


@given(st.lists(st.dictionaries(st.sampled_from("xyz"), VALUES), min_size=2, max_size=4))
@example([{"x": "NaN"}, {"x": 1}])
@example([{"x": -1}, {"x": 2**63}, {"x": 0.5}])
@example([{"x": 2**53 + 1}, {"x": 0.5}])
@example([{"x": []}, {"x": [None]}, {"y": {}, "x": [[1]]}, {"y": {"a": 1}}])
def test_records_in_separate_slices_get_the_types_that_they_get_together(rows):
    assert outcome(rows, 400_000) == outcome(rows, 1)


def test_many_keys_that_differ_from_slice_to_slice():
    rows = [{"pad": "x" * 400_000} | {f"k{n}.{k}": k for k in range(300)} for n in range(3)]
    convert(cli.json_lines(rows))
    got = cli.read_with_pyarrow("t.arrow").to_pylist()
    assert [{key: row[key] for key in row if row[key] is not None} for row in got] == rows


@pytest.mark.parametrize("threads", ["1", "4"])
def test_rows_of_any_size_are_printed_in_order(threads):
    draw = random.Random(0)
    sizes = [draw.randrange(100) for _ in range(20_000)]
    sizes[5000:5003] = sizes[-3:] = [3_000_000, 700_000, 700_000]
    rows = [{"n": n, "text": "é" * (size // 2)} for n, size in enumerate(sizes)]
    pq.write_table(pa.Table.from_pylist(rows), "t.parquet")
    assert cli.records("cat", "t.parquet", "--json", "--threads", threads) == rows

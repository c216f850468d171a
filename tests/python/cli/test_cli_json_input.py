"""JSON as people save it, and JSON that cannot be stored exactly. pyarrow reads the results."""

import datetime as dt
import json
import math
import os
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli
from support.cli import in_own_folder  # noqa: F401

ROWS = [
    {"epoch": 0, "loss": 1, "name": "né 😀 \U0001d800", "tags": ["}", '"]\\'], "in": {"a": None}},
    {"epoch": 1, "loss": 1.5, "name": "", "tags": [], "in": {"a": 2**63 - 1}},
    {"epoch": 2, "loss": None, "name": "\0\r\n", "tags": None, "in": None},
]
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SPARSE = [{key: row[key] for key in reversed(row) if row[key] is not None} for row in ROWS]

SAVED = {
    "clean": CLEAN.encode(),
    "escapes": cli.json_lines(ROWS).encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "joined files with marks": b"".join(json.dumps(row).encode("utf-8-sig") for row in ROWS),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "blank lines": ("\n \n" + CLEAN.replace("\n", " \n\t\n")).encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "other order, keys missing": cli.json_lines([ROWS[0], *SPARSE[1:]]).encode(),
    "array": json.dumps(ROWS).encode(),
    "indented array": json.dumps(ROWS, indent=2).encode(),
    "indented records": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "commas after lines": CLEAN.replace("\n", ",\n").encode(),
    "record separators": ("\x1e" + CLEAN.replace("\n", "\n\x1e")).encode(),
    **{
        f"UTF-{n}{end}": CLEAN.encode(f"utf-{n}{end}") for n in (16, 32) for end in ("", "le", "be")
    },
    "UTF-16be with a mark": ("\ufeff" + CLEAN).encode("utf-16be"),
}


def stored(text, name="t.arrow"):
    cli.run("append", name, "--no-sync", stdin=text)
    return cli.read_with_pyarrow(name)


@pytest.mark.parametrize("way", SAVED)
def test_saved_another_way(way):
    Path("saved.txt").write_bytes(SAVED[way])
    cli.run("convert", "saved.txt", "t.parquet", "--no-sync")
    assert cli.read_with_pyarrow("t.parquet").to_pylist() == ROWS
    assert stored(SAVED[way]).to_pylist() == ROWS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a": 1', "cut short"),
        ('{"a": [1,', "cut short"),
        ('{"a": "text', "ends inside a string"),
        ('{"a": 1, }', "a comma comes right before"),
        ('{"a": 1 /* one */}', "no comments"),
        ("// exported today", "a comment"),
        ("```json", "Markdown"),
        (b"\0\0\0", "found `\\0`"),
        ('{"a": [1}', "not JSON"),
        ('{"a": True}', "at `True}`"),
        *(
            (f'{{"a": {word}}}', f"at `{word}}}`")
            for word in (
                "007",
                "-01.5",
                "1e",
                "1e+",
                ".5",
                "+1",
                "-",
                "1.2.3",
                "0x1F",
                "NULL",
                "-true",
            )
        ),
        ("{'a': 1}", "double quotes"),
        ("Epoch 3 done", "found `Epoch 3 done`"),
        ("[1, 2]", "expected a record"),
        ('{"a": "x"}', "field 'a'"),
        ('{"b": [1, "x"]}', "field 'b"),
        ('{"a": 1, "a": 2}', "'a': is given twice"),
        ('{"b": {"c": 1, "\\u0063": 1}}', "twice"),
        ('{"a\\u0000b": 1}', "a key cannot hold"),
        ('{"b": "\\ud83d"}', "surrogate"),
        ('{"b": "\\ude00\\ud83d"}', "surrogate"),
        (b'{"b": "caf\xe9"}', "UTF-8"),
        ('{"b": 18446744073709551617}', "beyond 64 bits"),
        ('{"b": -9223372036854775809}', "beyond 64 bits"),
        ('{"b": [9007199254740993, 0.5]}', "9007199254740993"),
        ('{"b": 1e999}', "too large"),
        ('{"b": 1e-999}', "too small"),
        ('{"b": ' + "[" * 100000, "deep"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_line_is_named_and_all_before_it_is_committed(line, cause):
    stored('{"a": 0}')
    line = line if isinstance(line, bytes) else line.encode()
    said = cli.failure(
        "append", "t.arrow", stdin=b'{"a":1}\r\n\n{"a":2}\n%s\n{"a":4}\n{"a":5}' % line
    )
    assert "standard input: line 4: " in said
    assert cause in said
    assert "first 2 records (through line 3) as rows 1 to 2, and nothing after that" in said
    assert cli.read_with_pyarrow("t.arrow").to_pydict() == {"a": [0, 1, 2]}


def test_raw_tabs_and_bare_points_are_taken():
    line = '{"é😀": "né\tvu", "n": [1., 0.5e+1, -0.0, 2E-1, 0]}'
    assert stored(line).to_pylist() == [{"é😀": "né\tvu", "n": [1.0, 5.0, -0.0, 0.2, 0.0]}]


@pytest.mark.parametrize("bad", [1, 2, 700, 999])
def test_misfit_is_found_among_many_lines(bad):
    lines = cli.json_lines({"a": "x" if i == bad else i} for i in range(1000))
    assert f"line {bad + 1}: " in cli.failure("append", "t.arrow", "--no-sync", stdin=lines)
    assert cli.read_with_pyarrow("t.arrow")["a"].to_pylist() == list(range(bad))


def test_fault_in_an_indented_record_names_its_own_line():
    said = cli.failure("convert", "-", "t.arrow", stdin='[\n {\n  "a": 1,\n  "b": oops\n }\n]')
    assert "line 4: not JSON" in said
    assert os.listdir() == []


def test_array_that_is_cut_between_records_is_a_fault():
    assert "never closed" in cli.failure("convert", "-", "t.arrow", stdin='[{"a": 1},\n')


def test_numbers_keep_their_values():
    row = '{"top": 18446744073709551615, "low": -9223372036854775808, "big": 1%s, "zero": -0}'
    table = stored(row % ("0" * 20))
    assert table.schema.types == [pa.uint64(), pa.int64(), pa.float64(), pa.int64()]
    assert table.to_pylist() == [{"top": 2**64 - 1, "low": -(2**63), "big": 1e20, "zero": 0}]


def test_words_for_nan_and_infinity():
    words = ['"NaN"', "NaN", "-nan", "1", '"-Infinity"', "-Infinity", "-inf", "Infinity"]
    table = stored("".join(f'{{"x": {word}, "name": "NaN"}}\n' for word in words))
    assert str(table["x"].to_pylist()) == str([math.nan] * 3 + [1.0] + [-math.inf] * 3 + [math.inf])
    assert table["name"].to_pylist() == ["NaN"] * len(words)


def test_a_float32_column_widens_rather_than_rounds_unless_it_is_fixed():
    for name in ("wide.arrow", "fixed.arrow"):
        cli.write_with_pyarrow(name, pa.table({"x": pa.array([0.5], pa.float32())}))
    line = '{"x": 0.123456789012}'
    assert stored(line, "wide.arrow")["x"].to_pylist() == [0.5, 0.123456789012]
    cli.run("append", "fixed.arrow", "--like", "fixed.arrow", stdin=line)
    assert cli.read_with_pyarrow("fixed.arrow")["x"][1] == pa.scalar(0.123456789012, pa.float32())
    assert "'y'" in cli.failure("append", "fixed.arrow", "--like", "fixed.arrow", stdin='{"y": 1}')


def column_after(type_, text):
    cli.write_with_pyarrow("t.arrow", pa.table({"x": pa.array([None], type_)}))
    return stored(f'{{"x": {text}}}')["x"]


@pytest.mark.parametrize(
    ("type_", "text", "value"),
    [
        (pa.timestamp("s", "UTC"), '"2024-03-01 01:30+02:00"', dt.datetime(2024, 2, 29, 23, 30)),
        (pa.timestamp("us"), '"2024-03-01"', dt.datetime(2024, 3, 1)),
        (pa.duration("s"), '"P1DT1H1M1S"', 90061),
        (pa.decimal128(30, 2), "1234567890123456789012.10", Decimal("1234567890123456789012.1")),
        (pa.decimal128(30, 2), "1234567890123456789012", Decimal("1234567890123456789012")),
        (pa.map_(pa.string(), pa.date32()), '{"k": "1970-01-02"}', [("k", 1)]),
    ],
)
def test_other_spellings_under_a_schema(type_, text, value):
    assert column_after(type_, text)[1] == pa.scalar(value, type_)


@pytest.mark.parametrize(
    ("type_", "text", "cause"),
    [
        (pa.date32(), '"2023-02-29"', "not a date"),
        (pa.date32(), '"01/02/2024"', "not a date"),
        (pa.date32(), '"2024-01-01T12:00"', "finer"),
        (pa.timestamp("ms"), '"2024-01-01T00:00:00.0001"', "finer"),
        (pa.timestamp("ns"), '"3000-01-01"', "range"),
        (pa.timestamp("s"), '"2024-01-01T00:00:00Z"', "has a time zone"),
        (pa.timestamp("s", "UTC"), '"2024-01-01T00:00:00"', "needs a time zone"),
        (pa.time32("s"), '"24:00:00"', "not a time"),
        (pa.duration("s"), '"P1M"', "not a duration"),
        (pa.binary(), '"not base64!!"', "base64"),
        (pa.month_day_nano_interval(), '{"months": 3000000000}', "that fit"),
    ],
)
def test_values_are_never_bent_to_fit_a_schema(type_, text, cause):
    cli.write_with_pyarrow("t.arrow", pa.table({"x": pa.array([None], type_)}))
    said = cli.failure("append", "t.arrow", stdin=f'{{"x": {text}}}')
    assert "line 1: field 'x'" in said
    assert cause in said
    assert "nothing was committed; t.arrow has 1 row" in said


LEAVES = [st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.text()]
KEYS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)


def records_of(kinds):
    return st.dictionaries(KEYS, kinds, min_size=1, max_size=3).map(st.fixed_dictionaries)


# Strategies that draw a strategy, so that all rows have one shape.
KINDS = st.recursive(
    st.sampled_from(LEAVES),
    lambda kinds: (
        records_of(kinds)
        | kinds.map(lambda kind: st.lists(kind, max_size=3))
        | kinds.map(lambda kind: st.none() | kind)
    ),
    max_leaves=5,
)


@given(records_of(KINDS).flatmap(lambda row: st.lists(row, min_size=1, max_size=5)), st.booleans())
def test_what_python_writes_pyarrow_reads(rows, escapes):
    text = "\n".join(json.dumps(row, ensure_ascii=escapes) for row in rows)
    cli.run("convert", "-", "t.arrow", "--force", "--no-sync", stdin=text)
    got = cli.read_with_pyarrow("t.arrow").to_pylist()
    assert json.dumps(got, sort_keys=True) == json.dumps(rows, sort_keys=True)

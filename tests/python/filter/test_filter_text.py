"""Filters as text, tests for null, and comparisons with None."""

import pickle

import batten
import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sources import SOURCE_KINDS, open_as

TABLE = pa.table(
    {
        "id": range(6),
        "loss": [0.5, 0.05, None, 0.1, 2.0, 0.0],
        "name": ["a", "it's", "b c", None, "", "a"],
        "cfg": [{"n": 1}, {"n": 2}, None, {"n": None}, {"n": 2}, {"n": 3}],
        "cam": [[1], None, [], [None], None, [2, 3]],
        "tags": pa.array([None, [("k", 1)], [], None, [], []], pa.map_(pa.string(), pa.int8())),
    }
)
CONDITIONS = [
    *(f"{name} is {no}null" for name in (*TABLE.column_names, "cfg.n") for no in ("", "not ")),
    *("id >= 2", "id < 2.5", "id IN (1, 4)", "id not in (0)", "loss < 0.1", "loss <> 0.5"),
    *("name = 'it''s'", "\"name\" > 'a'", "name == ''", "cfg.n <= 2"),
]


def ids(rows):
    return [row["id"] for row in rows]


@given(
    st.lists(st.lists(st.sampled_from(CONDITIONS), min_size=1, max_size=3), min_size=1, max_size=3)
)
def test_text_keeps_the_rows_that_sql_keeps(groups):
    text = " or ".join(" and ".join(group) for group in groups)
    wanted = [id_ for (id_,) in duckdb.from_arrow(TABLE).filter(text).select("id").fetchall()]
    assert ids(batten.open(pa.BufferReader(arrow_bytes())).read(["id"], text)) == wanted


def arrow_bytes():
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, TABLE.schema) as file:
        file.write(TABLE)
    return sink.getvalue()


@pytest.mark.parametrize("kind", SOURCE_KINDS)
def test_a_field_of_any_type_is_tested_for_null(tmp_path, kind):
    dataset = open_as(kind, tmp_path, TABLE, batch_rows=2)
    for name in ("cfg", "cam", "tags"):
        nulls = [i for i, value in enumerate(TABLE[name].to_pylist()) if value is None]
        assert ids(dataset.read(["id"], f"{name} is null")) == nulls
        assert ids(dataset.read(["id"], [(name, "in", [None])])) == nulls
    with pytest.raises(batten.SchemaError, match="only tested for null"):
        dataset.read(filters="cam > 1")


def test_pickled_pieces_keep_their_filter(tmp_path):
    dataset = open_as("parquet", tmp_path, TABLE, batch_rows=2)
    pieces = pickle.loads(pickle.dumps(dataset.pieces(["id"], "cfg.n > 1 and cam is not null")))
    assert [id_ for piece in pieces for id_ in ids(piece.read())] == [5]


def test_a_whole_name_wins_over_a_nested_field(tmp_path):
    batten.write(tmp_path / "t.arrow", [{"id": i, "a": {"b": i}, "a.b": -i} for i in range(3)])
    assert ids(batten.open(tmp_path / "t.arrow").read(filters="a.b < 0")) == [1, 2]


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("", ValueError, "expected a column's name at the end"),
        ("id >", ValueError, "filter 'id >': expected a value at the end"),
        ("name = 'a", ValueError, "closing quote"),
        ("id in (1 2)", ValueError, "a comma or the list's end at '2"),
        ("id != null", ValueError, "is not null"),
        ("los < 1", KeyError, "there are: id, loss, name, cfg.n, cam, tags"),
        ("id < x", batten.SchemaError, "'x' is not a value"),
    ],
)
def test_mistakes_are_named(tmp_path, text, error, cause):
    with pytest.raises(error, match=cause):
        open_as("arrow", tmp_path, TABLE).read(filters=text)


@pytest.mark.parametrize("operator", ["==", "!=", "<"])
def test_comparing_with_none_says_why_no_row_passes(tmp_path, operator):
    dataset = open_as("parquet", tmp_path, TABLE)
    with pytest.warns(UserWarning, match=r"write \('loss', 'in', \[None\]\)") as said:
        assert len(dataset.read(filters=[("loss", operator, None)])) == 0
    assert said[0].filename == __file__


def test_any_byte_but_zero_is_a_true_bool8(tmp_path):
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 1, 2, -1, None], pa.int8()))
    dataset = open_as("parquet", tmp_path, pa.table({"id": range(5), "ok": flags}), batch_rows=1)
    for true in ("ok = true", "ok > false", [("ok", "==", True)], [("ok", "==", 1)]):
        assert ids(dataset.read(["id"], true)) == [1, 2, 3]
    assert ids(dataset.read(["id"], "ok != true")) == [0]

"""`Ragged`, against nested Python lists and pyarrow."""

import sys

import awkward as ak
import batten
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from batten import Ragged
from hypothesis import given
from hypothesis import strategies as st
from support.records import assert_same

numbers = st.lists(st.integers(-9, 9), max_size=4)
nested = st.lists(numbers, max_size=6) | st.lists(st.lists(numbers, max_size=3), max_size=6)
ends = st.none() | st.integers(-7, 7)


@given(rows=nested, key=st.builds(slice, ends, ends, st.sampled_from([None, 2, -1])))
def test_behaves_as_nested_lists(rows, key):
    part, expected = batten.ragged(rows)[key], rows[key]
    assert part.tolist() == pa.array(part).to_pylist() == expected
    assert [part[i].tolist() for i in range(-len(part), 0)] == expected
    assert part.counts.tolist() == [len(row) for row in expected]
    assert part.offsets.tolist() == [0, *np.cumsum(part.counts)]
    assert part.content.tolist() == [item for row in expected for item in row]
    assert Ragged.from_offsets(part.offsets, part.content).tolist() == expected
    assert Ragged.concatenate([part, part]).tolist() == expected * 2


def test_arrays_become_rows():
    arrays = [np.arange(6, dtype=">f4").reshape(3, 2).T, np.ones((1, 4), np.float32)]
    made = batten.ragged(array for array in arrays)
    assert (made.depth, made.dtype) == (2, np.float32)
    assert made.tolist() == [array.tolist() for array in arrays]
    assert_same(made[0, 1, 1:], np.array([3, 5], np.float32))
    assert made[:, 0, :2].tolist() == [[0, 2], [1, 1]]
    assert_same(made[:, 0, -1], np.array([4, 1], np.float32))
    assert made[[1, 1]].tolist() == [[[1] * 4]] * 2
    assert batten.ragged([arrays[1], [[2]], None]).tolist() == [[[1] * 4], [[2]], None]
    with pytest.raises(IndexError):
        made[2]


def test_very_many_rows(monkeypatch):
    monkeypatch.setattr(sys.modules["batten._ragged"], "_ROWS_AT_ONCE", 4)
    made = batten.ragged([np.arange(n) for n in range(9)])
    assert made.tolist() == [list(range(n)) for n in range(9)]


def test_cutting_shares_the_content_and_keeps_it_alive():
    content = np.arange(6.0)
    made = [Ragged.from_counts([3, 3], content), Ragged.from_offsets([0, 3, 6], content)]
    for each in made:
        assert np.shares_memory(each.content, content)
        assert np.shares_memory(each.to_numpy(), content) and not each[0].flags.writeable
    del content
    assert_same(np.asarray(made[0]), np.arange(6.0).reshape(2, 3))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Ragged.from_offsets([0, 4], np.arange(3)),
        lambda: Ragged.from_offsets([2, 1], np.arange(3)),
        lambda: Ragged.from_counts([1, 1], np.arange(3)),
        lambda: Ragged.from_counts([4, -1], np.arange(3)),
        lambda: batten.ragged([[1], [2, 3]]).to_numpy(),
        lambda: Ragged.concatenate([]),
    ],
)
def test_what_does_not_fit_is_a_value_error(make):
    with pytest.raises(ValueError, match=r"offset|count|shape|length|nothing"):
        make()


def test_only_numbers_make_rows():
    with pytest.raises(batten.SchemaError, match="string"):
        batten.ragged([["a"]])
    with pytest.raises(TypeError, match="dimension"):
        batten.ragged([1, 2])


def test_padded():
    made = batten.ragged([np.array([1, 2], np.int8), np.array([3], np.int8)])
    assert_same(made.padded(), (np.array([[1, 2], [3, 0]], np.int8), np.array([2, 1])))
    assert made.padded(-1)[0].tolist() == [[1, 2], [3, -1]]
    assert batten.ragged([[1j], []]).padded(2)[0].tolist() == [[1j], [2]]
    with pytest.raises(ValueError, match="int8"):
        made.padded(128)


@pytest.mark.parametrize(
    "make", [ak.Array, pa.array, pl.Series, lambda rows: pa.chunked_array([rows[:1], rows[1:]])]
)
@pytest.mark.parametrize("rows", [[[1.5], [], [2.5, 3.5]], [[[1], [2, 3]], [[4]], None], [[], []]])
def test_ragged_takes_other_libraries_lists(make, rows):
    assert batten.ragged(make(rows)).tolist() == rows


def test_ragged_shares_an_awkward_array_and_refuses_text():
    content = np.arange(5, dtype=np.int16)
    rows = batten.ragged(ak.unflatten(content, [2, 3]))
    assert rows.counts.tolist() == [2, 3]
    assert np.shares_memory(rows.content, content)
    with pytest.raises(batten.SchemaError, match="lists of numbers, not string"):
        batten.ragged(pa.array([["a"]]))

"""Awkward Array, both ways."""

import subprocess
import sys
from datetime import time, timedelta
from decimal import Decimal

import awkward as ak
import batten
import numpy as np
import pyarrow as pa
import pytest
from conftest import corpus_files
from hypothesis import given
from support import arrow_strategies
from support.plain import SUFFIXES, log, read_with_pyarrow, write_with_pyarrow

EVENTS = [
    {
        "id": 1,
        "hits": [{"x": 1.5, "tag": "a"}, None],
        "grid": [[1], []],
        "raw": b"\xff",
        "on": True,
    },
    {"id": None, "hits": [], "grid": None, "raw": None, "on": False},
    {"id": 3, "hits": [{"x": None, "tag": "né"}], "grid": [[2, None]], "raw": b"", "on": None},
]


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"events{request.param}"


def opened(tmp_path, table):
    batten.write(tmp_path / "t.arrow", table, sync=False)
    return batten.open(tmp_path / "t.arrow")


@pytest.mark.parametrize("rows", [slice(None), slice(1, None), [2, 0, 2], slice(0)], ids=str)
def test_records_go_both_ways(path, rows):
    array = ak.Array(EVENTS)[rows]
    batten.write(path, array)
    assert read_with_pyarrow(path).to_pylist() == array.to_list()
    back = batten.open(path).to_awkward()
    assert ak.validity_error(back) == ""
    assert back.to_list() == array.to_list()


def test_an_option_type_appears_only_where_there_are_nulls(path):
    columns = {"full": [[1], [2]], "holey": [[1], [None]], "record": [{"a": "x", "b": 1}, None]}
    array = batten.open(write_with_pyarrow(path, pa.table(columns))).to_awkward()
    assert str(array.type) == (
        "2 * {full: var * int64, holey: var * ?int64, record: ?{a: string, b: int64}}"
    )


def test_tensors_have_real_dimensions(path):
    clips = [np.arange(6, dtype="f4").reshape(2, 3), np.ones((1, 2), "f4")]
    records = [{"in": {"audio": clip}, "z": clip * 1j, "all": [clip]} for clip in clips]
    array = log(path, *records).to_awkward()
    assert str(array.type) == (
        "2 * {in: {audio: var * var * float32}, z: var * var * complex64,"
        " all: var * var * var * float32}"
    )
    assert array["in", "audio"].to_list() == [clip.tolist() for clip in clips]
    assert array.z[0, 1, 2] == 5j


def test_tensors_of_several_ranks(path):
    tensors = [np.ones((1, 2)), None, np.zeros((1, 1, 1)), np.ones((2, 1))]
    array = log(path, *({"t": tensor} for tensor in tensors))["t"].to_awkward()
    assert array.to_list() == [[[1, 1]], None, [[[0]]], [[1], [1]]]


def test_rows_are_records_whatever_their_columns_are_called(path):
    record = {"data": [1], "shape": [5]}
    assert log(path, record).to_awkward().to_list() == [record]
    batten.write(path, ak.Array([{"x": record}]))
    assert batten.open(path)[0]["x"].keys() == record.keys()


def test_contents_are_shared_both_ways(tmp_path):
    content = np.arange(1000, dtype="f4")
    rows = batten.Ragged.from_counts([400, 600], content)
    assert np.shares_memory(rows[1:].to_awkward().layout.content.data, content)

    exported = pa.array(batten._arrow.arrow_source(ak.unflatten(content, [400, 600])))
    assert exported.values.buffers()[1].address == content.ctypes.data

    table = log(tmp_path / "a.arrow", {"t": content.reshape(10, 100)}).read()
    shared = table.to_awkward().t.layout.content.content.data
    assert np.shares_memory(shared, table[0]["t"])


def test_every_layout_of_awkward_is_taken(path):
    array = ak.zip(
        {
            "regular": np.arange(12).reshape(2, 3, 2)[:, ::-1],
            "pair": ak.Array([(1, "a"), (2, "b")]),
            "category": ak.contents.IndexedArray(
                ak.index.Index64([1, 1]), ak.to_layout(["a", "b"])
            ),
            "masked": ak.mask(ak.Array([[1], [2]]), [False, True]),
            "nothing": ak.Array([None, None]),
            "empty": ak.Array([[], []]),
            "complex": np.array([1j, 2]),
            "times": ak.unflatten(np.array([1, 2], "m8[ms]"), [2, 0]),
        },
        depth_limit=1,
    )
    batten.write(path, array)
    assert batten.open(path).to_awkward().to_list() == array.to_list()
    assert read_with_pyarrow(path)["masked"].to_pylist() == [None, [2]]


def test_unions_go_to_arrow_files(tmp_path):
    array = ak.Array([{"u": 1}, {"u": "a"}])
    batten.write(tmp_path / "u.arrow", array)
    assert batten.open(tmp_path / "u.arrow").to_awkward().to_list() == array.to_list()


@pytest.mark.parametrize("values", [[[1.5, 2], [3]], [[{"a": 1}], []], [{"a": 1}, None]], ids=str)
def test_an_array_that_is_not_of_records_is_a_nameless_column(tmp_path, values):
    batten.write(tmp_path / "ours.parquet", ak.Array(values))
    assert read_with_pyarrow(tmp_path / "ours.parquet").to_pydict() == {"": values}
    assert ak.from_parquet(tmp_path / "ours.parquet").to_list() == values
    assert batten.open(tmp_path / "ours.parquet").to_awkward().to_list() == values
    ak.to_parquet(ak.Array(values[:1] * 2), tmp_path / "theirs.parquet")
    assert batten.open(tmp_path / "theirs.parquet").to_awkward().to_list() == values[:1] * 2


def test_an_array_may_be_a_value_or_a_column(path):
    lists = ak.Array([[1, 2], []])
    assert log(path, {"x": lists})[0]["x"].tolist() == [[1, 2], []]
    batten.write(path, {"x": lists})
    assert read_with_pyarrow(path)["x"].to_pylist() == [[1, 2], []]


def test_types_that_awkward_lacks(tmp_path):
    columns = {
        "decimal": [Decimal("1.50"), None],
        "time": [time(0, 0, 1), None],
        "view": pa.array(["more than twelve bytes", None], pa.string_view()),
        "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())),
        "runs": pa.RunEndEncodedArray.from_arrays([2], ["r"]),
        "words": pa.array(["w", None]).dictionary_encode(),
        "interval": pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
    }
    first, second = opened(tmp_path, pa.table(columns)).to_awkward().to_list()
    assert first == {
        "decimal": "1.50",
        "time": timedelta(seconds=1),
        "view": "more than twelve bytes",
        "map": [{"key": "k", "value": 1}],
        "runs": "r",
        "words": "w",
        "interval": {"months": 1, "days": 2, "nanoseconds": 3},
    }
    assert second == dict.fromkeys(columns) | {"runs": "r"}


PLAIN_LEAVES = (
    pa.int8(),
    pa.uint32(),
    pa.int64(),
    pa.bool_(),
    pa.null(),
    pa.string(),
    pa.binary_view(),
)
CONTAINERS = tuple(set(arrow_strategies.CONTAINERS) - {"map"})


@given(
    arrow_strategies.tables(arrow_strategies.Profile(PLAIN_LEAVES, tuple(sorted(CONTAINERS))), 20)
)
def test_any_nesting_equals_pyarrows_values(tmp_path_factory, table):
    array = opened(tmp_path_factory.mktemp("nesting"), table).to_awkward()
    assert ak.validity_error(array) == ""
    assert array.to_list() == table.to_pylist()


@given(arrow_strategies.tables(max_rows=20))
def test_any_type_gives_a_valid_array(tmp_path_factory, table):
    array = opened(tmp_path_factory.mktemp("types"), table).to_awkward()
    assert (ak.validity_error(array), len(array)) == ("", len(table))


def test_files_pass_between_the_libraries(tmp_path):
    ak.to_parquet(ak.Array(EVENTS), tmp_path / "theirs.parquet")
    assert batten.open(tmp_path / "theirs.parquet").to_awkward().to_list() == EVENTS
    log(tmp_path / "ours.parquet", *(event | {"t": np.ones((0, 3))} for event in EVENTS))
    wanted = [event | {"t": {"data": [], "shape": [0, 3]}} for event in EVENTS]
    assert ak.from_parquet(tmp_path / "ours.parquet").to_list() == wanted


@pytest.mark.parametrize("sample", corpus_files("awkward/*.parquet"))
def test_awkwards_samples(corpus, sample):
    wanted = read_with_pyarrow(sample)
    wanted = wanted[0] if wanted.column_names == [""] else wanted
    assert batten.open(sample).to_awkward().to_list() == wanted.to_pylist()


def test_pyarrow_is_not_needed(tmp_path):
    program = """if True:
        import sys
        sys.modules["pyarrow"] = None
        import awkward as ak, batten
        array = ak.Array([{"x": [1.5, None], "s": "a"}])
        batten.write(sys.argv[1], array)
        assert batten.open(sys.argv[1]).to_awkward().to_list() == array.to_list()
    """
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.parquet"], check=True)

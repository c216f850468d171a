"""pandas and polars, both ways."""

from datetime import UTC, date, datetime, time

import batten
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.plain import SUFFIXES, assert_same_array, log, plain, read_with_pyarrow

WEIGHTS = np.arange(6, dtype="f4").reshape(2, 3)
RUN = [
    {
        "step": 2**62 + 1,
        "w": WEIGHTS,
        "net": {"fc": WEIGHTS.T, "n": 1},
        "z": 1j,
        "ids": [2**62 + 1],
    },
    {"ids": [None]},
]


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return tmp_path / f"frame{request.param}"


def test_pandas_gets_tensors_and_exact_integers(path):
    frame = log(path, *RUN).to_pandas()
    assert list(frame.columns) == list(RUN[0])
    assert frame["step"].tolist() == [2**62 + 1, pd.NA]
    assert plain(frame["ids"].tolist()) == [[2**62 + 1], [None]]
    assert_same_array(frame["w"][0], WEIGHTS)
    assert_same_array(frame["net"][0]["fc"], WEIGHTS.T)
    assert frame["w"][1] is None
    assert frame["z"].dtype == np.complex128
    assert frame["z"][0] == 1j


def test_a_pandas_frame_of_tensors_is_stored_as_records_are(path):
    frame = log(path, *RUN).to_pandas().drop(columns="z")
    batten.write(path.with_stem("again"), frame)
    wanted = read_with_pyarrow(path).drop_columns("z").to_pylist()
    assert read_with_pyarrow(path.with_stem("again")).to_pylist() == wanted
    assert_same_array(batten.open(path.with_stem("again"))[0]["w"], WEIGHTS)


def test_a_pandas_frame_keeps_its_index_and_dtypes(path):
    columns = {
        "n": pd.array([1, None], "Int8"),
        "s": ["a", None],
        "kind": pd.Categorical(["x", "y"]),
        "when": pd.to_datetime(["2020-01-01", None], utc=True),
        "z": np.array([1j, 2], "c8"),
    }
    frame = pd.DataFrame(columns, index=pd.Index([10, 5], name="key"))
    batten.write(path, frame)
    pd.testing.assert_frame_equal(batten.open(path).to_pandas(), frame)
    pd.testing.assert_frame_equal(
        read_with_pyarrow(path).drop_columns("z").to_pandas(), frame.drop(columns="z")
    )


def test_a_mixed_pandas_column_is_refused_by_name(path):
    with pytest.raises(batten.SchemaError, match="mixed"):
        batten.write(path, pd.DataFrame({"mixed": [1, "a"]}))


def test_polars_gets_tensors_as_nested_lists(path):
    frame = log(path, *RUN).to_polars()
    assert frame.schema["w"] == pl.List(pl.List(pl.Float32))
    assert frame["w"].to_list() == [WEIGHTS.tolist(), None]
    assert frame["net"].to_list() == [{"fc": WEIGHTS.T.tolist(), "n": 1}, None]
    assert frame["step"].to_list() == [2**62 + 1, None]


def test_polars_gets_tensors_of_several_ranks_as_they_are_stored(path):
    frame = log(path, {"t": np.ones((1, 1))}, {"t": np.ones((1, 1, 1))}).to_polars()
    assert frame["t"].to_list() == read_with_pyarrow(path)["t"].to_pylist()


def test_bfloat16_comes_out_as_numbers(path):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    rows = log(path, {"s": bfloat16(1.5), "v": np.array([-2], bfloat16)})
    assert rows.to_polars().to_dicts() == [{"s": 1.5, "v": [-2]}]
    assert rows.to_awkward().to_list() == [{"s": 1.5, "v": [-2]}]
    assert plain(rows.to_pandas().to_dict("records")) == [{"s": 1.5, "v": [-2]}]


def test_a_polars_frame_goes_both_ways(path):
    columns = {"s": ["more than twelve bytes", None], "l": [[1.5], []], "r": [{"a": 1}, None]}
    frame = pl.DataFrame(columns)
    batten.write(path, frame)
    assert read_with_pyarrow(path).to_pydict() == columns
    assert batten.open(path).to_polars().equals(frame)


def test_python_objects_in_polars_are_stored_as_values(path):
    objects = pl.Series("w", [WEIGHTS, None], pl.Object)
    batten.write(path, pl.DataFrame([objects, pl.Series("n", [1, 2])]))
    assert_same_array(batten.open(path)[0]["w"], WEIGHTS)
    assert read_with_pyarrow(path)["n"].equals(pa.chunked_array([[1, 2]]))


@pytest.mark.parametrize(
    "values",
    [
        pa.array([["a"], None], pa.large_list(pa.string_view())),  # As polars writes them.
        pa.array([{"name": b"a"}], pa.struct({"name": pa.binary_view()})),
        pa.DictionaryArray.from_arrays([0, 1], ["a", None]),
        pa.UnionArray.from_sparse(pa.array([0, 1], "int8"), [pa.array([1, 2]), pa.array("ab")]),
    ],
    ids=lambda values: str(values.type),
)
def test_pandas_gets_columns_that_pyarrow_cannot_convert(tmp_path, values):
    batten.write(tmp_path / "odd.arrow", pa.table({"odd": values, "n": range(len(values))}))
    frame = batten.open(tmp_path / "odd.arrow").to_pandas()
    assert frame["odd"].astype(object).replace({np.nan: None}).tolist() == values.to_pylist()
    assert frame["n"].dtype == np.int64


@pytest.mark.parametrize(
    ("dtype", "later"), [("Int8", 300), ("Int8", 0.5), ("Float32", 0.1), ("float[pyarrow]", 0.1)]
)
def test_a_widened_column_is_not_cast_back_to_its_pandas_dtype(path, dtype, later):
    first = pd.DataFrame({"a": pd.array([1], dtype), "kept": pd.array([1], "UInt8")})
    batten.write(path, first)
    frame = log(path, {"a": later, "kept": 2}).to_pandas()
    assert frame["a"].tolist() == [1, later]
    assert frame["kept"].dtype == "UInt8"


def test_a_later_name_may_join_numbered_columns(path):
    batten.write(path, pd.DataFrame({0: [1]}))
    assert list(log(path, {"0": 2, "b": 3}).to_pandas().columns) == ["0", "b"]


@pytest.mark.parametrize(
    "cells",
    [
        [date(2020, 1, 1), datetime(2020, 1, 1, 5)],
        [datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)],
        [datetime(2020, 1, 1), 5],
        [time(1, tzinfo=UTC)],
        ["a", b"b"],
        [0.5, True],
    ],
    ids=str,
)
def test_objects_from_pandas_are_not_bent_to_one_type(path, cells):
    with pytest.raises(batten.SchemaError, match="field 'a'"):
        batten.write(path, pd.DataFrame({"a": cells}, dtype=object))


def test_objects_from_pandas_are_stored_as_in_records(path):
    columns = {"big": [2**63, None], "day": [None, date(2020, 1, 1)], "number": [1, 0.5]}
    batten.write(path, pd.DataFrame(columns, dtype=object))
    assert read_with_pyarrow(path).to_pydict() == columns


def test_a_named_index_is_stored_even_if_it_is_a_range(path):
    frame = pd.DataFrame({"loss": [4.0, 3.0, 2.0]}, index=pd.RangeIndex(5, 8, name="epoch"))
    with batten.writer(path, sync=False) as writer:
        writer.extend(frame[:2])
        writer.extend(frame[2:])
    assert read_with_pyarrow(path)["epoch"].to_pylist() == [5, 6, 7]
    pd.testing.assert_frame_equal(batten.open(path).to_pandas(), frame)


@pytest.mark.parametrize("is_range_first", [True, False])
def test_the_first_frame_decides_whether_row_numbers_are_stored(path, is_range_first):
    frames = [pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [1, 2]}, index=[7, 3])]
    with batten.writer(path, sync=False) as writer:
        for frame in frames if is_range_first else reversed(frames):
            writer.extend(frame)
    labels = {} if is_range_first else {"__index_level_0__": [7, 3, 0, 1]}
    assert read_with_pyarrow(path).to_pydict() == {"a": [1, 2, 1, 2], **labels}


def test_row_numbers_do_not_break_a_declared_schema(path):
    batten.write(path, pd.DataFrame({"a": [1, 2]}, index=[7, 3]), schema={"a": float})
    assert read_with_pyarrow(path).to_pydict() == {"a": [1.0, 2.0]}


def test_a_type_that_polars_lacks_is_named(tmp_path):
    wide = pa.array([[1]], pa.list_(pa.decimal256(50, 0)))
    batten.write(tmp_path / "wide.arrow", pa.table({"sums": wide}))
    with pytest.raises(batten.UnsupportedError, match="'sums': polars has no decimal256"):
        batten.open(tmp_path / "wide.arrow").to_polars()


@pytest.mark.parametrize("restarts", [False, True])
def test_new_columns_may_come_in_several_frames(tmp_path, restarts):
    batten.write(path := tmp_path / "a.parquet", {"a": [30, 10, 20]})
    twice = (2 * batten.open(path).to_pandas()).rename(columns={"a": "twice"})
    frames = [twice[:2], twice[:0], twice[2:]]
    with batten.writer(path) as log:
        log.add_columns(frame.reset_index(drop=True) if restarts else frame for frame in frames)
    assert batten.open(path).to_arrow().to_pydict() == {"a": [30, 10, 20], "twice": [60, 20, 40]}


def test_new_columns_that_do_not_fit_each_other_name_the_users_file(tmp_path):
    batten.write(path := tmp_path / "a.parquet", {"a": [1, 2]})
    with batten.writer(path) as log, pytest.raises(batten.SchemaError, match=r"a\.parquet: .*'b'"):
        log.add_columns([{"b": 1}, {"b": "text"}])


def test_new_columns_of_a_frame_never_land_on_other_rows_than_its_index_says(tmp_path):
    batten.write(path := tmp_path / "a.parquet", {"a": [30, 10, 20]})
    twice = (2 * batten.open(path).to_pandas()).rename(columns={"a": "twice"})
    with batten.writer(path) as log:
        for shuffled in (
            twice.sort_values("twice"),
            [twice[::-1]],
            {"twice": twice["twice"][::-1]},
            {"outer": {"twice": twice["twice"][::-1]}},
            [twice[2:], twice[:2]],
            [twice[:2], twice[1:2]],
            {"late": twice[2:], "early": twice[:2]}.values(),
            (group for _, group in twice.groupby(twice["twice"] > 30)),
        ):
            with pytest.raises(batten.SchemaError, match=r"a\.parquet.*by position"):
                log.add_columns(shuffled)
        log.add_columns(twice.sort_values("twice").sort_index())
    assert pd.read_parquet(path).to_dict("list") == {"a": [30, 10, 20], "twice": [60, 20, 40]}

    pd.DataFrame({"a": [1, 2, 3]}, index=[7, 2, 9]).to_parquet(path)
    more = pd.read_parquet(path).rename(columns={"a": "b"})
    with batten.writer(path) as log:
        with pytest.raises(batten.SchemaError, match="reset_index"):
            log.add_columns(more)
        log.add_columns(more.reset_index(drop=True))
    assert pd.read_parquet(path)["b"].to_dict() == {7: 1, 2: 2, 9: 3}

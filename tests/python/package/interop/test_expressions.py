"""pyarrow.compute expressions as filters, with pyarrow as the judge."""

import functools
import operator
import pickle

import batten
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import assume, given
from support.layouts import LAYOUTS, place
from support.predicates import PREDICATES, as_pyarrow, awkward_table

TABLE = awkward_table()
ID = pc.field("id")


@pytest.fixture(scope="module", params=LAYOUTS)
def ds(request, tmp_path_factory):
    path = place(tmp_path_factory.mktemp("expressions"), request.param)
    batten.write(path, TABLE, batch_rows=20)
    return batten.open(path)


@given(predicate=PREDICATES)
def test_an_expression_keeps_the_rows_that_it_keeps_in_pyarrow(ds, predicate):
    try:
        expression = as_pyarrow(predicate)
        expected = [{"id": n} for n in TABLE.filter(expression)["id"].to_pylist()]
    except (pa.ArrowException, OverflowError):
        assume(False)
    pieces = pickle.loads(pickle.dumps(ds.pieces(["i?"], expression, target_bytes=2000)))
    assert list(ds.read(["id"], expression)) == expected
    assert [row for table in ds.scan(["id"], expression) for row in table] == expected
    assert [row for piece in pieces for row in piece.read(["id"])] == expected


def test_what_only_pyarrow_can_evaluate_shows_no_other_columns(ds):
    expression = (ID < 9) & (ID * ID > ID + 40)
    expected = TABLE.slice(7, 2).select(["i8"])
    scan = ds.scan(["i8"], expression)
    assert scan.schema.names == ["i8"]
    assert pa.table(scan) == pa.table(scan) == ds.read().read(["i8"], expression).to_arrow()
    assert pa.table(scan) == expected
    assert [piece.read().schema.names for piece in ds.pieces(["i8"], expression)] == [["i8"]]
    assert ds.to_dask(["id"], expression).compute()["id"].tolist() == [7, 8]


def test_loaders_and_deletes_take_expressions(tmp_path):
    batten.write(tmp_path / "t.parquet", TABLE)
    expression = ~(pc.field("f64") < 0.1) & ~pc.field("text").isin(["a", "b"])
    expected = TABLE.filter(expression)["id"].to_pylist()
    loader = batten.Loader(tmp_path / "t.parquet", 1000, columns=["id"], filters=expression)
    assert next(iter(pickle.loads(pickle.dumps(loader))))["id"].tolist() == expected
    with pytest.raises(batten.UnsupportedError, match=r"Loader cannot apply .*multiply"):
        batten.Loader(tmp_path / "t.parquet", 1, filters=ID * 2 > 3)
    with batten.writer(tmp_path / "t.parquet") as log:
        with pytest.raises(batten.UnsupportedError, match=r"delete cannot apply .*multiply"):
            log.delete((ID < 5) & (ID * 2 > 3))
        assert log.delete(pc.scalar(False)) == 0
        assert log.delete(expression) == len(expected)
    assert not set(batten.open(tmp_path / "t.parquet")["id"]) & set(expected)


def test_long_expressions(ds):
    chain = functools.reduce(operator.or_, (n == ID for n in range(0, 2400, 2)))
    assert list(ds.read(["id"], chain)["id"]) == list(range(0, 240, 2))
    gaps = functools.reduce(operator.and_, ((n > ID) | (n < ID) for n in range(1, 240)))
    assert list(ds.read(["id"], gaps)["id"]) == [0]


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        (pc.field("nope") > 1, KeyError, "nope"),
        (ID == "five", batten.SchemaError, "does not fit"),
        (ID + 1, batten.SchemaError, "gives int64"),
        (pc.field(0) > 1, batten.UnsupportedError, "name its fields"),
        (pa.array([True]), TypeError, "is no filter"),
    ],
)
def test_mistakes_show_at_once(ds, expression, error, message):
    with pytest.raises(error, match=message):
        ds.scan(filters=expression)


def test_comparing_a_column_with_a_value_is_an_error(ds):
    column, other = ds["id"], ds["id"]
    for value in (5, 0.5, "a", [1, 2]):
        for compare in (operator.eq, operator.ne):
            with pytest.raises(TypeError, match="filters="):
                compare(column, value)
            with pytest.raises(TypeError, match="filters="):
                compare(value, column)
    assert column != other and column in [None, other, column] and {column: 1}[column] == 1
    assert 5 in column
    assert (column == np.arange(len(ds))).all()

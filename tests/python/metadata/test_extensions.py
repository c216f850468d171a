"""Plain values do not take on another library's extension type, or take it away, unannounced."""

import warnings

import batten
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.layouts import LAYOUTS, place

METRES = pa.field("x", pa.int64(), metadata={"ARROW:extension:name": "units.metres"})
EXTENDED, PLAIN = pa.table([[1]], schema=pa.schema([METRES])), pa.table({"x": [2]})
ORDERS = [((EXTENDED, PLAIN), "as that type"), ((PLAIN, EXTENDED), "as plain ones")]


@pytest.mark.parametrize(("tables", "outcome"), ORDERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_writer_warns(tmp_path, layout, tables, outcome):
    path = place(tmp_path, layout)
    with pytest.warns(match=f"units.metres.*{outcome}"), batten.writer(path, sync=False) as log:
        for table in tables:
            log.extend(table)
    assert list(batten.open(path)) == pa.concat_tables(tables).to_pylist()


@pytest.mark.parametrize(("tables", "outcome"), ORDERS)
def test_a_folder_of_files_warns(tmp_path, tables, outcome):
    for i, table in enumerate(tables):
        pq.write_table(table, tmp_path / f"{i}.parquet")
    with pytest.warns(match=f"1.parquet.*units.metres.*{outcome}"):
        assert len(batten.open(tmp_path)) == 2


def test_nulls_and_records_have_no_type_to_warn_of(tmp_path):
    nulls = pa.table({"x": pa.nulls(1, pa.int64())})
    pq.write_table(EXTENDED, tmp_path / "0.parquet")
    pq.write_table(nulls, tmp_path / "1.parquet")
    with warnings.catch_warnings(action="error"):
        with batten.writer(tmp_path / "0.parquet", sync=False) as log:
            log.extend(nulls)
            log.append({"x": 3})
        assert list(batten.open(tmp_path)["x"]) == [1, None, 3, None]

"""Records with thousands of fields, of which each row may have few."""

import random
import subprocess
import sys

import batten
import pyarrow as pa
import pytest
from support.layouts import LAYOUTS, place, read_with_pyarrow
from support.plain import write_with_pyarrow


def peak_megabytes(code, *arguments):
    """The most memory that a fresh process holds while it runs the code."""
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    script = f"import batten, sys, numpy as np\n{code}\n{report}"
    return int(subprocess.check_output([sys.executable, "-c", script, *arguments])) // 1024


def test_columns_that_a_file_lacks_are_read_without_memory_for_each_row(tmp_path):
    write_with_pyarrow(tmp_path / "a.arrow", pa.table({"i": pa.repeat(True, 10**6)}))
    late = {f"c{i}": [[0.5, "text", [1], {"k": 1}][i % 4]] for i in range(400)}
    write_with_pyarrow(tmp_path / "b.arrow", pa.table(late))
    code = "rows = batten.open(sys.argv[1]).read()\nassert rows[500_000]['c0'] is None"
    assert peak_megabytes(code, tmp_path) < 300  # Their buffers add up to 2,800 MB.


def test_sparse_records_are_written_in_bounded_memory(tmp_path):
    code = "batten.write(sys.argv[1], ({f'm{i % 1000}': 1.0} for i in range(100_000)), sync=False)"
    assert peak_megabytes(code, tmp_path / "a.parquet") < 500  # As one batch, they take 800 MB.
    column = read_with_pyarrow(tmp_path / "a.parquet")["m999"].to_pylist()
    assert column == ([None] * 999 + [1.0]) * 100


@pytest.mark.filterwarnings("ignore:.*widened")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_fields_are_found_by_name_in_any_order(tmp_path, layout):
    rng, names = random.Random(0), [f"layer{i}" for i in range(300)]
    records = [
        {name: rng.random() for name in rng.sample(names, size)} for size in (9, 200, 300, 1, 8)
    ]
    path = place(tmp_path, layout)
    with batten.writer(path, sync=False) as writer:
        for record in records:
            writer.append(record)
            writer.extend(pa.Table.from_pylist([record]))
    wanted = rng.sample(names, 250)
    rows = [{name: record.get(name) for name in wanted} for record in records for _ in range(2)]
    assert list(batten.open(path).read(wanted)) == rows


def test_a_duplicated_name_among_many_is_refused_and_hides_no_other(tmp_path):
    names = [f"c{i}" for i in range(20)] + ["c3"]
    table = pa.Table.from_arrays([[i] for i in range(21)], names)
    rows = batten.open(write_with_pyarrow(tmp_path / "a.arrow", table))
    assert [rows[name][0] for name in names if name != "c3"] == [0, 1, 2, *range(4, 20)]
    with pytest.raises(KeyError, match="2 fields have it"):
        rows["c3"]
    assert [name in rows.schema for name in ("c3", "c19", "c20", "c1\0", 3)] == [
        True,
        True,
        False,
        False,
        False,
    ]

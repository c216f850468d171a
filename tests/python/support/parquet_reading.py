"""Checks that every way of reading part of a Parquet file agrees with the whole."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from support.arrow_strategies import assert_same


def written_by_pyarrow(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def assert_parts_match(dataset, wanted, most_rows=200, seed=0):
    """Single rows, slices and a take. The expected rows are slices, which every type allows."""
    count, rng = wanted.num_rows, np.random.default_rng(seed)
    if count == 0:
        return
    for start in (count - 1, *rng.integers(count, size=3).tolist(), 0):
        length = int(rng.choice([1, rng.integers(1, most_rows + 1)]))
        got = dataset[start : start + length].to_arrow()
        assert_same(got, wanted.slice(start, length), check_types=False)
    rows = sorted(set(rng.integers(count, size=8).tolist()))
    picked = pa.concat_tables(wanted.slice(row, 1) for row in rows)
    assert_same(dataset.take(rows).to_arrow(), picked, check_types=False)

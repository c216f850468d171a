"""Checks that every way of reading part of a Parquet file agrees with the whole."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import strategies as st
from support.arrow_strategies import assert_same

CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
PAGE_OPTIONS = st.fixed_dictionaries(
    {
        "compression": st.sampled_from(CODECS),
        "data_page_version": st.sampled_from(["1.0", "2.0"]),
        "data_page_size": st.sampled_from([1, 200, 1 << 20]),
        "write_batch_size": st.sampled_from([3, 50, 1024]),
        "use_dictionary": st.booleans(),
        "dictionary_pagesize_limit": st.sampled_from([30, 1 << 20]),
        "row_group_size": st.sampled_from([40, 1 << 20]),
        "write_page_index": st.booleans(),
        "write_page_checksum": st.booleans(),
        "store_schema": st.booleans(),
        "store_decimal_as_integer": st.booleans(),
    }
)

NUMBERS = [pa.int32(), pa.int64(), pa.int8(), pa.uint16(), pa.uint64(), pa.timestamp("us")]
BYTES = [pa.string(), pa.large_binary()]
FIXED = [pa.binary(5), pa.float16(), pa.decimal128(12, 2), pa.decimal128(30, 2)]
ENCODINGS = {
    "PLAIN": [pa.bool_(), pa.decimal256(50, 0), *FIXED],
    "RLE": [pa.bool_()],
    "DELTA_BINARY_PACKED": NUMBERS,
    "DELTA_LENGTH_BYTE_ARRAY": BYTES,
    "DELTA_BYTE_ARRAY": BYTES + FIXED,
    "BYTE_STREAM_SPLIT": [pa.float32(), pa.float64(), *NUMBERS, *FIXED],
}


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

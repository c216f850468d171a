"""Values in a form that compares exactly, and pyarrow's reading of any single-file layout."""

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SUFFIXES = (".parquet", ".arrow", ".arrows")


def read_with_pyarrow(path):
    if path.suffix == ".parquet":
        table = pq.read_table(path)
    else:
        opener = pa.ipc.open_file if path.suffix == ".arrow" else pa.ipc.open_stream
        table = opener(path.read_bytes()).read_all()
    table.validate(full=True)
    return table


def write_with_pyarrow(path, table):
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    else:
        opener = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
        with opener(path, table.schema) as writer:
            writer.write_table(table)
    return path


def log(path, *records, **options):
    """Appends each record in a commit of its own."""
    with batten.writer(path, sync=False, **options) as writer:
        for record in records:
            writer.append(record)
    return batten.open(path)


def plain(value):
    """Nested lists and dicts, with None for what is masked."""
    if isinstance(value, np.ndarray | batten.Ragged):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def assert_same_array(got, wanted):
    """A plain, read-only ndarray with the dtype, the shape and the very bits."""
    assert type(got) is np.ndarray
    assert not got.flags.writeable
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes()

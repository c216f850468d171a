"""Reading what a power cut left, with Batten and with pyarrow."""

import os
from pathlib import Path

import batten
import pyarrow as pa
import pyarrow.parquet as pq

from power_cuts.rows import State, new_id, record_of


class BrokenInvariantError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise BrokenInvariantError(message)


def state_of(table, reader, absent=()):
    """Checks each row's values. The columns in `absent` may be missing from the table."""
    has_twin = "twin" in table.column_names
    rows = table.to_pylist()
    for row in rows:
        wanted = record_of(row["id"], has_twin)
        found = {name: value for name, value in row.items() if value is not None}
        found = {name: wanted[name] for name in absent} | found
        require(found == wanted, f"{reader} finds wrong values in the row with id {row['id']}")
    note = (table.schema.metadata or {}).get(b"note")
    return State(tuple(row["id"] for row in rows), has_twin, note and note.decode())


def read_with_batten(path):
    """The state, and the files that hold it."""
    try:
        dataset = batten.open(path, checksums="always", threads=1)
    except FileNotFoundError:
        return State(), []
    with dataset:
        require(not dataset.is_cut, "Batten finds the file cut short")
        return state_of(pa.table(dataset.read()), "Batten"), dataset.files


def read_with_pyarrow(file):
    """Each way in which pyarrow reads the file. An Arrow file is also a stream after its magic."""
    content = pa.py_buffer(Path(file).read_bytes())
    if file.endswith(".parquet"):
        return [pq.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)]
    if file.endswith(".arrow"):
        return [pa.ipc.open_file(content).read_all(), pa.ipc.open_stream(content[8:]).read_all()]
    return [pa.ipc.open_stream(content).read_all()]


def ids_in_parts(parts):
    tables = (read_with_pyarrow(str(part))[0] for part in parts)
    return sorted(id for table in tables for id in state_of(table, "pyarrow", ["k"]).ids)


def require_allowed(state, allowed, reader):
    require(state in allowed, f"{reader} finds {state}, and not one of {allowed}")


def read(path, allowed):
    """Returns the state at `path`, which must be one of those allowed, for every reader."""
    state, files = read_with_batten(path)
    require_allowed(state, allowed, "Batten")
    if os.path.isdir(path):
        require(ids_in_parts(files) == sorted(state.ids), "pyarrow finds other rows in the parts")
    elif files:
        # The footer and the stream of an Arrow file are switched together, so one may be ahead.
        for table in read_with_pyarrow(path):
            require_allowed(state_of(table, "pyarrow"), allowed, "pyarrow")
    if files:
        batten.verify(path, threads=1)
    return state


def resume(path, options, state):
    """A writer must go on from the state, and leave no part that a glob would wrongly find."""
    id = new_id(1 << 20, is_late=False)
    with batten.writer(path, threads=1, **options) as writer:
        require(len(writer) == len(state.ids), f"a writer resumes with {len(writer)} rows")
        writer.append(record_of(id, state.has_twin))
    state = read(path, [state._replace(ids=(*state.ids, id))])
    if os.path.isdir(path):
        parts = Path(path).rglob("part-*")
        require(ids_in_parts(parts) == sorted(state.ids), "a glob finds other rows after resuming")

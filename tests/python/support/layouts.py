"""The four layouts, and how other libraries read each."""

import json
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FILES = ["run.parquet", "run.arrow", "run.arrows"]
LAYOUTS = [*FILES, "run/"]


def place(folder, layout):
    """A path as text, since a Path would drop the slash that asks for a folder."""
    return f"{folder}/{layout}"


def manifest_lines(folder):
    text = Path(folder, "_MANIFEST.jsonl").read_text()
    return [json.loads(line) for line in text.splitlines()]


def part_files(folder):
    return sorted(Path(folder).glob("part-*"))


def read_with_pyarrow(path):
    """The file as it lies; for a folder, every part that a glob finds."""
    path = Path(path)
    if path.is_dir():
        tables = [read_with_pyarrow(part) for part in part_files(path)]
        return pa.concat_tables(tables, promote_options="permissive")
    if path.suffix == ".parquet":
        return pq.ParquetFile(path, page_checksum_verification=True).read()
    with pa.OSFile(str(path)) as file:
        table = (pa.ipc.open_stream if path.suffix == ".arrows" else pa.ipc.open_file)(
            file
        ).read_all()
    table.validate(full=True)
    return table


def column_by_each_reader(path, name):
    """The column's values as each library that reads this single file's layout sees them."""
    found = {"pyarrow": read_with_pyarrow(path)[name].to_pylist()}
    if path.endswith(".arrow"):
        found["polars"] = pl.read_ipc(Path(path).read_bytes())[name].to_list()
    if path.endswith(".parquet"):
        found["polars"] = pl.read_parquet(path)[name].to_list()
        rows = duckdb.execute(f'select "{name}" from read_parquet(?)', [path]).fetchall()
        found["duckdb"] = [value for (value,) in rows]
    return found

"""The same rows in each kind of source, written by pyarrow."""

import io

import batten
import pyarrow as pa
import pyarrow.parquet as pq

FILE_KINDS = ("parquet", "arrow", "arrows")
SOURCE_KINDS = (*FILE_KINDS, "folder", "bytes", "table")


def write_with_pyarrow(path, table, batch_rows=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix not in (".arrow", ".arrows"):
        pq.write_table(table, path, row_group_size=batch_rows, **options)
        return path
    new = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
    with new(str(path), table.schema) as writer:
        writer.write_table(table, batch_rows)
    return path


def open_as(kind, folder, table, batch_rows=None):
    """A Dataset or Table of `table`. A folder has three files, one of each format."""
    if kind == "folder":
        third = len(table) // 3
        parts = table.slice(0, third), table.slice(third, third), table.slice(2 * third)
        for number, (ending, part) in enumerate(zip(FILE_KINDS, parts, strict=True)):
            write_with_pyarrow(folder / "parts" / f"{number}.{ending}", part, batch_rows)
        return batten.open(folder / "parts")
    ending = kind if kind in FILE_KINDS else "arrows"
    path = write_with_pyarrow(folder / f"rows.{ending}", table, batch_rows)
    dataset = batten.open(path.read_bytes() if kind == "bytes" else path)
    return dataset.read() if kind == "table" else dataset


class CountedFile(io.FileIO):
    """A file that counts the bytes read from it."""

    bytes_read = 0

    def read(self, size=-1):
        content = super().read(size)
        self.bytes_read += len(content)
        return content

    def readinto(self, buffer):
        size = super().readinto(buffer)
        self.bytes_read += size
        return size

"""Reads files that pyarrow wrote with its defaults into Arrow memory, beside three other readers.

python bench/read_parquet.py [audio] [events] [orders] [wide]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import batten
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from harness import load_workloads, race, report_speedup, scratch_folder

GOALS = {"audio": 2.5, "events": 2, "orders": 1.2, "wide": 3}


def input_file(name: str, codec: str) -> Path:
    """Written once for each version of pyarrow, and then kept."""
    path = scratch_folder() / f"{name}.{codec}.pyarrow-{pa.__version__}.parquet"
    if not path.exists():
        workloads = load_workloads()
        data = getattr(workloads, name)()
        table = workloads.as_lists(data) if name == "audio" else data
        partial = path.with_suffix(".tmp")
        row_group_size = 100 if name == "wide" else None
        pq.write_table(table, partial, compression=codec, row_group_size=row_group_size)
        partial.rename(path)
    return path


def readers(path: Path, columns: list[str] | None) -> dict[str, Callable[[], object]]:
    """Each opens the file anew. A polars frame is Arrow memory as it is, so it is not converted."""
    connection = duckdb.connect()
    return {
        "batten": lambda: batten.open(path).read(columns).to_arrow(),
        "pyarrow": lambda: pq.ParquetFile(path, memory_map=True).read(columns),
        "polars": lambda: pl.read_parquet(path, columns=columns),
        "duckdb": lambda: (
            connection.read_parquet(str(path)).select(*columns or "*").to_arrow_table()
        ),
    }


def main() -> None:
    for name in sys.argv[1:] or GOALS:
        for codec in ("snappy", "zstd"):
            contenders = readers(input_file(name, codec), ["c1000"] if name == "wide" else None)
            if contenders["batten"]() != contenders["pyarrow"]():
                sys.exit(f"Batten and pyarrow read different values from {name}.")
            report_speedup(f"read {name}, {codec}", race(contenders, rounds=5), GOALS[name])


if __name__ == "__main__":
    main()

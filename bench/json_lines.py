"""Times `batten convert`, as a new process, to and from JSON Lines, beside DuckDB and polars."""

import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import floors
import polars as pl
import pyarrow.json
import pyarrow.parquet as pq
import workloads
from harness import compare, fresh, holds, scratch_folder

ROWS = 200_000
FOLDER = scratch_folder() / "json"


def convert(
    job: str, source: Path, suffix: str, with_polars: Callable, is_right: Callable[[Path], bool]
) -> Path:
    """Returns the file that Batten made."""
    converters = {
        "Batten": lambda to: subprocess.run(
            ["batten", "convert", source, to, "--no-sync"], check=True
        ),
        "DuckDB": lambda to: duckdb.sql(f"copy (from '{source}') to '{to}'"),
        "polars": with_polars,
    }

    def convert_anew(name: str) -> Path:
        target = fresh(FOLDER / f"{name}{suffix}")
        converters[name](target)
        return target

    ours = convert_anew("Batten")
    contenders = {name: partial(convert_anew, name) for name in converters}
    compare(job, contenders, is_right, floors.write(ours.stat().st_size), least_lead=1)
    return ours


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    orders, source = workloads.orders().slice(0, ROWS), FOLDER / "orders.parquet"
    pq.write_table(orders, source)
    text = convert(
        f"{ROWS:,} `orders()`, Parquet to JSON Lines",
        source,
        ".jsonl",
        lambda to: pl.scan_parquet(source).sink_ndjson(to),
        lambda path: holds(orders)(pyarrow.json.read_json(path)),
    )
    convert(
        f"{ROWS:,} `orders()`, JSON Lines to Parquet",
        text,
        ".parquet",
        lambda to: pl.scan_ndjson(text).sink_parquet(to),
        lambda path: holds(orders)(pq.read_table(path)),
    )
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()

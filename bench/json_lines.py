"""Times `batten convert` to and from JSON Lines, beside DuckDB and polars. There is no goal."""

import subprocess

import duckdb
import polars as pl
import pyarrow.json
import pyarrow.parquet as pq
from harness import load_workloads, race, scratch_folder

ROWS = 200_000


def convert(source: str, target: str) -> None:
    subprocess.run(["batten", "convert", source, target, "--force", "--no-sync"], check=True)


def report(job: str, seconds: dict[str, float]) -> None:
    print(f"| {job} | {', '.join(f'{name} {s * 1e3:.0f} ms' for name, s in seconds.items())} |")


def main() -> None:
    names = ("source.parquet", "ours.jsonl", "theirs.jsonl", "ours.parquet", "theirs.parquet")
    paths = [scratch_folder() / f"json-{name}" for name in names]
    source, our_text, their_text, our_copy, their_copy = map(str, paths)
    pq.write_table(load_workloads().orders().slice(0, ROWS), source)

    printing = {
        "batten": lambda: convert(source, our_text),
        "duckdb": lambda: duckdb.sql(f"copy (from '{source}') to '{their_text}' (format json)"),
        "polars": lambda: pl.scan_parquet(source).sink_ndjson(their_text),
    }
    report(f"{ROWS:,} orders, Parquet to JSON Lines", race(printing, rounds=3))
    reading = {
        "batten": lambda: convert(our_text, our_copy),
        "duckdb": lambda: duckdb.sql(f"copy (from '{our_text}') to '{their_copy}'"),
        "polars": lambda: pl.scan_ndjson(our_text).sink_parquet(their_copy),
    }
    report(f"{ROWS:,} orders, JSON Lines to Parquet", race(reading, rounds=3))

    got = pq.read_table(our_copy)
    options = pyarrow.json.ParseOptions(explicit_schema=got.schema)
    assert got.num_rows == ROWS
    assert got == pyarrow.json.read_json(our_text, parse_options=options)
    for path in paths:
        path.unlink()


if __name__ == "__main__":
    main()

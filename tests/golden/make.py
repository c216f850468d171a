"""Writes tests/golden/<version>/ with the installed Batten, for every later version to read.

Run it once for a release that stores anything differently. A folder that exists is never remade.
"""

import os
import pickle
import shutil
import struct
import sys
import warnings
from pathlib import Path

import batten
import contents
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from contents import HERE, URL, record, records
from make_tables import make_tables

BLOCK = 4096


def open_log(path):
    format = "arrow" if path.endswith("-arrow/") else None
    log = batten.writer(path, format=format, metadata=contents.METADATA)
    log.append(record(0))
    log.extend(records(1, 2))
    return log


def make_crashed(name):
    """Leaves all that a commit writes but its last step, as a crash just before that does."""
    path = Path(name, "_MANIFEST.jsonl") if name.endswith("/") else Path(name)
    with open_log(name) as log:
        before = path.read_bytes()
        log.append(record(3))
        after = path.read_bytes()
    if name.endswith("/"):
        path.write_bytes(after[: len(before) + 30])
    elif name.endswith(".arrows"):
        path.write_bytes(before + after[len(before) :])
    else:
        assert len(before) == len(after), "the file grew"
        path.write_bytes(after[:-10] + before[-10:])


def make_growing(name):
    """A closed file, and the last block as a writer first puts it behind that to make room."""
    open_log(name).close()
    closed = Path(name).read_bytes()
    with batten.writer(name) as log:
        log.append(record(3))
        grown = Path(name).read_bytes()
    (length,) = struct.unpack("<I", closed[-8:-4])
    trailer = struct.pack("<I", length + len(grown) - len(closed)) + b"PAR1"
    Path(name).write_bytes(closed.ljust(len(grown) - BLOCK, b"\0") + grown[-BLOCK:-8] + trailer)


def make_history():
    """A manifest with every kind of line."""
    batten.writer("history/", schema={"gone": str}).close()
    batten.write("history/", [{"n": 10}])
    with batten.writer("history/") as log:
        log.append({"n": 11})
    batten.compact("history/")
    with batten.writer("history/") as log, warnings.catch_warnings(action="ignore"):
        log.extend([{"n": 12, "x": 0.5}, {"n": 13}])
        log.append({"n": 14})
        log.truncate(4)
        log.truncate(3)
        log.append({"n": 16, "x": 1.5})


def make_files():
    for ending in contents.ENDINGS:
        open_log(f"closed{ending}").close()
        make_crashed(f"crashed{ending}")
    make_growing("growing.parquet")
    make_history()
    batten.write("partitioned/", contents.PARTITIONED, partition_by=["site", "day"])
    values = {**contents.VALUES, **contents.SCALARS, "ragged": contents.RAGGED}
    for ending in (".parquet", ".arrow"):
        batten.write(f"values{ending}", [values, {}])
    batten.write("types.parquet", contents.PARQUET_TYPES)
    batten.write("types.arrow", contents.ARROW_TYPES)
    Path("codecs").mkdir()
    for name, options in contents.CODECS.items():
        batten.write(f"codecs/{name}", contents.REPETITIVE, **options)
    pq.write_table(pa.table({"epoch": [0, 1, 2]}), "foreign.parquet")
    os.utime("foreign.parquet", (contents.FOREIGN_TIME,) * 2)


def damage_found():
    content = bytearray(Path("closed.arrow").read_bytes())
    content[content.index(record(0)["weights"]["fc1"].tobytes())] ^= 1
    fsspec.filesystem("memory").pipe(f"{URL}/damaged.arrow", bytes(content))
    try:
        batten.verify(f"{URL}/damaged.arrow")
    except batten.CorruptError as error:
        return error
    raise AssertionError("the damage went unseen")


def things_to_pickle():
    def here(name, **options):
        return batten.open(f"{HERE}/{name}", **options)

    fsspec.filesystem("memory").pipe(f"{URL}/closed.parquet", Path("closed.parquet").read_bytes())
    sources = {
        "parquet": here("closed.parquet", checksums="always", threads=1, int96_unit="us"),
        "arrow": here("crashed.arrow", max_footer_bytes=1 << 20, max_decoded_bytes=1 << 21),
        "arrows": here("closed.arrows"),
        "folder": here("closed-parquet"),
        "glob": here("closed-arrow/*.arrow"),
        "paths": batten.open([f"{HERE}/closed-arrow/part-00000{i}.arrow" for i in (0, 1)]),
        "bytes": batten.open(Path("closed.parquet").read_bytes()),
        "url": batten.open(f"{URL}/closed.parquet", storage_options={"key": "kept"}),
    }
    filters = [
        [("epoch", "in", [2, 7]), ("loss", "<", 0.3), ("split", "!=", "s1")],
        [("epoch", "not in", [0, 2]), ("loss", ">=", 0.5), ("loss", "<=", 0.5), ("epoch", ">", 0)],
    ]
    for name, dataset in sources.items():
        yield f"dataset-{name}", dataset
        yield f"pieces-{name}", dataset.pieces([("weights", "fc1"), "epoch"], filters)
    for name in ("parquet", "folder", "bytes", "url"):
        yield f"column-{name}", sources[name]["weights"]["fc1"][::-2]
    for name, path in [("foreign", "foreign.parquet"), ("partitioned", "partitioned")]:
        yield f"other-{name}", (here(path), here(path).pieces())
    yield "other-history", (here("history"), here("history").pieces())
    for name in ("values", "types"):
        yield f"table-{name}", here(f"{name}.arrow").read()
    yield "schema", here("types.arrow").schema
    yield "ragged", batten.ragged(contents.RAGGED)
    yield "damage", damage_found()
    names = [name for name in batten.__all__ if name.endswith("Error")]
    errors = [getattr(batten, name)("why") for name in names]
    yield "errors", [*errors, batten._errors.OutOfMemoryError("why")]


def make_handles():
    Path("pickles").mkdir()
    for name, thing in things_to_pickle():
        Path(f"pickles/{name}.pickle").write_bytes(pickle.dumps(thing, 5))

    # What the C library serializes is the first part of an object's state.
    log = batten.open(f"{HERE}/closed.parquet")
    handles = {
        "schema": log.schema.__getstate__(),
        "table": log.read().__reduce_ex__(4)[2][0],
        "dataset": log.__getstate__()[0],
        "column": log["epoch"][::-2].__getstate__()[0],
        "piece": log.pieces(["epoch"], [("loss", "<", 1)])[0].__getstate__()[0],
    }
    Path("handles").mkdir()
    for name, content in handles.items():
        Path(f"handles/{name}.handle").write_bytes(content)


def main():
    folder = Path(__file__).resolve().with_name(batten.__version__)
    if folder.exists():
        sys.exit(f"{folder} exists, and what a release wrote must stay as it is")
    folder.mkdir()
    os.chdir(folder)
    try:
        make_files()
        make_handles()
        Path("tables").mkdir()
        os.chdir("tables")
        make_tables()
    except BaseException:
        shutil.rmtree(folder)
        raise


if __name__ == "__main__":
    main()

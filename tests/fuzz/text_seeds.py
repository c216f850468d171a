"""The seeds of the targets whose input is text, and the sample files that they are applied to."""

import datetime
import decimal
import json
import re
import struct
import tempfile
import uuid

import batten
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def write_types(path):
    """Small row groups of ascending values, so that a filter on any column can prune some."""
    ids = range(48)
    counts = pa.array([None if n % 7 == 3 else n for n in ids], pa.int64())
    days = counts.cast(pa.int32())
    floats = [{5: float("nan"), 6: -0.0, 47: float("inf")}.get(n, n / 10 - 1) for n in ids]
    words = pa.array([None if n < 8 else f"w{n // 3:02}é" for n in ids])
    columns = {
        "id": pa.array(ids),
        "i8": pa.array([n * 5 - 128 for n in ids], pa.int8()),
        "u64": pa.array([2**64 - 48 + n if n > 20 else n for n in ids], pa.uint64()),
        "f2": pa.array(np.array(floats, "f2")),
        "f4": pa.array(floats, pa.float32()),
        "f8": pa.array(floats),
        "ok": pa.array([n > 11 for n in ids]),
        "text": words,
        "tag": words.dictionary_encode(),
        "raw": words.cast(pa.binary()),
        "cost": pa.array([decimal.Decimal(n - 9) / 4 for n in ids], pa.decimal128(20, 2)),
        "day": days.cast(pa.date32()),
        "at": counts.cast(pa.timestamp("ms", "UTC")),
        "clock": pa.array([datetime.time(n // 2, n) for n in ids]),
        "took": counts.cast(pa.duration("ns")),
        "key": pa.array([uuid.UUID(int=n).bytes for n in ids], pa.uuid()),
        "val/loss": pa.array([{"a b": n, "c": {"d": str(n)}} if n % 9 else None for n in ids]),
        "items": pa.array([[n] if n % 5 else None for n in ids]),
    }
    table = pa.table(columns)
    blooms = {name: {"ndv": 8} for name in ["i8", "u64", "f4", "f8", "text", "cost", "day", "key"]}
    paged = {"write_page_index": True, "data_page_size": 1, "write_batch_size": 4}
    pq.write_table(
        table, path, row_group_size=16, compression="none", bloom_filter_options=blooms, **paged
    )


def filter_seeds():
    yield from (
        text.encode()
        for text in [
            "id < 9 and i8 >= -1.2e2 or u64 in (3, 18446744073709551615, null)",
            "f2 == 0.1 || f4 != nan && f8 <> -0\nf8 <= inf or f4 = 0.3\nok = true",
            "text in ['w03é', \"it''s\"] or tag not in (w04é) or `raw` > w1",
            "cost == -1.25 or cost > 1e0",
            "day = 1970-01-09 or at >= 1970-01-01T01:00:00.025+01:00",
            "clock < 12:30:00.5 and took in (7ns, 15ms, PT90S)",
            "key == 00000000-0000-0000-0000-00000000000a",
            "'val/loss.a b' > 3 and val/loss.c.d is not null or items IS NULL",
            "val/*",
            "val/loss.*.d",
        ]
    )


def trees_of(node):
    """In the order in which fuzz_state.c replaces them."""
    for name, value in node.items():
        if name == "batten:tree":
            yield value
        elif isinstance(value, dict):
            yield from trees_of(value)


def state_seeds(path):
    weights = np.arange(12, dtype="f4").reshape(3, 4)
    tree = {
        "model": {"w": weights, "mask": np.array([True, False]), "step": np.array(3)},
        "tied": (weights.T, weights[::-2, 1:], np.zeros(2, "M8[s]"), np.zeros((0, 2), "c8")),
        7: [None, True, -1, 0.5, float("nan"), 1j, -(2**70), "é", b"\xff", (), {}],
    }
    batten.write(path, [{"state": batten.state(tree)}], sync=False)
    (row,) = pa.ipc.open_file(path).read_all().to_pylist()
    trees = list(trees_of(row))
    yield "\n".join(trees).encode()
    for first in ['["label", "x", ["field", "model"]]', '["list", ["complex", ["float", 1], 2.5]]']:
        yield "\n".join([first, *trees[1:]]).encode()


def write_pair(samples):
    """Two tables, of which the second has widened columns and one more."""
    rank = pa.DictionaryArray.from_arrays(pa.array([1, 0, 1], "int8"), [4, 2], ordered=True)
    shared = {"e": ["b", None, "a"], "rank": rank, "g": [b"", b"", b""]}
    narrow = {**shared, "n": [1, 2, 3], "s": [{"x": [1]}] * 3}
    wide = {**shared, "n": [0.5, None, 3], "s": [{"x": [0.5], "y": 1}] * 3, "late": [1, 2, 3]}
    for name, columns in [("narrow.arrow", narrow), ("wide.arrow", wide)]:
        table = pa.table(columns)
        with pa.ipc.new_file(samples / name, table.schema) as writer:
            writer.write_table(table)


def pandas_note(start, index):
    kinds = {"e": "object", "rank": "int8", "n": "Int64", "s": "object", "late": "int64"}
    columns = [
        {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": kind}
        for name, kind in kinds.items()
    ]
    index = index or {"kind": "range", "name": "i", "start": start, "stop": start + 3, "step": 1}
    labels = [{"name": None, "pandas_type": "unicode", "numpy_type": "object"}]
    return {"index_columns": [index], "column_indexes": labels, "columns": columns}


def geo_note(box, authority, code):
    entry = {
        "encoding": "WKB",
        "bbox": box,
        "geometry_types": ["Point", authority],
        "crs": {"id": {"authority": authority, "code": code}},
        "edges": "spherical",
        "orientation": "counterclockwise",
        "epoch": 2020.5,
        "covering": {"bbox": {"xmin": ["s", "x"]}},
    }
    return {"primary_column": "e", "columns": {"e": entry, "g": entry, "late": {}}}


def awkward_node(name, *children):
    node = {"field_name": name, "record_is_tuple": True, "node_parameters": {"__record__": "p"}}
    return {**node, "node_type": "ListOffsetArray", "subfield_metadata": children}


def metadata_seeds(scratch):
    fields = [awkward_node(name) for name in ["e", "rank", "g", "n"]]
    fields.append(awkward_node("s", awkward_node("x", awkward_node("item"))))
    rows = [{"optiontype_fields": ["n"]}, {"record_is_scalar": True}, {"option_type": False}]
    features = {"info": {"features": {"e": {"dtype": "string"}, "n": {"dtype": "int64"}}}}
    documents = [
        ("pandas", pandas_note(3, None), pandas_note(0, None)),
        ("pandas", pandas_note(0, "e"), pandas_note(0, "n")),
        ("geo", geo_note([0, 0, 1, 1], "OGC", "CRS84"), geo_note([-1, 0, 2, 0.5], "EPSG", 4326)),
        ("geo", geo_note([0, 0, 0, 1, 1, 1], "A", 1), geo_note([0, 0, 0, 2, 2, 2], "A", 1)),
        ("awkward_array_metadata", *[{node["field_name"]: node for node in fields}] * 2),
        ("awkward_array_metadata", *[awkward_node(None, *fields)] * 2),
        ("ak:parameters", rows, rows),
        ("huggingface", features, features),
    ]
    for key, *notes in documents:
        yield "\f".join([key, *map(json.dumps, notes)]).encode()
    for key in ["batten.categories", "_PL_ENUM_VALUES2", "_PL_ENUM_VALUES"]:
        yield f"{key}\f1;a1;b1;41;2\f1;a1;b1;41;22;é".encode()
        yield f"{key}\f1;41;2\f1;41;21;7".encode()
    yield b"ARROW:extension:name\fa.b\farrow.json"
    yield b"avro.schema\f{}\f{}"

    with batten.writer(scratch / "edited.parquet", sync=False) as log:
        log.extend({"n": range(6), "m": range(6)})
        log.delete("n in (1, 3)")
        log.drop_columns("m")
        log.keep_last(3)
    history = pq.read_metadata(scratch / "edited.parquet").metadata[b"batten:history"]
    term = json.loads(history.splitlines()[0])["before"][2]
    yield b"batten:history\f%s\f[1,0,%d,2,%d]" % (history, term, term)


def loader_seeds():
    for shuffle in range(3):
        for ranks, workers, position in [(1, 1, 0), (3, 2, 7)]:
            options = [shuffle, 5, ranks - 1, ranks, workers - 1, workers, shuffle % 2, 1]
            yield struct.pack("<8B9Q", *options, 9, 2, position, *[0] * 6)


def packed(files, parts):
    """The input of fuzz_directory.c. Data files go into `parts`, and are referred to by name."""
    entries = []
    for path, content in sorted(files.items()):
        if path.endswith((".parquet", ".arrow")):
            stocked = [part for part in parts.iterdir() if part.read_bytes() == content]
            part = stocked[0] if stocked else parts / str(len(list(parts.iterdir())))
            part.write_bytes(content)
            content = b"=" + part.name.encode()
        entries.append(path.encode() + b"\n" + re.sub(rb', "crc32": "\w+"', b"", content))
    return b"\f".join(entries)


def folder_states(url):
    """A folder's files after its first commits, after edits, and once it has a checkpoint."""
    store, root = fsspec.url_to_fs(url)

    def files():
        return {path.removeprefix(f"{root}/"): store.cat(path) for path in store.find(root)}

    with batten.writer(url, partition_by="k", sync=False) as log:
        log.extend({"n": [0, 1], "k": [0, 1]}, key="a")
        log.extend({"n": [2, 3], "k": [0, 0]})
        yield files()
        log.add_columns({"text": list("abcd")})
        log.delete("n == 2")
        log.drop_columns("text")
        yield files()
        for n in range(70):
            log.update_metadata({"a": str(n)})
            if "_CHECKPOINT.jsonl" in files():
                break
        log.append({"n": 4, "k": 1})
    last = files()
    # Log objects count down. Those before the checkpoint are large, and opening needs none of them.
    for path in sorted(path for path in last if re.match(r"_COMMITS/\d", path))[1:]:
        del last[path]
    yield last


def other_tables():
    def parquet(rows):
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(rows), sink, store_schema=False)
        return sink.getvalue().to_pybytes()

    def lines(*values):
        return "".join(json.dumps(value) + "\n" for value in values).encode()

    data, log = parquet([{"n": 1}]), "_delta_log/0000000000000000000"
    both = {"k=a b/1.parquet": data, "k=2/2.parquet": data}
    first, second = {"path": "k=a%20b/1.parquet"}, {"path": "k=2/2.parquet"}
    protocol = {"protocol": {"readerFeatures": ["v2Checkpoint"]}}
    columns = {"metaData": {"schemaString": "{}", "partitionColumns": ["k"]}}
    removal = {"remove": {**first, "deletionVector": {"storageType": "u"}}}
    later = {f"{log}1.json": lines(removal, {"add": second})}
    yield {**both, f"{log}0.json": lines(protocol, columns, {"add": first}), **later}
    checkpoint = parquet([{"add": first}])
    yield {**both, f"{log}0.checkpoint.1.1.parquet": checkpoint, **later}
    sidecar = {f"{log}0.checkpoint.a.json": lines({"sidecar": {"path": "s.parquet"}})}
    yield {**both, **sidecar, "_delta_log/_sidecars/s.parquet": checkpoint, **later}

    fields = [{"id": 1, "name": "n", "type": {"fields": [{"id": 2, "name": "m"}]}}]
    totals = {"total-data-files": "1", "total-delete-files": "0"}
    iceberg = {
        "current-snapshot-id": 5,
        "snapshots": [{"snapshot-id": 5, "summary": totals}],
        "current-schema-id": 1,
        "schemas": [{"schema-id": n, "fields": fields} for n in range(2)],
    }
    yield {"data/1.parquet": data, "metadata/v1.metadata.json": lines(iceberg)}
    yield {"k=1/a_0-1_20.parquet": data, ".hoodie/20.commit": b"", ".hoodie/timeline/3.commit": b""}
    saved = {"_data_files": [{"filename": "a.arrow"}], "_indices_data_files": []}
    arrows = {"a.arrow": data, "cache-1.arrow": data, "dataset_info.json": b"{}"}
    yield from (arrows, {**arrows, "state.json": lines(saved)})
    partitions = ["k=1/day=2024-02-29", "k=-0.5/day=__HIVE_DEFAULT_PARTITION__", "k=%C3%A9/day="]
    yield {f"{folder}/part-1.parquet": data for folder in partitions} | {"_SUCCESS": b""}


def directory_seeds(parts):
    with tempfile.TemporaryDirectory() as local:
        directories = [*folder_states(f"{local}/"), *folder_states("memory://log/")]
    for files in [*directories, *other_tables()]:
        text = packed(files, parts)
        yield from (text + b"\f" * extra for extra in range(4))

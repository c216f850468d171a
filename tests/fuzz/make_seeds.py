"""Writes the fuzzers' seeds: FOLDER/TARGET/*, and in FOLDER/files what some of them refer to.

The same versions of Batten, NumPy and pyarrow give the same bytes, but for the random terms that a
writer draws.
"""

import io
import itertools
import json
import re
import shutil
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import batten
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import text_seeds

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))
from support import arrow_strategies as arrow
from support import handmade_parquet as made

rng = np.random.default_rng(9)
TEXT = pa.dictionary(pa.int8(), pa.string())
RECORD = pa.struct({"a": pa.int32(), "b": pa.string()})
NESTED = [
    pa.list_(pa.float32()),
    pa.large_list(pa.list_(pa.int64())),
    RECORD,
    pa.list_(RECORD),
    pa.map_(pa.string(), pa.list_(pa.bool_())),
    TEXT,
]
ARROW_ONLY = [
    pa.list_(pa.int16(), 2),
    pa.list_view(pa.string_view()),
    pa.large_list_view(TEXT),
    pa.sparse_union(list(RECORD), [3, 1]),
    pa.dense_union(list(RECORD), [3, 1]),
    pa.run_end_encoded(pa.int32(), pa.string()),
    pa.dictionary(pa.uint16(), pa.list_(pa.int8())),
]


def tables(types, rows=9):
    """A table of two chunks for each pair of types."""
    for pair in zip(types[::2], [*types[1::2], pa.int8()], strict=False):
        schema = pa.schema(zip("ab", pair, strict=True))
        yield pa.Table.from_batches([arrow.random_batch(schema, n, rng) for n in (rows, 3)])


def tensor_table():
    grids = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(24, dtype="f4").reshape(4, 2, 3))
    return pa.table({"grid": grids})


def record(n):
    return {"n": n, "w": np.full((2, 3), n, "f4"), "z": np.array([n * 1j]), "at": {"text": str(n)}}


def states_of_log(path, **options):
    """The file's bytes after each commit, and once it is closed."""
    with batten.writer(path, sync=False, **options) as log:
        for n in range(3):
            log.append({"n": n, "w": np.full((2, 3), n, "f4")})
            yield path.read_bytes()
    yield path.read_bytes()
    path.unlink()


EDITS = [
    ("append", {"n": 0.5, "late": [{"a": 1}]}),
    ("add_columns", {"text": list("abc")}),
    ("delete", "n == 1"),
    ("drop_columns", "m"),
    ("keep_last", 1),
]


def edited_files(path):
    """For each edit, a small log just after it, and once its close has merged and reclaimed."""
    for edit, argument in EDITS:
        with batten.writer(path, sync=False, merge=True) as log:
            log.extend({"n": [0, 1], "m": [True, False]})
            log.append({"n": 2})
            getattr(log, edit)(argument)
            live = path.read_bytes()
        yield live, path.read_bytes()
        path.unlink()


def data_of(live):
    """A live Parquet file up to the end of its last edit, as if it had lost its tail."""
    at = live.rindex(b"BTNE")
    return live[: at + 12 + int.from_bytes(live[at + 4 : at + 8], "little")]


def without_footer(closed):
    return closed[: len(closed) - 8 - int.from_bytes(closed[-8:-4], "little")]


def written_by_batten(path, data, **options):
    batten.write(path, data, sync=False, **options)
    return path.read_bytes()


def parquet_of(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **{"compression": "none", "store_schema": False, **options})
    return sink.getvalue()


def encoded_parquet():
    encodings = {
        "DELTA_BINARY_PACKED": [pa.int32(), pa.int64()],
        "DELTA_LENGTH_BYTE_ARRAY": [pa.string(), pa.binary()],
        "DELTA_BYTE_ARRAY": [pa.string(), pa.binary(3)],
        "BYTE_STREAM_SPLIT": [pa.float32(), pa.float64(), pa.float16(), pa.int64()],
        "RLE": [pa.bool_(), pa.bool_()],
    }
    for encoding, types in encodings.items():
        for table in tables(types, rows=40):
            yield parquet_of(table, use_dictionary=False, column_encoding=encoding)
    for physical, dtype in [(made.FLOAT, "f4"), (made.DOUBLE, "f8")]:
        values = np.array([*np.arange(10) / 4, np.nan], dtype)
        page = made.data_page(made.alp_page(values, 3, 2, 0), 11, encoding=made.ALP)
        yield made.build([made.leaf("a", physical=physical)], 11, [page])
    page = made.data_page(made.int32s(1, 2, 3), repetitions=[0, 1, 0], definitions=[1, 1, 1])
    yield made.build([made.leaf("a", made.REPEATED)], 2, [page])


def parquet_seeds(scratch):
    paged = {"write_page_index": True, "data_page_size": 1, "write_batch_size": 5}
    styles = [{}, {"use_dictionary": False, **paged}, {"data_page_version": "2.0", **paged}]
    for i, table in enumerate(tables(list(arrow.PARQUET_LEAVES))):
        yield parquet_of(table, store_schema=i % 2 == 0, **styles[i % 3])
    for table, style in itertools.product(tables(NESTED), styles):
        yield parquet_of(table, **style)
    yield from encoded_parquet()
    words = pa.array(["3", None, "longer than a view"] * 9, pa.string_view())
    siblings = pa.table({"a": words, "b": [[{"x": 1, "y": 2}] * (i % 3) for i in range(27)]})
    yield from (parquet_of(siblings, **style) for style in styles)
    small = pa.table({"a": [3, 1, None] * 9, "b": ["3", "four", "five"] * 9})
    for codec in ["snappy", "gzip", "brotli", "zstd", "lz4"]:
        yield parquet_of(small, compression=codec, use_dictionary=False)
    yield parquet_of(small, row_group_size=20, bloom_filter_options={"a": {"ndv": 4}})
    (times,) = tables([pa.timestamp("ns"), pa.decimal128(9, 2)])
    yield parquet_of(times, use_deprecated_int96_timestamps=True, store_decimal_as_integer=True)
    yield parquet_of(tensor_table(), store_schema=True)
    yield written_by_batten(scratch / "a.parquet", [record(0), record(1)])
    long_rows = [{"v": np.arange(300, dtype="f4")}] * 2
    yield written_by_batten(scratch / "a.parquet", long_rows)
    *_, closed = states_of_log(scratch / "log.parquet")
    yield closed
    yield without_footer(closed)
    yield from (merged for _, merged in edited_files(scratch / "log.parquet"))
    yield written_by_batten(scratch / "a.parquet", [{"s": batten.state({"w": np.ones(2)})}])


def salvage_seeds(scratch):
    whole = written_by_batten(scratch / "a.parquet", [record(0), record(1)])
    yield from (without_footer(whole), whole[: whole.rindex(b"BTNG")])
    styles = [{}, {"use_dictionary": False, "compression": "snappy"}, {"data_page_version": "2.0"}]
    for table, style in itertools.product(tables([pa.int64(), pa.string(), *NESTED[:2]]), styles):
        yield parquet_of(table, row_group_size=7, **style)
    for live, merged in edited_files(scratch / "log.parquet"):
        yield from (data_of(live), without_footer(merged))


def arrow_of(table, new=pa.ipc.new_stream, **options):
    sink = io.BytesIO()
    if new is pa.ipc.new_file:
        options["unify_dictionaries"] = True
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def ipc_seeds(scratch):
    layouts = itertools.cycle([pa.ipc.new_stream, pa.ipc.new_file])
    for table in tables([*arrow.ALL_LEAVES, *NESTED], rows=5):
        yield arrow_of(table, next(layouts))
    for table in [*tables(ARROW_ONLY, rows=5), tensor_table()]:
        yield arrow_of(table)
    words = pa.chunked_array([pa.array(list(text)).dictionary_encode() for text in ("ab", "abc")])
    small = pa.table({"a": [3, 1, None, 3, 3], "b": words})
    yield arrow_of(small, emit_dictionary_deltas=True)
    yield arrow_of(small, use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
    for codec in ["lz4", "zstd"]:
        yield arrow_of(small, next(layouts), compression=codec)
        yield written_by_batten(scratch / "a.arrow", small, compression=codec)
    records = written_by_batten(scratch / "a.arrows", [record(0), record(1)])
    yield records
    yield written_by_batten(scratch / "a.arrows", [{"s": batten.state({"w": np.ones(2)})}])
    yield arrow_of(pa.ipc.open_stream(records).read_all())
    for name in ["log.arrow", "log.arrows"]:
        *_, closed = states_of_log(scratch / name)
        yield closed
        yield closed[:-40]
        yield from (merged for _, merged in edited_files(scratch / name))


def history(*states):
    """The steps that fuzz_tail.c takes to go through these states of a file."""
    steps, disk = bytearray(), np.zeros(max(map(len, states)), np.uint8)
    for state in states:
        content = np.frombuffer(state, np.uint8)
        differs = (content != disk[: len(state)]).tobytes()
        for run in re.finditer(rb"\x01(?:[\0\x01]{0,22}\x01)?", differs):
            steps += run.start().to_bytes(3, "little") + bytes([len(run[0])])
            steps += state[run.start() : run.end()]
        steps += len(state).to_bytes(3, "little") + b"\0"
        disk[: len(state)] = content
    return bytes(steps)


def growing(state, magic_size):
    """The file just after a Grow wrote its block, whose trailer reaches back."""
    added, ending = 3 * 4096, bytearray(state[-64:])
    ending[8:32] = np.array([len(state) + added, 4096, len(state)], "<u8").tobytes()
    length = slice(-magic_size - 4, -magic_size)
    ending[length] = (int.from_bytes(ending[length], "little") + added).to_bytes(4, "little")
    return state + bytes(added - 64) + ending


def around_a_delete(path):
    """A live file before and after, and as if the history of that edit had since been dropped."""
    with batten.writer(path, sync=False) as log:
        log.extend({"n": [0, 1, 2]})
        before = path.read_bytes()
        log.delete("n == 1")
        after = path.read_bytes()
    path.unlink()
    yield before, after
    yield before, after.replace(b'"before"', b'"______"').replace(b'"totals":[1', b'"totals":[2')


def tail_seeds(scratch):
    for states in around_a_delete(scratch / "log.parquet"):
        steps = history(*states)
        yield steps + bytes(1 - len(steps) % 2)  # An input of an odd size is followed.
    for name, magic_size in [("log.parquet", 4), ("log.arrow", 6)]:
        first, second, third, closed = states_of_log(scratch / name)
        yield history(first)
        yield history(first, second, third)
        yield history(second, closed)
        yield history(first, growing(first, magic_size))
        yield history(first + bytes(8192))
    yield history(*states_of_log(scratch / "log.arrows"))
    yield from (history(*states) for states in edited_files(scratch / "log.parquet"))


def write_files(files):
    """A folder with appends, widening and truncation, and a single file of each layout."""
    with batten.writer(f"{files}/", sync=False) as log:
        log.extend([{"n": 0}, {"n": 1}])
        log.extend([{"n": 2, "text": "a"}, {"n": 3}])
        log.append({"n": 4})
        log.truncate(3)
        log.append({"n": 5})
    for name in ["run.parquet", "run.arrow", "run.arrows"]:
        batten.write(files / name, [record(n) for n in range(4)], batch_rows=2, sync=False)


def edited_logs():
    """The manifest and the checkpoint of a partitioned folder that has had every kind of commit."""
    with tempfile.TemporaryDirectory() as folder:
        with batten.writer(folder, partition_by="k", sync=False) as log:
            for n in range(3):
                log.extend({"n": [n, -n], "k": [0, 1]}, key=str(n))
            batten.compact(folder, sync=False)
            log.add_columns({"text": list("abcdef")})
            log.delete([("n", "==", 1)])
            log.update_metadata({"a": "b"})
            log.keep_last(4)
            log.drop_columns(["text"])
            log.truncate(3)
            yield Path(folder, "_MANIFEST.jsonl").read_bytes()
            for n in range(40):
                log.append({"n": n, "k": n // 15})
        batten.compact(folder, sync=False)
        yield Path(folder, "_CHECKPOINT.jsonl").read_bytes()


def manifest_seeds(files):
    sealed = (files / "_MANIFEST.jsonl").read_bytes()
    bare = re.sub(rb', "crc32": "\w+"', b"", sealed)
    by_hand = b'{"file": "run.arrow", "rows": 4}\r\n{"file": "sub/run.parquet", "rows": 4}'
    unhashed = re.sub(rb', "sha256": "\w+"', b"", bare)
    edited = [re.sub(rb', "crc32": "\w+"', b"", text) for text in edited_logs()]
    for text in [sealed, bare, unhashed, by_hand, bare + b'{"commit": 9, "fi\0\0', *edited]:
        yield from (text + b" " * extra for extra in range(5))


def plain_handle(handle):
    """Without the checksum, and not compressed, which would hide the body from mutation."""
    sealed = handle[:-8]
    if not sealed[6]:
        return sealed
    body = pa.decompress(sealed[16:], int.from_bytes(sealed[8:16], "little"), "zstd", asbytes=True)
    return sealed[:6] + b"\0" + sealed[7:16] + body


def bytes_of(handle):
    state = handle.__reduce_ex__(4)[2]
    return bytes(state[0] if isinstance(state, tuple) else state)


def handle_seeds(files):
    store = fsspec.filesystem("memory")  # Its paths are the same on every machine.
    for path in sorted(files.iterdir()):
        store.pipe(f"/fuzz/{path.name}", path.read_bytes())
    store.pipe("/hive/k=1/day=2024-02-29/run.arrow", (files / "run.arrow").read_bytes())
    store.pipe("/hive/k=2/day=2024-03-01/run.parquet", (files / "run.parquet").read_bytes())
    singles = [f"memory://fuzz/{name}" for name in ["run.parquet", "run.arrow", "run.arrows"]]
    in_memory = arrow_of(pa.table({"n": [1, 2, 3]}))
    filters = [[("n", "in", [1, 2.5, None])], [("n", ">", 3)]]
    handles = []
    for source in [*singles, singles, "memory://fuzz", "memory://hive", in_memory]:
        dataset = batten.open(source, threads=1)
        handles += [dataset, dataset["n"][::-2], dataset.pieces(["n"], filters)[0]]
    for table in [*tables([*arrow.ALL_LEAVES[::3], *NESTED, *ARROW_ONLY], rows=4), tensor_table()]:
        dataset = batten.open(arrow_of(table))
        handles += [dataset.read(), dataset[table.column_names[0]]]
    handles += [dataset.schema, batten.open(singles[0]).schema]
    yield bytes_of(handles[-1])[:-8]
    yield from (plain_handle(bytes_of(handle)) for handle in handles)


def npy_of(array, version=None):
    sink = io.BytesIO()
    np.lib.format.write_array(sink, array, version)
    return sink.getvalue()


def npy_seeds():
    nested = [("id", ">i2"), ("at", [("xy", "<f4", (2,)), ("né", "U2")]), ("", "V3")]
    dtypes = ["?", "u1", ">i4", "f2", "c8", "S3", "M8[D]", "M8[Y]", "m8[10ms]", ">M8[ns]"]
    arrays = [np.arange(6).astype(dtype) for dtype in dtypes]
    arrays += [np.array(["né", ""]), np.zeros(2, nested), np.zeros((0, 3)), np.array(1.5)]
    arrays += [np.asfortranarray(np.arange(12, dtype="i2").reshape(2, 3, 2)), np.zeros(2, "V2")]
    arrays += [np.zeros((2, 2), nested), np.zeros(2, [(("title", "a"), "i1")])]
    for i, array in enumerate(arrays):
        yield npy_of(array, (i % 3 + 1, 0))
    yield from (b"Z" + npy_of(array) for array in arrays[-8:])
    for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
        sink = io.BytesIO()
        with zipfile.ZipFile(sink, "w") as archive:
            for name, array in [("a.npy", arrays[2]), ("b.npy", arrays[-4])]:
                archive.writestr(zipfile.ZipInfo(name), npy_of(array), method)
        yield sink.getvalue()


def json_seeds():
    lines = "".join(
        json.dumps({"n": n, "x": [n / 3, "NaN"], "s": {"é": "😀\n"}}) + "\n" for n in range(3)
    )
    yield from (lines.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32-be"))
    yield b'[{"a": -0, "b": 18446744073709551615},\r\n {"a": 1e-320, "c": [[null], [true, false]]}]'
    yield b'{"a": -inf, "b": 100000000000000000000, "c": 1.}'
    yield b"{'a': [True, 007,], /* by hand */ }"


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    files, samples, parts = (folder / "files" / name for name in ["folder", "samples", "parts"])
    for subfolder in (files, samples, parts):
        subfolder.mkdir(parents=True)
    write_files(files)
    text_seeds.write_types(samples / "types.parquet")
    text_seeds.write_pair(samples)
    with tempfile.TemporaryDirectory() as scratch:
        targets = {
            "parquet": parquet_seeds(Path(scratch)),
            "ipc": ipc_seeds(Path(scratch)),
            "tail": tail_seeds(Path(scratch)),
            "manifest": manifest_seeds(files),
            "handles": handle_seeds(files),
            "npy": npy_seeds(),
            "json": json_seeds(),
            "salvage": salvage_seeds(Path(scratch)),
            "filter": text_seeds.filter_seeds(),
            "state": text_seeds.state_seeds(samples / "state.arrow"),
            "metadata": text_seeds.metadata_seeds(Path(scratch)),
            "loader": text_seeds.loader_seeds(),
            "directory": text_seeds.directory_seeds(parts),
        }
        for target, seeds in targets.items():
            (folder / target).mkdir()
            for number, seed in enumerate(seeds):
                (folder / target / f"{number:03}").write_bytes(seed)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="batten|__main__")  # A folder warns when it widens.
    main(Path(sys.argv[1]))

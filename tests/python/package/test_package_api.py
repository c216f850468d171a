"""The errors, schemas and texts of the package."""

import ast
import errno
import os
import pickle
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from html.parser import HTMLParser
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.typing import NDArray

ERRORS = [
    "CorruptError",
    "UnsupportedError",
    "SchemaError",
    "StaleError",
    "LockedError",
    "LimitError",
]


def test_stub_lists_what_the_extension_has():
    stub = ast.parse(Path(batten.__file__).with_name("_core.pyi").read_text())
    declared = {node.name for node in stub.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    assert declared == {name for name in dir(batten._core) if name[0] != "_"} - {"VERSION"}


def test_numpy_alone_is_enough(tmp_path):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys("pyarrow pandas polars awkward torch ml_dtypes".split()))
        import batten, numpy as np, numpy.typing
        moment = np.datetime64(1, "ns")
        batten.write("a.parquet", [{"t": moment, "x": np.eye(2), "b": [1.5]}],
                     schema={"t": "M8[ns]", "x": np.typing.NDArray[np.float64], "b": ["bfloat16"]})
        row = batten.open("a.parquet")[0]
        assert row["t"] == moment and type(row["t"]) is np.datetime64
        assert row["b"].dtype == np.float32 and row["b"].tolist() == [1.5]
        assert not row["b"].flags.writeable
        try:
            batten.open("a.parquet").to_arrow()
        except ImportError as error:
            print(error)
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"pip install pyarrow" in done.stdout, done.stderr.decode()


@pytest.mark.parametrize("name", ERRORS)
def test_errors_pickle(name):
    error = pickle.loads(pickle.dumps(getattr(batten, name)("why")))
    assert isinstance(error, batten.Error)
    assert (type(error).__name__, str(error)) == (name, "why")


def test_system_failures_are_the_usual_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batten.write("file.arrow", {"a": [1]})
    for action, path, kind, code in [
        (batten.open, "absent: really.parquet", FileNotFoundError, errno.ENOENT),
        (batten.open, "file.arrow/x.arrow", NotADirectoryError, errno.ENOTDIR),
        (batten.verify, "absent.arrow", FileNotFoundError, errno.ENOENT),
        (lambda p: batten.write(p, {"a": [1]}), "no/x.arrow", FileNotFoundError, errno.ENOENT),
    ]:
        with pytest.raises(kind) as caught:
            action(path)
        assert (caught.value.errno, caught.value.filename) == (code, path)
    batten.convert("file.arrow", "copy.arrow")
    with pytest.raises(FileExistsError) as caught:
        batten.convert("file.arrow", "copy.arrow")
    assert caught.value.filename.endswith("copy.arrow")


def test_a_path_need_not_be_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.parquet")
    batten.write(path, {"a": [1]})
    assert batten.open(path).files == [str(path)]
    path.unlink()
    with pytest.raises(FileNotFoundError) as caught:
        batten.open(path)
    assert caught.value.filename == str(path)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"compression": "zip"}, ValueError, "'zstd'"),
        ({"format": "csv"}, ValueError, "'arrows'"),
        ({"batch_rows": 0}, ValueError, "batch_rows"),
        ({"encodings": ["rle"]}, ValueError, "'delta'"),
        ({"metadata": {"a": 1}}, TypeError, "metadata"),
        ({"schema": ["a"]}, TypeError, "schema"),
        ({"schema": {"a": {"b": object}}}, batten.SchemaError, "'a.b'"),
    ],
)
def test_bad_options_create_nothing(tmp_path, options, kind, words):
    with pytest.raises(kind, match=words):
        batten.writer(tmp_path / "a.parquet", **options)
    assert list(tmp_path.iterdir()) == []


def test_metadata_both_ways(tmp_path):
    path = tmp_path / "a.parquet"
    batten.write(path, {"a": [1]}, metadata={"run": "é", b"raw": b"\xff\x00"})
    assert pq.read_schema(path).metadata == {b"run": "é".encode(), b"raw": b"\xff\x00"}
    pq.write_table(pa.table({"a": [1]}, metadata={"run": "é", b"raw": b"\xff\x00"}), path)
    assert batten.open(path).metadata == {"run": "é", "raw": b"\xff\x00"}


def not_null(item):
    return pa.large_list(pa.field("item", item, nullable=False))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (int, pa.int64()),
        (float | None, pa.float64()),
        (bool, pa.bool_()),
        (np.float16, pa.float16()),
        (">u2", pa.uint16()),
        (np.dtype("M8[ns]"), pa.timestamp("ns")),
        (date, pa.date32()),
        (datetime, pa.timestamp("us")),
        (time, pa.time64("us")),
        (timedelta, pa.duration("us")),
        (Decimal, pa.decimal128(38, 18)),
        (None, pa.null()),
        (pa.timestamp("ms", "UTC"), pa.timestamp("ms", "UTC")),
        ({"b": np.int8}, pa.struct({"b": pa.int8()})),
        (list[np.float32], not_null(pa.float32())),
        ([[int]], not_null(not_null(pa.int64()))),
        (list[int | None], pa.large_list(pa.int64())),
    ],
    ids=str,
)
def test_schema_shorthand(spec, expected):
    assert pa.schema(batten.Schema({"a": spec})) == pa.schema({"a": expected})


def test_shorthand_declares_what_inference_finds(tmp_path):
    record = {"s": "a", "b": b"a", "t": np.eye(2, dtype="f4"), "v": [1], "c": 1j, "l": ["a"]}
    batten.write(tmp_path / "a.arrow", [record])
    spec = {"s": str, "b": bytes, "t": NDArray[np.float32], "v": [int], "c": complex, "l": [str]}
    assert batten.open(tmp_path / "a.arrow").schema == batten.Schema(spec)


def test_schema_is_comparable_and_can_be_looked_into():
    schema = batten.Schema(pa.schema({"a": pa.int8(), "b": pa.struct({"c": pa.float32()})}))
    same = batten.Schema({"a": np.int8, "b": {"c": np.float32}})
    assert schema == same and hash(schema) == hash(same)
    assert schema != batten.Schema({"a": np.int16, "b": {"c": np.float32}})
    assert list(schema) == schema.names == ["a", "b"]
    field = schema[-1]["c"]
    assert (field.name, field.type, field.nullable) == ("c", "float32", True)
    assert "float32" in str(schema) and "float32" in repr(schema)
    with pytest.raises(KeyError, match="absent"):
        schema["absent"]


HOSTILE = "<script>\x1b[2J\n&"


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.text += text


def test_stored_text_stays_text(tmp_path):
    path = tmp_path / f"{HOSTILE}.parquet"
    with batten.writer(path) as log:
        log.append({HOSTILE: HOSTILE, "nested": {HOSTILE: [HOSTILE]}})
        texts = [repr(log)]
        with pytest.raises(batten.SchemaError) as caught:
            log.append({HOSTILE: 1})
    ds = batten.open(path)
    things = [ds, ds[:], ds[HOSTILE], ds["nested"], ds.scan(), ds.pieces()[0], ds.schema]
    texts += [*map(repr, things), str(ds.schema), str(caught.value)]
    for text in texts:
        assert "script" in text and "\x1b" not in text
    for view in (Tags(ds._repr_html_()), Tags(ds[:]._repr_html_())):
        assert view.tags == {"table", "caption", "thead", "tbody", "tr", "th", "td"}
        assert "<script>" in view.text and "\x1b" not in view.text


def test_reprs_stay_short(tmp_path):
    path = tmp_path / "a.arrow"
    batten.write(path, {f"{'c' * 300}{i}": np.zeros((50, 40)) for i in range(200)})
    ds = batten.open(path)
    assert "50 rows, 200 columns" in repr(ds)
    ragged = batten.ragged([np.zeros((50, 50))] * 50)
    for thing in (ds, ds[:], ds[ds.schema.names[0]], ragged):
        assert len(repr(thing)) < 300 + len(str(path))
    assert len(ds._repr_html_()) < 10_000
    assert repr(batten.ragged([[1, 2], []])) == "<batten.Ragged 2 * var * int64: [[1, 2], []]>"
    ds.close()
    assert "closed" in repr(ds)

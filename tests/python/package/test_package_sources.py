"""Opening bytes and file objects, the filesystem bridge behind them, and pickling."""

import errno
import gzip
import io
import os
import pickle
import zipfile

import batten
import cloudpickle
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from batten import _core, _filesystem, _writer
from support.records import FILE_LAYOUTS, assert_same, read_with_pyarrow

COLUMNS = {"n": np.arange(50_000), "x": np.arange(50_000) / 4}


@pytest.fixture(params=FILE_LAYOUTS)
def path(request, tmp_path):
    batten.write(tmp_path / request.param, COLUMNS, batch_rows=10_000, sync=False)
    return tmp_path / request.param


class Trickle(io.BytesIO):
    def read(self, size=-1):
        return super().read(min(size, 999))


class Pipe:
    def __init__(self, content):
        self.read = io.BytesIO(content).read


def zipped(content):
    archive = zipfile.ZipFile(io.BytesIO(), "w")
    archive.writestr("member[1]", content)
    return archive.open("member[1]")


def gzipped(content):
    return gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(content, 1)))


@pytest.mark.parametrize(
    "wrap",
    [bytes, bytearray, pa.py_buffer, io.BytesIO, pa.BufferReader, Trickle, Pipe, zipped, gzipped],
)
def test_sources_in_memory(path, wrap):
    ds = batten.open(wrap(path.read_bytes()))
    assert ds[-1] == {"n": 49_999, "x": 12_499.75}
    assert ds.to_arrow() == pa.table(COLUMNS)


def test_bytes_are_shared_unless_they_can_change(tmp_path):
    batten.write(tmp_path / "a.arrow", COLUMNS)
    content = (tmp_path / "a.arrow").read_bytes()
    assert np.shares_memory(batten.open(content)["n"].to_numpy(), np.frombuffer(content, np.uint8))
    mutable = bytearray(content)
    opened = [batten.open(mutable), batten.open(memoryview(mutable).toreadonly())]
    mutable[:] = bytes(len(mutable))
    assert [ds[7]["n"] for ds in opened] == [7, 7]


def test_an_open_file_stays_the_callers(path):
    with path.open("rb") as file:
        file.seek(5)
        with batten.open(file) as ds:
            assert pl.DataFrame(ds)["n"].sum() == COLUMNS["n"].sum()
            for handle in (ds, ds["n"], ds.pieces()[0]):
                with pytest.raises(TypeError, match="file object"):
                    pickle.dumps(handle)
        assert file.tell() == 5
    with path.open() as text, pytest.raises(TypeError, match="'rb'"):
        batten.open(text)


class Failing(io.BytesIO):
    failure = None

    def read(self, size=-1):
        if self.failure is not None:
            raise self.failure
        return super().read(size)


@pytest.mark.parametrize(
    ("failure", "kind", "words"),
    [
        (PermissionError(errno.EACCES, "token expired"), PermissionError, "token expired"),
        (RuntimeError("gone away"), OSError, "RuntimeError: gone away"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_files_own_errors_come_through(path, failure, kind, words):
    file = Failing(path.read_bytes())
    ds = batten.open(file, threads=1)
    file.failure = failure
    with pytest.raises(kind, match=words) as caught:
        ds.read()
    assert failure in (caught.value, caught.value.__cause__)
    file.failure = None
    assert ds.to_arrow() == pa.table(COLUMNS)


def test_a_read_that_gives_too_much_is_refused(path):
    class Generous(io.BytesIO):
        def read(self, size=-1):
            return bytes(size + 1)

    with pytest.raises(OSError, match="gave"):
        batten.open(Generous(path.read_bytes()))


class Store:
    """A filesystem in a dict, with ranges fetched together, as an object store's are."""

    def __init__(self):
        self.files, self.fetches = {}, 0

    def _get(self, path):
        if path not in self.files:
            raise FileNotFoundError(path)
        return self.files[path]

    def open(self, path, mode):
        if mode == _filesystem.CREATE:
            self.unpublished = path
            return bytearray()
        return self._get(path)

    def close(self, file):
        pass

    def file_info(self, file):
        return _filesystem.Info(len(file), hash(bytes(file)))

    def path_info(self, path):
        if any(name.startswith(path.rstrip("/") + "/") for name in self.files):
            return _filesystem.Info(0, is_folder=True)
        return self.file_info(self._get(path))

    def resolve(self, path):
        return path

    def list(self, folder):
        inside = [name.removeprefix(folder.rstrip("/") + "/") for name in self.files]
        return {(name.partition("/")[0], "/" in name) for name in inside if name[0] != "/"}

    def read(self, file, offset, size):
        return file[offset : offset + size]

    def read_many(self, file, ranges):
        self.fetches += 1
        return (self.read(file, *each) for each in ranges)

    def write(self, file, offset, content):
        assert offset == len(file)
        file += content

    def sync(self, file):
        self.files[self.unpublished] = file


def test_a_filesystem_in_python_writes_lists_reads_and_travels():
    store = Store()
    options = _writer._options_of(None, None, None, "auto", None, False, (), None, store)
    for part in (10, 9):
        _writer.write_whole(f"/bucket/part={part}/a.parquet", COLUMNS, options)
    assert sorted(store.files) == ["/bucket/part=10/a.parquet", "/bucket/part=9/a.parquet"]
    assert pq.read_table(io.BytesIO(store.files["/bucket/part=9/a.parquet"])) == pa.table(COLUMNS)

    handle = _core.dataset_open(b"/bucket", (0, 0, 0, 0, 0, _filesystem.bridge(store)))
    ds = batten.Dataset._of(handle, store)
    assert_same(ds["n"].to_numpy(), np.tile(COLUMNS["n"], 2))
    assert store.fetches > 0
    assert pickle.loads(pickle.dumps(ds))[-1]["part"] == 10
    assert pickle.loads(pickle.dumps(ds.pieces()[0])).read()[0]["part"] == 9


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_handles_pickle(path, protocol, monkeypatch):
    def travel(handle):
        content = cloudpickle.dumps(handle, protocol)
        assert b"batten._" not in content
        return pickle.loads(content)

    monkeypatch.chdir(path.parent)
    ds, in_memory = batten.open(path.name), batten.open(path.read_bytes())
    os.chdir("/")
    for source in (ds, in_memory, ds.read()):
        assert travel(source).to_arrow() == read_with_pyarrow(path)
        assert list(travel(source["n"][5:1:-2])) == [5, 3]
    assert travel(ds.schema) == ds.schema and travel(ds["x"].schema).type == "float64"
    assert travel(ds.pieces(["n"], [("n", "<", 2)])[0]).read()[1] == {"n": 1}
    assert travel(batten.ragged([[[1]], [[2, 3], []]])[1:]).tolist() == [[[2, 3], []]]
    assert travel(batten.verify(path)).rows == 50_000


def test_tables_and_ragged_arrays_carry_only_their_rows(path):
    ds, ragged = batten.open(path), batten.Ragged.from_counts([2] * 25_000, COLUMNS["n"])
    assert len(pickle.dumps(ds[7:9])) < 2000 and len(pickle.dumps(ragged[7:9])) < 2000
    for whole, values in [
        (ds.batch(0), lambda t: t["n"].to_numpy()),
        (ragged, lambda r: r.content),
    ]:
        buffers = []
        content = pickle.dumps(whole, 5, buffer_callback=buffers.append)
        assert len(content) < 200
        copy = pickle.loads(content, buffers=buffers)
        assert_same(values(copy), values(whole))
        assert np.shares_memory(values(copy), np.frombuffer(buffers[0], np.uint8))


def test_the_report_travels_with_its_error(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(batten.CorruptError, match=path.name) as caught:
        batten.verify(path)
    report = pickle.loads(pickle.dumps(caught.value)).report
    assert report == caught.value.report and report.findings[0].kind == "damage"


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with batten.writer("~/run/") as log:
        log.append({"n": 1})
    batten.convert("~/run", "~copy.parquet")
    assert {path.name for path in tmp_path.iterdir()} == {"home", "~copy.parquet"}
    assert list(batten.open(["~/run/*.parquet", "~copy.parquet"])) == [{"n": 1}] * 2

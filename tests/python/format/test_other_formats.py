"""A sound file of another format is unsupported, and code that expects corruption still works."""

import bz2
import gzip
import io
import lzma
import pickle
import zipfile

import batten
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pytest

TABLE = pa.table({"a": [1, 2]})


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zip_of_text(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.txt", "a")


OTHERS = [
    ("ORC", lambda: written(lambda file: pyarrow.orc.write_table(TABLE, file))),
    ("ORC", lambda: written(lambda file: pyarrow.orc.write_table(TABLE, file, compression="zstd"))),
    ("Feather version 1", lambda: written(lambda f: pa.feather.write_feather(TABLE, f, version=1))),
    ("NumPy", lambda: written(lambda file: np.save(file, np.arange(3)))),
    ("zip", lambda: written(zip_of_text)),
    ("HDF5", lambda: b"\x89HDF\r\n\x1a\n" + bytes(100)),
    ("gzip", lambda: gzip.compress(b"a")),
    ("bzip2", lambda: bz2.compress(b"a")),
    ("xz", lambda: lzma.compress(b"a")),
    ("pickle", lambda: pickle.dumps({"a": 1}, 2)),
    ("CSV", lambda: b"PARENT,ORCID\n1,2\n"),
    ("UTF-16", lambda: "a,b\n1,2\n".encode("utf-16")),
    ("JSON", lambda: b'{"a": 1}\n'),
]


@pytest.mark.filterwarnings("ignore:.*Feather")
@pytest.mark.parametrize(("name", "make"), OTHERS, ids=[name for name, _ in OTHERS])
def test_every_call_names_the_format(tmp_path, name, make):
    path, content = tmp_path / "t.parquet", make()
    path.write_bytes(content)
    calls = [
        lambda: batten.open(path),
        lambda: batten.open(content),
        lambda: batten.open(tmp_path),
        lambda: batten.writer(path),
        lambda: batten.verify(path),
        lambda: batten.compact(path),
        lambda: batten.recover(path, tmp_path / "saved.arrow"),
    ]
    for call in calls:
        with pytest.raises(batten.UnsupportedError, match=name) as caught:
            call()
        assert isinstance(pickle.loads(pickle.dumps(caught.value)), batten.CorruptError)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "content", [b"", b"PAR", b"ARRO", bytes(100), b"version https://git-lfs.github.com/spec/v1\n"]
)
def test_remains_of_our_own_formats_are_only_corrupt(content):
    with pytest.raises(batten.CorruptError) as caught:
        batten.open(content)
    assert not isinstance(caught.value, batten.UnsupportedError)

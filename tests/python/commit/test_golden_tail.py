"""Version 2 of the live tail, as a writer that was really killed left it."""

import runpy
import shutil

import batten
import pyarrow.parquet as pq
import pytest
from conftest import ROOT

MAKER = runpy.run_path(str(ROOT / "tests" / "golden" / "make_killed.py"))


@pytest.mark.parametrize("name", ["merged", "edited"])
def test_it_reads_resumes_and_recovers(tmp_path, name):
    path = shutil.copyfile(MAKER["FOLDER"] / f"{name}.parquet", tmp_path / "run.parquet")
    rows, content = MAKER["expected"](name), path.read_bytes()
    assert content[-64:-56] == b"BATTEN\0\2"
    assert list(batten.open(path, checksums="always")) == pq.read_table(path).to_pylist() == rows
    assert batten.verify(path).damage_count == 0

    (tmp_path / "cut.parquet").write_bytes(content[:-4096] + b"cut")
    batten.recover(tmp_path / "cut.parquet", tmp_path / "recovered.parquet")
    assert list(batten.open(tmp_path / "recovered.parquet")) == rows

    with batten.writer(path, merge=True) as log:
        log.append(rows[0])
    assert pq.read_table(path).to_pylist() == [*rows, rows[0]]

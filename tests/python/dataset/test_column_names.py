"""Columns that are named with dots and wildcards."""

import pickle

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import cli
from support.layouts import LAYOUTS, place

ROW = {
    "step": 1,
    "val/loss": 0.5,
    "val/acc": 0.25,
    "Muon": [{"pt": 2.0, "phi": 3.0, "eta": 4.0}],
    "MET": {"pt": 5.0, "sum.et": 6.0},
    "image": np.zeros((1, 2)),
}
CASES = [
    (["Muon.pt"], {"Muon": [{"pt": 2.0}]}),
    (["val/*", "step"], {"val/loss": 0.5, "val/acc": 0.25, "step": 1}),
    (["*.pt"], {"Muon": [{"pt": 2.0}], "MET": {"pt": 5.0}}),
    (["Muon.eta", "Muon.p*"], {"Muon": [{"eta": 4.0, "pt": 2.0, "phi": 3.0}]}),
    (["MET.sum.et"], {"MET": {"sum.et": 6.0}}),
    (["M?T.sum.*", "MET"], {"MET": ROW["MET"]}),
    (["val/acc", "val/[a-l]*"], {"val/acc": 0.25, "val/loss": 0.5}),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_call_that_takes_columns_takes_dots_and_wildcards(tmp_path, layout):
    path = place(tmp_path, layout)
    batten.write(path, [ROW, {**ROW, "image": np.zeros((2, 1))}])
    ds = batten.open(path)
    for columns, row in CASES:
        (narrow,), (whole,) = pickle.loads(pickle.dumps([ds.pieces(columns), ds.pieces()]))
        tables = [
            ds.read(columns),
            ds.read(columns, "step == 1"),
            ds[columns],
            ds.take([1], columns),
            ds.read().read(columns),
            next(ds.scan(columns)),
            narrow.read(),
            whole.read(columns),
        ]
        assert [repr(table[0]) for table in tables] == [repr(row)] * len(tables)
        assert cli.records("cat", path, "--json", "-c", ",".join(columns)) == [row] * 2
    assert pickle.loads(pickle.dumps(ds["Muon.pt"]))[0].tolist() == [2.0]
    batch = next(iter(batten.Loader(ds, 2, columns=["val/*", "MET.p*"])))
    assert list(batch) == ["val/loss", "val/acc", "MET"] and list(batch["MET"]) == ["pt"]


def test_a_column_with_the_very_name_wins(tmp_path):
    batten.write(tmp_path / "t.parquet", [{"a": {"b": 1}, "a.b": 2, "a*": 3, "t[s]": 4, "ts": 5}])
    ds = batten.open(tmp_path / "t.parquet")
    assert ds.read(["a.b", "a*", "t[s]"])[0] == {"a.b": 2, "a*": 3, "t[s]": 4}
    assert ds.read([("a", "b")])[0] == {"a": {"b": 1}}
    assert ds.read(["a.*"])[0] == {"a": {"b": 1}, "a.b": 2}
    assert ds["a.b"][0] == 2


@pytest.mark.parametrize("name", ["Muon.mass", "test/*", "*phi", "image.*", "step.*"])
def test_a_name_that_chooses_nothing_lists_the_fields(tmp_path, name):
    batten.write(tmp_path / "t.parquet", [ROW, {**ROW, "image": np.zeros((2, 1))}])
    with pytest.raises(KeyError, match=r"t\.parquet: no field .*there are: step, .*Muon\.pt"):
        batten.open(tmp_path / "t.parquet").read([name])
    said = cli.failure("convert", tmp_path / "t.parquet", tmp_path / "u.parquet", "-c", name)
    assert name in said and not (tmp_path / "u.parquet").exists()


def test_only_the_named_leaves_are_read(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"Muon": [ROW["Muon"]]}), path)
    content = bytearray(path.read_bytes())
    for leaf in (1, 2):
        start = pq.read_metadata(path).row_group(0).column(leaf).dictionary_page_offset
        content[start : start + 8] = b"\xff" * 8
    path.write_bytes(content)
    assert batten.open(path).read(["*.pt"])[0] == {"Muon": [{"pt": 2.0}]}
    with pytest.raises(batten.CorruptError):
        batten.open(path).read(["*.p*"])


def test_a_pattern_chooses_the_arrays_of_an_npz(tmp_path):
    batten.write(tmp_path / "t.parquet", [ROW])
    cli.run("convert", tmp_path / "t.parquet", tmp_path / "t.npz", "-c", "val/*,MET.pt")
    with np.load(tmp_path / "t.npz") as arrays:
        assert list(arrays) == ["val/loss", "val/acc", "MET"]
        assert arrays["MET"].tolist() == [(5.0,)]

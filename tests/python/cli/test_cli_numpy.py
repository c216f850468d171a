"""convert to and from .npy and .npz. NumPy writes what we read, and reads what we write."""

import datetime as dt
import io
import os
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import cli
from support.cli import in_own_folder  # noqa: F401


def convert(source, target, *flags):
    cli.run("convert", source, target, "--force", "--no-sync", *flags)


def imported(source):
    convert(source, "t.arrow")
    return cli.read_with_pyarrow("t.arrow")


def exported(table, target="t.npy", *flags):
    convert(cli.write_with_pyarrow("t.arrow", table, batch_rows=2), target, *flags)
    return np.load(target)


def assert_equal(got, wanted):
    assert got.shape == wanted.shape
    assert got.dtype.names == wanted.dtype.names
    for name in wanted.dtype.names or ():
        assert_equal(got[name], wanted[name])
    if wanted.dtype.kind in "SU":
        assert got.tolist() == wanted.tolist()
    elif not wanted.dtype.names:
        assert got.dtype == wanted.dtype.newbyteorder("<")
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">i2", "?"])
def test_first_axis_is_the_rows(order, dtype):
    array = np.asarray(np.arange(24).reshape(2, 3, 4) % 7, dtype, order=order)
    np.save("weights.npy", array)
    table = imported("weights.npy")
    assert table["weights"].to_pylist() == [
        {"data": row.ravel().tolist(), "shape": [3, 4]} for row in array
    ]
    element = table.schema[0].type["data"].type.value_type
    assert element == pa.from_numpy_dtype(array.dtype.newbyteorder("="))


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_fields_are_columns():
    fields = [
        ("id", "u1"),
        ("né", ">U3"),
        ("日'\\", "S2"),
        ("at", [("xy", "f8", 2)]),
        ("t", "M8[ms]"),
    ]
    rows = [(1, "é😀", b"\xff", ([0.5, 2],), 1500), (2, "", b"", ([3, 4],), "NaT")]
    np.save("t.npy", np.array(rows, np.dtype(fields, align=True)))
    moment = dt.datetime(1970, 1, 1, 0, 0, 1, 500000)
    assert imported("t.npy").to_pylist() == [
        {"id": 1, "né": "é😀", "日'\\": b"\xff", "at": {"xy": [0.5, 2]}, "t": moment},
        {"id": 2, "né": "", "日'\\": b"", "at": {"xy": [3, 4]}, "t": None},
    ]


@pytest.mark.parametrize(
    ("dtype", "exact"),
    [("M8[Y]", "M8[D]"), (">M8[M]", "M8[D]"), ("M8[W]", "M8[D]"), ("M8[h]", "M8[s]"),
     ("M8[25ms]", "M8[ms]"), ("m8[D]", "m8[s]")],
)  # fmt: skip
def test_coarse_times_become_exact_finer_ones(dtype, exact):
    array = np.array([-13, 0, 55, "NaT"], object).astype(dtype)
    np.save("t.npy", array)
    assert imported("t.npy")["t"].chunk(0) == pa.array(array.astype(exact))


CODES = ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "c16", "U3", "S2", "M8[us]", "m8[ns]"]
SCALARS = st.sampled_from([np.dtype(order + code) for order in "<>" for code in CODES])
DTYPES = SCALARS | st.recursive(
    SCALARS,
    lambda inner: st.lists(
        st.tuples(inner, hnp.array_shapes(min_dims=0, max_dims=2, max_side=2)),
        min_size=2,
        max_size=3,
    ).map(lambda fields: np.dtype([(f"f{i}", *field) for i, field in enumerate(fields)])),
    max_leaves=4,
)


@given(
    hnp.arrays(DTYPES, hnp.array_shapes(min_dims=0, max_dims=3, max_side=3)),
    st.sampled_from("CF"),
    st.sampled_from(["t.arrow", "t.parquet"]),
)
def test_any_array_comes_back(array, order, middle):
    np.save("t.npy", np.asarray(array, order=order))
    convert("t.npy", middle)
    convert(middle, "back.npy")
    assert_equal(np.load("back.npy"), array)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (0, 2, 0), (2, 0, 3)])
def test_empty_shapes_come_back(shape):
    np.save("t.npy", np.zeros(shape, "f4"))
    assert imported("t.npy").num_rows == shape[0]
    convert("t.arrow", "back.npy")
    assert_equal(np.load("back.npy"), np.zeros(shape, "f4"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archive_is_read_side_by_side_in_several_batches(save):
    count = 300_000
    pairs = np.asfortranarray(np.arange(2 * count, dtype="i4").reshape(count, 2) // 1000)
    save("t.npz", label=np.arange(count).astype("u1"), pair=pairs)
    table = imported("t.npz")
    assert_equal(table["label"].to_numpy(), np.arange(count).astype("u1"))
    assert_equal(table["pair"].combine_chunks().flatten().to_numpy(), pairs.ravel())


def test_archive_of_different_lengths_is_one_row_and_comes_back():
    arrays = {"fc1/w": np.eye(3, 2, dtype="f2"), "bias": np.arange(2), "step": np.array(7)}
    np.savez("t.npz", **arrays)
    assert imported("t.npz").select(["bias", "step"]).to_pylist() == [{"bias": [0, 1], "step": 7}]
    convert("t.arrow", "back.npz")
    with np.load("back.npz") as back:
        assert list(back) == list(arrays)
        for name in arrays:
            assert_equal(back[name], arrays[name])


def test_zip64_directory(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1)
    np.savez("t.npz", a=[1, 2], b=[3.5, 4])
    assert b"PK\x06\x06" in Path("t.npz").read_bytes()
    assert imported("t.npz").to_pydict() == {"a": [1, 2], "b": [3.5, 4]}


TABLE = pa.table(
    {
        "id": [1, 2, 3],
        "name": pa.array(["é", "", "abc"]).dictionary_encode(),
        "raw": pa.array([b"a\0", b"bc", b"\0\0"], pa.binary(2)),
        "day": [dt.date(2024, 1, 1), None, dt.date(1969, 1, 1)],
        "w": cli.tensor_column(np.arange(12, dtype="f4").reshape(3, 2, 2), pa.float32()),
        "in": [{"a": [True], "b": i} for i in range(3)],
    }
)


@pytest.mark.parametrize("words", [["t.npy"], ["t.npz"], ["t.npz", "--compression", "gzip"]])
def test_numpy_reads_a_table(words):
    got = exported(TABLE, *words)
    assert_equal(got["id"], np.array([1, 2, 3]))
    assert_equal(got["name"], np.array(["é", "", "abc"]))
    assert got["raw"].tobytes() == b"a\0bc\0\0"
    assert_equal(got["day"], np.array(["2024-01-01", "NaT", "1969-01-01"], "M8[D]"))
    assert_equal(got["w"], np.arange(12, dtype="f4").reshape(3, 2, 2))
    assert_equal(got["in"]["a"], np.ones((3, 1), bool))
    if words[0] == "t.npz":
        method = zipfile.ZIP_DEFLATED if "gzip" in words else zipfile.ZIP_STORED
        assert {member.compress_type for member in got.zip.infolist()} == {method}


def test_selection_and_pipes():
    assert exported(TABLE, "t.npy", "-c", "id", "-w", "id > 1").tolist() == [2, 3]
    piped = cli.run("convert", "t.arrow", "-", "--format", "npz", "-c", "in.b,id").stdout
    got = np.load(io.BytesIO(piped))
    assert {name: got[name].tolist() for name in got} == {"in": [(0,), (1,), (2,)], "id": [1, 2, 3]}
    piped = Path("t.npy").read_bytes()
    assert cli.records("convert", "-", "-", "--format", "jsonl", stdin=piped) == [
        {"array": 2},
        {"array": 3},
    ]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1.0, None], "null"),
        ([[1, None]], "null"),
        ([[1], [1, 2]], "lengths 1 and 2"),
        (cli.tensor_column([np.eye(1), np.ones((1, 1, 1))], pa.float64()), "ranks 2 and 3"),
        ([Decimal(1)], "decimal"),
        (["a\0"], "zero byte"),
    ],
)
def test_what_numpy_cannot_hold_is_refused(values, cause):
    cli.write_with_pyarrow("t.arrow", pa.table({"x": values}))
    said = cli.failure("convert", "t.arrow", "t.npy")
    assert "field 'x'" in said
    assert cause in said
    assert os.listdir() == ["t.arrow"]


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_objects_are_never_unpickled():
    np.savez("t.npz", things=np.array([MakesAFolder()]))
    assert "array 'things': the array holds pickled" in cli.failure("convert", "t.npz", "t.arrow")
    assert os.listdir() == ["t.npz"]


def with_header(descr, shape, data=b""):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + data


def test_values_of_no_size_count_towards_a_batch():
    Path("t.npy").write_bytes(with_header("'|V0'", (90, 160, 160)))
    cli.run("append", "t.arrow", "t.npy", "--no-sync")
    stored = cli.read_with_pyarrow("t.arrow")["t"]
    assert stored[89].as_py() == [[b""] * 160] * 160
    assert len(stored) == 90
    assert max(map(len, stored.chunks)) < 10


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_header("'<i8'", (10**15,), b"1234"), "cut short"),
        (with_header("'|u1'", (1,), b"12"), "more bytes follow"),
        (with_header("'<i8'", (2**40, 2**40)), "impossibly large"),
        (with_header("'<i8'", (10**15, 0)), "empty values"),
        (with_header("'|V0'", (1, 10**6)), "a row has over"),
        (with_header("'<M8[s]'", (2, 10**5, 1, 1, 0)), "a row has over"),
        (with_header("'<i8'", (-1,)), "malformed"),
        (with_header("'<i8'", (1,) * 40), "axes"),
        (with_header("[('a', " * 99, ()), "deep"),
        (with_header("'<f16'", (0,)), "no exact Arrow type"),
        (with_header("'<U1'", (1,), b"\xff" * 4), "no character"),
        (with_header("'<M8[D]'", (1,), b"\x7f" * 8), "t.np"),
    ],
    ids=range(12),
)
@pytest.mark.parametrize("name", ["t.npy", "t.npz"])
def test_bad_arrays_are_refused(content, cause, name):
    Path("t.npy").write_bytes(content)
    with zipfile.ZipFile("t.npz", "w") as archive:
        archive.write("t.npy")
    said = cli.failure("convert", name, "t.arrow")
    assert said.startswith(f"batten: {name}: ")
    assert cause in said
    assert not os.path.exists("t.arrow")


def test_damaged_archive_is_refused():
    np.savez("t.npz", a=np.full(100, 7, "u1"))
    whole = Path("t.npz").read_bytes()
    Path("t.npz").write_bytes(whole.replace(b"\7\7\7", b"\7\6\7", 1))
    assert "CRC" in cli.failure("convert", "t.npz", "t.arrow")
    Path("t.npz").write_bytes(whole[:-30])
    assert "cut short" in cli.failure("convert", "t.npz", "t.arrow")

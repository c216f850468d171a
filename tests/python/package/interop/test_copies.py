"""Which conversions own their memory, and what Arrow's and NumPy's protocols may ask for."""

import pickle
import subprocess
import sys

import batten
import numpy as np
import pyarrow as pa
import pytest
from support.plain import SUFFIXES

NUMBERS = np.random.default_rng(0).normal(size=20_000)
TEXTS = [f"a text of over twelve bytes {i}" for i in range(len(NUMBERS))]
SAVE_BACK = """if True:
    import sys, batten, awkward as ak, pyarrow as pa, pyarrow.feather as feather
    by_columns = lambda ds: pa.table({name: ds[name].to_arrow() for name in ds.schema})
    saves = [
        lambda p: batten.open(p).to_polars().write_ipc(p),
        lambda p: batten.open(p)[:].to_polars().write_parquet(p),
        lambda p: feather.write_feather(batten.open(p).to_arrow(), p),
        lambda p: batten.open(p).to_pandas().to_parquet(p),
        lambda p: ak.to_parquet(batten.open(p).to_awkward(), p),
        lambda p: feather.write_feather(by_columns(batten.open(p)), p),
    ]
    for save, path in zip(saves, sys.argv[1:], strict=True):
        save(path)
"""


def address(column):
    return column.chunk(0).buffers()[1].address


@pytest.fixture
def dataset(tmp_path):
    batten.write(tmp_path / "a.arrow", {"x": NUMBERS, "s": TEXTS})
    return batten.open(tmp_path / "a.arrow")


def test_a_conversion_can_be_saved_over_its_source(tmp_path):
    paths = [tmp_path / f"{i}.arrow" for i in range(6)]
    for path in paths:
        batten.write(path, {"x": NUMBERS, "s": TEXTS}, sync=False)
    subprocess.run([sys.executable, "-c", SAVE_BACK, *paths], check=True)
    for path in paths:
        assert batten.open(path).to_arrow().to_pydict() == {"x": NUMBERS.tolist(), "s": TEXTS}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_copy_of_any_type_outlasts_the_files_bytes(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    columns = {
        "x": NUMBERS,
        "views": pa.array(TEXTS, pa.string_view()),
        "kind": pa.array(TEXTS).dictionary_encode(),
        "nested": [None if i % 7 == 0 else {"l": [i, None]} for i in range(len(TEXTS))],
    }
    batten.write(path, pa.table(columns), compression="none", batch_rows=6000, sync=False)
    dataset = batten.open(path)
    wanted = dataset.to_arrow(copy=False).to_pylist()
    whole, some = dataset.to_arrow(), dataset[5999:6003].to_arrow()
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert whole.to_pylist() == wanted
    assert some.to_pylist() == wanted[5999:6003]


def test_copy_decides_whether_the_result_is_a_view(dataset):
    mapped = dataset["x"].to_numpy().ctypes.data
    assert address(dataset.to_arrow(copy=False)["x"]) == mapped
    assert address(dataset["x"].to_arrow(copy=False)) == mapped
    assert address(dataset.to_arrow(copy=True)["x"]) != mapped
    assert dataset[:3].to_arrow().get_total_buffer_size() < 1000


def test_a_result_that_is_too_large_stays_a_view_with_a_warning(dataset):
    script = """if True:
        import sys, warnings, batten
        batten.configure(memory_limit=1 << 20)
        ds = batten.open(sys.argv[1])
        def is_view(**options):
            chunk = ds.to_arrow(**options)["x"].chunk(0)
            return chunk.buffers()[1].address == ds["x"].to_numpy().ctypes.data
        with warnings.catch_warnings(record=True, action="always") as said:
            print(is_view(), is_view(copy=True), is_view(copy=False), len(said), said[0].message)
    """
    said = subprocess.check_output([sys.executable, "-c", script, dataset.files[0]], text=True)
    assert said.startswith("True False True 1 the result is a view of its file")


@pytest.mark.parametrize("name", ["a.arrow", "a.arrows", "a.parquet", "folder/"])
def test_without_mmap_nothing_is_a_view_of_the_file(tmp_path, name):
    batten.write(f"{tmp_path}/{name}", [{"t": NUMBERS}], compression="none", sync=False)
    mapped = pickle.loads(pickle.dumps(batten.open(tmp_path / name)))[0]["t"]
    dataset = batten.open(tmp_path / name, mmap=False)
    handles = [dataset, dataset.refresh(), pickle.loads(pickle.dumps(dataset))]
    handles.append(pickle.loads(pickle.dumps(dataset.pieces()[0])).read())
    arrays = [handle[0]["t"] for handle in handles]
    with open(dataset.files[0], "r+b") as file:
        file.write(bytes(NUMBERS.nbytes))
    assert not np.array_equal(mapped, NUMBERS)
    assert all(np.array_equal(array, NUMBERS) for array in arrays)


def test_numpy_is_refused_where_it_forbids_a_needed_copy(dataset, tmp_path):
    assert np.shares_memory(np.asarray(dataset["x"], copy=False), dataset["x"].to_numpy())
    rows = batten.Ragged.from_counts([2, 2], NUMBERS[:4])
    assert np.shares_memory(np.asarray(rows, copy=False), NUMBERS)
    assert np.array(dataset["x"], copy=True).flags.writeable

    batten.write(tmp_path / "b.arrow", {"x": NUMBERS, "b": NUMBERS > 0}, batch_rows=15_000)
    other = batten.open(tmp_path / "b.arrow")
    for column in (other["x"], other["b"][:9], dataset["s"], dataset["x"][::2]):
        with pytest.raises(ValueError, match="copy"):
            np.asarray(column, copy=False)


def test_a_requested_schema_must_have_the_same_fields(dataset):
    fewer = pa.schema({"x": pa.float64()})
    for source in (dataset, dataset.read(), dataset.scan(), dataset["x"]):
        with pytest.raises(ValueError, match="requested schema"):
            source.__arrow_c_stream__(fewer.__arrow_c_schema__())
    with pytest.raises(ValueError, match="requested schema"):
        batten.ragged([[1]]).__arrow_c_array__(fewer.__arrow_c_schema__())
    other_types = pa.schema({"x": pa.float64(), "s": pa.large_string()})
    assert pa.table(dataset, schema=other_types)["s"].to_pylist() == TEXTS

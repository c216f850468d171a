"""Lazy columns, and indexing inside one value. NumPy and Python's lists are the judges."""

import batten
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sources import SOURCE_KINDS, open_as

NESTS = [
    None if i % 4 == 0 else {"x": None if i % 3 == 0 else i, "in": {"y": str(i)}} for i in range(50)
]
HITS = [
    None if i == 7 else [None if j == 1 else {"p": i + j} for j in range(i % 4)] for i in range(50)
]
TABLE = pa.table({"n": range(50), "nest": NESTS, "hits": HITS})

ENDS = st.none() | st.integers(-7, 7)
INDICES = st.integers(-4, 4) | st.builds(slice, ENDS, ENDS, st.sampled_from([None, 2, -1, -3]))


@pytest.fixture(params=SOURCE_KINDS)
def rows(request, tmp_path):
    return open_as(request.param, tmp_path, TABLE, batch_rows=8)


def test_a_field_is_null_where_its_struct_is(rows):
    for column, wanted in [
        (rows["nest"]["x"], [nest and nest["x"] for nest in NESTS]),
        (rows["nest"]["in"]["y"], [nest and nest["in"]["y"] for nest in NESTS]),
    ]:
        assert column.to_arrow().to_pylist() == wanted
        assert [column[i] for i in range(50)] == list(column) == wanted


def test_a_required_field_of_a_null_struct_is_null(tmp_path):
    fields = [pa.field("x", pa.int8(), False), pa.field("r", pa.run_end_encoded("int32", "int8"))]
    values = pa.array([1, 2, 3], pa.int8())
    nest = pa.StructArray.from_arrays(
        [values, pc.run_end_encode(values)], fields=fields, mask=pa.array([False, True, False])
    )
    column = open_as("arrow", tmp_path, pa.table({"nest": nest}))["nest"]
    assert list(column["x"]) == list(column["r"]) == [1, None, 3]


def test_a_field_of_lists_of_structs_gives_lists(rows):
    wanted = [hits and [hit and hit["p"] for hit in hits] for hits in HITS]
    assert rows["hits"]["p"].to_arrow().to_pylist() == wanted
    assert rows["hits"]["p"][3, -1] == 5


def test_names_may_stand_among_indices(tmp_path):
    events = [{"jets": [{"pt": [1.5, 2.5]}, {"pt": [3.5]}], "run": 7}, None]
    column = open_as("arrow", tmp_path, pa.table({"event": events}))["event"]
    assert column[0, "run"] == 7
    assert column[0, "jets", 1, "pt", 0] == 3.5
    assert column[0, "jets", :, "pt", -1].tolist() == [2.5, 3.5]
    assert column[1, "jets", 0] is None
    with pytest.raises(KeyError, match="no field is named 'eta'"):
        column[0, "jets", 0, "eta"]


def test_slices_compose(rows):
    keys = [slice(3, None), slice(None, None, -1), slice(5, 40, 4), slice(9, 2), slice(-2, 0, -7)]
    for first in keys:
        for second in keys:
            column, wanted = rows["n"][first][second], list(range(50))[first][second]
            assert len(column) == len(wanted)
            assert list(column) == column.to_numpy().tolist() == wanted
            if wanted:
                assert [column[-1], *column[[0, -1]]] == [wanted[-1], wanted[0], wanted[-1]]


def test_mistakes_are_named(rows):
    with pytest.raises(KeyError, match="nope"):
        rows["nest"]["nope"]
    with pytest.raises(IndexError, match="there are 5"):
        rows["n"][:5][5]
    with pytest.raises(IndexError, match="too many indices"):
        rows["n"][0, 0]


TENSORS = [
    np.arange(np.prod(shape)).reshape(shape) for shape in [(4, 5, 3), (3, 4), (0, 3), (2, 1, 2, 5)]
]
RAGGED = [
    [[[1, 2, 3], [4]], [[], [5, 6, 7, 8, 9]], [[10, 11]]],
    [[[1, 2]] * 3] * 4,
    [],
    None,
    [None, [[1], None]],
]


@pytest.fixture(scope="module", params=["parquet", "zstd", "arrow", "pyarrow"])
def stored(request, tmp_path_factory):
    """Columns of TENSORS, RAGGED, and a permuted canonical tensor."""
    ending = "arrow" if request.param == "arrow" else "parquet"
    folder = tmp_path_factory.mktemp("values")
    cube = pa.fixed_shape_tensor(pa.int64(), (4, 5, 3), permutation=[2, 0, 1])
    cubes = pa.ExtensionArray.from_storage(cube, pa.array([range(60)], cube.storage_type))
    sources = [{"v": tensor} for tensor in TENSORS], pa.table({"v": RAGGED}), pa.table({"v": cubes})
    paths = [folder / f"{i}.{ending}" for i in range(3)]
    for path, source in zip(paths, sources, strict=True):
        batten.write(path, source, compression="zstd" if request.param == "zstd" else "auto")
        if request.param == "pyarrow":
            pq.write_table(pq.read_table(path), path, data_page_size=64, write_batch_size=4)
    return [batten.open(path)["v"] for path in paths]


def assert_indexes_as_numpy(column, row, tensor, indices):
    try:
        wanted = tensor[tuple(indices)]
    except IndexError:
        with pytest.raises(IndexError):
            column[(row, *indices)]
        return
    got = column[(row, *indices)]
    assert type(got) is (np.ndarray if wanted.ndim else int)
    assert np.shape(got) == wanted.shape
    assert np.array_equal(got, wanted)


@settings(max_examples=150)
@given(st.integers(0, len(TENSORS) - 1), st.lists(INDICES, min_size=1, max_size=4))
def test_tensors_index_as_in_numpy(stored, row, indices):
    assert_indexes_as_numpy(stored[0], row, TENSORS[row], indices)
    assert_indexes_as_numpy(
        stored[2], 0, np.arange(60).reshape(4, 5, 3).transpose(2, 0, 1), indices
    )


def narrowed(value, indices):
    if value is None or not indices:
        return value
    if isinstance(indices[0], slice):
        return [narrowed(item, indices[1:]) for item in value[indices[0]]]
    return narrowed(value[indices[0]], indices[1:])


def plain(value):
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list) else value


@settings(max_examples=150)
@given(st.integers(0, len(RAGGED) - 1), st.lists(INDICES, min_size=1, max_size=3))
def test_lists_index_level_by_level(stored, row, indices):
    try:
        wanted = narrowed(RAGGED[row], indices)
    except IndexError:
        with pytest.raises(IndexError):
            stored[1][(row, *indices)]
    else:
        assert plain(stored[1][(row, *indices)]) == wanted


def test_lists_of_tensors_index_through_both(tmp_path):
    layers = [np.arange(6).reshape(2, 3), None, np.arange(12).reshape(3, 4)]
    batten.write(tmp_path / "f.arrow", [{"v": layers}, {"v": None}])
    column = batten.open(tmp_path / "f.arrow")["v"]
    assert column[0, 2, 1:, -1].tolist() == [7, 11]
    assert plain(column[0, :, 1, 2]) == [5, None, 6]
    assert plain(column[0, :, :1, 1:]) == [[[1, 2]], None, [[1, 2, 3]]]
    assert column[0, 1, 0] is column[1, 0, 0] is None


@pytest.mark.parametrize("dtype", ["complex64", "bool", "float16", "datetime64[us]"])
def test_a_part_of_a_tensor_keeps_its_dtype(tmp_path, dtype):
    tensor = np.arange(12).reshape(3, 4).astype(dtype)
    batten.write(tmp_path / "f.parquet", [{"v": tensor}])
    column = batten.open(tmp_path / "f.parquet")["v"]
    for key in [(1,), (slice(None), slice(1, None, 2))]:
        assert column[(0, *key)].dtype == tensor.dtype
        assert np.array_equal(column[(0, *key)], tensor[key])
    assert column[0, 2, 3] == tensor[2, 3].item()
    with pytest.raises(IndexError):
        column[0, 2, 3, 0]


@pytest.mark.parametrize("ending", ["arrow", "parquet"])
def test_elements_that_lie_together_stay_a_view(tmp_path, ending):
    audio = np.arange(20_000, dtype=np.float32).reshape(2, -1)
    batten.write(tmp_path / f"f.{ending}", [{"audio": audio}])
    column = batten.open(tmp_path / f"f.{ending}")["audio"]
    assert np.array_equal(column[0, 1, 5:1000], audio[1, 5:1000])
    assert np.shares_memory(column[0, 1, 5:1000], column[0])


@pytest.mark.parametrize("as_value", [np.asarray, batten.ragged])
def test_a_part_of_a_compressed_value_decodes_little_of_it(tmp_path, as_value):
    audio = np.random.default_rng(0).integers(0, 1000, (2, 3_000_000)).astype(np.float32)
    path = tmp_path / "f.parquet"
    batten.write(path, [{"audio": as_value(audio)}], compression="zstd", sync=False)
    column = batten.open(path, max_decoded_bytes=audio.nbytes // 4)["audio"]
    assert np.array_equal(column[0, 0, :1000], audio[0, :1000])
    assert column[0, 1, 2_000_000] == audio[1, 2_000_000]
    with pytest.raises(batten.LimitError):
        column[0]

"""A column with a null anywhere in its numbers is masked in every batch, not only in that one."""

import batten
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

PAIR = pa.list_(pa.int32(), 2)
# The column's type, its usual row, and its last row.
COLUMNS = {
    "item of a list": (pa.list_(pa.int32()), [1, 2], [3, None]),
    "item of a fixed list": (PAIR, [1, 2], [3, None]),
    "item of a nested list": (pa.list_(PAIR), [[1, 2]], [[None, 4]]),
    "item of a tensor": (pa.fixed_shape_tensor(pa.int32(), [2]), [1, 2], [3, None]),
}
WRITERS = {
    "pyarrow.parquet": lambda path, table: pq.write_table(table, path, row_group_size=4),
    "pyarrow.arrow": lambda path, table: pyarrow.feather.write_feather(table, path, chunksize=4),
    "batten.parquet": batten.write,
}


@pytest.fixture(params=WRITERS)
def store(request, tmp_path):
    def store(kind, rows):
        path = tmp_path / request.param
        WRITERS[request.param](path, pa.table({"id": range(len(rows)), "x": pa.array(rows, kind)}))
        return path

    return store


def values_of(path, **options):
    batches = [batch["x"] for batch in batten.Loader(path, 1, **options)]
    return [batch[0] if isinstance(batch, tuple) else batch for batch in batches]


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("pad", [None, 0])
def test_a_null_item_masks_every_batch(store, name, pad):
    kind, usual, last = COLUMNS[name]
    path = store(kind, [usual] * 9 + [last])
    batches = values_of(path, pad=pad)
    assert {type(batch) for batch in batches} == {np.ma.MaskedArray}
    assert [batch.tolist() for batch in batches] == [[usual]] * 9 + [[last]]
    assert {type(batch) for batch in values_of(path, pad=pad, filters="id < 9")} == {np.ndarray}


def test_a_null_row_of_a_fixed_size_is_masked_unless_it_is_padded(store):
    path = store(PAIR, [[1, 2]] * 9 + [None])
    batches = values_of(path)
    assert {type(batch) for batch in batches} == {np.ma.MaskedArray}
    assert batches[-1].tolist() == [[None, None]]
    assert {type(batch) for batch in values_of(path, pad=0)} == {np.ndarray}


def test_null_and_empty_lists_are_padded_with_no_mask(store):
    path = store(pa.list_(pa.int32()), [[1], [], None])
    (batch,) = batten.Loader(path, 3, pad=-1)
    assert type(batch["x"][0]) is np.ndarray
    assert batch["x"][0].tolist() == [[1], [-1], [-1]]


@pytest.mark.parametrize("pad", [None, 0])
def test_one_masked_tensor_masks_every_batch(tmp_path, pad):
    tensors = [np.ma.array(np.ones((2, 2)), mask=np.eye(2) * (i == 5)) for i in range(6)]
    batten.write(tmp_path / "a.parquet", [{"x": x} for x in tensors], sync=False)
    batches = values_of(tmp_path / "a.parquet", pad=pad)
    assert {type(batch) for batch in batches} == {np.ma.MaskedArray}
    assert [batch.tolist() for batch in batches] == [[x.tolist()] for x in tensors]


@pytest.mark.parametrize("pad", [None, 0])
def test_statistics_spare_reading_the_items(tmp_path, pad):
    path = tmp_path / "a.parquet"
    items = pa.array(np.arange(20_000, dtype=np.int32))
    table = pa.table({"x": pa.FixedSizeListArray.from_arrays(items, 2)})
    pq.write_table(table, path, use_dictionary=False, write_page_checksum=True)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    loader = batten.Loader(path, 10_000, pad=pad)
    with pytest.raises(batten.CorruptError):
        list(loader)

"""Arrays of 8- and 16-bit numbers, stored by the identity dictionary and read as views."""

import zlib

import batten
import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.layouts import column_by_each_reader
from support.parquet_layout import row_groups
from support.records import assert_same, is_view_of_file

INTEGERS = [np.uint8, np.int8, np.uint16, np.int16]


def noise(dtype, count, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def clips(dtype):
    """Rows of every length modulo 8, that share pages and that outgrow them."""
    sizes = [0, *range(1, 18), 3_001, 200_003, 0, 5, 450_000, 70_001]
    return [noise(dtype, size, seed) for seed, size in enumerate(sizes)]


def same_bits(found, expected):
    return found.dtype == expected.dtype and found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [*INTEGERS, ml_dtypes.bfloat16])
def test_rows_are_views_and_every_read_agrees(tmp_path, dtype):
    rows, path = clips(dtype), tmp_path / "a.parquet"
    batten.write(path, {"x": rows}, sync=False)
    assert (
        path.stat().st_size < sum(row.nbytes for row in rows) + 4 * 256 ** rows[0].itemsize + 4096
    )
    column = batten.open(path)["x"]
    for number, row in enumerate(rows):
        assert same_bits(column[number], row)
        assert len(row) == 0 or is_view_of_file(column[number], path)
    assert same_bits(column[19, 1_000:90_000], rows[19][1_000:90_000])
    assert is_view_of_file(column[19, 1_000:90_000], path)
    for chosen in ([22, 3, 19, 3, 0], range(5, 23), range(len(rows))):
        found = batten.open(path).take(list(chosen))["x"]
        assert all(same_bits(a, rows[i]) for a, i in zip(found, chosen, strict=True))
    unmapped = batten.open(path, mmap=False, checksums="always")["x"]
    assert all(same_bits(a, b) for a, b in zip(unmapped, rows, strict=True))
    assert batten.verify(path).findings == ()


@pytest.mark.parametrize("dtype", INTEGERS)
def test_other_libraries_read_them_with_nulls_too(tmp_path, dtype):
    rows, path = [row.tolist() for row in clips(dtype)], str(tmp_path / "a.parquet")
    rows[2], rows[18][7], rows[20] = None, None, [None] * 200_000
    table = pa.table({"x": pa.array(rows, pa.list_(pa.from_numpy_dtype(dtype)))})
    batten.write(path, table, sync=False)
    assert pq.read_metadata(path).row_group(0).column(0).compression == "UNCOMPRESSED"
    for library, found in column_by_each_reader(path, "x").items():
        assert found == rows, library
    assert batten.open(path).to_arrow().equals(table)


def test_a_tensor_too_large_to_copy_at_once(tmp_path):
    tensor, path = noise(np.int16, 3 * 999 * 1001).reshape(3, 999, 1001), tmp_path / "a.parquet"
    batten.write(path, [{"x": tensor}], sync=False)
    assert_same(batten.open(path)[0]["x"], tensor)
    assert is_view_of_file(batten.open(path)[0]["x"], path)
    theirs = pq.read_table(path, page_checksum_verification=True)["x"][0]["data"]
    assert_same(theirs.values.to_numpy(), tensor.ravel())


@pytest.mark.parametrize(
    ("values", "options", "most_bytes"),
    [
        (noise(np.int16, 16_000), {}, 60_000),
        (np.repeat(noise(np.uint8, 4_000) > 127, 500).astype(np.uint8), {}, 50_000),
        (noise(np.uint8, 100_000) >> 3, {"compression": "zstd"}, 80_000),
    ],
    ids=["small", "mask", "stated codec"],
)
def test_chunks_that_stay_compressed(tmp_path, values, options, most_bytes):
    path = tmp_path / "a.parquet"
    batten.write(path, [{"x": values}], sync=False, **options)
    assert path.stat().st_size < most_bytes
    assert_same(batten.open(path)[0]["x"], values)


def test_a_full_dictionary_in_another_order_is_looked_up(tmp_path):
    values, path = noise(np.uint8, 100_000), tmp_path / "a.parquet"
    batten.write(path, [{"x": values}], sync=False)
    data = bytearray(path.read_bytes())
    page = row_groups(data)[0][0].pages[0]
    assert page.header[4] & 0xFFFFFFFF == zlib.crc32(data[page.body_offset : page.end])
    data[page.end - 8 : page.end] = np.array([255, 254], np.int32).tobytes()
    path.write_bytes(data)
    swapped = np.where(values >= 254, values ^ 1, values)
    assert_same(pq.read_table(path)["x"][0].values.to_numpy(), swapped)
    assert_same(batten.open(path, checksums="never")[0]["x"], swapped)
    with pytest.raises(batten.CorruptError, match="checksum"):
        batten.open(path)[0]


def test_damage_is_found_as_it_is_in_plain_views(tmp_path):
    path = tmp_path / "a.parquet"
    batten.write(path, {"x": [noise(np.uint8, 200_000, seed) for seed in range(3)]}, sync=False)
    data = bytearray(path.read_bytes())
    data[row_groups(data)[0][0].data_pages[1].end - 100] ^= 1
    path.write_bytes(data)
    view = batten.open(path)[1]["x"]
    for read in (
        lambda: batten.open(path, checksums="always")[1],
        lambda: batten.open(path).read(),
        lambda: batten.open(path).take([1, 2]),
        lambda: batten.write(tmp_path / "b.parquet", [{"x": view}]),
    ):
        with pytest.raises(batten.CorruptError, match="checksum"):
            read()


def test_views_survive_merging_reclaiming_and_recovery(tmp_path):
    images = noise(np.uint8, 60 * 20_001).reshape(60, 3, 6_667)
    path, recovered = tmp_path / "a.parquet", tmp_path / "b.parquet"
    with batten.writer(path, merge=True, sync=False) as log:
        for image in images:
            log.append({"image": image, "clip": noise(np.int16, 10)})
        log.append({"image": images[0], "clip": noise(np.int16, 600_001)})
        log.keep_last(21)
    assert path.stat().st_size < 21 * 20_001 + 1_600_000
    ds = batten.open(path)
    assert ds.num_batches < 21
    assert_same(ds["image"].to_numpy(), images[[*range(40, 60), 0]])
    assert all(is_view_of_file(ds[row]["image"], path) for row in range(21))
    assert is_view_of_file(ds[20]["clip"], path)
    (tmp_path / "cut.parquet").write_bytes(path.read_bytes()[:-20])
    batten.recover(tmp_path / "cut.parquet", recovered)
    assert_same(batten.open(recovered)[20]["clip"], noise(np.int16, 600_001))


def test_large_pages_have_the_same_bytes_whichever_thread_copies_them(tmp_path):
    record = {f"x{seed}": noise(np.int16, 2_200_001, seed) for seed in range(8)}
    for threads in (1, 4):
        batten.write(tmp_path / f"{threads}.parquet", [record], threads=threads, sync=False)
    assert (tmp_path / "1.parquet").read_bytes() == (tmp_path / "4.parquet").read_bytes()
    assert_same(batten.open(tmp_path / "4.parquet", checksums="always")[0], record)

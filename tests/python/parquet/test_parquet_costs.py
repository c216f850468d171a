"""What reading costs: bytes, requests, copies and memory."""

import io
import subprocess
import sys

import batten
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.parquet_reading import written_by_pyarrow


class CountingFile(io.BytesIO):
    """A file object, which Batten treats as a remote file."""

    requests = fetched = 0

    def read(self, size=-1):
        content = super().read(size)
        self.requests += 1
        self.fetched += len(content)
        return content


def opened_and_counted(stored):
    file = CountingFile(stored)
    dataset = batten.open(file)
    file.requests = file.fetched = 0
    return dataset, file


@pytest.mark.parametrize("has_index", [False, True])
def test_one_row_of_one_column_takes_two_requests_and_its_neighbours_none(has_index):
    offsets = np.arange(0, 400_001, 4, dtype=np.int32)
    table = pa.table({"a": pa.ListArray.from_arrays(offsets, np.arange(400_000) % 1000)})
    stored = written_by_pyarrow(table, write_page_index=has_index, max_rows_per_page=5000)
    dataset, file = opened_and_counted(stored)
    assert dataset["a"][20_001].tolist() == [4, 5, 6, 7]
    assert file.requests == 1 + has_index
    for row in range(20_000, 20_050):
        assert dataset["a"][row][0] == 4 * row % 1000
    assert file.requests == 1 + has_index
    assert dataset["a"][99_999].tolist() == [996, 997, 998, 999]
    assert file.requests == 2 + has_index


def test_a_point_lookup_in_a_sorted_file_reads_under_two_percent():
    rng = np.random.default_rng(1)
    table = pa.table({"key": np.arange(1_000_000) * 3, "value": rng.random(1_000_000)})
    stored = written_by_pyarrow(
        table, write_page_index=True, use_dictionary=False, row_group_size=250_000,
        max_rows_per_page=10_000,
    )  # fmt: skip
    dataset, file = opened_and_counted(stored)
    assert dataset.read(filters=[("key", "==", 3 * 654_321)]).to_arrow() == table.slice(654_321, 1)
    assert file.fetched < 0.02 * len(stored)


@pytest.mark.parametrize("type_", [pa.int16(), pa.int64(), pa.float64(), pa.string()])
def test_bloom_filters_rule_out_absent_values_and_never_present_ones(tmp_path, type_):
    numbers = np.random.default_rng(2).integers(-1000, 1000, 50_000) * 2
    column, path = pa.array(numbers).cast(type_), tmp_path / "bloom.parquet"
    duckdb.from_arrow(pa.table({"a": column})).to_parquet(str(path))
    dataset, file = opened_and_counted(path.read_bytes())
    absent = pa.array([-7, 1, 13]).cast(type_).to_pylist()
    assert len(dataset.read(filters=[("a", "in", absent)])) == 0
    assert file.fetched < 5000
    for number, value in zip(numbers[:30], column[:30].to_pylist(), strict=True):
        assert len(dataset.read(filters=[("a", "==", value)])) == (numbers == number).sum()


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
def test_a_tensor_is_a_view_and_is_checked_only_on_request(tmp_path, dtype):
    tensors = [np.arange(i, i + 2000).astype(dtype).reshape(2, -1) for i in range(0, 40_000, 2000)]
    batten.write(tmp_path / "t.parquet", [{"t": tensor} for tensor in tensors])
    content = (tmp_path / "t.parquet").read_bytes()
    column, stored = batten.open(content)["t"], np.frombuffer(content, np.uint8)
    assert np.array_equal(column[7], tensors[7])
    assert np.shares_memory(column[7], stored)
    assert np.shares_memory(column[8, 1, :10], stored)

    damaged = bytearray(content)
    damaged[column[7].ctypes.data - stored.ctypes.data] ^= 1
    assert batten.open(bytes(damaged))["t"][7].shape == (2, 1000)
    with pytest.raises(batten.CorruptError, match="checksum"):
        batten.open(bytes(damaged), checksums="always")["t"][7]


@pytest.mark.parametrize("bloom_filters", [(), ["prompt"]])
def test_a_scan_of_long_repeated_strings_takes_small_steps(tmp_path, bloom_filters):
    path, prompt = tmp_path / "t.parquet", "You are a helpful assistant. " * 280
    chunk = pa.table({"prompt": [prompt, None] * 1000})
    batten.write(path, [chunk] * 24, bloom_filters=bloom_filters, sync=False)
    steps = [pa.table(step).nbytes for step in batten.open(path).scan()]
    assert max(steps) < 100 << 20 < sum(steps) / 1.5
    assert pq.ParquetFile(path).read_row_group(0)[:2000] == chunk
    assert duckdb.sql(f"select count(prompt) from '{path}'").fetchall() == [(24_000,)]


def test_no_bitmap_without_nulls():
    stored = written_by_pyarrow(pa.table({"a": [[1], [], [2, 3]], "b": ["x", None, "y"]}))
    dataset = batten.open(stored)
    assert dataset.to_arrow()["a"].chunk(0).buffers()[::2] == [None, None]
    assert dataset[2:].to_arrow()["b"].chunk(0).buffers()[0] is None


MEASURE = """
import re, sys, batten
def kibibytes(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
dataset = batten.open(sys.argv[1])
before = kibibytes("VmRSS")
{work}
print(1024 * (kibibytes("VmHWM") - before))
"""


def peak_growth(path, work):
    command = [sys.executable, "-c", MEASURE.format(work=work), path]
    return int(subprocess.run(command, check=True, capture_output=True).stdout)


def mixed_table(rows):
    numbers = np.arange(rows)
    offsets = np.arange(rows + 1, dtype=np.int32) * 3
    lists = pa.ListArray.from_arrays(offsets, np.resize(np.arange(999, dtype=np.float32), 3 * rows))
    return pa.table({"n": numbers, "text": pa.array(numbers).cast(pa.string()), "list": lists})


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@linux_only
def test_read_takes_little_more_than_its_result(tmp_path):
    table, path = mixed_table(2_000_000), tmp_path / "t.parquet"
    pq.write_table(table, path, row_group_size=2_000_000)
    assert peak_growth(path, "dataset.read()") < 1.3 * table.nbytes + path.stat().st_size


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_scan_stays_flat_on_a_file_ten_times_as_large(tmp_path, codec):
    table, peaks = mixed_table(500_000), []
    for copies in (6, 60):
        path = tmp_path / "t.parquet"
        with pq.ParquetWriter(path, table.schema, compression=codec) as writer:
            for _ in range(copies):
                writer.write_table(table)
        peaks.append(peak_growth(path, "for part in dataset.scan(): part['n'].to_numpy().sum()"))
    path.unlink()
    assert peaks[1] < 1.25 * peaks[0] + (16 << 20)


@linux_only
def test_a_filtered_reads_memory_follows_its_result_and_not_the_file(tmp_path):
    table = mixed_table(250_000).append_column("tag", pa.array(np.arange(250_000) % 1000))
    work = """
batten.configure(threads=1)
assert len(dataset.read(filters="tag == 7")) == len(dataset) // 1000
assert len(dataset.read(filters="text < '1001'")) > 0
"""
    peaks, path = [], tmp_path / "t.parquet"
    for copies in (10, 30):
        with pq.ParquetWriter(path, table.schema, use_dictionary=["tag"]) as writer:
            for _ in range(copies):
                writer.write_table(table)
        peaks.append(peak_growth(path, work))
    assert peaks[1] - peaks[0] < 0.05 * 20 * table.nbytes
    assert peaks[1] < 0.15 * 30 * table.nbytes


@linux_only
def test_a_filter_that_leaves_a_page_of_each_row_group_does_not_fill_the_cache(tmp_path):
    numbers = np.arange(40_000)
    wide = pa.array([f"{number % 4000:0200}" for number in numbers])
    table, path = pa.table({"n": numbers, "wide": wide}), tmp_path / "t.parquet"
    with pq.ParquetWriter(path, table.schema, write_page_index=True) as writer:
        for _ in range(64):
            writer.write_table(table)
    work = """
batten.configure(threads=1)
assert len(dataset.read(filters="n == 7")) == 64
"""
    dictionary_bytes = 64 * 4000 * 200
    assert peak_growth(path, work) < dictionary_bytes / 3


def test_a_column_that_is_tested_and_returned_is_fetched_once():
    numbers = np.random.default_rng(4).random(500_000)
    stored = written_by_pyarrow(pa.table({"a": numbers}), write_page_index=True)
    dataset, file = opened_and_counted(stored)
    got = dataset.read(filters=[[("a", "<", 0.1)], [("a", ">", 0.9)]])["a"].to_numpy()
    assert np.array_equal(got, numbers[(numbers < 0.1) | (numbers > 0.9)])
    assert file.fetched < 1.05 * len(stored)


def test_a_later_condition_fetches_only_pages_with_rows_that_are_still_in_question():
    rng = np.random.default_rng(5)
    flags = np.zeros(500_000, np.int8)
    flags[::1000], flags[123_456] = 2, 1  # Every page's bounds include 1.
    table = pa.table({"flag": flags, "a": rng.random(500_000), "b": rng.random(500_000)})
    stored = written_by_pyarrow(table, write_page_index=True, use_dictionary=["flag"])
    dataset, file = opened_and_counted(stored)
    got = dataset.read(filters=[("flag", "==", 1), ("a", "<", 1)]).to_arrow()
    assert got == table.slice(123_456, 1)
    assert file.fetched < 0.1 * len(stored)


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_a_damaged_page_fails_every_filter_and_take_that_picks_from_it(codec):
    table = pa.table({"key": np.arange(3000) % 3, "a": np.random.default_rng(6).random(3000)})
    options = {"compression": codec, "use_dictionary": False, "write_page_checksum": True}
    stored = bytearray(written_by_pyarrow(table, **options))
    chunk = pq.read_metadata(io.BytesIO(stored)).row_group(0).column(1)
    stored[chunk.data_page_offset + chunk.total_compressed_size - 1] ^= 1
    dataset = batten.open(bytes(stored))
    for _ in range(2):
        with pytest.raises(batten.CorruptError, match="checksum"):
            dataset.take([1, 5])
        for condition in [("key", "==", 0), ("a", "<", 0.5)]:
            with pytest.raises(batten.CorruptError, match="checksum"):
                dataset.read(filters=[condition])

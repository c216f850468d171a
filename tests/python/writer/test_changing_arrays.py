"""Values that another thread changes during a write may be torn, but the file must be sound."""

import contextlib
import threading

import batten
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest


@contextlib.contextmanager
def changing(array):
    done = threading.Event()

    def change():
        while not done.is_set():
            np.add(array, 1, out=array)

    thread = threading.Thread(target=change)
    thread.start()
    try:
        yield array
    finally:
        done.set()
        thread.join()


# Values are copied in three ways, by their size.
@pytest.mark.parametrize("count", [4_000, 250_000, 1_200_000])
@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.arrows", "run/"])
def test_a_log_of_changing_tensors_can_be_rewritten(tmp_path, name, count):
    path = f"{tmp_path}/{name}"
    with changing(np.zeros(count, "f4")) as weights, batten.writer(path, sync=False) as log:
        for _ in range(5):
            log.append({"w": weights})
    batten.verify(path)
    with batten.writer(path, sync=False) as log:
        log.truncate(4)
    rows = [row["w"] for row in batten.open(path, checksums="always")]
    assert [row.shape for row in rows] == [(count,)] * 4
    assert all(row.min() >= 0 and row.max() <= weights[0] for row in rows)


@pytest.mark.parametrize("compression", ["none", "lz4", "zstd"])
def test_an_arrow_file_of_a_changing_column_is_sound(tmp_path, compression):
    path = tmp_path / "a.arrow"
    with changing(np.zeros(600_000, "i8")) as values:
        for _ in range(3):
            batten.write(path, pa.table({"n": values}), compression=compression, sync=False)
            batten.verify(path)
            stored = pa.ipc.open_file(path).read_all()["n"].to_numpy()
            assert stored.min() >= 0
            assert stored.max() <= values.max() + 1


@pytest.mark.parametrize("encodings", [[], ["delta"]])
def test_bounds_are_those_of_the_values_that_were_stored(tmp_path, encodings):
    path = tmp_path / "a.parquet"
    values = np.zeros(16_000, "i8")
    with changing(values), batten.writer(path, sync=False, encodings=encodings) as log:
        for _ in range(100):
            log.extend(pa.table({"n": values}))
    file = pq.ParquetFile(path, page_checksum_verification=True)
    for group in range(file.num_row_groups):
        stated = file.metadata.row_group(group).column(0).statistics
        found = pc.min_max(file.read_row_group(group)["n"]).as_py()
        assert {"min": stated.min, "max": stated.max} == found


@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_an_upload_which_cannot_go_back_to_a_header_is_sound(ending):
    url = f"memory://changing/a.{ending}"
    with changing(np.zeros(1_200_000, "f4")) as weights:
        batten.write(url, [{"w": weights}] * 2)
    rows = [row["w"] for row in batten.open(url, checksums="always")]
    assert [row.shape for row in rows] == [weights.shape] * 2

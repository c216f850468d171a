"""`max_decoded_bytes` bounds what a filter or a take keeps of each file."""

import batten
import numpy as np
import pytest

ROWS, LIMIT = 16 << 20, 100 << 20


@pytest.fixture(scope="module", params=["a.parquet", "a.arrow"])
def path(request, tmp_path_factory):
    """128 MiB of values, in a small file."""
    path = tmp_path_factory.mktemp("budget") / request.param
    values = np.zeros((ROWS // 512, 512), "i8")
    rows = {"id": np.arange(len(values)) % 1000, "t": values}
    batten.write(path, rows, compression="zstd", batch_rows=1024, sync=False)
    return path


def test_a_filter_that_keeps_too_much_is_refused(path):
    with pytest.raises(batten.LimitError, match=path.name):
        batten.open(path, max_decoded_bytes=LIMIT).read(filters=[("id", ">=", 0)])


def test_a_take_that_keeps_too_much_is_refused(path):
    dataset = batten.open(path, max_decoded_bytes=LIMIT)
    with pytest.raises(batten.LimitError, match=path.name):
        dataset.take(np.flatnonzero(np.arange(len(dataset)) % 100))


def test_rows_that_are_dropped_or_scanned_do_not_count(path):
    dataset = batten.open(path, max_decoded_bytes=LIMIT)
    assert len(dataset.read(filters=[("id", "==", 7)])) == 33
    assert len(dataset.take(np.arange(0, len(dataset), 1024))) == 32
    assert sum(map(len, dataset.scan(filters=[("id", ">=", 0)]))) == len(dataset)


def test_each_file_has_its_own_budget_and_views_are_free(tmp_path):
    rows = {"a": np.arange(100_000)}
    for name in "abc":
        batten.write(tmp_path / f"{name}.parquet", rows, compression="zstd", sync=False)
    folder = batten.open(tmp_path, max_decoded_bytes=2_000_000)
    assert len(folder.read(filters=[("a", ">=", 0)])) == 300_000
    batten.write(tmp_path / "plain.arrow", rows, compression="none", sync=False)
    mapped = batten.open(tmp_path / "plain.arrow", max_decoded_bytes=1000)
    assert len(mapped.read(filters=[("a", ">=", 0)])) == 100_000

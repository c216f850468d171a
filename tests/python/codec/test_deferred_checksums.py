"""Under checksums="auto" only a view of a large array goes unchecked, and never into a file."""

import io

import batten
import numpy as np
import pyarrow as pa
import pytest

FILES = ["a.parquet", "a.arrow", "a.arrows"]
MARK = 0.123456789


def flip_mark(path):
    stored = bytearray(path.read_bytes())
    stored[stored.index(np.float64(MARK).tobytes()) + 7] ^= 0x40
    path.write_bytes(stored)


def noise_with_mark(size):
    """The mark is neither the least nor the greatest value, so no statistics hold it."""
    values = np.random.default_rng(0).random(size)
    values[:3] = 0, MARK, 1
    return values


@pytest.fixture(params=FILES)
def damaged_tensors(request, tmp_path):
    path = tmp_path / request.param
    rows = [{"t": noise_with_mark(200_000)}, {"t": np.arange(200_000.0)}]
    batten.write(path, rows, compression="none", sync=False)
    flip_mark(path)
    return batten.open(path)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("beside", [0, 100_000])
@pytest.mark.parametrize("is_mapped", [True, False])
def test_a_small_value_is_checked(tmp_path, name, beside, is_mapped):
    path = tmp_path / name
    with batten.writer(path, compression="none", sync=False) as log:
        log.extend([{"loss": loss, "weights": np.ones(beside)} for loss in (0.0, MARK, 1.0)])
    flip_mark(path)
    for read in (lambda d: d[1], lambda d: d["loss"][1], lambda d: d.read(["loss"])):
        with pytest.raises(batten.CorruptError, match="checksum"):
            read(batten.open(path if is_mapped else io.BytesIO(path.read_bytes())))
    assert batten.open(path, checksums="never")["loss"][1] > 1e300


@pytest.mark.parametrize("name", FILES)
def test_a_number_in_a_merged_log_is_checked(tmp_path, name):
    path = tmp_path / name
    with batten.writer(path, compression="none", sync=False, merge=True) as log:
        for losses in np.split(noise_with_mark(30_000), 30):
            log.extend({"loss": losses})
    flip_mark(path)
    for read in (lambda d: d[1], lambda d: d["loss"][1], lambda d: d[:3]):
        with pytest.raises(batten.CorruptError, match="checksum"):
            read(batten.open(path))


@pytest.mark.parametrize("name", FILES)
def test_a_large_column_is_checked_when_it_is_read_whole_or_copied(tmp_path, name):
    path = tmp_path / name
    batten.write(path, {"x": noise_with_mark(15_000), "y": np.ones(15_000)}, compression="none")
    flip_mark(path)
    for read in (
        lambda d: d.read(),
        lambda d: d["x"].to_numpy(),
        lambda d: list(d.scan()),
        lambda d: d.take([1, 9000, 7]),
        lambda d: d.read(filters=[("y", "==", 1)]),
    ):
        with pytest.raises(batten.CorruptError, match="checksum"):
            read(batten.open(path))


def test_a_view_of_a_large_array_is_not_read_for_its_checksum(damaged_tensors):
    assert damaged_tensors[0]["t"][2] == 1
    assert damaged_tensors["t"][0, :1].tolist() == [0]
    with pytest.raises(batten.CorruptError, match="checksum"):
        damaged_tensors.read()


SOURCES = {
    "dataset": lambda d: d,
    "scan": lambda d: d.scan(),
    "piece": lambda d: d.pieces()[0].read(),
    "table of one row": lambda d: d[:1],
    "taken rows": lambda d: d.take([1, 0]),
    "column": lambda d: {"t": d["t"]},
    "records": lambda d: [d[0]],
    "iterated records": lambda d: (d[i] for i in range(1)),
    "short slice": lambda d: ({"t": d[i]["t"][:5]} for i in range(1)),
    "masked slice": lambda d: ({"t": np.ma.array(d[i]["t"][:5])} for i in range(1)),
    "strided view": lambda d: [{"t": d[0]["t"][1::2]}],
    "iterated column": lambda d: {"t": (d[i]["t"] for i in range(1))},
    "iterated nested column": lambda d: {"r": ({"t": d[i]["t"]} for i in range(1))},
    "stacked": lambda d: {"t": d.take([1, 0])["t"].to_numpy()},
    "strided rows": lambda d: [{"t": d["t"][0, ::2]}],
    "ragged": lambda d: {"t": d[:1]["t"].to_ragged()[[0, 0]]},
    "padded": lambda d: {"t": d[:1]["t"].to_ragged().padded()[0]},
    "through pyarrow": lambda d: pa.table(d[:1]),
    "through to_arrow": lambda d: d[:1].to_arrow(),
}


@pytest.mark.parametrize("source", SOURCES)
def test_damage_is_never_written_to_another_file(damaged_tensors, tmp_path, source):
    with pytest.raises(batten.CorruptError, match="checksum"):
        batten.write(tmp_path / "copy.parquet", SOURCES[source](damaged_tensors))
    assert not (tmp_path / "copy.parquet").exists()
    with batten.writer(tmp_path / "log.arrows", sync=False) as log:
        with pytest.raises(batten.CorruptError, match="checksum"):
            log.extend(SOURCES[source](damaged_tensors))
        assert len(log) == 0


@pytest.mark.parametrize("name", [*FILES, "run/"])
def test_damage_is_never_added_as_a_column(damaged_tensors, tmp_path, name):
    with batten.writer(f"{tmp_path}/other-{name}", sync=False) as log:
        log.append({"id": 0})
        with pytest.raises(batten.CorruptError, match="checksum"):
            log.add_columns(damaged_tensors[:1])
    assert list(batten.open(f"{tmp_path}/other-{name}")) == [{"id": 0}]


@pytest.mark.parametrize("name", FILES)
def test_a_view_is_checked_after_its_dataset_is_gone_and_only_once(tmp_path, name):
    batten.write(tmp_path / name, [{"t": noise_with_mark(200_000)}], compression="none")
    stored = (tmp_path / name).read_bytes()
    first, second = (batten.open(tmp_path / name)[0] for _ in range(2))
    with batten.writer(tmp_path / "log.arrows", sync=False) as log:
        log.append(first)
        with open(tmp_path / name, "r+b") as file:
            file.seek(stored.index(np.float64(MARK).tobytes()))
            file.write(b"?")
        log.append(first)
        with pytest.raises(batten.CorruptError, match=f"{name}.*checksum"):
            log.append(second)


@pytest.mark.parametrize("name", FILES)
def test_a_view_is_checked_before_a_dataset_casts_it(tmp_path, name):
    batten.write(tmp_path / "a.parquet", {"t": pa.array([[0.5]], pa.large_list(pa.float64()))})
    narrow = noise_with_mark(200_000).astype("f4")
    path = tmp_path / f"z{name}"
    batten.write(path, [{"t": narrow}, {"t": narrow + 1}], compression="none", sync=False)
    np.testing.assert_array_equal(batten.open(tmp_path)[1]["t"], narrow)
    stored = bytearray(path.read_bytes())
    stored[stored.index(narrow[:3].tobytes()) + 7] ^= 0x40
    path.write_bytes(stored)
    with pytest.raises(batten.CorruptError, match="checksum"):
        batten.open(tmp_path)[1]


@pytest.mark.parametrize("name", ["a.arrow", "a.arrows"])
@pytest.mark.parametrize("rows", [9_000, 40_000])
@pytest.mark.parametrize("mmap", [True, False])
def test_one_of_many_large_columns_is_checked_on_its_own(tmp_path, name, rows, mmap):
    count = 20 if mmap else 3
    columns = {f"c{i}": np.arange(rows) + i for i in range(count)} | {"x": noise_with_mark(rows)}
    batten.write(tmp_path / name, columns, compression="none", sync=False)
    flip_mark(tmp_path / name)
    dataset = batten.open(tmp_path / name, mmap=mmap)
    for i in range(count):
        assert dataset.read([f"c{i}"])[rows - 1] == {f"c{i}": rows - 1 + i}
    with pytest.raises(batten.CorruptError, match="checksum"):
        dataset.read(["x"])

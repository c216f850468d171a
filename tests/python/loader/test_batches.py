"""What a batch holds, from every kind of source."""

import io
import os
import signal
import threading
import time

import batten
import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

ROWS = 90


def record(i):
    return {
        "id": i,
        "name": f"row {i}",
        "flag": i % 3 == 0,
        "maybe": None if i == 71 else i / 2,
        "image": np.full((2, 3), i, np.uint8),
        "vector": np.full(4, i, np.float32),
        "late": np.full(2 + (i == 88), i, np.int16),
        "clip": np.full((2, 1 + i % 4), i, np.float32),
        "meta": None if i == 5 else {"label": i % 7, "tags": ["a"] * (i % 2)},
    }


@pytest.fixture(params=["a.parquet", "a.arrow", "a.arrows", "a/"])
def path(request, tmp_path):
    path = f"{tmp_path}/{request.param}"
    with batten.writer(path, sync=False) as log:
        for start in range(0, ROWS, 30):
            log.extend([record(i) for i in range(start, start + 30)])
    return path


@pytest.fixture
def no_cache():
    batten.configure(cache_bytes=0)
    yield
    batten.configure(cache_bytes=None)


def check_all(loader):
    seen = []
    for batch in loader:
        rows = [record(i) for i in batch["id"].tolist()]
        seen += batch["id"].tolist()
        assert list(batch) == list(rows[0])
        assert batch["name"] == [row["name"] for row in rows]
        for name in ("flag", "image", "vector"):
            assert type(batch[name]) is np.ndarray
            np.testing.assert_array_equal(
                batch[name], np.stack([r[name] for r in rows]), strict=True
            )
            batch[name][...] = 0  # This must reach no later batch.
        for name in ("late", "clip"):
            assert type(batch[name]) is batten.Ragged
            assert batch[name].tolist() == [row[name].tolist() for row in rows]
        assert type(batch["maybe"]) is type(batch["meta"]["label"]) is np.ma.MaskedArray
        assert batch["maybe"].tolist() == [row["maybe"] for row in rows]
        for name, values in batch["meta"].items():
            got = values if isinstance(values, list) else values.tolist()
            assert got == [row["meta"] and row["meta"][name] for row in rows]
    assert sorted(seen) == list(range(ROWS))


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
@pytest.mark.parametrize("size", [1, 16])
def test_each_column_has_one_type_in_every_batch(path, shuffle, size):
    loader = batten.Loader(path, size, shuffle=shuffle)
    check_all(loader)
    check_all(loader)


def test_rows_that_do_not_fit_the_cache_are_read_batch_by_batch(path, no_cache):
    check_all(batten.Loader(batten.open(path, mmap=False), 16, shuffle=True))


def test_only_the_rows_that_pass_decide_a_type(path):
    loader = batten.Loader(path, 99, columns=["late", "maybe"], filters="id < 70", shuffle=True)
    (batch,) = loader
    assert type(batch["late"]) is type(batch["maybe"]) is np.ndarray
    assert sorted(batch["late"].tolist()) == [[i, i] for i in range(70)]


def test_padding_gives_every_list_and_tensor_its_lengths(path):
    columns = ["id", "vector", "late", "clip"]
    (batch,) = batten.Loader(path, 9, columns=columns, filters="id >= 87", pad=-1)
    assert batch["id"].tolist() == [87, 88, 89]
    assert [part.tolist() for part in batch["late"]] == [
        [[87, 87, -1], [88] * 3, [89, 89, -1]],
        [2, 3, 2],
    ]
    assert batch["vector"][1].tolist() == [4, 4, 4]
    clips, lengths = batch["clip"]
    assert clips[1].tolist() == [[88, -1, -1, -1]] * 2
    assert lengths.tolist() == [[4, 4], [1, 1], [2, 2]]
    with pytest.raises(ValueError, match=r"'image'.* does not fit uint8"):
        batten.Loader(path, 9, pad=-1)


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_a_list_of_records_gives_a_list_for_each_field(tmp_path, name, shuffle):
    def event(i):
        muons = [{"pt": i + k / 4, "tag": f"m{k}", "vertex": {"z": k}} for k in range(i % 4)]
        pair = [{"q": i}, None if i == 30 else {"q": -i}]
        return {"id": i, "muons": None if i == 9 else muons, "pair": pair}

    batten.write(tmp_path / name, map(event, range(40)), batch_rows=16, sync=False)
    seen = []
    for batch in batten.Loader(tmp_path / name, 7, shuffle=shuffle):
        rows = [event(i) for i in batch["id"].tolist()]
        seen += batch["id"].tolist()
        lists, muons = [row["muons"] for row in rows], batch["muons"]
        assert muons["pt"].tolist() == [each and [m["pt"] for m in each] for each in lists]
        assert muons["tag"] == [each and [m["tag"] for m in each] for each in lists]
        assert muons["vertex"]["z"].tolist() == [each and list(range(len(each))) for each in lists]
        assert type(batch["pair"]["q"]) is np.ma.MaskedArray
        assert batch["pair"]["q"].tolist() == [[p and p["q"] for p in row["pair"]] for row in rows]
    assert sorted(seen) == list(range(40))

    (batch,) = batten.Loader(tmp_path / name, 3, columns=["muons.pt"], filters="id < 3", pad=-1)
    assert [part.tolist() for part in batch["muons"]["pt"]] == [
        [[-1, -1], [1, -1], [2, 2.25]],
        [0, 1, 2],
    ]


def test_tensors_of_several_ranks_come_as_a_list(tmp_path):
    tensors = [np.ones((2, 2)), np.ones((2, 1)), np.ones((1, 1, 1))]
    batten.write(tmp_path / "a.parquet", [{"x": x} for x in tensors], sync=False)
    batches = [batch["x"] for batch in batten.Loader(tmp_path / "a.parquet", 2)]
    assert [[x.shape for x in batch] for batch in batches] == [[(2, 2), (2, 1)], [(1, 1, 1)]]


def test_states_stay_whole(tmp_path):
    trees = [{"a": (i, "x")} for i in range(3)]
    batten.write(tmp_path / "a.parquet", [{"s": batten.state(tree)} for tree in trees], sync=False)
    assert list(batten.Loader(tmp_path / "a.parquet", 3)) == [{"s": trees}]


def tokens(rows):
    lists = [[i] * (i % 5) for i in range(rows)]
    return pa.table({"id": np.arange(rows), "tokens": pa.array(lists, pa.list_(pa.uint16()))})


def source_of(kind, table, folder):
    path = folder / "a.parquet"
    pq.write_table(table, path, compression="zstd", row_group_size=700, data_page_size=500)
    if kind == "feather":
        pyarrow.feather.write_feather(table, folder / "a.arrow", chunksize=700)
        return folder / "a.arrow"
    if kind == "hive":
        parts = table.append_column("part", pa.array(np.arange(len(table)) % 3))
        pq.write_to_dataset(parts, folder / "hive", partition_cols=["part"])
        return folder / "hive"
    if kind == "url":
        fsspec.filesystem("memory").pipe_file("/loader/a.parquet", path.read_bytes())
        return "memory://loader/a.parquet"
    with batten.open(path) as dataset:
        table = dataset.read()
    content = path.read_bytes()
    return {"list": [path], "bytes": content, "file": io.BytesIO(content), "table": table}[kind]


@pytest.mark.parametrize("kind", ["list", "feather", "hive", "url", "bytes", "file", "table"])
@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_any_source(tmp_path, kind, shuffle):
    table = tokens(2000)
    loader = batten.Loader(source_of(kind, table, tmp_path), 300, shuffle=shuffle)
    got = [row for b in loader for row in zip(b["id"].tolist(), b["tokens"].tolist(), strict=True)]
    assert sorted(got) == list(enumerate(table["tokens"].to_pylist()))


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_views_of_many_pages_and_blocks(tmp_path, shuffle):
    vectors = np.random.default_rng(0).random((5000, 700), np.float32)
    batten.write(tmp_path / "a.parquet", {"id": np.arange(5000), "x": vectors}, sync=False)
    with batten.open(tmp_path / "a.parquet") as dataset:
        loader = batten.Loader(dataset, 333, shuffle=shuffle)
    assert [np.array_equal(batch["x"], vectors[batch["id"]]) for batch in loader] == [True] * 16


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_damage_is_not_copied_into_a_batch(tmp_path, name, shuffle):
    path = tmp_path / name
    batten.write(path, {"x": np.random.default_rng(0).random((4, 2, 200_000))}, sync=False)
    content = bytearray(path.read_bytes())
    content[len(content) * 3 // 5] ^= 1
    path.write_bytes(content)
    with pytest.raises(batten.CorruptError, match=name):
        list(batten.Loader(path, 1, shuffle=shuffle))


class Unreliable(io.BytesIO):
    """Its reads fail or wait, when told to."""

    def __init__(self, content):
        super().__init__(content)
        self.fails, self.may_read = False, threading.Event()
        self.may_read.set()

    def read(self, *size):
        self.may_read.wait()
        if self.fails:
            raise OSError("the line is down")
        return super().read(*size)


@pytest.fixture
def unreliable():
    sink = io.BytesIO()
    pq.write_table(pa.table({"id": np.arange(400_000)}), sink, row_group_size=20_000)
    source = Unreliable(sink.getvalue())
    yield source
    source.may_read.set()


def rest_of(batches):
    return np.concatenate([batch["id"] for batch in batches]).tolist()


def test_a_pass_goes_on_after_a_failure(unreliable):
    loader = batten.Loader(unreliable, 50_000)
    unreliable.fails = True
    batches = iter(loader)
    with pytest.raises(OSError, match="the line is down"):
        next(batches)
    unreliable.fails = False
    assert rest_of(batches) == list(range(400_000))


def test_ctrl_c_ends_a_wait_and_loses_nothing(unreliable):
    loader = batten.Loader(unreliable, 50_000)
    unreliable.may_read.clear()
    batches = iter(loader)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        next(batches)
    unreliable.may_read.set()
    assert rest_of(batches) == list(range(400_000))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_goes_on_with_the_pass(tmp_path):
    batten.write(tmp_path / "a.parquet", {"id": np.arange(100_000)}, sync=False)
    loader = batten.Loader(tmp_path / "a.parquet", 100, shuffle=True)
    expected, batches = rest_of(loader)[100:], iter(loader)
    next(batches)
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if rest_of(batches) == expected else 1)
        finally:
            os._exit(2)
    assert rest_of(batches) == expected
    assert os.waitpid(child, 0)[1] == 0


def test_an_abandoned_pass_ends_its_thread(tmp_path):
    batten.write(tmp_path / "a.parquet", {"id": np.arange(10_000)}, sync=False)
    loader = batten.Loader(tmp_path / "a.parquet", 1, shuffle=True)
    list(loader)
    before = len(os.listdir("/proc/self/task"))
    for _ in range(50):
        next(iter(loader))
    deadline = time.monotonic() + 10
    while len(os.listdir("/proc/self/task")) > before + 5:  # Other libraries start threads too.
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "wrong",
    [
        {"batch_size": 0},
        {"world_size": 0},
        {"rank": 1},
        {"rank": -1},
        {"shuffle": "pages"},
        {"tensors": "jax"},
        {"pad": "x"},
    ],
)
def test_wrong_arguments_are_named(tmp_path, wrong):
    batten.write(tmp_path / "a.parquet", tokens(3), sync=False)
    with pytest.raises(ValueError, match=next(iter(wrong))):
        batten.Loader(tmp_path / "a.parquet", **{"batch_size": 1, **wrong})


def test_large_batches_of_rows_of_an_odd_size_are_whole(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(70, 3, 151, 151), dtype=np.uint8)
    batten.write(tmp_path / "a.parquet", {"id": np.arange(70), "image": images}, sync=False)
    batches = list(batten.Loader(tmp_path / "a.parquet", 32, shuffle=True))
    assert [len(batch["id"]) for batch in batches] == [32, 32, 6]
    for batch in batches:
        assert np.array_equal(batch["image"], images[batch["id"]])


def test_a_minibatch_that_ctrl_c_kept_from_the_caller_comes_again(tmp_path, monkeypatch):
    batten.write(tmp_path / "a.parquet", {"id": np.arange(6)}, sync=False)
    loader = batten.Loader(tmp_path / "a.parquet", 2)
    batches = iter(loader)
    first = next(batches)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(type(batches), "_converted", interrupt)
        with pytest.raises(KeyboardInterrupt):
            next(batches)
    resumed = batten.Loader(tmp_path / "a.parquet", 2)
    resumed.load_state_dict(loader.state_dict())
    for rest in (batches, resumed):
        assert [batch["id"].tolist() for batch in (first, *rest)] == [[0, 1], [2, 3], [4, 5]]

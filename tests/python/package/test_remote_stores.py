"""The stores, wrappers and servers that each need something of their own."""

import io
import threading

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.mock_stores import MockAzure, MockGcs, MockHub
from support.proxy import Proxy
from support.servers import HOST

pytest_plugins = ["support.places"]


def counting(first, rows=100_000):
    sink = io.BytesIO()
    table = pa.table({"n": np.arange(first, first + rows)})
    pq.write_table(table, sink, compression="none", use_dictionary=False, row_group_size=20_000)
    return sink.getvalue()


def test_azure_is_not_read_by_a_cached_listing():
    with MockAzure() as azure:
        azure.files["set/a.parquet"] = counting(0)
        dataset = batten.open("az://box/set/", storage_options=azure.options)
        azure.files["set/a.parquet"] = counting(7)
        with pytest.raises(batten.StaleError):
            dataset[500]
        azure.files["set/b.parquet"] = counting(0, 5)
        assert len(batten.open("az://box/set/b.parquet", storage_options=azure.options)) == 5


def test_two_writers_share_a_folder_on_azure():
    with MockAzure() as azure:
        url, options = "az://box/log/", {"storage_options": azure.options}
        with batten.writer(url, **options) as one, batten.writer(url, **options) as other:
            for number, log in enumerate([one, other, one]):
                log.append({"n": number})
        assert batten.compact(url, **options).files == 1
        assert list(batten.open(url, **options)["n"]) == [0, 1, 2]


@pytest.fixture
def gcs(monkeypatch):
    with MockGcs(monkeypatch) as gcs:
        yield gcs


def test_gcs_is_not_read_by_a_cached_listing(gcs):
    gcs.files["set/k=1/a.parquet"] = counting(0)
    dataset = batten.open("gs://box/set/", storage_options=gcs.options)
    assert dataset[70_000] == {"n": 70_000, "k": 1}
    gcs.files["set/k=1/a.parquet"] = counting(7)
    with pytest.raises(batten.StaleError):
        dataset[500]
    gcs.files["set/k=2/b.parquet"] = counting(0, 5)
    assert len(batten.open("gs://box/set/k=2/b.parquet", storage_options=gcs.options)) == 5


@pytest.mark.parametrize("partition_by", [None, "k"])
def test_two_writers_share_a_folder_on_gcs(gcs, partition_by):
    url, options = "gs://box/log/", {"storage_options": gcs.options}
    rows = [{"n": n, "k": n % 2} for n in range(9)]
    with (
        batten.writer(url, partition_by=partition_by, **options) as one,
        batten.writer(url, partition_by=partition_by, **options) as other,
    ):
        for row in rows:
            (one, other)[row["n"] // 2 % 2].append(row)
    assert batten.compact(url, **options).files == (2 if partition_by else 1)
    assert list(batten.open(url, **options)) == rows
    assert batten.verify(url, **options).findings == ()


def test_a_commit_that_gcsfs_repeats_counts_once(gcs):
    """gcsfs's second attempt gets 412 from its own first."""
    statuses = [503]
    with batten.writer("gs://box/log/", storage_options=gcs.options) as log:
        gcs.fail_after_storing = lambda name: "_COMMITS" in name and statuses and statuses.pop()
        log.append({"n": 0})
        log.append({"n": 1})
    assert not statuses
    assert list(batten.open("gs://box/log/", storage_options=gcs.options)["n"]) == [0, 1]


def test_the_newest_commit_on_gcs_takes_one_listing(gcs):
    with batten.writer("gs://box/log/", storage_options=gcs.options) as log:
        for number in range(12):
            log.append({"n": number})
    dataset = batten.open("gs://box/log/", storage_options=gcs.options)
    gcs.listings = 0
    assert len(dataset.refresh()) == 12 and gcs.listings == 1


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_a_refusal_is_a_permission_error(monkeypatch, scheme):
    with MockGcs(monkeypatch) if scheme == "gs" else MockAzure() as store:
        store.is_read_only = True
        with pytest.raises(PermissionError):
            batten.write(f"{scheme}://box/a.parquet", {"n": [1]}, storage_options=store.options)
        with pytest.raises(PermissionError):
            batten.writer(f"{scheme}://box/log/", storage_options=store.options)


@pytest.mark.parametrize("name", ["a[1].parquet", "a[1]/"])
def test_a_new_name_may_look_like_a_glob(s3, tmp_path, name):
    batten.write(tmp_path / "a.parquet", {"n": [1]})
    report = batten.convert(tmp_path / "a.parquet", f"{s3.url}/{name}", storage_options=s3.options)
    assert report.rows == 1 and list(s3.open(name)) == [{"n": 1}]


def test_the_hub_is_listed_once_and_not_read_ahead(monkeypatch):
    with MockHub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
        # This is made from the default endpoint on import, which may have happened already.
        files_at = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", files_at)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        hub.files.update({f"data/{n}.parquet": counting(n, 1) for n in range(9)})
        hub.files["data/9.parquet"] = counting(9, 300_000)
        dataset = batten.open("hf://datasets/me/set/data/", storage_options=hub.options)
        assert [dataset[n]["n"] for n in range(10)] == list(range(10))
        assert hub.listings <= 3 and hub.bytes_sent < 1 << 20


@pytest.mark.parametrize("rows", [50_000, 150_000])
def test_a_cached_copy_stays_whole_when_its_object_changes(http, tmp_path_factory, rows):
    url = f"simplecache::{http.url}/a.parquet"
    options = {"simplecache": {"cache_storage": str(tmp_path_factory.mktemp("cache"))}}
    for content in (counting(0), counting(7, rows)):
        http.put("a.parquet", content)
        assert batten.open(url, storage_options=options)["n"][-1] == 99_999


def test_dir_may_wrap_any_filesystem(tmp_path):
    batten.write(f"dir://a.parquet::file://{tmp_path}", {"n": [1]})
    assert pq.ParquetFile(tmp_path / "a.parquet").read().to_pylist() == [{"n": 1}]
    assert list(batten.open(f"dir://a.parquet::file://{tmp_path}")) == [{"n": 1}]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_ftp_stages_an_upload_beside_its_target(tmp_path):
    from pyftpdlib import authorizers, handlers, servers

    class Handler(handlers.FTPHandler):
        authorizer = authorizers.DummyAuthorizer()

    Handler.authorizer.add_user("user", "word", str(tmp_path), perm="elradfmw")
    server = servers.FTPServer((HOST, 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01, True, False], daemon=True).start()
    folder = f"ftp://user:word@{HOST}:{server.address[1]}/run"
    try:
        for number in (1, 2):
            batten.write(f"{folder}/a.parquet", {"n": [number]})
        assert list(batten.open(f"{folder}/")) == [{"n": 2}]
    finally:
        server.close_all()
    assert [file.name for file in (tmp_path / "run").iterdir()] == ["a.parquet"]


def test_the_rest_of_a_partial_answer_is_asked_for(http, server):
    http.put("a.parquet", counting(0))
    server.fault = "first part"
    assert np.array_equal(http.open("a.parquet")["n"].to_numpy(), np.arange(100_000))


@pytest.mark.parametrize("fault", [409, 429, 503, "reply lost", "body cut"])
def test_reading_outlasts_a_passing_fault(http, fault):
    http.put("a.parquet", counting(0))
    with Proxy(http.url) as proxy:
        proxy.choose_fault = lambda method, path: fault if len(proxy.requests) % 3 else None
        assert batten.open(f"{proxy.url}/a.parquet")["n"][777] == 777

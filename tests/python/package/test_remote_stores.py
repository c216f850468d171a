"""The stores, wrappers and servers that each need something of their own."""

import io
import threading

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.mock_stores import MockAzure, MockHub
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

"""URLs, against a real S3 server, an HTTP server that can misbehave, and other filesystems."""

import contextlib
import errno
import gc
import io
import multiprocessing
import operator
import pickle
import re
import threading
import traceback
import zipfile
from concurrent.futures import ProcessPoolExecutor

import batten
import numpy as np
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.servers import BUCKET

pytest_plugins = ["support.places"]


def numbers(seed, rows=100_000, columns="a"):
    """Too large for opening to read it all, and of one size whatever the seed."""
    rng = np.random.default_rng(seed)
    return pa.table({name: rng.random(rows) for name in columns})


def parquet_of(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, compression="none", use_dictionary=False, **options)
    return sink.getvalue()


def everything_shown(error):
    """The traceback, and the exceptions that it leaves out."""
    text = "".join(traceback.format_exception(type(error), error, None))
    while error := error.__cause__ or error.__context__:
        text += repr(error)
    return text


@contextlib.contextmanager
def s3_requests(place, failing=None):
    """The requests of the client that Batten shares with the test. Those named `failing` fail."""
    seen = []

    def note(request, event_name, **_):
        seen.append((event_name.rpartition(".")[2], request.headers.get("Range")))
        if seen[-1][0] == failing:
            raise PermissionError(errno.EACCES, "refused by the test")

    events = place.fs.s3.meta.events
    events.register("before-send.s3", note)
    try:
        yield seen
    finally:
        events.unregister("before-send.s3", note)


def test_reads_what_pyarrow_wrote(place):
    table = numbers(0).append_column("s", pa.array([["x", None], None] * 50_000))
    arrow, stream = io.BytesIO(), io.BytesIO()
    feather.write_feather(table, arrow)
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table, max_chunksize=40_000)
    contents = [parquet_of(table, row_group_size=30_000), arrow.getvalue(), stream.getvalue()]
    for name, content in zip("pas", contents, strict=True):
        place.put(name, content)
        dataset = place.open(name)
        assert dataset.to_arrow().equals(table)
        assert dataset.take([99_999, 3]).to_arrow().equals(table.take([99_999, 3]))
        assert dataset.files == [f"{place.url}/{name}"]


def test_folders_globs_and_lists(place, tmp_path_factory):
    for folder, number in [("k=a%2Fb c", 10), ("k=a%2Fb c", 9), ("k=z", 11)]:
        place.put(f"set/{folder}/part-{number}.parquet", parquet_of(pa.table({"n": [number]})))
    place.put("set/_SUCCESS", b"")
    rows = [{"n": 9, "k": "a/b c"}, {"n": 10, "k": "a/b c"}, {"n": 11, "k": "z"}]
    for name in ("set", "set/", "set/*/*.parquet", "set/**/part-*"):
        assert list(place.open(name)) == rows, name
    assert [row for piece in place.open("set").pieces() for row in piece.read()] == rows
    local = tmp_path_factory.mktemp("local") / "a.parquet"
    pq.write_table(pa.table({"n": [1]}), local)
    both = batten.open(
        [f"{place.url}/set/k=z/part-11.parquet", local], storage_options=place.options
    )
    assert list(pickle.loads(pickle.dumps(both))["n"]) == [11, 1]
    assert [pickle.loads(pickle.dumps(piece)).read()[0]["n"] for piece in both.pieces()] == [11, 1]


def test_refresh_sees_a_new_object(place):
    place.put("set/1.parquet", parquet_of(pa.table({"n": [1]})))
    dataset = place.open("set")
    place.put("set/2.parquet", parquet_of(pa.table({"n": [2]})))
    assert (list(dataset["n"]), list(dataset.refresh()["n"])) == ([1], [1, 2])


def test_a_copied_folder_obeys_its_manifest(place, tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    with batten.writer(folder, sync=False) as log:
        for number in range(3):
            log.append({"n": number})
    for file in folder.iterdir():
        place.put(f"log/{file.name}", file.read_bytes())
    place.put("log/part-000009.parquet", parquet_of(pa.table({"n": [9]})))
    dataset = place.open("log")
    assert list(dataset["n"]) == [0, 1, 2]
    pieces = pickle.loads(pickle.dumps(dataset.pieces()))
    assert [row["n"] for piece in pieces for row in piece.read()] == [0, 1, 2]


@pytest.mark.parametrize("name", ["absent.parquet", "absent/*.parquet"])
def test_a_missing_object(place, name):
    with pytest.raises(FileNotFoundError) as caught:
        place.open(name)
    assert f"{place.url}/{name}" in str(caught.value)


def test_an_empty_object(place):
    place.put("a.parquet", b"")
    with pytest.raises(batten.CorruptError, match=r"a\.parquet"):
        place.open("a.parquet")


@pytest.mark.parametrize("change", ["same size", "shorter", "removed"])
def test_a_changed_object_is_stale(place, change):
    before = parquet_of(numbers(0), row_group_size=50_000)
    place.put("a.parquet", before)
    dataset = place.open("a.parquet")
    travelled = pickle.dumps(dataset.pieces(target_bytes=400_000)[-1])
    assert len(pickle.loads(travelled).read()) > 0
    if change == "removed":
        place.remove("a.parquet")
    else:
        after = parquet_of(
            numbers(1, 10 if change == "shorter" else 100_000), row_group_size=50_000
        )
        assert (len(after) == len(before)) == (change == "same size")
        place.put("a.parquet", after)
    for read in (dataset.read, lambda: dataset[60_000], pickle.loads(travelled).read):
        with pytest.raises(batten.StaleError, match=r"a\.parquet"):
            read()


@pytest.mark.parametrize("writer", ["batten", "pyarrow", "pyarrow with a page index"])
def test_one_row_of_one_column_takes_at_most_four_requests(s3, writer):
    table = numbers(0, 1_000_000, "abc")
    if writer == "batten":
        s3.write("large.parquet", table, batch_rows=250_000)
    else:
        indexed = writer != "pyarrow"
        s3.put("large.parquet", parquet_of(table, row_group_size=250_000, write_page_index=indexed))
    with s3_requests(s3) as requests:
        assert s3.open("large.parquet")["b"][654_321] == table["b"][654_321].as_py()
    assert 3 <= len(requests) <= 4, requests
    spans = [span.decode().removeprefix("bytes=").split("-") for _, span in requests if span]
    assert sum(int(last) - int(first) + 1 for first, last in spans) < table.nbytes / 8


def test_near_ranges_are_joined_and_far_ones_fetched_at_once(http, server):
    table = numbers(0, 100_000, "abcde")
    http.put("a.parquet", parquet_of(table))
    dataset = batten.open(f"{http.url}/a.parquet", threads=1)
    server.requests.clear()
    assert dataset.read(["a", "b", "c"]).to_arrow().equals(table.select(["a", "b", "c"]))
    assert len(server.requests) == 1
    # No answer comes until all three have been asked for.
    server.before_range = threading.Barrier(3, timeout=20).wait
    assert dataset.read(["a", "c", "e"]).to_arrow().equals(table.select(["a", "c", "e"]))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("short", "short read"),
        ("cut", "short read"),
        ("no ranges", "ignores range requests"),
        ("other range", "range|sent others"),
        ("forbidden", "403"),
    ],
)
def test_a_misbehaving_server(http, server, fault, words):
    http.put("a.parquet", parquet_of(numbers(0)))
    dataset = http.open("a.parquet")
    server.fault = fault
    for read in (dataset.read, lambda: http.open("a.parquet")):
        with pytest.raises(OSError, match=words) as caught:
            read()
        assert f"{http.url}/a.parquet" in str(caught.value)
    server.fault = "cut once"
    assert dataset.to_arrow().equals(numbers(0))


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_pyarrow_reads_what_was_written(writable, name):
    writable.put(name, b"old")
    writable.write(name, numbers(0))
    read = pq.read_table if name.endswith("parquet") else feather.read_table
    assert read(pa.BufferReader(writable.get(name))).equals(numbers(0))
    assert writable.names() == [name]


def unfinished_uploads(place):
    return place.fs.call_s3("list_multipart_uploads", Bucket=BUCKET).get("Uploads", [])


def failing_after(table):
    def batches():
        yield from table.to_batches()
        raise OSError("the source broke")

    return pa.RecordBatchReader.from_batches(table.schema, batches())


def test_a_failed_source_leaves_the_old_object(writable):
    writable.put("a.arrow", b"old")
    for name in ("a.arrow", "new.arrow"):
        with pytest.raises(Exception, match="the source broke"):
            writable.write(name, failing_after(numbers(0)))
    gc.collect()
    assert (writable.names(), writable.get("a.arrow")) == (["a.arrow"], b"old")


def test_an_upload_that_has_begun_is_taken_back(s3):
    s3.put("a.arrow", b"old")
    with s3_requests(s3) as requests, pytest.raises(Exception, match="the source broke"):
        s3.write("a.arrow", failing_after(pa.table({"a": np.zeros(7_000_000)})))
    gc.collect()
    assert "UploadPart" in dict(requests)
    assert (s3.names(), s3.get("a.arrow"), unfinished_uploads(s3)) == (["a.arrow"], b"old", [])


def test_a_small_object_takes_one_request(s3):
    with s3_requests(s3) as requests:
        s3.write("a.parquet", numbers(0))
    assert requests == [("PutObject", None)]


@pytest.mark.parametrize(
    "step", ["PutObject", "CreateMultipartUpload", "UploadPart", "CompleteMultipartUpload"]
)
def test_a_refused_upload_leaves_the_old_object(s3, step, monkeypatch):
    if step != "PutObject":
        monkeypatch.setattr("batten._stores.upload._SMALL_OBJECT", 0)
    s3.put("a.parquet", b"old")
    with s3_requests(s3, step), pytest.raises(PermissionError, match=r"a\.parquet"):
        s3.write("a.parquet", {"n": [1]})
    gc.collect()
    assert (s3.names(), s3.get("a.parquet"), unfinished_uploads(s3)) == (["a.parquet"], b"old", [])


def test_partitions(writable):
    table = pa.table({"n": [1, 2, 3], "k": ["..", "7", None]})
    writable.write("set", table, partition_by="k")
    assert writable.open("set").to_arrow().sort_by("n").equals(table)
    theirs = pq.read_table(f"{writable.root}/set", filesystem=writable.fs)
    assert sorted(theirs.to_pylist(), key=operator.itemgetter("n")) == table.to_pylist()
    with pytest.raises(FileExistsError, match="new or empty folder"):
        writable.write("set/", table, partition_by="k")
    assert len(writable.names()) == 3


def test_failed_partitions_are_removed(s3):
    events, calls = s3.fs.s3.meta.events, []

    def refuse_the_third(**_):
        calls.append(None)
        if len(calls) == 3:
            raise PermissionError(errno.EACCES, "refused by the test")

    events.register("before-send.s3.PutObject", refuse_the_third)
    try:
        with pytest.raises(PermissionError):
            s3.write("set", {"n": [1, 2, 3], "k": [1, 2, 3]}, partition_by="k")
    finally:
        events.unregister("before-send.s3.PutObject", refuse_the_third)
    # SeaweedFS has real folders, and takes a while to drop those that became empty.
    assert len(calls) == 3
    assert [name for name in s3.names() if name.endswith(".parquet")] == []


def test_appending_to_one_object_is_refused(place):
    with pytest.raises(batten.UnsupportedError, match=r"takes only whole files.* a folder can"):
        place.writer("a.parquet")
    assert place.names() == []


def test_http_cannot_be_written(http, server):
    with pytest.raises(OSError, match="can only be read"):
        http.write("a.parquet", {"n": [1]})
    assert server.requests == []


def test_maintenance_takes_urls(s3, tmp_path):
    pq.write_table(numbers(0), tmp_path / "a.parquet")
    url = f"{s3.url}/a.arrow"
    batten.convert(tmp_path / "a.parquet", url, storage_options=s3.options)
    assert feather.read_table(pa.BufferReader(s3.get("a.arrow"))).equals(numbers(0))
    assert batten.verify(url, storage_options=s3.options).rows == 100_000
    with pytest.raises(FileExistsError):
        batten.convert(tmp_path / "a.parquet", url, storage_options=s3.options)
    batten.recover(url, tmp_path / "b.parquet", storage_options=s3.options)
    assert pq.read_table(tmp_path / "b.parquet").equals(numbers(0))
    with pytest.raises(batten.UnsupportedError, match="object store"):
        batten.compact("memory://a.parquet")


def test_file_urls_are_local_files(tmp_path):
    path = tmp_path / "a b%41.parquet"
    with batten.writer(path.as_uri()) as log:
        log.append({"n": 1})
    assert pq.read_table(path).to_pylist() == [{"n": 1}]
    for url in (path.as_uri(), f"file://{path}", f"file://localhost{tmp_path}/*.parquet"):
        assert batten.open(url).files == [str(path)]


def test_chained_urls(http):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("set/a.parquet", parquet_of(pa.table({"n": [1, 2]})))
    http.put("all.zip", archive.getvalue())
    dataset = batten.open(f"zip://set/*.parquet::file://{http.root}/all.zip")
    assert list(pickle.loads(pickle.dumps(dataset))["n"]) == [1, 2]


def test_a_chain_may_end_in_a_plain_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile("all.zip", "w") as packed:
        packed.writestr("a.parquet", parquet_of(pa.table({"n": [1, 2]})))
    sent = pickle.dumps(batten.open("zip://*.parquet::all.zip"))
    monkeypatch.chdir(tmp_path.parent)
    assert list(pickle.loads(sent)["n"]) == [1, 2]


def test_a_cache_serves_for_a_server_with_no_ranges(http, server):
    http.put("a.parquet", parquet_of(numbers(0)))
    server.fault = "no ranges"
    assert batten.open(f"simplecache::{http.url}/a.parquet").to_arrow().equals(numbers(0))


def test_storage_options_travel_but_never_show(s3):
    s3.put("a.parquet", parquet_of(numbers(0)))
    dataset = s3.open("a.parquet")
    (piece,) = dataset.pieces()
    assert len(pickle.dumps(piece)) < 1024
    assert pickle.loads(pickle.dumps(piece)).read().to_arrow().equals(numbers(0))
    shown = f"{dataset!r}{dataset._repr_html_()}{piece!r}{dataset['a']!r}"
    wrong = [
        {"secret": "wrong-secret"},
        {"endpoint_url": "no url: wrong-secret"},
        {"typo": "wrong-secret"},
    ]
    for change in wrong:
        with pytest.raises(OSError, match=r"a\.parquet") as caught:
            batten.open(f"{s3.url}/a.parquet", storage_options={**s3.options, **change})
        shown += everything_shown(caught.value)
    assert not any(
        word in shown for word in ("wrong-secret", s3.options["key"], s3.options["secret"])
    )


def test_credentials_in_a_url_are_used_but_never_show(http, server):
    http.put("a.parquet", parquet_of(numbers(0)))
    url = http.url.replace("//", "//someone:hunter2@") + "/a.parquet?signature=hunter3"
    dataset = batten.open(url)
    (piece,) = pickle.loads(pickle.dumps(dataset.pieces()))
    server.requests.clear()
    assert piece.read().to_arrow().equals(numbers(0))
    for path, headers in server.requests:
        assert (path, headers["Authorization"]) == (
            "/a.parquet?signature=hunter3",
            "Basic c29tZW9uZTpodW50ZXIy",
        )
    shown = f"{dataset!r}{dataset.files}{piece!r}{piece.path}{dataset['a']!r}"
    server.fault = "forbidden"
    calls = [batten.open, batten.writer, batten.verify, lambda url: batten.write(url, {"n": [1]})]
    for call in [*calls, lambda _: piece.read(), lambda url: batten.open(f"simplecache::{url}")]:
        with pytest.raises((OSError, batten.Error)) as caught:
            call(url)
        shown += everything_shown(caught.value)
    assert "hunter" not in shown and "someone" not in shown


@given(st.text("a1/+=%:!", max_size=6), st.text("a1+=%:@!", max_size=6))
def test_no_spelling_of_a_secret_shows(middle, ending):
    """But for an '@' and then a '/', which spell a host and a path."""
    secret = f"OPEN{middle}{ending}SESAME"
    for url in (
        f"nostore://key:{secret}@host/a",
        f"nostore://host/a?token={secret}",
        f"zip://a::nostore://key:{secret}@host/a",
    ):
        with pytest.raises(OSError, match="nostore") as caught:
            batten.open(url)
        assert not re.search("OPEN|SESAME", everything_shown(caught.value))
        assert caught.value.filename in ("nostore://host/a", "zip://a")


def test_urls_that_differ_only_in_their_query(http):
    for number in range(40):
        http.put(f"{number}.parquet", parquet_of(pa.table({"n": [number]})))
    dataset = batten.open(
        [f"{http.url}/download?file={n}.parquet&sig={'x' * 99}" for n in range(40)]
    )
    assert list(dataset["n"]) == list(range(40))
    pickles = [pickle.dumps(piece) for piece in dataset.pieces()]
    assert max(map(len, pickles)) < 1024
    assert pickle.loads(pickles[7]).read()[0] == {"n": 7}


def test_the_pieces_of_one_object_fetch_its_footer_once(s3):
    s3.put("a.parquet", parquet_of(numbers(0), row_group_size=20_000))
    pickles = [pickle.dumps(piece) for piece in s3.open("a.parquet").pieces(target_bytes=200_000)]
    with s3_requests(s3) as requests:
        tables = [pickle.loads(each).read().to_arrow() for each in pickles]
    assert pa.concat_tables(tables).equals(numbers(0))
    assert [name for name, _ in requests].count("GetObject") == len(pickles) + 1 > 2


inherited = []


def read_in_child(handles):
    gc.collect()
    return [handle.read() for handle in [*handles, *inherited]]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_handles_in_other_processes(s3, http, method):
    for place in (s3, http):
        place.put("a.parquet", parquet_of(numbers(0)))
    datasets = [s3.open("a.parquet"), http.open("a.parquet")]
    assert all(dataset.to_arrow().equals(numbers(0)) for dataset in datasets)
    handles = [*datasets, *datasets[0].pieces(), *datasets[1].pieces()]
    inherited[:] = datasets
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        tables = pool.submit(read_in_child, handles).result(timeout=120)
    inherited.clear()
    assert len(tables) == (6 if method == "fork" else 4)
    assert all(each.to_arrow().equals(numbers(0)) for each in [*tables, *datasets])

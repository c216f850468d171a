"""Folders on an object store: all that a local one does, with many writers and a bad network."""

import contextlib
import copy
import errno
import multiprocessing
import os
import pickle
import random
import subprocess
import sys
import threading
import time

import batten
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.proxy import FAULTS, Proxy

pytest_plugins = ["support.places"]


def numbers_in(place, name="log/"):
    return list(place.open(name)["n"])


def log_numbers(place, numbers, **options):
    with place.writer(**options) as log:
        for number in numbers:
            log.append({"n": number})


def parts_in(place):
    return [name for name in place.names() if name.endswith(".parquet")]


def read_only_part(place):
    return pq.ParquetFile(pa.BufferReader(place.get(*parts_in(place)))).read()


def download(place, folder):
    for name in place.names():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(place.get(name))


def upload(folder, place):
    for file in folder.rglob("*"):
        if file.is_file():
            place.put(str(file.relative_to(folder)), file.read_bytes())


@pytest.fixture
def proxy(options):
    with Proxy(options["endpoint_url"]) as proxy:
        yield proxy


@pytest.fixture
def proxied(s3, proxy):
    """The same place behind the proxy. botocore repeats nothing, so each fault reaches Batten."""
    place = copy.copy(s3)
    config = {"retries": {"total_max_attempts": 1}}
    place.options = {**s3.options, "endpoint_url": proxy.url, "config_kwargs": config}
    return place


def test_a_folder_does_all_that_a_local_one_does(writable):
    with writable.writer() as log:
        assert [log.append({"n": n}, key=f"k{n}") for n in (0, 1, 1, 2, 3)].count(False) == 1
        early = writable.open("log")
        with pytest.warns(UserWarning, match="widened"):
            log.extend([{"n": 4.5}, {"n": 5}])
        log.add_columns({"s": list("abcdef")})
        assert log.delete("n == 1") == 1
        log.keep_last(4)
        log.truncate(3)
        log.update_metadata({"run": "a"})
        assert log.last() == {"n": 4.5, "s": "e"}
    rows = [{"n": 2, "s": "c"}, {"n": 3, "s": "d"}, {"n": 4.5, "s": "e"}]
    dataset = writable.open("log/")
    assert list(dataset) == list(early.refresh()) == rows
    assert writable.call(batten.compact).files == len(parts_in(writable)) == 1
    assert list(pickle.loads(pickle.dumps(dataset))) == rows
    assert read_only_part(writable).to_pylist() == rows
    assert writable.call(batten.verify).findings == ()
    assert list(writable.call(batten.open, version=dataset.version)) == rows
    assert list(writable.call(batten.history)["operation"])[-2:] == ["update_metadata", "compact"]
    with pytest.raises(batten.StaleError):
        writable.write("log/", {"n": [9]}, if_version=0)
    writable.write("log", {"n": [9]}, if_version=dataset.version)
    assert numbers_in(writable) == [9]


def test_partitions_merging_and_the_thread(writable):
    rows = [{"n": n, "k": f"v/{n % 3}"} for n in range(21)]
    with writable.writer(partition_by="k", merge=True) as log:
        for row in rows[:18]:
            log.append(row)
    with writable.writer(flush_every=0.01) as log:
        for row in rows[18:]:
            log.append(row)
    assert list(writable.open("log/")) == list(writable.open("")) == rows
    assert len(parts_in(writable)) < 9


@pytest.mark.parametrize("partition_by", [None, "k"])
def test_an_edit_keeps_apart_the_parts_that_raced_for_one_number(writable, partition_by):
    rows = [{"n": n, "k": "a"} for n in range(8)]
    with (
        writable.writer(partition_by=partition_by) as one,
        writable.writer(partition_by=partition_by) as other,
    ):
        for first in range(0, 8, 2):
            (one, other)[first // 2 % 2].extend(rows[first : first + 2])
        assert len({name.partition("-u")[0] for name in parts_in(writable)}) < 4
        other.add_columns({"m": range(8)})
        assert one.delete([("n", "in", [0, 2, 4, 6])]) == 4
    assert list(writable.open("log")) == [{"n": n, "k": "a", "m": n} for n in (1, 3, 5, 7)]
    assert writable.call(batten.verify).findings == ()


def test_written_partitions_can_be_appended_to(writable):
    writable.write("log", {"n": [1, 2], "k": ["a", "b"]}, partition_by="k")
    with writable.writer(partition_by="k") as log:
        log.append({"n": 3, "k": "a"})
    assert numbers_in(writable) == [1, 2, 3]


def test_a_large_part_that_widens_on_its_way(memory):
    values = np.random.default_rng(0).integers(0, 1 << 40, 3_000_000)
    with memory.writer(compression="none", batch_rows=500_000) as log:
        log.extend(iter([{"n": [int(n) for n in values[:3]], "x": values}, {"n": [0.5]}]))
    first, second = memory.open("log")
    assert np.array_equal(first["x"], values) and list(second["n"]) == [0.5]


def test_a_folder_travels_between_a_disk_and_a_store(writable, tmp_path):
    with batten.writer(f"{tmp_path}/log/", sync=False) as log:
        log.append({"n": 0}, key="zero")
    upload(tmp_path, writable)
    uploaded = writable.open("log")
    log_numbers(writable, [1, 2])
    assert list(uploaded.refresh()["n"]) == [0, 1, 2]
    download(writable, tmp_path)
    with batten.writer(tmp_path / "log") as log, batten.writer(tmp_path / "log") as other:
        assert not log.append({"n": 0}, key="zero")
        log.append({"n": 3})
        other.append({"n": 4})
    assert batten.verify(tmp_path / "log").findings == ()
    upload(tmp_path, writable)
    log_numbers(writable, [5])
    assert numbers_in(writable) == [0, 1, 2, 3, 4, 5]


def test_a_manifest_that_grew_apart_is_refused(memory, tmp_path):
    with batten.writer(f"{tmp_path}/log/", sync=False) as log:
        log.append({"n": 0})
        upload(tmp_path, memory)
        log_numbers(memory, [1])
        log.append({"n": 2})
    upload(tmp_path, memory)
    for call in (batten.open, batten.writer):
        with pytest.raises(batten.CorruptError, match="changed apart"):
            memory.call(call)


def test_compaction_keeps_a_part_that_a_slow_copy_brought_late(memory):
    log_numbers(memory, range(4))
    late = max(parts_in(memory))
    content = memory.get(late)
    memory.remove(late)
    with pytest.warns(UserWarning, match="are missing"):
        log_numbers(memory, [9])
    memory.put(late, content)
    memory.put("log/part-000001-u0123456789abcdef.parquet", content)  # A dead writer's.
    report = memory.call(batten.compact)
    assert "unlisted but kept" in str(report.findings)
    assert memory.get(late) == content and len(parts_in(memory)) == 2
    assert numbers_in(memory) == [0, 1, 2, 9]


def lose_newest_log_objects(place, count):
    for name in sorted(name for name in place.names() if "_COMMITS" in name)[:count]:
        place.remove(name)


def log_in_partitions(place, numbers, partition_by):
    with place.writer(partition_by=partition_by) as log:
        for number in numbers:
            log.append({"n": number, "k": number % 3})


def set_aside_in(place):
    return [name for name in place.names() if name.endswith(".unlisted")]


@pytest.mark.parametrize(
    ("commits", "partition_by"),
    [(6, None), (6, "k"), pytest.param(1003, None, marks=pytest.mark.slow)],
)
def test_a_log_that_lost_its_end_is_not_continued(memory, tmp_path, commits, partition_by):
    log_in_partitions(memory, range(commits), partition_by)
    lose_newest_log_objects(memory, 3)
    download(memory, tmp_path)
    for url in (f"{memory.url}/log/", tmp_path / "log"):
        for call in (batten.writer, batten.compact):
            with pytest.raises(batten.CorruptError, match=f"commits {commits - 3} and later"):
                call(url)
    with pytest.raises(batten.CorruptError, match="before the commits of 3 parts"):
        memory.call(batten.verify)
    assert len(parts_in(memory)) == commits


@pytest.mark.parametrize("partition_by", [None, "k"])
def test_the_rows_of_one_lost_log_object_are_set_aside(writable, partition_by):
    """A writer that died just before its commit leaves the same, so the folder stays usable."""
    log_in_partitions(writable, range(4), partition_by)
    lose_newest_log_objects(writable, 1)
    (finding,) = writable.call(batten.verify).findings
    assert "the log has lost the object" in str(finding)
    log_in_partitions(writable, [4, 5], partition_by)
    assert "set aside" in str(writable.call(batten.compact).findings)
    writable.call(batten.compact)
    assert numbers_in(writable) == [0, 1, 2, 4, 5]
    (aside,) = set_aside_in(writable)
    assert numbers_in(writable, aside) == [3]
    (finding,) = writable.call(batten.verify).findings
    assert aside in str(finding)


@pytest.mark.parametrize("partition_by", [None, "k"])
def test_a_lost_compaction_is_not_taken_for_a_leftover(memory, tmp_path, partition_by):
    log_in_partitions(memory, range(6), partition_by)
    memory.call(batten.compact)
    lose_newest_log_objects(memory, 1)
    for call in (batten.writer, batten.compact, batten.verify):
        with pytest.raises((batten.CorruptError, batten.StaleError), match=r"recover|commits of"):
            memory.call(call)
    batten.recover(f"{memory.url}/log/", tmp_path / "saved.parquet")
    assert sorted(batten.open(tmp_path / "saved.parquet")["n"]) == list(range(6))


def test_what_the_log_shows_to_be_left_over_is_removed(memory):
    log_numbers(memory, range(3))
    merged = {name: memory.get(name) for name in parts_in(memory)}
    memory.call(batten.compact)
    for name, content in merged.items():
        memory.put(name, content)
    token = name.partition("-u")[2].removesuffix(".parquet")
    memory.put(f"log/_{token}.unlisted", content)
    assert memory.call(batten.compact).findings == ()
    assert len(parts_in(memory)) == 1 and set_aside_in(memory) == []


def test_an_unclosed_writer_flushes_at_exit(s3):
    """The last commit needs a new connection, and so has to look the host's name up."""
    options = {
        **s3.options,
        "endpoint_url": s3.options["endpoint_url"].replace("127.0.0.1", "localhost"),
        "config_kwargs": {"connector_args": {"use_dns_cache": False, "keepalive_timeout": 0.01}},
    }
    program = f"""if True:
        import batten, time
        log = batten.writer("{s3.url}/log/", storage_options={options}, flush_every=60)
        log.append({{"n": 0}})
        time.sleep(0.1)
    """
    environment = {**os.environ, "no_proxy": "localhost"}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment, timeout=100)
    assert numbers_in(s3) == [0]


def test_a_web_server_can_serve_a_copy(memory, http, tmp_path):
    log_numbers(memory, range(6))
    download(memory, tmp_path)
    assert numbers_in(http) == list(range(6))


@pytest.mark.parametrize("damage", ["flip", "cut", "empty", "swap"])
def test_a_damaged_log_object_is_named(memory, damage):
    log_numbers(memory, range(3))
    newest, older = sorted(name for name in memory.names() if "_COMMITS" in name)[:2]
    text = memory.get(newest)
    damaged = {"flip": text.replace(b'"rows": 1', b'"rows": 2'), "cut": text[:-9], "empty": b""}
    memory.put(newest, damaged.get(damage, memory.get(older)))
    for call in (batten.open, batten.writer, batten.verify):
        with pytest.raises(batten.CorruptError, match=os.path.basename(newest)):
            memory.call(call)


def test_opening_needs_no_checkpoint_but_a_whole_log(memory):
    log_numbers(memory, range(100))
    memory.remove("log/_CHECKPOINT.jsonl")
    assert numbers_in(memory) == list(range(100))
    for name in sorted(name for name in memory.names() if "_COMMITS" in name)[1:-1]:
        memory.remove(name)
    with pytest.raises(batten.CorruptError, match="is missing"):
        memory.open("log")


def test_a_writer_notices_that_its_folder_was_removed(memory):
    with memory.writer() as log:
        log.append({"n": 0})
        for name in memory.names():
            memory.remove(name)
        time.sleep(1.05)
        with pytest.raises(batten.StaleError, match="removed"):
            log.append({"n": 1})
    assert memory.names() == []


def test_stores_without_conditional_creation_are_refused(http, tmp_path):
    for url in (f"{http.url}/log/", f"dir://log/::file://{tmp_path}"):
        with pytest.raises(batten.UnsupportedError, match="only if the name is free"):
            batten.writer(url)
    assert http.names() == []


def test_requests_of_a_commit_and_of_opening(proxied, proxy):
    with proxied.writer() as log:
        for number in range(45):
            proxy.requests.clear()
            log.append({"n": number})
            assert 2 <= len(proxy.requests) <= 3, proxy.requests
    proxy.requests.clear()
    assert proxied.open("log")[17] == {"n": 17}
    assert len(proxy.requests) <= 7, proxy.requests


@pytest.mark.slow
def test_opening_ten_thousand_commits(s3, proxied, proxy):
    log_numbers(s3, range(10_000))
    assert proxied.open("log")[4_321] == {"n": 4_321}
    assert len(proxy.requests) <= 7, proxy.requests


@pytest.mark.parametrize(("name", "requests"), [("set", 74), ("set/day=7/*", 15)])
def test_requests_of_reading_one_day_of_sixty_files(s3, proxied, proxy, name, requests):
    """Any file may add a column, so the whole directory takes a request for each footer."""
    files = {}
    for n in range(60):
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table({"n": [n], **({"late": [1]} if n == 59 else {})}), sink)
        files[f"{s3.root}/set/day={n // 5}/{n}.parquet"] = sink.getvalue().to_pybytes()
    s3.fs.pipe(files)
    late = {"late": None} if name == "set" else {}
    rows = proxied.open(name).read(filters="day == 7").to_arrow().to_pylist()
    assert rows == [{"n": n, "day": 7, **late} for n in range(35, 40)]
    assert len(proxy.requests) == requests, proxy.requests


def test_a_writer_lists_many_partitions_together(s3, proxied, proxy, monkeypatch):
    monkeypatch.setattr("batten._stores.cloud._PAGE", 8)
    with s3.writer(partition_by="k") as log:
        log.extend({"n": range(20), "k": range(20)})
    proxied.writer().close()
    assert sum("prefix=" in path and "/k=" in path for _, path in proxy.requests) == 3


def test_an_idle_follower_backs_off(s3, proxied, proxy):
    log_numbers(s3, [0])
    dataset = proxied.open("log")
    proxy.requests.clear()
    assert list(dataset.follow(1, timeout=1.5)) == []
    assert len(proxy.requests) <= 14, proxy.requests


@pytest.mark.parametrize("fault", ["reply lost", "repeated", "delayed", 409, 429, 503])
@pytest.mark.parametrize("earlier", [0, 3], ids=["by botocore", "by the shortcut"])
def test_one_spoilt_commit_counts_once(s3, proxied, proxy, fault, earlier):
    """The first two are what reading the log object back is for."""
    faults = [fault]
    with proxied.writer() as log:
        for number in range(-earlier, 0):
            log.append({"n": number})
        proxy.requests.clear()
        proxy.choose_fault = lambda method, path: (
            faults.pop() if faults and method == "PUT" and "_COMMITS" in path else None
        )
        log.append({"n": 0})
        log.append({"n": 1})
    assert not faults and numbers_in(s3) == list(range(-earlier, 2))
    assert sum(method == "PUT" and "part-" in path for method, path in proxy.requests) == 2


def test_a_client_that_dies_before_the_body_leaves_no_log_object(s3, proxied, proxy):
    log_numbers(s3, [0])
    proxy.choose_fault = lambda method, path: (
        "body withheld" if method == "PUT" and path.endswith(".jsonl") else None
    )
    with pytest.raises(OSError):
        log_numbers(proxied, [1])
    log_numbers(s3, [2])
    assert numbers_in(s3) == [0, 2]


def test_a_bad_network_loses_and_doubles_nothing(s3, proxied, proxy):
    rng = random.Random(0)
    proxy.choose_fault = lambda method, path: rng.choice(FAULTS) if rng.random() < 0.2 else None
    with proxied.writer() as one, proxied.writer() as other:
        for number in range(12):
            (one, other)[number // 3 % 2].append({"n": number})
    proxied.call(batten.compact)
    assert numbers_in(proxied) == numbers_in(s3) == list(range(12))


def test_a_folder_whose_path_has_an_empty_name_is_refused(writable):
    for start in (writable.writer, lambda name: writable.write(name, {"n": [1]})):
        with pytest.raises(ValueError, match="two slashes"):
            start("runs//a/")
    assert writable.names() == []


def test_a_writer_that_lost_a_race_goes_on_although_listings_lag(memory, monkeypatch):
    store = batten._stores.others.MemoryStore
    with memory.writer() as late:
        late.append({"n": 0})
        log_numbers(memory, [1, 2])
        listings = iter(range(100))  # A writer that waited for the listing would use these up.
        monkeypatch.setattr(store, "list_first", lambda self, count: [][: next(listings)])
        late.append({"n": 3})
        monkeypatch.undo()
    assert numbers_in(memory) == [0, 1, 2, 3]


def test_a_log_outlasts_a_server_that_takes_no_connections_for_a_while(memory, monkeypatch):
    store = batten._stores.others.MemoryStore
    put, back_at = store.put, []

    def put_once_it_is_back(self, content):
        back_at.append(time.monotonic() + 3)
        if time.monotonic() < back_at[0]:
            raise ConnectionRefusedError
        put(self, content)

    with memory.writer(flush_every=0.01) as log:
        monkeypatch.setattr(store, "put", put_once_it_is_back)
        log.append({"n": 0})
    assert len(back_at) > 1
    assert numbers_in(memory) == [0]


def test_an_unknown_outcome_is_reported_and_a_key_settles_it(memory, monkeypatch):
    store = batten._stores.others.MemoryStore
    create = store.create

    def refuse(self):
        raise PermissionError("the token has expired")

    def create_and_lose_the_right_to_look(self, content):
        create(self, content)
        monkeypatch.setattr(store, "get", refuse)
        refuse(self)

    with memory.writer() as log:
        monkeypatch.setattr(store, "create", create_and_lose_the_right_to_look)
        with pytest.raises(OSError, match="unknown whether the commit was made"):
            log.append({"n": 0}, key="zero")
        monkeypatch.undo()
        assert not log.append({"n": 0}, key="zero")
    assert numbers_in(memory) == [0]


def test_the_thread_does_not_call_an_unknown_outcome_a_loss(memory, monkeypatch):
    answers = [TimeoutError(), PermissionError("the token has expired")]

    def fail(self, content):
        raise answers.pop(0)

    log = memory.writer(flush_every=60)
    monkeypatch.setattr(batten._stores.others.MemoryStore, "create", fail)
    log.append({"n": 0})
    with pytest.raises(OSError, match=r"unknown whether .* 1 accepted row may not be durable"):
        log.close()


def test_a_refusal_after_a_time_out_does_not_hide_the_commit(memory, monkeypatch):
    store = batten._stores.others.MemoryStore
    create, on_its_way = store.create, []

    def arrive_late(self, content):
        if not on_its_way:
            on_its_way.append(content)
            raise TimeoutError
        create(self, on_its_way[0])
        raise OSError(errno.ENOTSUP, "a gateway lacks If-None-Match")

    with memory.writer() as log:
        monkeypatch.setattr(store, "create", arrive_late)
        log.append({"n": 0})
    assert numbers_in(memory) == [0]


def test_a_suspended_writer_uploads_a_swept_part_again(s3, proxied, proxy):
    log_numbers(s3, [0])
    swept = []

    def compact_before_the_commit(method, path):
        if method == "PUT" and "_COMMITS" in path and not swept:
            swept.append(len(parts_in(s3)))
            s3.call(batten.compact)
            swept.append(len(parts_in(s3)))

    with proxied.writer() as log:
        proxy.choose_fault = compact_before_the_commit
        log.append({"n": 1})
    assert swept == [2, 1] and numbers_in(s3) == [0, 1]
    assert list(s3.call(batten.history)["operation"]) == ["append", "sweep", "append"]
    assert s3.call(batten.verify).findings == ()


def work_until_killed(url, options, name, acknowledge):
    with batten.writer(url, storage_options=options, merge=name % 2 == 1) as log:
        for count in range(1000):
            log.append({"n": name * 1000 + count})
            acknowledge.send(name * 1000 + count)
            if count % 4 == 3:
                with contextlib.suppress(batten.StaleError):
                    batten.compact(url, storage_options=options)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("rounds", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_killed_processes_lose_and_double_nothing(s3, rounds):
    log_numbers(s3, [-1])
    followed, rng, acknowledged = [], random.Random(rounds), []

    def follow():
        for _, row in s3.open("log").follow(timeout=60):
            followed.append(row["n"])
            if row["n"] == -2:
                return

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["batten", "s3fs", "pyarrow.parquet", "pytest"])
    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    for first in range(0, 4 * rounds, 4):
        workers = []
        for name in range(first, first + 4):
            heard, said = context.Pipe(duplex=False)
            arguments = (f"{s3.url}/log/", s3.options, name, said)
            workers.append((context.Process(target=work_until_killed, args=arguments), heard))
            workers[-1][0].start()
            said.close()
        for worker, heard in workers:
            assert heard.poll(60)
            time.sleep(rng.uniform(0, 0.4))
            worker.kill()
            worker.join()
            assert worker.exitcode == -9
            with pytest.raises(EOFError):
                while True:
                    acknowledged.append(heard.recv())
    log_numbers(s3, [-2])
    follower.join(60)
    s3.call(batten.compact)
    stored = numbers_in(s3)
    assert len(set(stored)) == len(stored) and set(acknowledged) <= set(stored)
    assert followed == stored
    assert read_only_part(s3)["n"].to_pylist() == stored

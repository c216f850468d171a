"""A child that is forked while other threads are inside Batten."""

import contextlib
import io
import os
import pickle
import signal
import threading

import batten
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def exit_status_of(action):
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            action()
            status = 0
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1]


def use_everything(folder):
    rows = {"n": [1, 2, 3], "k": ["a", "b", "a"]}
    for name in ("run/", "run.parquet", "run.arrow"):
        batten.write(f"{folder}/{name}", rows, compression="zstd", sync=False)
        dataset = pickle.loads(pickle.dumps(batten.open(f"{folder}/{name}")))
        assert dataset[1]["n"] == 2
    with pytest.raises(FileNotFoundError):
        batten.open(f"{folder}/absent.parquet")


def test_a_child_can_do_what_other_threads_were_doing(tmp_path):
    use_everything(tmp_path)
    stop = threading.Event()

    def work():
        while not stop.is_set():
            use_everything(tmp_path)

    (tmp_path / "child").mkdir()
    thread = threading.Thread(target=work)
    thread.start()
    try:
        for _ in range(30):
            assert exit_status_of(lambda: use_everything(tmp_path / "child")) == 0
    finally:
        stop.set()
        thread.join()


class StallingFile(io.BytesIO):
    """Keeps one thread inside a read, for as long as `stalled` lasts."""

    thread = None

    def read(self, size=-1):
        if threading.current_thread() is self.thread:
            self.has_entered.set()
            self.may_leave.wait()
        return super().read(size)

    @contextlib.contextmanager
    def stalled(self, action):
        self.has_entered, self.may_leave = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=action)
        self.thread.start()
        try:
            assert self.has_entered.wait(20)
            yield
        finally:
            self.may_leave.set()
            self.thread.join()


def test_a_child_does_not_wait_for_a_read_that_its_parent_was_in(tmp_path):
    batten.write(tmp_path / "a.parquet", {"n": [1, 2]})
    file = StallingFile((tmp_path / "a.parquet").read_bytes())
    dataset = batten.open(file, threads=1)
    scan = dataset.scan()

    def in_child():
        assert list(dataset["n"]) == [1, 2]
        with pytest.raises(RuntimeError, match="forked"):
            next(scan)

    with file.stalled(lambda: next(scan)):
        assert exit_status_of(in_child) == 0

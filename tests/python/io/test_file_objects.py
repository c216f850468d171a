"""Python's file objects, on a file that a writer is changing."""

import multiprocessing

import batten
import pytest
from support.layouts import FILES, place


class Wrapper:
    """Has no descriptor, so it is read through its buffer."""

    def __init__(self, file):
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def keep_appending(path, stop):
    while not stop.is_set():
        with batten.writer(path, sync=False) as log:
            for n in range(len(log), len(log) + 40):
                log.append({"n": n})


@pytest.mark.parametrize("layout", FILES)
@pytest.mark.parametrize("wrap", [lambda file: file, Wrapper], ids=["plain", "wrapped"])
def test_a_busy_writer_never_fails_a_reader(tmp_path, layout, wrap):
    path = place(tmp_path, layout)
    batten.write(path, {"n": [0]})
    context = multiprocessing.get_context("fork")
    stop = context.Event()
    writer = context.Process(target=keep_appending, args=(path, stop))
    writer.start()
    try:
        seen, changes = 0, 0
        while changes < 40 and seen < 10_000 and writer.is_alive():
            with open(path, "rb") as file:
                dataset = batten.open(wrap(file))
                assert dataset[-1]["n"] == len(dataset) - 1 >= seen - 1
                seen, changes = len(dataset), changes + (len(dataset) > seen)
    finally:
        stop.set()
        writer.join()
    assert writer.exitcode == 0


@pytest.mark.parametrize("layout", FILES)
@pytest.mark.parametrize("wrap", [lambda file: file, Wrapper], ids=["plain", "wrapped"])
def test_refresh_sees_each_commit(tmp_path, layout, wrap):
    path = place(tmp_path, layout)
    with batten.writer(path, sync=False) as log:
        log.append({"n": 0})
        with open(path, "rb") as file:
            dataset = batten.open(wrap(file))
            for n in range(1, 6):
                log.append({"n": n})
                dataset = dataset.refresh()
                assert list(dataset["n"]) == list(range(n + 1))

"""Running the `batten` executable on PATH: through pipes, and on a pseudo-terminal."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
import tty
import unicodedata

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

LAYOUTS = ["t.parquet", "t.arrow", "t.arrows", "t/"]
PATIENCE_SECONDS = 60


def run(*words, stdin=b"", status=0, env=None):
    """The finished process, which must have exited with `status`."""
    done = subprocess.run(
        ["batten", *map(os.fspath, words)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        timeout=PATIENCE_SECONDS,
        env=os.environ | (env or {}),
    )
    assert done.returncode == status, done.stderr.decode()
    return done


def output(*words, **options):
    return run(*words, **options).stdout.decode()


def failure(*words, status=1, **options):
    """What a failing command says."""
    return run(*words, status=status, **options).stderr.decode()


def strict_json(text, **options):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse, **options)


def records(*words, **options):
    return [strict_json(line) for line in run(*words, **options).stdout.splitlines()]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@contextlib.contextmanager
def started(*words, **options):
    """A running process with unbuffered pipes, which is killed at the end if it still runs."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
    with subprocess.Popen(["batten", *map(os.fspath, words)], bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def next_line(pipe):
    assert select.select([pipe], [], [], PATIENCE_SECONDS)[0], "no line came"
    return pipe.readline().decode()


def wait_until(condition):
    """Polls. Another library may fail to read a file at the instant of a commit."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, pa.ArrowException):
            if condition():
                return
        time.sleep(0.01)
    raise AssertionError("it never happened")


@contextlib.contextmanager
def terminal(width=80):
    """The two ends of a pseudo-terminal: ours as a file, and the program's as a descriptor."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, width, 0, 0))
    with open(ours, "rb", buffering=0) as screen:
        yield screen, theirs


def read_screen(screen):
    shown = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal with EIO.
        while select.select([screen], [], [], PATIENCE_SECONDS)[0] and (more := screen.read(65536)):
            shown += more
    return shown.decode()


def on_terminal(*words, width=80, color=False, status=0):
    """All that the command shows on a terminal, from both of its output streams."""
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "" if color else "1"}
    with (
        terminal(width) as (screen, theirs),
        started(*words, stdout=theirs, stderr=theirs, env=env) as process,
    ):
        os.close(theirs)
        shown = read_screen(screen)
        assert process.wait(PATIENCE_SECONDS) == status, shown
    return re.sub(r"(\r[^\r\n]*\x1b\[K)+", "", shown)  # A busy machine may bring a progress bar.


def columns_taken(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def write_with_pyarrow(path, table, batch_rows=None):
    if str(path).endswith(".parquet"):
        pq.write_table(table, path, row_group_size=batch_rows)
        return path
    new = pa.ipc.new_stream if str(path).endswith(".arrows") else pa.ipc.new_file
    with new(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=batch_rows)
    return path


def read_with_pyarrow(path):
    if os.path.isdir(path):
        return pyarrow.dataset.dataset(path).to_table()
    with open(path, "rb") as file:
        content = pa.BufferReader(file.read())
    if str(path).endswith(".parquet"):
        return pq.ParquetFile(content).read()
    is_stream = str(path).endswith(".arrows")
    return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(content).read_all()


def tensor_column(arrays, dtype):
    """Arrays in Batten's layout for tensors, made by pyarrow."""
    layout = pa.struct({"data": pa.large_list(dtype), "shape": pa.list_(pa.int64())})
    return pa.array([{"data": a.ravel(), "shape": a.shape} for a in arrays], layout)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """Import this to run each test of a module in an empty folder, which is also its TMPDIR."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("COLUMNS", raising=False)

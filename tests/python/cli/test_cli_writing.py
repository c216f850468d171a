"""append, convert, verify, recover and compact. pyarrow reads what they write."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import cli
from support.cli import in_own_folder  # noqa: F401

TABLE = pa.table({"n": range(6), "word": list("abcdef"), "list": [[0.5] * i for i in range(6)]})


def numbers_in(path):
    return cli.read_with_pyarrow(path)["n"].to_pylist()


@pytest.mark.parametrize("target", cli.LAYOUTS)
def test_append_commits_at_each_pause_and_survives_a_kill(target):
    with cli.started("append", target) as append:
        append.stdin.write(b'{"n": 0}\n{"n"')
        cli.wait_until(lambda: cli.read_with_pyarrow(target).to_pydict() == {"n": [0]})
        append.stdin.write(b': 1}\n{"n": 2')
        cli.wait_until(lambda: numbers_in(target) == [0, 1])
        append.kill()
    if target in ("t.parquet", "t.arrow"):
        assert "not closed" in cli.output("info", target)
    cli.run("append", target, stdin='{"n": 3}')
    assert numbers_in(target) == [0, 1, 3]
    assert cli.records("info", target, "--json")[0]["closed"]


def test_append_makes_large_batches_of_input_that_does_not_pause():
    Path("in.jsonl").write_text(cli.json_lines({"n": i} for i in range(100_000)))
    done = cli.run("append", "t.parquet", "in.jsonl")
    assert (done.stdout, done.stderr) == (b"", b"")
    assert pq.read_metadata("t.parquet").num_row_groups == 1
    assert numbers_in("t.parquet") == list(range(100_000))


def test_append_holds_the_lock_and_closes_at_a_signal():
    with cli.started("append", "t.parquet") as append:
        append.stdin.write(b'{"n": 0}\n')
        cli.wait_until(lambda: numbers_in("t.parquet") == [0])
        assert "writer" in cli.failure("append", "t.parquet", stdin='{"n": 9}')
        append.stdin.write(b'{"n": 1}\n{"n":')
        append.send_signal(signal.SIGTERM)
        assert append.wait(cli.PATIENCE_SECONDS) == -signal.SIGTERM
        assert b"first 2 records (through line 2) as rows 0 to 1" in append.stderr.read()
    assert numbers_in("t.parquet") == [0, 1]
    assert cli.records("info", "t.parquet", "--json")[0]["closed"]


def test_append_commits_an_arrow_stream_batch_by_batch():
    with cli.started("append", "t.parquet") as append:
        stream = pa.ipc.new_stream(append.stdin, TABLE.schema)
        for count in (2, 4):
            stream.write_table(TABLE.slice(count - 2, 2))
            cli.wait_until(lambda count=count: numbers_in("t.parquet") == list(range(count)))
        append.stdin.write(TABLE.to_batches()[0].serialize()[:-9])
        append.stdin.close()
        assert append.wait(cli.PATIENCE_SECONDS) == 1
        assert b"first 4 rows as rows 0 to 3" in append.stderr.read()
    assert cli.read_with_pyarrow("t.parquet").to_pylist() == TABLE.to_pylist()[:4]


def test_append_of_a_whole_file_is_one_commit():
    cli.write_with_pyarrow("good.parquet", TABLE, batch_rows=2)
    cli.run("append", "t.arrow", "good.parquet")
    cli.run("append", "t.arrow", stdin=Path("good.parquet").read_bytes())
    assert cli.read_with_pyarrow("t.arrow").to_pylist() == TABLE.to_pylist() * 2

    cli.run("append", "floats.arrow", stdin='{"n": 0.5}')
    cli.write_with_pyarrow("bad.arrow", pa.table({"n": [1, 2**53 + 1]}), batch_rows=1)
    assert "nothing was committed" in cli.failure("append", "floats.arrow", "bad.arrow")
    assert numbers_in("floats.arrow") == [0.5]


def test_stored_rows_that_cannot_widen_refuse_the_commit():
    cli.run("append", "t.arrow", stdin=f'{{"n": {2**53 + 1}}}')
    Path("in.jsonl").write_text('{"n": 1}\n{"n": 1.5}\n')
    said = cli.failure("append", "t.arrow", "in.jsonl")
    assert "in.jsonl: lines 1 to 2: " in said
    assert "nothing was committed" in said
    assert numbers_in("t.arrow") == [2**53 + 1]


def test_no_records():
    cli.run("append", "t.arrow", stdin="\n")
    assert "no records" in cli.failure("convert", "-", "t.arrow", stdin="[]")
    assert os.listdir() == []
    empty = Path(cli.write_with_pyarrow("empty.arrows", TABLE.slice(0, 0))).read_bytes()
    cli.run("append", "t.arrow", stdin=empty)
    assert cli.read_with_pyarrow("t.arrow") == TABLE.slice(0, 0)


@pytest.mark.parametrize("target", cli.LAYOUTS)
@pytest.mark.parametrize("source", ["s.parquet", "s.arrows", "s.jsonl"])
@pytest.mark.parametrize("way", ["named", "piped", "selected"])
def test_convert(source, target, way):
    if source == "s.jsonl":
        Path(source).write_text(cli.json_lines(TABLE.to_pylist()))
    else:
        cli.write_with_pyarrow(source, TABLE, batch_rows=4)
    flags = ["--no-sync", *(["-w", "n > 1", "-c", "word"] if way == "selected" else [])]
    words = ["convert", "-" if way == "piped" else source, target, *flags]
    wanted = TABLE.slice(2).select(["word"]) if way == "selected" else TABLE
    cli.run(*words, stdin=Path(source).read_bytes())
    assert cli.read_with_pyarrow(target).to_pylist() == wanted.to_pylist()
    assert "--force" in cli.failure(*words, stdin=Path(source).read_bytes())
    cli.run(*words, "--force", stdin=Path(source).read_bytes())
    assert cli.read_with_pyarrow(target).to_pylist() == wanted.to_pylist()
    assert sorted(os.listdir()) == [source, target.rstrip("/")]


@pytest.mark.parametrize("format_", ["parquet", "arrow", "arrows"])
def test_convert_between_pipes(format_):
    rows = cli.json_lines(TABLE.to_pylist())
    Path(f"t.{format_}").write_bytes(
        cli.run("convert", "-", "-", "--format", format_, stdin=rows).stdout
    )
    assert cli.read_with_pyarrow(f"t.{format_}").to_pylist() == TABLE.to_pylist()
    piped = cli.run("convert", f"t.{format_}", "/dev/stdout").stdout
    assert pa.ipc.open_stream(piped).read_all().to_pylist() == TABLE.to_pylist()


def test_convert_to_json_lines_replaces_only_with_force():
    cli.write_with_pyarrow("s.arrow", TABLE)
    Path("t.jsonl").write_text("mine")
    os.chmod("t.jsonl", 0o640)
    assert "--force" in cli.failure("convert", "s.arrow", "t.jsonl")
    assert Path("t.jsonl").read_text() == "mine"
    cli.run("convert", "s.arrow", "t.jsonl", "--force")
    assert list(map(cli.strict_json, Path("t.jsonl").read_text().splitlines())) == TABLE.to_pylist()
    assert os.stat("t.jsonl").st_mode & 0o777 == 0o640


def test_convert_passes_writing_flags_on():
    cli.write_with_pyarrow("s.arrow", TABLE.replace_schema_metadata({"k": "v"}))
    for flags in ([], ["--rows", "0:"]):
        cli.run("convert", "s.arrow", "t.bin", "--format=parquet", "--compression=gzip",
                "--batch-rows=4", "--force", *flags)  # fmt: skip
        footer = pq.read_metadata("t.bin")
        assert (footer.num_row_groups, footer.row_group(0).column(0).compression) == (2, "GZIP")
        assert footer.metadata[b"k"] == b"v"


@pytest.mark.parametrize("target", ["t.parquet", "t.npy"])
def test_interrupted_convert_leaves_nothing(target):
    with cli.started("convert", "-", target) as convert:
        convert.stdin.write(b'{"n": 1}\n')
        cli.wait_until(os.listdir)
        convert.send_signal(signal.SIGINT)
        assert convert.wait(cli.PATIENCE_SECONDS) == -signal.SIGINT
    assert os.listdir() == []


def damaged_log(path):
    """Three commits, with a bit flipped in the second."""
    for word in ("first", "second", "third"):
        cli.run("append", path, "--no-sync", stdin=f'{{"word": "{word}"}}')
    assert cli.output("verify", path) == f"ok: {path}: 3 rows in 3 batches\n"
    Path(path).write_bytes(Path(path).read_bytes().replace(b"second", b"secone"))


def test_verify_and_recover():
    damaged_log("t.arrow")
    done = cli.run("verify", "t.arrow", status=1)
    assert done.stdout.startswith(b"damage: ")
    assert b"batten recover" in done.stderr
    (report,) = cli.records("verify", "t.arrow", "--json", status=1)
    assert [(f["kind"], f["batch"], f["first_row"]) for f in report["findings"]] == [
        ("damage", 1, 1)
    ]

    lost, kept = cli.output("recover", "t.arrow", "new.parquet").splitlines()
    assert lost.startswith("lost: ")
    assert kept.startswith("kept: 2 rows")
    assert cli.read_with_pyarrow("new.parquet").to_pydict() == {"word": ["first", "third"]}
    assert "--force" in cli.failure("recover", "t.arrow", "new.parquet")


@pytest.mark.parametrize("target", ["u.parquet", "u.jsonl", "u.npz"])
def test_damage_is_not_copied(target):
    damaged_log("t.arrow")
    assert "checksum" in cli.failure("convert", "t.arrow", target)
    assert os.listdir() == ["t.arrow"]


def test_recover_a_parquet_file_with_no_footer():
    whole = Path(cli.write_with_pyarrow("whole.parquet", TABLE, batch_rows=2)).read_bytes()
    Path("cut.parquet").write_bytes(whole[: -8 - pq.read_metadata("whole.parquet").serialized_size])
    assert "--like" in cli.failure("recover", "cut.parquet", "t.parquet")
    cli.run("recover", "cut.parquet", "t.parquet", "--like", "whole.parquet")
    assert cli.read_with_pyarrow("t.parquet").to_pylist() == TABLE.to_pylist()


@pytest.mark.parametrize("target", ["t.parquet", "t/"])
def test_compact(target):
    for i in range(3):
        cli.run("append", target, "--no-sync", stdin=f'{{"n": {i}}}')
    assert "3 rows in 1 batch, from 3 " in cli.output("compact", target)
    assert numbers_in(target) == [0, 1, 2]


def assert_bounded_memory(*words):
    """Samples the command's resident memory, apart from mapped files, every few milliseconds."""
    peak = 0
    with cli.started(*words, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) * 1024 if found else 0)
            time.sleep(0.002)
        assert process.returncode == 0, process.stderr.read()
    print(*words, f"{peak / 1e6:.0f} MB")
    assert 0 < peak < 300e6


@pytest.mark.slow
@pytest.mark.parametrize("source", ["big.parquet", "big.arrow"])
def test_a_gigabyte_takes_under_300_megabytes(source):
    rng = np.random.default_rng(8)
    count = 1_000_000
    samples = pa.FixedSizeListArray.from_arrays(rng.integers(0, 2**63, 15 * count), 15)
    part = pa.table({"x": rng.random(count), "samples": samples.cast(pa.list_(pa.int64()))})
    cli.write_with_pyarrow(source, pa.concat_tables([part] * 8))
    assert os.path.getsize(source) > 1e9
    assert_bounded_memory("head", source)
    assert_bounded_memory("cat", source)
    for target in ("t.parquet", "t.arrow"):
        assert_bounded_memory("convert", source, target, "--no-sync")
        os.remove(target)
    # A gigabyte of each of the other formats, there and back.
    other, rows = ("t.npz", "0:") if source == "big.parquet" else ("t.jsonl", ":3100000")
    assert_bounded_memory("convert", source, other, "--rows", rows, "--no-sync")
    assert os.path.getsize(other) > 1e9
    assert_bounded_memory("convert", other, source, "--force", "--no-sync")
    os.remove(other)
    os.remove(source)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_flushes_what_waits(stop):
    with cli.started("append", "t.parquet", "--flush-every", "3600") as process:
        # A pipe holds less than this, so the write returns only once the command is reading.
        process.stdin.write(cli.json_lines({"n": n} for n in range(20_000)).encode())
        assert not Path("t.parquet").exists()
        process.send_signal(stop)
        process.wait(cli.PATIENCE_SECONDS)
    assert numbers_in("t.parquet") == list(range(20_000))


@pytest.mark.parametrize("flags", [["--merge"], ["--flush-every", "0.01"]])
def test_lines_from_a_slow_pipe_become_durable_and_are_merged(flags):
    with cli.started("append", "t.parquet", "--no-sync", *flags) as process:
        for n in range(20):
            process.stdin.write(b'{"n": %d}\n' % n)
            cli.wait_until(lambda n=n: numbers_in("t.parquet") == list(range(n + 1)))
        process.stdin.close()
        assert process.wait(cli.PATIENCE_SECONDS) == 0
    assert pq.read_metadata("t.parquet").num_row_groups < 5


def test_a_bad_line_flushes_the_lines_before_it():
    lines = '{"n": 0}\n{"n": "one"}\n'
    assert "first record" in cli.failure("append", "t.parquet", "--flush-every=60", stdin=lines)
    assert numbers_in("t.parquet") == [0]


@pytest.mark.parametrize("seconds", ["0", "-1", "nan", "1s", ""])
def test_flush_every_takes_only_a_time(seconds):
    assert "seconds" in cli.failure("append", "t.parquet", f"--flush-every={seconds}", status=2)

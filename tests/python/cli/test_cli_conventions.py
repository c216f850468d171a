"""Help, the manual, completion, exit codes, and what is said of files that are not ours."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from conftest import ROOT
from support import cli
from support.cli import in_own_folder  # noqa: F401
from test_pinned_cli import FLAGS


def flags_of(command):
    return {*FLAGS[command].split(), "--help"}


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def test_version_and_overview():
    assert re.fullmatch(r"batten \d+\.\d+\.\d+\n", cli.output("--version"))
    assert re.findall(r"^  (\w+)  ", cli.output("--help"), re.M) == list(FLAGS)
    assert cli.output("help") == cli.output("-h")


@pytest.mark.parametrize("command", FLAGS)
def test_help_has_examples_that_parse(command):
    shown = cli.output(command, "--help")
    assert shown == cli.output("help", command)
    examples = re.findall(r"batten ([^|)\n]*)", shown.split("\nExamples\n")[1])
    assert examples
    for example in examples:
        assert "Usage" in cli.output(*shlex.split(example), "--help")


@pytest.mark.parametrize("command", FLAGS)
def test_help_keeps_each_flag_apart_from_its_text(command):
    assert not re.search(r"--[\w-]+ [A-Z=]{2,}[a-z]", cli.output("help", command))


def test_reference_names_every_command_and_flag():
    reference = (ROOT / "docs" / "cli.md").read_text()
    for command in FLAGS:
        assert f"batten {command}" in reference
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", reference))
    assert named == {"--version"}.union(*map(flags_of, FLAGS))


def test_manual_renders_with_no_warning():
    groff = [installed("groff"), "-man", "-ww", "-Tascii", "-P-cbu"]
    done = subprocess.run(groff, input=cli.output("help", "--man"), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    sections = re.split(r"^   batten (\w+).*", done.stdout, flags=re.M)
    assert sections[1::2] == list(FLAGS)
    for command, section in zip(FLAGS, sections[2::2], strict=True):
        assert all(flag in section for flag in FLAGS[command].split())


def bash_offers(line):
    script = cli.output("completion", "bash") + (
        'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _batten; echo "${COMPREPLY[@]}"'
    )
    return subprocess.check_output([installed("bash"), "-c", script, "-", *line.split(" ")]).split()


def fish_offers(line):
    script = f"batten completion fish | source; complete -C '{line}'"
    lines = subprocess.check_output([installed("fish"), "--no-config", "-c", script]).splitlines()
    return [line.split(b"\t")[0] for line in lines]


@pytest.mark.parametrize("offers", [bash_offers, fish_offers])
def test_completion(offers):
    def offered(line):
        return {word.decode() for word in offers(line)}

    assert offered("batten ") == set(FLAGS)
    assert offered("batten convert --") == flags_of("convert")
    assert offered("batten tail x --f") == {"--follow"}
    assert offered("batten append --compression z") == {"zstd"}
    assert offered("batten completion ") == {"bash", "zsh", "fish"}


def test_zsh_completes_on_a_terminal():
    Path(".zshrc").write_text("autoload -U compinit; compinit -uD; source <(batten completion zsh)")
    Path("some.arrow").touch()
    typed = b"batten conv\tsom\t--compr\tzs\t\x01print -r -- >line \nexit\n"
    env = os.environ | {"ZDOTDIR": ".", "TERM": "xterm", "EDITOR": "", "VISUAL": ""}
    with cli.terminal() as (screen, theirs):
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        with subprocess.Popen(
            [installed("zsh"), "-di"], env=env, start_new_session=True, **streams
        ):
            os.close(theirs)
            os.write(screen.fileno(), typed)
            cli.read_screen(screen)
    assert Path("line").read_text() == "batten convert some.arrow --compression=zstd\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "give a command"),
        ("haed t.arrow", "did you mean 'head'"),
        ("t.arrow", "batten info t.arrow"),
        ("cat", "usage: batten cat PATH"),
        ("cat t.arrow --colums a", "did you mean --columns"),
        ("cat t.arrow -f", "no option -f"),
        ("cat t.arrow --rows", "needs a value"),
        ("cat t.arrow --rows 1-2", "A:B"),
        ("cat t.arrow --json=no", "takes no value"),
        ("cat t.arrow -w 'a >'", "expected a value at the end"),
        ("cat t.arrow -w 'a = 1 b'", "expected 'and' or 'or' at 'b'"),
        ("cat t.arrow -w 'a = null'", "is null"),
        ("cat t.arrow -w 'a = “x”'", "expected a straight quote at '“x”'"),
        ("cat t.arrow -w 'a =\N{NO-BREAK SPACE}x'", "no-break"),
        ("cat t.arrow -w 'a = x;'", "expected 'and' or 'or' at ';'"),
        ("cat t.arrow -w '(a = 1 or a = 2) and a = 3'", "several --where"),
        ("head t.arrow -n -1", "whole number"),
        ("tail -f -", "one file"),
        ("append t.jsonl", "only Parquet and Arrow"),
        ("convert t.arrow t.csv", "does not tell a format"),
        ("convert t.arrow t.parquet --compression zip", "zstd"),
        ("completion csh", "bash zsh fish"),
    ],
)
def test_usage_errors_exit_with_2(line, cause):
    cli.write_with_pyarrow("t.arrow", pa.table({"a": [1]}))
    done = cli.run(*shlex.split(line), status=2)
    assert cause in done.stderr.decode()
    assert "--help" in done.stderr.decode()
    assert done.stdout == b""


@pytest.mark.parametrize(
    ("content", "seems"),
    [
        (b"epoch,loss\n0,1.5\n", "CSV"),
        (b"\x89HDF\r\n\x1a\n" + bytes(100), "HDF5"),
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"\x1f\x8b\x08\x00" + bytes(20), "gzip"),
        (b"PAR1" + b"\x15" * 100, "recover"),
        (b"ARROW1\0\0" + b"\xff" * 100, "recover"),
    ],
)
def test_other_files_are_named_for_what_they_seem(content, seems):
    Path("x.parquet").write_bytes(content)
    for words in (["info"], ["head"], ["append", "t.arrow"], ["convert", "--format=jsonl"]):
        target = ["-"] if words[0] == "convert" else []
        assert re.match(f"batten: x.parquet: .*{seems}", cli.failure(*words, "x.parquet", *target))
    assert re.match(f"batten: standard input: .*{seems}", cli.failure("cat", "-", stdin=content))
    assert os.listdir() == ["x.parquet"]


def test_json_and_numpy_files_point_to_convert():
    Path("x.jsonl").write_text('{"a": 1}\n')
    assert "batten convert" in cli.failure("head", "x.jsonl")


def test_missing_file_is_named_and_escaped():
    assert cli.failure("info", b"a\x1b[2J\xff").startswith(r"batten: a\x1b[2J\xff: no file")


def test_closed_pipe_is_a_quiet_end_and_a_full_disk_is_not():
    cli.write_with_pyarrow("t.arrow", pa.table({"a": range(200_000)}))
    for words in (["cat", "t.arrow"], ["convert", "t.arrow", "-"]):
        with cli.started(*words) as process:
            process.stdout.read(1)
            process.stdout.close()
            assert (process.wait(), process.stderr.read()) == (0, b"")
    for command in ("cat", "schema"):
        with (
            open("/dev/full", "wb") as full,
            cli.started(command, "t.arrow", stdout=full) as process,
        ):
            assert process.wait() == 1
            assert b"standard output: No space left" in process.stderr.read()

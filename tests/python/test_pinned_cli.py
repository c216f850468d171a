"""The command line as it was released. Add to these tables, and never change an entry."""

import re
from pathlib import Path

import pytest
from support import cli
from support.cli import in_own_folder  # noqa: F401

RULE = (
    "Released scripts rely on this. Adding a command, a flag, a choice or a member of the JSON is"
    " fine: add it to this file too. Changing or removing one is not."
)

READING = "--int96 --threads"
SELECTING = "--columns --rows --where"
ENCODING = "--compression --compression-level --bloom-filter --optimize-for"
WRITING = f"{ENCODING} --batch-rows --no-sync --threads"
FLAGS = {
    "info": f"--at --json {READING}",
    "schema": "--json --stored --int96",
    "meta": "--json --batches --pages --int96",
    "cat": f"--at --json --table {SELECTING} {READING}",
    "head": f"--at --json --table --count {SELECTING} {READING}",
    "tail": f"--json --table --count --follow {SELECTING} {READING}",
    "plot": f"--x-axis --log --follow --output --force {SELECTING} {READING}",
    "append": f"--merge --flush-every --partition-by --key --format --like --int96 {WRITING}",
    "edit": "--delete --keep-last --add-columns --drop-column --metadata --if-version --no-sync"
    " --threads",
    "convert": f"--format --like --force --int96 {SELECTING} {WRITING}",
    "verify": "--json --threads",
    "recover": f"--json --format --like --force {WRITING}",
    "compact": f"--json --part-bytes {WRITING}",
    "history": "--json --table",
    "completion": "",
    "help": "--man",
}
OPERANDS = {
    **dict.fromkeys(["info", "schema", "meta", "cat", "head", "tail", "plot"], "PATH..."),
    **dict.fromkeys(["convert", "recover"], "SOURCE TARGET"),
    **dict.fromkeys(["verify", "compact", "edit"], "PATH"),
    "append": "PATH [FILE]",
    "history": "FOLDER",
    "completion": "SHELL",
    "help": "[COMMAND]",
}
LETTERS = {
    "--columns": "-c",
    "--rows": "-r",
    "--where": "-w",
    "--count": "-n",
    "--follow": "-f",
    "--x-axis": "-x",
    "--output": "-o",
    "--help": "-h",
}
# All others take a value.
SWITCHES = "--follow --stored --pages --json --table --merge --no-sync --force --man --help --log"
CHOICES = {
    "--format": "parquet arrow arrows jsonl npy npz",
    "--compression": "auto none zstd lz4 snappy gzip brotli",
    "--optimize-for": "scan take",
    "--int96": "ns us ms s",
}
# What `--json` prints: the members of the objects at each path through its objects and lists.
SOURCE = "path format rows batches files bytes closed cut metadata"
FIELD = "name type stored_type nullable"
REPORT = (
    "damaged rows batches files source_rows source_batches source_files unchecksummed_batches"
    " findings"
)
FINDING = "kind path batch first_row rows offset size message"
JSON = {
    "info t.parquet": {"": f"{SOURCE} columns", "columns": f"{FIELD} path bytes min max trend"},
    "schema t.parquet": {
        "": "metadata fields",
        "fields": f"{FIELD} metadata fields",
        "fields fields": f"{FIELD} metadata",
    },
    "meta t.parquet --pages": {
        "": f"{SOURCE} layout",
        "layout": "batch rows columns",
        "layout columns": "file batch column offset stored_bytes plain_bytes codec values nulls"
        " encodings min max pages rows has_bloom_filter sorted",
        "layout columns pages": "type offset stored_bytes plain_bytes values encoding has_checksum",
    },
    "verify damaged.parquet": {"": REPORT, "findings": FINDING},
    "recover damaged.parquet saved.parquet": {"": REPORT, "findings": FINDING},
    "compact t.parquet": {"": REPORT},
}


def test_commands():
    assert re.findall(r"^  (\w+)  ", cli.output("--help"), re.M) == list(FLAGS), RULE
    assert cli.output("-V") == cli.output("--version"), RULE


@pytest.mark.parametrize("command", FLAGS)
def test_operands_and_flags(command):
    shown = cli.output(command, "--help")
    assert (
        re.search(rf"Usage\n  batten {command} (?:\[OPTIONS] )?(.*)", shown)[1] == OPERANDS[command]
    ), RULE
    listed = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)( [A-Z])?", shown, re.M)
    assert {flag: (letter, bool(value)) for letter, flag, value in listed} == {
        flag: (LETTERS.get(flag, ""), flag not in SWITCHES.split())
        for flag in [*FLAGS[command].split(), "--help"]
    }, RULE


@pytest.mark.parametrize("flag", CHOICES)
def test_choices(flag):
    refusal = cli.failure("convert", "a", "b", flag, "?", status=2)
    assert re.search("one of: (.*);", refusal)[1].split() == CHOICES[flag].split(), RULE


@pytest.fixture
def files():
    for number in (1, 0x0123456789):
        cli.run("append", "t.parquet", stdin=cli.json_lines([{"a": number, "b": {"c": "x"}}]))
    content = bytearray(Path("t.parquet").read_bytes())
    content[content.index(number.to_bytes(8, "little"))] ^= 4
    Path("damaged.parquet").write_bytes(content)


def members_in(value, path=()):
    if isinstance(value, list):
        for item in value:
            yield from members_in(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield " ".join(path), key
            yield from members_in(item, (*path, key))


@pytest.mark.parametrize("line", JSON)
def test_json_members(files, line):
    shown = cli.output(*line.split(), "--json", status=int(line.startswith("verify")))
    expected = {(path, key) for path, keys in JSON[line].items() for key in keys.split()}
    assert set(members_in(cli.strict_json(shown))) == expected, RULE


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("verify t.parquet", 0),
        ("recover damaged.parquet saved.parquet", 0),
        ("cat t.parquet --where a>9", 0),
        ("verify damaged.parquet", 1),
        ("cat absent.parquet", 1),
        ("cat t.parquet --columns absent", 1),
        ("convert t.parquet damaged.parquet", 1),
        ("", 2),
        ("absent", 2),
        ("cat", 2),
        ("cat t.parquet --absent", 2),
        ("cat t.parquet --col a", 2),  # An abbreviation would clash with a flag added later.
    ],
)
def test_exit_status(files, line, status):
    cli.run(*line.split(), status=status)

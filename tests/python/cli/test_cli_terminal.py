"""What a terminal shows, through a pseudo-terminal."""

# ruff: noqa: RUF001

import os
import re
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli
from support.arrow_strategies import EVERYTHING, tables
from support.cli import in_own_folder  # noqa: F401

RUN = pa.table(
    {
        "epoch": [9, 10],
        "loss": [12.5, 0.125],
        "note": ["日本語", None],
        "clip": [list(range(1000)), []],
        "net": pa.StructArray.from_arrays(
            [cli.tensor_column([np.eye(2) / 3, np.zeros((64, 128))], pa.float64())], ["fc"]
        ),
    }
)


def test_table_is_aligned_and_arrays_are_shortened():
    assert cli.on_terminal(
        "cat", cli.write_with_pyarrow("t.arrow", RUN), width=90
    ).splitlines() == [
        "   epoch     loss  note    clip                            net.fc",
        "   int64  float64  string  list<int64>                     tensor<float64>",
        "   ─────  ───────  ──────  ──────────────────────────────  ──────────────────────────────",
        "0      9   12.5    日本語  [0, 1, 2, 3, 4, 5, 6, …+993]    2×2 [[0.3333, 0], [0, 0.3333]]",
        "1     10    0.125  null    []                              64×128 [[0, 0, 0, 0, 0, …], …]",
    ]


def test_columns_that_do_not_fit_are_named_and_numbers_stay_whole():
    cli.write_with_pyarrow("t.arrow", pa.table({f"c{i}": [2**62 + i] for i in range(5)}))
    *_, row, footer = cli.on_terminal("cat", "t.arrow", width=50).splitlines()
    assert row.split() == ["0", str(2**62), str(2**62 + 1), "…"]
    assert footer == "3 more columns (see --columns): c2, c3, c4"


def test_a_value_that_just_fits_is_whole():
    cli.write_with_pyarrow(
        "t.arrow", pa.table({"x": [[[1000, 2], [3000, 4], [5]]], "y": [[b"a", b"\0"]]})
    )
    assert cli.on_terminal("cat", "t.arrow").endswith('[[1000, 2], [3000, 4], [5]]  [b"a", 0x00]\n')


def test_heading_comes_again_when_later_rows_need_more_room():
    cli.write_with_pyarrow("t.arrow", pa.table({"n": [1] * 1500 + [10**12]}))
    shown = cli.on_terminal("cat", "t.arrow")
    assert shown.count("int64") == 2
    assert shown.endswith("\n1500  1000000000000\n")


@given(
    tables(EVERYTHING, max_rows=5), st.integers(20, 150), st.sampled_from(["cat", "info", "meta"])
)
def test_every_line_fits(table, width, command):
    shown = cli.on_terminal(command, cli.write_with_pyarrow("t.arrows", table), width=width)
    assert max(map(cli.columns_taken, shown.splitlines())) <= width
    assert not re.search("[\0-\t\v-\x1f]", shown)


@pytest.mark.parametrize("command", ["cat", "info", "schema", "meta"])
def test_stored_text_cannot_drive_the_terminal(command):
    text = "\x1b[2J\r\x9b\u202e"
    table = pa.table({text: [text], "in": [[{text: text}]]}, metadata={text: text})
    cli.write_with_pyarrow("t.parquet", table)
    shown = cli.on_terminal(command, "t.parquet", width=300)
    assert r"\x1b[2J\r\u009b\u202e" in shown
    assert not set(shown) & set("\x1b\r\x9b\u202e")


def test_color_is_only_for_a_terminal_that_allows_it():
    cli.write_with_pyarrow("t.arrow", RUN)
    for command in ("head", "info", "schema"):
        colored = cli.on_terminal(command, "t.arrow", color=True)
        assert "\x1b[" in colored
        assert re.sub("\x1b\\[\\d+m", "", colored) == cli.on_terminal(command, "t.arrow")
    piped = cli.output("head", "t.arrow", "--table", env={"COLUMNS": "80"})
    assert piped == cli.on_terminal("head", "t.arrow")
    assert cli.on_terminal("head", "t.arrow", "--json") == cli.output("head", "t.arrow")


def test_info_draws_bars_and_sparklines():
    table = pa.table({"up": range(8), "down": pa.array(range(7, -1, -1), pa.int8())})
    cli.write_with_pyarrow("t.arrow", table)
    *_, up, down = cli.on_terminal("info", "t.arrow", width=100).splitlines()
    assert up.split() == ["up", "int64", "64", "B", "89%", "█████████", "0", "7", "▁▂▃▄▅▆▇█"]
    assert down.split() == ["down", "int8", "8", "B", "11%", "█▏", "0", "7", "█▇▆▅▄▃▂▁"]


def test_binary_is_kept_off_a_terminal():
    cli.write_with_pyarrow("t.arrow", RUN)
    assert "not for a terminal" in cli.on_terminal("convert", "t.arrow", "-", status=2)
    assert cli.on_terminal("convert", "t.arrow", "u.arrow") == "batten: wrote 2 rows to u.arrow\n"


def test_long_work_shows_a_bar_and_clears_it():
    content = Path(cli.write_with_pyarrow("t.arrow", RUN)).read_bytes()
    env = os.environ | {"TERM": "xterm"}
    with (
        cli.terminal() as (screen, theirs),
        cli.started("convert", "-", "u.arrow", stderr=theirs, env=env) as convert,
    ):
        os.close(theirs)
        convert.stdin.write(content)
        cli.wait_until(lambda: len(os.listdir()) > 1)
        time.sleep(0.5)  # The work must have taken a moment.
        convert.stdin.close()
        shown = cli.read_screen(screen)
    assert re.fullmatch(r"(\r\w+ .*\x1b\[K)+\r\x1b\[Kbatten: wrote 2 rows to u.arrow\n", shown)
    assert "converting 100% " + "█" * 30 in shown

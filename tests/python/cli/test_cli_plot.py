"""`batten plot`. Pictures are read as a person reads them: by their own axes."""

# ruff: noqa: RUF001

import datetime
import decimal
import os
import re
import select
import signal
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import batten
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli
from support.cli import in_own_folder  # noqa: F401
from support.manual import ROOT

SUFFIXES = {"k": "e3", "M": "e6", "G": "e9"}


class Picture:
    """An SVG plot. Values can be read off it if it has one panel."""

    def __init__(self, content):
        self.root = ET.fromstring(content)
        self.texts = ["".join(text.itertext()) for text in self.find("text")]
        self.titles = [text.text for text in self.find("text", "title")]

    def find(self, tag, kind=""):
        return [e for e in self.root.iterfind(f".//{{*}}{tag}") if kind in e.get("class", "")]

    def ticks(self, axis):
        """Each grid line's pixel, with the label that comes after it."""
        elements = list(self.root)
        for at, line in enumerate(elements):
            if line.get("class") == "grid" and line.get(f"{axis}1") == line.get(f"{axis}2"):
                label = next(e for e in elements[at:] if e.tag.endswith("text"))
                yield float(line.get(f"{axis}1")), label.text

    def labels(self, axis):
        return [label for _, label in self.ticks(axis)]

    def scale(self, axis, function):
        pixels, labels = zip(*self.ticks(axis), strict=True)
        values = [float(label.translate(str.maketrans(SUFFIXES))) for label in labels]
        return np.poly1d(np.polyfit(pixels, function(values), 1))

    def curves(self, tag="polyline", y_function=np.array):
        x, y = self.scale("x", np.array), self.scale("y", y_function)
        for line in self.find(tag):
            pixels = np.array([pair.split(",") for pair in line.get("points").split()], float)
            yield x(pixels[:, 0]), y(pixels[:, 1])


def picture(*words):
    return Picture(cli.run("plot", *words, "-o", "-").stdout)


def write(path, **columns):
    batten.write(path, pa.table(columns), sync=False)
    return path


def dots_in(line):
    return [at for at, character in enumerate(line) if "⠀" < character <= "⣿"]


@pytest.mark.parametrize("path", cli.LAYOUTS)
def test_each_run_is_a_curve_through_its_values(path):
    steps = np.arange(0, 1000, 50)
    write(path, step=steps, loss=5 - steps / 250)
    write("other.parquet", loss=pa.array([1, 3, 2], pa.int8()), step=[700, 100, 400])
    shown = picture(path, "other.parquet", "-c", "loss", "-x", "step")
    (x, y), (other_x, other_y) = shown.curves()
    assert np.allclose(x, steps, atol=2) and np.allclose(y, 5 - steps / 250, atol=0.02)
    assert np.allclose(other_x, [100, 400, 700], atol=2)
    assert np.allclose(other_y, [3, 2, 1], atol=0.02)
    assert {"step", f"{path} 1.2", "other.parquet 1"} <= set(shown.texts)
    assert len({line.get("stroke") for line in shown.find("polyline")}) == 2


def test_spikes_survive_among_a_million_steps():
    loss = np.random.default_rng(0).normal(5, 0.05, 1_000_000)
    loss[123_457], loss[876_543] = 9, 1
    write("t.arrow", loss=loss)
    ((x, y),) = picture("t.arrow", "-c", "loss").curves()
    assert len(x) < 500
    assert np.allclose([y.max(), y.min()], [9, 1], atol=0.03)
    assert np.allclose([x[y.argmax()], x[y.argmin()]], [123_457, 876_543], atol=1500)

    title, *rows, rule, _, x_title, legend = cli.output("plot", "t.arrow", "-closs").splitlines()
    assert title.startswith("loss  min 1  max 9  last ")
    assert (x_title.strip(), legend) == ("row", "━━ t.arrow")
    left = rule.index("└") + 1
    inked = [dots_in(row) for row in rows if dots_in(row)]
    shares = [(dots[0] - left) / (len(rule) - left) for dots in (inked[0], inked[-1])]
    assert np.allclose(shares, [0.123, 0.877], atol=0.02)
    assert len(inked) > 0.75 * len(rows)


def test_the_band_holds_every_value_and_the_line_is_their_mean():
    write("t.arrow", loss=np.tile([1.0, 2.0, 6.0], 50_000))
    shown = picture("t.arrow", "-c", "loss")
    ((_, band),), ((_, line),) = shown.curves("polygon"), shown.curves()
    assert set(band.round(1)) == {1, 6} and np.allclose(line, 3, atol=0.05)


def test_memory_does_not_grow_with_the_run():
    def peak(rows):
        with batten.writer(f"{rows}.parquet", sync=False) as log:
            for _ in range(rows // 1_000_000):
                log.extend({"loss": np.ones(1_000_000)})
        # A child starts with its parent's peak, so a small parent comes between.
        code = "import os, sys; print(os.wait4(os.spawnvp(1, 'batten', sys.argv[1:]), 0)[2][2])"
        words = ["batten", "plot", f"{rows}.parquet", "-c", "loss", "-o", "t.svg", "--threads=1"]
        return int(subprocess.check_output([sys.executable, "-S", "-c", code, *words])) * 1024

    assert peak(30_000_000) < peak(10_000_000) + 40e6


def test_log_axis_says_what_it_leaves_out():
    write("t.arrow", loss=[1e3, 0, 10, -1, 1e-2])
    done = cli.run("plot", "t.arrow", "-c", "loss", "--log", "-o", "-")
    ((x, y),) = Picture(done.stdout).curves(y_function=np.log10)
    assert np.allclose(x, [0, 2, 4], atol=0.02) and np.allclose(y, [3, 1, -2], atol=0.02)
    assert "--log leaves out 2 values of 'loss'" in done.stderr.decode()


def test_nulls_are_bridged_and_nan_breaks_the_line():
    write("t.arrow", loss=[1, None, 2, np.nan, 3, 4, np.inf])
    shown = picture("t.arrow", "-c", "loss")
    assert [list(x.round()) for x, _ in shown.curves()] == [[0, 2], [4, 5]]
    assert len(shown.find("path")) == 2 and "× NaN or infinite" in shown.texts
    title, top, *_ = cli.output("plot", "t.arrow", "-c", "loss").splitlines()
    assert title == "loss  min 1  max 4" and top.count("×") == 2


@pytest.mark.parametrize(
    ("values", "summary"),
    [
        ([2.5], "min 2.5  max 2.5  last 2.5"),
        ([True, False], "min 0  max 1  last 0"),
        ([decimal.Decimal("-1.25"), decimal.Decimal(3)], "min -1.25  max 3  last 3"),
        ([datetime.timedelta(milliseconds=250)], "min 0.25  max 0.25  last 0.25"),
        (pa.array([7.0, 8.0]).dictionary_encode(), "min 7  max 8  last 8"),
        (np.array([0.5, 2], np.float16), "min 0.5  max 2  last 2"),
        ([None, None], "all null"),
        ([np.nan], "not finite"),
        (pa.array([], pa.float32()), "no rows"),
    ],
)
def test_kinds_of_values(values, summary):
    shown = cli.output("plot", write("t.arrow", v=values), "-c", "v")
    assert shown.startswith(f"v  {summary}\n")
    assert bool(dots_in(shown)) == summary.startswith("min")


def test_time_on_the_x_axis():
    start = np.datetime64("2026-03-01T22:00")
    times = start + np.arange(5) * np.timedelta64(1, "h")
    write("a.arrow", at=times.astype("M8[ns]"), loss=range(5))
    write("b.arrow", at=times.astype("M8[s]"), loss=range(5))
    shown = picture("a.arrow", "b.arrow", "-c", "loss", "-x", "at")
    assert shown.labels("x")[::2] == ["22:00", "23:00", "Mar 02", "01:00", "02:00"]
    assert "at, from 2026-03-01" in shown.texts
    assert len({line.get("points") for line in shown.find("polyline")}) == 1

    write("c.arrow", at=(start + np.arange(4) * np.timedelta64(1, "D")).astype("M8[D]"), v=range(4))
    assert picture("c.arrow", "-cv", "-xat").labels("x") == [f"2026-03-0{d}" for d in range(1, 5)]
    write("d.arrow", at=[1], loss=[1])
    assert "cannot share an axis" in cli.failure("plot", "a.arrow", "d.arrow", "-closs", "-xat")


def test_columns_by_pattern_by_record_and_in_only_some_runs():
    write("a.arrow", val_a=[1], val_b=[2], val_note=["x"], train=[{"loss": 1, "lr": 2}])
    write("b.arrow", val_b=[3], val_c=[4])
    done = cli.run("plot", "?.arrow", "-c", "val_*,train", "-o", "-")
    shown = Picture(done.stdout)
    assert shown.titles == ["val_a", "val_b", "train.loss", "train.lr", "val_c"]
    assert len(shown.find("circle")) == 6 and {"a.arrow", "b.arrow"} <= set(shown.texts)
    assert re.fullmatch("batten: b.arrow: .*'train'.*\n", done.stderr.decode())
    assert picture("a.arrow", "-c", "train.lr", "-x", "train.lr").titles == ["train.lr"]


def test_rows_and_where():
    write("t.arrow", v=range(100))
    ((x, y),) = picture("t.arrow", "-c", "v", "--rows", "-10:").curves()
    assert list(x.round()) == list(y.round()) == list(range(90, 100))
    ((x, y),) = picture("t.arrow", "-c", "v", "-x", "v", "--where", "v < 3").curves()
    assert list(x.round()) == list(y.round()) == [0, 1, 2]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("t.arrow", 2, "-c loss"),
        ("t.arrow -c v,lost", 1, "'lost'"),
        ("t.arrow -c note", 1, "'note' does not hold one number"),
        ("t.arrow -c v -x lost", 1, "t.arrow: no field is named 'lost'"),
        ("t.arrow -c v -x note", 1, "x must be a number or a time"),
        ("t.arrow absent.arrow -c v", 1, "absent.arrow"),
        ("t.arrow -c v -o t.arrow", 2, "ends in .svg"),
        ("t.arrow -c v -o absent/t.svg", 1, "absent/t.svg"),
        ("t.arrow -c c*", 1, "at most 1000 curves"),
        ("- -c v -f", 2, "no pipe"),
    ],
)
def test_mistakes(line, status, message):
    write("t.arrow", v=[1], note=["x"], **{f"c{i}": [i] for i in range(1001)})
    done = cli.run("plot", *line.split(), status=status)
    assert message in done.stderr.decode() and not done.stdout
    assert os.listdir() == ["t.arrow"]


def test_only_an_earlier_plot_is_replaced_without_force():
    write("t.arrow", a=[1], b=[2])
    Path("t.svg").write_text("<svg/>")
    assert "--force" in cli.failure("plot", "t.arrow", "-c", "a", "-o", "t.svg")
    assert Path("t.svg").read_text() == "<svg/>"
    cli.run("plot", "t.arrow", "-c", "a", "-o", "t.svg", "--force")
    cli.run("plot", "t.arrow", "-c", "b", "-o", "t.svg")
    assert Picture(Path("t.svg").read_bytes()).titles == ["b"]


def test_names_stay_text():
    name = "<script>&\"']]>\x1b[2J\n\u202e\uffff日本"
    escaped = "<script>&\"']]>\\x1b[2J\\n\\u202e"
    os.rename(write("t.arrow", **{name: [1, 2]}), path := os.fsdecode(name.encode() + b"\xff"))
    shown = picture(path, "-c", name, "-x", name)
    assert not shown.find("script")
    assert shown.texts.count(f"{escaped}\\uffff日本") == 2
    assert f"{escaped}\\uffff日本\\xff" in shown.texts
    screen = cli.on_terminal("plot", path, "-c", name, "-x", name)
    assert screen.count(escaped) == 3 and not set(screen) & set("\x1b\u202e")


def test_runs_differ_by_color_or_else_by_letter():
    paths = [write(f"{i}.arrow", v=[i, i]) for i in range(10)]
    colored = cli.on_terminal("plot", *paths, "-c", "v", color=True)
    legend = re.findall(r"38;5;(\d+)m━━", colored)
    assert len(set(legend)) == 10 and set(re.findall(r"38;5;(\d+)m[⠁-⣿]", colored)) == set(legend)
    plain = cli.output("plot", *paths, "-c", "v")
    assert re.findall(r"(?m)^.*[┤│].*([A-J])$", plain) == list("JIHGFEDCBA")
    assert "\x1b" not in plain and "C: 2.arrow 2" in plain


@given(
    st.lists(st.tuples(st.floats() | st.none(), st.floats() | st.none()), max_size=6),
    st.sampled_from([pa.float64(), pa.int64(), pa.timestamp("s"), pa.timestamp("ns", "UTC")]),
    st.integers(20, 200),
    st.booleans(),
)
def test_any_numbers_fit_the_picture(points, x_type, width, is_log):
    x, y = (pa.array([point[i] for point in points], pa.float64()) for i in (0, 1))
    write("t.arrow", x=x.view(x_type), y=y, 日本語の長い名前=x)
    words = ["t.arrow", "-c", "y,日本語の長い名前", "-x", "x", *["--log"] * is_log]
    shown = cli.output("plot", *words, env={"COLUMNS": str(width)})
    assert max(map(cli.columns_taken, shown.splitlines())) <= width
    assert not re.search(r"\b(nan|inf)\b", shown)
    drawn = picture(*words)
    for line in drawn.find("polyline"):
        pixels = np.array(re.split("[ ,]", line.get("points")), float)
        assert pixels.min() >= 0 and pixels.max() <= int(drawn.root.get("width"))
    for axis in "xy":
        assert not {"nan", "inf", "-inf"} & set(drawn.labels(axis))


def wait_for(screen, words):
    shown = b""
    while words.encode() not in shown:
        assert select.select([screen], [], [], cli.PATIENCE_SECONDS)[0], shown.decode()
        shown += screen.read(65536)
    return shown


@pytest.mark.filterwarnings("ignore:.*the schema has widened")
@pytest.mark.parametrize("path", ["t.parquet", "t/"])
def test_following_shows_each_change(path):
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    with (
        cli.terminal() as (screen, theirs),
        cli.started("plot", path, "-c", "loss", "-f", stdout=theirs, env=env) as plot,
    ):
        os.close(theirs)
        wait_for(screen, f"waiting for {path}")
        with batten.writer(path, sync=False, merge=True) as log:
            log.append({"step": 0})
            wait_for(screen, "'loss'")
            log.extend({"loss": [9, 8, 7]})
            wait_for(screen, "min 7  max 9  last 7")
            log.append({"loss": 0.5})
            assert b"\x1b[H" in wait_for(screen, "min 0.5  max 9  last 0.5")
            log.keep_last(2)
            wait_for(screen, "min 0.5  max 7  last 0.5")
            log.truncate(1)
            wait_for(screen, "min 7  max 7  last 7")
        plot.send_signal(signal.SIGINT)
        assert plot.wait(cli.PATIENCE_SECONDS) == -signal.SIGINT


def test_following_rewrites_a_picture_and_finds_new_runs():
    def has_runs(count):
        return len(Picture(Path("t.svg").read_bytes()).find("polyline")) == count

    with cli.started("plot", "*.arrow", "-c", "v", "-f", "-o", "t.svg") as plot:
        for count in (1, 2):
            write(f"{count}.arrow", v=[count, 0])
            cli.wait_until(lambda count=count: has_runs(count))
        plot.terminate()
        assert plot.wait(cli.PATIENCE_SECONDS) == -signal.SIGTERM
    assert sorted(os.listdir()) == ["1.arrow", "2.arrow", "t.svg"]


def test_following_into_a_pipe_ends_with_its_reader():
    with cli.started("plot", write("t.arrow", v=[1, 2]), "-c", "v", "-f") as plot:
        assert b"\x1b" not in wait_for(plot.stdout, "t.arrow")
        plot.stdout.close()
        assert plot.wait(cli.PATIENCE_SECONDS) == 0


@pytest.mark.slow
def test_the_readme_s_picture_is_of_the_example():
    subprocess.run([sys.executable, ROOT / "examples" / "log_runs.py"], check=True)
    made = picture("runs/*.parquet", "-c", "loss,val_accuracy", "-x", "step")
    kept = Picture((ROOT / "docs" / "curves.svg").read_bytes())
    assert made.titles == kept.titles and made.texts[-3:] == kept.texts[-3:]
    assert len(made.find("polyline")) == len(kept.find("polyline")) == 6

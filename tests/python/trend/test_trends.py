"""The trends that `batten info` and the notebook view share."""

import decimal
import re

import batten
import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from support import cli
from support.cli import in_own_folder  # noqa: F401


def info_of(path):
    (info,) = cli.records("info", path, "--json")
    return {column["name"]: column for column in info["columns"]}


def notebook_trends(rows):
    (line,) = re.findall("<tr><td>trend</td>(.*?)</tr>", rows._repr_html_())
    return re.findall("<td>(.*?)</td>", line)


@given(
    st.integers(1, 1500),
    st.integers(0, 2**32),
    st.sampled_from(["f8", "f4", "f2", "i8", "i1", "u4", "?"]),
    st.sampled_from(["t.parquet", "t.arrow"]),
)
def test_means_and_extremes_are_numpy_s(rows, seed, dtype, path):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, 100, rows).astype(dtype)
    is_null, has_no_record = rng.random((2, rows)) < 0.2
    if values.dtype.kind == "f":
        values[rng.random(rows) < 0.1] = rng.choice([np.nan, np.inf, -np.inf])
    records = pa.StructArray.from_arrays(
        [pa.array(values, mask=is_null)], ["v"], mask=pa.array(has_no_record)
    )
    cli.write_with_pyarrow(path, pa.table({"r": records}), int(rng.integers(rows // 4, rows)) + 1)
    found = info_of(path)["r.v"]

    numbers = values.astype(float)
    counts = np.isfinite(numbers) & ~is_null & ~has_no_record
    if not counts.any():
        assert found["no_trend"] in ("all null", "not finite")
        return
    assert np.array([found["min"], found["max"]], dtype).tolist() == [
        numbers[counts].min(),
        numbers[counts].max(),
    ]
    bins = np.arange(rows) * min(rows, 16) // rows
    shares = [numbers[counts & (bins == at)] for at in range(min(rows, 16))]
    means = [share.mean() if len(share) else np.nan for share in shares]
    assert np.allclose(np.array(found["trend"], float), means, equal_nan=True)


def test_extremes_that_doubles_cannot_tell_apart_are_exact():
    offsets = np.random.default_rng(0).permutation(2000).tolist()
    table = pa.table(
        {
            "signed": [-(2**62) + i for i in offsets],
            "unsigned": pa.array([2**64 - 1 - i for i in offsets], pa.uint64()),
            "decimal": [decimal.Decimal(-(10**27) - i) for i in offsets],
        }
    )
    found = info_of(cli.write_with_pyarrow("t.arrow", table))
    for name, values in table.to_pydict().items():
        assert (found[name]["min"], found[name]["max"]) == (min(values), max(values))


def test_both_views_draw_the_same_and_say_why_a_trend_is_blank():
    columns = [range(4), [None] * 4, [np.nan] * 4, list("abcd"), [1] * 4, [2] * 4]
    columns.append([{"down": -i, "text": "x"} for i in range(4)])
    table = pa.table(list(map(pa.array, columns)), ["up", "null", "nan", "text", "a", "a", "r"])
    cli.write_with_pyarrow("t.arrow", table)
    lines = cli.output("info", "t.arrow").splitlines()[4:]
    assert [re.split("  +", line)[-1] for line in lines] == [
        *("▁▃▆█", "all null", "not finite", "not a number", "same name", "same name"),
        *("█▆▃▁", "not a number"),
    ]
    assert info_of("t.arrow")["nan"]["no_trend"] == "not finite"
    ds = batten.open("t.arrow")
    for rows in (ds, ds[:]):
        drawn = notebook_trends(rows)
        assert drawn[:4] + drawn[6:] == ["▁▃▆█", "(all null)", "(not finite)", "", "down: █▆▃▁"]
        assert "(same name)" in drawn[4]


def test_columns_beyond_the_budget_are_named_as_too_large():
    batten.write("t.parquet", {name: np.zeros(5_000_000, np.int8) for name in "ab"}, sync=False)
    *_, a, b, _, footer = cli.output("info", "t.parquet").splitlines()
    assert a.endswith("▄" * 16) and b.endswith("too large") and "batten plot" in footer
    assert notebook_trends(batten.open("t.parquet")) == ["▄" * 16, "(too large)"]

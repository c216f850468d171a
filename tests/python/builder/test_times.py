"""Python's dates, times and decimals, on their way in and out."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import batten
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

OSLO = ZoneInfo("Europe/Oslo")
ZONES = st.sampled_from([None, UTC, OSLO, timezone(-timedelta(hours=3, minutes=30))])
LONGEST = timedelta(microseconds=2**63 - 1)


def moments_in(zone):
    moments = st.datetimes(datetime(1, 1, 3), datetime(9999, 12, 29))
    return moments.map(lambda at: at if zone is None else at.replace(tzinfo=UTC).astimezone(zone))


KINDS = ZONES.map(moments_in) | st.sampled_from(
    [
        st.dates(),
        st.times(),
        st.timedeltas(-LONGEST, LONGEST),
        st.decimals(-(10**9), 10**9, places=3),
    ]
)


@given(KINDS.flatmap(lambda kind: st.lists(kind, min_size=1)))
@example([date.min, date.max, date(1969, 12, 31)])
@example([datetime.min, datetime.max, datetime(1969, 12, 31, 23, 59, 59, 999_999)])
@example([datetime(2024, 10, 27, 2, 30, tzinfo=OSLO, fold=fold) for fold in (0, 1)])
@example([-LONGEST, LONGEST, timedelta(microseconds=-1)])
@example([Decimal("1"), Decimal("0.25"), Decimal("1E+3")])
def test_pyarrow_and_batten_read_what_was_given(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("times") / "t.parquet"
    batten.write(path, [{"x": value} for value in values], sync=False)
    assert pq.read_table(path)["x"].to_pylist() == values
    found = [row["x"] for row in batten.open(path)]
    assert found == values
    if isinstance(values[0], datetime):
        assert [at.utcoffset() for at in found] == [at.utcoffset() for at in values]


@pytest.mark.parametrize(
    ("unit", "a_second"), [("s", 1), ("ms", 10**3), ("us", 10**6), ("ns", 10**9)]
)
def test_each_unit_is_read(tmp_path, unit, a_second):
    clock = pa.time32(unit) if a_second < 10**6 else pa.time64(unit)
    table = pa.table(
        {
            "at": pa.array([-61 * a_second], pa.timestamp(unit)),
            "span": pa.array([-61 * a_second], pa.duration(unit)),
            "time": pa.array([61 * a_second], clock),
        }
    )
    batten.write(tmp_path / "t.arrow", table, sync=False)
    assert batten.open(tmp_path / "t.arrow")[0] == {
        "at": datetime(1969, 12, 31, 23, 58, 59),
        "span": timedelta(seconds=-61),
        "time": time(0, 1, 1),
    }


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (timedelta.max, "64 bits"),
        (-LONGEST - timedelta(microseconds=1), "64 bits"),
        (time(1, tzinfo=UTC), "time zone"),
        (datetime(2024, 1, 1, tzinfo=timezone(timedelta(seconds=1))), "whole number of minutes"),
        (Decimal("-Infinity"), "cannot be -Infinity"),
        (Decimal("sNaN12"), "cannot be sNaN12"),
    ],
)
def test_what_no_type_holds_is_refused_by_field(tmp_path, value, cause):
    with pytest.raises(batten.SchemaError, match=f"'x'.*{cause}"):
        batten.write(tmp_path / "t.parquet", [{"x": value}])


@pytest.mark.parametrize(
    "kind",
    [pa.time64("ns"), pa.duration("ns"), pa.timestamp("ns"), pa.timestamp("ns", "UTC")],
    ids=str,
)
def test_pyarrows_scalars_keep_their_nanoseconds(tmp_path, kind):
    path, values = tmp_path / "t.parquet", pa.array([1001, 1000], kind)
    columns = {
        "plain": values,
        "encoded": values.dictionary_encode(),
        "list": pa.ListArray.from_arrays([0, 1, 2], values),
        "record": pa.StructArray.from_arrays([values], ["x"]),
        "pairs": pa.MapArray.from_arrays([0, 1, 2], [7, 0], values),
    }
    batten.write(path, [{name: column[i] for name, column in columns.items()} for i in (0, 1)])
    plain, encoded, lists, records, pairs = (c.combine_chunks() for c in pq.read_table(path))
    assert plain == encoded == lists.values == records.field("x") == values
    assert (pairs.keys.to_pylist(), pairs.items) == ([7, 0], values)
    found = pa.table(batten.open(path).read(["plain"], [("plain", "==", values[0])]))
    assert found["plain"].combine_chunks() == values[:1]

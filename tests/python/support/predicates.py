"""A table of awkward values, and random predicates on it in SQL, polars and pyarrow."""

import math
import operator
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from hypothesis import strategies as st

FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 2.0, math.inf, math.nan]
DECIMALS = [Decimal(text) for text in ("-1.00", "0.00", "0.05", "0.07", "0.10", "24.00")]
TEXTS = ["", "A", "a", "ab", "b", "é"]
DAYS = [date(1969, 12, 31), date(2024, 3, 30), date(2024, 3, 31)]
LOCAL = [datetime(1969, 12, 31, 23, 59, 59), datetime(2024, 3, 31), datetime(2024, 3, 31, 1, 30)]
BETWEEN_TICKS = [moment + timedelta(microseconds=500) for moment in LOCAL]


def _in_zone(moments, zone):
    return [moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) for moment in moments]


# Each column's type, its values, and further constants to compare it with.
COLUMNS = {
    "i8": (pa.int8(), [-128, -1, 0, 2, 127], [300, 1.5, 2.0]),
    "i64": (pa.int64(), [-(2**63), 0, 2, 2**53, 2**53 + 1], [1, 2**53 + 2, 0.5, 2.0**53]),
    "u64": (pa.uint64(), [0, 2, 2**63, 2**64 - 1], [-1, 1]),
    "f32": (pa.float32(), FLOATS, [2, 0, 1e300]),
    "f64": (pa.float64(), FLOATS, [2, 0]),
    "dec": (pa.decimal128(15, 2), DECIMALS, [Decimal("0.055"), 0.05, 0.07, 0.1, 24]),
    "text": (pa.string(), TEXTS, ["B"]),
    "label": (pa.dictionary(pa.int32(), pa.string()), TEXTS, ["B"]),
    "flag": (pa.bool_(), [False, True], []),
    "day": (pa.date32(), DAYS, LOCAL),
    "local": (pa.timestamp("ms"), LOCAL, DAYS + BETWEEN_TICKS),
    "nanos": (pa.timestamp("ns"), LOCAL, BETWEEN_TICKS),
    "paris": (
        pa.timestamp("ms", "Europe/Paris"),
        _in_zone(LOCAL, "Europe/Paris"),
        _in_zone(LOCAL + BETWEEN_TICKS, "Asia/Tokyo") + _in_zone(BETWEEN_TICKS, "Europe/Paris"),
    ),
    "clock": (pa.time64("us"), [time(0), time(12, 30)], [time(1)]),
    "rec.x": (pa.float64(), FLOATS, [2]),
}
OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def awkward_table(rows=240):
    """Values come in runs, so that the statistics of small batches rule some of them out."""
    chance = random.Random(0)
    columns = {"id": pa.array(range(rows))}
    for name, (kind, values, _) in COLUMNS.items():
        drawn = []
        while len(drawn) < rows:
            drawn += [chance.choice([*values, None])] * chance.choice([1, 1, 2, 5, 20])
        columns[name] = pa.array(drawn[:rows], kind)
    missing = pa.array([row % 7 == 0 for row in range(rows)])
    columns["rec"] = pa.StructArray.from_arrays([columns.pop("rec.x")], ["x"], mask=missing)
    return pa.table(columns)


def _tests_of(name):
    _, values, others = COLUMNS[name]
    constant = st.sampled_from(values + others)
    alike = st.sampled_from([values, *([other] for other in others)])
    listed = alike.flatmap(lambda pool: st.lists(st.sampled_from([*pool, None]), min_size=1))
    column = st.just(name)
    return st.one_of(
        st.tuples(st.sampled_from(list(OPERATORS)), column, constant),
        st.tuples(st.sampled_from(list(OPERATORS)), column, constant),
        st.tuples(st.just("between"), column, constant, constant),
        st.tuples(st.just("in"), column, listed),
        st.tuples(st.just("null"), column),
    )


_SPECIAL = [("nan", "f32"), ("nan", "rec.x"), ("null", "rec"), ("flag",), ("even",), ("flipped",)]
# A predicate is a tuple: what it does, and then its arguments.
PREDICATES = st.recursive(
    st.one_of(*map(_tests_of, COLUMNS), st.sampled_from(_SPECIAL)),
    lambda inner: (
        st.tuples(st.just("not"), inner) | st.tuples(st.sampled_from(["and", "or"]), inner, inner)
    ),
    max_leaves=4,
)


def _sql_constant(value):
    if value is None or isinstance(value, int | Decimal):
        return "null" if value is None else str(value)
    is_zoned = isinstance(value, datetime) and value.tzinfo
    names = {float: "double", datetime: "timestamp", date: "date", time: "time"}
    name = "timestamptz" if is_zoned else names.get(type(value))
    return f"'{value}'::{name}" if name else f"'{value}'"


def as_sql(predicate):
    match predicate:
        case ("and" | "or" as word, a, b):
            return f"({as_sql(a)} {word} {as_sql(b)})"
        case ("not", a):
            return f"(not {as_sql(a)})"
        case ("between", name, low, high):
            return f"({name} between {_sql_constant(low)} and {_sql_constant(high)})"
        case ("in", name, values):
            return f"({name} in ({', '.join(map(_sql_constant, values))}))"
        case ("null", name):
            return f"({name} is null)"
        case ("nan", name):
            return f"isnan({name})"
        case (symbol, name, value):
            return f"({name} {symbol} {_sql_constant(value)})"
    return {"flag": "flag", "even": "(id % 2 = 0)", "flipped": "(0.1 < f64)"}[predicate[0]]


def _as_expression(predicate, column, literal, words):
    def convert(node):
        match node:
            case ("and", a, b):
                return convert(a) & convert(b)
            case ("or", a, b):
                return convert(a) | convert(b)
            case ("not", a):
                return ~convert(a)
            case ("flag",):
                return column("flag")
            case ("flipped",):
                return literal(0.1) < column("f64")
            case ("even",):
                return words["even"](column("id"))
            case ("null" | "nan" as word, name):
                return getattr(column(name), f"is_{word}")()
            case ("between" | "in" as word, name, *constants):
                return words[word](column(name), *constants)
        return OPERATORS[node[0]](column(node[1]), literal(node[2]))

    return convert(predicate)


def as_polars(predicate):
    def column(name):
        return pl.col("rec").struct.field("x") if name == "rec.x" else pl.col(name)

    words = {
        "even": lambda field: field % 2 == 0,
        "between": lambda field, low, high: field.is_between(pl.lit(low), pl.lit(high), "left"),
        "in": lambda field, values: field.is_in(values, nulls_equal=len(values) % 2 == 0),
    }
    return _as_expression(predicate, column, pl.lit, words)


def as_pyarrow(predicate):
    def literal(value):
        return pc.scalar(pa.scalar(value, pa.uint64()) if value in (2**63, 2**64 - 1) else value)

    words = {
        "even": lambda field: pc.bit_wise_and(field, 1) == 0,
        "between": lambda field, low, high: (field >= literal(low)) & (field < literal(high)),
        "in": lambda field, values: pc.is_in(field, pa.array(values), skip_nulls=len(values) == 2),
    }
    return _as_expression(predicate, lambda name: pc.field(*name.split(".")), literal, words)

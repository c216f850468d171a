"""What the golden files hold: given to make.py, and expected by tests/python/test_golden.py.

Nothing here comes from Batten's output. Released files hold these values, so never change one: give
a new value a new file.
"""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import ml_dtypes
import numpy as np
import pyarrow as pa

# Handles hold absolute paths. This one leads to the current folder on any Linux machine.
HERE = "/proc/self/cwd"
URL = "memory://golden"
# A handle to another library's file depends on its time, which git does not keep.
FOREIGN_TIME = 1_700_000_000

METADATA = {"run": "golden é", "raw": b"\xff\x00"}


def record(epoch):
    weights = np.arange(6, dtype=np.float32).reshape(2, 3) + epoch
    return {"epoch": epoch, "loss": 1 / 2**epoch, "split": f"s{epoch}", "weights": {"fc1": weights}}


def records(*epochs):
    return [record(epoch) for epoch in epochs]


# Each of these holds epochs 0, 1 and 2. In the crashed ones, epoch 3 was never committed.
ENDINGS = [".parquet", ".arrow", ".arrows", "-parquet/", "-arrow/"]
CLOSED = [f"closed{ending}" for ending in ENDINGS]
CRASHED = [*(f"crashed{ending}" for ending in ENDINGS), "growing.parquet"]

CODECS = {
    **{f"{name}.parquet": {"compression": name} for name in ("none", "snappy", "gzip", "brotli")},
    **{
        f"{name}.{to}": {"compression": name}
        for name in ("zstd", "lz4")
        for to in ("parquet", "arrow")
    },
    "encodings.parquet": {"encodings": ["delta", "byte_stream_split"]},
}
REPETITIVE = {"n": [7 * (i // 20) for i in range(60)], "x": [0.5] * 60, "s": ["ab", "ac"] * 30}

HISTORY = [{"n": 10, "x": None}, {"n": 11, "x": None}, {"n": 12, "x": 0.5}, {"n": 16, "x": 1.5}]

PARTITIONED = pa.table(
    {
        "site": ["007", "7", "a/b", None],
        "n": [0, 1, 2, 3],
        "day": [date(2026, 1, 5), date(2026, 1, 5), None, date(1, 1, 1)],
    }
)

NUMBERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
DTYPES = [*NUMBERS.split(), "bool", "complex64", "complex128", ml_dtypes.bfloat16]
# One record, which reads back as it is given. A second row has nothing but nulls.
VALUES = {
    "none": None,
    "bool": True,
    "int": -(2**63),
    "uint": 2**64 - 1,
    "float": 0.1,
    "complex": 1 - 2j,
    "str": "é\0\U0001f9f1",
    "bytes": b"\xff\x00",
    "decimal": Decimal("-12.50"),
    "wide decimal": Decimal("1" * 50),
    "uuid": UUID("00112233-4455-6677-8899-aabbccddeeff"),
    "date": date(2024, 2, 29),
    "time": time(12, 30, 0, 250),
    "naive": datetime(2024, 2, 29, 12, 30),
    "zoned": datetime(2024, 2, 29, 12, 30, tzinfo=ZoneInfo("Europe/Oslo")),
    "duration": timedelta(days=-1, microseconds=1),
    "record": {"a.b": 1, "inner": {"c": "d"}},
    "empty record": {},
    "no tensor": {"data": np.array([1, 2]), "shape": np.array([2])},
    "empty list": [],
    "strings": ["a", None],
    "records": [{"a": 1}, {"a": None}],
    "vector": np.array([1.5, np.inf], np.float32),
    "masked": np.ma.array([1, 2], mask=[False, True]),
    "complexes": np.array([1j, 2], np.complex64),
    "days": np.array(["2024-02-29"], "M8[D]"),
    "instants": np.array([[1], [2]], "M8[ns]"),
    "spans": np.array([3], "m8[ms]"),
    "no elements": np.zeros((0, 3)),
    **{f"{np.dtype(t)} tensor": np.array([[[0, 1, 2]], [[3, 4, 5]]]).astype(t) for t in DTYPES},
}
# These come back as other objects: Python's scalars, and a Ragged.
SCALARS = {name: np.dtype(name).type(3) for name in NUMBERS.split()}
RAGGED = [[1.5, 2.5], [], [3.5]]


def _arrow_columns(types_and_values):
    return {str(kind): pa.array([value, None], kind) for kind, value in types_and_values}


_TENSORS = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8, dtype="i2").reshape(2, 2, 2))
# Arrow's other types, which are passed through.
PARQUET_TYPES = pa.table(
    _arrow_columns(
        [
            (pa.decimal32(5, 2), Decimal("1.25")),
            (pa.decimal64(12, 3), Decimal("-1.125")),
            (pa.date64(), date(2024, 2, 29)),
            (pa.time32("ms"), time(1, 2, 3)),
            (pa.time64("ns"), time(1, 2, 3)),
            (pa.timestamp("ms", "UTC"), datetime(2024, 2, 29, tzinfo=UTC)),
            (pa.duration("s"), timedelta(seconds=90)),
            (pa.binary(2), b"ab"),
            (pa.large_binary(), b"ab"),
            (pa.large_string(), "ab"),
            (pa.binary_view(), b"longer than twelve bytes"),
            (pa.string_view(), "longer than twelve bytes"),
            (pa.list_(pa.int8()), [1, None]),
            (pa.map_(pa.string(), pa.int8()), [("k", 1)]),
            (pa.dictionary(pa.int8(), pa.string(), ordered=True), "low"),
        ]
    )
    | {"fixed list": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)), "fixed tensor": _TENSORS}
)
_CASES = pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]
ARROW_TYPES = pa.table(
    dict(zip(PARQUET_TYPES.column_names, PARQUET_TYPES.columns, strict=True))
    | _arrow_columns(
        [
            (pa.month_day_nano_interval(), (1, 2, 3)),
            (pa.list_view(pa.int8()), [1]),
            (pa.large_list_view(pa.int8()), [1]),
            (pa.run_end_encoded(pa.int16(), pa.string()), "run"),
        ]
    )
    | {
        "sparse": pa.UnionArray.from_sparse(*_CASES),
        "dense": pa.UnionArray.from_dense(_CASES[0], pa.array([1, 0], pa.int32()), _CASES[1]),
    }
)

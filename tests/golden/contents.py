"""What the golden files hold: given to make.py, and expected by tests/python/test_golden.py.

Nothing here comes from Batten's output. Released files hold these values, so never change one: give
a new value a new file.
"""

import hashlib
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


# What 0.2.0 added. Its files are under tables/, and test_golden_tables.py reads them.


def step(number):
    """A late field appears at step 20, and a field of integers widens at step 30."""
    late = {"late": f"s{number}"} if number >= 20 else {}
    return {"step": number, "loss": 1 / (number + 1), "rate": 0.5 if number >= 30 else 1, **late}


# Each layout, closed and killed, after 40 commits with merging; and the same after every edit.
MERGED = [
    {**step(n), "rate": float(step(n)["rate"]), "late": step(n).get("late")} for n in range(40)
]
EDITED = [
    {"step": row["step"], "rate": row["rate"], "late": row["late"], "even": row["step"] % 2 == 0}
    for row in MERGED[10:38]
    if row["step"] != 25
]
EDITED_METADATA = {"raw": METADATA["raw"], "stage": "edited"}


def task(number):
    return [{"site": site, "n": 2 * number + i} for i, site in enumerate(["a/b", "c"])]


# Folders that are partitioned by site. Task k has the key "task é k", and tasks 0 to 2 were
# compacted and checkpointed before task 3 came. "edited" then lost n == 2, and gained a column.
TASKS = [row for number in range(4) for row in task(number)]
TASKS_EDITED = [row | {"twice": 2 * row["n"]} for row in TASKS if row["n"] != 2]
TASK_FOLDERS = {
    "tasks": TASKS,
    "tasks-edited": TASKS_EDITED,
    "objects": TASKS,
    "objects-edited": TASKS_EDITED,
}


def checkpoint(number):
    """Every kind of node. "tied" is "weight" itself, and "row" a strided view of it."""
    weight = np.arange(6, dtype=np.float32).reshape(2, 3) + number
    return {
        "model": {
            "weight": weight,
            "tied": weight,
            "row": weight[1, ::-1],
            "a.b/c": np.array(7, "i2"),
        },
        "moments": {0: [weight.astype(ml_dtypes.bfloat16), np.zeros((0, 2))], -1: (), "0": {}},
        "scalars": (None, True, -(2**63), 2**100, -0.0, float("nan"), 1j, "é\0", b"\xff"),
        "numpy": [np.float16(0.5), np.array([True]), np.array([1], "M8[s]")],
    }


def torch_checkpoint():
    import torch

    weight = torch.arange(4.0).reshape(2, 2)
    narrow = [weight.to(torch.bfloat16), weight.to(torch.float8_e4m3fn)]
    return {"weight": weight, "transposed": weight.T, "narrow": narrow, "step": torch.tensor(3)}


FLOAT8 = "e4m3fn e4m3fnuz e5m2 e5m2fnuz e8m0fnu"
NEW_VALUES = {
    "integer keys": {3: "c", -1: "a"},
    **{
        name: np.array([[1, 2, 4]], getattr(ml_dtypes, f"float8_{name}")) for name in FLOAT8.split()
    },
}


def narrow_rows(dtype):
    """Just enough noise of 8 or 16 bits to be stored as a view, in rows that end inside a group of
    eight numbers. It repeats, so that the 16-bit file of 1.3 MB can be kept compressed."""
    noise = np.frombuffer(hashlib.shake_128(b"golden").digest(2 * 20_011), dtype)
    return list(np.resize(noise, (3, 2, 3001 if noise.itemsize == 1 else 90_001)))


ORDERS = pa.table(
    {
        "key": [n * n for n in range(5000)],
        "kind": [f"kind {n % 3}" for n in range(5000)],
        "price": pa.array([None if n % 7 == 0 else n % 50 for n in range(5000)], pa.float32()),
    }
)

# Each loader reads orders/take.parquet in epoch 3, and was stopped after 2 minibatches.
LOADERS = {
    "plain": {},
    "uniform": {"shuffle": True, "seed": 5, "filters": "key < 900 and price is not null"},
    "blocks": {"shuffle": "blocks", "seed": 6, "rank": 1, "world_size": 2, "drop_last": True},
}

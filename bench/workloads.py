"""The data that the speed goals are stated on. The order of the random draws is part of it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SEED = 5144


def nest(values: np.ndarray | pa.Array, lengths: Iterable[int]) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(np.r_[0, np.cumsum(lengths)], pa.int32()), values)


def stereo_noise(random: np.random.Generator, lengths: Iterable[int]) -> list[np.ndarray]:
    return [random.standard_normal(size=(2, length), dtype="f4") for length in lengths]


def audio() -> list[np.ndarray]:
    return stereo_noise(np.random.default_rng(SEED), [10**7, 8 * 10**6])


def clips() -> list[np.ndarray]:
    random = np.random.default_rng(SEED)
    return stereo_noise(random, random.integers(low=4000, high=12000, size=2000))


def as_lists(recordings: list[np.ndarray]) -> pa.Table:
    """The form in which the other Parquet libraries take them: a list of samples a channel."""
    channels = [channel for recording in recordings for channel in recording]
    samples = nest(np.concatenate(channels), list(map(len, channels)))
    return pa.table({"audio": nest(samples, list(map(len, recordings)))})


def events() -> pa.Table:
    random = np.random.default_rng(SEED)
    multiplicity = random.poisson(lam=8, size=10**6)
    particles = multiplicity.sum()
    flat = {name: random.standard_normal(particles, dtype="f4") for name in ("pt", "eta", "phi")}
    flat["charge"] = random.choice([-1, 1], particles).astype("i4")
    lists = {name: nest(values, multiplicity) for name, values in flat.items()}
    return pa.table({"id": np.arange(10**6), **lists})


def particles() -> pa.Table:
    """One column of the type list<struct<8 floats>>."""
    random = np.random.default_rng(SEED)
    multiplicity = random.poisson(lam=8, size=500_000)
    fields = random.standard_normal((8, multiplicity.sum()), dtype="f4")
    records = pa.StructArray.from_arrays(list(fields), [f"f{k}" for k in range(len(fields))])
    return pa.table({"particles": nest(records, multiplicity)})


def orders() -> pa.Table:
    random, rows = np.random.default_rng(SEED), 3 * 10**6

    def among(choices: Iterable) -> np.ndarray:
        values = np.array(choices)
        return values[random.integers(len(values), size=rows)]

    vocabulary = [format(n, "x") * (2 if n % 2 else 1) for n in range(0x100, 0x100 + 1000)]
    comments = [
        " ".join(words)
        for words in zip(*(among(vocabulary).tolist() for _ in range(4)), strict=True)
    ]
    return pa.table(
        {
            "key": among(range(3)).cumsum(),
            "part": among(range(200_000)),
            "quantity": pa.array(among(range(1, 51)), pa.int32()),
            "price": random.uniform(low=900, high=1e5, size=rows).round(2),
            "discount": np.ma.array(among(range(11)) / 100, mask=random.random(rows) < 0.1),
            "shipped": among(range(8000, 10500)).astype("datetime64[D]"),
            "returned": random.random(rows) < 1 / 4,
            "mode": among(["AIR", "RAIL", "SHIP", "TRUCK", "MAIL"]),
            "comment": comments,
        }
    )


def lineitem_file() -> Path:
    """TPC-H's largest table at scale 1, as tpchgen-cli writes it. It is generated once."""
    path = Path(__file__).resolve().parents[1] / "build" / "workloads" / "lineitem.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        generator = Path(sys.executable).with_name("tpchgen-cli")
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            command = [generator, "parquet", "-s", "1", "--tables=lineitem"]
            subprocess.run(command, cwd=folder, check=True)
            Path(folder, path.name).rename(path)
    return path


def lineitem() -> pa.Table:
    return pq.read_table(lineitem_file())


def wide() -> pa.Table:
    columns = np.random.default_rng(SEED).standard_normal(size=(2000, 5000), dtype="f4")
    return pa.table(list(columns), names=[f"c{number}" for number in range(len(columns))])


def epoch(number: int, tensor_bytes: int) -> dict[str, object]:
    fc1, fc2 = (
        np.random.default_rng(number).standard_normal(tensor_bytes // 4, "f4").reshape(2, -1, 32)
    )
    return {"epoch": number, "loss": 1 / (1 + number), "weights": {"fc1": fc1, "fc2": fc2}}


def steps(count: int) -> list[dict[str, object]]:
    """A record for each step of training: 20 metrics, and 2 more at every hundredth step."""
    names = [*(f"train/m{k}" for k in range(20)), "eval/loss", "eval/accuracy"]
    rows = np.random.default_rng(0).random((count, len(names))).tolist()
    return [
        {"step": step, **dict(zip(names, row if step % 100 == 99 else row[:20], strict=False))}
        for step, row in enumerate(rows)
    ]


def images() -> np.ndarray:
    return np.random.default_rng(SEED).integers(256, size=(1000, 3, 224, 224), dtype="u1")


def pcm() -> list[np.ndarray]:
    random = np.random.default_rng(SEED)
    lengths = random.integers(low=16000, high=48000, size=2000)
    return [random.normal(scale=3000, size=length).astype("i2") for length in lengths]


def tokens() -> list[np.ndarray]:
    random = np.random.default_rng(SEED)
    ends = random.geometric(p=1 / 400, size=10**5).cumsum()
    vocabulary_size = 50257
    return np.split((random.zipf(a=1.2, size=ends[-1]) % vocabulary_size).astype("u2"), ends[:-1])


def embeddings() -> np.ndarray:
    return np.random.default_rng(SEED).standard_normal(size=(10**5, 384), dtype="f4")

"""Loads shuffled batches, beside a mapped .npy file, Lance and Hugging Face's datasets."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import batten
import datasets
import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import workloads
from harness import race, report, run_parts, scratch_folder

FOLDER = scratch_folder() / "loader"
ROUNDS = 3
Epoch = Callable[[], Iterable[Any]]
Rows = np.ndarray | list[np.ndarray]


def shuffled(rows: int, size: int) -> list[np.ndarray]:
    return np.split(np.random.default_rng(0).permutation(rows), range(size, rows, size))


def as_table(rows: Rows) -> pa.Table:
    """The form that the others read fastest: flat lists, of a fixed size where that fits."""
    if isinstance(rows, np.ndarray):
        return pa.table({"x": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows[0].size)})
    return pa.table({"x": workloads.nest(np.concatenate(rows), list(map(len, rows)))})


def elements_of(batch: pa.Table) -> np.ndarray:
    return batch["x"].combine_chunks().flatten().to_numpy()


def from_batten(loader: batten.Loader) -> Iterator[np.ndarray]:
    for batch in loader:
        yield batch["x"].content if isinstance(batch["x"], batten.Ragged) else batch["x"]


def checksum(batches: Iterable[np.ndarray]) -> int:
    return sum(int(batch.view(f"u{batch.itemsize}").sum(dtype="u8")) for batch in batches)


def time_epochs(job: str, epochs: dict[str, Epoch], rows: Rows) -> dict[str, float]:
    """Checks an epoch of each contender, which also warms it up, and then races them."""
    expected = checksum([rows] if isinstance(rows, np.ndarray) else [np.concatenate(rows)])
    for name, epoch in epochs.items():
        if checksum(epoch()) != expected:
            sys.exit(f"{job}: {name} gave wrong values")
    return race({name: lambda e=e: sum(1 for _ in e()) for name, e in epochs.items()}, ROUNDS)


def uniform(name: str, rows: Rows, size: int) -> None:
    folder, table = FOLDER / name, as_table(rows)
    folder.mkdir()
    is_dense = isinstance(rows, np.ndarray)
    batten.write(folder / "a.parquet", {"x": rows if is_dense else batten.ragged(rows)}, sync=False)
    lance.write_dataset(table, folder / "a.lance")
    datasets.Dataset(table).save_to_disk(folder / "hugging_face")
    np.save(folder / "a.npy", rows if is_dense else np.concatenate(rows))

    loader = batten.Loader(folder / "a.parquet", size, shuffle=True)
    in_lance = lance.dataset(folder / "a.lance")
    in_datasets = datasets.load_from_disk(folder / "hugging_face").with_format("arrow")
    mapped = np.load(folder / "a.npy", mmap_mode="r").view(np.ndarray)
    ends = np.cumsum([0, *map(len, rows)]).tolist()

    def from_numpy(batch: np.ndarray) -> np.ndarray:
        if is_dense:
            return mapped[batch]
        return np.concatenate([mapped[ends[i] : ends[i + 1]] for i in batch.tolist()])

    def by(take: Callable[[np.ndarray], np.ndarray]) -> Epoch:
        return lambda: map(take, shuffled(len(rows), size))

    job = f"A shuffled epoch of {name}, in batches of {size}"
    epochs = {
        "Batten": lambda: from_batten(loader),
        "Lance": by(lambda batch: elements_of(in_lance.take(batch))),
        "datasets": by(lambda batch: elements_of(in_datasets[batch])),
        "mapped .npy": by(from_numpy),
    }
    goals = {"most_overhead": 1} if is_dense else {}
    report(job, time_epochs(job, epochs, rows), "mapped .npy", least_lead=3, **goals)

    first = {
        "Batten": lambda: from_batten(batten.Loader(folder / "a.parquet", size, shuffle=True)),
        "mapped .npy": lambda: map(
            np.load(folder / "a.npy", mmap_mode="r").__getitem__, shuffled(len(rows), size)
        ),
    }
    if is_dense:
        job = f"Opening {name}, and a first epoch"
        report(job, time_epochs(job, first, rows), "mapped .npy")
    shutil.rmtree(folder)


def images() -> None:
    uniform("images", workloads.images(), 32)


def embeddings() -> None:
    uniform("embeddings", workloads.embeddings(), 256)


def pcm() -> None:
    uniform("pcm", workloads.pcm(), 32)


def tokens() -> None:
    uniform("tokens", workloads.tokens(), 256)


def blocks() -> None:
    rows, path = workloads.tokens(), FOLDER / "compressed.parquet"
    pq.write_table(as_table(rows), path)
    loader, dataset = batten.Loader(path, 256, shuffle="blocks"), batten.open(path)
    job = 'An epoch of pyarrow\'s file of tokens, with `shuffle="blocks"`'
    if checksum(from_batten(loader)) != checksum(rows):
        sys.exit(f"{job}: Batten gave wrong values")
    jobs = {
        "Batten": lambda: sum(1 for _ in from_batten(loader)),
        "a scan": lambda: sum(1 for _ in dataset.scan()),
    }
    report(job, race(jobs, 7), "a scan", most_overhead=2)


if __name__ == "__main__":
    datasets.disable_progress_bars()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    run_parts(images, embeddings, pcm, tokens, blocks)
    shutil.rmtree(FOLDER)

"""Saves and loads a model beside safetensors, and writes 8- and 16-bit numbers to Parquet."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import batten
import floors
import numpy as np
import safetensors.torch
import torch
import workloads
from harness import Floor, compare, fresh, race, report, run_parts, scratch_folder
from results import Result

FOLDER = scratch_folder() / "checkpoints"
MODEL_BYTES = 300 * 10**6
ROUNDS = 5
Weights = dict[str, torch.Tensor]


def weights(dtype: torch.dtype) -> Weights:
    """Transformer blocks of width 768, as many as fit."""
    shapes = {"qkv": (2304, 768), "out": (768, 768), "up": (3072, 768), "down": (768, 3072)}
    block = {}
    for name, shape in shapes.items():
        block[f"{name}.weight"] = (torch.randn(shape) * 0.02).to(dtype)
        block[f"{name}.bias"] = torch.randn(shape[0]).to(dtype)
    count = MODEL_BYTES // sum(tensor.nbytes for tensor in block.values())
    return {f"{n}.{name}": tensor.roll(n) for n in range(count) for name, tensor in block.items()}


def save(path: Path, model: Weights) -> Path:
    batten.write(fresh(path), [{"state": batten.state(model)}], sync=False)
    return path


def load(path: Path) -> Any:
    return batten.open(path)[0]["state"]


def save_and_load(dtype: torch.dtype, suffix: str) -> None:
    model, ours, theirs = weights(dtype), FOLDER / f"model{suffix}", FOLDER / "model.safetensors"
    size = sum(tensor.nbytes for tensor in model.values())
    what = f"{size / 1e6:.0f} MB of {str(dtype).removeprefix('torch.')}, `{suffix}`"
    saves = {
        "Batten": lambda: save(ours, model),
        "safetensors": lambda: safetensors.torch.save_file(model, fresh(theirs)),
        "write": floors.write(size).run,
    }
    report(f"Save {what}", race(saves, ROUNDS), "write", least_lead=1)

    resident = {name: torch.zeros_like(tensor) for name, tensor in model.items()}

    def into_model(read: Callable[[], Weights]) -> Callable[[], Weights]:
        return lambda: {name: resident[name].copy_(tensor) for name, tensor in read().items()}

    def is_right(found: Weights) -> bool:
        is_equal = all(torch.equal(found[name], tensor) for name, tensor in model.items())
        for tensor in found.values():
            tensor.zero_()
        return is_equal

    loads = {
        "Batten": into_model(lambda: load(ours)),
        "safetensors": into_model(lambda: safetensors.torch.load_file(theirs)),
    }
    floor = Floor("copy", into_model(lambda: model))
    compare("Load it into a model", loads, is_right, floor, ROUNDS, least_lead=1)


def models() -> None:
    for dtype in (torch.float32, torch.bfloat16):
        save_and_load(dtype, ".parquet")


def tied() -> None:
    embedding = torch.randn(8_000, 768)
    path = save(FOLDER / "tied.parquet", {"embed": embedding, "head": embedding})
    found = load(path)
    if found["embed"].data_ptr() != found["head"].data_ptr():
        sys.exit("The weights came back untied")
    report_size("Size of two tied matrices", path, embedding.nbytes)


def report_size(job: str, path: Path, raw: int) -> None:
    Result(job, path.stat().st_size / 1e6, {}, "raw", raw / 1e6, None, 1.05, "MB").report()


def write_narrow(name: str) -> None:
    rows, path = getattr(workloads, name)(), FOLDER / f"{name}.parquet"
    size = sum(row.nbytes for row in rows)

    def write() -> Path:
        batten.write(fresh(path), {name: rows}, sync=False)
        return path

    def write_raw() -> None:
        with open(fresh(FOLDER / "raw"), "wb") as file:
            file.writelines(rows)

    def is_right(written: Path) -> bool:
        column = batten.open(written)[name]
        return all(np.array_equal(column[i], rows[i]) for i in range(0, len(rows), 37))

    floor = Floor("raw file", write_raw)
    compare(f"Write `{name}()`", {"Batten": write}, is_right, floor, ROUNDS, most_overhead=2)
    report_size("Its size", path, size)


def narrow() -> None:
    for name in ("images", "pcm", "tokens"):
        write_narrow(name)


if __name__ == "__main__":
    torch.manual_seed(workloads.SEED)
    FOLDER.mkdir(exist_ok=True)
    try:
        run_parts(models, tied, narrow)
    finally:
        shutil.rmtree(FOLDER)

"""Trains a small torch model from a Loader, logs each step, and keeps three checkpoints.

    python train_torch.py run/

Kill it at any instant and run it again. It goes on from its last checkpoint, in mid-epoch too, and
ends with the very weights of an unbroken run. For several ranks, start it once for each, with RANK
and WORLD_SIZE set as torchrun sets them.
"""

import argparse
import contextlib
import os
from pathlib import Path

import batten
import numpy as np
import torch
import torch.distributed as dist
from torch import nn

RANK, WORLD_SIZE = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
SAVE_EVERY = 7


def write_spirals(path: Path, count: int = 1000) -> None:
    rng = np.random.default_rng(0)
    labels, radius = rng.integers(0, 2, count), rng.uniform(0.1, 1, count)
    angle = 5 * radius + np.pi * labels
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    batten.write(path, {"point": points.astype(np.float32), "label": labels})


def of_every_rank(tensor: torch.Tensor) -> list[torch.Tensor]:
    if WORLD_SIZE == 1:
        return [tensor]
    tensors = [torch.empty_like(tensor) for _ in range(WORLD_SIZE)]
    dist.all_gather(tensors, tensor)
    return tensors


def train(folder: Path, epochs: int) -> None:
    with contextlib.ExitStack() as writers:
        if RANK == 0:
            if not (folder / "data.parquet").exists():
                write_spirals(folder / "data.parquet")
            saves = writers.enter_context(batten.writer(f"{folder}/checkpoints/"))
            log = writers.enter_context(batten.writer(folder / "log.parquet", flush_every=1.0))
        if WORLD_SIZE > 1:
            dist.barrier()

        loader = batten.Loader(
            folder / "data.parquet",
            32,
            shuffle=True,
            rank=RANK,
            world_size=WORLD_SIZE,
            tensors="torch",
        )
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(2, 64), nn.Tanh(), nn.Dropout(0.1), nn.Linear(64, 2))
        adam = torch.optim.Adam(model.parameters(), lr=0.03)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, epochs * len(loader))
        parts = {"model": model, "adam": adam, "schedule": schedule, "loader": loader}
        torch.manual_seed(1 + RANK)  # Each rank has its own dropout.

        step = 0
        with batten.open(f"{folder}/checkpoints/") as saved:
            if len(saved) > 0:
                last = saved[-1]
                step, state = last["step"], last["state"]
                for name, part in parts.items():
                    part.load_state_dict(state[name])
                torch.set_rng_state(state["random"][RANK % len(state["random"])])
        if RANK == 0:
            log.truncate(step)  # Forgets the steps that will be redone.

        for epoch in range(loader.state_dict()["epoch"], epochs):
            loader.set_epoch(epoch)
            for batch in loader:
                loss = nn.functional.cross_entropy(model(batch["point"]), batch["label"])
                adam.zero_grad()
                loss.backward()
                for weights in model.parameters():
                    weights.grad = torch.stack(of_every_rank(weights.grad)).mean(0)
                adam.step()
                schedule.step()
                if RANK == 0:
                    log.append({"step": step, "epoch": epoch, "loss": loss.item()})
                    print(f"step {step}: loss {loss.item():.4f}", flush=True)
                step += 1

                if step % SAVE_EVERY == 0 or step == epochs * len(loader):
                    state = {name: part.state_dict() for name, part in parts.items()}
                    state["random"] = of_every_rank(torch.get_rng_state())
                    if RANK == 0:
                        log.flush()  # The log must never be behind a checkpoint.
                        saves.append({"step": step, "state": batten.state(state)})
                        saves.keep_last(3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--meet-at", default="env://", help="torch.distributed's init_method")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    if WORLD_SIZE > 1:
        dist.init_process_group("gloo", arguments.meet_at, rank=RANK, world_size=WORLD_SIZE)
    train(arguments.folder, arguments.epochs)
    if WORLD_SIZE > 1:
        dist.destroy_process_group()

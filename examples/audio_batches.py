"""Stores stereo clips of different lengths in Parquet, and feeds PyTorch padded batches of them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import batten
import numpy as np
import torch
from torch.utils.data import DataLoader

RATE = 16_000


def tones(count: int) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    for _ in range(count):
        pitch = int(rng.integers(110, 880))
        phase = 2 * np.pi * pitch / RATE * np.arange(rng.integers(RATE // 4, RATE))
        yield {"pitch": pitch, "audio": np.array([np.sin(phase), np.cos(phase)], np.float32)}


def collate(records: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
    """Each record's audio is a view of the file, of shape (2, samples)."""
    audio, lengths = batten.ragged(record["audio"] for record in records).padded()
    return {
        # torch.tensor copies: Batten's arrays are read-only, and PyTorch's tensors never are.
        "audio": torch.tensor(audio),
        "samples": torch.tensor(lengths[:, 0]),
        "pitch": torch.tensor([record["pitch"] for record in records]),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clips.parquet"
        batten.write(path, tones(64))
        clips: Any = batten.open(path)
        print(f"{len(clips)} clips\n{clips.schema}")

        loader = DataLoader(clips, batch_size=16, shuffle=True, num_workers=2, collate_fn=collate)
        for batch in loader:
            power = batch["audio"].square().sum(dim=(1, 2)) / batch["samples"]
            print(f"batch of shape {tuple(batch['audio'].shape)}, mean power {power.mean():.3f}")


if __name__ == "__main__":
    main()

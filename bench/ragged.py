"""Makes and pads ragged arrays, beside what people write with NumPy."""

import batten
import floors
import numpy as np
import workloads
from harness import compare, run_parts


def join(name: str) -> None:
    arrays = getattr(workloads, name)()

    def with_numpy() -> np.ndarray:
        return np.concatenate([array.ravel() for array in arrays])

    wanted = with_numpy()
    compare(
        f"`ragged({name}())`",
        {"Batten": lambda: batten.ragged(arrays).content.content, "NumPy": with_numpy},
        lambda got: np.array_equal(got, wanted),
        floors.copy(wanted.nbytes),
    )


def joining() -> None:
    join("audio")
    join("clips")


def padding() -> None:
    clips = workloads.clips()[:256]

    def with_numpy() -> np.ndarray:
        batch = np.zeros((len(clips), 2, max(clip.shape[1] for clip in clips)), np.float32)
        for row, clip in zip(batch, clips, strict=True):
            row[:, : clip.shape[1]] = clip
        return batch

    rows, wanted = batten.ragged(clips), with_numpy()
    compare(
        "Pad 256 `clips()`",
        {"Batten": lambda: rows.padded()[0], "NumPy": with_numpy},
        lambda got: np.array_equal(got, wanted),
        floors.copy(wanted.nbytes),
    )


if __name__ == "__main__":
    run_parts(joining, padding)

"""Making and padding ragged arrays, beside a plain copy of the same bytes."""

import batten
import numpy as np
from harness import load_workloads, race, report_overhead


def padded_with_numpy(clips):
    batch = np.zeros((len(clips), 2, max(clip.shape[1] for clip in clips)), np.float32)
    for row, clip in zip(batch, clips, strict=True):
        row[:, : clip.shape[1]] = clip
    return batch


def main():
    workloads = load_workloads()
    for name in ("audio", "clips"):
        arrays = getattr(workloads, name)()
        contenders = {
            "batten": lambda arrays=arrays: batten.ragged(arrays),
            "a copy": lambda arrays=arrays: np.concatenate([array.ravel() for array in arrays]),
        }
        assert np.array_equal(contenders["batten"]().content.content, contenders["a copy"]())
        report_overhead(f"ragged({name}())", race(contenders), "a copy", 1.2)

    clips = arrays[:256]
    rows = batten.ragged(clips)
    assert np.array_equal(rows.padded()[0], padded_with_numpy(clips))
    seconds = race({"batten": rows.padded, "NumPy": lambda: padded_with_numpy(clips)})
    report_overhead("pad 256 clips", seconds, "NumPy", 1.2)


if __name__ == "__main__":
    main()

"""Comparing trees more strictly than `==` does: types, order, and every bit."""

import struct
import sys

import batten
import numpy as np


def exact_form(value):
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        content = value.detach().unsqueeze(-1).contiguous().view(torch.uint8).numpy().tobytes()
        return "torch", value.dtype, value.shape, content
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, np.asarray(value).tobytes()
    if isinstance(value, dict):
        return type(value), [exact_form(item) for item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [exact_form(item) for item in value]
    if isinstance(value, float):
        return float, struct.pack("d", value)
    if isinstance(value, complex):
        return complex, struct.pack("dd", value.real, value.imag)
    return type(value), value


def assert_exact(found, expected):
    assert exact_form(found) == exact_form(expected)


def round_trip(folder, tree, name="a.parquet"):
    batten.write(folder / name, [{"state": batten.state(tree)}], sync=False)
    return batten.open(folder / name)[0]["state"]

"""Values that were read, as torch tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _arrays
from ._libraries import optional


def to_torch(value: Any) -> Any:
    """An array as a torch tensor with memory of its own. bfloat16 and float8 keep their dtype.

    A record or a list gives the same with each of its arrays converted, and other values stay as
    they are. Use this rather than `torch.as_tensor`, which ignores that an array is read-only.
    """
    if type(value) is dict:
        return {key: to_torch(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(to_torch, value))
    if not isinstance(value, np.ndarray):
        return value
    if hasattr(value, "mask"):
        raise ValueError("some values are null, which a tensor cannot show: use filled() first")
    _arrays.check_views(value)
    return _arrays.to_torch(
        optional("torch", "to_torch()"), value.copy(), _arrays.code_of(value.dtype)
    )

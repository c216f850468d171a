"""A Loader with torch: tensors for its batches, and the worker processes of a DataLoader."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from multiprocessing.context import get_spawning_popen
from multiprocessing.sharedctypes import RawValue
from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from .._errors import SchemaError


def converter(dtype: str, is_pair: bool, refusal: str) -> Callable[[Any], Any]:
    """For a column whose arrays hold the bits of `dtype`. Times stay counts of their unit."""
    kind = getattr(torch, dtype, torch.int64)

    def tensor_of(array: Any) -> Any:
        if type(array) is not np.ndarray:
            raise SchemaError(refusal)
        tensor = torch.from_numpy(array)
        return tensor if tensor.dtype is kind else tensor.view(kind)

    return (lambda pair: (tensor_of(pair[0]), torch.from_numpy(pair[1]))) if is_pair else tensor_of


class _Shared(ctypes.Structure):
    _fields_ = (
        ("seed", ctypes.c_int64),
        ("epoch", ctypes.c_int64),
        ("position", ctypes.c_int64),
        ("block_rows", ctypes.c_int64),
        ("first_pass", ctypes.c_int64),  # Which pass began at `position`; 0 if none has yet.
        ("latest_position", ctypes.c_int64),  # Where the workers' latest pass began, or -1.
    )


_PLACE = ("seed", "epoch", "position", "block_rows")


class Workers:
    """What a loader shares with its copies in a DataLoader's workers.

    Persistent workers must hear of `set_epoch`. And a loaded state counts for one pass, which the
    loader would otherwise not know to have happened.
    """

    def __init__(self, loader_class: type, start: Any) -> None:
        IterableDataset.register(loader_class)
        self._owner = 0
        self._passes = 0  # Of this worker.
        self.publish(start)

    def publish(self, start: Any) -> None:
        """Sets where the next pass begins."""
        if self._owner != os.getpid():  # A copy in another process goes its own way.
            self._owner, self._shared = os.getpid(), RawValue(_Shared)
        for name in _PLACE:
            setattr(self._shared, name, getattr(start, name))
        self._shared.first_pass, self._shared.latest_position = 0, -1

    def latest_start(self, start: Any) -> Any:
        """`start` with the position at which the workers' latest pass began, or None."""
        position = self._shared.latest_position
        return None if position < 0 else start._replace(position=position)

    def begin_pass(self, start: Any) -> tuple[Any, int, int]:
        """Where the pass really begins, the number of this worker, and how many there are."""
        worker, shared = get_worker_info(), self._shared
        if worker is None:
            rewound = start._replace(position=0)
            is_used = self._owner == os.getpid() and shared.first_pass != 0
            self.publish(rewound)
            return rewound if is_used else start, 0, 1
        self._passes += 1
        published = start._replace(**{name: getattr(shared, name) for name in _PLACE})
        # A worker that is slow to start may find the loader at a later epoch than its own pass.
        if self._passes == 1 and published != start:
            return start, worker.id, worker.num_workers
        # torch gives the workers of one pass consecutive seeds.
        this_pass = hash((worker.seed - worker.id, self._passes)) | 1
        shared.first_pass = shared.first_pass or this_pass
        position = shared.position if shared.first_pass == this_pass else 0
        shared.latest_position = position
        return published._replace(position=position), worker.id, worker.num_workers

    def for_pickle(self) -> Workers | None:
        """Shared memory travels only to a process that is being started."""
        return self if get_spawning_popen() is not None else None

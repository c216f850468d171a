"""Batches for training."""

from __future__ import annotations

import functools
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from operator import index
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from . import _core
from ._builder import array_of
from ._dataset import Dataset, Source, open
from ._display import count
from ._enums import SHUFFLES, Form, choose, positive
from ._errors import SchemaError
from ._libraries import adapter, optional
from ._ragged import Ragged
from ._selection import Columns, Filters, selection_of
from ._table import Table

Batch: TypeAlias = dict[str, Any]
Converter: TypeAlias = Callable[[Any], Any]

_STATE_VERSION = 1
_HASHES = ("passing", "terms", "digest")
_SHUFFLE_NAMES: dict[object, str] = {False: "none", True: "uniform", "blocks": "blocks"}


class _State(NamedTuple):
    """A batten_loader_state."""

    seed: int
    epoch: int
    position: int
    rows: int
    shuffle: int
    block_rows: int
    passing: int
    terms: int
    digest: int

    def to_dict(self) -> dict[str, Any]:
        # As numbers, the hashes would be rounded by the many JSON readers that have only doubles.
        hashes = {name: f"{getattr(self, name):016x}" for name in _HASHES}
        return {"version": _STATE_VERSION, **self._asdict(), **hashes}

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        try:
            if state["version"] != _STATE_VERSION:
                raise ValueError(f"its version is {state['version']!r}")
            return cls._make(
                int(state[name], 16) if name in _HASHES else _natural(name, state[name])
                for name in cls._fields
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"this is no state of a Loader of this release: {error!r}") from None


class Loader:
    """Batches of a dataset's rows, each a dict of columns, made ahead of time on other threads.

    `source` is a `Dataset`, a `Table`, or anything that `batten.open` takes. A column of numbers is
    one array if all its rows have one shape, and else a `Ragged`. With `pad`, each column of lists
    or tensors is a pair of the padded batch and its lengths. A record is a dict, and any other
    column a list. `shuffle="blocks"` is for compressed or remote data.

    Each iteration goes through the epoch that `set_epoch` last chose. The loader can also be the
    dataset of a torch `DataLoader` whose `batch_size` is None.
    """

    def __init__(
        self,
        source: Source | Dataset | Table,
        batch_size: int,
        *,
        columns: Columns | None = None,
        filters: Filters | None = None,
        shuffle: bool | Literal["blocks"] = False,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        pad: Any = None,
        tensors: Literal["numpy", "torch"] = "numpy",
    ) -> None:
        self._options: _core.Options = {
            "batch_size": positive("batch_size", index(batch_size)),
            "rank": index(rank),
            "world_size": positive("world_size", index(world_size)),
            "shuffle": SHUFFLES[choose("shuffle", shuffle, _SHUFFLE_NAMES)],  # type: ignore[arg-type]
            "drop_last": drop_last,
        }
        self._wants_torch = choose("tensors", tensors, {"numpy": False, "torch": True})
        self._columns = selection_of(columns).columns
        self._filters, self._pad = filters, pad
        self._source = source if isinstance(source, Dataset | Table) else open(source)
        if isinstance(self._source, Dataset):  # The caller may close theirs.
            self._source = self._source._shared()
        self._connect(index(seed) % 2**63)
        # Where the next pass begins, and where the latest began and how many batches it gave.
        self._next = self._latest = _State(*_core.loader_first_state(self._handle))
        self._given = 0
        self._current_pass: object = None
        self._workers: Any = None
        self._meet_torch()

    def _connect(self, seed: int) -> None:
        """Makes what a pickle cannot hold."""
        selection = self._source._selection(self._columns, self._filters).without_residual("Loader")
        pad = None if self._pad is None else array_of([self._pad])
        self._handle = _core.loader_new(self._source._dataset, selection, self._options, seed, pad)
        if self._wants_torch:
            optional("torch", 'tensors="torch"')
        self._layout = [
            (path[:-1], path[-1], self._converter(".".join(path), form, dtype))
            for path, form, dtype in _core.loader_columns(self._handle)
        ]

    def _converter(self, name: str, form: int, dtype: str) -> Converter:
        if form == Form.VALUES:
            return _list_of
        if form == Form.RAGGED:
            return Ragged._of
        masking: dict[int, Converter] = {Form.MASKED: _masked, Form.PADDED_MASKED: _masked_pair}
        if not self._wants_torch:
            return masking.get(form, _unchanged)
        refusal = f"column {name!r} has nulls, which a torch tensor cannot hold"
        if form in masking:
            raise SchemaError(f"{refusal}; leave them out with a filter")
        converter: Converter = adapter("data_loader").converter(dtype, form == Form.PADDED, refusal)
        return converter

    def _meet_torch(self) -> None:
        if self._workers is None and "torch.utils.data" in sys.modules:
            self._workers = adapter("data_loader").Workers(Loader, self._next)

    @property  # type: ignore[misc]
    def __class__(self) -> type[Self]:
        # A DataLoader iterates only over an IterableDataset, and torch may be imported after the
        # loader was made. isinstance() asks for this first, which is the last moment to register.
        if "_workers" in vars(self):
            self._meet_torch()
        return type(self)

    def __len__(self) -> int:
        """How many batches each rank gets in a whole epoch."""
        return _core.loader_length(self._handle)

    def __iter__(self) -> Iterator[Batch]:
        self._meet_torch()
        start, worker, workers = self._next, 0, 1
        if self._workers is not None:
            start, worker, workers = self._workers.begin_pass(start)
        batches = _Pass(self, _core.loader_start(self._handle, start, worker, workers))
        self._next, self._latest, self._given = start._replace(position=0), start, 0
        self._current_pass = batches.token
        return batches

    def _move_to(self, state: _State) -> None:
        self._next, self._latest, self._given, self._current_pass = state, state, 0, None
        if self._workers is not None:
            self._workers.publish(state)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the next passes. A state that was loaded for this epoch stays."""
        epoch = _natural("epoch", epoch)
        resumes = epoch == self._next.epoch and self._start_of_workers() is None
        self._move_to(self._next if resumes else self._next._replace(epoch=epoch, position=0))

    def _start_of_workers(self) -> _State | None:
        """Where a DataLoader's workers began, if they made the latest pass."""
        return None if self._workers is None else self._workers.latest_start(self._next)

    def state_dict(self, consumed: int | None = None) -> dict[str, Any]:
        """The place after the batches given so far, which is the same on every rank.

        `DataLoader` workers run ahead in other processes. Behind them, `consumed` must say how many
        batches have been used since the iteration began.
        """
        start = self._start_of_workers()
        if start is not None and consumed is None:
            raise ValueError("behind DataLoader workers, state_dict() needs consumed=")
        batches = self._given if consumed is None else _natural("consumed", consumed)
        return _State(*_core.loader_advance(self._handle, start or self._latest, batches)).to_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from `state`, with its seed and epoch.

        The batch size and the ranks may have changed. Other rows are a `StaleError`.
        """
        self._move_to(_State(*_core.loader_advance(self._handle, _State.from_dict(state), 0)))

    def __repr__(self) -> str:
        rows, size = count(self._next.rows, "row"), self._options["batch_size"]
        return f"<batten.Loader: {rows} in batches of {size}, epoch {self._next.epoch}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_next": tuple(self._next), "_latest": tuple(self._latest)}
        del state["_handle"], state["_layout"]
        workers = self._workers and self._workers.for_pickle()
        return {**state, "_workers": workers, "_current_pass": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _next=_State(*state["_next"]), _latest=_State(*state["_latest"]))
        self._connect(self._next.seed)


class _Pass:
    """One iteration over a loader. Unlike a generator, it can go on after an error or Ctrl-C."""

    def __init__(self, loader: Loader, handle: _core.PassHandle) -> None:
        self.token = object()
        self._loader = loader
        self._lock = threading.Lock()
        self._put_back: list[Any] = []  # Minibatches that an error kept from the caller.
        self._handles = [handle]  # Emptied at the end, which stops the thread.
        # The thread may call a filesystem in Python, so it must stop before the interpreter does.
        weakref.finalize(self, self._handles.clear)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch:
        loader = self._loader
        taken: list[Any] = []
        try:
            with self._lock:
                # Ctrl-C is raised as a call returns to Python. Under map(), the result is in the
                # list by then.
                if self._put_back:
                    taken += map(self._put_back.pop, [0])
                else:
                    take = functools.partial(_core.pass_next, loader._handle)
                    taken += map(take, self._handles[:], [loader._wants_torch])
                if not taken or taken[0] is None:
                    self._handles.clear()
                    raise StopIteration
            batch = self._converted(taken[0])
        except BaseException:
            self._put_back += taken
            raise
        loader._given += loader._current_pass is self.token
        return batch

    def _converted(self, values: Any) -> Batch:
        batch: Batch = {}
        for (parents, name, convert), value in zip(self._loader._layout, values, strict=True):
            record = batch
            for parent in parents:
                record = record.setdefault(parent, {})
            record[name] = convert(value)
        return batch


def _natural(argument: str, given: Any) -> int:
    if not 0 <= index(given) < 2**63:
        raise ValueError(f"{argument} must be from 0 to 2**63 - 1, not {given!r}")
    return index(given)


def _list_of(array: _core.ArrayHandle) -> list[Any]:
    return _core.table_values(_core.table_of_array(array), 0, sys.maxsize, False)


def _masked(array: Any) -> Any:
    return np.ma.MaskedArray(array, np.ma.getmaskarray(array).copy())


def _masked_pair(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    return _masked(pair[0]), pair[1]


def _unchanged(value: Any) -> Any:
    return value

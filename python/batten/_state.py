"""States: reducing a tree to the plain nodes that the library stores, and restoring their types.

What the library has no kind of node for travels as a label. A stored label is untrusted, so it only
ever chooses among the types that are named here.
"""

from __future__ import annotations

import dataclasses
import enum
import os
import re
import sys
from argparse import Namespace
from collections import Counter, OrderedDict
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from . import _arrays
from ._arrays import Array, Description
from ._errors import CorruptError, TooDeep, Unstorable
from ._libraries import installed

_MAX_DEPTH = 64
_SCALARS: tuple[type, ...] = (type(None), bool, int, float, complex, bytes)
# torch keeps each module's version in this attribute of a state dict, and needs it for loading.
_METADATA = "_metadata"
# A dtype as NumPy's `str` gives it, but never that of objects or of fields. Nor that of times in
# steps of zero, by which NumPy would divide.
_NUMPY_DTYPE = re.compile(r"[<>|][biufcmMSUV]\d{1,9}(\[([1-9]\d{0,8})?[A-Za-z]{1,2}\])?")


@dataclasses.dataclass(frozen=True, slots=True, eq=False, repr=False)
class State:
    """A tree that `state` has marked."""

    tree: Any


def state(tree: Any) -> State:
    """Marks a value of a record that must come back exactly as given, such as a checkpoint.

    It may hold dicts with text or integer keys, lists, tuples, `None`, numbers of any size, text,
    bytes, NumPy arrays and torch tensors. Reading the value gives the tree. Its arrays are writable
    and private, and those that shared memory share it again. Nothing is pickled.

    Dataclasses and namespaces are stored as dicts, enums as their values, and paths and torch's
    dtypes and devices as text. The tree is read when its record is appended, not before.
    """
    return State(tree)


class Labelled(NamedTuple):
    label: str
    value: Any


class Reducer:
    """Copies one tree into plain containers, scalars, Descriptions and Labelled."""

    def __init__(self) -> None:
        self._host_copies: dict[object, Any] = {}

    def reduce(self, value: Any, depth: int = 0) -> Any:
        if type(value) in _SCALARS:
            return value
        if depth > _MAX_DEPTH:
            raise TooDeep("a state is nested too deep, or holds itself")
        if isinstance(value, enum.Enum):
            return self.reduce(value.value, depth + 1)
        # An array of either of NumPy's strings would drop any NULs at its end.
        if isinstance(value, np.str_):
            return Labelled("str_", value.encode(errors="surrogatepass"))
        if isinstance(value, np.bytes_):
            return Labelled("bytes_", bytes(value))
        if isinstance(value, str):
            return _text(value)
        if isinstance(value, Mapping):
            return self._mapping(value, depth + 1)
        if isinstance(value, list | tuple):
            items = [self._item(index, item, depth + 1) for index, item in enumerate(value)]
            return items if isinstance(value, list) else tuple(items)
        if isinstance(value, np.ndarray):
            return _numpy_array(value)
        if isinstance(value, np.generic):
            scalar = np.asarray(value)
            return Labelled(f"numpy {_dtype_name(scalar.dtype)}", scalar.tobytes())
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(value, torch.Tensor):
            return self._torch_tensor(torch, value)
        return self.reduce(_plain_form(value), depth + 1)

    def _item(self, key: object, value: Any, depth: int) -> Any:
        try:
            return self.reduce(value, depth)
        except Unstorable as error:
            error.blame(key)
            raise

    def _mapping(self, mapping: Mapping[Any, Any], depth: int) -> Any:
        items = {_key(key): self._item(key, value, depth) for key, value in mapping.items()}
        if len(items) < len(mapping):
            raise Unstorable("two keys have the same plain form")
        if isinstance(mapping, Counter):
            return Labelled("Counter", items)
        if not isinstance(mapping, OrderedDict):
            return items
        if not hasattr(mapping, _METADATA) or _METADATA in items:
            return Labelled("OrderedDict", items)
        items[_METADATA] = self._item(_METADATA, getattr(mapping, _METADATA), depth)
        return Labelled("state_dict", items)

    def _torch_tensor(self, torch: Any, tensor: Any) -> Labelled:
        if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta:
            raise Unstorable("a sparse, quantized or meta tensor cannot be stored")
        if tensor.device.type != "cpu":
            # Tied weights are copied once, so that they are still tied on the host.
            place = (tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride())
            if place not in self._host_copies:
                self._host_copies[place] = tensor.detach().cpu()
            tensor = self._host_copies[place]
        name = str(tensor.dtype).removeprefix("torch.")
        if name in _arrays.CODE_OF_NAME:
            return Labelled("torch", _arrays.describe(_arrays.from_torch(torch, tensor)))
        content = tensor.detach().resolve_conj().unsqueeze(-1).view(torch.uint8)
        return Labelled(f"torch {name}", _arrays.describe(_arrays.from_torch(torch, content)))


def _plain_form(value: Any) -> Any:
    if isinstance(value, State):
        return value.tree
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Namespace | SimpleNamespace):
        return vars(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    torch = sys.modules.get("torch")
    if isinstance(value, np.dtype) or (torch and isinstance(value, torch.dtype | torch.device)):
        return str(value)
    if isinstance(value, bytearray):
        return bytes(value)
    for kind in _SCALARS:
        if isinstance(value, kind):
            return kind(value)
    raise Unstorable(f"a state cannot hold a value of type {type(value).__qualname__}")


def _text(text: str) -> str | Labelled:
    try:
        text.encode()
    except UnicodeEncodeError:  # Python gives a file name that is not UTF-8 lone surrogates.
        return Labelled("surrogates", text.encode(errors="surrogatepass"))
    return text


def _key(key: Any) -> str | int:
    key = key.value if isinstance(key, enum.Enum) else key
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return int(key)
    if isinstance(key, str) and isinstance(text := _text(key), str):
        return text
    raise Unstorable(f"a key in a state must be valid text or an integer, not {key!r:.60}")


def _dtype_name(dtype: np.dtype[Any]) -> str:
    if dtype.type.__module__ == "ml_dtypes":
        return dtype.name
    if dtype.names is None and _NUMPY_DTYPE.fullmatch(dtype.str):
        return dtype.str
    raise Unstorable(f"a state cannot hold the dtype {dtype}")


def _numpy_array(array: Array) -> Description | Labelled | None:
    """A dtype that the library lacks is stored as its bytes, along one more axis."""
    if hasattr(array, "mask"):
        raise Unstorable("a state cannot hold a masked array; store its data and its mask")
    array = np.asarray(array)
    if array.dtype.isnative and _arrays.code_of(array.dtype) != _arrays.NO_DTYPE:
        return _arrays.describe(array)
    label = f"numpy {_dtype_name(array.dtype)}"
    return Labelled(label, _arrays.describe(array[..., None].view(np.uint8)))


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if _NUMPY_DTYPE.fullmatch(name):
        return np.dtype(name)
    kind = getattr(installed("ml_dtypes"), name, None)
    if not isinstance(kind, type) or not issubclass(kind, np.generic):
        raise ValueError("neither NumPy nor an installed ml_dtypes has that dtype")
    return np.dtype(kind)


def _misfit(label: str, error: Exception) -> CorruptError:
    return CorruptError(f"a value in the state does not fit its label {label[:60]!r}: {error}")


def restore_tensor(label: str | None, bits: Array, code: int) -> Any:
    """`bits` are the elements of a batten_dtype, as integers where NumPy lacks it."""
    library, _, name = (label or "").partition(" ")
    try:
        if library == "torch" and (torch := installed("torch")) is not None:
            if not name:
                return _arrays.to_torch(torch, bits, code)
            # A quantized tensor is more than its bytes, and torch does not check for that.
            if not isinstance(dtype := vars(torch).get(name), torch.dtype) or name[0] == "q":
                raise ValueError("this release of torch has no such plain dtype")
            return torch.from_numpy(bits).view(dtype).squeeze(-1)
        if library == "numpy":
            return bits.view(_numpy_dtype(name)).squeeze(-1)
    except (TypeError, ValueError, RuntimeError, IndexError) as error:
        raise _misfit(label or "", error) from None
    return _arrays.as_floats(bits, code)


def restore_labelled(label: str, value: Any) -> Any:
    """A label that is not known here is another program's, and leaves its value as it is."""
    try:
        if isinstance(value, dict) and label == "Counter":
            return Counter(value)
        if isinstance(value, dict) and label in ("OrderedDict", "state_dict"):
            ordered = OrderedDict(value)
            if label == "state_dict":
                setattr(ordered, _METADATA, ordered.pop(_METADATA))
            return ordered
        if isinstance(value, bytes) and label == "bytes_":
            return np.bytes_(value)
        if isinstance(value, bytes) and label == "str_":
            return np.str_(value.decode(errors="surrogatepass"))
        if isinstance(value, bytes) and label == "surrogates":
            return value.decode(errors="surrogatepass")
        if isinstance(value, bytes) and label.startswith("numpy "):
            return np.frombuffer(value, _numpy_dtype(label.removeprefix("numpy "))).reshape(())[()]
    except (TypeError, ValueError, KeyError, SystemError) as error:  # The last is for bad UTF-32.
        raise _misfit(label, error) from None
    return value

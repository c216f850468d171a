"""Other libraries' arrays as NumPy's, and NumPy's as the extension takes and gives them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._errors import TooDeep, Unstorable
from ._libraries import installed

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"

MAX_RANK = 32

CODE_OF_NAME = _core.enumeration("dtypes")
NO_DTYPE, BFLOAT16 = CODE_OF_NAME["none"], CODE_OF_NAME["bfloat16"]
# The floats that NumPy lacks, by code. ml_dtypes and torch both have them under these names.
NARROW_FLOATS = {
    code: name for name, code in CODE_OF_NAME.items() if name.startswith(("bfloat", "float8"))
}
_STAND_INS = {**dict.fromkeys(NARROW_FLOATS.values(), "u1"), "bfloat16": "u2", "none": "V1"}
# Indexed by batten_dtype. The narrow floats come out as their bits.
DTYPES = tuple(
    np.dtype(_STAND_INS.get(name, name))
    for name in sorted(CODE_OF_NAME, key=CODE_OF_NAME.__getitem__)
)
_CODES = {
    dtype: code for code, dtype in enumerate(DTYPES) if code not in (NO_DTYPE, *NARROW_FLOATS)
}

# The scalar types whose buffer is their value.
NUMPY_NUMBERS = frozenset(np.dtype(letter).type for letter in "?bhilqBHILQefdFD")


class Description(NamedTuple):
    """An array for the extension. `elements` has the width of `dtype`, and a buffer."""

    elements: Array
    dtype: int
    mask: bytes | None = None


def check_views(value: object) -> None:
    """Runs the deferred checksums of any views of a file, since a copy has none."""
    if isinstance(value, np.ndarray):
        if value.size > 0:
            _core.check_view(value.ctypes.data)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            check_views(item)


def code_of(dtype: np.dtype[Any]) -> int:
    """The batten_dtype, or NO_DTYPE."""
    if dtype.type.__module__ == "ml_dtypes":
        return CODE_OF_NAME.get(dtype.name, NO_DTYPE)
    return _CODES.get(dtype if dtype.isnative else dtype.newbyteorder("="), NO_DTYPE)


@functools.cache
def dtype_of(code: int) -> np.dtype[Any]:
    """The dtype in which elements of a batten_dtype come back."""
    if code not in NARROW_FLOATS:
        return DTYPES[code]
    dtype: np.dtype[Any] = np.dtype(
        getattr(installed("ml_dtypes"), NARROW_FLOATS[code], np.float32)
    )
    return dtype


@functools.cache
def _every_float8(code: int) -> Array:
    """The number that each byte stands for."""
    bits = np.arange(256, dtype=np.uint8)
    floats = _core.array_from_tensor(Description(bits, code))
    return np.array([_core.array_value(floats, i) for i in range(len(bits))], np.float32)


def as_floats(bits: Array, code: int) -> Array:
    """A narrow float's bits as a view of that dtype, or without ml_dtypes as a float32 copy."""
    if code not in NARROW_FLOATS:
        return bits
    if dtype_of(code) != np.float32:
        return bits.view(dtype_of(code))
    check_views(bits)
    if code == BFLOAT16:
        wide = bits.astype(np.uint32)
        wide <<= 16
    else:
        wide = np.asarray(_every_float8(code)[bits])
    wide.flags.writeable = bits.flags.writeable
    return wide.view(np.float32)


def as_masked(array: Array, mask: Any) -> Array:
    return np.ma.MaskedArray(array, np.ndarray(array.shape, np.bool_, mask), copy=False)


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def from_library(value: Any) -> Array | Description | None:
    """An ndarray, or a Description if NumPy lacks the dtype. None if `value` is no array."""
    if isinstance(value, np.ndarray):
        return value
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        return from_torch(torch, value)
    if any(hasattr(value, name) for name in ("__array__", "__array_interface__")):
        array: Array = np.asanyarray(value)
        return array
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        return None


def from_torch(torch: Any, tensor: Any) -> Array | Description:
    tensor = tensor.detach()
    try:
        code = CODE_OF_NAME.get(str(tensor.dtype).removeprefix("torch."), NO_DTYPE)
        if code in NARROW_FLOATS:
            bits = tensor.resolve_neg().view(torch.int16 if code == BFLOAT16 else torch.int8)
            return Description(bits.numpy(force=True), code)
        array: Array = tensor.numpy(force=True)
    except (TypeError, RuntimeError) as error:
        raise Unstorable(f"the tensor has no dense form in NumPy: {error}") from error
    return array


def to_torch(torch: Any, bits: Array, code: int) -> Any:
    """A tensor that shares a writable array, which holds any narrow floats as integers."""
    if code not in NARROW_FLOATS:
        return torch.from_numpy(bits)
    return torch.from_numpy(bits.view(f"i{bits.itemsize}")).view(
        getattr(torch, NARROW_FLOATS[code])
    )


class _Exported(NamedTuple):
    capsule: object

    def __dlpack__(self, **options: object) -> object:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # The CPU. NumPy checks the capsule's own word for it.


def _from_dlpack(value: Any) -> Array | Description:
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError) as refusal:
        capsule = value.__dlpack__()
        if not _core.relabel_bfloat16(capsule):
            raise Unstorable(f"NumPy cannot take this DLPack array: {refusal}") from refusal
    return Description(np.from_dlpack(_Exported(capsule)), BFLOAT16)  # type: ignore[arg-type]


def describe(array: Array | Description) -> Description | None:
    """None for an array of anything but numbers, bools and times."""
    if isinstance(array, Description):
        return array
    if array.ndim > MAX_RANK:
        raise TooDeep(f"an array has {array.ndim} dimensions; the most is {MAX_RANK}")
    mask = getattr(array, "mask", None) if type(array) is not np.ndarray else None
    elements = np.asarray(array)
    if elements.dtype.kind in "mM":
        elements = _in_stored_unit(elements)
    code = code_of(elements.dtype)
    if code == NO_DTYPE:
        return None
    if elements.dtype.kind in "mM" or code in NARROW_FLOATS:
        bits = np.dtype(f"i{elements.itemsize}")
        elements = elements.view(bits if elements.dtype.isnative else bits.newbyteorder())
    has_nulls = isinstance(mask, np.ndarray | np.bool_) and np.ma.is_masked(array)
    return Description(elements, code, np.ma.getmaskarray(array).tobytes() if has_nulls else None)


def _in_stored_unit(times: Array) -> Array:
    """The same times in the nearest unit that Arrow has."""
    if code_of(times.dtype) != NO_DTYPE:
        return times
    kind, (unit, _) = times.dtype.kind, np.datetime_data(times.dtype)
    is_null = np.isnat(times)
    if (kind == "m" and unit in ("Y", "M")) or (unit == "generic" and not is_null.all()):
        raise Unstorable(f"{times.dtype} has no fixed length in seconds")
    if unit in ("ps", "fs", "as"):
        unit = "ns"
    elif kind == "M" and unit in ("Y", "M", "W", "D"):
        unit = "D"
    elif unit not in ("ms", "us", "ns"):
        unit = "s"
    try:
        stored = times.astype(f"{kind}8[{unit}]")
        is_exact = is_null.all() or ((stored.astype(times.dtype) == times) | is_null).all()
    except OverflowError:
        is_exact = False
    if not is_exact:
        raise Unstorable(f"the {times.dtype} cannot be held exactly in the unit [{unit}]")
    return stored


def describe_numbers(value: Any, role: str) -> Description:
    """For an argument that must be an array, or lists, of numbers."""
    try:
        array = from_library(value)
        description = describe(np.asarray(value) if array is None else array)
    except Unstorable as error:
        raise error.as_error() from None
    if description is None or description.elements.ndim == 0:
        raise TypeError(f"{role} must be an array of numbers, with at least one dimension")
    return description


def as_requested(to_numpy: Callable[[], Array], dtype: Any, copy: bool | None) -> Array:
    """What `__array__` returns. NumPy would drop a mask there, and show what lies beneath it."""
    array = to_numpy()
    if type(array) is not np.ndarray:
        raise ValueError("some values are null: use to_numpy() for a mask, or to_numpy(fill=...)")
    if copy is False and dtype is not None and np.dtype(dtype) != array.dtype:
        raise ValueError(f"{array.dtype} cannot become {np.dtype(dtype)} without a copy")
    # A view is the same memory each time, and whatever had to be decoded or joined is not.
    if copy is False and array.size > 0 and not np.may_share_memory(array, to_numpy()):
        raise ValueError("these values are not stored as one array, so they need a copy")
    return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

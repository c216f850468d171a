"""Other libraries' arrays as NumPy's, and NumPy's as the extension takes and gives them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._errors import TooDeep, Unstorable

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"

MAX_RANK = 32

_CODE_OF_NAME = _core.enumeration("dtypes")
NO_DTYPE, BFLOAT16 = _CODE_OF_NAME["none"], _CODE_OF_NAME["bfloat16"]
# Indexed by batten_dtype. bfloat16, which NumPy lacks, comes out as its bits.
DTYPES = tuple(
    np.dtype({"none": "V1", "bfloat16": "uint16"}.get(name, name))
    for name in sorted(_CODE_OF_NAME, key=_CODE_OF_NAME.__getitem__)
)
_CODES = {dtype: code for code, dtype in enumerate(DTYPES) if code not in (NO_DTYPE, BFLOAT16)}

# The scalar types whose buffer is their value.
NUMPY_NUMBERS = frozenset(np.dtype(letter).type for letter in "?bhilqBHILQefdFD")


class Description(NamedTuple):
    """An array for the extension. `elements` has the width of `dtype`, and a buffer."""

    elements: Array
    dtype: int
    mask: bytes | None = None


def code_of(dtype: np.dtype[Any]) -> int:
    """The batten_dtype, or NO_DTYPE."""
    if dtype.kind == "V" and dtype.name == "bfloat16":
        return BFLOAT16
    return _CODES.get(dtype if dtype.isnative else dtype.newbyteorder("="), NO_DTYPE)


@functools.cache
def _bfloat16() -> np.dtype[Any] | None:
    try:
        import ml_dtypes
    except ImportError:
        return None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def dtype_of(code: int) -> np.dtype[Any]:
    """The dtype in which elements of a batten_dtype come back."""
    if code != BFLOAT16:
        return DTYPES[code]
    dtype = _bfloat16()
    return np.dtype(np.float32) if dtype is None else dtype


def as_bfloat16(bits: Array) -> Array:
    """A view where ml_dtypes is installed, and otherwise the same numbers as float32."""
    dtype = _bfloat16()
    if dtype is not None:
        return bits.view(dtype)
    wide = bits.astype(np.uint32)
    wide <<= 16
    return read_only(wide).view(np.float32)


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
        return _from_torch(torch, value)
    if any(hasattr(value, name) for name in ("__array__", "__array_interface__")):
        array: Array = np.asanyarray(value)
        return array
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        return None


def _from_torch(torch: Any, tensor: Any) -> Array | Description:
    tensor = tensor.detach()
    try:
        if tensor.dtype == torch.bfloat16:
            return Description(tensor.resolve_neg().view(torch.int16).numpy(force=True), BFLOAT16)
        array: Array = tensor.numpy(force=True)
    except (TypeError, RuntimeError) as error:
        raise Unstorable(f"the tensor has no dense form in NumPy: {error}") from error
    return array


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
    if elements.dtype.kind in "mMV":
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

"""What Dask asks of a handle, and the function that its pickled graphs name."""

import hashlib
import pickle
from typing import Any

from ._libraries import adapter


def token_of(handle: bytes, filesystem: object) -> str:
    """Changes with the rows that a handle stands for, and is the same in every process."""
    try:
        # Two stores may have objects of one name and size, with no checksums to tell them apart.
        storage = pickle.dumps(filesystem)
    except (TypeError, AttributeError, pickle.PicklingError):
        storage = b"%d" % id(filesystem)
    return hashlib.sha256(handle + storage).hexdigest()


def read_partition(piece: object, *, columns: list[str], is_whole: bool) -> Any:
    """Pickles name this function, so its place and its arguments must stay."""
    return adapter("dask").frame_of_piece(piece, columns, is_whole)

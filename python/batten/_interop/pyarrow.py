"""From pyarrow, whose older releases lack parts of Arrow's PyCapsule interface."""

import sys
from typing import Any

from .._arrow import speaks_arrow
from .._libraries import check_version


def arrow_source(value: Any, are_rows: bool) -> Any | None:
    if speaks_arrow(value):
        return value
    check_version("pyarrow", f"taking a {type(value).__qualname__}")
    is_chunked = isinstance(value, sys.modules["pyarrow"].ChunkedArray)
    return value.combine_chunks() if is_chunked else None

"""The `batten` command, for operands that are URLs. The executable hands those over to this."""

from __future__ import annotations

import os
import signal
import sys

from . import _core
from ._filesystem import bridge
from ._remote import locate
from ._urls import is_url


def _locate(operands: list[bytes]) -> tuple[list[bytes], _core.FilesystemHandle | None]:
    given = [os.fsdecode(operand) for operand in operands]
    try:
        paths, remote = locate(given, None)
    except ImportError as error:
        print(f"batten: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    pairs = zip(given, paths, strict=True)
    return [path if is_url(text) else os.fsencode(text) for text, path in pairs], bridge(remote)


if __name__ == "__main__":
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # The commands deal with it themselves.
    _core.run_command([os.fsencode(word) for word in sys.argv], _locate)

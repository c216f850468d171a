"""Fails if a folder of C code includes a header from a layer that it may not use."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Each may use those before it.
LAYERS = [
    *("base", "io", "codec", "type", "scalar", "array", "tensor", "cast", "ragged", "builder"),
    *("filter", "format_api", "json", "ipc", "parquet", "format", "commit", "dataset", "handle"),
    *("npy", "writer", "maintain"),
]


def forbidden_for(path: Path) -> set[str]:
    top, layer = path.relative_to(ROOT).parts[:2]
    if top != "src":
        return set(LAYERS)  # The CLI, the extension and the examples have the public API alone.
    return set(LAYERS[LAYERS.index(layer) + 1 :]) | ({"ipc"} if layer == "parquet" else set())


def main() -> None:
    faults = [
        f"{path.relative_to(ROOT)} may not use {used}/"
        for top in ("src", "include", "cli", "python", "examples")
        for path in sorted((ROOT / top).rglob("*.[ch]"))
        for used in re.findall(
            r'^#include "(?:\.\./)*(?:src/)?(\w+)/', path.read_text(), re.MULTILINE
        )
        if used in forbidden_for(path)
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

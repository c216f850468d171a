"""Checks that the code is layered, and prints each fault. docs/architecture.md gives the rules.

In C, a module is a source file together with the header of its name.
"""

import ast
import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

# The folders of src/. Each may use those before it.
LAYERS = [
    *("base", "io", "codec", "type", "scalar", "array", "tensor", "cast", "ragged", "builder"),
    *(
        "state",
        "metadata",
        "filter",
        "format_api",
        "json",
        "ipc",
        "parquet",
        "format",
        "wire",
        "commit",
    ),
    *("dataset", "handle", "loader", "trend", "npy", "input", "writer", "maintain"),
]
# Their subfolders, in the same sense.
SUBLAYERS = {
    "parquet": ["read", "write", "salvage"],
    "commit": ["file", "folder"],
    "dataset": ["foreign", "open", "read", "follow"],
    "writer": ["store", "partition", "file", "write_once", "folder"],
}
# The first may not use the second, although the order would allow it.
KEPT_APART = [("parquet", "ipc")]
# These have the public API alone.
CLIENTS = ["include", "cli", "python", "examples"]
ADAPTERS = "batten._interop"

Edge = tuple[str, str]


def cycles(edges: Iterable[Edge]) -> Iterator[str]:
    """Describes cycles until none is left, by removing an edge of each one that it finds."""
    uses: dict[str, set[str]] = defaultdict(set)
    for user, used in sorted(edges):
        if user != used:
            uses[user].add(used)
    while True:
        try:
            graphlib.TopologicalSorter({user: sorted(uses[user]) for user in uses}).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            uses[cycle[0]].remove(cycle[1])
            yield "cycle: " + " -> ".join(cycle)


def includes_of(path: Path, root: Path) -> Iterator[Path]:
    """The project's files that `path` includes, found as the compiler finds them."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
        for folder in (path.parent, root / "src", root):
            if (folder / name).is_file():
                yield (folder / name).resolve().relative_to(root)
                break


def is_later(order: list[str], user: str, used: str) -> bool:
    return user in order and used in order and order.index(used) > order.index(user)


def may_include(user: Path, used: Path) -> bool:
    if (user, used) == (Path("python/ext/command.c"), Path("cli/urls.h")):
        return True  # The extension runs the commands that name a URL.
    if user.parts[0] != "src" or used.parts[0] != "src":
        return used.parts[0] in (user.parts[0], "include")
    layer, used_layer = user.parts[1], used.parts[1]
    if layer == used_layer:
        return not is_later(SUBLAYERS.get(layer, []), user.parts[2], used.parts[2])
    return not is_later(LAYERS, layer, used_layer) and (layer, used_layer) not in KEPT_APART


def declares_functions(header: Path) -> bool:
    """Whether it has a prototype, as opposed to types, macros and inline functions alone."""
    code = re.sub(
        r"/\*.*?\*/|^\s*#(?:[^\n]*\\\n)*[^\n]*", "", header.read_text(), flags=re.S | re.M
    )
    prototype = r"^(?!static|typedef|_Static_assert)\w[\w\s*]*[\s*]\w+\([^;{]*\);"
    return re.search(prototype, code, re.MULTILINE) is not None


def c_faults(root: Path) -> Iterator[str]:
    for folder in sorted((root / "src").glob("*/")):
        if folder.is_dir() and folder.name not in LAYERS:
            yield f"src/{folder.name}/ is not among the layers"
    paths = sorted(
        path
        for top in ("src", *CLIENTS)
        for path in (root / top).rglob("*")
        if path.suffix in (".c", ".cpp", ".h")
    )
    allowed = []
    for path in paths:
        user = path.relative_to(root)
        for used in includes_of(path, root):
            if may_include(user, used):
                allowed.append((user, used))
            else:
                yield f"{user} may not include {used}"
        has_source = any(path.with_suffix(suffix).exists() for suffix in (".c", ".cpp"))
        if user.parts[0] == "src" and not has_source and declares_functions(path):
            yield f"{user} declares functions, but no source has its name"
    yield from cycles((f"{user.parent}/", f"{used.parent}/") for user, used in allowed)
    yield from cycles((str(a.with_suffix("")), str(b.with_suffix(""))) for a, b in allowed)


def imports_of(path: Path, package: list[str], modules: Iterable[str]) -> Iterator[str]:
    """The package's modules that `path` imports anywhere: in functions, and for types too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join([*above, *filter(None, [node.module])])
            for alias in node.names:
                found = (name for name in (f"{source}.{alias.name}", source) if name in modules)
                if name := next(found, None):
                    yield name


def python_faults(root: Path) -> Iterator[str]:
    top = root / "python"
    modules = {
        ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): path
        for pattern in ("*.py", "*.pyi")
        for path in sorted((top / "batten").rglob(pattern))
    }
    allowed = []
    for user, path in modules.items():
        for used in imports_of(path, list(path.relative_to(top).parent.parts), modules):
            if used.startswith(ADAPTERS) and not user.startswith(ADAPTERS):
                yield f"{user} may not import {used}"
            else:
                allowed.append((user, used))
    yield from cycles(allowed)


def main() -> None:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve()
    sys.exit("\n".join([*c_faults(root), *python_faults(root)]) or None)


if __name__ == "__main__":
    main()

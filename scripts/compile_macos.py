#!/usr/bin/env python3
"""Compiles every source for macOS on arm64, with warnings as errors. It links and runs nothing.

Run it on Debian or Ubuntu, after `scripts/setup` and `pip install ziglang`. That package has clang
and the system headers of macOS. Arguments name the sources to compile, if not all.
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ["src", "cli", "python/ext", "examples"]
TARGET = "aarch64-macos"


def link_headers(folder: Path) -> None:
    """Gathers the headers of Batten's dependencies, so that none of Linux's own can be found."""
    listed = (ROOT / "cmake/dependencies.cmake").read_text()
    packages = sorted(set(re.findall(r"\.h:\w+:(\S+-dev)", listed)))
    for path in subprocess.check_output(["dpkg", "--listfiles", *packages], text=True).split("\n"):
        if found := re.fullmatch(r"/usr/include/(?:\w+-linux-gnu/)?(.+\.h)", path):
            (folder / found[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / found[1]).symlink_to(path)


def python_flags() -> list[str]:
    """Debian's Python chooses its configuration by the system, so this machine's one is named."""
    include = Path(sysconfig.get_path("include"))
    own = Path("/usr/include", sysconfig.get_config_var("MULTIARCH"), include.name, "pyconfig.h")
    return [
        "-DPy_LIMITED_API=0x030B0000",
        "-isystem",
        str(include),
        *(["-include", str(own)] if own.exists() else []),
    ]


def complaints(source: Path, scratch: Path) -> str:
    warnings = re.findall(r"-W[\w-]+", (ROOT / "CMakeLists.txt").read_text())
    if source.suffix == ".cpp":
        language = ["c++", "-std=c++17", *(flag for flag in warnings if "prototypes" not in flag)]
    else:
        language = ["cc", "-std=c11", *warnings]
    output = scratch / "-".join(source.with_suffix(".o").parts)
    command = [sys.executable, "-m", "ziglang", *language, "-target", TARGET, "-g0"]
    command += ["-D_GNU_SOURCE", "-DBATTEN_IN_PYTHON_PACKAGE", "-I.", "-Iinclude", "-Isrc"]
    command += ["-isystem", str(scratch / "include")]
    command += python_flags() if source.is_relative_to("python") else []
    done = subprocess.run(
        [*command, "-fno-sanitize=all", "-c", source, "-o", output],
        cwd=ROOT,
        env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": str(ROOT / "build/zig-cache")},
        capture_output=True,
        text=True,
    )
    return (done.stderr or f"{source}: failed\n") if done.returncode else ""


def main() -> int:
    found = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.c*"))
    sources = [Path(name).resolve() for name in sys.argv[1:]] or sorted(found)
    sources = [path.relative_to(ROOT) for path in sources if path.suffix in (".c", ".cpp")]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        link_headers(Path(folder, "include"))
        failures = list(filter(None, pool.map(lambda s: complaints(s, Path(folder)), sources)))
    sys.stderr.writelines(failures)
    print(f"{len(sources) - len(failures)} of {len(sources)} sources compile for {TARGET}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

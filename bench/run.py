"""Runs the benchmarks, and writes their tables and chart into the manual:  run.py [script...]

With scripts named, only those run, and the others' results come from the last run in this checkout.
"""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import chart
import results
from harness import ROOT, scratch_folder

PAGE = ROOT / "docs" / "performance.md"
PEERS = {
    "pyarrow": "pyarrow",
    "polars": "polars",
    "DuckDB": "duckdb",
    "deltalake": "deltalake",
    "Lance": "pylance",
    "datasets": "datasets",
    "Vortex": "vortex-data",
    "h5py": "h5py",
    "safetensors": "safetensors",
    "NumPy": "numpy",
}


def kept(script: str) -> Path:
    return scratch_folder() / f"{script}.results"


def measure(script: str) -> None:
    """Each has a process of its own, so that none inherits another's memory or threads."""
    partial = kept(script).with_suffix(".partial")
    partial.unlink(missing_ok=True)
    os.sync()
    command = [sys.executable, ROOT / "bench" / f"{script}.py"]
    if subprocess.run(command, env=os.environ | {"BATTEN_RESULTS": str(partial)}).returncode != 0:
        sys.exit(f"{script}.py failed, so the manual stays as it is.")
    partial.replace(kept(script))


def machine() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    disk = subprocess.check_output(["df", "--output=fstype", scratch_folder()], text=True).split()
    return (
        f"{len(os.sched_getaffinity(0))} cores of {named[1] if named else platform.machine()}, "
        f"{memory:.0f} GiB, {disk[-1]}, {platform.system()}, Python {platform.python_version()}.\n"
        f"{', '.join(f'{name} {version(package)}' for name, package in PEERS.items())}."
    )


def fill(page: str, name: str, text: str) -> str:
    before, rest = page.split(f"<!-- {name} -->\n")
    return f"{before}<!-- {name} -->\n{text}\n\n{rest[rest.index('<!-- end -->') :]}"


def main() -> None:
    scripts = re.findall(r"<!-- (\w+)\.py -->", PAGE.read_text())
    if not set(sys.argv[1:]) <= set(scripts):
        sys.exit(f"{__doc__}The scripts are: {' '.join(scripts)}")
    for script in scripts:
        if script in (sys.argv[1:] or scripts) or not kept(script).exists():
            measure(script)

    page, everything = fill(PAGE.read_text(), "machine", machine()), []
    for script in scripts:
        measured = results.load(kept(script))
        page = fill(page, f"{script}.py", "\n".join([results.HEADER, *(r.row() for r in measured)]))
        everything += measured
    chart.draw(everything, PAGE.with_suffix(".svg"))
    PAGE.write_text(page)


if __name__ == "__main__":
    main()

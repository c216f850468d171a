"""Builds the sdist, and from it a wheel that needs no system library:  build_wheel.py FOLDER

Needs what `scripts/setup --tests` installs. Batten's earlier builds in FOLDER are replaced.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# auditwheel moves the executable beside the package. Its own launcher looks in the interpreter's
# site-packages, which is the wrong place after `pip install --user` or `--target`.
LAUNCHER = """#!python
import os
import sys
from importlib.machinery import PathFinder

folder = PathFinder.find_spec("batten").submodule_search_locations[0]
os.environ["BATTEN_PYTHON"] = sys.executable
os.execv(os.path.join(os.path.dirname(folder), "batten.scripts", "batten"), sys.argv)
"""


def run(module: str, *words: str | Path) -> None:
    # auditwheel looks for patchelf on the PATH.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "-m", module, *words],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode != 0:
        sys.exit(done.stdout)


def only(folder: Path, pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


def add_licences(dist_info: Path) -> None:
    """Copies the licence of each Debian package that auditwheel took a library from."""
    bill = json.loads((dist_info / "sboms" / "auditwheel.cdx.json").read_text())
    for package in {component["name"] for component in bill["components"]} - {"batten"}:
        licence = Path("/usr/share/doc", package, "copyright")
        if not licence.is_file():
            sys.exit(f"The wheel bundles {package}, whose licence is not at {licence}")
        shutil.copyfile(licence, dist_info / "licenses" / package)


def build(folder: Path, work: Path) -> None:
    run("build", "--outdir", work, ROOT)
    run("auditwheel", "repair", "--wheel-dir", work / "bundled", only(work, "*.whl"))
    run("wheel", "unpack", "--dest", work / "unpacked", only(work / "bundled", "*.whl"))
    content = only(work / "unpacked", "batten-*")
    only(content, "*.data/scripts/batten").write_text(LAUNCHER)
    add_licences(only(content, "*.dist-info"))

    folder.mkdir(parents=True, exist_ok=True)
    for earlier in [*folder.glob("batten-*.whl"), *folder.glob("batten-*.tar.gz")]:
        earlier.unlink()
    run("wheel", "pack", "--dest-dir", folder, content)
    shutil.move(only(work, "*.tar.gz"), folder)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(sys.argv[1]), Path(scratch))

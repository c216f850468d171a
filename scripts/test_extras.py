#!/usr/bin/env python3
"""Tests extras of pyproject.toml with the oldest releases that they allow.

    .venv/bin/python scripts/test_extras.py [EXTRA...]

Each extra gets an environment of its own in build/extras/, which is searched before the packages
that `scripts/setup --tests` installed. That is also the only way to test dask-awkward, which needs
an older Dask than the other tests do. The first run downloads several gigabytes, mostly for torch.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
INTEROP = "tests/python/package/interop"
STORES = "tests/python/package/test_remote_stores.py"

# pytest's arguments for each extra. test_oldest_versions.py tests all the others together.
TESTS = {
    "azure": [STORES, "-k", "azure"],
    "dask-awkward": ["tests/extras/test_dask_awkward.py"],
    "duckdb": [f"{INTEROP}/test_engines.py", "-k", "not polars"],
    "gcs": [STORES, "-k", "gcs"],
    "http": ["tests/python/package/test_remote.py", "-k", "http"],
    "huggingface": [f"{INTEROP}/test_hugging_face.py"],
    "s3": ["tests/python/package/test_remote_folders.py", "-k", "s3"],
    "torch": [
        f"{INTEROP}/test_package_torch.py",
        "tests/python/loader/test_torch.py",
        "tests/python/state/test_state_torch.py",
    ],
}
TOGETHER = [f"{INTEROP}/test_oldest_versions.py", "-m", "slow"]


def environment_of(extra: str) -> Path:
    """Installs the extra, unless the same releases are there from an earlier run."""
    oldest = [wanted.replace(">=", "==") for wanted in EXTRAS[extra]]
    folder = ROOT / "build" / "extras" / extra
    record = folder / "installed.txt"
    if not record.exists() or record.read_text().split() != oldest:
        shutil.rmtree(folder, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
        subprocess.run([*pip, "--no-compile", "--target", folder, *oldest], check=True)
        record.write_text("\n".join(oldest))
    return folder


def passes(extra: str | None) -> bool:
    """None stands for the extras that are tested together."""
    print(f"== {extra or 'the other extras'}", flush=True)
    first = [environment_of(extra)] if extra else []
    search = [*first, ROOT / "tests" / "python", *filter(None, [os.environ.get("PYTHONPATH")])]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *TESTS.get(extra, TOGETHER)],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, search))},
    )
    return done.returncode == 0


def main() -> None:
    extras = sys.argv[1:] or list(EXTRAS)
    if unknown := [extra for extra in extras if extra not in EXTRAS]:
        sys.exit(f"there is no extra {unknown[0]}, only {', '.join(EXTRAS)}")
    runs = dict.fromkeys(extra if extra in TESTS else None for extra in extras)
    if failed := [extra or "the other extras" for extra in runs if not passes(extra)]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

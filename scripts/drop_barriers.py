"""Shows that the power-cut tests notice the loss of any one barrier.

In a copy of the source, it turns each barrier of the commit protocols into nothing in turn,
rebuilds, and expects the tests to fail. An argument such as "slots.c" limits it to those files.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build" / "barriers"
TESTS = ["test_partitions", "test_power_cuts", "test_faults", "test_folder_table"]
# The argument through which a call learns whether to sync.
BARRIER = re.compile(r"\bbt_(?:barrier|name_barrier|switch)\(([\w&>.-]+),")
NO_SYNC = "&(bt_durability){0}"


def tests_pass() -> bool:
    subprocess.run(["ninja", "-C", COPY / "build", *TESTS], check=True, capture_output=True)
    environment = os.environ | {"BATTEN_LIVES": "40", "CMOCKA_TEST_ABORT": "1"}
    return all(
        subprocess.run(
            COPY / "build/tests/c" / test, env=environment, capture_output=True
        ).returncode
        == 0
        for test in TESTS
    )


def main() -> None:
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=shutil.ignore_patterns(".*", "build"))
    configure = ["cmake", "-S", COPY, "-B", COPY / "build", "-G", "Ninja", "-DBATTEN_TESTS=ON"]
    subprocess.run(configure, check=True, capture_output=True)
    if not tests_pass():
        sys.exit("The tests fail with every barrier in place.")

    unnoticed = 0
    for path in sorted((COPY / "src").rglob(sys.argv[1] if sys.argv[1:] else "*.c")):
        text = path.read_text()
        for call in BARRIER.finditer(text) if path.name != "barrier.c" else ():
            path.write_text(text[: call.start(1)] + NO_SYNC + text[call.end(1) :])
            is_noticed = not tests_pass()
            path.write_text(text)
            unnoticed += not is_noticed
            line = text.count("\n", 0, call.start()) + 1
            print(
                f"{path.relative_to(COPY)}:{line}: {'noticed' if is_noticed else 'NOT NOTICED'}",
                flush=True,
            )
    sys.exit(f"{unnoticed} barriers can go unnoticed." if unnoticed else None)


if __name__ == "__main__":
    main()

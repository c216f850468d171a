"""Uses files in a process that has 4 GB of address space, and five seconds of CPU for each use.

    python capped.py damage COPIES FILE...   reads damaged copies of each file
    python capped.py use FOLDER EXPRESSION...  evaluates each, for each `path` in the folder

Each use prints a line: what it is, a tab, and "ok" or the name of the batten.Error. Anything else
ends the process, with that line unfinished.
"""

import contextlib
import itertools
import os
import random
import resource
import signal
import subprocess
import sys
import warnings
from pathlib import Path

EXTREMES = [
    b"\0",
    b"\xff",
    b"\x7f",
    b"\x80",
    b"\xff\xff\xff\x7f",
    b"\xfe\xff\xff\xff\x0f",
    b"\xff" * 8,
]


def outcomes(*arguments):
    """Runs the process, and returns the outcome of each use."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    command = [sys.executable, "-P", __file__, *map(str, arguments)]
    child = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert child.returncode == 0, f"{child.stdout.splitlines()[-1:]}\n{child.stderr}"
    return dict(line.split("\t") for line in child.stdout.splitlines())


def damaged(content, rng):
    """Half of the places lie near an end, where the metadata is."""
    copy = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        near = rng.randrange(min(len(copy), 1000))
        at = rng.choice([near, len(copy) - 1 - near, *rng.choices(range(len(copy)), k=2)])
        moved = content[rng.randrange(len(content)) :][: rng.randint(1, 32)]
        flipped = bytes([copy[at] ^ 1 << rng.randrange(8)])
        patch = rng.choice([flipped, flipped, rng.choice(EXTREMES), moved])[: len(copy) - at]
        copy[at : at + len(patch)] = patch
    if rng.random() < 0.1:
        start = rng.randrange(len(copy))
        del copy[start : start + rng.choice([1, 8, len(copy)])]
    return bytes(copy)


def attempt(name, use, *arguments):
    print(name, end="\t", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 5)
    try:
        use(*arguments)
        print("ok")
    except batten.Error as error:
        print(type(error).__name__)


def read(content):
    dataset = batten.open(content, threads=2)
    table = dataset.read()
    assert len(table) == len(dataset)
    if len(table):
        assert len(dataset.take([-1, len(table) // 2])) == 2
        with contextlib.suppress(KeyError):  # A dict cannot hold a name twice.
            table[-1]


def damage(copies, *paths):
    for path in map(Path, paths):
        content = path.read_bytes()
        for copy in range(int(copies)):
            rng = random.Random(f"{path.name} {copy}")
            attempt(f"{path} {copy}", read, damaged(content, rng))


def use(folder, *expressions):
    for path, expression in itertools.product(sorted(Path(folder).iterdir()), expressions):
        names = {"batten": batten, "path": path, "target": Path(folder, "target.arrow")}
        attempt(f"{path.name}: {expression}", eval, expression, names)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
    import batten

    warnings.simplefilter("ignore")
    {"damage": damage, "use": use}[sys.argv[1]](*sys.argv[2:])

"""Times contenders side by side, and checks what they return."""

import gc
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from results import Result

ROOT = Path(__file__).resolve().parents[1]
Job = Callable[[], Any]


class Floor(NamedTuple):
    """The least that any library must do for a job."""

    name: str
    run: Job


def scratch_folder() -> Path:
    """A folder on the checkout's disk, since the system's temporary one may be in memory."""
    folder = ROOT / "build" / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def fresh(path: Path) -> Path:
    """Replacing a file makes some file systems flush it, so every writer makes a new one."""
    path.unlink(missing_ok=True)
    return path


def bytes_written() -> int:
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counters["wchar"])


def holds(expected: pa.Table) -> Callable[[Any], bool]:
    """Tests for those rows, in whichever of Arrow's equivalent types a library chose."""
    return lambda got: pa.table(got).select(expected.column_names).cast(expected.schema) == expected


def race(jobs: Mapping[str, Job], rounds: int, prepare: Job = lambda: None) -> dict[str, float]:
    """The median seconds of each job. They take turns, and `prepare` is not timed."""
    turns = list(jobs)
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        turns.append(turns.pop(0))
        gc.collect()
        for name in turns:
            prepare()
            start = time.perf_counter()
            result = jobs[name]()
            times[name].append(time.perf_counter() - start)
            del result
    return {name: statistics.median(taken) for name, taken in times.items()}


def report(job: str, seconds: Mapping[str, float], floor: str, **goals: float) -> None:
    """`seconds` has Batten's time, the floor's, and the peers'."""
    peers = {name: taken * 1e3 for name, taken in seconds.items()}
    ours, least = peers.pop("Batten"), peers.pop(floor)
    Result(job, ours, peers, floor, least, **goals).report()


def compare(
    job: str,
    contenders: Mapping[str, Job],
    is_right: Callable[[Any], bool],
    floor: Floor,
    rounds: int = 7,
    prepare: Job = lambda: None,
    **goals: float,
) -> None:
    """Checks what each contender returns, in a round that is not timed, and then races them."""
    for name, run in contenders.items():
        if not is_right(run()):
            sys.exit(f"{job}: {name} gave wrong values")
    floor.run()
    report(job, race({**contenders, floor.name: floor.run}, rounds, prepare), floor.name, **goals)


def run_parts(*parts: Job) -> None:
    """Runs those that the command line names, or else all."""
    by_name = {part.__name__: part for part in parts}
    if not set(sys.argv[1:]) <= set(by_name):
        sys.exit(f"The parts are: {' '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()

"""Times contenders side by side, and reports them against a goal."""

import gc
import importlib.util
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]


def load_workloads() -> ModuleType:
    """The data that the speed goals are stated on."""
    path = Path(os.environ.get("BATTEN_WORKLOADS", ROOT.parent / "shared" / "workloads.py"))
    spec = importlib.util.spec_from_file_location("workloads", path)
    if not path.is_file() or spec is None or spec.loader is None:
        sys.exit("The benchmarks need workloads.py: set BATTEN_WORKLOADS to its path.")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def scratch_folder() -> Path:
    """A folder on the checkout's disk, since the system's temporary one may be in memory."""
    folder = ROOT / "build" / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def race(contenders: Mapping[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """Median seconds for each contender. They take turns, after one round that is not counted."""
    names = list(contenders)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds + 1):
        first = turn % len(names)
        gc.collect()
        for name in names[first:] + names[:first]:
            start = time.perf_counter()
            result = contenders[name]()
            times[name].append(time.perf_counter() - start)
            del result
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def report(job: str, seconds: Mapping[str, float], ratio: float, goal: str, met: bool) -> None:
    """Prints one row of a Markdown table."""
    figures = ", ".join(f"{name} {taken * 1e3:.4g} ms" for name, taken in seconds.items())
    print(
        f"| {job} | {figures} | {ratio:.2f} | {goal} | {'met' if met else 'MISSED'} |", flush=True
    )


def report_speedup(job: str, seconds: Mapping[str, float], goal: float) -> None:
    """Reports how many times as fast "batten" is as the fastest of the others."""
    ratio = min(taken for name, taken in seconds.items() if name != "batten") / seconds["batten"]
    report(job, seconds, ratio, f"at least {goal} times as fast", ratio >= goal)


def report_overhead(job: str, seconds: Mapping[str, float], floor: str, goal: float) -> None:
    """Reports how many times as long "batten" takes as `floor`."""
    ratio = seconds["batten"] / seconds[floor]
    report(job, seconds, ratio, f"at most {goal} times {floor}", ratio <= goal)

"""The process's threads, cache and memory limit."""

import os
import subprocess
import sys
import textwrap

import batten
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def defaults():
    yield batten.configure()
    batten.configure(threads=None, cache_bytes=None, memory_limit=None)


def test_an_argument_changes_only_its_own_setting(defaults):
    assert batten.configure(threads=5) == defaults | {"threads": 5}
    assert batten.configure(cache_bytes=0) == defaults | {"threads": 5, "cache_bytes": 0}
    assert batten.configure(threads=None, cache_bytes=None) == defaults
    assert batten.configure(memory_limit=8000)["cache_bytes"] == 1000


@pytest.mark.parametrize("wrong", [{"threads": 0}, {"cache_bytes": -1}, {"memory_limit": -1}])
def test_a_wrong_value_changes_nothing(defaults, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        batten.configure(**({"threads": 5} | wrong))
    assert batten.configure() == defaults


def test_the_memory_limit_bounds_decoding(tmp_path):
    path = tmp_path / "zeros.parquet"
    batten.write(path, {"n": np.zeros(1_000_000)}, compression="zstd")
    batten.configure(memory_limit=1_000_000)
    with pytest.raises(batten.LimitError):
        batten.open(path).read()
    assert len(batten.open(path, max_decoded_bytes=1 << 30).read()) == 1_000_000


def run(code, *arguments, **environment):
    command = [sys.executable, "-c", "import batten, os, sys\n" + textwrap.dedent(code), *arguments]
    return int(subprocess.check_output(command, env=os.environ | environment))


@pytest.mark.parametrize(
    ("omp", "setting", "workers"),
    [
        ("1", "pass", 0),
        ("1,8", "pass", 0),
        ("1", "batten.configure(threads=3)", 2),
        ("nonsense", "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])", 0),
    ],
)
def test_the_pool_follows_the_limits(tmp_path, omp, setting, workers):
    path = tmp_path / "wide.parquet"
    batten.write(path, {name: np.arange(200_000) for name in "abcdef"})
    code = f"""
        {setting}
        before = len(os.listdir("/proc/self/task"))
        batten.open(sys.argv[1]).read()
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run(code, path, OMP_NUM_THREADS=omp) == workers


@pytest.mark.parametrize("ending", ["parquet", "arrow"])
def test_the_cache_stays_within_its_size(tmp_path, ending):
    path = tmp_path / f"big.{ending}"
    numbers = np.arange(8_000_000) // 3
    batten.write(path, {"n": numbers}, compression="zstd", batch_rows=100_000, sync=False)
    code = """
        def resident():
            status = dict(line.split(":") for line in open("/proc/self/status"))
            return int(status["RssAnon"].split()[0]) << 10

        dataset = batten.open(sys.argv[1], threads=1)
        dataset[0]
        batten.configure(cache_bytes=int(sys.argv[2]))
        before = resident()
        assert all(dataset[row]["n"] == row // 3 for row in range(0, len(dataset), 5000))
        print(resident() - before)
    """
    assert run(code, path, str(4 << 20)) < 12 << 20 < run(code, path, str(256 << 20))

"""The logic of scripts/power-cuts. Only the slow tests need root, and mount anything."""

import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import batten
import pytest

TESTS = Path(__file__).parents[2]
sys.path.insert(0, str(TESTS))
from power_cuts import check, disk_log, machine  # noqa: E402
from power_cuts.life import SCENARIOS, Life, Timeline  # noqa: E402
from power_cuts.rows import State, record_of  # noqa: E402


def test_a_log_is_cut_into_blocks_and_at_flushes():
    first, flush = disk_log.write_record(4095, b"a" + b"b" * 4096 + b"c"), disk_log.FLUSH
    log = flush + first + flush + flush + disk_log.write_record(0, b"d")
    assert list(disk_log.epochs_of(log)) == [
        ([(4095, b"a"), (4096, b"b" * 4096), (8192, b"c")], len(flush + first)),
        ([(0, b"d")], len(log)),
    ]


@pytest.mark.parametrize("count", range(4))
def test_any_blocks_may_survive_and_no_image_comes_twice(count):
    epoch = disk_log.Epoch([None] * count, 0)
    choices = disk_log.survivors(epoch, random.Random(1), tries=200)
    assert len(choices) == len(set(choices)) == max(2**count - 1, 1)
    assert tuple(range(count)) not in choices[1:]


def test_a_state_is_allowed_from_its_beginning_until_a_later_one_is_acknowledged():
    timeline = Timeline(iter([10, 20, 20, 30, 40, 50]).__next__)
    empty, a, b, c = State(), State((1,)), State((2,)), State((3,))
    timeline.begin("a", a)
    timeline.acknowledge()
    timeline.begin("b", b)
    timeline.begin("c", c)
    timeline.acknowledge(steps_back=1)
    timeline.acknowledge()
    wanted = {9: [empty], 19: [empty, a], 20: [a, b], 39: [a, b, c], 40: [b, c], 50: [c]}
    assert {moment: timeline.allowed_at(moment) for moment in wanted} == wanted


@pytest.mark.filterwarnings("ignore:.*the schema has widened")
@pytest.mark.parametrize("name", ["parquet-thread", "arrow-merge", "partitioned"])
def test_a_life_ends_in_the_state_that_it_foretold(tmp_path, name):
    life = Life(tmp_path, SCENARIOS[name], 1, Timeline(lambda: 0), sync=False)
    life.run(fills_disk=False)
    (last,) = life.timeline.allowed_at(0)
    assert last.ids and check.read(life.path, [last]) == last
    check.resume(life.path, life.options, last)


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([record_of(0, False)], "not one of"),
        ([record_of(2, False), record_of(0, False)], "not one of"),
        ([record_of(0, True), record_of(2, True)], "not one of"),
        ([record_of(0, False), record_of(2, False) | {"payload": b"?"}], "wrong values"),
    ],
)
def test_the_check_notices_other_rows(tmp_path, records, words):
    batten.write(tmp_path / "a.parquet", records, sync=False)
    with pytest.raises(check.BrokenInvariantError, match=words):
        check.read(f"{tmp_path}/a.parquet", [State((0, 2))])


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    """Beside it is a file that it must leave alone. It can neither mount nor run a program."""
    (tmp_path / "workshop").mkdir()
    (tmp_path / "other").write_bytes(b"precious")
    monkeypatch.setattr(machine, "call", lambda *call: pytest.fail(f"it called {call}"))
    monkeypatch.setattr(subprocess, "run", lambda call, **_: pytest.fail(f"it ran {call}"))
    monkeypatch.setattr(machine, "Loop", lambda file: pytest.fail(f"it attached {file}"))
    yield machine.Workshop(tmp_path / "workshop")
    assert (tmp_path / "other").read_bytes() == b"precious"


def test_only_its_own_regular_files_are_formatted_or_attached(workshop, tmp_path):
    (workshop.root / "link").symlink_to(tmp_path / "other")
    os.mkfifo(workshop.root / "special")
    for name in ["../other", tmp_path / "other", "link", "special"]:
        with pytest.raises(machine.NotOursError):
            workshop.format(name, machine.FILESYSTEMS["xfs"])
        with pytest.raises(machine.NotOursError):
            workshop.loop(name)


def test_only_its_own_mounts_are_made_or_unmounted(workshop, tmp_path):
    point = workshop.mount_point("disk")
    (point / "file").touch()
    for name in ["disk", "..", tmp_path]:
        with pytest.raises(machine.NotOursError):
            workshop.mount_point(name)
    for device in [point.stat().st_dev, point.stat().st_dev + 1]:
        with pytest.raises(machine.NotOursError):
            machine.unmount(point, device, 0)


def test_a_copy_has_the_same_bytes_whatever_the_target_held(workshop):
    workshop.patch("a", [(0, b"first"), (1 << 20, b"second")])
    os.truncate(workshop.file("a"), 3 << 20)
    workshop.patch("b", [(1 << 19, b"stale"), (4 << 20, b"beyond")])
    workshop.copy("a", "b")
    assert workshop.file("b").read_bytes() == workshop.file("a").read_bytes()


def start_rig(scratch, *arguments):
    if os.geteuid() != 0 or not (
        os.path.exists("/dev/loop-control") and os.path.exists("/dev/fuse")
    ):
        pytest.skip("it needs root, loop devices and FUSE")
    paths = os.pathsep.join([str(TESTS), *sys.path])
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": paths}
    command = [sys.executable, "-m", "power_cuts", "--scenarios", "parquet-merge", *arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("filesystem", machine.FILESYSTEMS)
@pytest.mark.parametrize("flags", [[], ["--drop-syncs"]], ids=["synced", "dropped"])
def test_it_fails_just_when_syncs_are_dropped(tmp_path, filesystem, flags):
    with start_rig(tmp_path, "--images", "1", "--filesystems", filesystem, *flags) as rig:
        output = rig.stdout.read()
    assert (rig.returncode, ", during " in output) == ((1, True) if flags else (0, False))


@pytest.mark.slow
def test_an_interrupted_run_leaves_nothing(tmp_path):
    with start_rig(tmp_path, "--filesystems", "ext4-ordered") as rig:
        rig.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            rig.wait(1)
        rig.send_signal(signal.SIGTERM)
        rig.stdout.read()
    assert rig.returncode == 130
    assert not list(tmp_path.iterdir())
    for attached in Path("/sys/block").glob("loop*/loop/backing_file"):
        assert str(tmp_path) not in attached.read_text()

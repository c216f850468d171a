"""Real mounts: FUSE, which lacks some of the calls of a local disk, and btrfs."""

import contextlib
import os
import subprocess
import warnings

import batten
import pytest
from support.layouts import FILES, LAYOUTS, place, read_with_pyarrow
from support.mounts import run_on_mount


def numbers_in(path):
    numbers = list(batten.open(path)["n"])
    assert read_with_pyarrow(path)["n"].to_pylist() == numbers
    return numbers


def write_whole(mount):
    for layout in LAYOUTS:
        path = place(mount, layout)
        for numbers in ([1, 2], [3]):
            batten.write(path, {"n": numbers})
            assert numbers_in(path) == numbers
    with pytest.raises(FileExistsError):
        batten.convert(f"{mount}/run.arrow", f"{mount}/run.parquet")
    batten.write(f"{mount}/tree", {"n": [1, 2], "k": ["a", "b"]}, partition_by="k")
    # rclone cannot open the files of a renamed folder until it has uploaded them.
    assert sorted(os.listdir(f"{mount}/tree")) == ["k=a", "k=b"]
    assert [name for name in os.listdir(mount) if name.startswith("_")] == []


def append_and_rewrite(mount):
    for layout in LAYOUTS:
        path = place(mount, layout)
        with batten.writer(path) as log:
            for n in range(9):
                log.append({"n": n})
                assert list(batten.open(path)["n"]) == list(range(n + 1))
            log.append({"n": 9, "late": 0.5})
            log.truncate(8)
        with batten.writer(path) as log:
            log.append({"n": 8})
        batten.compact(path)
        assert numbers_in(path) == list(range(9))


def admit_one_writer(mount):
    for layout in FILES:
        path = place(mount, layout)
        with batten.writer(path) as log:
            for step in (
                lambda: None,
                lambda: log.append({"n": 0}),
                lambda: log.append({"n": 1}),
                lambda: log.append({"n": 2, "late": 0.5}),
                lambda: log.truncate(2),
            ):
                step()
                with pytest.raises(batten.LockedError):
                    batten.writer(path)
                with pytest.raises(batten.LockedError):
                    batten.write(path, {"n": [-1]})
        assert numbers_in(path) == [0, 1]


def refresh_after_rewrites(mount):
    for layout in FILES:
        path = place(mount, layout)
        with batten.writer(path) as log:
            log.append({"n": 0})
            dataset = batten.open(path)
            for n in range(1, 9):
                log.append({"n": n})
                if n % 2:
                    log.truncate(n - 1)
                    log.extend({"n": [n - 1, n]})
                dataset = dataset.refresh()
                assert list(dataset["n"]) == list(range(n + 1))


def share_a_folder(mount):
    path = place(mount, "run/")
    with batten.writer(path) as first, batten.writer(path) as second:
        for n in range(8):
            (second if n % 2 else first).append({"n": n})
    assert numbers_in(path) == list(range(8))


@pytest.mark.parametrize("kind", ["bindfs", "rclone", "exfat"])
@pytest.mark.parametrize(
    "scenario",
    [write_whole, append_and_rewrite, admit_one_writer, refresh_after_rewrites, share_a_folder],
)
def test_a_fuse_mount_works_as_a_disk_does(tmp_path, kind, scenario):
    run_on_mount(kind, tmp_path, scenario)


def close_on_a_full_disk(mount):
    logs = [batten.writer(place(mount, layout)) for layout in LAYOUTS]
    for log in logs:
        for n in range(20):
            log.append({"n": n})
    with open(f"{mount}/filler", "wb", 0) as filler:
        for step in (1 << 20, 4096):
            with contextlib.suppress(OSError):
                while True:
                    os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, step)
    with warnings.catch_warnings(action="ignore"):
        for log in logs:
            log.close()
    for layout in LAYOUTS:
        assert numbers_in(place(mount, layout)) == list(range(20))
    os.remove(f"{mount}/filler")
    subprocess.run(["sync", "-f", mount], check=True)
    for layout in FILES:
        batten.writer(place(mount, layout)).close()
        assert not batten.open(place(mount, layout)).is_live


def test_a_full_copy_on_write_disk_does_not_stop_close(tmp_path):
    run_on_mount("btrfs", tmp_path, close_on_a_full_disk)

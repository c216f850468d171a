"""Runs a function on a real mount of a test's own folder, in a private mount namespace."""

import contextlib
import multiprocessing
import os
import shutil
import subprocess
import time
import traceback
from ctypes import CDLL

import pytest

CLONE_NEWNS = 0x20000


def _commands(folder):
    """The daemon of each kind of FUSE mount."""
    rclone = ["rclone", "--config", os.devnull, "mount", "--cache-dir", f"{folder}/cache"]
    places = [f"{folder}/behind", f"{folder}/mount"]
    return {
        "bindfs": ["bindfs", "-f", *places],
        "rclone": [*rclone, "--vfs-cache-mode", "writes", *places],
        "rclone without a cache": [*rclone, *places],
    }


@contextlib.contextmanager
def _fuse(kind, folder):
    os.mkdir(f"{folder}/behind")
    with subprocess.Popen(_commands(folder)[kind], stderr=subprocess.DEVNULL) as daemon:
        try:
            deadline = time.monotonic() + 20
            while daemon.poll() is None and time.monotonic() < deadline:
                if os.path.ismount(f"{folder}/mount"):
                    break
                time.sleep(0.02)
            yield
        finally:
            subprocess.run(["umount", "-l", f"{folder}/mount"], capture_output=True, check=False)
            daemon.kill()


@contextlib.contextmanager
def _btrfs(folder):
    """The mount ends with the namespace."""
    image = f"{folder}/image"
    for command in (
        ["truncate", "-s", "120M", image],
        ["mkfs.btrfs", "-q", image],
        ["mount", "-o", "loop", image, f"{folder}/mount"],
    ):
        subprocess.run(command, capture_output=True, check=False)
    yield


def _in_namespace(kind, folder, scenario, pipe):
    private = ["mount", "--make-rprivate", "/"]
    if CDLL(None).unshare(CLONE_NEWNS) != 0 or subprocess.run(private, check=False).returncode:
        return pipe.send(("skip", "this user cannot make a mount namespace"))
    os.mkdir(f"{folder}/mount")
    with _btrfs(folder) if kind == "btrfs" else _fuse(kind, folder):
        if not os.path.ismount(f"{folder}/mount"):
            return pipe.send(("skip", f"{kind} cannot be mounted here"))
        try:
            scenario(f"{folder}/mount")
        except BaseException:
            return pipe.send(("fail", traceback.format_exc()))
    return pipe.send(("pass", ""))


def run_on_mount(kind, folder, scenario):
    """Calls `scenario(mount point)` in a forked child, and skips the test where it cannot mount."""
    program = "mkfs.btrfs" if kind == "btrfs" else _commands(folder)[kind][0]
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_in_namespace, args=(kind, folder, scenario, sender)
    )
    child.start()
    sender.close()
    outcome, words = receiver.recv()
    child.join()
    if outcome == "skip":
        pytest.skip(words)
    assert outcome == "pass", words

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
# For each kind of disk image: the program that makes it, and the type to mount it as.
IMAGES = {"btrfs": ("mkfs.btrfs", "btrfs"), "exfat": ("mkfs.exfat", "exfat-fuse")}


def _daemon(kind, folder):
    places = [f"{folder}/behind", f"{folder}/mount"]
    if kind == "bindfs":
        return ["bindfs", "-f", *places]
    cache = ["--cache-dir", f"{folder}/cache", "--vfs-cache-mode", "writes"]
    return ["rclone", "--config", os.devnull, "mount", *cache, *places]


def _try(*command):
    subprocess.run(command, capture_output=True, check=False)


@contextlib.contextmanager
def _fuse(kind, folder):
    os.mkdir(f"{folder}/behind")
    with subprocess.Popen(_daemon(kind, folder), stderr=subprocess.DEVNULL) as daemon:
        try:
            deadline = time.monotonic() + 20
            while daemon.poll() is None and time.monotonic() < deadline:
                if os.path.ismount(f"{folder}/mount"):
                    break
                time.sleep(0.02)
            yield
        finally:
            _try("umount", "-l", f"{folder}/mount")
            daemon.kill()


@contextlib.contextmanager
def _image(kind, folder):
    maker, name = IMAGES[kind]
    _try("truncate", "-s", "120M", f"{folder}/image")
    _try(maker, f"{folder}/image")
    _try("mount", "-t", name, "-o", "loop", f"{folder}/image", f"{folder}/mount")
    try:
        yield
    finally:
        _try("umount", "-l", f"{folder}/mount")


def _in_namespace(kind, folder, scenario, pipe):
    private = ["mount", "--make-rprivate", "/"]
    if CDLL(None).unshare(CLONE_NEWNS) != 0 or subprocess.run(private, check=False).returncode:
        return pipe.send(("skip", "this user cannot make a mount namespace"))
    os.mkdir(f"{folder}/mount")
    with (_image if kind in IMAGES else _fuse)(kind, folder):
        if not os.path.ismount(f"{folder}/mount"):
            return pipe.send(("skip", f"{kind} cannot be mounted here"))
        try:
            scenario(f"{folder}/mount")
        except BaseException:
            return pipe.send(("fail", traceback.format_exc()))
    return pipe.send(("pass", ""))


def run_on_mount(kind, folder, scenario):
    """Calls `scenario(mount point)` in a forked child, and skips the test where it cannot mount."""
    program = IMAGES[kind][0] if kind in IMAGES else kind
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

"""Everything that needs root. It touches no device and no mount that it did not make.

1. Mounts are made in a private namespace, and files in a tmpfs of the rig's own.
2. No function takes the path of a device. A loop device is one that the kernel had free, and it
   stays open while it is used.
3. Only a regular file in that tmpfs is formatted, and only an empty directory there is mounted on.
4. A mount point is unmounted only while it shows the filesystem that was mounted there.
5. The kernel frees the loop devices and the mounts when the process ends, even by SIGKILL.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import signal
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

CLONE_NEWNS, MS_REC, MS_PRIVATE, MNT_DETACH, PR_SET_PDEATHSIG = 0x20000, 0x4000, 0x40000, 2, 1
LOOP_CONFIGURE, LOOP_CTL_GET_FREE, LO_FLAGS_AUTOCLEAR, BLKFLSBUF = 0x4C0A, 0x4C82, 4, 0x1261
LOOP_CONFIG = struct.Struct("=I4x52xI240x")  # Of struct loop_config: the file and the flags.
MIB = 1 << 20

libc = ctypes.CDLL(None, use_errno=True)


class Filesystem(NamedTuple):
    type: str
    options: str
    size: int
    mkfs: list[str]


MKFS_EXT4 = ["mkfs.ext4", "-q", "-b4096", "-Elazy_itable_init=0,lazy_journal_init=0"]
FILESYSTEMS = {
    "ext4-ordered": Filesystem("ext4", "data=ordered", 64 * MIB, MKFS_EXT4),
    "ext4-writeback": Filesystem("ext4", "data=writeback", 64 * MIB, MKFS_EXT4),
    "xfs": Filesystem("xfs", "", 300 * MIB, ["mkfs.xfs", "-q"]),
    "btrfs": Filesystem("btrfs", "nodiscard", 256 * MIB, ["mkfs.btrfs", "-q"]),
}


class NotOursError(Exception):
    """The rig was about to touch something that it did not make."""


def call(name, *arguments):
    encoded = (os.fsencode(item) if isinstance(item, str | Path) else item for item in arguments)
    if getattr(libc, name)(*encoded) != 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}{arguments}: {os.strerror(code)}")


def enter_private_namespace():
    """It covers this thread, and the threads and processes that it starts afterwards."""
    call("unshare", CLONE_NEWNS)
    call("mount", None, "/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)


def die_with_parent():
    call("prctl", PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def sync_filesystem(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        call("syncfs", descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _mounted(source, point, kind, options):
    call("mount", source, point, kind, ctypes.c_ulong(0), options)
    device = point.stat().st_dev
    try:
        yield point
    except BaseException:
        unmount(point, device, MNT_DETACH)  # A traceback may keep files open.
        raise
    unmount(point, device, 0)


def unmount(point, device, flags):
    if point.lstat().st_dev != device or device == point.parent.stat().st_dev:
        raise NotOursError(f"{point} does not show the filesystem that was mounted there")
    call("umount2", point, flags)


class Loop:
    """A loop device over a file. The kernel detaches it once it is closed and unmounted."""

    def __init__(self, file):
        with open("/dev/loop-control", "rb") as control, open(file, "r+b") as backing:
            config = LOOP_CONFIG.pack(backing.fileno(), LO_FLAGS_AUTOCLEAR)
            while True:
                self.path = f"/dev/loop{fcntl.ioctl(control, LOOP_CTL_GET_FREE)}"
                self.descriptor = os.open(self.path, os.O_RDWR)
                try:
                    fcntl.ioctl(self.descriptor, LOOP_CONFIGURE, config)
                    return
                except OSError as error:
                    self.close()
                    if error.errno != errno.EBUSY:  # Another program was quicker.
                        raise

    def forget_cached_blocks(self):
        fcntl.ioctl(self.descriptor, BLKFLSBUF)

    def close(self):
        os.close(self.descriptor)


class Workshop:
    """The directory that holds the rig's images and mount points, and all that is done in it."""

    def __init__(self, root):
        self.root = Path(root).resolve()

    @classmethod
    @contextlib.contextmanager
    def in_private_namespace(cls):
        enter_private_namespace()
        with (
            tempfile.TemporaryDirectory(prefix="batten-power-cuts-") as folder,
            _mounted("tmpfs", Path(folder), "tmpfs", "mode=0700") as root,
        ):
            yield cls(root)

    def _own(self, name):
        path = self.root / name
        if path.resolve().parent != self.root or path.is_symlink():
            raise NotOursError(f"{path} is not in {self.root}")
        if path.exists() and path.stat().st_dev != self.root.stat().st_dev:
            raise NotOursError(f"something is mounted on {path}")
        return path

    def file(self, name):
        """A regular file, which is created if need be."""
        path = self._own(name)
        if path.exists() and not path.is_file():
            raise NotOursError(f"{path} is not a regular file")
        path.touch()
        return path

    def mount_point(self, name):
        path = self._own(name)
        path.mkdir(exist_ok=True)
        if any(path.iterdir()):
            raise NotOursError(f"{path} is not empty")
        return path

    def format(self, name, filesystem):
        image = self.file(name)
        os.truncate(image, filesystem.size)
        subprocess.run([*filesystem.mkfs, image], check=True, stdout=subprocess.DEVNULL)
        subprocess.run(["fallocate", "--dig-holes", image], check=True)

    def copy(self, source, target):
        """Copies only what is no hole. The target stays the same file, so a loop may be on it."""
        with self.file(source).open("rb", 0) as reader, self.file(target).open("wb", 0) as writer:
            writer.truncate(reader.seek(0, os.SEEK_END))
            start = 0
            while (start := _next_data(reader, start)) is not None:
                end = reader.seek(start, os.SEEK_HOLE)
                while start < end:
                    files = reader.fileno(), writer.fileno()
                    start += os.copy_file_range(*files, end - start, start, start)

    def patch(self, name, blocks):
        with self.file(name).open("r+b", 0) as image:
            for offset, content in blocks:
                os.pwrite(image.fileno(), content, offset)

    def loop(self, name):
        return contextlib.closing(Loop(self.file(name)))

    @contextlib.contextmanager
    def recording_loop(self, name, log):
        """A loop device over that image, whose writes and flushes are logged in the file `log`."""
        point = self.mount_point("recorder")
        os.truncate(self.file(log), 0)
        command = [sys.executable, "-m", "power_cuts.recorder", self.file(name), self.file(log)]
        # In its own process group it outlasts a Ctrl-C, and can serve the unmounting.
        with subprocess.Popen([*command, point], stdout=subprocess.PIPE, process_group=0) as server:
            try:
                if server.stdout.readline() != b"ready\n":
                    raise OSError("the recorder could not mount its disk")
                with contextlib.closing(Loop(f"/proc/{server.pid}/root{point}/disk")) as loop:
                    yield loop
            finally:
                server.kill()

    def mount(self, loop, filesystem):
        loop.forget_cached_blocks()
        return _mounted(loop.path, self.mount_point("disk"), filesystem.type, filesystem.options)


def _next_data(file, offset):
    try:
        return file.seek(offset, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return None

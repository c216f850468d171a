"""Serves an image as MOUNT_POINT/disk, and logs its writes and flushes: IMAGE LOG MOUNT_POINT.

A loop device turns a flush into an fsync of its file, and a write that must reach the medium into a
write and a flush. So this sees all that a real disk would. Each record is logged before the request
is answered.
"""

import errno
import os
import stat
import sys

import mfusepy

from power_cuts import disk_log, machine


class Recorder(mfusepy.Operations):
    use_ns = True

    def __init__(self, image, log):
        self.image = os.open(image, os.O_RDWR)
        self.log = os.open(log, os.O_WRONLY | os.O_APPEND)

    def init(self, path):
        print("ready", flush=True)

    def getattr(self, path, fh=None):
        if path == "/":
            return {"st_mode": stat.S_IFDIR | 0o700}
        if path == "/disk":
            return {"st_mode": stat.S_IFREG | 0o600, "st_size": os.fstat(self.image).st_size}
        raise mfusepy.FuseOSError(errno.ENOENT)

    def read(self, path, size, offset, fh):
        return os.pread(self.image, size, offset)

    def write(self, path, data, offset, fh):
        os.write(self.log, disk_log.write_record(offset, data))
        return os.pwrite(self.image, data, offset)

    def fsync(self, path, datasync, fh):
        os.write(self.log, disk_log.FLUSH)
        return 0


if __name__ == "__main__":
    machine.die_with_parent()
    # The filesystem on this disk must not be in this process's namespace. If the rig were killed,
    # this process would otherwise unmount it as it exits, and wait for its own answers.
    machine.enter_private_namespace()
    mfusepy.FUSE(Recorder(*sys.argv[1:3]), sys.argv[3], foreground=True, nothreads=True)

"""Power cuts and full disks on real filesystems. `scripts/power-cuts` runs it.

One *life* is a random series of commits, edits and restarts of one file or folder. It runs on a
real filesystem, whose disk logs every write and flush:

    Batten -> ext4, XFS or btrfs -> a loop device -> recorder.py (FUSE) -> the disk's log

A *crash image* is what that disk could hold after a power cut: everything up to one flush, and any
of the blocks that were written before the next. Each image is mounted, so that the filesystem
replays its journal, and must then hold a state that the life allows at that moment.

    machine.py    the namespace, loop devices and mounts, and the guards around them
    recorder.py   the disk that logs
    disk_log.py   the log's format, and the crash images that follow from it
    life.py       the steps of a life, and the states that they allow
    rows.py       what a state holds
    check.py      reading an image with Batten and with pyarrow
    __main__.py   the command
"""

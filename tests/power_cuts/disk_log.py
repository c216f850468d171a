"""A disk's log of writes and flushes, and the crash images that follow from it.

A record is an offset and a size, and then that many bytes. A flush has the offset -1. A *moment* is
a size that the log once had, so other events can be ordered against the disk's.
"""

import struct
from typing import NamedTuple

HEADER = struct.Struct("<qq")
FLUSH = HEADER.pack(-1, 0)
BLOCK_SIZE = 4096


class Block(NamedTuple):
    offset: int
    content: bytes


class Epoch(NamedTuple):
    """The blocks written between two flushes. None of them is sure to be durable at `end`."""

    blocks: list[Block]
    end: int


def write_record(offset, content):
    return HEADER.pack(offset, len(content)) + content


def epochs_of(log):
    """The last epoch ends with the log, and is the only one that may have no blocks."""
    blocks, at = [], 0
    while at < len(log):
        offset, size = HEADER.unpack_from(log, at)
        if offset < 0 and blocks:
            yield Epoch(blocks, at)
            blocks = []
        at += HEADER.size
        end = at + size
        while at < end:
            step = min(end - at, BLOCK_SIZE - offset % BLOCK_SIZE)
            blocks.append(Block(offset, log[at : at + step]))
            offset, at = offset + step, at + step
    yield Epoch(blocks, at)


def survivors(epoch, rng, tries=4):
    """Different choices of the blocks that outlast a power cut, each as their ascending indexes.

    The first keeps none. No choice keeps all, since that is the next epoch's first image.
    """
    count = len(epoch.blocks)
    choices = {(): None}
    for _ in range(tries if count else 0):
        odds = rng.choice([0.1, 0.5, 0.9, None])
        if odds is None:  # A disk that writes in order.
            kept = tuple(range(rng.randrange(count)))
        else:
            kept = tuple(i for i in range(count) if rng.random() < odds)
        if len(kept) < count:
            choices[kept] = None
    return list(choices)

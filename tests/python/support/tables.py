"""Writers of small tables, for other processes. This module is quick to import."""

import batten


def ids_in(dataset):
    return [row["id"] for row in dataset]


def append_merging(folder, ids):
    with batten.writer(folder, merge=True, sync=False) as log:
        for number in ids:
            log.append({"id": number})


def append_pairs(folder, count):
    with batten.writer(folder, sync=False) as log:
        for first in range(0, count, 2):
            log.extend({"id": [first, first + 1], "odd": [False, True]})

/* A read-only view of a file with some bytes replaced or added. */
#ifndef BT_IO_OVERLAY_H
#define BT_IO_OVERLAY_H

#include "io/file.h"

typedef struct bt_patch {
    uint64_t offset;
    batten_bytes bytes;
} bt_patch;

/* Copies the patches. The view has `size` bytes, and zeros where neither they nor `base` reach. */
batten_status bt_file_overlay(const bt_file *base, const bt_patch *patches, size_t count,
                              uint64_t size, bt_file **out, batten_error *err);

#endif

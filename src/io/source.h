/* The committed bytes of a file, as a format's reader sees them: views of a mapping where the
 * filesystem can map, and copies where it cannot. Any thread may use a source. */
#ifndef BT_IO_SOURCE_H
#define BT_IO_SOURCE_H

#include "io/file.h"

/* Shared; ends with bt_release(). */
typedef struct bt_source {
    bt_file *file;
    uint64_t size;     /* No writer changes the bytes before this, and none after it are touched. */
    bt_buffer mapping; /* All `size` bytes, or empty. */
} bt_source;

typedef struct bt_extent {
    uint64_t offset;
    uint64_t size;
} bt_extent;

batten_status bt_source_new(const bt_file *file, uint64_t size, bt_source **out, batten_error *err);

/* An extent that leaves the source is BATTEN_CORRUPT. There is no margin after the bytes. */
batten_status bt_source_get(const bt_source *source, bt_extent extent, bt_buffer *out,
                            batten_error *err);
/* Gets several extents. Without a mapping, neighbours are coalesced and fetched concurrently. */
batten_status bt_source_get_many(const bt_source *source, const bt_extent *extents, size_t count,
                                 bt_buffer *out, batten_error *err);

/* Takes a mapped extent out of the process's resident memory. Views of it stay valid. */
void bt_source_forget(const bt_source *source, bt_extent extent);

#endif

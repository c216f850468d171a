/* Checksums that have not been checked yet, because their bytes were handed out as a view.
 *
 * Checking a view of a large array would read all of it, when its user may want a few elements. So
 * a reader registers the checksum here instead. The check runs, once, when a later read asks for
 * the bytes whole, or when they are about to be copied or written to another file. It is found by
 * address, so it also runs for a view that has been through NumPy or pyarrow on the way. */
#ifndef BT_CODEC_DEFERRED_H
#define BT_CODEC_DEFERRED_H

#include "io/source.h"

/* A page or buffer up to this size is always checked when it is read. */
#define BT_ALWAYS_CHECKED_SIZE (64 * BT_KIB)
/* Rows of this many bytes count as large arrays. */
#define BT_LARGE_ARRAY_SIZE (2 * BT_KIB)

/* BATTEN_CORRUPT unless `bytes` have this checksum. */
typedef batten_status (*bt_checker)(batten_bytes bytes, uint64_t checksum, batten_error *err);

/* Lets a new source have deferred checks. They last for as long as any view of its mapping. */
batten_status bt_deferred_attach(bt_source *source, batten_error *err);

/* Registers a check of a mapped extent, unless it is registered already. */
batten_status bt_deferred_add(const bt_source *source, bt_extent extent, bt_checker checker,
                              uint64_t checksum, batten_error *err);

/* Runs the check that overlaps `extent`, if there is one that has not passed yet. */
batten_status bt_deferred_check_extent(const bt_source *source, bt_extent extent,
                                       batten_error *err);
/* The same for memory of any origin. A failure's message names the file. */
batten_status bt_deferred_check(batten_bytes bytes, batten_error *err);

#endif

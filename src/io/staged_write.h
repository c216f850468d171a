/* Writing memory that another thread may be changing, such as weights that are still in training.
 *
 * A value that is torn by such a race is the caller's concern, but a checksum that disagrees with
 * the file would make the file look damaged. So the bytes are copied first, and the checksum and
 * the write both use the copy.
 *
 * Up to BT_STAGE_SIZE bytes are simply copied whole. More than that would double the memory that a
 * large tensor takes, so they pass through one staging buffer. Their checksum is stored in front
 * of them, however. So an encoder writes the header with a wrong checksum, then the bytes, and
 * then overwrites the header. Where the sink cannot overwrite, any size is copied whole. */
#ifndef BT_IO_STAGED_WRITE_H
#define BT_IO_STAGED_WRITE_H

#include "io/sink.h"

#define BT_STAGE_SIZE (4 * BT_MIB)
/* Staged bytes are written this many at a time. Larger writes make Linux take huge pages for its
 * cache, which a virtual machine must often get back from its host first, at twice the cost. */
#define BT_STAGE_STEP (512 * BT_KIB)

/* Sees each byte once, in order, while its copy is still in the cache. If all the parts hold
 * numbers of one width, so does each `copy`. */
typedef void (*bt_copy_observer)(void *context, batten_bytes copy);

/* Copies the parts to `out`, end to end. */
void bt_copy_observed(const batten_bytes *parts, size_t count, uint8_t *out,
                      bt_copy_observer observe, void *context);

/* Writes the parts through a staging buffer. Unless `threads` is 1, another thread copies and
 * observes one half of it while the other is written. */
batten_status bt_sink_write_staged(bt_sink *sink, const batten_bytes *parts, size_t count,
                                   int threads, bt_copy_observer observe, void *context,
                                   batten_error *err);

#endif

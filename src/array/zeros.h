/* Buffers of zeros that take no memory, for arrays of nulls. They are views of read-only anonymous
 * mappings, all of whose pages are the system's one page of zeros. */
#ifndef BT_ARRAY_ZEROS_H
#define BT_ARRAY_ZEROS_H

#include "base/buffer.h"

/* `count` entries of `width` bytes, which nobody may write to. BATTEN_NO_MEMORY beyond 64 GiB. */
batten_status bt_buffer_of_zeros(size_t count, size_t width, bt_buffer *out, batten_error *err);

#endif

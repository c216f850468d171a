/* Reading an Arrow IPC stream as it arrives, from a pipe or a socket. */
#ifndef BATTEN_STREAM_H
#define BATTEN_STREAM_H

#include "batten/arrow_c.h"
#include "batten/base.h"

/* Returns 0 or an errno value, and sets `*done` to the bytes read: 0 only at the end. */
typedef int (*batten_stream_input)(void *context, void *into, size_t size, size_t *done);

/* Reads the schema now, and each batch when `*out` is asked for it, never a byte further. Checksums
 * are checked. An end inside a message is BATTEN_CORRUPT. `context` must outlive `*out`, which the
 * caller ends through its `release` member. */
BATTEN_API batten_status batten_stream_open(batten_stream_input read, void *context,
                                            struct ArrowArrayStream *out, batten_error *err);

#endif

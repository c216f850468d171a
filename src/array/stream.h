/* Arrow C streams, from the inside. A stream that Batten made and Batten reads passes its arrays
 * and its errors on as they are. */
#ifndef BT_ARRAY_STREAM_H
#define BT_ARRAY_STREAM_H

#include "array/array.h"

/* Sets `*out` to the next array, or to NULL at the end. */
typedef batten_status (*bt_stream_producer)(void *state, batten_array **out, batten_error *err);

/* Takes `state` over, and calls `end(state)` on release or on failure. */
batten_status bt_stream_export(const batten_schema *schema, bt_stream_producer next, void *state,
                               void (*end)(void *state), struct ArrowArrayStream *out,
                               batten_error *err);

batten_status bt_stream_schema(struct ArrowArrayStream *stream, batten_schema **out,
                               batten_error *err);
/* Sets `*out` to NULL at the end. */
batten_status bt_stream_next(struct ArrowArrayStream *stream, const batten_schema *schema,
                             batten_array **out, batten_error *err);
/* The same, but another library's array is validated on up to `threads` threads. */
batten_status bt_stream_next_in_parallel(struct ArrowArrayStream *stream,
                                         const batten_schema *schema, int threads,
                                         batten_array **out, batten_error *err);
/* Accepts a stream that is released already. */
void bt_stream_release(struct ArrowArrayStream *stream);

#endif

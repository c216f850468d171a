/* The Arrow buffers of an array, for adapters that move whole arrays with no copy. */
#ifndef BATTEN_BUFFERS_H
#define BATTEN_BUFFERS_H

#include "batten/array.h"

/* One level of an array, laid out as Arrow says. Members that its type does not use are empty. */
typedef struct batten_buffers {
    int64_t length;
    int64_t offset; /* Of the first row; in structs, sparse unions and fixed lists, children too. */
    batten_bytes validity; /* Empty when no value is null. */
    batten_bytes offsets;
    /* Values, bits, text, views, dictionary indices, a union's type codes, a list view's sizes. */
    batten_bytes values;
    size_t block_count; /* What long views point into. */
} batten_buffers;

/* These three lend for as long as the array lives. A dictionary's values are its one child. */
BATTEN_API batten_buffers batten_array_buffers(const batten_array *array);
BATTEN_API batten_bytes batten_array_block(const batten_array *array, size_t index);
BATTEN_API const batten_array *batten_array_child(const batten_array *array, size_t index);

/* The same rows with an `offset` of 0 and offsets from 0 at every level, in buffers that hold
 * little else. Values are shared wherever the layout allows. */
BATTEN_API batten_status batten_array_trim(const batten_array *array, batten_array **out,
                                           batten_error *err);

/* Makes one level of an array, and checks it (BATTEN_CORRUPT). `children` are as many as `schema`
 * has, and are converted exactly to its types; `blocks` may be NULL. Aligned buffers are shared,
 * and must not change until `release(context)` is called, from any thread; that happens on failure
 * too. */
BATTEN_API batten_status batten_array_from_buffers(const batten_schema *schema,
                                                   const batten_buffers *buffers,
                                                   const batten_bytes *blocks,
                                                   batten_array *const *children,
                                                   void (*release)(void *context), void *context,
                                                   batten_array **out, batten_error *err);

#endif

/* Arrays: immutable Arrow values in memory. An array keeps alive whatever it is a view of, so it
 * outlives the dataset that it came from. A row is an index into a struct array. */
#ifndef BATTEN_ARRAY_H
#define BATTEN_ARRAY_H

#include "batten/schema.h"

typedef struct batten_array batten_array;

/* Takes `source` over, on failure too, checks its structure, and copies none of its values. */
BATTEN_API batten_status batten_array_import(const batten_schema *schema, struct ArrowArray *source,
                                             batten_array **out, batten_error *err);
/* Shares the values. The caller ends `*out` through its `release` member. */
BATTEN_API batten_status batten_array_export(const batten_array *array, struct ArrowArray *out,
                                             batten_error *err);

BATTEN_API batten_array *batten_array_retain(const batten_array *array);
BATTEN_API void batten_array_release(const batten_array *array);

BATTEN_API const batten_schema *batten_array_schema(const batten_array *array);
BATTEN_API int64_t batten_array_length(const batten_array *array);
/* About how many bytes its own rows take, whether allocated, shared or mapped. */
BATTEN_API uint64_t batten_array_size(const batten_array *array);

/* A view of `count` values from `start` on. */
BATTEN_API batten_status batten_array_slice(const batten_array *array, int64_t start, int64_t count,
                                            batten_array **out, batten_error *err);

#endif

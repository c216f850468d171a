/* Arrays through Arrow's C Data interface. */
#ifndef BT_ARRAY_ARRAY_ABI_H
#define BT_ARRAY_ARRAY_ABI_H

#include "array/array.h"

/* As batten_array_import(), but a large table is validated on up to `threads` threads. */
batten_status bt_array_import(const batten_schema *schema, struct ArrowArray *source, int threads,
                              batten_array **out, batten_error *err);

#endif

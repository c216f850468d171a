/* One nested field of some rows, as a column of its own.
 *
 * The structs on the way to it are taken away, and the field is null wherever one of them is. The
 * lists on the way stay, so the field `x` of a list of records becomes a list of `x`. */
#ifndef BT_ARRAY_UNWRAP_H
#define BT_ARRAY_UNWRAP_H

#include "array/array.h"

/* The child to take in each struct, starting with the rows'. Lists have no entry. */
typedef struct bt_struct_path {
    const size_t *children;
    size_t depth;
} bt_struct_path;

/* The path to the field in rows that were read for that field alone. */
bt_struct_path bt_only_field(size_t depth);

batten_status bt_unwrap_schema(const batten_schema *rows, bt_struct_path path, batten_schema **out,
                               batten_error *err);
/* `schema` is what bt_unwrap_schema() gave. */
batten_status bt_unwrap_array(const batten_array *rows, bt_struct_path path,
                              const batten_schema *schema, batten_array **out, batten_error *err);

#endif

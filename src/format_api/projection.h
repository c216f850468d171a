/* Which fields of a schema to read. */
#ifndef BT_FORMAT_API_PROJECTION_H
#define BT_FORMAT_API_PROJECTION_H

#include "array/array.h"

/* A tree beside the schema's. A NULL projection keeps a field whole. Structs keep the listed
 * children in that order, each at most once; a list of any kind has the one child 0; every
 * other type is kept whole. */
typedef struct bt_projection {
    size_t count;
    const struct bt_kept_child *children;
} bt_projection;

typedef struct bt_kept_child {
    size_t child;
    const bt_projection *within;
} bt_kept_child;

batten_status bt_project_schema(const batten_schema *schema, const bt_projection *projection,
                                batten_schema **out, batten_error *err);
/* A view under `projected`, which bt_project_schema() gave. */
batten_status bt_project_array(const batten_array *array, const bt_projection *projection,
                               const batten_schema *projected, batten_array **out,
                               batten_error *err);

/* The child numbers that lead from a schema's root to one field. */
typedef struct bt_field_path {
    size_t depth;
    const size_t *children;
} bt_field_path;

#endif

/* Choosing fields by name, and reading them from a file whose schema may be narrower than its
 * dataset's. */
#ifndef BT_DATASET_READ_FIELDS_H
#define BT_DATASET_READ_FIELDS_H

#include "dataset/fragment.h"

/* Some of a dataset's fields. Starts as {0}. */
typedef struct bt_fields {
    batten_schema *schema;
    const bt_projection *projection; /* From the dataset's schema to that one. */
    bt_arena arena;
    bool prefers_views; /* As in bt_read_request. */
    bt_read_memo *memo; /* Likewise. */
} bt_fields;

/* The fields at exactly these paths. */
batten_status bt_fields_at(const batten_schema *schema, const batten_field_path *paths,
                           size_t count, bt_fields *out, batten_error *err);
/* The fields that a batten_selection's columns choose, with their dots and wildcards. */
batten_status bt_fields_select(const batten_schema *schema, const batten_field_path *columns,
                               size_t count, bt_fields *out, batten_error *err);
void bt_fields_free(bt_fields *fields);

/* Appends the ranges' rows under the fields' schema, whatever the file's own is. */
batten_status bt_fields_read(const bt_opened *file, const bt_fields *fields,
                             const bt_row_range *ranges, size_t count, bool is_scan,
                             bt_array_list *out, batten_error *err);
/* About how many bytes each of the batch's rows takes; at least 1. */
batten_status bt_fields_row_size(const bt_opened *file, const bt_fields *fields, int64_t batch,
                                 uint64_t *out, batten_error *err);

#endif

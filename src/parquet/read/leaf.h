/* From decoded values to the Arrow array of a leaf's type. */
#ifndef BT_PARQUET_READ_LEAF_H
#define BT_PARQUET_READ_LEAF_H

#include "parquet/read/decoded.h"
#include "parquet/read/views.h"

/* Each takes one value for every slot of `nesting`, and only borrows its buffers. */

/* Values of the decoded width. */
batten_status bt_pq_leaf_of_fixed(const bt_pq_nesting *nesting, const bt_buffer *values,
                                  batten_array **out, batten_error *err);
/* Indices of the field's own type. */
batten_status bt_pq_leaf_of_indices(const bt_pq_nesting *nesting, const bt_buffer *indices,
                                    const batten_array *dictionary, batten_array **out,
                                    batten_error *err);
batten_status bt_pq_leaf_of_views(const bt_pq_nesting *nesting, const bt_buffer *entries,
                                  const bt_pq_views *views, batten_array **out, batten_error *err);
/* Byte arrays with wrapped 32-bit offsets, which this may overwrite. A field of dictionary type
 * gets the entries of `stored`, which may be NULL, and then the other values. */
batten_status bt_pq_leaf_of_strings(const bt_pq_nesting *nesting, const bt_buffer *offsets,
                                    const bt_pq_strings *strings, const bt_pq_dictionary *stored,
                                    batten_array **out, batten_error *err);

/* Whether the index type of a dictionary field can number that many entries. */
static inline bool bt_pq_can_index(const batten_schema *schema, size_t count) {
    size_t bits = 8 * bt_value_width(schema) - bt_is_signed(schema->index_type);
    return bits >= 63 || count <= (size_t)1 << bits;
}

#endif

/* Shredding, as Dremel calls it: walking nested arrays down to one leaf, to find that column's
 * repetition and definition levels, and where its values lie. */
#ifndef BT_PARQUET_WRITE_SHRED_H
#define BT_PARQUET_WRITE_SHRED_H

#include "array/take.h"
#include "parquet/write/column.h"
#include "parquet/write/rle.h"
#include "parquet/write/schema.h"

/* Consecutive values of the field at one depth of a column's path. At depth 0 they are rows; a page
 * holds deeper slices only when a row is too long for it. */
typedef struct bt_pqw_slice {
    const batten_array *array;
    int64_t start;
    int64_t count;
    uint32_t depth;
    uint8_t first_repetition; /* The repetition level of its first value. */
} bt_pqw_slice;

/* Decodes the first value of a slice of a dictionary or run-end array: the result is that one
 * value, in the child array that holds it. */
bt_pqw_slice bt_pqw_slice_resolve(bt_pqw_slice slice);
/* The values of the next field on the path, for a slice of structs or of adjacent lists. */
bt_pqw_slice bt_pqw_slice_descend(const bt_pqw_column *column, bt_pqw_slice slice);

/* Whether the array is encoded in a way that is not stored, so that each value must be decoded. */
static inline bool bt_pqw_is_indirect(const bt_pqw_slice *slice) {
    const batten_schema *schema = slice->array->schema;
    return schema->type == BATTEN_TYPE_RUN_END ||
           (schema->type == BATTEN_TYPE_DICTIONARY && !bt_pqw_is_categorical(schema));
}

/* Starts as {0}, and serves one page after another. */
typedef struct bt_pqw_shredder {
    const bt_pqw_column *column;
    bt_pqw_levels repetition, definition;
    bt_vec values; /* bt_runs of values that are not null; of indices, in a categorical column. */
    int64_t level_count, value_count;
} bt_pqw_shredder;

/* Appends the slices' levels to `out`, and leaves their values in the shredder. BATTEN_SCHEMA for a
 * null in a required field. */
batten_status bt_pqw_shred(bt_pqw_shredder *shredder, const bt_pqw_column *column,
                           const bt_pqw_slice *slices, size_t count, bt_vec *out,
                           batten_error *err);
void bt_pqw_shredder_free(bt_pqw_shredder *shredder);

#endif
